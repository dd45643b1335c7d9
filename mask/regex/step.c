/* The lazy DFA: exact steps by character and by byte, cached in rows and lists of edges. */
#include "base/utf8.h"
#include "mask/regex/limited.h"
#include "mask/regex/sweep.h"

static struct ld_edges live_edges(struct ld_pool *pool, struct ld_edges all) {
    uint32_t live = 0;
    for (uint32_t i = 0; i < all.count; i++) {
        live += !ld_term_is_empty(pool, all.items[i].next);
    }
    if (live == all.count) {
        return all;
    }
    struct ld_edge *items = ld_pool_keep(pool, NULL, live, sizeof *items);
    uint32_t count = 0;
    for (uint32_t i = 0; items != NULL && i < all.count; i++) {
        if (!ld_term_is_empty(pool, all.items[i].next)) {
            items[count++] = all.items[i];
        }
    }
    return (struct ld_edges){items, count};
}

struct ld_edges ld_term_edges(struct ld_pool *pool, ld_term term) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->edges.items == NULL) {
        struct ld_edges edges = live_edges(pool, ld_derive_all(pool, term));
        if (ld_meter_ok(pool->meter)) {
            node->edges = edges;
        }
    }
    return node->edges;
}

/* The first edge that has a character in the range, or NULL. */
static const struct ld_edge *find_edge(struct ld_pool *pool, ld_term term, struct ld_range range) {
    if (range.first > range.last ||
        (range.first >= LD_FIRST_WIDE && !ld_node_of(pool, term)->first_wide)) {
        return NULL;
    }
    return ld_edges_find(ld_term_edges(pool, term), range);
}

size_t ld_term_reachable(struct ld_pool *pool, ld_term term, ld_term *reached, size_t capacity) {
    reached[0] = term;
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        struct ld_edges edges = ld_term_edges(pool, reached[i]);
        for (uint32_t k = 0; k < edges.count; k++) {
            size_t place = 0;
            while (place < count && reached[place] != edges.items[k].next) {
                place++;
            }
            if (place == capacity) {
                return 0;
            }
            reached[place] = edges.items[k].next;
            count += place == count;
        }
    }
    return count;
}

uint32_t ld_term_next_character(struct ld_pool *pool, struct ld_bounded_term strings,
                                struct ld_range range) {
    if (ld_term_has_octet_limit(pool, strings.term)) {
        return ld_limited_next_character(pool, strings, range);
    }
    const struct ld_edge *edge = find_edge(pool, strings.term, range);
    struct ld_edges edges = ld_node_of(pool, strings.term)->edges;
    bool is_bounded = strings.min > 0 || strings.max != LD_UNBOUNDED;
    ld_term refused = LD_TERM_EMPTY;
    for (; edge != NULL && edge < edges.items + edges.count && edge->first <= range.last; edge++) {
        if (!is_bounded || (edge->next != refused && ld_meter_work(pool->meter, 1) &&
                            ld_bounds_allow(pool, strings, edge->next, 1))) {
            return (uint32_t)ld_greater(edge->first, range.first);
        }
        refused = edge->next;
    }
    return LD_NO_CHARACTER;
}

ld_term ld_term_step_uncached(struct ld_pool *pool, ld_term term, uint32_t character) {
    if (ld_term_has_octet_limit(pool, term)) {
        ld_term next = ld_derive(pool, term, character, &(struct ld_alike){0});
        return ld_term_is_empty(pool, next) ? LD_TERM_EMPTY : next;
    }
    const struct ld_edge *edge = find_edge(pool, term, (struct ld_range){character, character});
    return edge == NULL ? LD_TERM_EMPTY : edge->next;
}

