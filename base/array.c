#include "base/array.h"

#include <string.h>

/* The array's pointer has the item's type, so it is read and written as bytes. */
static char *load_items(const void *items_address) {
    char *items;
    memcpy(&items, items_address, sizeof items);
    return items;
}

bool ld_array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    size_t wanted = *capacity < 4 ? 8 : *capacity * 2;
    wanted = wanted < needed ? needed : wanted;
    char *items = reallocarray(load_items(items_address), wanted, item_size);
    if (items == NULL) {
        return false;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = wanted;
    return true;
}

bool ld_array_append(void *items_address, size_t *count, size_t *capacity, const void *source,
                     size_t source_count, size_t item_size) {
    if (source_count == 0) {
        return true;
    }
    if (*capacity - *count < source_count &&
        !ld_array_grow(items_address, capacity, *count + source_count, item_size)) {
        return false;
    }
    memcpy(load_items(items_address) + *count * item_size, source, source_count * item_size);
    *count += source_count;
    return true;
}
