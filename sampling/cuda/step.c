#include "sampling/cuda/step.h"

/* Freeing pinned memory waits for the GPU. So a step that is too small is kept, and sizes are
 * powers of two, which bounds what such steps waste. */
#define SMALLEST_STEP ((size_t)1 << 18)

static bool has_ended(const struct ld_cuda_step *step) {
    return step->device->driver.cuEventQuery(step->done) != LD_CUDA_ERROR_NOT_READY;
}

static void free_step(struct ld_cuda_step *step) {
    const struct ld_driver *driver = &step->device->driver;
    if (step->done != NULL) {
        driver->cuEventSynchronize(step->done);
        driver->cuEventDestroy(step->done);
    }
    if (step->memory != NULL) {
        driver->cuMemFreeHost(step->memory);
    }
    if (step->jobs != 0) {
        driver->cuMemFree(step->jobs);
    }
    free(step);
}

static struct ld_cuda_step *new_step(struct ld_device *device, size_t size, uint32_t jobs,
                                     struct ld_error *error) {
    struct ld_cuda_step *step = malloc(sizeof *step);
    if (step == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *step = (struct ld_cuda_step){
        .device = device, .size = SMALLEST_STEP, .job_room = LD_LAUNCH_ROWS, .is_released = true};
    while (step->size < size) {
        step->size *= 2;
    }
    while (step->job_room < jobs) {
        step->job_room *= 2;
    }
    /* A thread that waits sleeps, since the wait often lasts a whole forward pass. */
    unsigned flags = LD_CU_EVENT_BLOCKING_SYNC | LD_CU_EVENT_DISABLE_TIMING;
    if (!LD_CUDA_CALL(device, cuEventCreate(&step->done, flags), "make an event", error) ||
        !LD_CUDA_CALL(
            device,
            cuMemHostAlloc((void **)&step->memory, step->size, LD_CU_MEMHOSTALLOC_DEVICEMAP),
            "allocate pinned memory", error) ||
        !LD_CUDA_CALL(device, cuMemAlloc(&step->jobs, step->job_room * sizeof(struct ld_job)),
                      "allocate GPU memory", error)) {
        free_step(step);
        return NULL;
    }
    device->allocations++;
    return step;
}

struct ld_cuda_step *ld_cuda_steps_take(struct ld_cuda_steps *steps, struct ld_device *device,
                                        size_t size, uint32_t jobs, struct ld_error *error) {
    struct ld_cuda_step *step;
    SLIST_FOREACH(step, steps, link) {
        if (step->is_released && step->size >= size && step->job_room >= jobs && has_ended(step)) {
            return step;
        }
    }
    step = new_step(device, size, jobs, error);
    if (step != NULL) {
        SLIST_INSERT_HEAD(steps, step, link);
    }
    return step;
}

void ld_cuda_steps_free(struct ld_cuda_steps *steps) {
    for (struct ld_cuda_step *step; (step = SLIST_FIRST(steps)) != NULL;) {
        SLIST_REMOVE_HEAD(steps, link);
        free_step(step);
    }
}

bool ld_cuda_is_done(const struct ld_cuda_step *step) {
    struct ld_error unreported;
    if (!ld_device_enter(step->device, &unreported)) {
        return true;
    }
    bool ended = has_ended(step);
    ld_device_leave(step->device);
    return ended;
}

const struct ld_row_outcome *ld_cuda_wait(const struct ld_cuda_step *step, struct ld_error *error) {
    if (!ld_device_enter(step->device, error)) {
        return NULL;
    }
    bool ran = LD_CUDA_CALL(step->device, cuEventSynchronize(step->done),
                            "finish the step on the GPU", error);
    ld_device_leave(step->device);
    return ran ? ld_cuda_outcomes(step) : NULL;
}

const struct ld_row_outcome *ld_cuda_outcomes(const struct ld_cuda_step *step) {
    return (const struct ld_row_outcome *)step->memory;
}

/* The row's place holds 0, so its low half is all that a 64-bit token needs. */
bool ld_cuda_put_token(struct ld_cuda_step *step, uint32_t row, uint32_t token,
                       struct ld_error *error) {
    const struct ld_device *device = step->device;
    const struct ld_cuda_batch *batch = &step->batch;
    uint32_t *pinned = &((struct ld_row_outcome *)step->memory)[row].token;
    ld_address place = ld_address_of(batch->tokens) + (size_t)row * batch->token_size;
    if (!ld_device_enter(device, error)) {
        return false;
    }
    *pinned = token;
    bool put =
        LD_CUDA_CALL(device, cuMemcpyHtoDAsync(place, pinned, sizeof *pinned, batch->stream),
                     "copy a token to the GPU", error) &&
        LD_CUDA_CALL(device, cuEventRecord(step->done, batch->stream), "record an event", error);
    ld_device_leave(device);
    return put;
}

void ld_cuda_release(struct ld_cuda_step *step) {
    step->is_released = true;
}
