/* The states that plain text leads back to themselves, as inside a string. A branch of the token
 * trie that stays in such a loop has one ending throughout. */
#pragma once

#include "mask/finish/moves.h"

struct ld_loop {
    ld_byte_classes classes; /* that lead back to the state, or nowhere */
    /* The tokens that it may take to finish a broken character there. It is 0 where each byte past
     * ASCII is in the loop by itself. */
    uint64_t unfinished;
};

struct ld_loop ld_loop_of(struct ld_endings *endings, ld_state state);

/* The state itself, or one that a rare character leads to, if "x" loops there; or LD_DEAD. */
ld_state ld_loop_ahead(struct ld_endings *endings, ld_state state);

/* True only if each character past ASCII leads both states to the same one. */
bool ld_meet_past_ascii(struct ld_endings *endings, ld_state a, ld_state b);
