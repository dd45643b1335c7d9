/* Large counts give a term many states. Without them it matches more and has few, which is often
 * enough to show that it matches nothing. */
#include "mask/regex/capture.h"

enum {
    MAX_KEPT_COUNT = 8
};

static ld_term relaxed(struct ld_pool *pool, ld_term term, bool is_negated, void *keeps_captures);

static ld_term relax(struct ld_pool *pool, ld_term term, bool keeps_captures) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    switch (node->kind) {
    case LD_KIND_NOT:
        return term;
    case LD_KIND_WEIGHTED:
        return LD_TERM_ANYTHING;
    case LD_KIND_REPEAT:
        return ld_term_repeat(pool, relaxed(pool, node->repeat.term, false, &keeps_captures),
                              node->repeat.min > MAX_KEPT_COUNT ? 1 : node->repeat.min,
                              node->repeat.max > MAX_KEPT_COUNT ? LD_UNBOUNDED : node->repeat.max);
    case LD_KIND_CAPTURE:
        return keeps_captures ? term
                              : ld_term_relax(pool, node->capture.type->outline != NULL
                                                        ? ld_capture_widest(pool, node)
                                                        : ld_capture_regular_part(pool, node));
    default:
        return ld_term_rebuild(pool, term, false, (struct ld_rewriter){relaxed, &keeps_captures});
    }
}

static ld_term relaxed(struct ld_pool *pool, ld_term term, bool is_negated, void *keeps_captures) {
    (void)is_negated;
    struct ld_term_node *node = ld_node_of(pool, term);
    if (!ld_meter_work(pool->meter, 1) || (node->plain && node->largest_count <= MAX_KEPT_COUNT)) {
        return term;
    }
    ld_term *known = &node->relaxed[*(bool *)keeps_captures];
    if (*known == LD_TERM_EMPTY) {
        ld_term result = relax(pool, term, *(bool *)keeps_captures);
        *known = ld_meter_ok(pool->meter) ? result : LD_TERM_EMPTY;
    }
    return *known;
}

ld_term ld_term_relax(struct ld_pool *pool, ld_term term) {
    return relaxed(pool, term, false, &(bool){false});
}

static ld_term unless_complement(struct ld_pool *pool, ld_term term, bool is_negated,
                                 void *keeps_captures) {
    return ld_node_of(pool, term)->kind == LD_KIND_NOT
               ? LD_TERM_ANYTHING
               : relaxed(pool, term, is_negated, keeps_captures);
}

ld_term ld_term_relax_around_captures(struct ld_pool *pool, ld_term term) {
    struct ld_rewriter with = {unless_complement, &(bool){true}};
    return ld_node_of(pool, term)->kind == LD_KIND_AND ? ld_term_rebuild(pool, term, false, with)
                                                       : relaxed(pool, term, false, with.context);
}
