#include "clients/c/client/decode_plan.h"

#include "clients/c/client/link.h"
#include "sequence/mask_slots.h"

static void forget_reply(struct ld_stream_masks *masks) {
    while (masks->of_reply.count > 0) {
        ld_shared_mask_release(masks->of_reply.items[--masks->of_reply.count]);
    }
}

bool ld_stream_masks_take(struct ld_stream_masks *masks, const Logitd__V1__StreamResponse *response,
                          struct ld_error *error) {
    forget_reply(masks);
    if (!LD_ARRAY_RESERVE(&masks->of_reply, response->n_masks)) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < response->n_masks; i++) {
        const Logitd__V1__Mask *sent = response->masks[i];
        struct ld_shared_mask *mask = ld_held_masks_take(
            &masks->held, sent->slot, (struct ld_bytes){sent->bits.data, sent->bits.len});
        if (mask == NULL) {
            return sent->bits.len > 0 && sent->slot < LD_MASK_SLOTS
                       ? ld_out_of_memory(error)
                       : LD_FAIL(error, LD_UNAVAILABLE,
                                 "the service named a mask that it never sent");
        }
        masks->of_reply.items[masks->of_reply.count++] = ld_shared_mask_retain(mask);
    }
    return true;
}

void ld_stream_masks_clear(struct ld_stream_masks *masks) {
    forget_reply(masks);
    free(masks->of_reply.items);
    ld_held_masks_clear(&masks->held);
    *masks = (struct ld_stream_masks){0};
}

struct ld_shared_mask *ld_reply_mask(const struct ld_stream_masks *masks, uint32_t number) {
    return number == 0 || number > masks->of_reply.count ? NULL : masks->of_reply.items[number - 1];
}

static bool is_sound(const struct ld_stream_masks *masks, const Logitd__V1__Plan *plan) {
    size_t count = masks->of_reply.count;
    return plan->n_bias_tokens == plan->n_bias_values && plan->real_tokens <= count &&
           plan->early_mask <= count && plan->mask <= count;
}

static struct ld_shared_plan *decode_plan(const struct ld_stream_masks *masks,
                                          const Logitd__V1__Plan *plan) {
    struct ld_bias *biases = calloc(plan->n_bias_tokens + 1, sizeof *biases);
    for (size_t i = 0; biases != NULL && i < plan->n_bias_tokens; i++) {
        biases[i] = (struct ld_bias){(uint32_t)plan->bias_tokens[i], plan->bias_values[i]};
    }
    struct ld_shared_plan borrowed = {
        .settings = {.plan.penalties = {plan->repetition_penalty, plan->frequency_penalty,
                                        plan->presence_penalty, plan->adjusts_backwards},
                     .biases = biases,
                     .logprob_tokens = (const uint32_t *)plan->logprob_token_ids,
                     .prompt = (const uint32_t *)plan->prompt,
                     .bias_count = (uint32_t)plan->n_bias_tokens,
                     .logprob_token_count = (uint32_t)plan->n_logprob_token_ids,
                     .prompt_count = (uint32_t)plan->n_prompt},
        .masks_follow_tokens = plan->masks_follow_tokens,
        .min_tokens = plan->min_tokens,
        .real_tokens = ld_reply_mask(masks, plan->real_tokens),
        .early_mask = ld_reply_mask(masks, plan->early_mask),
        .mask = ld_reply_mask(masks, plan->mask)};
#define DECODE(name) borrowed.settings.plan.name = plan->name;
    LD_PLAN_FIELDS(DECODE)
    struct ld_shared_plan *shared = biases == NULL ? NULL : ld_shared_plan_copy(&borrowed);
    free(biases);
    return shared;
}

bool ld_reply_plan(const struct ld_stream_masks *masks, const Logitd__V1__CommandResult *result,
                   struct ld_plan_query *query, struct ld_error *error) {
    bool wants_plan = !query->request.masks_only;
    if (result->n_plan_masks > query->request.draft.count + 1 ||
        (wants_plan && (result->plan == NULL || !is_sound(masks, result->plan)))) {
        return LD_FAIL(error, LD_UNAVAILABLE, "the service sent a plan that makes no sense");
    }
    if (wants_plan && (query->plan = decode_plan(masks, result->plan)) == NULL) {
        return ld_out_of_memory(error);
    }
    for (; query->mask_count < result->n_plan_masks; query->mask_count++) {
        query->masks[query->mask_count] =
            ld_shared_mask_retain(ld_reply_mask(masks, result->plan_masks[query->mask_count]));
    }
    return true;
}
