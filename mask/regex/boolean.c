/* Union, intersection and complement. Operands are flattened, sorted and kept once each, which is
 * what makes a term's derivatives finitely many. */
#include "mask/regex/node.h"

static int compare_terms(const void *left, const void *right) {
    ld_term a = *(const ld_term *)left;
    ld_term b = *(const ld_term *)right;
    return (a > b) - (a < b);
}

/* Replaces each term of that kind above the mark with its operands. */
static void flatten(struct ld_pool *pool, size_t mark, enum ld_term_kind kind) {
    struct ld_store *store = ld_store_of(pool);
    for (size_t i = mark, end = store->stack.count; i < end; i++) {
        const struct ld_term_node *node = ld_node_of(pool, store->stack.items[i]);
        if (node->kind == kind && ld_meter_work(pool->meter, node->list.count)) {
            store->stack.items[i] = node->list.items[0];
            ld_meter_allocated(pool->meter, LD_ARRAY_APPEND(&store->stack, node->list.items + 1,
                                                            node->list.count - 1));
        }
    }
}

/* Nearly every list is a few terms, for which qsort's calls cost more than the sorting. */
static void sort_terms(ld_term *terms, size_t count) {
    if (count > 16) {
        qsort(terms, count, sizeof *terms, compare_terms);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        ld_term term = terms[i];
        size_t at = i;
        for (; at > 0 && terms[at - 1] > term; at--) {
            terms[at] = terms[at - 1];
        }
        terms[at] = term;
    }
}

/* Sorts the terms above the mark, and drops repeated ones and `neutral`. */
static void sort_operands(struct ld_store *store, size_t mark, ld_term neutral) {
    ld_term *terms = store->stack.items + mark;
    size_t count = store->stack.count - mark;
    sort_terms(terms, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (terms[i] != neutral && (kept == 0 || terms[kept - 1] != terms[i])) {
            terms[kept++] = terms[i];
        }
    }
    store->stack.count = mark + kept;
}

static void widen(struct ld_term_node *node, const struct ld_term_node *operand) {
    /* Where the two spans of lengths do not meet, the distance between them is a stride too. */
    uint64_t lower_end = ld_lesser(node->longest, operand->longest);
    uint64_t upper_start = ld_greater(node->shortest, operand->shortest);
    node->stride = ld_greater(ld_greater(node->stride, operand->stride),
                              upper_start > lower_end ? upper_start - lower_end : 1);
    node->first |= operand->first;
    node->first_wide |= operand->first_wide;
    node->alphabet |= operand->alphabet;
    node->has_wide |= operand->has_wide;
    node->farthest = ld_greater(node->farthest, operand->farthest);
    node->shortest = ld_lesser(node->shortest, operand->shortest);
    node->longest = ld_greater(node->longest, operand->longest);
    node->largest_count = (uint32_t)ld_greater(node->largest_count, operand->largest_count);
    node->nullable |= operand->nullable;
    node->plain &= operand->plain;
    if (operand->liveness == LD_LIVENESS_LIVE &&
        (node->liveness != LD_LIVENESS_LIVE || operand->witness < node->witness)) {
        node->liveness = LD_LIVENESS_LIVE;
        node->witness = operand->witness;
    }
}

static void narrow(struct ld_term_node *node, const struct ld_term_node *operand) {
    node->first &= operand->first;
    node->first_wide &= operand->first_wide;
    node->alphabet &= operand->alphabet;
    node->has_wide &= operand->has_wide;
    node->shortest = ld_greater(node->shortest, operand->shortest);
    node->longest = ld_lesser(node->longest, operand->longest);
    node->nullable &= operand->nullable;
}

/* What is known of a union or an intersection from its operands. */
static struct ld_term_node summarise(const struct ld_pool *pool, enum ld_term_kind kind,
                                     const ld_term *terms, size_t count) {
    const struct ld_term_node *start = ld_node_of(pool, terms[0]);
    struct ld_term_node node = {
        .kind = (uint8_t)kind,
        .first = start->first,
        .first_wide = start->first_wide,
        .alphabet = start->alphabet,
        .has_wide = start->has_wide,
        .shortest = start->shortest,
        .longest = start->longest,
        .nullable = start->nullable,
        .plain = kind == LD_KIND_OR,
    };
    for (size_t i = 0; i < count; i++) {
        const struct ld_term_node *operand = ld_node_of(pool, terms[i]);
        (kind == LD_KIND_OR ? widen : narrow)(&node, operand);
        node.depth = (uint16_t)ld_greater(node.depth, operand->depth + 1);
        node.has_loop |= operand->has_loop;
        node.has_capture |= operand->has_capture;
        node.has_captured |= operand->has_captured;
        node.has_octet_limit |= operand->has_octet_limit;
    }
    return node;
}

