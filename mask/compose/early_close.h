/* Once its budget is spent, a language takes only the bytes that bring it nearer to a match, as its
 * guide measures that: after {"city": "Osl the quote, and no more letters.
 *
 * A guide counts characters, and does not know of every byte that must come, so the way may start
 * with a detour. The bytes that need the fewest are then found by iterative deepening. */
#pragma once

#include "mask/compose/network.h"

/* Whether a hurried leaf may take a symbol, which leads it to `next`. From a state that is no
 * match, some symbol is allowed. */
bool ld_early_close_allows(struct ld_network *network, struct ld_recogniser *leaf, ld_state state,
                           struct ld_symbol symbol, ld_state next);
