#include "mask/matcher.h"

#include "mask/charges.h"
#include "mask/constraint.h"
#include "mask/finish/endings.h"
#include "mask/finish/fitting.h"
#include "mask/first_space.h"

/* A text as one machine has read it. */
struct progress {
    struct ld_machine *machine; /* a reference */
    struct ld_state_history history;
    struct ld_charges charges;
};

struct ld_matcher {
    struct ld_constraint *constraint; /* these two are references */
    struct ld_token_set *mask;        /* NULL until it is asked for */
    struct progress progress;
    struct ld_token_budget budget; /* all zeros for none; its alphabet is a reference */
    bool budget_binds;             /* in `mask` */
};

/* Takes over the reference to the machine. */
static void start(struct progress *progress, struct ld_machine *machine, struct ld_cache *account) {
    progress->machine = machine;
    progress->charges = (struct ld_charges){.account = account};
    ld_state_history_start(&progress->history, machine->start);
}

static void end(struct progress *progress) {
    ld_charges_free(&progress->charges);
    ld_state_history_free(&progress->history);
    ld_machine_release(progress->machine);
}

struct ld_matcher *ld_matcher_new(struct ld_constraint *constraint) {
    struct ld_matcher *matcher = malloc(sizeof *matcher);
    if (matcher != NULL) {
        ld_entry_retain(&constraint->entry);
        matcher->constraint = constraint;
        matcher->mask = NULL;
        matcher->budget = (struct ld_token_budget){0};
        start(&matcher->progress, ld_constraint_machine(constraint), NULL);
    }
    return matcher;
}

void ld_matcher_charge_to(struct ld_matcher *matcher, struct ld_cache *account) {
    matcher->progress.charges.account = account;
}

struct ld_matcher *ld_matcher_fork(const struct ld_matcher *matcher) {
    struct ld_matcher *copy = malloc(sizeof *copy);
    if (copy == NULL) {
        return NULL;
    }
    ld_entry_retain(&matcher->constraint->entry);
    copy->constraint = matcher->constraint;
    copy->mask = NULL;
    copy->budget = matcher->budget;
    if (copy->budget.alphabet != NULL) {
        ld_entry_retain(&copy->budget.alphabet->entry);
    }
    copy->progress.machine = ld_machine_retain(matcher->progress.machine);
    ld_state_history_fork(&copy->progress.history, &matcher->progress.history);
    if (!ld_charges_fork(&copy->progress.charges, &matcher->progress.charges)) {
        ld_matcher_free(copy);
        return NULL;
    }
    return copy;
}

static void drop_mask(struct ld_matcher *matcher) {
    if (matcher->mask != NULL) {
        ld_entry_release(&matcher->mask->entry);
        matcher->mask = NULL;
    }
}

void ld_matcher_free(struct ld_matcher *matcher) {
    if (matcher != NULL) {
        drop_mask(matcher);
        end(&matcher->progress);
        if (matcher->budget.alphabet != NULL) {
            ld_entry_release(&matcher->budget.alphabet->entry);
        }
        ld_constraint_release(matcher->constraint);
        free(matcher);
    }
}

size_t ld_matcher_memory(const struct ld_matcher *matcher) {
    return matcher == NULL
               ? 0
               : sizeof *matcher +
                     matcher->progress.history.length * sizeof(struct ld_history_entry) +
                     matcher->progress.charges.lines.count * sizeof(struct ld_charges_line);
}

/* Something to do under a machine's lock, at the end of a history of its states. */
struct job {
    const char *name;
    void (*work)(struct ld_machine *machine, const struct ld_state_history *history, void *context);
    void *context;
};

static void take_token(struct ld_machine *machine, const struct ld_state_history *history,
                       void *context) {
    struct ld_history_entry *next = context;
    *next = ld_machine_step(machine, history, next->token);
}

