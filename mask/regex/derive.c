/* Derivatives: what is left of a term after one character. By "a", ab|ac|d gives b|c.
 *
 * A derivative is gathered as a flat union of chains (Antimirov's form), so the same chain reached
 * in two ways is kept once. Each test of the character also narrows the set of characters that
 * would have passed the same tests, and so one derivative serves a whole class. */
#include "base/utf8.h"
#include "mask/regex/capture.h"
#include "mask/regex/octet_limit.h"
#include "mask/regex/weighted.h"

enum {
    MOST_NOTED_SETS = 64,
    MOST_OUTCOMES = 256,
};

/* A derivative, for every character that is in just these of the sets that were tested. */
struct outcome {
    uint64_t tested; /* a bit for each set */
    uint64_t members;
    ld_term next;
};

/* \p{L} cuts the characters past ASCII into over a thousand ranges, but they have two outcomes. */
struct outcomes {
    const struct ld_term_node *sets[MOST_NOTED_SETS];
    /* The characters are taken in order. Each set's bit in `members` holds up to its run's end. */
    uint32_t run_ends[MOST_NOTED_SETS];
    uint32_t ranges_passed[MOST_NOTED_SETS];
    uint32_t set_count;
    uint64_t members;
    struct outcome items[MOST_OUTCOMES];
    uint32_t count;
};

struct derivation {
    struct ld_pool *pool;
    uint32_t character;
    struct ld_alike alike;
    unsigned depth;            /* loops can lead deeper than any one term nests */
    struct outcomes *outcomes; /* NULL, or where this one can be noted */
    struct outcome outcome;
};

static void gather(struct derivation *derivation, ld_term term, ld_term tail);

static ld_term derive(struct derivation *derivation, ld_term term) {
    size_t mark = ld_stack_mark(derivation->pool);
    gather(derivation, term, LD_TERM_EPSILON);
    return ld_or_stacked(derivation->pool, mark);
}

static bool test_wide(struct derivation *derivation, const struct ld_term_node *set) {
    bool has = ld_set_has(set, derivation->character, &derivation->alike.wide);
    struct outcomes *outcomes = derivation->outcomes;
    uint32_t index = 0;
    while (outcomes != NULL && index < outcomes->set_count && outcomes->sets[index] != set) {
        index++;
    }
    if (outcomes == NULL || index == MOST_NOTED_SETS) {
        derivation->outcomes = NULL;
        return has;
    }
    outcomes->sets[index] = set;
    outcomes->set_count += index == outcomes->set_count;
    derivation->outcome.tested |= UINT64_C(1) << index;
    derivation->outcome.members |= (uint64_t)has << index;
    return has;
}

/* For a set, the answer is exact. */
static bool may_start(struct derivation *derivation, const struct ld_term_node *node) {
    if (derivation->character >= LD_FIRST_WIDE) {
        return node->first_wide && (node->kind != LD_KIND_SET || test_wide(derivation, node));
    }
    bool may = (node->first >> derivation->character) & 1;
    derivation->alike.ascii &= may ? node->first : ~node->first;
    return may;
}

static ld_term derive_intersection(struct derivation *derivation, const struct ld_term_node *node) {
    ld_term all = LD_TERM_ANYTHING;
    for (uint32_t i = 0; i < node->list.count && all != LD_TERM_EMPTY; i++) {
        all = ld_term_and(derivation->pool, all, derive(derivation, node->list.items[i]));
    }
    return all;
}

static ld_term derive_weighted(struct derivation *derivation, struct ld_weighted weighted) {
    ld_term derivatives[LD_MOST_WEIGHTS];
    for (uint32_t i = 0; i < weighted.count; i++) {
        derivatives[i] = derive(derivation, weighted.items[i].pattern);
    }
    return ld_weighted_after(derivation->pool, weighted, derivatives);
}

/* For the kinds whose derivative is one term. The character may start the node. */
static ld_term derive_whole(struct derivation *derivation, const struct ld_term_node *node) {
    uint32_t character = derivation->character;
    switch (node->kind) {
    case LD_KIND_SET:
        return LD_TERM_EPSILON;
    case LD_KIND_WORDS:
        derivation->outcomes = NULL;
        derivation->alike.ascii &= ld_ascii_of(character % LD_FIRST_WIDE);
        return ld_words_derive(derivation->pool, node, character, &derivation->alike.wide);
    case LD_KIND_STATE:
        derivation->outcomes = NULL;
        return ld_dfa_derive(derivation->pool, node->state, character, &derivation->alike);
    case LD_KIND_CAPTURE:
    case LD_KIND_CAPTURED:
        derivation->alike.ascii &= ld_ascii_of(character);
        return ld_capture_derive(derivation->pool, node, (uint8_t)character);
    case LD_KIND_OCTET_LIMIT:
        return ld_octet_limit_derive(derivation->pool, node, character, &derivation->alike);
    case LD_KIND_WEIGHTED:
        return derive_weighted(derivation, node->weighted);
    case LD_KIND_AND:
        return derive_intersection(derivation, node);
    case LD_KIND_NOT:
        return ld_term_not(derivation->pool, derive(derivation, node->inner));
    default:
        return LD_TERM_EMPTY;
    }
}

