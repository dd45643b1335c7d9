#include "mask/regex/weighted.h"

#include "mask/regex/distance.h"

struct extremes {
    uint32_t heaviest; /* no character from here on weighs more */
    uint32_t refunds;  /* and all together weigh at least their number, less this */
};

static struct extremes extremes_of(struct ld_weighted weighted) {
    struct extremes found = {.heaviest = 1};
    for (uint32_t i = 0; i < weighted.count; i++) {
        int32_t weight = weighted.items[i].weight;
        *(weight < 0 ? &found.refunds : &found.heaviest) += (uint32_t)abs(weight);
    }
    return found;
}

static struct ld_term_hash hash_of(struct ld_pool *pool, struct ld_weighted weighted) {
    struct ld_recipe recipe = {LD_KIND_WEIGHTED, .numbers = {weighted.min, weighted.max}};
    struct ld_term_hash patterns[LD_MOST_WEIGHTS];
    int32_t weights[LD_MOST_WEIGHTS];
    for (uint32_t i = 0; i < weighted.count; i++) {
        patterns[i] = ld_node_of(pool, weighted.items[i].pattern)->hash;
        weights[i] = weighted.items[i].weight;
    }
    recipe.parts[0] = ld_pool_hash(pool, patterns, weighted.count * sizeof *patterns);
    recipe.parts[1] = ld_pool_hash(pool, weights, weighted.count * sizeof *weights);
    return ld_recipe_hash(pool, recipe);
}

ld_term ld_term_weighted(struct ld_pool *pool, struct ld_weighted weighted) {
    if (weighted.count == 0 || weighted.min > weighted.max ||
        (weighted.min == 0 && weighted.max == LD_UNBOUNDED)) {
        return ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, weighted.min, weighted.max);
    }
    struct ld_term_hash hash = hash_of(pool, weighted);
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    struct extremes each = extremes_of(weighted);
    uint64_t longest =
        weighted.max == LD_UNBOUNDED ? LD_INFINITE_LENGTH : (uint64_t)weighted.max + each.refunds;
    weighted.items = ld_pool_keep(pool, weighted.items, weighted.count, sizeof *weighted.items);
    return ld_pool_add(pool, &(struct ld_term_node){
                                 .hash = hash,
                                 .kind = LD_KIND_WEIGHTED,
                                 .weighted = weighted,
                                 .first = LD_ALL_ASCII,
                                 .first_wide = true,
                                 .alphabet = LD_ALL_ASCII,
                                 .has_wide = true,
                                 .shortest = (weighted.min + each.heaviest - 1ULL) / each.heaviest,
                                 .longest = longest,
                                 .nullable = weighted.min == 0,
                             });
}

/* The patterns have read a character. Keeps those that can match again, in `items`, and takes the
 * character's weight off the bounds. False if it is too heavy. */
static bool charge(const struct ld_pool *pool, struct ld_weighted *weighted,
                   struct ld_weight *items) {
    uint32_t count = 0;
    int32_t sum = 1;
    for (uint32_t i = 0; i < weighted->count; i++) {
        struct ld_weight item = items[count] = items[i];
        bool matches = ld_term_is_nullable(pool, item.pattern);
        sum += matches ? item.weight : 0;
        count += ld_term_longest(pool, item.pattern) > 0 && !(matches && item.weight < 0);
    }
    uint32_t weight = sum < 0 ? 0 : (uint32_t)sum;
    uint32_t max = weighted->max;
    *weighted = (struct ld_weighted){items, count,
                                     weighted->min - (uint32_t)ld_lesser(weighted->min, weight),
                                     max == LD_UNBOUNDED ? max : max - weight};
    return weight <= max;
}

ld_term ld_weighted_after(struct ld_pool *pool, struct ld_weighted weighted,
                          const ld_term *derivatives) {
    struct ld_weight items[LD_MOST_WEIGHTS];
    for (uint32_t i = 0; i < weighted.count; i++) {
        items[i] = (struct ld_weight){derivatives[i], weighted.items[i].weight};
    }
    return charge(pool, &weighted, items) ? ld_term_weighted(pool, weighted) : LD_TERM_EMPTY;
}

/* ---- Beside other operands ---- */

struct operands {
    const ld_term *items;
    uint32_t count;
};

static struct operands operands_of(const struct ld_pool *pool, const ld_term *term) {
    const struct ld_term_node *node = ld_node_of(pool, *term);
    return node->kind == LD_KIND_AND ? (struct operands){node->list.items, node->list.count}
                                     : (struct operands){term, 1};
}

static void narrow_bounds(struct ld_unweighted *split, struct ld_weighted weighted) {
    struct extremes each = extremes_of(weighted);
    if (weighted.min > 0) {
        uint64_t least = ld_lesser((uint64_t)weighted.min + each.refunds, LD_UNBOUNDED);
        split->sure.min = (uint32_t)ld_greater(split->sure.min, least);
    }
    if (weighted.max != LD_UNBOUNDED) {
        split->sure.max = (uint32_t)ld_lesser(split->sure.max, weighted.max / each.heaviest);
    }
    split->stretch = (uint32_t)ld_greater(split->stretch, each.heaviest + each.refunds);
}

