#include "sequence/step.h"

#include "sequence/allowed.h"

static void free_one(struct ld_answer *answer) {
    free(answer->text.items);
    ld_answer_spans_free(&answer->spans);
    free(answer->top.items);
    free(answer->details.token_logprobs.items);
    free(answer->details.kept.items);
    free(answer->details.checkpoint.items);
    free(answer->beams.items);
    free(answer->wanted.items);
    ld_sequence_plan_free(answer->plan);
    ld_keyed_masks_free(&answer->plan_masks);
    free(answer->mask.items);
    free(answer->allowed.items);
    ld_item_ids_free(&answer->items);
    free(answer->forced_text.items);
    ld_message_free(&answer->message);
    *answer = (struct ld_answer){0};
}

void ld_answer_free(struct ld_answer *answer) {
    for (size_t i = 0; i < answer->beams.count; i++) {
        free_one(&answer->beams.items[i]);
    }
    free_one(answer);
}

static bool copy_details(struct ld_details *copy, const struct ld_details *details) {
    *copy = (struct ld_details){.present = details->present,
                                .has_entropy = details->has_entropy,
                                .entropy = details->entropy,
                                .kept_total = details->kept_total};
    return !details->present ||
           (LD_ARRAY_APPEND(&copy->token_logprobs, details->token_logprobs.items,
                            details->token_logprobs.count) &&
            LD_ARRAY_APPEND(&copy->kept, details->kept.items, details->kept.count) &&
            LD_ARRAY_APPEND(&copy->checkpoint, details->checkpoint.items,
                            details->checkpoint.count));
}

static bool copy_one(struct ld_answer *copy, const struct ld_answer *answer) {
    *copy = (struct ld_answer){.length = answer->length,
                               .finish = answer->finish,
                               .matches = answer->matches,
                               .token = answer->token,
                               .logprob = answer->logprob,
                               .rank = answer->rank,
                               .is_of_beams = answer->is_of_beams,
                               .parent = answer->parent,
                               .score = answer->score};
    return copy_details(&copy->details, &answer->details) &&
           LD_ARRAY_APPEND(&copy->text, answer->text.items, answer->text.count) &&
           ld_answer_spans_copy(&copy->spans, &answer->spans) &&
           ld_item_ids_copy(&copy->items, &answer->items) &&
           LD_ARRAY_APPEND(&copy->top, answer->top.items, answer->top.count);
}

bool ld_answer_copy(struct ld_answer *copy, const struct ld_answer *answer,
                    struct ld_error *error) {
    bool copied = copy_one(copy, answer) && LD_ARRAY_RESERVE(&copy->beams, answer->beams.count);
    for (size_t i = 0; copied && i < answer->beams.count; i++) {
        copied = copy_one(&copy->beams.items[copy->beams.count++], &answer->beams.items[i]);
    }
    return copied || ld_out_of_memory(error);
}

void ld_answer_state(struct ld_answer *answer, const struct ld_output *output) {
    answer->length = ld_output_length(output);
    answer->finish = ld_output_state(output)->finish;
    answer->matches = ld_output_state(output)->matches;
}

static bool show_since(struct ld_answer *answer, const struct ld_output *output, uint32_t length) {
    struct ld_outline_mark from = {length, output->milestones.items[length].text};
    struct ld_outline_mark to = {ld_output_length(output), ld_output_state(output)->text};
    return ld_output_reading(output) == NULL
               ? ld_text_show(&output->text, from.text, to.text, &answer->text)
               : ld_outline_show(&output->outline, &output->text, from, to, &answer->text,
                                 &answer->spans);
}

bool ld_answer_text_since(struct ld_answer *answer, const struct ld_output *output, uint32_t length,
                          struct ld_error *error) {
    ld_answer_state(answer, output);
    const struct ld_selection *selection = &output->rules->selection;
    const struct ld_milestone *state = ld_output_state(output);
    return (show_since(answer, output, length) &&
            (selection->catalog == NULL || state->finish == LD_UNFINISHED ||
             ld_cursor_items(selection, ld_output_cursor(output), &answer->items))) ||
           ld_out_of_memory(error);
}

