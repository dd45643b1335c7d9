/* Keeps each distinct term once. A term's identity is a 128-bit hash of its structure, seeded anew
 * in each process, so finding one takes no comparison of structures. */
#include "mask/regex/node.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t ld_unknown_row[128];

struct ld_term_hash ld_pool_hash(struct ld_pool *pool, const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, ld_store_of(pool)->seed);
    return (struct ld_term_hash){hash.low64, hash.high64};
}

void *ld_pool_keep(struct ld_pool *pool, const void *items, size_t count, size_t item_size) {
    if (!ld_meter_ok(pool->meter) || !ld_meter_memory(pool->meter, count * item_size)) {
        return NULL;
    }
    struct ld_arena *arena = &ld_store_of(pool)->arena;
    void *kept = items == NULL ? ld_arena_allocate(arena, count, item_size)
                               : ld_arena_copy(arena, items, count, item_size);
    ld_meter_allocated(pool->meter, kept != NULL);
    return kept;
}

ld_term ld_pool_find(struct ld_pool *pool, struct ld_term_hash hash) {
    const struct ld_table *table = &ld_store_of(pool)->by_hash;
    ld_meter_work(pool->meter, 1);
    struct ld_probe probe = ld_table_probe(table, hash.low);
    while (ld_table_next(table, &probe)) {
        if (ld_node_of(pool, (ld_term)probe.value)->hash.high == hash.high) {
            return (ld_term)probe.value;
        }
    }
    return LD_TERM_EMPTY;
}

static bool within_limits(struct ld_store *store, const struct ld_term_node *node) {
    struct ld_meter *meter = store->pool.meter;
    if (node->depth > LD_TERM_MAX_DEPTH) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                             "a regular expression nests more than the limit of %d levels deep",
                             LD_TERM_MAX_DEPTH);
    }
    if (store->nodes.count >> LD_TERM_BITS != 0) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                             "regular expressions need more than the limit of %d states",
                             1 << LD_TERM_BITS);
    }
    return true;
}

static bool make_room(struct ld_store *store) {
    /* The arrays and the table, at the fill that they have on average. */
    const size_t index_size = 5 * sizeof(void *) + 3 * sizeof(struct ld_table_slot);
    bool reserved = LD_ARRAY_RESERVE(&store->nodes, 1) && LD_ARRAY_RESERVE(&store->rows, 2);
    store->pool.rows = store->rows.items;
    return ld_meter_allocated(store->pool.meter, reserved) &&
           ld_meter_memory(store->pool.meter, index_size);
}

ld_term ld_pool_add(struct ld_pool *pool, const struct ld_term_node *node) {
    struct ld_store *store = ld_store_of(pool);
    ld_term term = (ld_term)store->nodes.count;
    struct ld_term_node *kept = ld_pool_keep(pool, node, 1, sizeof *node);
    if (kept == NULL || !within_limits(store, node) || !make_room(store) ||
        !ld_meter_allocated(pool->meter, ld_table_insert(&store->by_hash, node->hash.low, term))) {
        return LD_TERM_EMPTY;
    }
    if (kept->farthest > LD_INFINITE_LENGTH || (!kept->plain && kept->kind != LD_KIND_STATE)) {
        kept->farthest = LD_INFINITE_LENGTH;
    }
    if (kept->has_octet_limit) { /* an operand's first match need not be that of the whole */
        kept->liveness = LD_LIVENESS_UNKNOWN;
    }
    if (kept->plain || kept->nullable) {
        kept->liveness = LD_LIVENESS_LIVE;
        kept->witness = kept->shortest;
    }
    store->nodes.items[store->nodes.count++] = kept;
    store->rows.items[store->rows.count++] = ld_unknown_row;
    store->rows.items[store->rows.count++] = ld_unknown_row;
    return term;
}

void ld_pool_free(struct ld_pool *pool) {
    if (pool == NULL) {
        return;
    }
    struct ld_store *store = ld_store_of(pool);
    free(store->nodes.items);
    free(store->rows.items);
    free(store->stack.items);
    free(store->ranges.items);
    free(store->edges.items);
    free(store->first_matches.slots);
    ld_table_free(&store->by_hash);
    ld_arena_free(&store->arena);
    free(store);
}

bool ld_term_is_nullable(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->nullable;
}

bool ld_term_is_plain(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->plain;
}

bool ld_term_is_within(const struct ld_pool *pool, ld_term term, uint32_t length) {
    return ld_node_of(pool, term)->longest <= length;
}

struct ld_term_hash ld_term_hash(const struct ld_pool *pool, ld_term term) {
    return ld_node_of(pool, term)->hash;
}
