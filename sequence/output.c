#include "sequence/output.h"

#include "sampling/stages.h"
#include "sequence/budget.h"
#include "sequence/checkpoints.h"
#include "sequence/limits.h"

static bool start_matcher(struct ld_matcher **matcher, struct ld_constraint *constraint,
                          struct ld_account *account) {
    *matcher = constraint == NULL ? NULL : ld_matcher_new(constraint);
    if (*matcher != NULL && account != NULL) {
        ld_matcher_charge_to(*matcher, &account->parts);
    }
    return constraint == NULL || *matcher != NULL;
}

static bool fork_matcher(struct ld_matcher **copy, const struct ld_matcher *matcher) {
    *copy = matcher == NULL ? NULL : ld_matcher_fork(matcher);
    return matcher == NULL || *copy != NULL;
}

enum {
    /* An account is charged in multiples of this many bytes, so most tokens leave it alone. */
    CHARGE_UNIT = 256,
    /* Arrays have an eighth to spare. If they doubled, what they hold would be far from what is
     * charged, and a rebuilt sequence could need twice the memory of the one that it replaces. */
    SPARE_DIVISOR = 8,
    SPARE_ITEMS = 4,
    /* A truncation gives memory back once this much, and the spare eighth, has become free. */
    LEAST_REFUND = 4096,
};

static bool has_catalog(const struct ld_output *output) {
    return output->rules->selection.catalog != NULL;
}

/* Returns the items, which are where they were if memory runs out. */
static void *resized(void *items, size_t *capacity, size_t count, size_t item_size) {
    count += count / SPARE_DIVISOR + SPARE_ITEMS;
    void *moved = reallocarray(items, count, item_size);
    if (moved == NULL) {
        return items;
    }
    *capacity = count;
    return moved;
}

#define RESIZE(array, size)                                                                        \
    ((array)->items = resized((array)->items, &(array)->capacity, size, sizeof *(array)->items))
#define HOLDS(array, size) ((array)->capacity >= (size))
#define MAKE_ROOM(array, size) (HOLDS(array, size) || (RESIZE(array, size), HOLDS(array, size)))

/* For one more milestone, and for a token with `piece_size` bytes. */
static bool make_room(struct ld_output *output, size_t piece_size) {
    return MAKE_ROOM(&output->tokens, output->tokens.count + 1) &&
           MAKE_ROOM(&output->milestones, output->milestones.count + 1) &&
           (!has_catalog(output) || MAKE_ROOM(&output->cursors, output->milestones.count + 1)) &&
           MAKE_ROOM(&output->text, output->text.count + piece_size);
}

/* The charge for an output with `more` tokens than it has now, and `text_size` bytes. */
static size_t charge_for(const struct ld_output *output, size_t more, size_t text_size) {
    const struct ld_rules *rules = output->rules;
    size_t per_milestone = sizeof(struct ld_milestone) +
                           (has_catalog(output) ? sizeof(struct ld_cursor) : 0) +
                           (rules->parameters.mirostat_tau > 0 ? sizeof(struct ld_checkpoint) : 0);
    size_t seen = output->history == NULL ? 0 : ld_history_seen(output->history).count + 1;
    size_t bytes = rules->overhead + sizeof *output + text_size +
                   (output->tokens.count + more) * sizeof *output->tokens.items +
                   (output->milestones.count + more) * per_milestone +
                   seen * sizeof(struct ld_seen) + ld_matcher_memory(output->constraint) +
                   ld_matcher_memory(output->banned_strings) + ld_outline_memory(&output->outline);
    return (bytes / CHARGE_UNIT + 1) * CHARGE_UNIT;
}

static bool charge_up_to(struct ld_output *output, size_t charge, struct ld_error *error) {
    if (charge > output->charged) {
        if (!ld_account_charge(output->rules->account, charge - output->charged, error)) {
            return false;
        }
        output->charged = charge;
    }
    return true;
}

static void refund_if_shrunk(struct ld_output *output) {
    size_t text_size = ld_output_state(output)->text.size;
    size_t charge = charge_for(output, 0, text_size);
    if (output->charged < charge + charge / SPARE_DIVISOR + LEAST_REFUND) {
        return;
    }
    output->text.count = text_size;
    RESIZE(&output->text, text_size);
    RESIZE(&output->tokens, output->tokens.count);
    RESIZE(&output->milestones, output->milestones.count);
    RESIZE(&output->cursors, output->cursors.count);
    ld_account_refund(output->rules->account, output->charged - charge);
    output->charged = charge;
}

/* That of the milestone which is being worked out. */
static struct ld_cursor *next_cursor(const struct ld_output *output) {
    return &output->cursors.items[output->cursors.count];
}

static bool is_match(const struct ld_output *output) {
    if (has_catalog(output)) {
        return ld_cursor_is_match(&output->rules->selection, *next_cursor(output));
    }
    return output->constraint == NULL || ld_matcher_is_match(output->constraint);
}

