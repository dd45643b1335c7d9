/* The plans and masks in the service's replies. */
#pragma once

#include "library/gpu/plans.h"
#include "logitd/v1/sampler.pb-c.h"

/* All zeros is that of a new stream. */
struct ld_stream_masks {
    struct ld_held_masks held;
    LD_ARRAY(struct ld_shared_mask *) of_reply; /* references to those of the last */
};

/* Takes in a reply's masks, whether or not what names them is still wanted. */
bool ld_stream_masks_take(struct ld_stream_masks *masks, const Logitd__V1__StreamResponse *response,
                          struct ld_error *error);
void ld_stream_masks_clear(struct ld_stream_masks *masks);

/* The last reply's mask of that number, or NULL if there is none. */
struct ld_shared_mask *ld_reply_mask(const struct ld_stream_masks *masks, uint32_t number);

/* Fills in the query's answer from the result of its GetPlan. */
bool ld_reply_plan(const struct ld_stream_masks *masks, const Logitd__V1__CommandResult *result,
                   struct ld_plan_query *query, struct ld_error *error);
