#include "service/sequence/sequence.h"

#include "mask/support/bitset.h"
#include "service/sequence/allowed.h"
#include "service/sequence/limits.h"
#include "service/sequence/sparse.h"

struct ld_sequence {
    struct ld_output output;
    uint64_t seed;
    bool prepared;

    /* The draw that gave the last token, kept for a row that is sent again. */
    bool has_last_draw;
    struct ld_sample last_draw;
    LD_ARRAY(struct ld_logprob) last_top;

    /* One past the position of the last row, if that row failed; otherwise 0. */
    uint64_t stale_position;
};

void ld_answer_free(struct ld_answer *answer) {
    free(answer->text.items);
    free(answer->top.items);
    free(answer->wanted.items);
    free(answer->mask.items);
    free(answer->forced_text.items);
    *answer = (struct ld_answer){0};
}

static void report_state(const struct ld_output *output, struct ld_answer *answer) {
    answer->length = ld_output_length(output);
    answer->finish = ld_output_state(output)->finish;
    answer->matches = ld_output_state(output)->matches;
}

static bool report_text_since(const struct ld_output *output, uint32_t length,
                              struct ld_answer *answer, struct ld_error *error) {
    report_state(output, answer);
    return ld_text_show(&output->text, output->milestones.items[length].text,
                        ld_output_state(output)->text, &answer->text) ||
           ld_out_of_memory(error);
}

static bool report_draw(const struct ld_output *output, const struct ld_sample *sample,
                        struct ld_answer *answer, struct ld_error *error) {
    answer->token = sample->token;
    if (output->rules->parameters.logprobs_at != LD_LOGPROBS_NONE) {
        answer->logprob = sample->logprob;
        answer->rank = sample->rank;
    }
    return (LD_ARRAY_APPEND(&answer->top, sample->top, sample->top_count) ||
            ld_out_of_memory(error)) &&
           report_text_since(output, ld_output_length(output) - 1, answer, error);
}

struct ld_sequence *ld_sequence_open(const struct ld_sequence_options *options,
                                     struct ld_compiler *compiler, const atomic_bool *cancelled,
                                     struct ld_error *error) {
    struct ld_rules *rules = ld_rules_new(options, compiler, cancelled, error);
    if (rules == NULL) {
        return NULL;
    }
    struct ld_sequence *sequence = calloc(1, sizeof *sequence);
    bool opened = sequence != NULL && ld_output_init(&sequence->output, rules, options->prompt);
    ld_rules_release(rules);
    if (!opened) {
        ld_sequence_free(sequence);
        ld_out_of_memory(error);
        return NULL;
    }
    sequence->seed = options->parameters.seed;
    return sequence;
}

struct ld_sequence *ld_sequence_fork(const struct ld_sequence *sequence, uint64_t seed,
                                     struct ld_answer *answer, struct ld_error *error) {
    struct ld_sequence *copy = calloc(1, sizeof *copy);
    if (copy == NULL || !ld_output_copy(&copy->output, &sequence->output)) {
        ld_sequence_free(copy);
        ld_out_of_memory(error);
        return NULL;
    }
    copy->seed = seed;
    report_state(&copy->output, answer);
    return copy;
}

void ld_sequence_free(struct ld_sequence *sequence) {
    if (sequence != NULL) {
        ld_output_free(&sequence->output);
        free(sequence->last_top.items);
        free(sequence);
    }
}

struct ld_vocabulary *ld_sequence_vocabulary(const struct ld_sequence *sequence) {
    return sequence->output.rules->vocabulary;
}

static bool check_width(const struct ld_step *step, uint32_t size, struct ld_error *error) {
    return step->width >= size ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the row's width is %u; it must be at least the vocabulary's size, %u",
                   step->width, size);
}

static bool check_assumption(const struct ld_sequence *sequence, const struct ld_step *step,
                             struct ld_error *error) {
    uint32_t length = ld_output_length(&sequence->output);
    bool assumes = step->assumed_token != LD_NO_TOKEN;
    if (step->position > length && (assumes || step->position == sequence->stale_position)) {
        return LD_FAIL(error, LD_STALE,
                       "the row before position %u gave no token; the next position is %u",
                       step->position, length);
    }
    if (!assumes) {
        return true;
    }
    if (step->position == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the row assumes a token, but no output comes before position 0");
    }
    uint32_t token = ld_output_token(&sequence->output, step->position - 1);
    return token == step->assumed_token ||
           LD_FAIL(error, LD_STALE, "the row assumes token %d at position %u, which has token %u",
                   (int32_t)step->assumed_token, step->position - 1, token);
}