static void add_milestone(struct ld_output *output, struct ld_milestone milestone) {
    output->milestones.items[output->milestones.count++] = milestone;
    output->cursors.count += has_catalog(output);
}

static bool add_first_milestone(struct ld_output *output) {
    if (!make_room(output, 0)) {
        return false;
    }
    if (has_catalog(output)) {
        *next_cursor(output) = ld_cursor_start(&output->rules->selection);
    }
    add_milestone(output, (struct ld_milestone){.matches = is_match(output)});
    output->charged = charge_for(output, 0, 0);
    ld_account_add(output->rules->account, output->charged);
    return true;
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
           start_matcher(&output->constraint, rules->constraint, rules->account) &&
           start_matcher(&output->banned_strings, rules->banned_strings, rules->account) &&
           add_first_milestone(output);
}

bool ld_output_copy(struct ld_output *copy, const struct ld_output *output) {
    *copy = (struct ld_output){.rules = ld_rules_retain(output->rules)};
    if (output->history != NULL) {
        copy->history = ld_history_copy(output->history);
        if (copy->history == NULL) {
            return false;
        }
    }
    size_t text_size = ld_output_state(output)->text.size;
    struct ld_error unreported;
    return LD_ARRAY_APPEND(&copy->tokens, output->tokens.items, output->tokens.count) &&
           LD_ARRAY_APPEND(&copy->milestones, output->milestones.items, output->milestones.count) &&
           LD_ARRAY_APPEND(&copy->cursors, output->cursors.items, output->cursors.count) &&
           LD_ARRAY_APPEND(&copy->text, output->text.items, text_size) &&
           ld_outline_copy(&copy->outline, &output->outline) &&
           fork_matcher(&copy->constraint, output->constraint) &&
           fork_matcher(&copy->banned_strings, output->banned_strings) &&
           charge_up_to(copy, charge_for(copy, 0, text_size), &unreported);
}

