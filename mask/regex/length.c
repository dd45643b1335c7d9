/* Whether a term has a match of some length. The bounds on each node nearly always tell. What they
 * leave open becomes the question whether an intersection is empty. */
#include "mask/regex/capture.h"
#include "mask/regex/limited.h"
#include "mask/regex/weighted.h"

static ld_term any_of_length(struct ld_pool *pool, uint32_t min, uint32_t max) {
    return ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, min, max);
}

static bool is_length(const struct ld_term_node *node) {
    return node->kind == LD_KIND_REPEAT && node->repeat.term == LD_TERM_ANY_CHARACTER;
}

bool ld_term_is_free_text(const struct ld_pool *pool, ld_term term, uint32_t length) {
    return is_length(ld_node_of(pool, term)) && ld_node_of(pool, term)->longest >= length;
}

/* A plain term with every character made "any", which has the same lengths. Its DFA is one path,
 * where that of the term itself may be exponential. */
static ld_term lengths_of(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    size_t mark = ld_stack_mark(pool);
    if (term == LD_TERM_EMPTY || !ld_meter_work(pool->meter, 1)) {
        return LD_TERM_EMPTY;
    }
    bool endless = node->longest == LD_INFINITE_LENGTH;
    if (node->stride == 1 && (endless ? node->shortest : node->longest) < LD_UNBOUNDED) {
        return any_of_length(pool, (uint32_t)node->shortest,
                             endless ? LD_UNBOUNDED : (uint32_t)node->longest);
    }
    switch (node->kind) {
    case LD_KIND_WORDS:
        for (uint32_t i = 0; i < node->words.count; i++) {
            uint32_t length = node->words.items[i].length - node->words.read_length;
            ld_stack_push(pool, any_of_length(pool, length, length));
        }
        return ld_or_stacked(pool, mark);
    case LD_KIND_OR:
        for (uint32_t i = 0; i < node->list.count; i++) {
            ld_stack_push(pool, lengths_of(pool, node->list.items[i]));
        }
        return ld_or_stacked(pool, mark);
    case LD_KIND_CONCAT:
        for (; node->kind == LD_KIND_CONCAT; node = ld_node_of(pool, term)) {
            ld_stack_push(pool, lengths_of(pool, node->head));
            term = node->tail;
        }
        return ld_concat_stacked(pool, mark, lengths_of(pool, term));
    case LD_KIND_CAPTURE:
        return lengths_of(pool, ld_capture_regular_part(pool, node));
    default:
        return ld_term_repeat(pool, lengths_of(pool, node->repeat.term), node->repeat.min,
                              node->repeat.max);
    }
}

static bool has_witness_up_to(struct ld_pool *pool, ld_term term, uint64_t limit) {
    return !ld_term_is_empty(pool, term) && ld_node_of(pool, term)->witness <= limit;
}

struct ld_bounded_term ld_term_split_length(struct ld_pool *pool, struct ld_bounded_term strings) {
    const struct ld_term_node *node = ld_node_of(pool, strings.term);
    if (node->kind != LD_KIND_AND) {
        return strings;
    }
    uint32_t lengths = 0;
    for (uint32_t i = 0; i < node->list.count; i++) {
        lengths += is_length(ld_node_of(pool, node->list.items[i]));
    }
    strings.term = lengths == 0 ? strings.term : LD_TERM_ANYTHING;
    for (uint32_t i = 0; lengths > 0 && i < node->list.count; i++) {
        const struct ld_term_node *operand = ld_node_of(pool, node->list.items[i]);
        if (is_length(operand)) {
            strings.min = (uint32_t)ld_greater(strings.min, operand->repeat.min);
            strings.max = (uint32_t)ld_lesser(strings.max, operand->repeat.max);
        } else {
            strings.term = ld_term_and(pool, strings.term, node->list.items[i]);
        }
    }
    return strings;
}