static bool draw(struct ld_sequence *sequence, const struct ld_step *step,
                 struct ld_workspace *workspace, struct ld_sample *sample, struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    uint32_t size = ld_vocabulary_size(output->rules->vocabulary);
    struct ld_parameters parameters = output->rules->parameters;
    parameters.seed = sequence->seed;
    struct ld_draw request = {
        .row = {.format = step->format, .width = size},
        .parameters = &parameters,
        .history = output->history,
        .real_tokens = ld_vocabulary_real_tokens(output->rules->vocabulary),
        .position = step->position,
    };
    if (!ld_output_check_open(output, error) || !ld_workspace_reserve(workspace, size, error) ||
        !ld_allowed_next(output, workspace, &request.allowed, error)) {
        return false;
    }
    if (step->sparse != NULL) {
        struct ld_listing listing;
        request.row = (struct ld_row){workspace->row, LD_F32, size};
        return ld_sparse_spread(step, size, workspace, &listing, error) &&
               (ld_sparse_draw(workspace->sampler, &request, listing, sample) ||
                LD_FAIL(error, LD_WHOLE_ROW_NEEDED,
                        "the sparse row does not settle the answer; send it whole"));
    }
    request.row.logits = ld_rope_view(step->logits, step->offset,
                                      size * ld_format_size(step->format), workspace->row);
    *sample = (struct ld_sample){0};
    enum ld_sample_status status = ld_sampler_draw(workspace->sampler, &request, sample);
    if (status == LD_SAMPLE_BAD_LOGIT) {
        ld_error_set(error, LD_BAD_LOGITS,
                     "the logit of token %u is NaN or +inf; logits must be finite or -inf",
                     sample->token);
    } else if (status != LD_SAMPLE_OK) {
        ld_allowed_explain_empty(output, error);
    }
    return status == LD_SAMPLE_OK;
}

static bool remember_draw(struct ld_sequence *sequence, const struct ld_sample *sample,
                          struct ld_error *error) {
    size_t kept = sequence->last_top.count;
    sequence->last_top.count = 0;
    if (!LD_ARRAY_APPEND(&sequence->last_top, sample->top, sample->top_count)) {
        sequence->last_top.count = kept;
        return ld_out_of_memory(error);
    }
    sequence->last_draw = *sample;
    sequence->last_draw.top = sequence->last_top.items;
    sequence->has_last_draw = true;
    return true;
}

static bool draw_next(struct ld_sequence *sequence, const struct ld_step *step,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    struct ld_sample sample;
    if (!draw(sequence, step, workspace, &sample, error)) {
        return false;
    }
    sequence->prepared = false;
    bool answered = ld_output_push(output, sample.token, error) &&
                    report_draw(output, &sample, answer, error) &&
                    (step->uncommitted || remember_draw(sequence, &sample, error));
    if (!answered || step->uncommitted) {
        ld_output_truncate(output, step->position);
    }
    return answered;
}

static bool answer_row(struct ld_sequence *sequence, const struct ld_step *step,
                       struct ld_workspace *workspace, struct ld_answer *answer,
                       struct ld_error *error) {
    uint32_t length = ld_output_length(&sequence->output);
    if (!check_width(step, ld_vocabulary_size(ld_sequence_vocabulary(sequence)), error) ||
        !check_assumption(sequence, step, error)) {
        return false;
    }
    if (step->position == length) {
        return draw_next(sequence, step, workspace, answer, error);
    }
    if (sequence->has_last_draw && step->position == length - 1) {
        return report_draw(&sequence->output, &sequence->last_draw, answer, error);
    }
    return LD_FAIL(error, LD_BAD_POSITION, "the row is for position %u; the next position is %u",
                   step->position, length);
}

bool ld_sequence_step(struct ld_sequence *sequence, const struct ld_step *step,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error) {
    bool answered = answer_row(sequence, step, workspace, answer, error);
    sequence->stale_position = answered ? 0 : (uint64_t)step->position + 1;
    return answered;
}

