/* Makes a term again from what a function makes of its operands. Whoever replaces one kind of node
 * throughout a term says only what becomes of that kind. */
#include "mask/regex/node.h"

static ld_term rebuild_chain(struct ld_pool *pool, ld_term term, bool is_negated,
                             struct ld_rewriter with) {
    size_t mark = ld_stack_mark(pool);
    for (; ld_node_of(pool, term)->kind == LD_KIND_CONCAT; term = ld_node_of(pool, term)->tail) {
        ld_stack_push(pool,
                      with.rewrite(pool, ld_node_of(pool, term)->head, is_negated, with.context));
    }
    return ld_concat_stacked(pool, mark, with.rewrite(pool, term, is_negated, with.context));
}

ld_term ld_term_rebuild(struct ld_pool *pool, ld_term term, bool is_negated,
                        struct ld_rewriter with) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    size_t mark = ld_stack_mark(pool);
    ld_term all = LD_TERM_ANYTHING;
    switch (node->kind) {
    case LD_KIND_CONCAT:
        return rebuild_chain(pool, term, is_negated, with);
    case LD_KIND_OR:
        for (uint32_t i = 0; i < node->list.count; i++) {
            ld_stack_push(pool, with.rewrite(pool, node->list.items[i], is_negated, with.context));
        }
        return ld_or_stacked(pool, mark);
    case LD_KIND_AND:
        for (uint32_t i = 0; i < node->list.count; i++) {
            all = ld_term_and(pool, all,
                              with.rewrite(pool, node->list.items[i], is_negated, with.context));
        }
        return all;
    case LD_KIND_NOT:
        return ld_term_not(pool, with.rewrite(pool, node->inner, !is_negated, with.context));
    case LD_KIND_REPEAT:
        return ld_term_repeat(pool, with.rewrite(pool, node->repeat.term, is_negated, with.context),
                              node->repeat.min, node->repeat.max);
    default:
        return term;
    }
}