ld_term ld_term_partial(struct ld_pool *pool, struct ld_partial partial) {
    const struct ld_term_node *inner = ld_node_of(pool, partial.term);
    struct ld_term_hash hash =
        ld_recipe_hash(pool, (struct ld_recipe){LD_KIND_PARTIAL,
                                                {partial.range.first, partial.range.last,
                                                 partial.missing * 2u + partial.stepped},
                                                {inner->hash}});
    ld_term known = ld_pool_find(pool, hash);
    if (known != LD_TERM_EMPTY) {
        return known;
    }
    return ld_pool_add(pool, &(struct ld_term_node){
                                 .hash = hash,
                                 .kind = LD_KIND_PARTIAL,
                                 .partial = partial,
                                 .largest_count = inner->largest_count,
                                 .liveness = LD_LIVENESS_LIVE,
                             });
}

static uint32_t low_bits(uint32_t missing) {
    return (UINT32_C(1) << (6 * missing)) - 1;
}

/* Each character leads to an octet limit of its own. */
static ld_term settle_limited(struct ld_pool *pool, struct ld_partial partial) {
    if (partial.missing == 0) {
        return ld_term_step(pool, partial.term, partial.range.first);
    }
    struct ld_bounded_term strings = {partial.term, 0, LD_UNBOUNDED};
    return ld_term_next_character(pool, strings, partial.range) == LD_NO_CHARACTER
               ? LD_TERM_EMPTY
               : ld_term_partial(pool, partial);
}

/* The state once a byte has narrowed the character to `partial.range`. */
static ld_term settle(struct ld_pool *pool, struct ld_partial partial) {
    if (partial.range.first > partial.range.last) {
        return LD_TERM_EMPTY;
    }
    if (ld_term_has_octet_limit(pool, partial.term)) {
        return settle_limited(pool, partial);
    }
    if (!partial.stepped) {
        const struct ld_edge *edge = find_edge(pool, partial.term, partial.range);
        if (edge == NULL) {
            return LD_TERM_EMPTY;
        }
        partial.stepped = edge->first <= partial.range.first && partial.range.last <= edge->last;
        partial.term = partial.stepped ? edge->next : partial.term;
    }
    if (partial.stepped) {
        partial.range.first &= low_bits(partial.missing);
        partial.range.last &= low_bits(partial.missing);
    }
    return partial.missing == 0 ? partial.term : ld_term_partial(pool, partial);
}

/* Those characters of `range` whose leading bits are those of `first`. */
static struct ld_range clip(struct ld_range range, uint32_t first, uint32_t missing) {
    return (struct ld_range){(uint32_t)ld_greater(range.first, first),
                             (uint32_t)ld_lesser(range.last, first | low_bits(missing))};
}

static ld_term step_lead_byte(struct ld_pool *pool, ld_term term, uint8_t byte) {
    static const struct ld_range encodable[] = {
        [1] = {0x80, 0x7FF}, [2] = {0x800, 0xFFFF}, [3] = {0x10000, LD_MAX_CHARACTER}};
    if (byte < 0xC0 || byte >= 0xF8) {
        return LD_TERM_EMPTY;
    }
    uint8_t missing = byte < 0xE0 ? 1 : byte < 0xF0 ? 2 : 3;
    uint32_t first = (byte & (0x3Fu >> missing)) << (6 * missing);
    struct ld_range range = clip(encodable[missing], first, missing);
    if (range.last == LD_LAST_SURROGATE) {
        range.last = LD_FIRST_SURROGATE - 1;
    }
    return settle(pool, (struct ld_partial){.term = term, .range = range, .missing = missing});
}

static ld_term step_continuation(struct ld_pool *pool, struct ld_partial partial, uint8_t byte) {
    if (byte >= 0xC0) {
        return LD_TERM_EMPTY;
    }
    uint32_t first = partial.range.first & ~low_bits(partial.missing);
    partial.missing--;
    first |= (byte & 0x3Fu) << (6 * partial.missing);
    partial.range = clip(partial.range, first, partial.missing);
    return settle(pool, partial);
}

