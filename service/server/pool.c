#include "service/server/pool.h"

#include <pthread.h>

#include "service/batch/request.h"
#include "service/process/heap.h"

/* A workspace for wider rows than this is large, and is kept only while memory is plentiful. */
#define USUAL_WIDTH 300000
/* A stream may grow to this many times the room that is left in the heap. */
#define HELD_PER_FREE_BYTE 4

struct worker {
    struct ld_thread_pool *pool;
    pthread_t thread;
    struct ld_workspace workspace;
};

struct ld_thread_pool {
    struct ld_pool_settings settings;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct ld_operations queued;
    struct ld_operations done;
    bool stopping;
    unsigned worker_count;
    struct worker workers[];
};

/* The heap holds an operation's request too, but only until it is answered. Counting that would
 * refuse a rebuild for arriving in large messages. */
static size_t request_memory(const struct ld_operation *operation) {
    return operation->request == NULL ? 0 : operation->request->arena.size;
}

static size_t ceiling_for(const struct ld_operation *operation, const struct ld_budget *budget) {
    size_t new_work = budget->new_work + request_memory(operation);
    return ld_operation_is_new_work(operation) && new_work < budget->steps ? new_work
                                                                           : budget->steps;
}

/* As the heap nears its ceiling, the streams that hold most are the first that cannot grow. */
static void restrict_growth(const struct ld_operation *operation, const struct ld_budget *budget) {
    size_t ceiling = budget->steps + request_memory(operation);
    size_t used = ld_heap_used();
    ld_account_restrict(operation->account,
                        used < ceiling ? (ceiling - used) * HELD_PER_FREE_BYTE : 0);
}

void ld_run_metered(struct ld_operation *operation, struct ld_compiler *compiler,
                    const struct ld_budget *budget, struct ld_workspace *workspace) {
    operation->cost.started = uv_hrtime();
    restrict_growth(operation, budget);
    ld_heap_set_ceiling(ceiling_for(operation, budget));
    ld_operation_run(operation, compiler, workspace);
    ld_heap_set_ceiling(budget->heap);
    if (workspace->width > USUAL_WIDTH && ld_heap_used() > budget->new_work / 2) {
        ld_workspace_shrink(workspace);
    }
    operation->cost.ended = uv_hrtime();
}

/* A reply waits for all of its request's rows, so waking the loop between two gains nothing. */
static bool share_a_reply(const struct ld_operation *done, const struct ld_operation *next) {
    return next != NULL && done->lane == LD_LANE_SAMPLE && done->request == next->request;
}

/* Hands in `done`, which may be NULL, and waits for the next operation. Returns NULL at the end. */
static struct ld_operation *exchange(struct ld_thread_pool *pool, struct ld_operation *done) {
    pthread_mutex_lock(&pool->lock);
    struct ld_operation *next = ld_operations_take(&pool->queued);
    bool wakes = done != NULL && !share_a_reply(done, next);
    if (done != NULL) {
        STAILQ_INSERT_TAIL(&pool->done, done, link);
    }
    pthread_mutex_unlock(&pool->lock);
    if (wakes) {
        ld_wakeup_send(pool->settings.wake);
    }
    if (next == NULL) {
        pthread_mutex_lock(&pool->lock);
        while ((next = ld_operations_take(&pool->queued)) == NULL && !pool->stopping) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
        }
        pthread_mutex_unlock(&pool->lock);
    }
    return next;
}

static void *work(void *context) {
    struct worker *worker = context;
    struct ld_thread_pool *pool = worker->pool;
    pthread_setname_np(pthread_self(), pool->settings.name);
    struct ld_operation *operation = NULL;
    while ((operation = exchange(pool, operation)) != NULL) {
        ld_run_metered(operation, pool->settings.compiler, pool->settings.budget,
                       &worker->workspace);
    }
    return NULL;
}

static bool add_worker(struct ld_thread_pool *pool, struct ld_error *error) {
    struct worker *worker = &pool->workers[pool->worker_count];
    worker->pool = pool;
    int status = ld_workspace_init(&worker->workspace, pool->settings.simd)
                     ? pthread_create(&worker->thread, NULL, work, worker)
                     : ENOMEM;
    if (status != 0) {
        ld_workspace_free(&worker->workspace);
        return LD_FAIL(error, LD_EXHAUSTED, "cannot start a thread: %s", uv_strerror(-status));
    }
    pool->worker_count++;
    return true;
}

struct ld_thread_pool *ld_pool_start(const struct ld_pool_settings *settings,
                                     struct ld_error *error) {
    struct ld_thread_pool *pool =
        calloc(1, sizeof *pool + settings->threads * sizeof *pool->workers);
    if (pool == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    pool->settings = *settings;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    STAILQ_INIT(&pool->queued);
    STAILQ_INIT(&pool->done);
    while (pool->worker_count < settings->threads) {
        if (!add_worker(pool, error)) {
            ld_pool_stop(pool);
            return NULL;
        }
    }
    return pool;
}

void ld_pool_stop(struct ld_thread_pool *pool) {
    if (pool == NULL) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_work);
    for (unsigned i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        ld_workspace_free(&pool->workers[i].workspace);
    }
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void ld_pool_submit(struct ld_thread_pool *pool, struct ld_operations *operations) {
    unsigned wanted = 0;
    for (const struct ld_operation *operation = STAILQ_FIRST(operations);
         operation != NULL && wanted < pool->worker_count;
         operation = STAILQ_NEXT(operation, link)) {
        wanted++;
    }
    if (wanted == 0) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(&pool->queued, operations);
    pthread_mutex_unlock(&pool->lock);
    while (wanted-- > 0) {
        pthread_cond_signal(&pool->has_work);
    }
}

void ld_pool_collect(struct ld_thread_pool *pool, struct ld_operations *done) {
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(done, &pool->done);
    pthread_mutex_unlock(&pool->lock);
}
