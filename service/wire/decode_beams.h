#pragma once

#include "logitd/v1/beam.pb-c.h"
#include "sequence/rules.h"

/* The result borrows from the message. Returns NULL when memory runs out. */
const struct ld_beam_options *ld_decode_beam_search(const Logitd__V1__BeamSearch *search,
                                                    struct ld_arena *arena, struct ld_error *error);
