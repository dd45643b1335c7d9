/* The runs of neighbouring chunks of a text. For the chunks a, b and c, the runs from each are
 *
 *     A = a B?      B = b C?      C = c
 *
 * Written out, those would nest as deep as the text is long, so each is a node that only refers to
 * its definition. */
#include "mask/regex/node.h"

ld_term ld_term_substrings(struct ld_pool *pool, const struct ld_bytes *chunks, size_t count) {
    size_t mark = ld_stack_mark(pool);
    ld_term rest = LD_TERM_EPSILON;
    ld_stack_push(pool, rest);
    for (size_t i = count; i-- > 0 && ld_meter_ok(pool->meter);) {
        if (chunks[i].size == 0) {
            continue;
        }
        ld_term run = ld_term_concat(pool, ld_term_literal(pool, chunks[i]), rest);
        struct ld_recipe recipe = {LD_KIND_LOOP, .parts = {ld_term_hash(pool, run)}};
        ld_term named = ld_term_loop(pool, ld_recipe_hash(pool, recipe));
        if (ld_meter_ok(pool->meter)) {
            struct ld_term_node *node = ld_node_of(pool, named);
            node->inner = run;
            node->first = ld_node_of(pool, run)->first;
            node->first_wide = ld_node_of(pool, run)->first_wide;
        }
        ld_stack_push(pool, named);
        rest = ld_term_or(pool, LD_TERM_EPSILON, named);
    }
    return ld_or_stacked(pool, mark);
}
