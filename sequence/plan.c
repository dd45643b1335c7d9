#include "sequence/plan.h"

#include "base/bitset.h"
#include "sampling/stages.h"
#include "sequence/allowed.h"

bool ld_masks_follow_tokens(const struct ld_rules *rules) {
    return rules->constraint != NULL || rules->banned_strings != NULL ||
           rules->selection.catalog != NULL || rules->bad_words.context > 0 ||
           rules->parameters.no_repeat_ngram_size > 0;
}

static bool copy_mask(struct ld_allowed allowed, uint32_t size, struct ld_keyed_mask *mask) {
    mask->word_count = (uint32_t)ld_bitset_words(size);
    mask->bits = malloc(mask->word_count * sizeof *mask->bits);
    if (mask->bits != NULL) {
        ld_allowed_write(allowed, size, mask->bits);
        mask->key = ld_key_of(mask->bits, mask->word_count * sizeof *mask->bits);
    }
    return mask->bits != NULL;
}

static bool copy_unless_all(struct ld_allowed allowed, uint32_t size, struct ld_keyed_mask *mask,
                            struct ld_error *error) {
    return (allowed.bits == NULL && allowed.ids == NULL) || copy_mask(allowed, size, mask) ||
           ld_out_of_memory(error);
}

static bool copy_standing_masks(struct ld_sequence_plan *plan, struct ld_output *output,
                                struct ld_workspace *workspace, struct ld_error *error) {
    uint32_t size = plan->settings.width;
    struct ld_allowed allowed;
    plan->min_tokens = output->rules->min_tokens;
    return ld_workspace_reserve(workspace, size, error) &&
           ld_allowed_if(output, true, workspace, &allowed, error) &&
           copy_unless_all(allowed, size, &plan->mask, error) &&
           (plan->min_tokens == 0 || (ld_allowed_if(output, false, workspace, &allowed, error) &&
                                      copy_unless_all(allowed, size, &plan->early_mask, error)));
}

/* Without a window the prompt itself is gone, but the history has its tokens and any counts. */
static bool list_prompt_of_history(const struct ld_output *output, ld_token_array *prompt) {
    struct ld_history *history = ld_history_copy(output->history);
    if (history == NULL) {
        return false;
    }
    for (uint32_t position = ld_output_length(output); position-- > 0;) {
        ld_history_pop(history, ld_output_token(output, position));
    }
    struct ld_seen_list seen = ld_history_seen(history);
    bool listed = true;
    for (uint32_t i = 0; i < seen.count; i++) {
        uint32_t times = i < seen.prompt_count ? 1 : seen.items[i].output_count;
        for (; listed && times > 0; times--) {
            listed = LD_ARRAY_PUSH(prompt, seen.items[i].token);
        }
    }
    ld_history_free(history);
    return listed;
}

static bool list_prompt(const struct ld_output *output, uint32_t window, ld_token_array *prompt) {
    if (ld_preset_of(&output->rules->parameters)->prompt == LD_PROMPT_IN_NO_PENALTY) {
        return true;
    }
    if (output->history != NULL) {
        return list_prompt_of_history(output, prompt);
    }
    struct ld_recent recent = ld_output_recent(output);
    recent.count -= ld_output_length(output);
    if (recent.count == 0) {
        return true;
    }
    recent = ld_recent_last(recent, window);
    return LD_ARRAY_APPEND(prompt, recent.tokens, recent.count);
}

static bool describe(struct ld_sequence_plan *plan, struct ld_output *output,
                     struct ld_workspace *workspace, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    const struct ld_parameters *parameters = &rules->parameters;
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    struct ld_allowed real = {.bits = ld_vocabulary_real_tokens(rules->vocabulary)};
    plan->settings = ld_plan_of(parameters, size);
    plan->masks_follow_tokens = ld_masks_follow_tokens(rules);
    if (!LD_ARRAY_APPEND(&plan->biases, parameters->biases, parameters->bias_count) ||
        !LD_ARRAY_APPEND(&plan->logprob_tokens, parameters->logprob_tokens,
                         parameters->logprob_token_count) ||
        !list_prompt(output, plan->settings.penalty_window, &plan->prompt)) {
        return ld_out_of_memory(error);
    }
    return copy_unless_all(real, size, &plan->real_tokens, error) &&
           (plan->masks_follow_tokens || copy_standing_masks(plan, output, workspace, error));
}

struct ld_sequence_plan *ld_sequence_plan_new(struct ld_output *output,
                                              struct ld_workspace *workspace,
                                              struct ld_error *error) {
    struct ld_sequence_plan *plan = calloc(1, sizeof *plan);
    if (plan == NULL) {
        ld_out_of_memory(error);
    } else if (!describe(plan, output, workspace, error)) {
        ld_sequence_plan_free(plan);
        return NULL;
    }
    return plan;
}

void ld_sequence_plan_free(struct ld_sequence_plan *plan) {
    if (plan != NULL) {
        free(plan->biases.items);
        free(plan->logprob_tokens.items);
        free(plan->prompt.items);
        free(plan->real_tokens.bits);
        free(plan->early_mask.bits);
        free(plan->mask.bits);
        free(plan);
    }
}

bool ld_keyed_masks_add(ld_keyed_masks *masks, struct ld_allowed allowed, uint32_t size) {
    bool added =
        LD_ARRAY_RESERVE(masks, 1) && copy_mask(allowed, size, &masks->items[masks->count]);
    masks->count += added;
    return added;
}

static bool add_next_mask(struct ld_output *output, struct ld_workspace *workspace,
                          ld_keyed_masks *masks) {
    uint32_t size = ld_vocabulary_size(output->rules->vocabulary);
    struct ld_allowed allowed;
    struct ld_error unreported;
    return ld_output_check_open(output, &unreported) &&
           ld_workspace_reserve(workspace, size, &unreported) &&
           ld_allowed_next(output, workspace, &allowed, &unreported) &&
           ld_keyed_masks_add(masks, allowed, size);
}

void ld_plan_masks(struct ld_output *output, struct ld_token_list draft,
                   struct ld_workspace *workspace, ld_keyed_masks *masks) {
    uint32_t length = ld_output_length(output);
    uint32_t size = ld_vocabulary_size(output->rules->vocabulary);
    struct ld_error unreported;
    size_t taken = 0;
    while (add_next_mask(output, workspace, masks) && taken < draft.count &&
           draft.ids[taken] < size && ld_output_push(output, draft.ids[taken], &unreported)) {
        taken++;
    }
    ld_output_truncate(output, length);
}

void ld_keyed_masks_free(ld_keyed_masks *masks) {
    for (size_t i = 0; i < masks->count; i++) {
        free(masks->items[i].bits);
    }
    free(masks->items);
}
