/* An ambiguous text has more parses the longer it is, and a chart that lists them slows with each
 * byte. Under  a ::= "*" a+ "*" | [a-z],  every star may open or close, so after n of them any of
 * n/2 stacks may be the right one.
 *
 * Items that differ only in their callers become one, whose callers are the union. That makes the
 * callers a graph-structured stack in which each frame occurs once at a node, as ANTLR's prediction
 * contexts are. The union of two nodes is remembered, so the n-th star adds one node to what the
 * others built.
 *
 * Counted repeats are ambiguous about their counts. Under  line{1,50}  with  line ::= [a-z]{1,80},
 * the text "abc" may be one, two or three lines. Counters that have 47, 48 and 49 turns left become
 * one with a range; and an item goes when another has as much left of every count (subsumption). */
#include "mask/grammar/merge.h"

enum {
    /* Bounds the recursion that is left. Past it, sets are united unmerged, which is as exact. */
    DEEPEST_MERGE = 100,
    /* Subsumption compares every pair. Where it helps at all, it keeps a group well below this. */
    LARGEST_GROUP = 64,
    MOST_COMPARISONS = 512,
    CLAMPED_LEVELS = 3,
};

static uint32_t merge_stacked(struct ld_chart *chart, size_t mark, enum ld_labels labels,
                              unsigned depth);

static void push_items(struct ld_chart *chart, const struct ld_item *items, size_t count) {
    ld_meter_allocated(chart->pool->meter, LD_ARRAY_APPEND(&chart->merging, items, count));
}

static uint64_t hash_of(struct ld_set_pair pair) {
    return pair.a < pair.b ? ld_hash_of_pair(pair.a, pair.b) : ld_hash_of_pair(pair.b, pair.a);
}

static bool find_union(const struct ld_chart *chart, struct ld_set_pair pair, uint32_t *both) {
    if (pair.a == pair.b || pair.a == LD_NO_ITEMS || pair.b == LD_NO_ITEMS) {
        *both = pair.a == LD_NO_ITEMS ? pair.b : pair.a;
        return true;
    }
    struct ld_probe probe = ld_table_probe(&chart->unions, hash_of(pair));
    bool found = ld_table_next(&chart->unions, &probe);
    *both = (uint32_t)probe.value;
    return found;
}

static uint64_t frame_of(struct ld_item item) {
    return (uint64_t)item.label << 32 | item.point;
}

/* Pushes the unions that this one needs and that are not known yet. False if there are none. */
static bool push_needed(struct ld_chart *chart, struct ld_item_set a, struct ld_item_set b) {
    size_t before = chart->uniting.count;
    for (uint32_t i = 0, j = 0; i < a.count && j < b.count;) {
        uint64_t first = frame_of(a.items[i]);
        uint64_t second = frame_of(b.items[j]);
        struct ld_set_pair pair = {a.items[i].callers, b.items[j].callers};
        uint32_t both;
        if (first == second && !find_union(chart, pair, &both)) {
            ld_meter_allocated(chart->pool->meter, LD_ARRAY_PUSH(&chart->uniting, pair));
        }
        i += first <= second;
        j += second <= first;
    }
    return chart->uniting.count > before;
}

/* Stacks are as deep as a text is long, so the unions that wait for others are kept in a list. */
static uint32_t unite(struct ld_chart *chart, uint32_t a, uint32_t b, unsigned depth) {
    struct ld_meter *meter = chart->pool->meter;
    uint32_t both;
    if (find_union(chart, (struct ld_set_pair){a, b}, &both)) {
        return both;
    }
    size_t base = chart->uniting.count;
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&chart->uniting, (struct ld_set_pair){a, b}));
    while (chart->uniting.count > base && ld_meter_work(meter, 1)) {
        struct ld_set_pair pair = chart->uniting.items[chart->uniting.count - 1];
        struct ld_item_set first = ld_item_sets_get(&chart->sets, pair.a);
        struct ld_item_set second = ld_item_sets_get(&chart->sets, pair.b);
        if (find_union(chart, pair, &both)) {
            chart->uniting.count--;
        } else if (!push_needed(chart, first, second)) {
            size_t mark = chart->merging.count;
            push_items(chart, first.items, first.count);
            push_items(chart, second.items, second.count);
            both = merge_stacked(chart, mark, LD_LABELS_ROUTINES, depth + 1);
            if (ld_meter_memory(meter, 3 * sizeof(struct ld_table_slot))) {
                ld_meter_allocated(meter, ld_table_insert(&chart->unions, hash_of(pair), both));
            }
        }
    }
    chart->uniting.count = base;
    return ld_meter_ok(meter) ? both : LD_NO_ITEMS;
}

/* Takes sorted items, and leaves them so. The stack can move while callers are united. */
static void unite_callers(struct ld_chart *chart, size_t mark, unsigned depth) {
    size_t kept = mark;
    for (size_t i = mark, end = chart->merging.count; i < end;) {
        struct ld_item item = chart->merging.items[i++];
        for (; i < end && frame_of(chart->merging.items[i]) == frame_of(item); i++) {
            item.callers = unite(chart, item.callers, chart->merging.items[i].callers, depth);
        }
        chart->merging.items[kept++] = item;
    }
    chart->merging.count = kept;
}