/* Pops the sorted operands above the mark, at least one. */
static ld_term list_stacked(struct ld_pool *pool, size_t mark, enum ld_term_kind kind) {
    struct ld_store *store = ld_store_of(pool);
    const ld_term *terms = store->stack.items + mark;
    size_t count = store->stack.count - mark;
    store->stack.count = mark;
    if (count == 1) {
        return terms[0];
    }
    /* A sum, since other pools number and so order the same operands differently. */
    struct ld_recipe recipe = {.kind = kind};
    for (size_t i = 0; i < count; i++) {
        recipe.parts[0].low += ld_node_of(pool, terms[i])->hash.low;
        recipe.parts[0].high += ld_node_of(pool, terms[i])->hash.high;
    }
    struct ld_term_hash hash = ld_recipe_hash(pool, recipe);
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    struct ld_term_node node = summarise(pool, kind, terms, count);
    if (node.shortest > node.longest || (node.first == 0 && !node.first_wide)) {
        return node.nullable ? LD_TERM_EPSILON : LD_TERM_EMPTY;
    }
    node.hash = hash;
    node.list.items = ld_pool_keep(pool, terms, count, sizeof *terms);
    node.list.count = (uint32_t)count;
    return ld_pool_add(pool, &node);
}

/* Makes one set of the sets above the mark, and drops whatever another operand plainly covers. */
static void absorb(struct ld_pool *pool, size_t mark) {
    struct ld_store *store = ld_store_of(pool);
    bool anything = false;
    bool epsilon = false;
    bool nullable = false;
    size_t kept = mark;
    for (size_t i = mark; i < store->stack.count; i++) {
        ld_term term = store->stack.items[i];
        if (term == LD_TERM_ANYTHING) {
            anything = true;
        } else if (term == LD_TERM_EPSILON) {
            epsilon = true;
        } else if (ld_node_of(pool, term)->kind == LD_KIND_SET) {
            ld_set_gather_all(pool, term);
        } else {
            nullable |= ld_node_of(pool, term)->nullable;
            store->stack.items[kept++] = term;
        }
    }
    ld_term set = ld_set_gathered(pool);
    store->stack.count = anything ? mark : kept;
    ld_stack_push(pool, anything ? LD_TERM_ANYTHING : set);
    if (epsilon && !nullable && !anything) {
        ld_stack_push(pool, LD_TERM_EPSILON);
    }
}

ld_term ld_or_stacked(struct ld_pool *pool, size_t mark) {
    struct ld_store *store = ld_store_of(pool);
    if (store->stack.count - mark > 1) {
        flatten(pool, mark, LD_KIND_OR);
        ld_merge_counts(pool, mark);
        absorb(pool, mark);
        sort_operands(store, mark, LD_TERM_EMPTY);
    }
    return store->stack.count == mark ? LD_TERM_EMPTY : list_stacked(pool, mark, LD_KIND_OR);
}

ld_term ld_term_or_all(struct ld_pool *pool, const ld_term *terms, size_t count) {
    size_t mark = ld_stack_mark(pool);
    ld_meter_allocated(pool->meter, LD_ARRAY_APPEND(&ld_store_of(pool)->stack, terms, count));
    return ld_or_stacked(pool, mark);
}

ld_term ld_term_or(struct ld_pool *pool, ld_term a, ld_term b) {
    if (a == LD_TERM_EMPTY || b == LD_TERM_EMPTY || a == b) {
        return a == LD_TERM_EMPTY ? b : a;
    }
    return ld_term_or_all(pool, (ld_term[]){a, b}, 2);
}