static bool push_all(struct ld_output *output, struct ld_token_list tokens,
                     const atomic_bool *cancelled, struct ld_error *error) {
    for (size_t i = 0; i < tokens.count; i++) {
        if (cancelled != NULL && atomic_load_explicit(cancelled, memory_order_relaxed)) {
            return LD_FAIL(error, LD_CANCELLED, "the sequence was closed");
        }
        if (!ld_output_push(output, tokens.ids[i], error)) {
            ld_error_prefix(error, "output position %u", ld_output_length(output));
            return false;
        }
    }
    return true;
}

static void forget_draws(struct ld_sequence *sequence) {
    sequence->has_last_draw = false;
    sequence->stale_position = 0;
    sequence->prepared = false;
}

bool ld_sequence_append(struct ld_sequence *sequence, struct ld_token_list tokens,
                        const atomic_bool *cancelled, struct ld_answer *answer,
                        struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    uint32_t length = ld_output_length(output);
    if (!ld_tokens_check(tokens, LD_MAX_HISTORY, "the new output", output->rules->vocabulary,
                         error) ||
        !push_all(output, tokens, cancelled, error) ||
        !report_text_since(output, length, answer, error)) {
        ld_output_truncate(output, length);
        sequence->prepared = false;
        return false;
    }
    if (tokens.count > 0) {
        forget_draws(sequence);
    }
    return true;
}

bool ld_sequence_rewind(struct ld_sequence *sequence, uint32_t count, struct ld_answer *answer,
                        struct ld_error *error) {
    uint32_t length = ld_output_length(&sequence->output);
    if (count > length) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot rewind %u tokens: the output has %u",
                       count, length);
    }
    if (count > 0) {
        ld_output_truncate(&sequence->output, length - count);
        forget_draws(sequence);
    }
    report_state(&sequence->output, answer);
    return true;
}

static bool report_forced_text(struct ld_matcher *constraint, struct ld_answer *answer,
                               struct ld_error *error) {
    uint8_t text[LD_MAX_FORCED_TEXT];
    size_t size;
    return constraint == NULL ||
           (ld_matcher_forced_text(constraint, text, sizeof text, &size, error) &&
            (LD_ARRAY_APPEND(&answer->forced_text, text, size) || ld_out_of_memory(error)));
}

bool ld_sequence_mask(struct ld_sequence *sequence, struct ld_workspace *workspace,
                      struct ld_answer *answer, struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    uint32_t size = ld_vocabulary_size(output->rules->vocabulary);
    struct ld_allowed allowed;
    if (!ld_output_check_open(output, error) || !ld_workspace_reserve(workspace, size, error) ||
        !ld_allowed_next(output, workspace, &allowed, error)) {
        return false;
    }
    if (!LD_ARRAY_RESERVE(&answer->mask, ld_bitset_words(size))) {
        return ld_out_of_memory(error);
    }
    answer->mask.count = ld_bitset_words(size);
    ld_allowed_write(allowed, size, answer->mask.items);
    sequence->prepared = true;
    report_state(output, answer);
    return report_forced_text(output->constraint, answer, error);
}

void ld_sequence_want(struct ld_sequence *sequence, struct ld_workspace *workspace,
                      struct ld_answer *answer) {
    if (sequence->output.rules->max_wanted > 0) {
        ld_sparse_want(&sequence->output, workspace, answer);
        sequence->prepared = true;
    }
}

bool ld_sequence_wants_by_mask(const struct ld_sequence *sequence) {
    return sequence->output.rules->max_wanted > 0 && ld_sequence_is_constrained(sequence);
}

bool ld_sequence_is_constrained(const struct ld_sequence *sequence) {
    return sequence->output.constraint != NULL || sequence->output.banned_strings != NULL;
}

bool ld_sequence_needs_preparing(const struct ld_sequence *sequence) {
    return !sequence->prepared && ld_sequence_is_constrained(sequence) &&
           ld_output_state(&sequence->output)->finish == LD_UNFINISHED;
}

void ld_sequence_prepare(struct ld_sequence *sequence) {
    struct ld_matcher *matchers[] = {sequence->output.constraint, sequence->output.banned_strings};
    for (size_t i = 0; i < LD_COUNT_OF(matchers); i++) {
        struct ld_mask mask;
        struct ld_error unreported;
        if (matchers[i] != NULL) {
            ld_matcher_mask(matchers[i], &mask, &unreported);
        }
    }
    sequence->prepared = true;
}
