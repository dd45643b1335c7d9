/* Whether a text can still be completed is a search where patterns are intersected, and under a
 * maximum length it can be a hard one: to fit ten keywords in the characters that are left is the
 * shortest common superstring problem. Left to the mask that first asks, it would stall or fail a
 * sequence halfway. So such an intersection becomes a DFA when the constraint is compiled. Its
 * states are terms like any others, and each knows its exact distance to a match. */
#include "mask/regex/dfa.h"

enum {
    /* Fewer are searched as they are reached, since a compile would build far more than is used. */
    FEWEST_PATTERNS = 3,
    /* A repeat of one set with a larger count is a length, and is counted outside the DFA. */
    LARGEST_UNROLLED = 8,
    /* Without a maximum length any match will do, so a search is short and a large DFA is waste. */
    MOST_UNBOUNDED = 1 << 17,
};

static uint32_t live_next(const struct ld_dfa *dfa, uint32_t state, uint32_t class) {
    uint32_t next = dfa->next[(size_t)state * dfa->class_count + class];
    return dfa->distances[next].shortest == LD_NO_DISTANCE ? 0 : next;
}

static ld_term term_of(struct ld_pool *pool, const struct ld_dfa *dfa, uint32_t state) {
    uint32_t shortest = dfa->distances[state].shortest;
    if (shortest == LD_NO_DISTANCE || state == dfa->anything) {
        return shortest == LD_NO_DISTANCE ? LD_TERM_EMPTY : LD_TERM_ANYTHING;
    }
    struct ld_term_hash hash =
        ld_recipe_hash(pool, (struct ld_recipe){LD_KIND_STATE, {state}, {dfa->hash}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    struct ld_term_node node = {
        .hash = hash,
        .kind = LD_KIND_STATE,
        .state = {dfa, state},
        .alphabet = LD_ALL_ASCII,
        .has_wide = true,
        .first_wide = true,
        .shortest = shortest,
        .longest = LD_INFINITE_LENGTH,
        .farthest = dfa->farthest.shortest,
        .nullable = shortest == 0,
        .liveness = LD_LIVENESS_LIVE,
        .witness = shortest,
    };
    for (uint32_t class = 0; class < dfa->class_count; class ++) {
        node.first |= live_next(dfa, state, class) != 0 ? dfa->members[class] : 0;
    }
    return ld_pool_add(pool, &node);
}

ld_term ld_dfa_derive(struct ld_pool *pool, struct ld_dfa_state state, uint32_t character,
                      struct ld_alike *alike) {
    const struct ld_dfa *dfa = state.dfa;
    uint32_t span = (uint32_t)ld_lesser(character, LD_FIRST_WIDE);
    for (uint32_t end = dfa->span_count; character >= LD_FIRST_WIDE && span < end;) {
        uint32_t middle = (span + end) / 2;
        if (dfa->spans[middle].last < character) {
            span = middle + 1;
        } else {
            end = middle;
        }
    }
    const uint32_t *row = dfa->next + (size_t)state.number * dfa->class_count;
    uint32_t next = row[dfa->spans[span].class];
    if (character >= LD_FIRST_WIDE) {
        alike->wide.first = (uint32_t)ld_greater(alike->wide.first, dfa->spans[span - 1].last + 1);
        alike->wide.last = (uint32_t)ld_lesser(alike->wide.last, dfa->spans[span].last);
    } else {
        ld_ascii same = 0;
        for (uint32_t class = 0; class < dfa->class_count; class ++) {
            same |= row[class] == next ? dfa->members[class] : 0;
        }
        alike->ascii &= same;
    }
    return term_of(pool, dfa, next);
}

static uint64_t length_of(uint32_t distance) {
    return distance == LD_NO_DISTANCE ? LD_INFINITE_LENGTH : distance;
}

uint64_t ld_dfa_padded_length(struct ld_dfa_state state) {
    return length_of(state.dfa->distances[state.number].padded);
}

uint64_t ld_dfa_greatest_padded_length(const struct ld_dfa *dfa) {
    return length_of(dfa->farthest.padded);
}

/* ---- Finding the intersections ---- */

static bool is_long_run(const struct ld_pool *pool, const struct ld_term_node *node) {
    return node->kind == LD_KIND_REPEAT && ld_term_is_set(pool, node->repeat.term) &&
           (node->largest_count > LARGEST_UNROLLED || node->repeat.term == LD_TERM_ANY_CHARACTER);
}

/* Pushes the patterns of an intersection, and returns what it has besides: a length, weighted or
 * not, and whatever has a capture, which no DFA can follow. */
static ld_term push_patterns(struct ld_pool *pool, const struct ld_term_node *node) {
    ld_term rest = LD_TERM_ANYTHING;
    for (uint32_t i = 0; i < node->list.count; i++) {
        ld_term pattern = node->list.items[i];
        const struct ld_term_node *operand = ld_node_of(pool, pattern);
        if (is_long_run(pool, operand)) {
            struct ld_term_repetition run = operand->repeat;
            rest = ld_term_and(pool, rest,
                               ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, run.min, run.max));
            pattern = ld_term_repeat(pool, run.term, 0, LD_UNBOUNDED);
        }
        if (operand->has_capture || operand->kind == LD_KIND_WEIGHTED) {
            rest = ld_term_and(pool, rest, pattern);
        } else if (pattern != LD_TERM_ANYTHING) {
            ld_stack_push(pool, pattern);
        }
    }
    return rest;
}

/* A search through large counts goes straight to a match, as for a host name's labels. It is the
 * patterns that overlap in many ways that make one hard. */
static bool is_small_but_for_counts(struct ld_pool *pool, ld_term *patterns, size_t count) {
    bool has_counts = false;
    for (size_t i = 0; i < count; i++) {
        ld_term relaxed = ld_term_relax(pool, patterns[i]);
        has_counts |= relaxed != patterns[i];
        patterns[i] = relaxed;
    }
    return has_counts && ld_dfa_of_product(pool, patterns, count, MOST_UNBOUNDED) != NULL;
}

static ld_term determinise_intersection(struct ld_pool *pool, ld_term term, bool is_bounded) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    is_bounded |= node->longest != LD_INFINITE_LENGTH;
    if (node->list.count < FEWEST_PATTERNS ||
        (!is_bounded && ld_length_of_contents(pool, node) != LD_INFINITE_LENGTH)) {
        return term;
    }
    struct ld_store *store = ld_store_of(pool);
    size_t mark = ld_stack_mark(pool);
    ld_term rest = push_patterns(pool, node);
    size_t count = ld_stack_mark(pool) - mark;
    ld_term *patterns = ld_pool_keep(pool, store->stack.items + mark, count, sizeof term);
    store->stack.count = mark;
    if (patterns == NULL || count < FEWEST_PATTERNS) {
        return term;
    }
    const struct ld_dfa *dfa = ld_dfa_of_product(
        pool, patterns, count, is_bounded ? LD_DFA_MAX_TRANSITIONS : MOST_UNBOUNDED);
    if (dfa != NULL) {
        return ld_term_and(pool, term_of(pool, dfa, LD_DFA_START), rest);
    }
    if (is_bounded && !is_small_but_for_counts(pool, patterns, count)) {
        (void)LD_METER_FAIL(pool->meter, LD_LIMIT_EXCEEDED,
                            "a string has %zu patterns and a maximum length, which together need "
                            "more than the limit of %d transitions, or of %d states for one "
                            "pattern; use fewer patterns, or no maximum length",
                            count, LD_DFA_MAX_TRANSITIONS, LD_DFA_MAX_PATTERN_STATES);
    }
    return term;
}

