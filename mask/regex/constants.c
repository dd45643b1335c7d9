/* A new pool, with the terms that every one has. */
#include "base/utf8.h"
#include "mask/regex/node.h"

/* Adds them in the order of their numbers. */
static void add_constants(struct ld_pool *pool) {
    ld_pool_add(pool, &(struct ld_term_node){
                          .hash = ld_recipe_hash(pool, (struct ld_recipe){.kind = LD_KIND_EMPTY}),
                          .kind = LD_KIND_EMPTY,
                          .shortest = LD_INFINITE_LENGTH,
                          .liveness = LD_LIVENESS_DEAD,
                      });
    ld_pool_add(pool, &(struct ld_term_node){
                          .hash = ld_recipe_hash(pool, (struct ld_recipe){.kind = LD_KIND_EPSILON}),
                          .kind = LD_KIND_EPSILON,
                          .stride = 1,
                          .nullable = true,
                          .plain = true,
                      });
    uint32_t *dead_row = ld_pool_keep(pool, NULL, LD_COUNT_OF(ld_unknown_row), sizeof *dead_row);
    if (dead_row == NULL) {
        return;
    }
    for (size_t byte = 0; byte < LD_COUNT_OF(ld_unknown_row); byte++) {
        dead_row[byte] = LD_TERM_EMPTY + 1;
    }
    ld_store_of(pool)->dead_row = dead_row;
    ld_term any = ld_term_set(pool, &(struct ld_range){0, LD_MAX_CHARACTER}, 1);
    if (ld_meter_ok(pool->meter)) {
        ld_term_repeat(pool, any, 0, LD_UNBOUNDED);
    }
}

struct ld_pool *ld_pool_new(struct ld_meter *meter) {
    struct ld_store *store = calloc(1, sizeof *store);
    if (store == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    store->pool.meter = meter;
    store->seed = ld_hash("term", 4);
    /* With room from the start, no scratch array is ever NULL. */
    if (ld_meter_allocated(meter, LD_ARRAY_RESERVE(&store->stack, 32) &&
                                      LD_ARRAY_RESERVE(&store->ranges, 16) &&
                                      LD_ARRAY_RESERVE(&store->edges, 16))) {
        add_constants(&store->pool);
    }
    if (!ld_meter_ok(meter)) {
        ld_pool_free(&store->pool);
        return NULL;
    }
    return &store->pool;
}