/* Records that the bytes of `half` * 128 + `members` lead to `next`, if the meter is sound. */
static ld_term remember(struct ld_pool *pool, ld_term state, size_t half, ld_ascii members,
                        ld_term next) {
    uint32_t *row = pool->rows[state * 2 + half];
    if (row == ld_unknown_row) {
        row = ld_pool_keep(pool, NULL, LD_COUNT_OF(ld_unknown_row), sizeof *row);
    }
    if (row == NULL || !ld_meter_ok(pool->meter)) {
        return LD_TERM_EMPTY;
    }
    pool->rows[state * 2 + half] = row;
    for (size_t word = 0; word < 2; word++) {
        for (uint64_t bits = (uint64_t)(members >> (64 * word)); bits != 0; bits &= bits - 1) {
            row[64 * word + (size_t)__builtin_ctzll(bits)] = next + 1;
        }
    }
    return next;
}

/* The bytes past ASCII, less 128, that lead where this one does. */
static ld_ascii alike_wide_bytes(const struct ld_term_node *node, uint8_t byte) {
    const ld_ascii continuations = ld_ascii_range(0, 0x3F);
    bool is_partial = node->kind == LD_KIND_PARTIAL;
    bool continues = byte < 0xC0;
    const struct ld_partial *partial = &node->partial;
    if (continues != is_partial || (is_partial && partial->stepped && partial->range.first == 0 &&
                                    partial->range.last == low_bits(partial->missing))) {
        return continues ? continuations : ~continuations;
    }
    return ld_ascii_of(byte - LD_FIRST_WIDE);
}

ld_term ld_term_step_byte_uncached(struct ld_pool *pool, ld_term state, uint8_t byte) {
    const struct ld_term_node *node = ld_node_of(pool, state);
    size_t half = byte / LD_FIRST_WIDE;
    if (half == 0 ? node->first == 0 : node->kind != LD_KIND_PARTIAL && !node->first_wide) {
        pool->rows[state * 2 + half] = ld_store_of(pool)->dead_row;
        return LD_TERM_EMPTY;
    }
    /* Of the names of many tools, one byte rules out nearly all, and those then need no rows. */
    if (half == 0 && (node->first & ld_ascii_of(byte)) == 0 &&
        ld_term_first_word(pool, state).size > 0) {
        return LD_TERM_EMPTY;
    }
    if (half == 0) {
        struct ld_alike alike;
        ld_term next = ld_derive(pool, state, byte, &alike);
        return remember(pool, state, 0, alike.ascii,
                        ld_term_is_empty(pool, next) ? LD_TERM_EMPTY : next);
    }
    ld_term next = node->kind == LD_KIND_PARTIAL ? step_continuation(pool, node->partial, byte)
                                                 : step_lead_byte(pool, state, byte);
    return remember(pool, state, 1, alike_wide_bytes(node, byte), next);
}

void ld_term_next_bytes(const struct ld_pool *pool, ld_term state, uint32_t bytes[8]) {
    const struct ld_term_node *node = ld_node_of(pool, state);
    for (size_t word = 0; word < 4; word++) {
        bytes[word] |= (uint32_t)(node->first >> (32 * word));
    }
    if (node->kind == LD_KIND_PARTIAL) {
        bytes[0x80 / 32] = bytes[0xA0 / 32] = UINT32_MAX;
    } else if (node->first_wide) {
        bytes[0xC0 / 32] = bytes[0xE0 / 32] = UINT32_MAX;
    }
}

bool ld_term_alphabet(const struct ld_pool *pool, ld_term term, uint32_t ascii[4]) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    for (size_t word = 0; word < 4; word++) {
        ascii[word] |= (uint32_t)(node->alphabet >> (32 * word));
    }
    return node->has_wide;
}

bool ld_term_matches(struct ld_pool *pool, ld_term term, struct ld_bytes text) {
    ld_meter_work(pool->meter, text.size / 8);
    for (size_t i = 0; i < text.size && term != LD_TERM_EMPTY; i++) {
        term = ld_term_step_byte(pool, term, text.data[i]);
    }
    return ld_term_is_nullable(pool, term);
}
