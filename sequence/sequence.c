#include "sequence/sequence.h"

#include "base/bitset.h"
#include "sequence/allowed.h"
#include "sequence/beams.h"
#include "sequence/budget.h"
#include "sequence/checkpoints.h"
#include "sequence/draw.h"
#include "sequence/last_draw.h"
#include "sequence/limits.h"
#include "sequence/sparse.h"

struct ld_sequence {
    struct ld_output output;
    struct ld_beams *beams; /* NULL unless it is a beam search, whose `output` stays empty */
    uint64_t seed;
    bool prepared;

    struct ld_last_draw last_draw;
    ld_checkpoints checkpoints;

    /* One past the position of the last row, if that row failed; otherwise 0. */
    uint64_t stale_position;
};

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
    if (!ld_budget_start(&sequence->output, error)) {
        ld_sequence_free(sequence);
        return NULL;
    }
    sequence->seed = options->parameters.seed;
    if (options->beams != NULL) {
        sequence->beams = ld_beams_open(&sequence->output, options->beams, cancelled, error);
        if (sequence->beams == NULL) {
            ld_sequence_free(sequence);
            return NULL;
        }
    }
    return sequence;
}

static bool check_single(const struct ld_sequence *sequence, const char *action,
                         struct ld_error *error) {
    return sequence->beams == NULL ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "a beam search cannot %s; open one with the beams that you want", action);
}

struct ld_sequence *ld_sequence_fork(const struct ld_sequence *sequence, uint64_t seed,
                                     struct ld_answer *answer, struct ld_error *error) {
    if (!check_single(sequence, "be forked", error)) {
        return NULL;
    }
    struct ld_sequence *copy = calloc(1, sizeof *copy);
    if (copy == NULL || !ld_output_copy(&copy->output, &sequence->output) ||
        !LD_ARRAY_APPEND(&copy->checkpoints, sequence->checkpoints.items,
                         sequence->checkpoints.count)) {
        ld_sequence_free(copy);
        ld_out_of_memory(error);
        return NULL;
    }
    copy->seed = seed;
    ld_answer_state(answer, &copy->output);
    return copy;
}

void ld_sequence_free(struct ld_sequence *sequence) {
    if (sequence != NULL) {
        ld_output_free(&sequence->output);
        ld_beams_free(sequence->beams);
        ld_last_draw_free(&sequence->last_draw);
        free(sequence->checkpoints.items);
        free(sequence);
    }
}

struct ld_vocabulary *ld_sequence_vocabulary(const struct ld_sequence *sequence) {
    return sequence->output.rules->vocabulary;
}

