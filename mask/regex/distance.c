/* The distance from a term to its nearest match. A node's bounds mostly give it, and otherwise a
 * galloping search on the length does. After "a", the pattern a{3}b is 3 away. */
#include "mask/regex/distance.h"

#include "base/utf8.h"
#include "mask/regex/weighted.h"

enum {
    MOST_EXPLORED = 640
};

/* Doubles the step until some match is short enough, and then bisects. */
static uint32_t search_length(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t least) {
    uint32_t most = least;
    for (uint32_t step = 1; !ld_term_has_length(pool, term, min, most); step *= 2) {
        if (most >= LD_FAR || !ld_meter_ok(pool->meter)) {
            return LD_FAR;
        }
        least = most + 1;
        most += step;
    }
    while (least < most) {
        uint32_t middle = least + (most - least) / 2;
        if (ld_term_has_length(pool, term, min, middle)) {
            most = middle;
        } else {
            least = middle + 1;
        }
    }
    return ld_distance_of(most);
}

uint32_t ld_term_distance(struct ld_pool *pool, ld_term term, uint32_t min) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind == LD_KIND_PARTIAL) {
        return ld_distance_of((uint64_t)node->partial.missing +
                              search_length(pool, term, min, min));
    }
    uint32_t least = ld_distance_of(ld_greater(node->shortest, min));
    bool is_exact = term == LD_TERM_ANYTHING || (node->nullable && min == 0) ||
                    (node->plain && node->shortest >= min);
    return term == LD_TERM_EMPTY ? LD_FAR
           : is_exact            ? least
                                 : search_length(pool, term, min, least);
}

/* For a term that has no shorter match of at least `min`. */
static bool is_at(struct ld_pool *pool, ld_term term, uint32_t min, uint32_t distance) {
    return term != LD_TERM_EMPTY && ld_meter_work(pool->meter, 1) &&
           ld_term_has_length(pool, term, min, distance);
}

static uint32_t find_first_character(struct ld_pool *pool, ld_term term, uint32_t min) {
    uint32_t distance = ld_term_distance(pool, term, min);
    if (distance == 0 || distance == LD_FAR) {
        return LD_NO_CHARACTER;
    }
    min -= min > 0;
    for (const char *character = LD_PREFERRED_CHARACTERS; *character != '\0'; character++) {
        if (is_at(pool, ld_term_step(pool, term, (uint8_t)*character), min, distance - 1)) {
            return (uint8_t)*character;
        }
    }
    /* The edges past ASCII cost far more than these. */
    for (uint32_t character = ' '; character < LD_FIRST_WIDE; character++) {
        if (is_at(pool, ld_term_step(pool, term, character), min, distance - 1)) {
            return character;
        }
    }
    if (ld_term_has_octet_limit(pool, term)) {
        struct ld_bounded_term nearest = {term, distance, distance};
        return ld_term_next_character(pool, nearest, (struct ld_range){0, LD_MAX_CHARACTER});
    }
    uint32_t control = LD_NO_CHARACTER;
    struct ld_edges edges = ld_derive_all(pool, term);
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct ld_edge *edge = &edges.items[i];
        if (is_at(pool, edge->next, min, distance - 1)) {
            if (edge->last >= LD_FIRST_WIDE) {
                return edge->first;
            }
            control = edge->first < control ? edge->first : control;
        }
    }
    return control;
}

uint32_t ld_term_first_character(struct ld_pool *pool, ld_term term, uint32_t min,
                                 struct ld_memo *memo) {
    uint64_t character = (uint8_t)LD_PREFERRED_CHARACTERS[0];
    if (term == LD_TERM_ANYTHING) {
        return min > 0 ? (uint32_t)character : LD_NO_CHARACTER;
    }
    if (!ld_memo_find(memo, ld_node_of(pool, term), min, &character)) {
        character = find_first_character(pool, term, min);
        ld_memo_put(memo, ld_node_of(pool, term), min, character);
    }
    return (uint32_t)character;
}

ld_term ld_term_nearest_matches(struct ld_pool *pool, ld_term term) {
    uint32_t distance = ld_term_distance(pool, term, 0);
    if (ld_node_of(pool, term)->kind == LD_KIND_PARTIAL || distance == LD_FAR ||
        ld_term_is_within(pool, term, distance)) {
        return term;
    }
    return ld_term_and(pool, term, ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, 0, distance));
}

