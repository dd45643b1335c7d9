#include "sampling/cuda/masks.h"

#include <stdatomic.h>

enum {
    /* About 2,000 masks of 128,256 tokens. It grows only for a step that needs a third of it. */
    BUDGET = 32 << 20,
    ALIGNMENT = 128,
};

/* What a mask's notes hold. */
enum {
    RING,
    PLACE,
    COUNTED_IN,
};

/* A mask may serve several devices, so these are unique in the process. */
static uint64_t new_number(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add(&last, 1) + 1;
}

static size_t size_of(const struct ld_cuda_mask *mask) {
    return (mask->word_count * sizeof *mask->bits + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

void ld_mask_ring_begin(struct ld_mask_ring *ring) {
    ring->step = new_number();
    ring->needed = 0;
}

void ld_mask_ring_count(struct ld_mask_ring *ring, struct ld_cuda_mask *mask) {
    if (mask != NULL && mask->notes[COUNTED_IN] != ring->step) {
        mask->notes[COUNTED_IN] = ring->step;
        ring->needed += size_of(mask);
    }
}

/* A step's new masks are adjacent, so that one copy brings them. Old ones that they might overwrite
 * count as lost already. */
bool ld_mask_ring_reserve(struct ld_mask_ring *ring, struct ld_device *device,
                          struct ld_error *error) {
    if (3 * ring->needed > ring->memory.size) {
        size_t size = 3 * ring->needed > BUDGET ? 3 * ring->needed : BUDGET;
        if (!ld_device_reserve(device, &ring->memory, size, 0, error)) {
            return false;
        }
        ring->identity = new_number();
        ring->end = ring->memory.size;
    }
    size_t size = ring->memory.size;
    if (ring->needed > 0 && ring->end % size + ring->needed > size) {
        ring->end += size - ring->end % size;
    }
    ring->first_new = ring->end;
    ring->oldest_safe = ring->end + ring->needed - size;
    return true;
}

const uint32_t *ld_mask_ring_place(struct ld_mask_ring *ring, struct ld_cuda_mask *mask) {
    if (mask == NULL) {
        return NULL;
    }
    if (mask->notes[RING] != ring->identity || mask->notes[PLACE] < ring->oldest_safe) {
        memcpy(ring->staging + (ring->end - ring->first_new), mask->bits,
               mask->word_count * sizeof *mask->bits);
        mask->notes[RING] = ring->identity;
        mask->notes[PLACE] = ring->end;
        ring->end += size_of(mask);
        ring->uploads++;
    }
    return ld_device_pointer(ring->memory.address + mask->notes[PLACE] % ring->memory.size);
}

bool ld_mask_ring_upload(struct ld_mask_ring *ring, const struct ld_device *device,
                         struct ld_error *error) {
    if (ring->end == ring->first_new ||
        ld_device_upload(device, ring->memory.address + ring->first_new % ring->memory.size,
                         ring->staging, ring->end - ring->first_new, error)) {
        return true;
    }
    ring->identity = new_number();
    return false;
}
