/* The plans and masks that a backend hands over for a GPU to draw by. Both are shared, and counted.
 */
#pragma once

#include "base/arena.h"
#include "sampling/cuda/sampler.h"
#include "sequence/limits.h"
#include "sequence/sequence.h"

struct ld_shared_mask {
    size_t references;
    struct ld_cuda_mask *mask;
};

/* Both take NULL too. */
struct ld_shared_mask *ld_shared_mask_retain(struct ld_shared_mask *mask);
void ld_shared_mask_release(struct ld_shared_mask *mask);

/* The receiving side of sequence/mask_slots.h. All zeros has every slot empty. */
struct ld_held_masks {
    struct ld_shared_mask **slots;
};

/* Puts a copy of the bits in the slot, unless there are none, and returns what it then holds. That
 * is NULL if it is empty or out of range, or if memory runs out. */
struct ld_shared_mask *ld_held_masks_take(struct ld_held_masks *held, uint32_t slot,
                                          struct ld_bytes bits);
void ld_held_masks_clear(struct ld_held_masks *held);

/* Its masks are NULL for every token. */
struct ld_shared_plan {
    size_t references;
    struct ld_arena arena; /* holds the settings' lists */
    struct ld_cuda_settings settings;
    bool masks_follow_tokens;
    uint32_t min_tokens;
    struct ld_shared_mask *real_tokens;
    struct ld_shared_mask *early_mask;
    struct ld_shared_mask *mask;
};

/* Copies one whose lists and masks are borrowed. Returns NULL when memory runs out. */
struct ld_shared_plan *ld_shared_plan_copy(const struct ld_shared_plan *plan);
/* Takes NULL too. */
void ld_shared_plan_release(struct ld_shared_plan *plan);

/* What a backend is asked of one sequence, which has no unanswered row, and its answer. That stays
 * empty if the sequence refuses. */
struct ld_plan_query {
    struct logitd_sequence *sequence;
    struct ld_plan_request request;
    bool is_answered;

    struct ld_shared_plan *plan;
    struct ld_shared_mask *masks[LD_MAX_PLANNED_DRAFT + 1];
    size_t mask_count;
};

/* Drops the references of its answer. */
void ld_plan_query_clear(struct ld_plan_query *query);
