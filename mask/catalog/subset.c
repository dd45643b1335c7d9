#include "mask/catalog/subset.h"

static size_t token_size(const struct ld_items *items) {
    return items->wide_tokens ? sizeof(uint32_t) : sizeof(uint16_t);
}

/* The arrays follow the struct, in one block. */
static struct ld_subset *allocate(const struct ld_items *all, const uint64_t *indexes,
                                  uint32_t count) {
    size_t token_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        token_count += ld_tuple_of(all, (uint32_t)indexes[i]).length;
    }
    size_t start_count = all->starts == NULL ? 0 : (size_t)count + 1;
    struct ld_subset *subset =
        malloc(sizeof *subset + count * sizeof *all->ids + start_count * sizeof *all->starts +
               token_count * token_size(all));
    if (subset == NULL) {
        return NULL;
    }
    int64_t *ids = (int64_t *)(subset + 1);
    uint32_t *starts = (uint32_t *)(ids + count);
    subset->items = (struct ld_items){.ids = ids,
                                      .starts = start_count == 0 ? NULL : starts,
                                      .tokens = starts + start_count,
                                      .count = count,
                                      .length = all->length,
                                      .wide_tokens = all->wide_tokens};
    return subset;
}

static void copy_items(const struct ld_items *all, const uint64_t *indexes,
                       const struct ld_items *copy) {
    size_t size = token_size(all);
    uint32_t start = 0;
    for (uint32_t i = 0; i < copy->count; i++) {
        struct ld_tuple tuple = ld_tuple_of(all, (uint32_t)indexes[i]);
        copy->ids[i] = all->ids[indexes[i]];
        memcpy((char *)copy->tokens + start * size, (const char *)all->tokens + tuple.start * size,
               tuple.length * size);
        if (copy->starts != NULL) {
            copy->starts[i] = start;
            copy->starts[i + 1] = start + tuple.length;
        }
        start += tuple.length;
    }
}

struct ld_subset *ld_subset_new(const struct ld_catalog *catalog, const uint64_t *indexes,
                                uint32_t count, struct ld_error *error) {
    struct ld_subset *subset = allocate(&catalog->items, indexes, count);
    if (subset == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    copy_items(&catalog->items, indexes, &subset->items);
    if (!ld_stored_masks_init(&subset->masks, &subset->items, catalog->facts.token_bound, error)) {
        ld_subset_free(subset);
        return NULL;
    }
    return subset;
}

void ld_subset_free(struct ld_subset *subset) {
    if (subset != NULL) {
        ld_stored_masks_free(&subset->masks);
        free(subset);
    }
}
