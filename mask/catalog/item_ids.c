#include "mask/catalog/item_ids.h"

enum {
    INTEGER_SIZE = 10, /* as a varint */
    STRING_PREFIX = 4, /* its field's tag, and its length */
};

bool ld_item_ids_copy(struct ld_item_ids *copy, const struct ld_item_ids *ids) {
    copy->catalog = ids->catalog == NULL ? NULL : ld_catalog_retain(ids->catalog);
    return LD_ARRAY_APPEND(&copy->integers, ids->integers.items, ids->integers.count) &&
           LD_ARRAY_APPEND(&copy->strings, ids->strings.items, ids->strings.count);
}

void ld_item_ids_free(struct ld_item_ids *ids) {
    free(ids->integers.items);
    free(ids->strings.items);
    ld_catalog_release(ids->catalog);
}

size_t ld_item_ids_size(const struct ld_item_ids *ids) {
    size_t size = ids->integers.count * INTEGER_SIZE;
    for (size_t i = 0; i < ids->strings.count; i++) {
        size += STRING_PREFIX + strlen(ids->strings.items[i]);
    }
    return size;
}
