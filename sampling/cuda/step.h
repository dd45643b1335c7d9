/* The memory and the event of a step, which are used again once it is released and done. */
#pragma once

#include <sys/queue.h>

#include "sampling/cuda/device.h"
#include "sampling/cuda/sampler.h"

struct ld_cuda_step {
    const struct ld_device *device;
    ld_cuda_event done;
    uint8_t *memory; /* starts with the outcomes */
    size_t size;
    ld_address jobs; /* on the device */
    uint32_t job_room;
    bool is_released;
    struct ld_cuda_batch batch; /* without its rows */
    SLIST_ENTRY(ld_cuda_step) link;
};

SLIST_HEAD(ld_cuda_steps, ld_cuda_step);

/* Returns one with `size` pinned bytes and room for the jobs, which stays marked as released; or
 * NULL. */
struct ld_cuda_step *ld_cuda_steps_take(struct ld_cuda_steps *steps, struct ld_device *device,
                                        size_t size, uint32_t jobs, struct ld_error *error);
/* Waits for them all. */
void ld_cuda_steps_free(struct ld_cuda_steps *steps);