struct ld_unweighted ld_split_weights(struct ld_pool *pool, struct ld_bounded_term strings) {
    struct operands operands = operands_of(pool, &strings.term);
    bool has_weights = false;
    for (uint32_t i = 0; i < operands.count; i++) {
        has_weights |= ld_node_of(pool, operands.items[i])->kind == LD_KIND_WEIGHTED;
    }
    struct ld_unweighted split = {strings, .stretch = 1};
    if (!has_weights) {
        return split;
    }
    split.sure.term = LD_TERM_ANYTHING;
    for (uint32_t i = 0; i < operands.count; i++) {
        const struct ld_term_node *operand = ld_node_of(pool, operands.items[i]);
        if (operand->kind == LD_KIND_WEIGHTED) {
            narrow_bounds(&split, operand->weighted);
        } else {
            split.sure.term = ld_term_and(pool, split.sure.term, operands.items[i]);
        }
    }
    split.sure = ld_term_split_length(pool, split.sure);
    return split;
}

struct ld_bounded_term ld_weights_within(struct ld_pool *pool, struct ld_bounded_term strings,
                                         uint32_t horizon) {
    struct ld_bounded_term sure = ld_split_weights(pool, strings).sure;
    bool is_ample = sure.min == 0 && sure.max >= horizon + ld_node_of(pool, sure.term)->farthest;
    return is_ample ? sure : strings;
}

/* An ASCII character that brings a known match of the term nearer, or LD_NO_CHARACTER. Letters and
 * what joins them come first, since they tend to be light. */
static uint32_t toward_witness(struct ld_pool *pool, ld_term term) {
    static const char likely[] = "a./:@0";
    for (uint32_t i = 0; i < strlen(likely) + LD_FIRST_WIDE; i++) {
        uint32_t character = i < strlen(likely) ? (uint8_t)likely[i] : i - (uint32_t)strlen(likely);
        ld_term next = ld_term_narrow_captured(pool, ld_term_step(pool, term, character));
        if (!ld_term_is_empty(pool, next) &&
            ld_node_of(pool, next)->witness < ld_node_of(pool, term)->witness) {
            return character;
        }
    }
    return LD_NO_CHARACTER;
}

/* Takes a term that has a match. */
static bool witness_fits(struct ld_pool *pool, ld_term term, struct ld_weighted weighted,
                         uint64_t *length) {
    struct ld_weight items[LD_MOST_WEIGHTS];
    memcpy(items, weighted.items, weighted.count * sizeof *items);
    for (*length = 0; !ld_term_is_nullable(pool, term); ++*length) {
        uint32_t next = toward_witness(pool, term);
        if (next == LD_NO_CHARACTER || !ld_meter_work(pool->meter, 1)) {
            return false;
        }
        for (uint32_t i = 0; i < weighted.count; i++) {
            items[i].pattern = ld_term_step(pool, items[i].pattern, next);
        }
        if (!charge(pool, &weighted, items)) {
            return false;
        }
        term = ld_term_narrow_captured(pool, ld_term_step(pool, term, next));
    }
    return weighted.min == 0;
}

/* The term's only weighted length, or NULL. */
static const struct ld_weighted *only_weighted(const struct ld_pool *pool, ld_term term) {
    struct operands operands = operands_of(pool, &term);
    const struct ld_weighted *found = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < operands.count; i++) {
        const struct ld_term_node *operand = ld_node_of(pool, operands.items[i]);
        found = operand->kind == LD_KIND_WEIGHTED ? &operand->weighted : found;
        count += operand->kind == LD_KIND_WEIGHTED;
    }
    return count == 1 ? found : NULL;
}

enum ld_liveness ld_judge_weights(struct ld_pool *pool, ld_term term, uint64_t *witness) {
    struct ld_bounded_term sure =
        ld_split_weights(pool, (struct ld_bounded_term){term, 0, LD_UNBOUNDED}).sure;
    if (sure.term == term) {
        return LD_LIVENESS_UNKNOWN;
    }
    if (ld_term_is_empty(pool, sure.term)) {
        return ld_meter_ok(pool->meter) ? LD_LIVENESS_DEAD : LD_LIVENESS_UNKNOWN;
    }
    ld_term lengths = ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, sure.min, LD_UNBOUNDED);
    ld_term others = ld_term_and(pool, ld_term_narrow_captured(pool, sure.term), lengths);
    if (ld_term_is_empty(pool, others)) {
        return LD_LIVENESS_UNKNOWN;
    }
    *witness = ld_node_of(pool, others)->witness;
    const struct ld_weighted *weighted = only_weighted(pool, term);
    bool fits = *witness <= sure.max ||
                (weighted != NULL && witness_fits(pool, others, *weighted, witness) &&
                 *witness <= ld_node_of(pool, term)->longest);
    return fits && ld_meter_ok(pool->meter) ? LD_LIVENESS_LIVE : LD_LIVENESS_UNKNOWN;
}