/* Visits every state that the term leads to, unless they are too many, as a capture's are. */
static uint32_t explore_farthest(struct ld_pool *pool, ld_term term) {
    if (ld_node_of(pool, term)->has_capture) {
        return LD_FAR;
    }
    ld_term states[MOST_EXPLORED];
    size_t count = ld_term_reachable(pool, term, states, MOST_EXPLORED);
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        most = ld_greater(most, ld_term_distance(pool, states[i], 0));
    }
    return count > 0 && ld_meter_ok(pool->meter) ? (uint32_t)most : LD_FAR;
}

static uint64_t find_farthest(struct ld_pool *pool, ld_term term, struct ld_memo *memo) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    uint64_t most = node->farthest;
    if (most < LD_INFINITE_LENGTH || ld_memo_find(memo, pool, term, &most)) {
        return most;
    }
    if (node->kind != LD_KIND_OR || node->has_octet_limit) {
        return ld_memo_put(memo, pool, term, explore_farthest(pool, term));
    }
    most = 0;
    for (uint32_t i = 0; i < node->list.count && most < LD_FAR; i++) {
        most = ld_greater(most, ld_term_farthest(pool, node->list.items[i], 0, memo));
    }
    return ld_memo_put(memo, pool, term, most);
}

/* A state's shortest match may be too heavy, but a lighter one is then not many times longer. */
static uint64_t weighted_farthest(struct ld_pool *pool, struct ld_unweighted split,
                                  struct ld_memo *memo) {
    uint64_t farthest = ld_term_farthest(pool, split.sure.term, split.sure.min, memo);
    return farthest * split.stretch;
}

/* After `min` characters of any match, the rest of the shortest one will do. */
uint32_t ld_term_farthest(struct ld_pool *pool, ld_term term, uint32_t min, struct ld_memo *memo) {
    struct ld_bounded_term strings =
        ld_term_split_length(pool, (struct ld_bounded_term){term, min, LD_UNBOUNDED});
    if (strings.term == LD_TERM_ANYTHING) {
        return ld_distance_of(strings.min);
    }
    struct ld_unweighted split = ld_split_weights(pool, strings);
    if (split.sure.term != strings.term) {
        return ld_distance_of(
            ld_lesser(ld_term_longest(pool, term), weighted_farthest(pool, split, memo)));
    }
    uint64_t padding = strings.min <= ld_node_of(pool, strings.term)->shortest ? 0 : strings.min;
    return ld_distance_of(
        ld_lesser(ld_term_longest(pool, term), padding + find_farthest(pool, strings.term, memo)));
}

uint32_t ld_term_longest(const struct ld_pool *pool, ld_term term) {
    return ld_distance_of(ld_node_of(pool, term)->longest);
}

/* Whether it is plain where a run of the repeat's characters ends, and the tail begins. */
static bool ends_plainly(const struct ld_pool *pool, ld_term repeated, ld_term tail) {
    const struct ld_term_node *set = ld_node_of(pool, repeated);
    const struct ld_term_node *next = ld_node_of(pool, tail);
    return set->kind == LD_KIND_SET && (set->first & next->first) == 0 &&
           !(set->first_wide && next->first_wide);
}

ld_term ld_term_abstract(struct ld_pool *pool, ld_term term, struct ld_abstraction_limits limits) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    bool is_chain = node->kind == LD_KIND_CONCAT;
    const struct ld_term_node *head = is_chain ? ld_node_of(pool, node->head) : node;
    if (head->kind != LD_KIND_REPEAT || head->repeat.max == LD_UNBOUNDED ||
        head->repeat.max == head->repeat.min || limits.only_ends) {
        return term;
    }
    ld_term tail = is_chain ? node->tail : LD_TERM_EPSILON;
    if (head->repeat.max <= limits.horizon &&
        !(limits.is_alone && ends_plainly(pool, head->repeat.term, tail))) {
        return term;
    }
    ld_term endless = ld_term_repeat(pool, head->repeat.term, head->repeat.min, LD_UNBOUNDED);
    return ld_term_concat(pool, endless, tail);
}

bool ld_term_is_blind_past_ascii(struct ld_pool *pool, ld_term term) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind == LD_KIND_PARTIAL || node->has_octet_limit) {
        return false;
    }
    if (term == LD_TERM_ANYTHING || !node->first_wide) {
        return true;
    }
    struct ld_edges edges = ld_term_edges(pool, term);
    ld_term next = LD_TERM_EMPTY;
    uint32_t count = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct ld_edge *edge = &edges.items[i];
        uint32_t own = ld_count_wide(edge->first, edge->last);
        if (own > 0 && count > 0 && edge->next != next) {
            return false;
        }
        next = own > 0 ? edge->next : next;
        count += own;
    }
    return count == 0 || count == LD_WIDE_CHARACTERS;
}
