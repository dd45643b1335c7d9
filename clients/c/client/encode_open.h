/* A sequence's options as protocol messages. */
#pragma once

#include "logitd/v1/sampler.pb-c.h"
#include "sequence/rules.h"

/* Sets all but the vocabulary. The message borrows from the options and from the arena. False when
 * memory runs out. */
bool ld_encode_open(const struct ld_sequence_options *options, Logitd__V1__Open *open,
                    struct ld_arena *arena);
