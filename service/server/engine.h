/* Runs the scheduler on a loop. After the loop has taken in all that arrived, a turn gathers the
 * ready work of every stream into one batch and shares it out to the pools. */
#pragma once

#include "service/batch/scheduler.h"
#include "service/metrics/metrics.h"
#include "service/server/pool.h"
#include "service/server/server.h"

struct ld_engine {
    const struct ld_budget *budget;
    struct ld_scheduler scheduler;
    struct ld_metrics metrics;
    struct ld_compiler *compiler;
    struct ld_thread_pool *pools[LD_LANE_COUNT];
    struct ld_workspace workspace; /* for a row that runs on the loop */
    struct ld_wakeup wake;
    uv_check_t turn;
    uv_timer_t trim;
    bool worked; /* since `trim` was started */
};

/* The engine must be stopped whether or not it starts. */
bool ld_engine_start(struct ld_engine *engine, uv_loop_t *loop,
                     const struct ld_server_settings *settings, struct ld_error *error);
/* Every session must have ended. Its handles are left for the loop's owner to close. */
void ld_engine_stop(struct ld_engine *engine);
