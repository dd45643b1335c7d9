/* Concatenation and repetition, in the normal form that lets equal derivatives meet. */
#include "mask/regex/node.h"

static uint64_t too_long(struct ld_pool *pool) {
    (void)LD_METER_FAIL(pool->meter, LD_LIMIT_EXCEEDED,
                        "repeat counts multiply to more than the limit of 2^62 characters");
    return LD_INFINITE_LENGTH;
}

static uint64_t add_lengths(struct ld_pool *pool, uint64_t a, uint64_t b) {
    if (a == LD_INFINITE_LENGTH || b == LD_INFINITE_LENGTH) {
        return LD_INFINITE_LENGTH;
    }
    return a + b < LD_INFINITE_LENGTH ? a + b : too_long(pool);
}

static uint64_t repeat_length(struct ld_pool *pool, uint64_t length, uint32_t count) {
    if (length == 0 || count == 0) {
        return 0;
    }
    if (length == LD_INFINITE_LENGTH || count == LD_UNBOUNDED) {
        return LD_INFINITE_LENGTH;
    }
    return length < LD_INFINITE_LENGTH / count ? length * count : too_long(pool);
}

static ld_term link(struct ld_pool *pool, ld_term head, ld_term tail) {
    const struct ld_term_node *a = ld_node_of(pool, head);
    const struct ld_term_node *b = ld_node_of(pool, tail);
    if (a->has_octet_limit || b->has_octet_limit) {
        return ld_term_concat(pool, ld_term_narrow_limits(pool, head),
                              ld_term_narrow_limits(pool, tail));
    }
    struct ld_term_hash hash = ld_recipe_hash(
        pool, (struct ld_recipe){.kind = LD_KIND_CONCAT, .parts = {a->hash, b->hash}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    struct ld_term_node node = {
        .hash = hash,
        .kind = LD_KIND_CONCAT,
        .head = head,
        .tail = tail,
        .first = a->first | (a->nullable ? b->first : 0),
        .first_wide = a->first_wide || (a->nullable && b->first_wide),
        .alphabet = a->alphabet | b->alphabet,
        .has_wide = a->has_wide || b->has_wide,
        .farthest = ld_greater(a->farthest + b->shortest, b->farthest),
        .shortest = add_lengths(pool, a->shortest, b->shortest),
        .longest = add_lengths(pool, a->longest, b->longest),
        .stride = ld_greater(a->stride, b->stride),
        .largest_count = (uint32_t)ld_greater(a->largest_count, b->largest_count),
        .depth = (uint16_t)ld_greater(a->depth + 1, b->depth + (b->kind != LD_KIND_CONCAT)),
        .nullable = a->nullable && b->nullable,
        .plain = a->plain && b->plain,
        .has_loop = a->has_loop || b->has_loop,
        .has_capture = a->has_capture || b->has_capture,
        .has_captured = a->has_captured,
    };
    if (a->liveness == LD_LIVENESS_LIVE && b->liveness == LD_LIVENESS_LIVE) {
        node.liveness = LD_LIVENESS_LIVE;
        node.witness = add_lengths(pool, a->witness, b->witness);
    }
    return ld_pool_add(pool, &node);
}

static ld_term head_of(const struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    return node->kind == LD_KIND_CONCAT ? node->head : term;
}

/* `head` is not a concatenation. */
static ld_term prepend(struct ld_pool *pool, ld_term head, ld_term tail) {
    if (head == LD_TERM_EMPTY || tail == LD_TERM_EMPTY) {
        return LD_TERM_EMPTY;
    }
    if (head == LD_TERM_EPSILON || tail == LD_TERM_EPSILON) {
        return head == LD_TERM_EPSILON ? tail : head;
    }
    /* "Anything" swallows what is optional before it, which ends a search at its first match. */
    const struct ld_term_node *node = ld_node_of(pool, head);
    if (head_of(pool, tail) == LD_TERM_ANYTHING) {
        if (node->nullable) {
            return tail;
        }
        if (node->kind == LD_KIND_REPEAT && node->repeat.min < node->repeat.max) {
            struct ld_term_repetition repeat = node->repeat;
            return ld_term_concat(pool, ld_term_repeat(pool, repeat.term, repeat.min, repeat.min),
                                  tail);
        }
    }
    return link(pool, head, tail);
}

ld_term ld_concat_stacked(struct ld_pool *pool, size_t mark, ld_term tail) {
    struct ld_store *store = ld_store_of(pool);
    while (store->stack.count > mark) {
        tail = ld_term_concat(pool, store->stack.items[--store->stack.count], tail);
    }
    return tail;
}

ld_term ld_term_concat(struct ld_pool *pool, ld_term first, ld_term second) {
    const struct ld_term_node *node = ld_node_of(pool, first);
    if (node->kind != LD_KIND_CONCAT || second == LD_TERM_EPSILON) {
        return prepend(pool, first, second);
    }
    size_t mark = ld_stack_mark(pool);
    for (; node->kind == LD_KIND_CONCAT; node = ld_node_of(pool, first)) {
        ld_stack_push(pool, node->head);
        first = node->tail;
    }
    return ld_concat_stacked(pool, mark, prepend(pool, first, second));
}

/* Makes (x{a,b}){min,max} one repeat of x, if the counts that it allows have no gap and fit. */
static void flatten(const struct ld_term_repetition *inner, struct ld_term_repetition *outer) {
    bool endless = inner->max == LD_UNBOUNDED || outer->max == LD_UNBOUNDED;
    uint64_t min = (uint64_t)inner->min * outer->min;
    uint64_t max = endless ? 0 : (uint64_t)inner->max * outer->max;
    bool gapless =
        outer->min == outer->max || min + inner->min <= (uint64_t)inner->max * outer->min + 1;
    if (gapless && min < LD_UNBOUNDED && max < LD_UNBOUNDED) {
        *outer = (struct ld_term_repetition){inner->term, (uint32_t)min,
                                             endless ? LD_UNBOUNDED : (uint32_t)max};
    }
}

static ld_term add_repeat(struct ld_pool *pool, struct ld_term_repetition repeat) {
    const struct ld_term_node *inner = ld_node_of(pool, repeat.term);
    struct ld_term_hash hash = ld_recipe_hash(
        pool, (struct ld_recipe){LD_KIND_REPEAT, {repeat.min, repeat.max}, {inner->hash}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    uint32_t count = repeat.max == LD_UNBOUNDED ? repeat.min : repeat.max;
    struct ld_term_node node = {
        .hash = hash,
        .kind = LD_KIND_REPEAT,
        .repeat = repeat,
        .first = inner->first,
        .first_wide = inner->first_wide,
        .alphabet = inner->alphabet,
        .has_wide = inner->has_wide,
        .farthest = inner->farthest + repeat_length(pool, inner->shortest, repeat.min),
        .shortest = repeat_length(pool, inner->shortest, repeat.min),
        .longest = repeat_length(pool, inner->longest, repeat.max),
        .stride = ld_greater(inner->stride, repeat.min < repeat.max ? inner->shortest : 1),
        .largest_count = (uint32_t)ld_greater(inner->largest_count, count),
        .depth = (uint16_t)(inner->depth + 1),
        .nullable = repeat.min == 0,
        .plain = inner->plain,
        .has_loop = inner->has_loop,
        .has_capture = inner->has_capture,
    };
    return ld_pool_add(pool, &node);
}

ld_term ld_term_repeat(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t max) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (min > max || min == LD_UNBOUNDED || (term == LD_TERM_EMPTY && min > 0)) {
        return LD_TERM_EMPTY;
    }
    if (max == 0 || term == LD_TERM_EMPTY || term == LD_TERM_EPSILON) {
        return LD_TERM_EPSILON;
    }
    if (max == 1 && (min == 1 || node->nullable)) {
        return term;
    }
    if (node->has_octet_limit) {
        return ld_term_repeat(pool, ld_term_narrow_limits(pool, term), min, max);
    }
    struct ld_term_repetition repeat = {term, node->nullable ? 0 : min, max};
    if (node->kind == LD_KIND_REPEAT) {
        flatten(&node->repeat, &repeat);
    }
    return add_repeat(pool, repeat);
}

ld_term ld_repeat_less_one(struct ld_pool *pool, struct ld_term_repetition repeat) {
    return ld_term_repeat(pool, repeat.term, repeat.min - (repeat.min > 0),
                          repeat.max - (repeat.max != LD_UNBOUNDED));
}
