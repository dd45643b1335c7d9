#include "service/wire/encode_plan.h"

#include "service/wire/unpack.h"

size_t ld_count_masks(const struct ld_answer *answer) {
    return answer->plan_masks.count + (answer->plan == NULL ? 0 : 3);
}

uint32_t ld_encode_mask(const struct ld_reply_masks *masks, const struct ld_keyed_mask *mask) {
    if (mask->bits == NULL) {
        return 0;
    }
    Logitd__V1__Mask *encoded = ld_new_message(masks->encoder, &logitd__v1__mask__descriptor);
    struct ld_mask_slot slot;
    if (encoded == NULL || !ld_mask_slots_assign(masks->slots, mask, &slot)) {
        masks->encoder->failed = true;
        return 0;
    }
    encoded->slot = slot.number;
    if (slot.is_new) {
        encoded->bits =
            ld_bytes_to_wire((const uint8_t *)mask->bits, mask->word_count * sizeof *mask->bits);
    }
    masks->response->masks[masks->response->n_masks++] = encoded;
    return (uint32_t)masks->response->n_masks;
}

static void encode_biases(struct ld_encoder *encoder, const struct ld_sequence_plan *plan,
                          Logitd__V1__Plan *encoded) {
    LD_ALLOCATE(encoder, encoded->bias_tokens, plan->biases.count);
    LD_ALLOCATE(encoder, encoded->bias_values, plan->biases.count);
    for (size_t i = 0; !encoder->failed && i < plan->biases.count; i++) {
        encoded->bias_tokens[encoded->n_bias_tokens++] = (int32_t)plan->biases.items[i].token;
        encoded->bias_values[encoded->n_bias_values++] = plan->biases.items[i].value;
    }
}

static Logitd__V1__Plan *encode_plan(const struct ld_reply_masks *masks,
                                     const struct ld_sequence_plan *plan) {
    Logitd__V1__Plan *encoded = ld_new_message(masks->encoder, &logitd__v1__plan__descriptor);
    if (encoded == NULL) {
        return NULL;
    }
#define ENCODE(name) encoded->name = plan->settings.name;
    LD_PLAN_FIELDS(ENCODE)
    encoded->repetition_penalty = plan->settings.penalties.repetition;
    encoded->frequency_penalty = plan->settings.penalties.frequency;
    encoded->presence_penalty = plan->settings.penalties.presence;
    encoded->adjusts_backwards = plan->settings.penalties.backwards;
    encode_biases(masks->encoder, plan, encoded);
    encoded->prompt = (int32_t *)plan->prompt.items;
    encoded->n_prompt = plan->prompt.count;
    encoded->logprob_token_ids = (int32_t *)plan->logprob_tokens.items;
    encoded->n_logprob_token_ids = plan->logprob_tokens.count;
    encoded->masks_follow_tokens = plan->masks_follow_tokens;
    encoded->min_tokens = plan->min_tokens;
    encoded->real_tokens = ld_encode_mask(masks, &plan->real_tokens);
    encoded->early_mask = ld_encode_mask(masks, &plan->early_mask);
    encoded->mask = ld_encode_mask(masks, &plan->mask);
    return encoded;
}

void ld_encode_plan(const struct ld_reply_masks *masks, const struct ld_answer *answer,
                    Logitd__V1__CommandResult *result) {
    if (answer->plan != NULL) {
        result->plan = encode_plan(masks, answer->plan);
    }
    LD_ALLOCATE(masks->encoder, result->plan_masks, answer->plan_masks.count);
    for (size_t i = 0; result->plan_masks != NULL && i < answer->plan_masks.count; i++) {
        result->plan_masks[result->n_plan_masks++] =
            ld_encode_mask(masks, &answer->plan_masks.items[i]);
    }
}
