/* Keeps counted repeats from multiplying states: by joining alternatives that differ only in a
 * count, by dropping those whose counts another includes, and by dropping counts that are too far
 * off to matter. */
#include "mask/regex/node.h"

/* Dropping compares every pair. Where it helps at all, it keeps a union well below this size. */
#define MOST_COMPARED 32

/* An alternative, split at its first repeat with a count above one. */
struct split {
    ld_term whole; /* LD_TERM_EMPTY once the counts have been widened */
    ld_term before;
    struct ld_term_repetition repeat;
    ld_term after;
};

static bool is_counted(const struct ld_term_node *node) {
    return node->kind == LD_KIND_REPEAT &&
           (node->repeat.min > 1 || (node->repeat.max > 1 && node->repeat.max != LD_UNBOUNDED));
}

static bool split_term(struct ld_pool *pool, ld_term term, struct split *split) {
    size_t mark = ld_stack_mark(pool);
    for (ld_term rest = term; ld_node_of(pool, rest)->largest_count > 1;) {
        const struct ld_term_node *node = ld_node_of(pool, rest);
        ld_term head = node->kind == LD_KIND_CONCAT ? node->head : rest;
        rest = node->kind == LD_KIND_CONCAT ? node->tail : LD_TERM_EPSILON;
        if (is_counted(ld_node_of(pool, head))) {
            *split = (struct split){term, ld_concat_stacked(pool, mark, LD_TERM_EPSILON),
                                    ld_node_of(pool, head)->repeat, rest};
            return true;
        }
        ld_meter_work(pool->meter, 1);
        ld_stack_push(pool, head);
    }
    ld_store_of(pool)->stack.count = mark;
    return false;
}

static int compare_splits(const void *left, const void *right) {
    const struct split *a = left;
    const struct split *b = right;
    const uint32_t x[] = {a->before, a->repeat.term, a->after, a->repeat.min};
    const uint32_t y[] = {b->before, b->repeat.term, b->after, b->repeat.min};
    size_t i = 0;
    while (i + 1 < LD_COUNT_OF(x) && x[i] == y[i]) {
        i++;
    }
    return (x[i] > y[i]) - (x[i] < y[i]);
}

/* Widens `into` to cover `next`, which sorts after it, if one repeat can say both. */
static bool join(struct split *into, const struct split *next) {
    if (into->before != next->before || into->repeat.term != next->repeat.term ||
        into->after != next->after || next->repeat.min > (uint64_t)into->repeat.max + 1) {
        return false;
    }
    if (next->repeat.max > into->repeat.max) {
        into->repeat.max = next->repeat.max;
        into->whole = LD_TERM_EMPTY;
    }
    return true;
}

static ld_term whole_of(struct ld_pool *pool, const struct split *split) {
    if (split->whole != LD_TERM_EMPTY) {
        return split->whole;
    }
    ld_term repeat = ld_term_repeat(pool, split->repeat.term, split->repeat.min, split->repeat.max);
    return ld_term_concat(pool, split->before, ld_term_concat(pool, repeat, split->after));
}

static bool counts_include(const struct ld_term_node *wide, const struct ld_term_node *narrow) {
    return wide == narrow ||
           (wide->kind == LD_KIND_REPEAT && narrow->kind == LD_KIND_REPEAT &&
            wide->repeat.term == narrow->repeat.term && wide->repeat.min <= narrow->repeat.min &&
            wide->repeat.max >= narrow->repeat.max);
}

bool ld_term_has_counts(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->largest_count > 1;
}

bool ld_term_includes(struct ld_pool *pool, ld_term outer, ld_term inner) {
    const struct ld_term_node *wide = ld_node_of(pool, outer);
    const struct ld_term_node *narrow = ld_node_of(pool, inner);
    if (wide->shortest > narrow->shortest || wide->longest < narrow->longest) {
        return false;
    }
    while (wide != narrow && wide->kind == LD_KIND_CONCAT && narrow->kind == LD_KIND_CONCAT) {
        if (!counts_include(ld_node_of(pool, wide->head), ld_node_of(pool, narrow->head)) ||
            !ld_meter_work(pool->meter, 1)) {
            return false;
        }
        wide = ld_node_of(pool, wide->tail);
        narrow = ld_node_of(pool, narrow->tail);
    }
    return counts_include(wide, narrow);
}