static void gather_chain(struct derivation *derivation, ld_term term, ld_term tail) {
    struct ld_pool *pool = derivation->pool;
    const struct ld_term_node *node = ld_node_of(pool, term);
    for (; node->kind == LD_KIND_CONCAT; node = ld_node_of(pool, term)) {
        const struct ld_term_node *head = ld_node_of(pool, node->head);
        if (may_start(derivation, head)) {
            gather(derivation, node->head, ld_term_concat(pool, node->tail, tail));
        }
        if (!head->nullable || !ld_meter_work(pool->meter, 1)) {
            return;
        }
        term = node->tail;
    }
    gather(derivation, term, tail);
}

static void gather_repeat(struct derivation *derivation, ld_term term, ld_term tail) {
    struct ld_pool *pool = derivation->pool;
    struct ld_term_repetition repeat = ld_node_of(pool, term)->repeat;
    ld_term others =
        repeat.min == 0 && repeat.max == LD_UNBOUNDED ? term : ld_repeat_less_one(pool, repeat);
    gather(derivation, repeat.term, ld_term_concat(pool, others, tail));
}

static bool may_descend(struct derivation *derivation) {
    if (derivation->depth > 2 * LD_TERM_MAX_DEPTH) {
        return LD_METER_FAIL(derivation->pool->meter, LD_LIMIT_EXCEEDED,
                             "a regular expression nests more than the limit of %d levels deep",
                             LD_TERM_MAX_DEPTH);
    }
    return ld_meter_work(derivation->pool->meter, 1);
}

/* Pushes the alternatives of the term's derivative, each followed by `tail`. */
static void gather(struct derivation *derivation, ld_term term, ld_term tail) {
    struct ld_pool *pool = derivation->pool;
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (!may_start(derivation, node) || !may_descend(derivation)) {
        return;
    }
    derivation->depth++;
    switch (node->kind) {
    case LD_KIND_CONCAT:
        gather_chain(derivation, term, tail);
        break;
    case LD_KIND_OR:
        for (uint32_t i = 0; i < node->list.count; i++) {
            gather(derivation, node->list.items[i], tail);
        }
        ld_meter_work(pool->meter, node->list.count / 8);
        break;
    case LD_KIND_REPEAT:
        gather_repeat(derivation, term, tail);
        break;
    case LD_KIND_LOOP:
        gather(derivation, node->inner, tail);
        break;
    default:
        ld_stack_push(pool, ld_term_concat(pool, derive_whole(derivation, node), tail));
    }
    derivation->depth--;
}

static struct derivation start_derivation(struct ld_pool *pool, uint32_t character) {
    return (struct derivation){
        .pool = pool,
        .character = character,
        .alike = {LD_ALL_ASCII, character < LD_FIRST_SURROGATE
                                    ? (struct ld_range){LD_FIRST_WIDE, LD_FIRST_SURROGATE - 1}
                                    : (struct ld_range){LD_LAST_SURROGATE + 1, LD_MAX_CHARACTER}},
    };
}

ld_term ld_derive(struct ld_pool *pool, ld_term term, uint32_t character, struct ld_alike *alike) {
    struct derivation derivation = start_derivation(pool, character);
    ld_term next = derive(&derivation, term);
    *alike = derivation.alike;
    return next;
}

static void add_edge(struct ld_store *store, struct ld_edge edge) {
    if (edge.next == LD_TERM_EMPTY) {
        return;
    }
    if (store->edges.count > 0) {
        struct ld_edge *last = &store->edges.items[store->edges.count - 1];
        if (last->next == edge.next && last->last + 1 == edge.first) {
            last->last = edge.last;
            return;
        }
    }
    ld_meter_allocated(store->pool.meter, LD_ARRAY_PUSH(&store->edges, edge));
}

