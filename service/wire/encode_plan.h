/* Plans, and the masks that a reply's plans and rows name. */
#pragma once

#include "sequence/mask_slots.h"
#include "sequence/step.h"
#include "service/wire/encoder.h"

struct ld_reply_masks {
    struct ld_encoder *encoder;
    struct ld_mask_slots *slots;          /* the stream's */
    Logitd__V1__StreamResponse *response; /* has room for them all */
};

/* At least as many as an answer adds to its reply. */
size_t ld_count_masks(const struct ld_answer *answer);

/* Adds a mask to the reply, and returns the number that names it. */
uint32_t ld_encode_mask(const struct ld_reply_masks *masks, const struct ld_keyed_mask *mask);

/* Adds the answer's plan and masks, if it has any. */
void ld_encode_plan(const struct ld_reply_masks *masks, const struct ld_answer *answer,
                    Logitd__V1__CommandResult *result);