bool ld_is_choice_of_intersections(const struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    for (uint32_t i = 0; node->kind == LD_KIND_OR && !node->plain && i < node->list.count; i++) {
        if (ld_node_of(pool, node->list.items[i])->kind == LD_KIND_AND) {
            return true;
        }
    }
    return false;
}

/* The term as a repeat of one set, or else with LD_TERM_EMPTY for the set. */
static struct ld_term_repetition as_run(const struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    struct ld_term_repetition run =
        node->kind == LD_KIND_REPEAT ? node->repeat : (struct ld_term_repetition){term, 1, 1};
    return ld_node_of(pool, run.term)->kind == LD_KIND_SET ? run : (struct ld_term_repetition){0};
}

/* Whether `outer` plainly matches all that `inner` does. */
static bool covers(const struct ld_pool *pool, ld_term outer, ld_term inner) {
    const struct ld_term_node *large = ld_node_of(pool, outer);
    const struct ld_term_node *small = ld_node_of(pool, inner);
    return outer == inner || inner == LD_TERM_EMPTY ||
           (as_run(pool, outer).term == LD_TERM_ANY_CHARACTER &&
            large->shortest <= small->shortest && small->longest <= large->longest);
}

/* Each turn of a loop can put a union inside an intersection. Only by multiplying those out do its
 * derivatives stay finitely many. */
static bool must_distribute(const struct ld_term_node *node) {
    return node->kind == LD_KIND_OR && node->has_loop;
}

static ld_term distribute(struct ld_pool *pool, const struct ld_term_node *choice, ld_term other) {
    size_t mark = ld_stack_mark(pool);
    for (uint32_t i = 0; i < choice->list.count && ld_meter_ok(pool->meter); i++) {
        ld_stack_push(pool, ld_term_and(pool, choice->list.items[i], other));
    }
    return ld_or_stacked(pool, mark);
}

/* Whether each alternative of `part` is one of `whole`. */
static bool is_among(const struct ld_pool *pool, ld_term part, ld_term whole) {
    const struct ld_term_node *few = ld_node_of(pool, part);
    const struct ld_term_node *many = ld_node_of(pool, whole);
    if (part == whole || many->kind != LD_KIND_OR) {
        return part == whole;
    }
    const ld_term *terms = few->kind == LD_KIND_OR ? few->list.items : &part;
    for (size_t i = 0; i < (few->kind == LD_KIND_OR ? few->list.count : 1); i++) {
        if (!bsearch(&terms[i], many->list.items, many->list.count, sizeof part, compare_terms)) {
            return false;
        }
    }
    return true;
}

/* Whether one of the terms plainly matches no more than `whole` does. */
static bool has_part_of(struct ld_pool *pool, const ld_term *terms, size_t count, ld_term whole) {
    for (size_t i = 0; i < count; i++) {
        if (!ld_meter_work(pool->meter, 1) || is_among(pool, terms[i], whole)) {
            return true;
        }
    }
    return false;
}

/* The same for all of the terms together, where an alternative of `whole` is an intersection. */
static bool are_within(struct ld_pool *pool, const ld_term *terms, size_t count, ld_term whole) {
    const struct ld_term_node *node = ld_node_of(pool, whole);
    bool is_and = node->kind == LD_KIND_AND;
    if (node->plain || !(is_and || node->kind == LD_KIND_OR)) {
        return false;
    }
    for (uint32_t i = 0; i < node->list.count; i++) {
        ld_term item = node->list.items[i];
        if (is_and ? !has_part_of(pool, terms, count, item)
                   : are_within(pool, terms, count, item)) {
            return !is_and;
        }
    }
    return is_and;
}

static bool has_opposites(struct ld_pool *pool, size_t mark) {
    const ld_term *terms = ld_store_of(pool)->stack.items + mark;
    size_t count = ld_stack_mark(pool) - mark;
    for (size_t i = 0; i < count; i++) {
        const struct ld_term_node *node = ld_node_of(pool, terms[i]);
        if (node->kind == LD_KIND_NOT && (has_part_of(pool, terms, count, node->inner) ||
                                          are_within(pool, terms, count, node->inner))) {
            return true;
        }
    }
    return false;
}

/* Makes the complements above the mark into that of one union, which is derived in one pass. False
 * when that leaves nothing. */
