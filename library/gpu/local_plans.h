/* Turns the plans and masks of sequences in this process into shared ones. Equal masks become one,
 * so that the GPU gets each once. */
#pragma once

#include "library/gpu/plans.h"
#include "sequence/mask_slots.h"

/* All zeros is an empty one. */
struct ld_local_masks {
    struct ld_mask_slots slots;
    struct ld_held_masks held;
};

void ld_local_masks_free(struct ld_local_masks *masks);

/* Returns a reference, or NULL when memory runs out. */
struct ld_shared_mask *ld_local_mask(struct ld_local_masks *masks,
                                     const struct ld_keyed_mask *mask);

/* Fills in the query's answer. False when memory runs out. */
bool ld_local_plan(struct ld_local_masks *masks, const struct ld_answer *answer,
                   struct ld_plan_query *query);
