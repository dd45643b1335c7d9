/* Which tokens fit from a state: those after which an ending has no more tokens than are left.
 * These are for a machine's jobs. */
#pragma once

#include "mask/finish/search.h"

/* It holds while the tokens left after the next one number from `least` to `most`. It may speak of
 * tokens that the state's mask lacks. */
struct ld_verdict {
    const struct ld_verdict *next; /* for the same state */
    uint32_t least;
    uint32_t most;               /* UINT32_MAX just when every token fits */
    bool lists_fitting;          /* or else those that do not fit */
    bool meets_ban;              /* it is void, and the endings that avoid bans have the true one */
    struct ld_token_set *listed; /* NULL for none */
};

/* At the history's end, which has that phrase state. It lasts as long as the machine, and is NULL
 * once the meter has failed. */
const struct ld_verdict *ld_verdict_after(struct ld_endings *endings,
                                          const struct ld_state_history *history, uint32_t phrase,
                                          uint32_t left);

/* The ending by which a text is judged from an origin. NULL if its state does not take it. */
const struct ld_tail *ld_ending_after(struct ld_endings *endings, struct ld_origin at,
                                      struct ld_bytes text);
/* The same, by one way of treating captured text. */
const struct ld_tail *ld_ending_as(struct ld_endings *endings, struct ld_origin at,
                                   struct ld_bytes text, enum ld_captured_text captured);
