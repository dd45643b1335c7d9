/* Finds the ending from a state. It is for a machine's jobs. */
#pragma once

#include "mask/finish/moves.h"

/* A state, with how much of a phrase the text has begun there. */
struct ld_origin {
    ld_state state;
    uint32_t phrase;
};

/* Where none is found, the count of tokens is LD_FAR. It is NULL if the ending runs into a ban,
 * and these are not the endings that avoid them. */
const struct ld_tail *ld_ending_from(struct ld_endings *endings, struct ld_origin at);
