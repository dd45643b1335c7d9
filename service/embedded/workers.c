#include "service/embedded/workers.h"

#include <pthread.h>
#include <signal.h>

#include "service/batch/fair_queue.h"

/* In the order of their priority. Each has threads of its own, so none queues behind a slower. */
enum work_kind {
    AWAITED, /* a reply waits for it */
    AHEAD,   /* a mask for a row that has not come yet */
    COMPILE,
    KIND_COUNT,
};

enum {
    /* How many others a thread wakes when it takes an operation and leaves some. */
    FAN_OUT = 2,
};

struct work_queue {
    struct ld_operations waiting;
    unsigned count;
    unsigned running;
    unsigned limit; /* on `running` */
};

struct worker_thread {
    struct ld_workers *workers;
    pthread_t thread;
    struct ld_workspace workspace;
    pthread_cond_t woken;
    bool idle;
    SLIST_ENTRY(worker_thread) link;
};

struct ld_workers {
    struct ld_compiler *compiler;
    struct ld_workspace workspace; /* the owner's */
    pthread_mutex_t lock;
    pthread_cond_t changed; /* for the owner */
    struct work_queue queues[KIND_COUNT];
    struct ld_operations done;
    SLIST_HEAD(, worker_thread)
    idle;            /* the last to fall idle has the warmest caches, and is first */
    unsigned waking; /* those that have been woken, and have not looked at the queues */
    bool owner_woken;
    bool stopping;
    unsigned count;
    unsigned most;
    struct worker_thread members[];
};

static enum work_kind kind_of(const struct ld_operation *operation) {
    if (operation->lane == LD_LANE_COMPILE) {
        return COMPILE;
    }
    return operation->request == NULL ? AHEAD : AWAITED;
}

static unsigned startable(const struct work_queue *queue) {
    unsigned room = queue->limit - queue->running;
    return queue->count < room ? queue->count : room;
}

/* From the kinds up to `last`. Returns NULL if none may start. */
static struct ld_operation *take(struct ld_workers *workers, enum work_kind last) {
    for (struct work_queue *queue = workers->queues; queue <= &workers->queues[last]; queue++) {
        if (startable(queue) > 0) {
            queue->count--;
            queue->running++;
            return ld_operations_take(&queue->waiting);
        }
    }
    return NULL;
}

static void *serve(void *context);

static bool start_worker(struct ld_workers *workers) {
    struct worker_thread *worker = &workers->members[workers->count];
    *worker = (struct worker_thread){.workers = workers, .woken = PTHREAD_COND_INITIALIZER};
    /* Signals are for the threads of the program that this is embedded in. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = ld_workspace_init(&worker->workspace, workers->workspace.simd) &&
                   pthread_create(&worker->thread, NULL, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started) {
        ld_workspace_free(&worker->workspace);
    }
    workers->count += started;
    workers->waking += started;
    return started;
}

/* Without room for another thread, the work waits for those that there are. */
static void call_for_help(struct ld_workers *workers) {
    unsigned wanted = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        wanted += startable(&workers->queues[kind]);
    }
    while (workers->waking < wanted && workers->waking < FAN_OUT) {
        struct worker_thread *worker = SLIST_FIRST(&workers->idle);
        if (worker != NULL) {
            SLIST_REMOVE_HEAD(&workers->idle, link);
            worker->idle = false;
            workers->waking++;
            pthread_cond_signal(&worker->woken);
        } else if (workers->count == workers->most || !start_worker(workers)) {
            return;
        }
    }
}

/* The lock is held before and after. */
static void run(struct ld_workers *workers, struct ld_operation *operation,
                struct ld_workspace *workspace) {
    call_for_help(workers);
    pthread_mutex_unlock(&workers->lock);
    ld_operation_run(operation, workers->compiler, workspace);
    pthread_mutex_lock(&workers->lock);
    workers->queues[kind_of(operation)].running--;
    STAILQ_INSERT_TAIL(&workers->done, operation, link);
}

