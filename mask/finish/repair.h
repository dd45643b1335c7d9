/* Endings that spell no banned phrase. These are for a machine's jobs. */
#pragma once

#include "mask/finish/moves.h"

/* A state, with how much of a phrase the text has begun there. */
struct ld_position {
    ld_state state;
    uint32_t phrase;
};

/* Where none is found, the count of tokens is LD_FAR. It is NULL if the state's own ending runs
 * into a phrase, and these are not the endings that repair it. */
const struct ld_tail *ld_ending_at(struct ld_endings *endings, struct ld_position at);

/* The ending completes no phrase begun before it, unless it follows a byte of these classes. */
ld_byte_classes ld_ending_exposure(const struct ld_endings *endings, const struct ld_tail *tail);
