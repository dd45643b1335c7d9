/* The masks that a device holds. They lie in a ring, where new ones overwrite the oldest. The
 * stream's order makes that safe, so nothing is counted or locked. */
#pragma once

#include "sampling/cuda/device.h"
#include "sampling/cuda/sampler.h"

/* All zeros is an empty one. Places count on through every lap. */
struct ld_mask_ring {
    struct ld_device_memory memory;
    uint64_t identity; /* changes when what it held is lost */
    uint64_t end;      /* the place of the next mask */
    uint64_t uploads;

    /* Of the step being submitted. */
    uint64_t step;
    size_t needed; /* by its masks, new or not */
    uint64_t oldest_safe;
    uint64_t first_new;
    uint8_t *staging;
};

/* A step calls these in order: `count` and `place` for each mask, the others once. They take NULL
 * for a mask. */
void ld_mask_ring_begin(struct ld_mask_ring *ring);
void ld_mask_ring_count(struct ld_mask_ring *ring, struct ld_cuda_mask *mask);
bool ld_mask_ring_reserve(struct ld_mask_ring *ring, struct ld_device *device,
                          struct ld_error *error);
/* Returns its address on the device. New masks go to `staging`, which has room for `needed`. */
const uint32_t *ld_mask_ring_place(struct ld_mask_ring *ring, struct ld_cuda_mask *mask);
bool ld_mask_ring_upload(struct ld_mask_ring *ring, const struct ld_device *device,
                         struct ld_error *error);