/* Nested repeats, as in (\w{1,20} ?){1,100}, can share out a text in many ways. Few are best. */
static void drop_included(struct ld_pool *pool, size_t mark) {
    ld_term *terms = ld_store_of(pool)->stack.items + mark;
    size_t count = ld_stack_mark(pool) - mark;
    for (size_t i = 0; count <= MOST_COMPARED && i < count; i++) {
        for (size_t j = 0; j < count && terms[i] != LD_TERM_EMPTY; j++) {
            if (j != i && ld_term_includes(pool, terms[j], terms[i])) {
                terms[i] = LD_TERM_EMPTY;
            }
        }
    }
}

void ld_merge_counts(struct ld_pool *pool, size_t mark) {
    struct ld_store *store = ld_store_of(pool);
    size_t end = store->stack.count;
    size_t candidates = 0;
    for (size_t i = mark; i < end; i++) {
        candidates += ld_node_of(pool, store->stack.items[i])->largest_count > 1;
    }
    if (candidates < 2) {
        return;
    }
    struct split *splits = malloc(candidates * sizeof *splits);
    if (splits == NULL) {
        ld_meter_allocated(pool->meter, false);
        return;
    }
    size_t count = 0;
    size_t kept = mark;
    for (size_t i = mark; i < end; i++) {
        if (split_term(pool, store->stack.items[i], &splits[count])) {
            count++;
        } else {
            store->stack.items[kept++] = store->stack.items[i];
        }
    }
    store->stack.count = kept;
    qsort(splits, count, sizeof *splits, compare_splits);
    for (size_t i = 0; i < count;) {
        struct split joined = splits[i++];
        while (i < count && join(&joined, &splits[i])) {
            i++;
        }
        ld_stack_push(pool, whole_of(pool, &joined));
    }
    free(splits);
    drop_included(pool, kept);
}

/* Whether the term may have a count that text of `horizon` characters cannot reach. */
static bool reaches_past(const struct ld_term_node *node, uint32_t horizon) {
    return node->largest_count >= horizon;
}

static ld_term chain_within(struct ld_pool *pool, ld_term term, uint32_t horizon) {
    size_t mark = ld_stack_mark(pool);
    const struct ld_term_node *node = ld_node_of(pool, term);
    for (; node->kind == LD_KIND_CONCAT && reaches_past(node, horizon);
         node = ld_node_of(pool, term)) {
        ld_stack_push(pool, ld_term_within(pool, node->head, horizon));
        term = node->tail;
    }
    return ld_concat_stacked(pool, mark, ld_term_within(pool, term, horizon));
}

static ld_term choice_within(struct ld_pool *pool, const struct ld_term_node *node,
                             uint32_t horizon) {
    size_t mark = ld_stack_mark(pool);
    for (uint32_t i = 0; i < node->list.count; i++) {
        ld_stack_push(pool, ld_term_within(pool, node->list.items[i], horizon));
    }
    return ld_or_stacked(pool, mark);
}

/* Under an intersection or a complement a distant count can decide whether anything matches at all,
 * so those are left as they are. */
ld_term ld_term_within(struct ld_pool *pool, ld_term term, uint32_t horizon) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (!reaches_past(node, horizon) || horizon >= LD_UNBOUNDED - 1 ||
        !ld_meter_work(pool->meter, 1)) {
        return term;
    }
    switch (node->kind) {
    case LD_KIND_CONCAT:
        return chain_within(pool, term, horizon);
    case LD_KIND_OR:
        return choice_within(pool, node, horizon);
    case LD_KIND_REPEAT:
        return ld_term_repeat(pool, ld_term_within(pool, node->repeat.term, horizon),
                              (uint32_t)ld_lesser(node->repeat.min, horizon + 1),
                              node->repeat.max >= horizon ? LD_UNBOUNDED : node->repeat.max);
    case LD_KIND_PARTIAL: {
        struct ld_partial partial = node->partial;
        partial.term = ld_term_within(pool, partial.term, horizon);
        return ld_term_partial(pool, partial);
    }
    default:
        return term;
    }
}
