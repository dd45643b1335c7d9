/* Whether a term has a match of some length. The bounds on each node nearly always tell. What they
 * leave open becomes the question whether an intersection is empty. */
#include "mask/regex/node.h"

static ld_term any_of_length(struct ld_pool *pool, uint32_t min, uint32_t max) {
    return ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, min, max);
}

/* A plain term with every character made "any", which has the same lengths. Its DFA is one path,
 * where that of the term itself may be exponential. */
static ld_term lengths_of(struct ld_pool *pool, ld_term term) {
    const struct ld_node *node = ld_node_of(pool, term);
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
    case LD_NODE_WORDS:
        for (uint32_t i = 0; i < node->words.count; i++) {
            uint32_t length = node->words.items[i].length - node->words.read_length;
            ld_stack_push(pool, any_of_length(pool, length, length));
        }
        return ld_or_stacked(pool, mark);
    case LD_NODE_OR:
        for (uint32_t i = 0; i < node->list.count; i++) {
            ld_stack_push(pool, lengths_of(pool, node->list.items[i]));
        }
        return ld_or_stacked(pool, mark);
    case LD_NODE_CONCAT:
        for (; node->kind == LD_NODE_CONCAT; node = ld_node_of(pool, term)) {
            ld_stack_push(pool, lengths_of(pool, node->head));
            term = node->tail;
        }
        return ld_concat_stacked(pool, mark, lengths_of(pool, term));
    default:
        return ld_term_repeat(pool, lengths_of(pool, node->repeat.term), node->repeat.min,
                              node->repeat.max);
    }
}

static bool has_witness_up_to(struct ld_pool *pool, ld_term term, uint64_t limit) {
    return !ld_term_is_empty(pool, term) && ld_node_of(pool, term)->witness <= limit;
}

bool ld_term_has_length(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t max) {
    const struct ld_node *node = ld_node_of(pool, term);
    uint64_t limit = max == LD_UNBOUNDED ? LD_INFINITE_LENGTH : max;
    if (min > max || limit < node->shortest || min > node->longest ||
        ld_term_is_empty(pool, term)) {
        return false;
    }
    if (min <= node->witness && node->witness <= limit) {
        return true;
    }
    if (node->plain) {
        if (node->longest <= limit || limit - min + 1 >= node->stride) {
            return true;
        }
        term = lengths_of(pool, term);
    }
    if (node->kind == LD_NODE_OR && !node->plain) { /* searched together, its items multiply */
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
