/* The product construction. Each pattern's own DFA is listed first, and a state of the product is
 * one state of each, packed into a number. For  .*ab.*  and  .*ba.*,  the text "ab" leads to the
 * pair (matched, after b). Distances to a match then come from relaxing every edge until none
 * changes (Bellman-Ford), which takes a few passes when the last states found go first. */
#include "base/utf8.h"
#include "mask/regex/dfa.h"

/* A pattern's states are numbered from 1, and take `bits` of a product's state from `shift` up. */
struct pattern {
    uint32_t first; /* among all patterns' states, of its dead one */
    uint32_t shift;
    uint32_t bits;
};

struct product {
    struct ld_pool *pool;
    LD_ARRAY(struct pattern) patterns;
    LD_ARRAY(ld_term) terms; /* the states of all patterns */
    struct ld_table numbers; /* of those within their patterns; later, of the product's states */
    LD_ARRAY(struct ld_dfa_span) spans;
    LD_ARRAY(uint16_t) columns; /* for each class, where it leads from each of `terms` */
    LD_ARRAY(uint64_t) states;
    LD_ARRAY(uint32_t) next;
    struct ld_dfa dfa;
};

#define PUSH(product, array, ...)                                                                  \
    ld_meter_allocated((product)->pool->meter, LD_ARRAY_PUSH(&(product)->array, __VA_ARGS__))

/* The number under a key below 2^63, which is `unused` from now on if it had none. The mixing is
 * one to one, so equal hashes are equal keys. */
static uint32_t number_of(struct product *product, uint64_t key, size_t unused) {
    uint64_t hash = (key * UINT64_C(0x9E3779B97F4A7C15)) << 1 >> 1;
    hash ^= hash >> 32;
    struct ld_probe probe = ld_table_probe(&product->numbers, hash);
    if (ld_table_next(&product->numbers, &probe)) {
        return (uint32_t)probe.value;
    }
    ld_meter_allocated(product->pool->meter, ld_table_insert(&product->numbers, hash, unused));
    return (uint32_t)unused;
}

/* ---- The patterns ---- */

static uint32_t pattern_state(struct product *product, const struct pattern *pattern,
                              ld_term term) {
    size_t unused = product->terms.count - pattern->first;
    uint32_t number = number_of(product, (uint64_t)pattern->first << 32 | term, unused);
    return number == unused && !PUSH(product, terms, term) ? 0 : number;
}

/* Lists its states, and ends a span wherever one of their edges starts or ends. */
static bool add_pattern(struct product *product, ld_term start, uint32_t *bits) {
    struct ld_meter *meter = product->pool->meter;
    struct pattern pattern = {(uint32_t)product->terms.count, .shift = *bits};
    PUSH(product, terms, LD_TERM_EMPTY);
    pattern_state(product, &pattern, start);
    for (size_t i = pattern.first + 1; i < product->terms.count; i++) {
        struct ld_edges edges = ld_term_edges(product->pool, product->terms.items[i]);
        if (i - pattern.first > LD_DFA_MAX_PATTERN_STATES || !ld_meter_work(meter, edges.count)) {
            return false;
        }
        for (uint32_t j = 0; j < edges.count; j++) {
            const struct ld_edge *edge = &edges.items[j];
            pattern_state(product, &pattern, edge->next);
            if (edge->last >= LD_FIRST_WIDE) {
                PUSH(product, spans, (struct ld_dfa_span){.last = edge->last});
                PUSH(product, spans, (struct ld_dfa_span){.last = edge->first - (edge->first > 0)});
            }
        }
    }
    pattern.bits = 64 - (uint32_t)__builtin_clzll((product->terms.count - pattern.first - 1) | 1);
    *bits += pattern.bits;
    return *bits < 64 && PUSH(product, patterns, pattern) && ld_meter_ok(meter);
}

/* ---- The classes ---- */

static int compare_spans(const void *left, const void *right) {
    const struct ld_dfa_span *a = left;
    const struct ld_dfa_span *b = right;
    return (a->last > b->last) - (a->last < b->last);
}