static bool merge_complements(struct ld_pool *pool, size_t mark) {
    struct ld_store *store = ld_store_of(pool);
    ld_term excluded = LD_TERM_EMPTY;
    for (size_t i = mark; i < store->stack.count; i++) {
        const struct ld_term_node *node = ld_node_of(pool, store->stack.items[i]);
        if (node->kind == LD_KIND_NOT && !node->has_loop) {
            excluded = ld_term_or(pool, excluded, node->inner);
            store->stack.items[i] = LD_TERM_ANYTHING;
        }
    }
    if (excluded != LD_TERM_EMPTY) {
        ld_stack_push(pool, ld_term_not(pool, excluded));
    }
    return excluded != LD_TERM_ANYTHING;
}

static ld_term intersect(struct ld_pool *pool, ld_term a, ld_term b) {
    size_t mark = ld_stack_mark(pool);
    ld_stack_push(pool, a);
    ld_stack_push(pool, b);
    flatten(pool, mark, LD_KIND_AND);
    bool possible = merge_complements(pool, mark);
    sort_operands(ld_store_of(pool), mark, LD_TERM_ANYTHING);
    if (!possible || !ld_meter_ok(pool->meter) || has_opposites(pool, mark)) {
        ld_store_of(pool)->stack.count = mark;
        return LD_TERM_EMPTY;
    }
    return list_stacked(pool, mark, LD_KIND_AND);
}

ld_term ld_term_and(struct ld_pool *pool, ld_term a, ld_term b) {
    if (covers(pool, a, b)) {
        return b;
    }
    if (covers(pool, b, a)) {
        return a;
    }
    const struct ld_term_node *left = ld_node_of(pool, a);
    const struct ld_term_node *right = ld_node_of(pool, b);
    if (a == LD_TERM_EPSILON || b == LD_TERM_EPSILON) {
        return left->nullable && right->nullable ? LD_TERM_EPSILON : LD_TERM_EMPTY;
    }
    struct ld_term_repetition x = as_run(pool, a);
    struct ld_term_repetition y = as_run(pool, b);
    if (x.term != LD_TERM_EMPTY && y.term != LD_TERM_EMPTY) {
        return ld_term_repeat(pool, ld_set_intersection(pool, x.term, y.term),
                              (uint32_t)ld_greater(x.min, y.min),
                              (uint32_t)ld_lesser(x.max, y.max));
    }
    if (must_distribute(left)) {
        return distribute(pool, left, b);
    }
    return must_distribute(right) ? distribute(pool, right, a) : intersect(pool, a, b);
}

/* A node of which nothing is known but whether it is nullable. */
static ld_term add_opaque(struct ld_pool *pool, struct ld_term_node node) {
    ld_term known = ld_pool_find(pool, node.hash);
    node.first = node.alphabet = LD_ALL_ASCII;
    node.first_wide = node.has_wide = true;
    node.shortest = !node.nullable;
    node.longest = LD_INFINITE_LENGTH;
    return known != LD_TERM_EMPTY ? known : ld_pool_add(pool, &node);
}

ld_term ld_term_not(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (term == LD_TERM_ANYTHING || !ld_meter_ok(pool->meter)) {
        return LD_TERM_EMPTY;
    }
    if (term == LD_TERM_EMPTY || term == LD_TERM_EPSILON) {
        return ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, node->nullable, LD_UNBOUNDED);
    }
    if (node->kind == LD_KIND_NOT) {
        return node->inner;
    }
    struct ld_recipe recipe = {.kind = LD_KIND_NOT, .parts = {node->hash}};
    return add_opaque(pool, (struct ld_term_node){
                                .hash = ld_recipe_hash(pool, recipe),
                                .kind = LD_KIND_NOT,
                                .inner = term,
                                .depth = (uint16_t)(node->depth + 1),
                                .nullable = !node->nullable,
                                .has_loop = node->has_loop,
                                .has_capture = node->has_capture,
                                .has_captured = node->has_captured,
                                .has_octet_limit = node->has_octet_limit,
                            });
}

ld_term ld_term_loop(struct ld_pool *pool, struct ld_term_hash hash) {
    return add_opaque(pool, (struct ld_term_node){
                                .hash = hash,
                                .kind = LD_KIND_LOOP,
                                .has_loop = true,
                            });
}