static void add_ascii_edges(struct ld_pool *pool, ld_term term) {
    ld_term nexts[LD_FIRST_WIDE] = {0}; /* set at the start of each run of alike characters */
    ld_ascii starts = 0;
    ld_ascii ends = 0;
    for (ld_ascii left = ld_node_of(pool, term)->first; left != 0;) {
        struct ld_alike alike;
        ld_term next = ld_derive(pool, term, ld_ascii_lowest(left), &alike);
        ld_ascii class = alike.ascii & left;
        for (ld_ascii runs = class & ~(class << 1); runs != 0; runs &= runs - 1) {
            nexts[ld_ascii_lowest(runs)] = next;
        }
        starts |= class & ~(class << 1);
        ends |= class & ~(class >> 1);
        left &= ~class;
    }
    for (; starts != 0; starts &= starts - 1, ends &= ends - 1) {
        uint32_t first = ld_ascii_lowest(starts);
        add_edge(ld_store_of(pool), (struct ld_edge){first, ld_ascii_lowest(ends), nexts[first]});
    }
}

static void start_run(struct outcomes *outcomes, uint32_t index, uint32_t character) {
    const struct ld_term_node *set = outcomes->sets[index];
    const struct ld_range *range = set->set.ranges + outcomes->ranges_passed[index];
    const struct ld_range *end = set->set.ranges + set->set.count;
    for (; range < end && range->last < character; range++) {
        outcomes->ranges_passed[index]++;
    }
    bool has = range < end && range->first <= character;
    outcomes->members = (outcomes->members & ~(UINT64_C(1) << index)) | (uint64_t)has << index;
    outcomes->run_ends[index] = has ? range->last : range < end ? range->first - 1 : UINT32_MAX;
}

/* The noted sets that have the character. */
static uint64_t sets_with(struct outcomes *outcomes, uint32_t character, struct ld_range *alike) {
    uint32_t last = alike->last;
    for (uint32_t i = 0; i < outcomes->set_count; i++) {
        if (outcomes->run_ends[i] < character) {
            start_run(outcomes, i, character);
        }
        last = outcomes->run_ends[i] < last ? outcomes->run_ends[i] : last;
    }
    alike->last = last;
    return outcomes->members;
}

/* The edge that starts at a character past ASCII. */
static struct ld_edge wide_edge(struct ld_pool *pool, ld_term term, uint32_t first,
                                struct outcomes *outcomes) {
    struct derivation derivation = start_derivation(pool, first);
    uint64_t members = sets_with(outcomes, first, &derivation.alike.wide);
    for (uint32_t i = 0; i < outcomes->count; i++) {
        if ((members & outcomes->items[i].tested) == outcomes->items[i].members) {
            return (struct ld_edge){first, derivation.alike.wide.last, outcomes->items[i].next};
        }
    }
    derivation.outcomes = outcomes;
    derivation.outcome.next = derive(&derivation, term);
    if (derivation.outcomes != NULL && outcomes->count < MOST_OUTCOMES) {
        outcomes->items[outcomes->count++] = derivation.outcome;
    }
    return (struct ld_edge){first, derivation.alike.wide.last, derivation.outcome.next};
}

static void add_wide_edges(struct ld_pool *pool, ld_term term) {
    struct outcomes outcomes = {0};
    for (uint32_t first = LD_FIRST_WIDE;
         first <= LD_MAX_CHARACTER && ld_meter_work(pool->meter, 1);) {
        struct ld_edge edge = wide_edge(pool, term, first, &outcomes);
        add_edge(ld_store_of(pool), edge);
        first = edge.last + 1 == LD_FIRST_SURROGATE ? LD_LAST_SURROGATE + 1 : edge.last + 1;
    }
}

struct ld_edges ld_derive_all(struct ld_pool *pool, ld_term term) {
    struct ld_store *store = ld_store_of(pool);
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->has_captured || node->has_octet_limit) {
        term = ld_term_narrow_captured(pool, ld_term_narrow_limits(pool, term));
        node = ld_node_of(pool, term);
    }
    if (node->derived.items == NULL) {
        store->edges.count = 0;
        add_ascii_edges(pool, term);
        if (node->first_wide) {
            add_wide_edges(pool, term);
        }
        const struct ld_edge *items =
            ld_pool_keep(pool, store->edges.items, store->edges.count, sizeof *items);
        node->derived = (struct ld_edges){items, items == NULL ? 0 : (uint32_t)store->edges.count};
    }
    return node->derived;
}

const struct ld_edge *ld_edges_find(struct ld_edges edges, struct ld_range range) {
    uint32_t below = 0;
    for (uint32_t end = edges.count; below < end;) {
        uint32_t middle = (below + end) / 2;
        if (edges.items[middle].last < range.first) {
            below = middle + 1;
        } else {
            end = middle;
        }
    }
    return below < edges.count && edges.items[below].first <= range.last ? &edges.items[below]
                                                                         : NULL;
}

ld_term ld_derive_cached(struct ld_pool *pool, ld_term term, uint32_t character) {
    const struct ld_edge *edge =
        ld_edges_find(ld_derive_all(pool, term), (struct ld_range){character, character});
    return edge == NULL ? LD_TERM_EMPTY : edge->next;
}
