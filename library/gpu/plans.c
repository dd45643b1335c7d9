#include "library/gpu/plans.h"

#include "sequence/mask_slots.h"

struct ld_shared_mask *ld_shared_mask_retain(struct ld_shared_mask *mask) {
    if (mask != NULL) {
        mask->references++;
    }
    return mask;
}

void ld_shared_mask_release(struct ld_shared_mask *mask) {
    if (mask != NULL && --mask->references == 0) {
        free(mask);
    }
}

static struct ld_shared_mask *new_mask(struct ld_bytes bits) {
    struct ld_shared_mask *shared = malloc(sizeof *shared + sizeof *shared->mask + bits.size);
    if (shared != NULL) {
        *shared = (struct ld_shared_mask){1, (struct ld_cuda_mask *)(shared + 1)};
        *shared->mask =
            (struct ld_cuda_mask){.word_count = (uint32_t)(bits.size / sizeof(uint32_t))};
        memcpy(shared->mask->bits, bits.data, bits.size);
    }
    return shared;
}

struct ld_shared_mask *ld_held_masks_take(struct ld_held_masks *held, uint32_t slot,
                                          struct ld_bytes bits) {
    if (held->slots == NULL) {
        held->slots = calloc(LD_MASK_SLOTS, sizeof *held->slots);
    }
    if (held->slots == NULL || slot >= LD_MASK_SLOTS) {
        return NULL;
    }
    if (bits.size > 0) {
        ld_shared_mask_release(held->slots[slot]);
        held->slots[slot] = new_mask(bits);
    }
    return held->slots[slot];
}

void ld_held_masks_clear(struct ld_held_masks *held) {
    for (size_t slot = 0; held->slots != NULL && slot < LD_MASK_SLOTS; slot++) {
        ld_shared_mask_release(held->slots[slot]);
    }
    free(held->slots);
    held->slots = NULL;
}

#define COPY_LIST(arena, list, count) ((list) = ld_arena_copy(arena, list, count, sizeof *(list)))

struct ld_shared_plan *ld_shared_plan_copy(const struct ld_shared_plan *plan) {
    struct ld_shared_plan *copy = malloc(sizeof *copy);
    if (copy == NULL) {
        return NULL;
    }
    *copy = (struct ld_shared_plan){.references = 1,
                                    .settings = plan->settings,
                                    .masks_follow_tokens = plan->masks_follow_tokens,
                                    .min_tokens = plan->min_tokens,
                                    .real_tokens = ld_shared_mask_retain(plan->real_tokens),
                                    .early_mask = ld_shared_mask_retain(plan->early_mask),
                                    .mask = ld_shared_mask_retain(plan->mask)};
    struct ld_cuda_settings *settings = &copy->settings;
    if (COPY_LIST(&copy->arena, settings->biases, settings->bias_count) == NULL ||
        COPY_LIST(&copy->arena, settings->logprob_tokens, settings->logprob_token_count) == NULL ||
        COPY_LIST(&copy->arena, settings->prompt, settings->prompt_count) == NULL) {
        ld_shared_plan_release(copy);
        return NULL;
    }
    return copy;
}

void ld_shared_plan_release(struct ld_shared_plan *plan) {
    if (plan != NULL && --plan->references == 0) {
        ld_shared_mask_release(plan->real_tokens);
        ld_shared_mask_release(plan->early_mask);
        ld_shared_mask_release(plan->mask);
        ld_arena_free(&plan->arena);
        free(plan);
    }
}

void ld_plan_query_clear(struct ld_plan_query *query) {
    ld_shared_plan_release(query->plan);
    query->plan = NULL;
    while (query->mask_count > 0) {
        ld_shared_mask_release(query->masks[--query->mask_count]);
    }
}
