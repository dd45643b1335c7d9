/* Large counts give a term many states. Without them it matches more and has few, which is often
 * enough to show that it matches nothing. */
#include "mask/regex/capture.h"

enum {
    MAX_KEPT_COUNT = 8
};

static ld_term relax_chain(struct ld_pool *pool, ld_term term) {
    size_t mark = ld_stack_mark(pool);
    for (; ld_node_of(pool, term)->kind == LD_KIND_CONCAT; term = ld_node_of(pool, term)->tail) {
        ld_stack_push(pool, ld_term_relax(pool, ld_node_of(pool, term)->head));
    }
    return ld_concat_stacked(pool, mark, ld_term_relax(pool, term));
}

static ld_term relax_choice(struct ld_pool *pool, const struct ld_term_node *node) {
    size_t mark = ld_stack_mark(pool);
    for (uint32_t i = 0; i < node->list.count; i++) {
        ld_stack_push(pool, ld_term_relax(pool, node->list.items[i]));
    }
    return ld_or_stacked(pool, mark);
}

static ld_term relax_intersection(struct ld_pool *pool, const struct ld_term_node *node) {
    ld_term all = LD_TERM_ANYTHING;
    for (uint32_t i = 0; i < node->list.count; i++) {
        all = ld_term_and(pool, all, ld_term_relax(pool, node->list.items[i]));
    }
    return all;
}

static ld_term relax_repeat(struct ld_pool *pool, struct ld_term_repetition repeat) {
    return ld_term_repeat(pool, ld_term_relax(pool, repeat.term),
                          repeat.min > MAX_KEPT_COUNT ? 1 : repeat.min,
                          repeat.max > MAX_KEPT_COUNT ? LD_UNBOUNDED : repeat.max);
}

static ld_term relax(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    switch (node->kind) {
    case LD_KIND_CONCAT:
        return relax_chain(pool, term);
    case LD_KIND_OR:
        return relax_choice(pool, node);
    case LD_KIND_AND:
        return relax_intersection(pool, node);
    case LD_KIND_REPEAT:
        return relax_repeat(pool, node->repeat);
    case LD_KIND_CAPTURE:
        return ld_term_relax(pool, node->capture.type->outline != NULL
                                       ? ld_capture_widest(pool, node)
                                       : ld_capture_regular_part(pool, node));
    default:
        return term;
    }
}

ld_term ld_term_relax(struct ld_pool *pool, ld_term term) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (!ld_meter_work(pool->meter, 1) || (node->plain && node->largest_count <= MAX_KEPT_COUNT)) {
        return term;
    }
    if (node->relaxed == LD_TERM_EMPTY) {
        ld_term relaxed = relax(pool, term);
        node->relaxed = ld_meter_ok(pool->meter) ? relaxed : LD_TERM_EMPTY;
    }
    return node->relaxed;
}