void ld_output_free(struct ld_output *output) {
    ld_matcher_free(output->constraint);
    ld_matcher_free(output->banned_strings);
    if (output->history != NULL) {
        ld_history_free(output->history);
    }
    free(output->tokens.items);
    free(output->milestones.items);
    free(output->cursors.items);
    free(output->text.items);
    ld_outline_free(&output->outline);
    ld_account_refund(output->rules->account, output->charged);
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

/* NULL for an end token, which only a constraint can name. */
static struct ld_matcher *bans_for(const struct ld_output *output, uint32_t token) {
    bool is_skipped = output->banned_strings == NULL ||
                      ld_tokens_contain(ld_vocabulary_end_tokens(output->rules->vocabulary), token);
    return is_skipped ? NULL : output->banned_strings;
}

static bool enter_matchers(struct ld_output *output, uint32_t token, struct ld_error *error) {
    if (output->constraint != NULL && !ld_matcher_accept(output->constraint, token, error)) {
        return false;
    }
    struct ld_matcher *bans = bans_for(output, token);
    if (bans != NULL && !ld_matcher_accept(bans, token, error)) {
        ld_error_prefix(error, "banned_strings");
        rewind_matcher(output->constraint);
        return false;
    }
    return true;
}

static void leave_matchers(struct ld_output *output, uint32_t token) {
    rewind_matcher(output->constraint);
    rewind_matcher(bans_for(output, token));
}

/* A stop string takes bytes that the matcher has seen, so it is asked about the text that is left.
 * It has taken the token that `next` is for. */
static bool judge_cut_text(struct ld_output *output, struct ld_milestone *next,
                           struct ld_error *error) {
    if (output->constraint == NULL) {
        next->matches = is_match(output);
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

/* Under must_finish, a stop string that would leave no match is ordinary text. */
static bool extend_text(struct ld_output *output, struct ld_text_step step,
                        struct ld_milestone *next, bool *stopped, struct ld_error *error) {
    if (!ld_text_extend(&output->text, &next->text, step, stopped, error) ||
        (*stopped && !judge_cut_text(output, next, error))) {
        return false;
    }
    if (!*stopped || next->matches || !output->rules->must_finish) {
        return true;
    }
    next->text = ld_output_state(output)->text;
    step.may_stop = false;
    return ld_text_extend(&output->text, &next->text, step, stopped, error);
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
    if (mask.count > 0) {
        return true;
    }
    next->finish = LD_FINISH_STOP;
    return next->budget_bound ||
           ld_matcher_budget_binds(output->constraint, &next->budget_bound, error);
}

/* The same goes for a catalog, whose tuples may also bring their own end token. */
static bool ends_tuple(const struct ld_output *output, uint32_t token, struct ld_milestone *next) {
    const struct ld_rules *rules = output->rules;
    if (!has_catalog(output) ||
        (rules->end_tokens.count > 0 && !ld_tokens_contain(rules->end_tokens, token))) {
        return false;
    }
    if (ld_cursor_is_exhausted(&rules->selection, *next_cursor(output))) {
        return true;
    }
    bool is_last_to_fit = ld_budget_exhausts_cursor(rules, *next_cursor(output));
    next->budget_bound |= is_last_to_fit;
    return is_last_to_fit;
}

/* An end token that the constraint names is part of the match that it ends. */
static bool is_named_end(const struct ld_output *output, uint32_t token,
                         const struct ld_milestone *next) {
    const struct ld_rules *rules = output->rules;
    return output->constraint != NULL && next->matches &&
           ld_vocabulary_kind(rules->vocabulary, token) == LD_TOKEN_SPECIAL &&
           ld_tokens_contain(rules->stopping_tokens, token);
}

/* Works out `next` for a token that is not an end, once the matchers have taken it. */
static bool advance(struct ld_output *output, uint32_t token, struct ld_milestone *next,
                    struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    uint32_t position = ld_output_length(output);
    struct ld_text_step step = {.stop_strings = rules->stop_strings,
                                .may_stop = position >= rules->min_tokens,
                                .piece = ld_vocabulary_piece(rules->vocabulary, token),
                                .reading = ld_output_reading(output)};
    bool is_special = ld_vocabulary_kind(rules->vocabulary, token) != LD_TOKEN_TEXT;
    bool is_stop_string = is_special && ld_text_stops_at(step);
    step.piece.size = is_special ? 0 : step.piece.size;
    if (output->constraint != NULL && ld_matcher_dropped_space(output->constraint)) {
        step.piece = (struct ld_bytes){step.piece.data + 1, step.piece.size - 1};
    }
    bool stopped;
    if (!extend_text(output, step, next, &stopped, error)) {
        return false;
    }
    if (stopped) {
        next->finish = LD_FINISH_STOP;
        return true;
    }
    next->matches = is_match(output);
    is_stop_string &= next->matches || !rules->must_finish;
    if (is_stop_string || ends_tuple(output, token, next) || is_named_end(output, token, next)) {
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
    if (rules->must_finish && !next->budget_bound &&
        !ld_budget_binds(output, &next->budget_bound, error)) {
        return false;
    }
    if (has_catalog(output)) {
        *next_cursor(output) = ld_output_cursor(output);
    }
    if (next->matches && ld_tokens_contain(rules->stopping_tokens, token)) {
        next->finish = LD_FINISH_STOP;
        next->text.shown = next->text.size;
        return true;
    }
    if (has_catalog(output) &&
        !(ld_cursor_accept(&rules->selection, next_cursor(output), token, error) &&
          ld_budget_check_cursor(rules, *next_cursor(output), token, error))) {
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

static bool extend_outline(struct ld_output *output, const struct ld_milestone *next,
                           struct ld_error *error) {
    const struct ld_reading *reading = ld_output_reading(output);
    struct ld_outline *outline = &output->outline;
    uint32_t length = ld_output_length(output) + 1;
    return reading == NULL ||
           ((!next->in_matchers || ld_outline_settle(outline, reading, length, next->text.size)) &&
            (next->finish == LD_UNFINISHED ||
             ld_outline_finish(outline, reading, length, next->text.size))) ||
           ld_out_of_memory(error);
}

bool ld_output_push(struct ld_output *output, uint32_t token, struct ld_error *error) {
    if (!ld_output_check_open(output, error)) {
        return false;
    }
    if (ld_vocabulary_kind(output->rules->vocabulary, token) == LD_TOKEN_PADDING) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "id %u is padding, not a token", token);
    }
    if (!make_room(output, ld_vocabulary_piece(output->rules->vocabulary, token).size)) {
        return ld_out_of_memory(error);
    }
    struct ld_milestone next;
    if (next_milestone(output, token, &next, error) && extend_outline(output, &next, error) &&
        charge_up_to(output, charge_for(output, 1, next.text.size), error) &&
        (output->history == NULL || ld_history_push(output->history, token) ||
         ld_out_of_memory(error))) {
        if (output->rules->must_finish && next.finish != LD_UNFINISHED &&
            (next.budget_bound || next.finish == LD_FINISH_LENGTH)) {
            next.finish = LD_FINISH_BUDGET;
        }
        output->tokens.items[output->tokens.count++] = token;
        add_milestone(output, next);
        return true;
    }
    if (next.in_matchers) {
        leave_matchers(output, token);
    }
    ld_outline_truncate(&output->outline, ld_output_length(output));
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
            leave_matchers(output, token);
        }
        output->cursors.count -= has_catalog(output);
        if (output->history != NULL) {
            ld_history_pop(output->history, token);
        }
    }
    ld_outline_truncate(&output->outline, ld_output_length(output));
    refund_if_shrunk(output);
}