static bool finish_spans(struct product *product) {
    for (uint32_t last = 0; last <= LD_FIRST_WIDE; last++) {
        PUSH(product, spans,
             (struct ld_dfa_span){.last = last < LD_FIRST_WIDE ? last : LD_MAX_CHARACTER});
    }
    if (!ld_meter_work(product->pool->meter, product->spans.count)) {
        return false;
    }
    struct ld_dfa_span *spans = product->spans.items;
    qsort(spans, product->spans.count, sizeof *spans, compare_spans);
    size_t kept = 1;
    for (size_t i = 1; i < product->spans.count; i++) {
        spans[kept] = spans[i];
        kept += spans[i].last != spans[kept - 1].last;
    }
    product->spans.count = kept;
    return true;
}

static void fill_column(struct product *product, uint32_t character, uint16_t *column) {
    const struct pattern *pattern = product->patterns.items + product->patterns.count - 1;
    for (size_t i = product->terms.count; i-- > 0;) {
        pattern -= i < pattern->first;
        ld_term next = ld_term_step_uncached(product->pool, product->terms.items[i], character);
        column[i] = next == LD_TERM_EMPTY ? 0 : (uint16_t)pattern_state(product, pattern, next);
    }
}

/* Spans that lead every state to the same place are one class. */
static bool find_classes(struct product *product) {
    struct ld_meter *meter = product->pool->meter;
    size_t height = product->terms.count;
    for (size_t i = 0; i < product->spans.count; i++) {
        if (!ld_meter_work(meter, height + product->dfa.class_count) ||
            !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&product->columns, height))) {
            return false;
        }
        uint16_t *column = product->columns.items + product->columns.count;
        fill_column(product, product->spans.items[i].last, column);
        uint32_t class = 0;
        while (memcmp(product->columns.items + class * height, column, height * sizeof *column) !=
               0) {
            class ++;
        }
        product->spans.items[i].class = class;
        if (class == product->dfa.class_count) {
            product->dfa.class_count++;
            product->columns.count += height;
        }
    }
    return ld_meter_ok(meter);
}

/* ---- The product ---- */

/* Where the pattern's part of the state is among `terms`. */
static size_t part_of(const struct pattern *pattern, uint64_t state) {
    return pattern->first + ((state >> pattern->shift) & ((UINT64_C(1) << pattern->bits) - 1));
}

/* The dead state is 0. */
static uint64_t step(const struct product *product, uint64_t state, size_t class) {
    const uint16_t *column = product->columns.items + class * product->terms.count;
    uint64_t next = 0;
    bool is_dead = false;
    for (size_t i = 0; i < product->patterns.count; i++) {
        const struct pattern *pattern = &product->patterns.items[i];
        uint64_t part = column[part_of(pattern, state)];
        next |= part << pattern->shift;
        is_dead |= part == 0;
    }
    return is_dead ? 0 : next;
}

static uint32_t product_state(struct product *product, uint64_t state) {
    uint32_t number = number_of(product, state, product->states.count);
    return number == product->states.count && !PUSH(product, states, state) ? 0 : number;
}

static bool explore(struct product *product, size_t most_transitions) {
    struct ld_meter *meter = product->pool->meter;
    size_t width = product->dfa.class_count;
    uint64_t start = 0;
    for (size_t i = 0; i < product->patterns.count; i++) {
        start |= UINT64_C(1) << product->patterns.items[i].shift;
    }
    ld_table_free(&product->numbers);
    product_state(product, 0);
    product_state(product, start);
    for (size_t i = 0; i < product->states.count; i++) {
        if (product->states.count * width > most_transitions || !ld_meter_work(meter, width) ||
            !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&product->next, width))) {
            return false;
        }
        for (size_t class = 0; class < width; class ++) {
            uint64_t next = step(product, product->states.items[i], class);
            product->next.items[product->next.count++] = product_state(product, next);
        }
    }
    return ld_meter_ok(meter);
}

/* ---- Distances ---- */

static void mark_matches(struct product *product, uint32_t state) {
    bool is_match = true;
    bool is_anything = true;
    for (size_t i = 0; i < product->patterns.count; i++) {
        size_t part = part_of(&product->patterns.items[i], product->states.items[state]);
        is_match &= ld_term_is_nullable(product->pool, product->terms.items[part]);
        is_anything &= product->terms.items[part] == LD_TERM_ANYTHING;
    }
    product->dfa.distances[state] =
        (struct ld_distances){is_match ? 0 : LD_NO_DISTANCE, LD_NO_DISTANCE};
    product->dfa.anything = is_anything ? state : product->dfa.anything;
}

