/* Sets of a parser's items, each kept once and known by its number. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/meter.h"
#include "base/table.h"

/* The number of the empty set, and what a failure gives. */
#define LD_NO_ITEMS 0

/* Once what the label names has matched, the parse goes on at a point of some routine. */
struct ld_item {
    uint32_t label;
    uint32_t point;
    uint32_t callers; /* of that routine: a set of items, labelled with the routines they called */
};

typedef LD_ARRAY(struct ld_item) ld_item_array;

struct ld_item_set {
    const struct ld_item *items; /* ascending by label; they never move */
    uint32_t count;
    uint32_t closure; /* for the chart to fill in */
};

/* All zeros has only the empty set. */
struct ld_item_sets {
    LD_ARRAY(struct ld_item_set) sets; /* from number 1 */
    struct ld_table by_hash;
    struct ld_arena arena;
};

/* Sorts by label, point and callers, drops repeats, and returns how many items are left. */
size_t ld_items_sort(struct ld_item *items, size_t count, struct ld_meter *meter);

/* The number of the set of the items, which ld_items_sort has put in order. */
uint32_t ld_item_sets_intern(struct ld_item_sets *sets, const struct ld_item *items, size_t count,
                             struct ld_meter *meter);
void ld_item_sets_free(struct ld_item_sets *sets);

static inline struct ld_item_set ld_item_sets_get(const struct ld_item_sets *sets, uint32_t set) {
    return set == LD_NO_ITEMS ? (struct ld_item_set){0} : sets->sets.items[set - 1];
}

/* For a table's key. It is one to one below the top bit, which the table sets, so equal hashes are
 * equal pairs. */
static inline uint64_t ld_hash_of_pair(uint32_t first, uint32_t second) {
    uint64_t mixed = (((uint64_t)first << 32 | second) * UINT64_C(0x9E3779B97F4A7C15)) << 1 >> 1;
    return mixed ^ mixed >> 32;
}

/* Where the items with the label of the one at `start` end. */
static inline uint32_t ld_item_set_run_end(struct ld_item_set set, uint32_t start) {
    uint32_t end = start + 1;
    while (end < set.count && set.items[end].label == set.items[start].label) {
        end++;
    }
    return end;
}
