#include "library/gpu/commit.h"

#include <math.h>
#include <time.h>

/* The driver has no wait with a timeout. */
#define POLL_NANOSECONDS 50000

static logitd_pending *oldest(const logitd_sampler *sampler) {
    return sampler->gpu == NULL ? NULL : STAILQ_FIRST(&sampler->gpu->uncommitted);
}

static void commit_oldest(logitd_sampler *sampler) {
    logitd_pending *pending = oldest(sampler);
    STAILQ_REMOVE_HEAD(&sampler->gpu->uncommitted, in_gpu);
    pending->is_on_gpu = false;
    struct ld_error cause;
    bool has_run = ld_cuda_wait(pending->gpu_step, &cause) != NULL;
    /* Someone may be waiting for the travelling rows, to write their tokens. */
    logitd_pending *parts[] = {pending->travelling, pending};
    for (size_t i = 0; i < LD_COUNT_OF(parts); i++) {
        if (parts[i] != NULL && parts[i]->count > 0 &&
            !(has_run && sampler->backend->submit(parts[i], &cause))) {
            ld_pending_fail(parts[i], &cause);
        }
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

static void await_gpu(logitd_pending *pending, double deadline) {
    ld_gpu_commit_finished(pending->sampler);
    while (pending->is_on_gpu && now() < deadline) {
        if (isinf(deadline)) {
            commit_oldest(pending->sampler);
        } else {
            nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
            ld_gpu_commit_finished(pending->sampler);
        }
    }
}

static void await_backend(logitd_pending *pending, double seconds) {
    if (pending != NULL && pending->unanswered > 0) {
        pending->sampler->backend->wait(pending, fmax(seconds, 0));
    }
}

void ld_pending_await(logitd_pending *pending, double seconds) {
    if (pending->gpu_step == NULL) {
        await_backend(pending, seconds);
        return;
    }
    double deadline = now() + seconds;
    await_gpu(pending, deadline);
    if (!pending->is_on_gpu) {
        await_backend(pending->travelling, deadline - now());
        await_backend(pending, deadline - now());
    }
}
