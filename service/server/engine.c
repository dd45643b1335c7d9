#include "service/server/engine.h"

#include "service/process/heap.h"
#include "service/server/memory.h"

enum {
    /* Rows run one after another on the loop before it looks for other work again. */
    ROWS_IN_PLACE = 16,
    IDLE_MILLISECONDS = 1000,
};

static void complete(struct ld_engine *engine, struct ld_operation *operation) {
    ld_metrics_count_run(&engine->metrics, operation);
    ld_scheduler_complete(operation);
}

static void collect(void *context) {
    struct ld_engine *engine = context;
    struct ld_operations done = STAILQ_HEAD_INITIALIZER(done);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        ld_pool_collect(engine->pools[lane], &done);
    }
    struct ld_operation *operation;
    while ((operation = ld_operations_take(&done)) != NULL) {
        complete(engine, operation);
    }
}

/* The timer lapses once the service is idle, so that an idle service never wakes. */
static void trim_when_idle(uv_timer_t *timer) {
    struct ld_engine *engine = timer->data;
    if (!engine->worked) {
        uv_timer_stop(timer);
        ld_memory_trim();
    }
    engine->worked = false;
}

/* A lone row is sampled sooner than another thread could be woken for it. */
static struct ld_operation *take_lone_row(struct ld_operations *operations) {
    struct ld_operation *first = STAILQ_FIRST(operations);
    bool lone = first != NULL && STAILQ_NEXT(first, link) == NULL && ld_operation_is_quick(first);
    return lone ? ld_operations_take(operations) : NULL;
}

static void take_turn(uv_check_t *turn) {
    struct ld_engine *engine = turn->data;
    if (!ld_scheduler_is_due(&engine->scheduler)) {
        return;
    }
    for (unsigned rows = 0; ld_scheduler_is_due(&engine->scheduler); rows++) {
        struct ld_batch batch;
        ld_scheduler_turn(&engine->scheduler, &batch);
        ld_metrics_count_batch(&engine->metrics, &batch, uv_hrtime());
        struct ld_operation *row =
            rows < ROWS_IN_PLACE ? take_lone_row(&batch.lanes[LD_LANE_SAMPLE]) : NULL;
        for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
            ld_pool_submit(engine->pools[lane], &batch.lanes[lane]);
        }
        if (row != NULL) {
            ld_run_metered(row, engine->compiler, engine->budget, &engine->workspace);
            complete(engine, row);
        }
    }
    engine->worked = true;
    if (!uv_is_active((uv_handle_t *)&engine->trim)) {
        uv_timer_start(&engine->trim, trim_when_idle, IDLE_MILLISECONDS, IDLE_MILLISECONDS);
    }
}

static bool start_pools(struct ld_engine *engine, unsigned threads, enum ld_simd simd,
                        struct ld_error *error) {
    static const char *const names[] = {"logitd-sample", "logitd-mask", "logitd-compile"};
    /* One stream can use all of the usual compile threads. */
    engine->scheduler.windows[LD_LANE_COMPILE] =
        ld_thread_counts_for(LD_LANE_COMPILE, threads).usual;
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        struct ld_pool_settings settings = {
            .name = names[lane],
            .threads = ld_thread_counts_for(lane, threads),
            .simd = simd,
            .compiler = engine->compiler,
            .budget = engine->budget,
            .wake = &engine->wake,
        };
        engine->pools[lane] = ld_pool_start(&settings, error);
        if (engine->pools[lane] == NULL) {
            return false;
        }
    }
    return true;
}

bool ld_engine_start(struct ld_engine *engine, uv_loop_t *loop,
                     const struct ld_server_settings *settings, struct ld_error *error) {
    struct ld_constraint_limits limits =
        ld_constraint_limits_within(settings->budget.total, settings->budget.cache);
    *engine = (struct ld_engine){.budget = &settings->budget,
                                 .compiler = ld_compiler_new(&limits),
                                 .turn.data = engine,
                                 .trim.data = engine};
    ld_scheduler_init(&engine->scheduler, settings->registry);
    engine->scheduler.queue_limit = settings->budget.queued;
    /* What was loaded at the start, such as vocabularies and catalogs, is no room for sequences. */
    size_t loaded = ld_heap_used();
    size_t room = settings->budget.new_work;
    engine->scheduler.sequence_room = loaded < room ? room - loaded : 0;
    if (engine->compiler == NULL || !ld_workspace_init(&engine->workspace, settings->simd)) {
        return ld_out_of_memory(error);
    }
    uv_timer_init(loop, &engine->trim);
    uv_check_init(loop, &engine->turn);
    uv_check_start(&engine->turn, take_turn);
    return ld_wakeup_open(&engine->wake, loop, collect, engine, error) &&
           start_pools(engine, settings->threads, settings->simd, error);
}

void ld_engine_stop(struct ld_engine *engine) {
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        ld_pool_stop(engine->pools[lane]);
    }
    ld_wakeup_close(&engine->wake);
    ld_workspace_free(&engine->workspace);
    if (engine->compiler != NULL) {
        ld_compiler_free(engine->compiler);
    }
}