/* Is true if it shortened one of the state's distances. */
static bool relax(struct ld_dfa *dfa, uint32_t state) {
    struct ld_distances before = dfa->distances[state];
    uint64_t shortest = before.shortest;
    uint64_t padded = before.padded;
    bool loops = false;
    const uint32_t *row = dfa->next + (size_t)state * dfa->class_count;
    for (uint32_t class = 0; class < dfa->class_count; class ++) {
        shortest = ld_lesser(shortest, dfa->distances[row[class]].shortest + UINT64_C(1));
        padded = ld_lesser(padded, dfa->distances[row[class]].padded + UINT64_C(1));
        loops |= row[class] == state;
    }
    padded = loops ? shortest : padded;
    dfa->distances[state] = (struct ld_distances){(uint32_t)shortest, (uint32_t)padded};
    return shortest != before.shortest || padded != before.padded;
}

static void measure(struct ld_dfa *dfa, struct ld_meter *meter) {
    size_t transitions = (size_t)dfa->state_count * dfa->class_count;
    for (bool changed = true; changed && ld_meter_work(meter, 1 + transitions / 16);) {
        changed = false;
        for (uint32_t state = dfa->state_count; state-- > LD_DFA_START;) {
            changed |= relax(dfa, state);
        }
    }
    for (uint32_t state = LD_DFA_START; state < dfa->state_count; state++) {
        struct ld_distances own = dfa->distances[state];
        if (own.shortest != LD_NO_DISTANCE) {
            dfa->farthest.shortest = (uint32_t)ld_greater(dfa->farthest.shortest, own.shortest);
            dfa->farthest.padded = (uint32_t)ld_greater(dfa->farthest.padded, own.padded);
        }
    }
}

/* Other pools may number the same language's states otherwise, so only the tables name them. */
static struct ld_term_hash hash_tables(struct ld_pool *pool, const struct ld_dfa *dfa) {
    struct ld_term_hash parts[] = {
        ld_pool_hash(pool, dfa->spans, dfa->span_count * sizeof *dfa->spans),
        ld_pool_hash(pool, dfa->next, sizeof *dfa->next * dfa->state_count * dfa->class_count),
        ld_pool_hash(pool, dfa->distances, dfa->state_count * sizeof *dfa->distances),
    };
    return ld_pool_hash(pool, parts, sizeof parts);
}

static const struct ld_dfa *keep(struct product *product) {
    struct ld_pool *pool = product->pool;
    struct ld_dfa *dfa = &product->dfa;
    dfa->state_count = (uint32_t)product->states.count;
    dfa->span_count = (uint32_t)product->spans.count;
    dfa->spans = ld_pool_keep(pool, product->spans.items, dfa->span_count, sizeof *dfa->spans);
    dfa->next = ld_pool_keep(pool, product->next.items, product->next.count, sizeof *dfa->next);
    dfa->distances = ld_pool_keep(pool, NULL, dfa->state_count, sizeof *dfa->distances);
    ld_ascii *members = ld_pool_keep(pool, NULL, dfa->class_count, sizeof *members);
    if (members == NULL) {
        return NULL;
    }
    for (uint32_t character = 0; character < LD_FIRST_WIDE; character++) {
        members[product->spans.items[character].class] |= ld_ascii_of(character);
    }
    dfa->members = members;
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        mark_matches(product, state);
    }
    measure(dfa, pool->meter);
    dfa->hash = hash_tables(pool, dfa);
    return ld_pool_keep(pool, dfa, 1, sizeof *dfa);
}

const struct ld_dfa *ld_dfa_of_product(struct ld_pool *pool, const ld_term *terms, size_t count,
                                       size_t most_transitions) {
    struct product product = {.pool = pool};
    uint32_t bits = 0;
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        fits = add_pattern(&product, terms[i], &bits);
    }
    fits = fits && finish_spans(&product) && find_classes(&product) &&
           explore(&product, most_transitions);
    const struct ld_dfa *dfa = fits ? keep(&product) : NULL;
    free(product.patterns.items);
    free(product.terms.items);
    ld_table_free(&product.numbers);
    free(product.spans.items);
    free(product.columns.items);
    free(product.states.items);
    free(product.next.items);
    return dfa;
}