static inline enum ld_outcome attempt(struct job job, struct progress *progress, bool is_cold,
                                      struct ld_error *error) {
    struct ld_machine *machine = progress->machine;
    ld_machine_begin(machine, job.name, is_cold);
    size_t before = machine->meter.memory;
    job.work(machine, &progress->history, job.context);
    progress->charges.unpriced +=
        machine->meter.memory > before ? machine->meter.memory - before : 0;
    if (job.work == take_token) {
        const struct ld_history_entry *next = job.context;
        ld_charges_reach(&progress->charges, machine, next->state, progress->history.length + 1);
    }
    return ld_machine_end(machine, error);
}

/* For the token that a job has just taken. */
static bool push(struct progress *progress, struct ld_history_entry next, struct ld_error *error) {
    if (!ld_state_history_push(&progress->history, next)) {
        ld_charges_rewind(&progress->charges, progress->history.length);
        return ld_out_of_memory(error);
    }
    return true;
}

/* Reads the tokens of `original`, on a machine where the progress has just started. */
static enum ld_outcome replay(const struct ld_state_history *original, struct progress *progress,
                              bool is_cold, struct ld_error *error) {
    uint32_t *tokens = reallocarray(NULL, original->length + 1, sizeof *tokens);
    if (tokens == NULL) {
        ld_out_of_memory(error);
        return LD_FAILED;
    }
    ld_state_history_tokens(original, tokens);
    enum ld_outcome outcome = LD_DONE;
    for (size_t i = 0; i < original->length && outcome == LD_DONE; i++) {
        struct ld_history_entry next = {.token = tokens[i]};
        outcome = attempt((struct job){"following the text", take_token, &next}, progress, is_cold,
                          error);
        if (outcome == LD_DONE && !push(progress, next, error)) {
            outcome = LD_FAILED;
        }
    }
    free(tokens);
    return outcome;
}

/* Does the job on another machine, and moves the matcher there if that succeeds. */
static enum ld_outcome attempt_on(struct ld_machine *machine, bool is_cold,
                                  struct ld_matcher *matcher, struct job job,
                                  struct ld_error *error) {
    struct progress moved;
    start(&moved, ld_machine_retain(machine), matcher->progress.charges.account);
    enum ld_outcome outcome = replay(&matcher->progress.history, &moved, is_cold, error);
    if (outcome == LD_DONE) {
        outcome = attempt(job, &moved, is_cold, error);
    }
    if (outcome != LD_DONE) {
        end(&moved);
        return outcome;
    }
    end(&matcher->progress);
    matcher->progress = moved;
    return LD_DONE;
}

/* The last try is a cold one, so no sequence fails for what others built; and its machine is
 * dropped if it fails, so no later try succeeds for what this one built. */
static bool run_elsewhere(struct ld_matcher *matcher, struct job job, struct ld_error *error) {
    struct ld_constraint *constraint = matcher->constraint;
    struct ld_machine *machine = ld_constraint_machine(constraint);
    enum ld_outcome outcome = machine == matcher->progress.machine || ld_machine_is_crowded(machine)
                                  ? LD_OUTGROWN
                                  : attempt_on(machine, false, matcher, job, error);
    ld_machine_release(machine);
    if (outcome != LD_OUTGROWN) {
        return outcome == LD_DONE;
    }
    machine = ld_constraint_recompile(constraint, NULL, error);
    bool done = machine != NULL && attempt_on(machine, true, matcher, job, error) == LD_DONE;
    if (done) {
        ld_constraint_adopt(constraint, machine);
    }
    ld_machine_release(machine);
    return done;
}

/* The caller's error is left alone unless the last attempt fails too. */
static inline bool run(struct ld_matcher *matcher, struct job job, struct ld_error *error) {
    struct ld_error failure;
    enum ld_outcome outcome = attempt(job, &matcher->progress, false, &failure);
    if (outcome == LD_DONE || (outcome == LD_OUTGROWN && run_elsewhere(matcher, job, &failure))) {
        return true;
    }
    *error = failure;
    return false;
}

static void find_mask(struct ld_machine *machine, const struct ld_state_history *history,
                      void *context) {
    struct ld_matcher *matcher = context;
    struct ld_token_set *mask =
        machine->drops_first_space && history->length == 0
            ? ld_first_space_mask(machine)
            : ld_machine_mask(machine, ld_state_history_last(history).state);
    matcher->budget_binds = false;
    if (mask != NULL && history->length < matcher->budget.max_tokens) {
        mask = ld_fitting_mask(machine, history, mask, matcher->budget, &matcher->budget_binds);
    }
    matcher->mask = mask;
}

