/* Which tokens fit a budget: those after which an ending has no more tokens than are left. These
 * are for a machine's jobs. */
#pragma once

#include "mask/machine.h"

/* Takes over a reference to the mask at the history's end, and returns one to the part of it that
 * fits an output of `max_tokens`; or NULL, once the meter has failed. The history is shorter than
 * that, and each of its tokens has fitted. So some token fits, unless the history ends in a match.
 */
struct ld_token_set *ld_fitting_mask(struct ld_machine *machine,
                                     const struct ld_state_history *history,
                                     struct ld_token_set *mask, uint32_t max_tokens);

/* Whether an output of `max_tokens` can reach a match. If not, `enough` gets a count that can, or
 * else 0. */
bool ld_fitting_can_finish(struct ld_machine *machine, uint32_t max_tokens, uint32_t *enough);
