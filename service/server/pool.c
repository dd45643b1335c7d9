#include "service/server/pool.h"

#include <pthread.h>

#include "service/batch/request.h"
#include "service/process/heap.h"

/* A workspace for wider rows than this is large, and is kept only while memory is plentiful. */
#define USUAL_WIDTH 300000
/* A stream may grow to this many times the room that is left in the heap. */
#define HELD_PER_FREE_BYTE 4
#define MOST_WOKEN 16 /* by one thread at a time */

struct worker {
    struct ld_thread_pool *pool;
    pthread_t thread;
    struct ld_workspace workspace;
    pthread_cond_t woken;
    bool idle;
    SLIST_ENTRY(worker) link;
};

struct ld_thread_pool {
    struct ld_pool_settings settings;
    pthread_mutex_t lock;
    struct ld_fair_queue queue;
    /* The last to fall idle is the first to be woken. Its caches are warm, and a spare thread that
     * is never needed never reserves a workspace. */
    SLIST_HEAD(, worker) idle;
    unsigned waking; /* those that have been woken, and have not yet looked at the queue */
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
    bool is_appended = done->action == LD_ACTION_ROW && done->step.appended;
    return next != NULL && (done->lane == LD_LANE_SAMPLE || is_appended) &&
           done->request == next->request;
}

/* Unlocks, and wakes idle threads until `wanted` are on their way, if there is work to start. A
 * thread that takes work asks for one more, so in the end as many run as the queue has use for. */
static void unlock_and_wake(struct ld_thread_pool *pool, unsigned wanted) {
    struct worker *woken[MOST_WOKEN];
    size_t count = 0;
    bool ready = pool->waking < wanted && ld_fair_queue_is_ready(&pool->queue);
    while (ready && pool->waking < wanted && count < MOST_WOKEN && !SLIST_EMPTY(&pool->idle)) {
        woken[count] = SLIST_FIRST(&pool->idle);
        woken[count++]->idle = false;
        SLIST_REMOVE_HEAD(&pool->idle, link);
        pool->waking++;
    }
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < count; i++) {
        pthread_cond_signal(&woken[i]->woken);
    }
}

/* Returns NULL at the end. */
static struct ld_operation *await_work(struct worker *worker) {
    struct ld_thread_pool *pool = worker->pool;
    struct ld_operation *next;
    pthread_mutex_lock(&pool->lock);
    while ((next = ld_fair_queue_take(&pool->queue)) == NULL && !pool->stopping) {
        worker->idle = true;
        SLIST_INSERT_HEAD(&pool->idle, worker, link);
        while (worker->idle && !pool->stopping) {
            pthread_cond_wait(&worker->woken, &pool->lock);
        }
        pool->waking -= !worker->idle;
    }
    unlock_and_wake(pool, 1);
    return next;
}

/* Hands in what has run, and returns the next operation if there is one to start at once. */
static struct ld_operation *exchange(struct ld_thread_pool *pool, struct ld_operation *done) {
    pthread_mutex_lock(&pool->lock);
    ld_fair_queue_finish(&pool->queue, done);
    struct ld_operation *next = ld_fair_queue_take(&pool->queue);
    bool wakes_loop = !share_a_reply(done, next);
    STAILQ_INSERT_TAIL(&pool->done, done, link);
    unlock_and_wake(pool, 1);
    if (wakes_loop) {
        ld_wakeup_send(pool->settings.wake);
    }
    return next;
}

static void *work(void *context) {
    struct worker *worker = context;
    struct ld_thread_pool *pool = worker->pool;
    pthread_setname_np(pthread_self(), pool->settings.name);
    struct ld_operation *operation = NULL;
    while (operation != NULL || (operation = await_work(worker)) != NULL) {
        ld_run_metered(operation, pool->settings.compiler, pool->settings.budget,
                       &worker->workspace);
        operation = exchange(pool, operation);
    }
    return NULL;
}

static bool add_worker(struct ld_thread_pool *pool, struct ld_error *error) {
    struct worker *worker = &pool->workers[pool->worker_count];
    worker->pool = pool;
    pthread_cond_init(&worker->woken, NULL);
    int status = ld_workspace_init(&worker->workspace, pool->settings.simd)
                     ? pthread_create(&worker->thread, NULL, work, worker)
                     : ENOMEM;
    if (status != 0) {
        ld_workspace_free(&worker->workspace);
        pthread_cond_destroy(&worker->woken);
        return LD_FAIL(error, LD_EXHAUSTED, "cannot start a thread: %s", uv_strerror(-status));
    }
    pool->worker_count++;
    return true;
}

struct ld_thread_pool *ld_pool_start(const struct ld_pool_settings *settings,
                                     struct ld_error *error) {
    unsigned count = settings->threads.usual + settings->threads.spare;
    struct ld_thread_pool *pool = calloc(1, sizeof *pool + count * sizeof *pool->workers);
    if (pool == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    pool->settings = *settings;
    pthread_mutex_init(&pool->lock, NULL);
    ld_fair_queue_init(&pool->queue, settings->threads);
    STAILQ_INIT(&pool->done);
    while (pool->worker_count < count) {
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
    for (unsigned i = 0; i < pool->worker_count; i++) {
        pthread_cond_signal(&pool->workers[i].woken);
        pthread_join(pool->workers[i].thread, NULL);
    }
    for (unsigned i = 0; i < pool->worker_count; i++) {
        pthread_cond_destroy(&pool->workers[i].woken);
        ld_workspace_free(&pool->workers[i].workspace);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void ld_pool_submit(struct ld_thread_pool *pool, struct ld_operations *operations) {
    if (STAILQ_EMPTY(operations)) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    unsigned count = 0;
    for (struct ld_operation *operation; (operation = ld_operations_take(operations)) != NULL;
         count++) {
        ld_fair_queue_add(&pool->queue, operation);
    }
    const struct ld_fair_queue *queue = &pool->queue;
    unsigned room =
        queue->running < queue->threads.costly ? queue->threads.costly - queue->running : 1;
    unlock_and_wake(pool, count < room ? count : room);
}

void ld_pool_collect(struct ld_thread_pool *pool, struct ld_operations *done) {
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(done, &pool->done);
    pthread_mutex_unlock(&pool->lock);
}
