/* A fixed set of threads that run operations from a fair queue, and hand them back to the loop.
 *
 * --threads sizes the sampling pool; those for masks and compiles have half as many, and at least
 * two. Once the loop has taken in everything that arrived, it takes a turn and hands the ready
 * operations to the pools. A lone unconstrained row runs on the loop itself, which is sooner than
 * waking a thread. A request with over 512 KiB besides its logits is decoded off the loop. A row is
 * read where it lies, in blocks of 256 logits; only a block that spans two of gRPC's slices is
 * copied. */
#pragma once

#include "service/batch/fair_queue.h"
#include "service/process/budget.h"
#include "service/server/wakeup.h"

struct ld_pool_settings {
    const char *name; /* of its threads: at most 15 bytes */
    struct ld_thread_counts threads;
    enum ld_simd simd;
    struct ld_compiler *compiler;
    const struct ld_budget *budget;
    struct ld_wakeup *wake; /* sent when there is something to collect */
};

/* Runs an operation on this thread, under the heap's ceiling for its kind, and notes its cost. */
void ld_run_metered(struct ld_operation *operation, struct ld_compiler *compiler,
                    const struct ld_budget *budget, struct ld_workspace *workspace);

struct ld_thread_pool;

/* Returns NULL on failure. */
struct ld_thread_pool *ld_pool_start(const struct ld_pool_settings *settings,
                                     struct ld_error *error);
/* Every operation must have been collected. Takes NULL too. */
void ld_pool_stop(struct ld_thread_pool *pool);

/* Takes all of `operations`. */
void ld_pool_submit(struct ld_thread_pool *pool, struct ld_operations *operations);
/* Adds those that have run to `done`. */
void ld_pool_collect(struct ld_thread_pool *pool, struct ld_operations *done);
