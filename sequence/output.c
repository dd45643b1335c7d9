#include "sequence/output.h"

#include "sampling/stages.h"
#include "sequence/limits.h"

static bool start_matcher(struct ld_matcher **matcher, struct ld_constraint *constraint) {
    *matcher = constraint == NULL ? NULL : ld_matcher_new(constraint);
    return constraint == NULL || *matcher != NULL;
}

static bool fork_matcher(struct ld_matcher **copy, const struct ld_matcher *matcher) {
    *copy = matcher == NULL ? NULL : ld_matcher_fork(matcher);
    return matcher == NULL || *copy != NULL;
}

static bool is_match(const struct ld_output *output, const struct ld_milestone *state) {
    if (output->rules->selection.catalog != NULL) {
        return ld_cursor_is_match(&output->rules->selection, state->cursor);
    }
    return output->constraint == NULL || ld_matcher_is_match(output->constraint);
}

static struct ld_milestone first_milestone(const struct ld_output *output) {
    struct ld_milestone first = {0};
    if (output->rules->selection.catalog != NULL) {
        first.cursor = ld_cursor_start(&output->rules->selection);
    }
    first.matches = is_match(output, &first);
    return first;
}

static bool start_history(struct ld_output *output, struct ld_token_list prompt) {
    const struct ld_preset_rules *preset = ld_preset_of(&output->rules->parameters);
    output->history = ld_history_new(
        prompt.ids, preset->prompt == LD_PROMPT_IN_REPETITION ? (uint32_t)prompt.count : 0);
    bool started = output->history != NULL;
    for (size_t i = 0; preset->prompt == LD_PROMPT_IN_ALL_PENALTIES && i < prompt.count; i++) {
        started = started && ld_history_push(output->history, prompt.ids[i]);
    }
    return started;
}

bool ld_output_init(struct ld_output *output, struct ld_rules *rules, struct ld_token_list prompt) {
    *output = (struct ld_output){.rules = ld_rules_retain(rules)};
    if (ld_parameters_use_history(&rules->parameters) && !start_history(output, prompt)) {
        return false;
    }
    size_t reach = ld_parameters_lookback(&rules->parameters);
    reach = reach > rules->bad_words.context ? reach : rules->bad_words.context;
    size_t kept = prompt.count < reach ? prompt.count : reach;
    return (kept == 0 ||
            LD_ARRAY_APPEND(&output->tokens, prompt.ids + prompt.count - kept, kept)) &&
           start_matcher(&output->constraint, rules->constraint) &&
           start_matcher(&output->banned_strings, rules->banned_strings) &&
           LD_ARRAY_PUSH(&output->milestones, first_milestone(output));
}

bool ld_output_copy(struct ld_output *copy, const struct ld_output *output) {
    *copy = (struct ld_output){.rules = ld_rules_retain(output->rules)};
    if (output->history != NULL) {
        copy->history = ld_history_copy(output->history);
        if (copy->history == NULL) {
            return false;
        }
    }
    return LD_ARRAY_APPEND(&copy->tokens, output->tokens.items, output->tokens.count) &&
           LD_ARRAY_APPEND(&copy->milestones, output->milestones.items, output->milestones.count) &&
           LD_ARRAY_APPEND(&copy->text, output->text.items, ld_output_state(output)->text.size) &&
           fork_matcher(&copy->constraint, output->constraint) &&
           fork_matcher(&copy->banned_strings, output->banned_strings);
}

void ld_output_free(struct ld_output *output) {
    ld_matcher_free(output->constraint);
    ld_matcher_free(output->banned_strings);
    if (output->history != NULL) {
        ld_history_free(output->history);
    }
    free(output->tokens.items);
    free(output->milestones.items);
    free(output->text.items);
    ld_rules_release(output->rules);
}

bool ld_output_check_open(const struct ld_output *output, struct ld_error *error) {
    uint32_t length = ld_output_length(output);
    if (ld_output_state(output)->finish != LD_UNFINISHED) {
        return LD_FAIL(error, LD_FINISHED,
                       "the sequence finished with %u tokens; rewind it, or close it", length);
    }
    return length < LD_MAX_HISTORY ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "the output has reached the limit of %u tokens",
                   LD_MAX_HISTORY);
}

static void rewind_matcher(struct ld_matcher *matcher) {
    if (matcher != NULL) {
        ld_matcher_rewind(matcher, 1);
    }
}

static bool enter_matchers(struct ld_output *output, uint32_t token, struct ld_error *error) {
    if (output->constraint != NULL && !ld_matcher_accept(output->constraint, token, error)) {
        return false;
    }
    if (output->banned_strings != NULL &&
        !ld_matcher_accept(output->banned_strings, token, error)) {
        ld_error_prefix(error, "banned_strings");
        rewind_matcher(output->constraint);
        return false;
    }
    return true;
}

static void leave_matchers(struct ld_output *output) {
    rewind_matcher(output->constraint);
    rewind_matcher(output->banned_strings);
}

/* A stop string takes bytes that the matcher has seen, so it is asked about the text that is left.
 * It has taken the token that `next` is for. */