ld_term ld_term_determinise(struct ld_pool *pool, ld_term term, bool is_bounded) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->plain || node->has_loop || !ld_meter_work(pool->meter, 1)) {
        return term;
    }
    if (node->determinised[is_bounded] != LD_TERM_EMPTY) {
        return node->determinised[is_bounded];
    }
    size_t mark = ld_stack_mark(pool);
    ld_term result = term;
    if (node->kind == LD_KIND_AND) {
        result = determinise_intersection(pool, term, is_bounded);
    } else if (node->kind == LD_KIND_OR) {
        for (uint32_t i = 0; i < node->list.count; i++) {
            ld_stack_push(pool, ld_term_determinise(pool, node->list.items[i], is_bounded));
        }
        result = ld_or_stacked(pool, mark);
    } else if (node->kind == LD_KIND_CONCAT) {
        for (; ld_node_of(pool, term)->kind == LD_KIND_CONCAT;
             term = ld_node_of(pool, term)->tail) {
            ld_stack_push(pool,
                          ld_term_determinise(pool, ld_node_of(pool, term)->head, is_bounded));
        }
        result = ld_concat_stacked(pool, mark, ld_term_determinise(pool, term, is_bounded));
    }
    node->determinised[is_bounded] = ld_meter_ok(pool->meter) ? result : LD_TERM_EMPTY;
    return result;
}