/* ---- Counts ---- */

/* An item, with what it must share with any other that it is joined to or subsumed by. */
struct counted_item {
    uint32_t place; /* a counter's turn, or else the point */
    struct ld_counts counts;
    struct ld_item item;
};

static struct counted_item with_counts(const struct ld_chart *chart, struct ld_item item) {
    const struct ld_point *point = &chart->network.points.items[item.point];
    bool is_counter = point->kind == LD_POINT_COUNTER;
    return (struct counted_item){is_counter ? ~point->turn : item.point, point->counts, item};
}

struct inclusion_check {
    struct ld_chart *chart;
    unsigned fuel;
};

static bool set_includes(struct inclusion_check *comparison, uint32_t outer, uint32_t inner,
                         enum ld_labels labels);

static bool item_includes(struct inclusion_check *comparison, struct counted_item outer,
                          struct counted_item inner, enum ld_labels labels) {
    return outer.place == inner.place && outer.counts.min <= inner.counts.min &&
           outer.counts.max >= inner.counts.max &&
           (outer.item.label == inner.item.label ||
            (labels == LD_LABELS_TERMS && ld_label_is_term(outer.item.label) &&
             ld_label_is_term(inner.item.label) &&
             ld_term_includes(comparison->chart->pool, outer.item.label, inner.item.label))) &&
           set_includes(comparison, outer.item.callers, inner.item.callers, LD_LABELS_ROUTINES);
}

/* False too when the fuel runs out. */
static bool set_includes(struct inclusion_check *comparison, uint32_t outer, uint32_t inner,
                         enum ld_labels labels) {
    const struct ld_chart *chart = comparison->chart;
    struct ld_item_set wide = ld_item_sets_get(&chart->sets, outer);
    struct ld_item_set narrow = ld_item_sets_get(&chart->sets, inner);
    bool found = true;
    for (uint32_t i = 0; outer != inner && found && i < narrow.count; i++) {
        struct counted_item item = with_counts(chart, narrow.items[i]);
        found = false;
        for (uint32_t j = 0; !found && j < wide.count && comparison->fuel > 0; j++) {
            comparison->fuel--;
            found = item_includes(comparison, with_counts(chart, wide.items[j]), item, labels);
        }
    }
    return found;
}

static bool charge(const struct inclusion_check *comparison) {
    return ld_meter_work(comparison->chart->pool->meter, (MOST_COMPARISONS - comparison->fuel) / 4);
}

static int compare_counted(const void *left, const void *right) {
    const struct counted_item *a = left;
    const struct counted_item *b = right;
    const uint32_t x[] = {a->place, a->item.label, a->item.callers, a->counts.min};
    const uint32_t y[] = {b->place, b->item.label, b->item.callers, b->counts.min};
    size_t i = 0;
    while (i + 1 < LD_COUNT_OF(x) && x[i] == y[i]) {
        i++;
    }
    return (x[i] > y[i]) - (x[i] < y[i]);
}

/* Joins the counters of a sorted group whose ranges touch, and returns how many items are left. */
static size_t join_ranges(struct ld_chart *chart, struct counted_item *group, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        struct counted_item joined = group[i++];
        uint32_t own_max = joined.counts.max;
        for (; i < count && group[i].item.label == joined.item.label &&
               group[i].item.callers == joined.item.callers &&
               group[i].counts.min <= joined.counts.max + 1;
             i++) {
            uint32_t max = group[i].counts.max;
            joined.counts.max = max > joined.counts.max ? max : joined.counts.max;
        }
        if (joined.counts.max != own_max) {
            joined.item.point = ld_network_counter(&chart->network, joined.item.point,
                                                   joined.counts, chart->pool->meter);
        }
        group[kept++] = joined;
    }
    return kept;
}

/* Pushes the items of a group that no other subsumes. */
static void push_maximal(struct ld_chart *chart, struct counted_item *group, size_t count,
                         enum ld_labels labels) {
    for (size_t i = count; i-- > 0;) {
        bool subsumed = false;
        for (size_t j = 0; count <= LARGEST_GROUP && j < count && !subsumed; j++) {
            struct inclusion_check comparison = {chart, MOST_COMPARISONS - 1};
            subsumed = j != i && item_includes(&comparison, group[j], group[i], labels);
            charge(&comparison);
        }
        if (subsumed) {
            group[i] = group[--count];
        } else {
            push_items(chart, &group[i].item, 1);
        }
    }
}

static bool is_counted(const struct ld_chart *chart, struct ld_item item, enum ld_labels labels) {
    return chart->network.points.items[item.point].kind == LD_POINT_COUNTER ||
           (labels == LD_LABELS_TERMS && ld_label_is_term(item.label) &&
            ld_term_has_counts(chart->pool, item.label));
}

