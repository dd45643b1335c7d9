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

/* Empties the list, and returns the number of the set of its items. */
uint32_t ld_item_sets_intern(struct ld_item_sets *sets, ld_item_array *list,
                             struct ld_meter *meter);
void ld_item_sets_free(struct ld_item_sets *sets);

static inline struct ld_item_set ld_item_sets_get(const struct ld_item_sets *sets, uint32_t set) {
    return set == LD_NO_ITEMS ? (struct ld_item_set){0} : sets->sets.items[set - 1];
}

/* Where the items with the label of the one at `start` end. */
static inline uint32_t ld_item_set_run_end(struct ld_item_set set, uint32_t start) {
    uint32_t end = start + 1;
    while (end < set.count && set.items[end].label == set.items[start].label) {
        end++;
    }
    return end;
}
