#include "mask/catalog/fitting.h"

#include "base/bitset.h"

uint32_t ld_cursor_shortest(const struct ld_selection *selection, struct ld_cursor cursor,
                            uint32_t enough) {
    uint32_t shortest = UINT32_MAX;
    for (uint32_t item = cursor.run.first; item < cursor.run.end && shortest > enough; item++) {
        uint32_t length = ld_tuple_of(selection->items, item).length;
        shortest = length < shortest && !ld_selection_excludes(selection, item) ? length : shortest;
    }
    return shortest;
}

bool ld_cursor_remove_overlong(const struct ld_selection *selection, struct ld_cursor cursor,
                               uint32_t max_tokens, uint32_t *bits) {
    bool found = false;
    uint32_t item = cursor.run.first + cursor.matched;
    while (item < cursor.run.end && (bits != NULL || !found)) {
        uint32_t token = (uint32_t)ld_next_token(selection->items, item, cursor.run.depth);
        struct ld_cursor next = cursor;
        struct ld_error unreported;
        if (ld_selection_excludes(selection, item) ||
            !ld_cursor_accept(selection, &next, token, &unreported)) {
            item++;
            continue;
        }
        if (ld_cursor_shortest(selection, next, max_tokens) > max_tokens) {
            found = true;
            if (bits != NULL) {
                ld_bitset_remove(bits, token);
            }
        }
        item = next.run.end;
    }
    return found;
}