struct ld_bounded_term ld_bounded_within(struct ld_pool *pool, struct ld_bounded_term strings,
                                         uint32_t horizon) {
    strings = ld_term_split_length(pool, ld_weights_within(pool, strings, horizon));
    const struct ld_term_node *node = ld_node_of(pool, strings.term);
    if (strings.term == LD_TERM_ANYTHING ||
        (node->kind == LD_KIND_STATE &&
         strings.max >= horizon + ld_dfa_greatest_padded_length(node->state.dfa))) {
        strings.min = (uint32_t)ld_lesser(strings.min, horizon + 1);
        strings.max = strings.max < horizon ? strings.max : LD_UNBOUNDED;
        return strings;
    }
    if (strings.min == 0 && strings.max >= ld_lesser(node->longest, horizon + node->farthest)) {
        strings.max = LD_UNBOUNDED;
    }
    if (strings.min == 0 && strings.max == LD_UNBOUNDED) {
        strings.term = ld_term_within(pool, strings.term, horizon);
    }
    return strings;
}

enum ld_liveness ld_judge_length(const struct ld_term_node *node, uint32_t min, uint32_t max,
                                 uint64_t *witness) {
    uint64_t limit = max == LD_UNBOUNDED ? LD_INFINITE_LENGTH : max;
    if (min > max || limit < node->shortest || min > node->longest ||
        node->liveness == LD_LIVENESS_DEAD) {
        return LD_LIVENESS_DEAD;
    }
    *witness = node->witness;
    if (*witness < min && (node->is_padded || (node->plain && node->stride == 1))) {
        *witness = min;
    } else if (*witness < min && node->kind == LD_KIND_STATE) {
        *witness = ld_greater(min, ld_dfa_padded_length(node->state));
    }
    bool fits = min <= *witness && *witness <= limit && *witness != LD_INFINITE_LENGTH;
    return node->liveness == LD_LIVENESS_LIVE && fits ? LD_LIVENESS_LIVE : LD_LIVENESS_UNKNOWN;
}

static bool partial_has_length(struct ld_pool *pool, struct ld_partial partial, uint32_t min,
                               uint32_t max) {
    if (partial.stepped) {
        return ld_term_has_length(pool, partial.term, min, max);
    }
    struct ld_bounded_term whole = {partial.term, min + (min > 0), max + (max != LD_UNBOUNDED)};
    return ld_term_next_character(pool, whole, partial.range) != LD_NO_CHARACTER;
}

bool ld_term_has_length(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t max) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind == LD_KIND_PARTIAL) {
        return partial_has_length(pool, node->partial, min, max);
    }
    struct ld_bounded_term split =
        ld_term_split_length(pool, (struct ld_bounded_term){term, min, max});
    if (split.term != term) {
        return ld_term_has_length(pool, split.term, split.min, split.max);
    }
    uint64_t witness;
    enum ld_liveness verdict = ld_judge_length(node, min, max, &witness);
    if (verdict == LD_LIVENESS_UNKNOWN && node->liveness == LD_LIVENESS_UNKNOWN) {
        verdict = ld_term_is_empty(pool, term) ? LD_LIVENESS_DEAD
                                               : ld_judge_length(node, min, max, &witness);
    }
    if (verdict != LD_LIVENESS_UNKNOWN) {
        return verdict == LD_LIVENESS_LIVE;
    }
    if (node->has_octet_limit) {
        return (min == 0 && max == LD_UNBOUNDED) || ld_limited_has_match(pool, split, &witness);
    }
    struct ld_bounded_term sure = ld_split_weights(pool, split).sure;
    if (sure.term != term && ld_term_has_length(pool, sure.term, sure.min, sure.max)) {
        return true;
    }
    uint64_t limit = max == LD_UNBOUNDED ? LD_INFINITE_LENGTH : max;
    if (node->plain) {
        if (node->longest <= limit || limit - min + 1 >= node->stride) {
            return true;
        }
        term = lengths_of(pool, term);
    }
    if (node->kind == LD_KIND_OR && !node->plain) { /* searched together, its items multiply */
        bool found = false;
        for (uint32_t i = 0; i < node->list.count && !found; i++) {
            found = ld_meter_work(pool->meter, 1) &&
                    ld_term_has_length(pool, node->list.items[i], min, max);
        }
        return found;
    }
    /* Leaving the maximum out first gives a question that is the same for every maximum. */
    ld_term long_enough = ld_term_and(pool, term, any_of_length(pool, min, LD_UNBOUNDED));
    return has_witness_up_to(pool, long_enough, limit) ||
           (!ld_term_is_empty(pool, long_enough) &&
            !ld_term_is_empty(pool, ld_term_and(pool, term, any_of_length(pool, min, max))));
}
