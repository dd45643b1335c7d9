#include "library/gpu/local_plans.h"

void ld_local_masks_free(struct ld_local_masks *masks) {
    free(masks->slots.entries);
    ld_held_masks_clear(&masks->held);
}

struct ld_shared_mask *ld_local_mask(struct ld_local_masks *masks,
                                     const struct ld_keyed_mask *mask) {
    struct ld_mask_slot slot;
    if (!ld_mask_slots_assign(&masks->slots, mask, &slot)) {
        return NULL;
    }
    struct ld_bytes bits = {(const uint8_t *)mask->bits, mask->word_count * sizeof *mask->bits};
    struct ld_shared_mask *held =
        slot.is_new ? NULL : ld_held_masks_take(&masks->held, slot.number, (struct ld_bytes){0});
    return ld_shared_mask_retain(
        held != NULL ? held : ld_held_masks_take(&masks->held, slot.number, bits));
}

static bool share_unless_all(struct ld_local_masks *masks, const struct ld_keyed_mask *mask,
                             struct ld_shared_mask **shared) {
    *shared = mask->bits == NULL ? NULL : ld_local_mask(masks, mask);
    return mask->bits == NULL || *shared != NULL;
}

static struct ld_shared_plan *share_plan(struct ld_local_masks *masks,
                                         const struct ld_sequence_plan *plan) {
    struct ld_shared_plan borrowed = {
        .settings = {.plan = plan->settings,
                     .biases = plan->biases.items,
                     .logprob_tokens = plan->logprob_tokens.items,
                     .prompt = plan->prompt.items,
                     .bias_count = (uint32_t)plan->biases.count,
                     .logprob_token_count = (uint32_t)plan->logprob_tokens.count,
                     .prompt_count = (uint32_t)plan->prompt.count},
        .masks_follow_tokens = plan->masks_follow_tokens,
        .min_tokens = plan->min_tokens};
    struct ld_shared_plan *shared =
        share_unless_all(masks, &plan->real_tokens, &borrowed.real_tokens) &&
                share_unless_all(masks, &plan->early_mask, &borrowed.early_mask) &&
                share_unless_all(masks, &plan->mask, &borrowed.mask)
            ? ld_shared_plan_copy(&borrowed)
            : NULL;
    ld_shared_mask_release(borrowed.real_tokens);
    ld_shared_mask_release(borrowed.early_mask);
    ld_shared_mask_release(borrowed.mask);
    return shared;
}

bool ld_local_plan(struct ld_local_masks *masks, const struct ld_answer *answer,
                   struct ld_plan_query *query) {
    for (; query->mask_count < answer->plan_masks.count; query->mask_count++) {
        query->masks[query->mask_count] =
            ld_local_mask(masks, &answer->plan_masks.items[query->mask_count]);
        if (query->masks[query->mask_count] == NULL) {
            return false;
        }
    }
    query->plan = answer->plan == NULL ? NULL : share_plan(masks, answer->plan);
    return answer->plan == NULL || query->plan != NULL;
}
