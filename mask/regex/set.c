/* Sets of characters, as sorted ranges. Each is gathered in the pool's scratch ranges and then put
 * in normal form. */
#include "base/utf8.h"
#include "mask/regex/node.h"

static void gather(struct ld_pool *pool, uint32_t first, uint32_t last) {
    if (first <= last) {
        ld_meter_allocated(
            pool->meter, LD_ARRAY_PUSH(&ld_store_of(pool)->ranges, (struct ld_range){first, last}));
    }
}

void ld_set_gather(struct ld_pool *pool, struct ld_range range) {
    gather(pool, range.first, (uint32_t)ld_lesser(range.last, LD_FIRST_SURROGATE - 1));
    gather(pool, (uint32_t)ld_greater(range.first, LD_LAST_SURROGATE + 1),
           (uint32_t)ld_lesser(range.last, LD_MAX_CHARACTER));
}

static int compare_ranges(const void *left, const void *right) {
    const struct ld_range *a = left;
    const struct ld_range *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Sorts and joins at least one range, and returns how many are left. */
static size_t normalise(struct ld_range *ranges, size_t count) {
    size_t sorted = 1;
    while (sorted < count && ranges[sorted - 1].first <= ranges[sorted].first) {
        sorted++;
    }
    if (sorted < count) {
        qsort(ranges, count, sizeof *ranges, compare_ranges);
    }
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (ranges[i].first > ranges[last].last + 1) {
            ranges[++last] = ranges[i];
        } else if (ranges[i].last > ranges[last].last) {
            ranges[last].last = ranges[i].last;
        }
    }
    return last + 1;
}

static ld_ascii ascii_members(const struct ld_range *ranges, size_t count) {
    ld_ascii members = 0;
    for (size_t i = 0; i < count && ranges[i].first < LD_FIRST_WIDE; i++) {
        members |= ld_ascii_range(ranges[i].first, ranges[i].last);
    }
    return members;
}

ld_term ld_set_gathered(struct ld_pool *pool) {
    struct ld_range *ranges = ld_store_of(pool)->ranges.items;
    size_t count = ld_store_of(pool)->ranges.count;
    ld_store_of(pool)->ranges.count = 0;
    if (count == 0 || !ld_meter_work(pool->meter, count / 2)) {
        return LD_TERM_EMPTY;
    }
    count = normalise(ranges, count);
    struct ld_term_hash content = ld_pool_hash(pool, ranges, count * sizeof *ranges);
    struct ld_term_hash hash =
        ld_recipe_hash(pool, (struct ld_recipe){.kind = LD_KIND_SET, .parts = {content}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    return ld_pool_add(
        pool, &(struct ld_term_node){
                  .hash = hash,
                  .kind = LD_KIND_SET,
                  .set = {ld_pool_keep(pool, ranges, count, sizeof *ranges), (uint32_t)count},
                  .first = ascii_members(ranges, count),
                  .first_wide = ranges[count - 1].last >= LD_FIRST_WIDE,
                  .alphabet = ascii_members(ranges, count),
                  .has_wide = ranges[count - 1].last >= LD_FIRST_WIDE,
                  .farthest = 1,
                  .shortest = 1,
                  .longest = 1,
                  .stride = 1,
                  .plain = true,
              });
}

ld_term ld_term_set(struct ld_pool *pool, const struct ld_range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ld_set_gather(pool, ranges[i]);
    }
    return ld_set_gathered(pool);
}

ld_term ld_set_complement(struct ld_pool *pool, ld_term set) {
    const struct ld_term_node *node = ld_node_of(pool, set);
    uint32_t next = 0;
    for (uint32_t i = 0; i < node->set.count; i++) {
        if (node->set.ranges[i].first > next) {
            ld_set_gather(pool, (struct ld_range){next, node->set.ranges[i].first - 1});
        }
        next = node->set.ranges[i].last + 1;
    }
    ld_set_gather(pool, (struct ld_range){next, LD_MAX_CHARACTER});
    return ld_set_gathered(pool);
}

void ld_set_gather_all(struct ld_pool *pool, ld_term set) {
    const struct ld_term_node *node = ld_node_of(pool, set);
    if (ld_meter_work(pool->meter, node->set.count / 2)) {
        ld_meter_allocated(pool->meter, LD_ARRAY_APPEND(&ld_store_of(pool)->ranges,
                                                        node->set.ranges, node->set.count));
    }
}

ld_term ld_set_intersection(struct ld_pool *pool, ld_term a, ld_term b) {
    if (a == LD_TERM_ANY_CHARACTER || b == LD_TERM_ANY_CHARACTER || a == b) {
        return a == LD_TERM_ANY_CHARACTER ? b : a;
    }
    const struct ld_term_node *left = ld_node_of(pool, a);
    const struct ld_term_node *right = ld_node_of(pool, b);
    ld_meter_work(pool->meter, (left->set.count + right->set.count) / 8);
    for (uint32_t i = 0, j = 0; i < left->set.count && j < right->set.count;) {
        struct ld_range x = left->set.ranges[i];
        struct ld_range y = right->set.ranges[j];
        gather(pool, (uint32_t)ld_greater(x.first, y.first), (uint32_t)ld_lesser(x.last, y.last));
        i += x.last <= y.last;
        j += y.last <= x.last;
    }
    return ld_set_gathered(pool);
}

bool ld_set_has(const struct ld_term_node *set, uint32_t character, struct ld_range *alike) {
    const struct ld_range *ranges = set->set.ranges;
    uint32_t below = 0;
    for (uint32_t end = set->set.count; below < end;) {
        uint32_t middle = (below + end) / 2;
        if (ranges[middle].last < character) {
            below = middle + 1;
        } else {
            end = middle;
        }
    }
    bool has = below < set->set.count && ranges[below].first <= character;
    struct ld_range run = has ? ranges[below]
                              : (struct ld_range){
                                    below > 0 ? ranges[below - 1].last + 1 : 0,
                                    below < set->set.count ? ranges[below].first - 1 : UINT32_MAX,
                                };
    alike->first = (uint32_t)ld_greater(alike->first, run.first);
    alike->last = (uint32_t)ld_lesser(alike->last, run.last);
    return has;
}
