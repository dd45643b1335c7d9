/* Opening a beam search, afresh or from the state that its client kept. */
#include "sequence/beams.h"

#include <math.h>

#include "sequence/limits.h"

#define MOST_LENGTH_PENALTY 10

static bool check_settings(struct ld_beam_settings settings, const struct ld_rules *rules,
                           struct ld_error *error) {
    if (settings.width == 0 || settings.width > LD_MAX_BEAM_WIDTH) {
        return LD_FAIL(error, settings.width == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the beam width is %u; it must be from 1 to %u", settings.width,
                       LD_MAX_BEAM_WIDTH);
    }
    if (!(fabs(settings.length_penalty) <= MOST_LENGTH_PENALTY)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "length_penalty is %g; it must be from -%d to %d", settings.length_penalty,
                       MOST_LENGTH_PENALTY, MOST_LENGTH_PENALTY);
    }
    if (settings.early_stopping == LD_STOP_NEVER && settings.length_penalty > 0 &&
        rules->max_tokens == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "a beam search that never stops early needs max_tokens, or a "
                       "length_penalty of at most 0");
    }
    if ((uint64_t)settings.width * rules->parameters.top_logprobs > LD_MAX_BEAM_ALTERNATIVES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "%u beams ask for %u alternatives each; the limit is %u in all",
                       settings.width, rules->parameters.top_logprobs, LD_MAX_BEAM_ALTERNATIVES);
    }
    if ((uint64_t)settings.width * rules->parameters.logprob_token_count >
        LD_MAX_BEAM_ALTERNATIVES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "%u beams have %u logprob_token_ids each; the limit is %u in all",
                       settings.width, rules->parameters.logprob_token_count,
                       LD_MAX_BEAM_ALTERNATIVES);
    }
    const char *sampler = ld_parameters_first_sampler(&rules->parameters);
    return sampler == NULL || LD_FAIL(error, LD_INVALID_ARGUMENT,
                                      "a beam search draws nothing; leave %s unset", sampler);
}

static int compare_descending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a < b) - (a > b);
}

static bool check_score(double score, struct ld_error *error) {
    return isfinite(score) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "a beam's score is %g; it must be finite", score);
}

static bool restore_finished(struct ld_beams *beams, const struct ld_beam_options *options,
                             struct ld_error *error) {
    for (size_t i = 0; i < options->finished_count; i++) {
        if (!check_score(options->finished_scores[i], error)) {
            return false;
        }
    }
    if (!LD_ARRAY_APPEND(&beams->finished, options->finished_scores, options->finished_count)) {
        return ld_out_of_memory(error);
    }
    if (beams->finished.count > 0) {
        qsort(beams->finished.items, beams->finished.count, sizeof(double), compare_descending);
    }
    return true;
}

static bool restore_beam(struct ld_beams *beams, const struct ld_output *root,
                         struct ld_saved_beam saved, const atomic_bool *cancelled,
                         struct ld_error *error) {
    if (saved.tokens.count != beams->length) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it has %zu tokens, and the first beam has %u",
                       saved.tokens.count, beams->length);
    }
    if (!check_score(saved.score, error) ||
        !ld_tokens_check(saved.tokens, beams->longest, "its output", root->rules->vocabulary,
                         error)) {
        return false;
    }
    if (!LD_ARRAY_PUSH(&beams->running, (struct ld_running_beam){.score = saved.score})) {
        return ld_out_of_memory(error);
    }
    struct ld_output *output = &beams->running.items[beams->running.count - 1].output;
    return (ld_output_copy(output, root) || ld_out_of_memory(error)) &&
           ld_output_push_all(output, saved.tokens, cancelled, error) &&
           ld_output_check_open(output, error);
}

static bool restore(struct ld_beams *beams, const struct ld_output *root,
                    const struct ld_beam_options *options, const atomic_bool *cancelled,
                    struct ld_error *error) {
    if (options->saved_count > beams->settings.width ||
        options->finished_count > beams->settings.width) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "there are %zu beams and %zu finished scores; neither may exceed the beam "
                       "width, %u",
                       options->saved_count, options->finished_count, beams->settings.width);
    }
    if (options->saved_count == 0 && options->finished_count == 0) {
        return restore_beam(beams, root, (struct ld_saved_beam){0}, cancelled, error);
    }
    beams->length = options->saved_count == 0 ? 0 : (uint32_t)options->saved[0].tokens.count;
    for (size_t i = 0; i < options->saved_count; i++) {
        if (!restore_beam(beams, root, options->saved[i], cancelled, error)) {
            ld_error_prefix(error, "beam %zu", i);
            return false;
        }
    }
    return restore_finished(beams, options, error);
}

/* Each beam also holds what its penalties and bans need of the prompt. */
static bool find_longest(struct ld_beams *beams, const struct ld_output *root,
                         struct ld_error *error) {
    uint32_t share = LD_MAX_BEAM_TOKENS / beams->settings.width;
    uint32_t counted = root->history == NULL ? 0 : ld_history_seen(root->history).count;
    counted += (uint32_t)root->tokens.count;
    beams->longest = share - counted;
    return counted < share || LD_FAIL(error, LD_LIMIT_EXCEEDED,
                                      "penalties and bans count %u tokens of the prompt; the limit "
                                      "at this beam width is %u",
                                      counted, share - 1);
}

struct ld_beams *ld_beams_open(const struct ld_output *root, const struct ld_beam_options *options,
                               const atomic_bool *cancelled, struct ld_error *error) {
    struct ld_beams *beams = calloc(1, sizeof *beams);
    if (beams == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    beams->settings = options->settings;
    if (check_settings(beams->settings, root->rules, error) && find_longest(beams, root, error) &&
        restore(beams, root, options, cancelled, error)) {
        return beams;
    }
    ld_beams_free(beams);
    return NULL;
}

void ld_running_beams_free(ld_running_beams *running) {
    for (size_t i = 0; i < running->count; i++) {
        if (running->items[i].output.rules != NULL) {
            ld_output_free(&running->items[i].output);
        }
    }
    free(running->items);
}

void ld_beams_free(struct ld_beams *beams) {
    if (beams != NULL) {
        ld_running_beams_free(&beams->running);
        free(beams->finished.items);
        ld_answer_free(&beams->last);
        free(beams);
    }
}

void ld_beams_report_state(const struct ld_beams *beams, struct ld_answer *answer) {
    answer->length = beams->length;
    answer->finish = beams->running.count == 0 ? LD_FINISH_STOP : LD_UNFINISHED;
}
