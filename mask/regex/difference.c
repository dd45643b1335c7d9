/* One term less another. A complement hides how far a match is, and is searched blindly, so it is
 * first cut down to what the other term leaves open.
 *
 * An idn-hostname is a hostname without two hyphens in third place, or has a character past ASCII.
 * So a hostname that is not one comes to a hostname with those hyphens, and has no complement. */
#include "mask/regex/node.h"

static ld_term ascii_text(struct ld_pool *pool) {
    ld_term ascii = ld_term_set(pool, &(struct ld_range){0, LD_FIRST_WIDE - 1}, 1);
    return ld_term_repeat(pool, ascii, 0, LD_UNBOUNDED);
}

static bool only_first_is_ascii(struct ld_pool *pool, ld_term first, ld_term second) {
    return !ld_node_of(pool, first)->has_wide &&
           ld_term_and(pool, second, ascii_text(pool)) == LD_TERM_EMPTY;
}

static bool has_operand(const struct ld_term_node *node, ld_term operand) {
    bool has = false;
    for (uint32_t i = 0; node->kind == LD_KIND_AND && i < node->list.count; i++) {
        has |= node->list.items[i] == operand;
    }
    return has;
}

/* A term that agrees with this one on the matches of `*known`. */
static ld_term given(struct ld_pool *pool, ld_term term, bool is_negated, void *known) {
    ld_term other = *(ld_term *)known;
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (term == other || has_operand(ld_node_of(pool, other), term)) {
        return LD_TERM_ANYTHING;
    }
    if (only_first_is_ascii(pool, term, other) || only_first_is_ascii(pool, other, term)) {
        return LD_TERM_EMPTY;
    }
    bool is_list = node->kind == LD_KIND_AND || node->kind == LD_KIND_OR;
    return is_list && !node->plain
               ? ld_term_rebuild(pool, term, is_negated, (struct ld_rewriter){given, known})
               : term;
}

static ld_term less(struct ld_pool *pool, ld_term term, bool is_negated, void *excluded) {
    if (ld_is_choice_of_intersections(pool, term)) {
        return ld_term_rebuild(pool, term, is_negated, (struct ld_rewriter){less, excluded});
    }
    return ld_term_and(pool, term,
                       ld_term_not(pool, given(pool, *(ld_term *)excluded, true, &term)));
}

ld_term ld_term_difference(struct ld_pool *pool, ld_term term, ld_term excluded) {
    return ld_term_is_plain(pool, excluded) ? ld_term_and(pool, term, ld_term_not(pool, excluded))
                                            : less(pool, term, false, &excluded);
}