struct ld_token_list ld_sequence_output(const struct ld_sequence *sequence) {
    struct ld_recent output =
        ld_recent_last(ld_output_recent(&sequence->output), ld_output_length(&sequence->output));
    return (struct ld_token_list){output.tokens, output.count};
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

static struct ld_checkpoint last_checkpoint(const struct ld_sequence *sequence) {
    double first_mu = 2 * sequence->output.rules->parameters.mirostat_tau;
    return ld_checkpoints_last(&sequence->checkpoints, (struct ld_checkpoint){0, 0, first_mu});
}

static bool plan_step(struct ld_sequence *sequence, const struct ld_step *step,
                      const struct ld_parameters *parameters, struct ld_workspace *workspace,
                      struct ld_draw *plan, struct ld_error *error) {
    if (!ld_plan_next(&sequence->output, parameters, workspace, plan, error)) {
        return false;
    }
    plan->mirostat_mu = last_checkpoint(sequence).mirostat_mu;
    plan->given_token = step->has_given_token ? &step->given_token : NULL;
    return !step->has_given_token ||
           ld_tokens_check((struct ld_token_list){plan->given_token, 1}, 1, "the given token",
                           ld_sequence_vocabulary(sequence), error);
}

static bool answer_draw(struct ld_answer *answer, const struct ld_sequence *sequence,
                        const struct ld_sample *sample, struct ld_error *error) {
    struct ld_checkpoint last = last_checkpoint(sequence);
    return ld_answer_sample(answer, &sequence->output, sample, error) &&
           (last.length != answer->length ||
            ld_checkpoint_write(last, &answer->details.checkpoint, error));
}

/* A given token, like an appended one, leaves mirostat as it was. */
static bool take_draw(struct ld_sequence *sequence, const struct ld_step *step,
                      const struct ld_sample *sample, struct ld_error *error) {
    struct ld_checkpoint next = {step->position + 1, last_checkpoint(sequence).length,
                                 sample->mirostat_mu};
    return ld_output_push(&sequence->output, sample->token, error) &&
           (sequence->output.rules->parameters.mirostat_tau == 0 || step->has_given_token ||
            LD_ARRAY_PUSH(&sequence->checkpoints, next) || ld_out_of_memory(error));
}

static bool commit(struct ld_sequence *sequence, const struct ld_step *step,
                   const struct ld_sample *sample, struct ld_answer *answer,
                   struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    size_t checkpoint_count = sequence->checkpoints.count;
    sequence->prepared = false;
    bool answered = take_draw(sequence, step, sample, error) &&
                    answer_draw(answer, sequence, sample, error) &&
                    (step->uncommitted ||
                     ld_last_draw_keep(&sequence->last_draw, sample, &output->rules->parameters) ||
                     ld_out_of_memory(error));
    if (!answered || step->uncommitted) {
        ld_output_truncate(output, step->position);
        sequence->checkpoints.count = checkpoint_count;
    }
    return answered;
}

static bool take_step(struct ld_sequence *sequence, const struct ld_step *step,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error) {
    struct ld_parameters parameters = sequence->output.rules->parameters;
    parameters.seed = sequence->seed;
    struct ld_draw plan;
    struct ld_sample sample;
    return plan_step(sequence, step, &parameters, workspace, &plan, error) &&
           ld_draw_step(&plan, step, &sequence->output, workspace, &sample, error) &&
           commit(sequence, step, &sample, answer, error);
}

static bool answer_row(struct ld_sequence *sequence, const struct ld_step *step,
                       struct ld_workspace *workspace, struct ld_answer *answer,
                       struct ld_error *error) {
    uint32_t length = ld_output_length(&sequence->output);
    if (!check_width(step, ld_vocabulary_size(ld_sequence_vocabulary(sequence)), error)) {
        return false;
    }
    if (step->drawn != NULL && !check_single(sequence, "take drawn rows", error)) {
        return false;
    }
    if (sequence->beams != NULL) {
        sequence->prepared = false;
        return ld_beams_step(sequence->beams, step, workspace, answer, error);
    }
    if (step->further_rows > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the sequence got %u rows at once; only a beam search takes more than one",
                       step->further_rows + 1);
    }
    if (!check_assumption(sequence, step, error)) {
        return false;
    }
    if (step->position == length) {
        return take_step(sequence, step, workspace, answer, error);
    }
    if (sequence->last_draw.present && step->position == length - 1) {
        return answer_draw(answer, sequence, &sequence->last_draw.sample, error);
    }
    return LD_FAIL(error, LD_BAD_POSITION, "the row is for position %u; the next position is %u",
                   step->position, length);
}

bool ld_sequence_step(struct ld_sequence *sequence, const struct ld_step *step,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error) {
    bool answered = answer_row(sequence, step, workspace, answer, error);
    sequence->stale_position = answered ? 0 : (uint64_t)step->position + 1;
    if (answered && step->drawn != NULL && !step->uncommitted &&
        ld_masks_follow_tokens(sequence->output.rules)) {
        ld_plan_masks(&sequence->output, (struct ld_token_list){0}, workspace, &answer->plan_masks);
        sequence->prepared = true;
    }
    return answered;
}

static void forget_draws(struct ld_sequence *sequence) {
    sequence->last_draw.present = false;
    sequence->stale_position = 0;
    sequence->prepared = false;
}

bool ld_sequence_append(struct ld_sequence *sequence, struct ld_token_list tokens,
                        struct ld_bytes checkpoints, const atomic_bool *cancelled,
                        struct ld_answer *answer, struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    uint32_t length = ld_output_length(output);
    size_t checkpoint_count = sequence->checkpoints.count;
    if (checkpoints.size > 0 && output->rules->parameters.mirostat_tau == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "a checkpoint is given, but mirostat is off; set mirostat_tau as it was");
    }
    if (sequence->beams != NULL) {
        ld_beams_report_state(sequence->beams, answer);
        return tokens.count == 0 || check_single(sequence, "take tokens", error);
    }
    if (!ld_tokens_check(tokens, LD_MAX_HISTORY, "the new output", output->rules->vocabulary,
                         error) ||
        !ld_output_push_all(output, tokens, cancelled, error) ||
        !ld_answer_text_since(answer, output, length, error) ||
        !ld_checkpoints_read(&sequence->checkpoints, checkpoints, length, answer->length, error) ||
        !ld_answer_deliver(answer, error)) {
        ld_output_truncate(output, length);
        sequence->checkpoints.count = checkpoint_count;
        sequence->prepared = false;
        return false;
    }
    if (tokens.count > 0) {
        forget_draws(sequence);
    }
    return true;
}

bool ld_sequence_text(const struct ld_sequence *sequence, struct ld_answer *answer,
                      struct ld_error *error) {
    return check_single(sequence, "give one output", error) &&
           ld_answer_text_since(answer, &sequence->output, 0, error) &&
           ld_answer_deliver(answer, error);
}