static bool make_mask(struct ld_matcher *matcher, struct ld_error *error) {
    return matcher->mask != NULL ||
           run(matcher, (struct job){"making the mask", find_mask, matcher}, error);
}

bool ld_matcher_mask(struct ld_matcher *matcher, struct ld_mask *mask, struct ld_error *error) {
    if (!make_mask(matcher, error)) {
        return false;
    }
    const struct ld_token_set *set = matcher->mask;
    *mask = set->is_list ? (struct ld_mask){.ids = set->words, .count = set->count}
                         : (struct ld_mask){.bits = set->words, .count = set->count};
    return true;
}

struct budget_check {
    struct ld_token_budget budget;
    bool can_finish;
    uint32_t enough;
};

static void check_budget(struct ld_machine *machine, const struct ld_state_history *history,
                         void *context) {
    (void)history;
    struct budget_check *check = context;
    check->can_finish = ld_fitting_can_finish(machine, check->budget, &check->enough);
}

static bool meets_budget(struct ld_matcher *matcher, struct ld_token_budget budget,
                         struct ld_error *error) {
    bool has_bans = budget.alphabet->has_bans;
    struct budget_check check = {.budget = budget};
    if (!run(matcher, (struct job){"finding a short match", check_budget, &check}, error)) {
        return false;
    }
    if (check.can_finish) {
        return true;
    }
    return check.enough > 0
               ? LD_FAIL(error, LD_INVALID_ARGUMENT,
                         "max_tokens is %u; must_finish needs at least %u for this constraint%s",
                         budget.max_tokens, check.enough,
                         has_bans ? ", without what is banned" : "")
               : LD_FAIL(error, LD_LIMIT_EXCEEDED,
                         "must_finish found no match that %s; it takes up to %d bytes, and a "
                         "minItems of up to %d where objects, arrays or fractions must be unique",
                         has_bans ? "has nothing that allowed_token_ids, bad_words_ids, "
                                    "banned_strings or logit_bias rules out"
                                  : "the vocabulary spells",
                         LD_MAX_ENDING_SIZE, LD_MOST_COMPARED_ITEMS);
}

bool ld_matcher_set_budget(struct ld_matcher *matcher, uint32_t max_tokens, struct ld_bans bans,
                           struct ld_error *error) {
    const struct ld_index *index = matcher->constraint->index;
    struct ld_token_budget budget = {max_tokens, .alphabet = ld_alphabet_get(index, bans)};
    if (budget.alphabet == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < bans.before.count; i++) {
        struct ld_bytes text = ld_text_of_token(index, bans.before.ids[i]);
        budget.first_phrase =
            ld_phrases_read(budget.alphabet->phrases, budget.first_phrase, text).state;
    }
    if (!meets_budget(matcher, budget, error)) {
        ld_entry_release(&budget.alphabet->entry);
        return false;
    }
    matcher->budget = budget;
    return true;
}

bool ld_matcher_budget_binds(struct ld_matcher *matcher, bool *binds, struct ld_error *error) {
    if (matcher->budget.max_tokens > 0 && !make_mask(matcher, error)) {
        return false;
    }
    *binds = matcher->budget.max_tokens > 0 && matcher->budget_binds;
    return true;
}

static bool fits_budget(const struct ld_matcher *matcher, uint32_t token, struct ld_error *error) {
    return matcher->budget.max_tokens == 0 || ld_token_set_has(matcher->mask, token) ||
           LD_FAIL(error, LD_TOKEN_REJECTED,
                   "must_finish does not allow token %u, %s, at position %zu: a match "
                   "would then take more than max_tokens, which is %u%s",
                   token, ld_quote(ld_index_piece(matcher->constraint->index, token)).text,
                   matcher->progress.history.length, matcher->budget.max_tokens,
                   matcher->budget.alphabet->has_bans ? ", or hold what is banned" : "");
}