static bool judge_cut_text(struct ld_output *output, struct ld_milestone *next,
                           struct ld_error *error) {
    if (output->constraint == NULL) {
        next->matches = is_match(output, next);
        return true;
    }
    uint32_t cut = next->text.shown;
    const struct ld_milestone *before = ld_output_state(output);
    size_t tokens_back = 1;
    for (; before->text.size > cut; before--) {
        tokens_back++;
    }
    struct ld_bytes more = {output->text.items + before->text.size, cut - before->text.size};
    return ld_matcher_matches_at(output->constraint, tokens_back, more, &next->matches, error);
}

/* Without an end token to draw, a match that nothing can extend is itself the end. */
static bool stop_if_exhausted(struct ld_output *output, struct ld_milestone *next,
                              struct ld_error *error) {
    if (output->constraint == NULL || !next->matches || output->rules->end_tokens.count > 0) {
        return true;
    }
    struct ld_mask mask;
    if (!ld_matcher_mask(output->constraint, &mask, error)) {
        return false;
    }
    next->finish = mask.count == 0 ? LD_FINISH_STOP : LD_UNFINISHED;
    return true;
}

/* The same goes for a catalog, whose tuples may also bring their own end token. */
static bool ends_tuple(const struct ld_rules *rules, uint32_t token,
                       const struct ld_milestone *next) {
    return rules->selection.catalog != NULL &&
           ld_cursor_is_exhausted(&rules->selection, next->cursor) &&
           (rules->end_tokens.count == 0 || ld_tokens_contain(rules->end_tokens, token));
}

/* Works out `next` for a token that is not an end, once the matchers have taken it. */
static bool advance(struct ld_output *output, uint32_t token, struct ld_milestone *next,
                    struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    uint32_t position = ld_output_length(output);
    struct ld_text_step step = {.stop_strings = rules->stop_strings,
                                .may_stop = position >= rules->min_tokens};
    if (ld_vocabulary_kind(rules->vocabulary, token) == LD_TOKEN_TEXT) {
        step.piece = ld_vocabulary_piece(rules->vocabulary, token);
    }
    bool stopped;
    if (!ld_text_extend(&output->text, &next->text, step, &stopped, error)) {
        return false;
    }
    if (stopped) {
        next->finish = LD_FINISH_STOP;
        return judge_cut_text(output, next, error);
    }
    next->matches = is_match(output, next);
    if (ends_tuple(rules, token, next)) {
        next->finish = LD_FINISH_STOP;
    }
    if (!stop_if_exhausted(output, next, error)) {
        return false;
    }
    if (next->finish == LD_UNFINISHED && position + 1 == rules->max_tokens) {
        next->finish = LD_FINISH_LENGTH;
    }
    if (next->finish != LD_UNFINISHED) {
        next->text.shown = next->text.size;
    }
    return true;
}

static bool next_milestone(struct ld_output *output, uint32_t token, struct ld_milestone *next,
                           struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    *next = *ld_output_state(output);
    next->in_matchers = false;
    if (next->matches && ld_tokens_contain(rules->stopping_tokens, token)) {
        next->finish = LD_FINISH_STOP;
        next->text.shown = next->text.size;
        return true;
    }
    if (rules->selection.catalog != NULL &&
        !ld_cursor_accept(&rules->selection, &next->cursor, token, error)) {
        return false;
    }
    bool ignored_end = rules->constraint == NULL && ld_tokens_contain(rules->end_tokens, token);
    if (!ignored_end) {
        if (!enter_matchers(output, token, error)) {
            return false;
        }
        next->in_matchers = true;
    }
    return advance(output, token, next, error);
}

bool ld_output_push(struct ld_output *output, uint32_t token, struct ld_error *error) {
    if (!ld_output_check_open(output, error)) {
        return false;
    }
    if (ld_vocabulary_kind(output->rules->vocabulary, token) == LD_TOKEN_PADDING) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "id %u is padding, not a token", token);
    }
    if (!LD_ARRAY_RESERVE(&output->tokens, 1) || !LD_ARRAY_RESERVE(&output->milestones, 1)) {
        return ld_out_of_memory(error);
    }
    struct ld_milestone next;
    if (next_milestone(output, token, &next, error) &&
        (output->history == NULL || ld_history_push(output->history, token) ||
         ld_out_of_memory(error))) {
        output->tokens.items[output->tokens.count++] = token;
        output->milestones.items[output->milestones.count++] = next;
        return true;
    }
    if (next.in_matchers) {
        leave_matchers(output);
    }
    return false;
}

bool ld_output_push_all(struct ld_output *output, struct ld_token_list tokens,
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

void ld_output_truncate(struct ld_output *output, uint32_t length) {
    while (ld_output_length(output) > length) {
        uint32_t token = output->tokens.items[--output->tokens.count];
        if (output->milestones.items[--output->milestones.count].in_matchers) {
            leave_matchers(output);
        }
        if (output->history != NULL) {
            ld_history_pop(output->history, token);
        }
    }
}