/* Is true if it may have changed the items above the mark, or their order. */
static bool merge_counts(struct ld_chart *chart, size_t mark, enum ld_labels labels) {
    ld_item_array *stack = &chart->merging;
    size_t count = 0;
    for (size_t i = mark; i < stack->count; i++) {
        count += is_counted(chart, stack->items[i], labels);
    }
    struct counted_item *counted = count < 2 ? NULL : malloc(count * sizeof *counted);
    if (counted == NULL) {
        ld_meter_allocated(chart->pool->meter, count < 2);
        return false;
    }
    size_t kept = mark;
    count = 0;
    for (size_t i = mark; i < stack->count; i++) {
        if (is_counted(chart, stack->items[i], labels)) {
            counted[count++] = with_counts(chart, stack->items[i]);
        } else {
            stack->items[kept++] = stack->items[i];
        }
    }
    stack->count = kept;
    qsort(counted, count, sizeof *counted, compare_counted);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && counted[end].place == counted[start].place) {
            end++;
        }
        push_maximal(chart, counted + start, join_ranges(chart, counted + start, end - start),
                     labels);
    }
    free(counted);
    return true;
}

/* ---- Sets ---- */

static void sort_stacked(struct ld_chart *chart, size_t mark) {
    ld_item_array *stack = &chart->merging;
    stack->count =
        mark + ld_items_sort(stack->items + mark, stack->count - mark, chart->pool->meter);
}

/* Pops the items above the mark. */
static uint32_t merge_stacked(struct ld_chart *chart, size_t mark, enum ld_labels labels,
                              unsigned depth) {
    ld_item_array *stack = &chart->merging;
    if (stack->count == mark) {
        return LD_NO_ITEMS;
    }
    sort_stacked(chart, mark);
    if (depth < DEEPEST_MERGE) {
        unite_callers(chart, mark, depth);
        if (ld_meter_ok(chart->pool->meter) && merge_counts(chart, mark, labels)) {
            sort_stacked(chart, mark);
        }
    }
    size_t count = stack->count - mark;
    stack->count = mark;
    return ld_item_sets_intern(&chart->sets, stack->items + mark, count, chart->pool->meter);
}

uint32_t ld_merge_items(struct ld_chart *chart, ld_item_array *list, enum ld_labels labels) {
    push_items(chart, list->items, list->count);
    list->count = 0;
    return merge_stacked(chart, 0, labels, 0);
}

uint32_t ld_merge_callers(struct ld_chart *chart, uint32_t a, uint32_t b) {
    return unite(chart, a, b, 0);
}

bool ld_closure_includes(struct ld_chart *chart, uint32_t outer, uint32_t inner) {
    struct inclusion_check comparison = {chart, MOST_COMPARISONS};
    bool includes = set_includes(&comparison, outer, inner, LD_LABELS_TERMS);
    return charge(&comparison) && includes;
}

static uint32_t truncate_set(struct ld_chart *chart, uint32_t set, enum ld_labels labels,
                             unsigned levels) {
    /* It called no routine, so nothing returns to it. */
    static const struct ld_item nobody = {.label = UINT32_MAX};
    struct ld_item_set whole = ld_item_sets_get(&chart->sets, set);
    size_t mark = chart->merging.count;
    if (levels == 0 && set != LD_NO_ITEMS) {
        push_items(chart, &nobody, 1);
    }
    for (uint32_t i = 0; levels > 0 && i < whole.count && ld_meter_ok(chart->pool->meter); i++) {
        struct ld_item item = whole.items[i];
        item.callers = truncate_set(chart, item.callers, LD_LABELS_ROUTINES, levels - 1);
        push_items(chart, &item, 1);
    }
    return merge_stacked(chart, mark, labels, 0);
}

uint32_t ld_closure_truncate(struct ld_chart *chart, uint32_t closure, unsigned levels) {
    return truncate_set(chart, closure, LD_LABELS_TERMS, levels + 1);
}

/* Each turn takes a byte, so no such text tells apart two counts above the horizon. */
static uint32_t clamp_set(struct ld_chart *chart, uint32_t set, enum ld_labels labels,
                          unsigned levels, uint32_t horizon) {
    if (levels == 0) {
        return set;
    }
    struct ld_item_set whole = ld_item_sets_get(&chart->sets, set);
    size_t mark = chart->merging.count;
    for (uint32_t i = 0; i < whole.count && ld_meter_ok(chart->pool->meter); i++) {
        struct ld_item item = whole.items[i];
        struct ld_point point = chart->network.points.items[item.point];
        if (point.kind == LD_POINT_COUNTER && point.counts.max > horizon) {
            struct ld_counts counts = {point.counts.min > horizon ? horizon + 1 : point.counts.min,
                                       horizon + 1};
            item.point =
                ld_network_counter(&chart->network, item.point, counts, chart->pool->meter);
        }
        item.callers = clamp_set(chart, item.callers, LD_LABELS_ROUTINES, levels - 1, horizon);
        push_items(chart, &item, 1);
    }
    return merge_stacked(chart, mark, labels, 0);
}

uint32_t ld_closure_within(struct ld_chart *chart, uint32_t closure, uint32_t horizon) {
    return clamp_set(chart, closure, LD_LABELS_TERMS, CLAMPED_LEVELS, horizon);
}