bool ld_sequence_rewind(struct ld_sequence *sequence, uint32_t count, struct ld_answer *answer,
                        struct ld_error *error) {
    uint32_t length = ld_output_length(&sequence->output);
    if (!check_single(sequence, "be rewound", error)) {
        return false;
    }
    if (count > length) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "cannot rewind %u tokens: the output has %u",
                       count, length);
    }
    if (!ld_checkpoints_rewind(&sequence->checkpoints, length - count, error)) {
        return false;
    }
    const struct ld_milestone *milestones = sequence->output.milestones.items;
    answer->dropped_characters = ld_text_count(
        &sequence->output.text, milestones[length - count].text, milestones[length].text);
    answer->spans.boundary_count = ld_outline_count_shown(
        &sequence->output.outline,
        (struct ld_outline_mark){length - count, milestones[length - count].text});
    if (count > 0) {
        ld_output_truncate(&sequence->output, length - count);
        forget_draws(sequence);
    }
    ld_answer_state(answer, &sequence->output);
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

static bool report_bitset(struct ld_allowed allowed, uint32_t size, struct ld_answer *answer) {
    if (!LD_ARRAY_RESERVE(&answer->mask, ld_bitset_words(size))) {
        return false;
    }
    answer->mask.count = ld_bitset_words(size);
    ld_allowed_write(allowed, size, answer->mask.items);
    return true;
}

bool ld_sequence_allowed(struct ld_sequence *sequence, struct ld_workspace *workspace,
                         struct ld_allowed *allowed, struct ld_answer *answer,
                         struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    if (!check_single(sequence, "give one mask", error) || !ld_output_check_open(output, error) ||
        !ld_workspace_reserve(workspace, ld_vocabulary_size(output->rules->vocabulary), error) ||
        !ld_allowed_next(output, workspace, allowed, error)) {
        return false;
    }
    sequence->prepared = true;
    ld_answer_state(answer, output);
    return true;
}

bool ld_sequence_mask(struct ld_sequence *sequence, bool as_list, struct ld_workspace *workspace,
                      struct ld_answer *answer, struct ld_error *error) {
    uint32_t size = ld_vocabulary_size(ld_sequence_vocabulary(sequence));
    struct ld_allowed allowed;
    if (!ld_sequence_allowed(sequence, workspace, &allowed, answer, error)) {
        return false;
    }
    if (!(as_list ? ld_allowed_list(allowed, size, &answer->allowed)
                  : report_bitset(allowed, size, answer))) {
        return ld_out_of_memory(error);
    }
    return report_forced_text(sequence->output.constraint, answer, error);
}

bool ld_sequence_message(const struct ld_sequence *sequence, struct ld_answer *answer,
                         struct ld_error *error) {
    if (!check_single(sequence, "give one message", error)) {
        return false;
    }
    ld_answer_state(answer, &sequence->output);
    return ld_output_message(&sequence->output, &answer->message, error);
}

bool ld_sequence_plan(struct ld_sequence *sequence, struct ld_plan_request request,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error) {
    struct ld_output *output = &sequence->output;
    if (!check_single(sequence, "give a plan", error)) {
        return false;
    }
    if (request.draft.count > LD_MAX_PLANNED_DRAFT) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the draft has %zu tokens; a plan takes up to %d",
                       request.draft.count, LD_MAX_PLANNED_DRAFT);
    }
    if (!request.masks_only) {
        answer->plan = ld_sequence_plan_new(output, workspace, error);
        if (answer->plan == NULL) {
            return false;
        }
    }
    if (ld_masks_follow_tokens(output->rules)) {
        ld_plan_masks(output, request.draft, workspace, &answer->plan_masks);
        sequence->prepared = request.draft.count == 0;
    }
    ld_answer_state(answer, output);
    return true;
}

void ld_sequence_want(struct ld_sequence *sequence, struct ld_workspace *workspace,
                      struct ld_answer *answer) {
    if (sequence->output.rules->max_wanted > 0 && sequence->beams == NULL) {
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

static void prepare_output(struct ld_output *output) {
    struct ld_matcher *matchers[] = {output->constraint, output->banned_strings};
    for (size_t i = 0; i < LD_COUNT_OF(matchers); i++) {
        struct ld_mask mask;
        struct ld_error unreported;
        if (matchers[i] != NULL) {
            ld_matcher_mask(matchers[i], &mask, &unreported);
        }
    }
}

void ld_sequence_prepare(struct ld_sequence *sequence) {
    if (sequence->beams == NULL) {
        prepare_output(&sequence->output);
    }
    for (size_t i = 0; sequence->beams != NULL && i < sequence->beams->running.count; i++) {
        prepare_output(&sequence->beams->running.items[i].output);
    }
    sequence->prepared = true;
}