static bool take_details(struct ld_details *details, const struct ld_parameters *parameters,
                         const struct ld_sample *sample) {
    details->present = ld_parameters_want_details(parameters) || parameters->mirostat_tau > 0;
    details->has_entropy = parameters->entropy;
    details->entropy = sample->entropy;
    details->kept_total = sample->kept_total;
    return !details->present || (LD_ARRAY_APPEND(&details->token_logprobs, sample->token_logprobs,
                                                 parameters->logprob_token_count) &&
                                 LD_ARRAY_APPEND(&details->kept, sample->kept, sample->kept_count));
}

bool ld_answer_sample(struct ld_answer *answer, const struct ld_output *output,
                      const struct ld_sample *sample, struct ld_error *error) {
    answer->token = sample->token;
    if (output->rules->parameters.logprobs_at != LD_LOGPROBS_NONE) {
        answer->logprob = sample->logprob;
        answer->rank = sample->rank;
    }
    return ((LD_ARRAY_APPEND(&answer->top, sample->top, sample->top_count) &&
             take_details(&answer->details, &output->rules->parameters, sample)) ||
            ld_out_of_memory(error)) &&
           ld_answer_text_since(answer, output, ld_output_length(output) - 1, error);
}

bool ld_plan_next(struct ld_output *output, const struct ld_parameters *parameters,
                  struct ld_workspace *workspace, struct ld_draw *draw, struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = output->rules->vocabulary;
    *draw = (struct ld_draw){
        .row = {.width = ld_vocabulary_size(vocabulary)},
        .parameters = parameters,
        .history = output->history,
        .recent = ld_output_recent(output),
        .breakers = ld_breakers_in(&output->rules->dry_breakers, ld_output_recent(output)),
        .real_tokens = ld_vocabulary_real_tokens(vocabulary),
        .position = ld_output_length(output),
    };
    return ld_output_check_open(output, error) &&
           ld_workspace_reserve(workspace, draw->row.width, error) &&
           (ld_sampler_reserve(workspace->sampler, draw->row.width) || ld_out_of_memory(error)) &&
           ld_allowed_next(output, workspace, &draw->allowed, error);
}

void ld_draw_take_row(struct ld_draw *draw, const struct ld_step *step, uint32_t row,
                      struct ld_workspace *workspace) {
    size_t offset = step->offset + row * step->stride;
    size_t logit_size = ld_format_size(step->format);
    draw->row.format = step->format;
    if (step->logits.part_count == 1) {
        draw->row.logits = step->logits.parts->data + offset;
        return;
    }
    ld_slices_divide(step->logits, offset, draw->row.width * logit_size, LD_BLOCK * logit_size,
                     workspace->row, workspace->blocks);
    draw->row.blocks = workspace->blocks;
}

bool ld_refuse_logit(uint32_t token, struct ld_error *error) {
    return LD_FAIL(error, LD_BAD_LOGITS,
                   "the logit of token %u is NaN or +inf; logits must be finite or -inf", token);
}

bool ld_check_sample(enum ld_sample_status status, uint32_t token, const struct ld_output *output,
                     struct ld_error *error) {
    switch (status) {
    case LD_SAMPLE_OK:
        return true;
    case LD_SAMPLE_BAD_LOGIT:
        return ld_refuse_logit(token, error);
    case LD_SAMPLE_NOT_DRAWN:
        return LD_FAIL(error, LD_STALE, "the GPU had no plan for position %u; step it again",
                       ld_output_length(output));
    default:
        ld_allowed_explain_empty(output, error);
        return false;
    }
}

bool ld_draw_sample(const struct ld_draw *draw, const struct ld_output *output,
                    struct ld_workspace *workspace, struct ld_sample *sample,
                    struct ld_error *error) {
    enum ld_sample_status status = ld_sampler_draw(workspace->sampler, draw, sample);
    return ld_check_sample(status, sample->token, output, error);
}
