/* The part of a selection whose tuples have at most `max_tokens`. Each call may read the length of
 * every item under the cursor, so it is for catalogs that have longer tuples. */
#pragma once

#include "mask/catalog/selection.h"

/* The length of the shortest tuple under the cursor, or of the first found that has at most
 * `enough`. */
uint32_t ld_cursor_shortest(const struct ld_selection *selection, struct ld_cursor cursor,
                            uint32_t enough);

/* Says whether some token that can follow leads only to longer tuples. Unless `bits` is NULL, it
 * takes all such tokens out of that bitset. */
bool ld_cursor_remove_overlong(const struct ld_selection *selection, struct ld_cursor cursor,
                               uint32_t max_tokens, uint32_t *bits);
