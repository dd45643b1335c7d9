/* The clock, and work on threads that can be waited for by it. */
#include <math.h>
#include <time.h>

#include "clients/c/platform/system.h"

#define LONGEST_WAIT 1e6

struct thread_job {
    struct ld_background_job base;
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool ended;
};

double ld_system_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static struct timespec after(double seconds) {
    double time = ld_system_now() + fmin(fmax(seconds, 0), LONGEST_WAIT);
    return (struct timespec){(time_t)time, (long)((time - floor(time)) * 1e9)};
}

void ld_system_sleep(double seconds) {
    struct timespec end = after(seconds);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

sigset_t ld_signals_block(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < LD_COUNT_OF(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

bool ld_thread_start(pthread_t *thread, void *(*run)(void *context), void *context) {
    sigset_t before = ld_signals_block();
    bool started = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void *run_job(void *context) {
    struct thread_job *job = context;
    job->work(job->context);
    pthread_mutex_lock(&job->mutex);
    job->ended = true;
    pthread_cond_signal(&job->changed);
    pthread_mutex_unlock(&job->mutex);
    return NULL;
}

static void free_job(struct thread_job *job) {
    pthread_cond_destroy(&job->changed);
    pthread_mutex_destroy(&job->mutex);
    free(job);
}

static bool join(struct ld_background_job *base, double seconds) {
    struct thread_job *job = (struct thread_job *)base;
    struct timespec deadline = after(seconds);
    pthread_mutex_lock(&job->mutex);
    while (!job->ended && seconds > 0 &&
           pthread_cond_timedwait(&job->changed, &job->mutex, &deadline) == 0) {
    }
    bool ended = job->ended;
    pthread_mutex_unlock(&job->mutex);
    if (ended) {
        pthread_join(job->thread, NULL);
        free_job(job);
    }
    return ended;
}

struct ld_background_job *ld_job_start(void (*work)(void *context), void *context) {
    struct thread_job *job = malloc(sizeof *job);
    if (job != NULL) {
        *job = (struct thread_job){.base.join = join, .work = work, .context = context};
        pthread_condattr_t attributes;
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        pthread_cond_init(&job->changed, &attributes);
        pthread_condattr_destroy(&attributes);
        pthread_mutex_init(&job->mutex, NULL);
        if (ld_thread_start(&job->thread, run_job, job)) {
            return &job->base;
        }
        free_job(job);
    }
    work(context);
    return NULL;
}
