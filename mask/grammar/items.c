#include "mask/grammar/items.h"

enum {
    LONGEST_INSERTION_SORT = 32
};

static int compare_items(const void *left, const void *right) {
    const struct ld_item *a = left;
    const struct ld_item *b = right;
    if (a->label != b->label) {
        return a->label < b->label ? -1 : 1;
    }
    if (a->point != b->point) {
        return a->point < b->point ? -1 : 1;
    }
    return (a->callers > b->callers) - (a->callers < b->callers);
}

static void sort(struct ld_item *items, size_t count) {
    if (count > LONGEST_INSERTION_SORT) {
        qsort(items, count, sizeof *items, compare_items);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct ld_item item = items[i];
        size_t place = i;
        for (; place > 0 && compare_items(&items[place - 1], &item) > 0; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

static size_t drop_repeats(struct ld_item *items, size_t count) {
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (compare_items(&items[kept - 1], &items[i]) != 0) {
            items[kept++] = items[i];
        }
    }
    return kept;
}

static uint32_t add(struct ld_item_sets *sets, struct ld_item_set set, uint64_t hash,
                    struct ld_meter *meter) {
    const size_t overhead = 2 * sizeof set + 3 * sizeof(struct ld_table_slot);
    if (!ld_meter_memory(meter, overhead + set.count * sizeof *set.items)) {
        return LD_NO_ITEMS;
    }
    uint32_t number = (uint32_t)sets->sets.count + 1;
    set.items = ld_arena_copy(&sets->arena, set.items, set.count, sizeof *set.items);
    if (set.items == NULL || !LD_ARRAY_RESERVE(&sets->sets, 1) ||
        !ld_table_insert(&sets->by_hash, hash, number)) {
        ld_meter_allocated(meter, false);
        return LD_NO_ITEMS;
    }
    sets->sets.items[sets->sets.count++] = set;
    return number;
}

size_t ld_items_sort(struct ld_item *items, size_t count, struct ld_meter *meter) {
    if (count == 0 || !ld_meter_work(meter, count * (count > LONGEST_INSERTION_SORT ? 4 : 1))) {
        return 0;
    }
    sort(items, count);
    return drop_repeats(items, count);
}

uint32_t ld_item_sets_intern(struct ld_item_sets *sets, const struct ld_item *items, size_t count,
                             struct ld_meter *meter) {
    if (count == 0 || !ld_meter_ok(meter)) {
        return LD_NO_ITEMS;
    }
    struct ld_item_set set = {items, .count = (uint32_t)count};
    size_t size = set.count * sizeof *set.items;
    uint64_t hash = ld_hash(set.items, size);
    struct ld_probe probe = ld_table_probe(&sets->by_hash, hash);
    while (ld_table_next(&sets->by_hash, &probe)) {
        struct ld_item_set known = sets->sets.items[probe.value - 1];
        if (known.count == set.count && memcmp(known.items, set.items, size) == 0) {
            return (uint32_t)probe.value;
        }
    }
    return add(sets, set, hash, meter);
}

void ld_item_sets_free(struct ld_item_sets *sets) {
    free(sets->sets.items);
    ld_table_free(&sets->by_hash);
    ld_arena_free(&sets->arena);
}
