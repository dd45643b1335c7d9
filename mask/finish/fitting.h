/* Which tokens fit a budget: those after which an ending has no more tokens than are left. These
 * are for a machine's jobs. */
#pragma once

#include "mask/finish/alphabet.h"
#include "mask/machine.h"

struct ld_token_budget {
    uint32_t max_tokens;
    struct ld_alphabet *alphabet;
    uint32_t first_phrase; /* the phrase state before the output */
};

/* Takes over a reference to the mask at the history's end, and returns one to the part of it that
 * fits; or NULL, once the meter has failed. The history is shorter than the budget, and each of its
 * tokens has fitted. So some token of the alphabet fits, unless the history ends in a match.
 * `binds` says whether a larger budget could have kept more. */
struct ld_token_set *ld_fitting_mask(struct ld_machine *machine,
                                     const struct ld_state_history *history,
                                     struct ld_token_set *mask, struct ld_token_budget budget,
                                     bool *binds);

/* Whether an output can reach a match within the budget. If not, `enough` gets a count that can, or
 * else 0. */
bool ld_fitting_can_finish(struct ld_machine *machine, struct ld_token_budget budget,
                           uint32_t *enough);