static bool reject(const struct ld_matcher *matcher, uint32_t token, struct ld_error *error) {
    static const char *const kinds[] = {
        [LD_ROLE_NONE] = "empty token",
        [LD_ROLE_TEXT] = "token",
        [LD_ROLE_SPECIAL] = "special token",
        [LD_ROLE_END] = "end token",
    };
    const struct ld_index *index = matcher->constraint->index;
    return LD_FAIL(error, LD_TOKEN_REJECTED,
                   "the constraint does not allow %s %u, %s, at position %zu",
                   kinds[index->roles[token]], token, ld_quote(ld_index_piece(index, token)).text,
                   matcher->progress.history.length);
}

bool ld_matcher_accept(struct ld_matcher *matcher, uint32_t token, struct ld_error *error) {
    struct ld_history_entry next = {.token = token};
    if ((matcher->budget.max_tokens > 0 && !make_mask(matcher, error)) ||
        !run(matcher, (struct job){"following the text", take_token, &next}, error)) {
        return false;
    }
    if (next.state == LD_DEAD) {
        return reject(matcher, token, error);
    }
    if (!fits_budget(matcher, token, error)) {
        ld_charges_rewind(&matcher->progress.charges, matcher->progress.history.length);
        return false;
    }
    bool moved = matcher->progress.history.length == 0 || matcher->budget.max_tokens > 0 ||
                 next.state != ld_state_history_last(&matcher->progress.history).state;
    if (!push(&matcher->progress, next, error)) {
        return false;
    }
    if (moved) {
        drop_mask(matcher);
    }
    return true;
}

void ld_matcher_rewind(struct ld_matcher *matcher, size_t count) {
    ld_state_history_rewind(&matcher->progress.history, count);
    ld_charges_rewind(&matcher->progress.charges, matcher->progress.history.length);
    drop_mask(matcher);
}

bool ld_matcher_dropped_space(const struct ld_matcher *matcher) {
    return ld_state_history_last(&matcher->progress.history).dropped_space;
}

bool ld_matcher_is_match(const struct ld_matcher *matcher) {
    return ld_state_history_last(&matcher->progress.history).is_match;
}

const struct ld_reading *ld_matcher_reading(const struct ld_matcher *matcher) {
    return ld_state_history_last(&matcher->progress.history).reading;
}

const struct ld_network *ld_matcher_network(const struct ld_matcher *matcher) {
    return matcher->progress.machine->network;
}

struct variant {
    size_t tokens_back;
    struct ld_bytes more;
    bool matches;
};

static void judge_variant(struct ld_machine *machine, const struct ld_state_history *history,
                          void *context) {
    struct variant *variant = context;
    struct ld_recogniser *recogniser = machine->recogniser;
    ld_state state = ld_state_history_back(history, variant->tokens_back).state;
    state = ld_recogniser_read(recogniser, state, variant->more);
    variant->matches = state != LD_DEAD && ld_meter_ok(&machine->meter) &&
                       recogniser->type->is_match(recogniser, state);
}

bool ld_matcher_matches_at(struct ld_matcher *matcher, size_t tokens_back, struct ld_bytes more,
                           bool *matches, struct ld_error *error) {
    struct variant variant = {.tokens_back = tokens_back, .more = more};
    if (!run(matcher, (struct job){"following the text", judge_variant, &variant}, error)) {
        return false;
    }
    *matches = variant.matches;
    return true;
}

struct forced {
    uint8_t *text;
    size_t capacity;
    size_t size;
};

static void find_forced(struct ld_machine *machine, const struct ld_state_history *history,
                        void *context) {
    struct forced *forced = context;
    forced->size = ld_recogniser_forced_text(
        machine->recogniser, ld_state_history_last(history).state,
        ld_index_specials(machine->index), forced->text, forced->capacity);
}

bool ld_matcher_forced_text(struct ld_matcher *matcher, uint8_t *text, size_t capacity,
                            size_t *size, struct ld_error *error) {
    struct forced forced = {.text = text, .capacity = capacity};
    if (!run(matcher, (struct job){"finding the forced text", find_forced, &forced}, error)) {
        return false;
    }
    *size = forced.size;
    return true;
}
