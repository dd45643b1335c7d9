/* Whether an ending runs into a banned phrase. These are for a machine's jobs. */
#pragma once

#include "mask/finish/moves.h"

/* Whether it completes one that the text before it has begun. */
bool ld_ending_completes_phrase(const struct ld_endings *endings, uint32_t phrase,
                                const struct ld_tail *tail);

/* It completes none, unless it follows a byte of these classes. */
ld_byte_classes ld_ending_exposure(const struct ld_endings *endings, const struct ld_tail *tail);