static void *serve(void *context) {
    struct worker_thread *worker = context;
    struct ld_workers *workers = worker->workers;
    pthread_setname_np(pthread_self(), "logitd-worker");
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        workers->waking--;
        for (struct ld_operation *next; (next = take(workers, COMPILE)) != NULL;) {
            run(workers, next, &worker->workspace);
            pthread_cond_signal(&workers->changed);
        }
        worker->idle = true;
        SLIST_INSERT_HEAD(&workers->idle, worker, link);
        while (worker->idle && !workers->stopping) {
            pthread_cond_wait(&worker->woken, &workers->lock);
        }
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

struct ld_workers *ld_workers_new(unsigned threads, struct ld_compiler *compiler,
                                  struct ld_error *error) {
    unsigned compiling = ld_thread_counts_for(LD_LANE_COMPILE, threads).usual;
    unsigned limits[KIND_COUNT] = {[AWAITED] = threads, [AHEAD] = threads, [COMPILE] = compiling};
    unsigned most = 2 * threads + compiling;
    struct ld_workers *workers = calloc(1, sizeof *workers + most * sizeof *workers->members);
    if (workers == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    workers->compiler = compiler;
    workers->most = most;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->changed, NULL);
    STAILQ_INIT(&workers->done);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        STAILQ_INIT(&workers->queues[kind].waiting);
        workers->queues[kind].limit = limits[kind];
    }
    /* With one thread for certain, all work gets done. */
    pthread_mutex_lock(&workers->lock);
    bool started = ld_workspace_init(&workers->workspace, ld_simd_best()) && start_worker(workers);
    pthread_mutex_unlock(&workers->lock);
    if (!started) {
        ld_workers_free(workers);
        ld_error_set(error, LD_EXHAUSTED, "cannot start a thread");
        return NULL;
    }
    return workers;
}

void ld_workers_free(struct ld_workers *workers) {
    if (workers == NULL) {
        return;
    }
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_mutex_unlock(&workers->lock);
    for (struct worker_thread *each = workers->members; each < workers->members + workers->count;
         each++) {
        pthread_cond_signal(&each->woken);
        pthread_join(each->thread, NULL);
        pthread_cond_destroy(&each->woken);
        ld_workspace_free(&each->workspace);
    }
    ld_workspace_free(&workers->workspace);
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void ld_workers_add(struct ld_workers *workers, struct ld_batch *batch) {
    pthread_mutex_lock(&workers->lock);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        for (struct ld_operation *next; (next = ld_operations_take(&batch->lanes[lane])) != NULL;) {
            struct work_queue *queue = &workers->queues[kind_of(next)];
            STAILQ_INSERT_TAIL(&queue->waiting, next, link);
            queue->count++;
        }
    }
    pthread_mutex_unlock(&workers->lock);
}

void ld_workers_hand_over(struct ld_workers *workers) {
    pthread_mutex_lock(&workers->lock);
    call_for_help(workers);
    pthread_mutex_unlock(&workers->lock);
}

/* A reply waits for all of its request's rows, so handing them back one by one gains nothing. */
static void run_request(struct ld_workers *workers) {
    struct work_queue *queue = &workers->queues[AWAITED];
    const struct ld_request *request = STAILQ_FIRST(&queue->waiting)->request;
    while (!workers->owner_woken && startable(queue) > 0 &&
           STAILQ_FIRST(&queue->waiting)->request == request) {
        run(workers, take(workers, AWAITED), &workers->workspace);
    }
}

static bool wait_for_change(struct ld_workers *workers, const struct timespec *deadline) {
    if (deadline == NULL) {
        return pthread_cond_wait(&workers->changed, &workers->lock) == 0;
    }
    return pthread_cond_clockwait(&workers->changed, &workers->lock, CLOCK_MONOTONIC, deadline) ==
           0;
}

bool ld_workers_work(struct ld_workers *workers, const struct timespec *deadline,
                     struct ld_operations *done) {
    pthread_mutex_lock(&workers->lock);
    bool in_time = true;
    while (STAILQ_EMPTY(&workers->done) && !workers->owner_woken && in_time) {
        if (startable(&workers->queues[AWAITED]) > 0) {
            run_request(workers);
        } else {
            call_for_help(workers);
            in_time = wait_for_change(workers, deadline);
        }
    }
    bool goes_on = in_time && !workers->owner_woken;
    workers->owner_woken = false;
    STAILQ_CONCAT(done, &workers->done);
    pthread_mutex_unlock(&workers->lock);
    return goes_on;
}

void ld_workers_wake(struct ld_workers *workers) {
    pthread_mutex_lock(&workers->lock);
    workers->owner_woken = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->changed);
}
