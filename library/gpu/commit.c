#include "library/gpu/commit.h"

#include <math.h>
#include <time.h>

/* The driver has no wait with a timeout. */
#define POLL_NANOSECONDS 50000

void ld_pending_hand_over(logitd_pending *pending) {
    struct ld_error cause;
    if (pending->count > 0 && !pending->sampler->backend->submit(pending, &cause)) {
        ld_pending_fail(pending, &cause);
    }
}

static logitd_pending *oldest(const logitd_sampler *sampler) {
    return sampler->gpu == NULL ? NULL : STAILQ_FIRST(&sampler->gpu->uncommitted);
}

static void commit_oldest(logitd_sampler *sampler) {
    logitd_pending *pending = oldest(sampler);
    STAILQ_REMOVE_HEAD(&sampler->gpu->uncommitted, in_gpu);
    pending->is_on_gpu = false;
    struct ld_error cause;
    if (ld_cuda_wait(pending->gpu_step, &cause) != NULL) {
        ld_pending_hand_over(pending);
    } else {
        ld_pending_fail(pending, &cause);
    }
}

void ld_gpu_commit_finished(logitd_sampler *sampler) {
    while (oldest(sampler) != NULL && ld_cuda_is_done(oldest(sampler)->gpu_step)) {
        commit_oldest(sampler);
    }
}

void ld_gpu_commit_all(logitd_sampler *sampler) {
    while (oldest(sampler) != NULL) {
        commit_oldest(sampler);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Returns the seconds that are left. */
static double await_gpu(logitd_pending *pending, double seconds) {
    double deadline = now() + seconds;
    ld_gpu_commit_finished(pending->sampler);
    while (pending->is_on_gpu && now() < deadline) {
        if (isinf(seconds)) {
            commit_oldest(pending->sampler);
        } else {
            nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
            ld_gpu_commit_finished(pending->sampler);
        }
    }
    return fmax(deadline - now(), 0);
}

void ld_pending_await(logitd_pending *pending, double seconds) {
    seconds = pending->is_on_gpu ? await_gpu(pending, seconds) : seconds;
    if (!pending->is_on_gpu && pending->unanswered > 0) {
        pending->sampler->backend->wait(pending, seconds);
    }
}
