#include "mask/matcher.h"

#include "mask/constraint.h"
#include "mask/first_space.h"

struct ld_matcher {
    struct ld_constraint *constraint; /* these three are references */
    struct ld_machine *machine;
    struct ld_token_set *mask; /* NULL until it is asked for */
    struct ld_trail trail;     /* of the machine's states */
    size_t added;              /* the memory by which its own jobs have grown the machine */
};

struct ld_matcher *ld_matcher_new(struct ld_constraint *constraint) {
    struct ld_matcher *matcher = malloc(sizeof *matcher);
    if (matcher != NULL) {
        ld_entry_retain(&constraint->entry);
        matcher->constraint = constraint;
        matcher->machine = ld_constraint_machine(constraint);
        matcher->mask = NULL;
        matcher->added = 0;
        ld_trail_start(&matcher->trail, matcher->machine->start);
    }
    return matcher;
}

struct ld_matcher *ld_matcher_fork(const struct ld_matcher *matcher) {
    struct ld_matcher *copy = malloc(sizeof *copy);
    if (copy != NULL) {
        ld_entry_retain(&matcher->constraint->entry);
        copy->constraint = matcher->constraint;
        copy->machine = ld_machine_retain(matcher->machine);
        copy->mask = NULL;
        copy->added = 0;
        ld_trail_fork(&copy->trail, &matcher->trail);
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
        ld_trail_free(&matcher->trail);
        ld_machine_release(matcher->machine);
        ld_constraint_release(matcher->constraint);
        free(matcher);
    }
}

size_t ld_matcher_memory(const struct ld_matcher *matcher) {
    return matcher == NULL ? 0
                           : sizeof *matcher + matcher->added +
                                 matcher->trail.length * sizeof(struct ld_footprint);
}

/* Something to do under a machine's lock, at the end of a trail of its states. */
struct job {
    const char *name;
    void (*work)(struct ld_machine *machine, const struct ld_trail *trail, void *context);
    void *context;
};

static inline enum ld_outcome attempt(struct job job, struct ld_machine *machine,
                                      const struct ld_trail *trail, size_t *added,
                                      struct ld_error *error) {
    ld_machine_begin(machine, job.name);
    size_t before = machine->meter.memory;
    job.work(machine, trail, job.context);
    *added += machine->meter.memory > before ? machine->meter.memory - before : 0;
    return ld_machine_end(machine, error);
}

static void take_token(struct ld_machine *machine, const struct ld_trail *trail, void *context) {
    struct ld_footprint *next = context;
    *next = ld_machine_step(machine, trail, next->token);
}

/* Extends a trail that has just started on the machine with the tokens of `original`. On a
 * machine that nothing else has, that work is not held against later jobs. */
static enum ld_outcome replay(const struct ld_trail *original, struct ld_machine *machine,
                              bool is_own, struct ld_trail *trail, size_t *added,
                              struct ld_error *error) {
    uint32_t *tokens = reallocarray(NULL, original->length + 1, sizeof *tokens);
    if (tokens == NULL) {
        ld_out_of_memory(error);
        return LD_FAILED;
    }
    ld_trail_tokens(original, tokens);
    enum ld_outcome outcome = LD_DONE;
    for (size_t i = 0; i < original->length && outcome == LD_DONE; i++) {
        struct ld_footprint next = {.token = tokens[i]};
        outcome = attempt((struct job){"following the text", take_token, &next}, machine, trail,
                          added, error);
        if (is_own) {
            machine->built_work = 0;
        }
        if (outcome == LD_DONE && !ld_trail_push(trail, next)) {
            ld_out_of_memory(error);
            outcome = LD_FAILED;
        }
    }
    free(tokens);
    return outcome;
}

/* Does the job on another machine, and moves the matcher there if that succeeds. */
static enum ld_outcome attempt_on(struct ld_machine *machine, bool is_own,
                                  struct ld_matcher *matcher, struct job job,
                                  struct ld_error *error) {
    struct ld_trail trail;
    ld_trail_start(&trail, machine->start);
    size_t added = 0;
    enum ld_outcome outcome = replay(&matcher->trail, machine, is_own, &trail, &added, error);
    if (outcome == LD_DONE) {
        outcome = attempt(job, machine, &trail, &added, error);
    }
    if (outcome != LD_DONE) {
        ld_trail_free(&trail);
        return outcome;
    }
    ld_trail_free(&matcher->trail);
    ld_machine_release(matcher->machine);
    matcher->trail = trail;
    matcher->added = added;
    matcher->machine = ld_machine_retain(machine);
    return LD_DONE;
}

/* The last try is on a machine of the matcher's own, so no sequence fails for what others built;
 * and that is dropped if it fails, so no later try succeeds for what this one built. */
static bool run_elsewhere(struct ld_matcher *matcher, struct job job, struct ld_error *error) {
    struct ld_constraint *constraint = matcher->constraint;
    struct ld_machine *machine = ld_constraint_machine(constraint);
    enum ld_outcome outcome = ld_machine_is_crowded(machine)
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
    enum ld_outcome outcome =
        attempt(job, matcher->machine, &matcher->trail, &matcher->added, &failure);
    if (outcome == LD_DONE || (outcome == LD_OUTGROWN && run_elsewhere(matcher, job, &failure))) {
        return true;
    }
    *error = failure;
    return false;
}

static void find_mask(struct ld_machine *machine, const struct ld_trail *trail, void *context) {
    *(struct ld_token_set **)context = machine->drops_first_space && trail->length == 0
                                           ? ld_first_space_mask(machine)
                                           : ld_machine_mask(machine, ld_trail_last(trail).state);
}

bool ld_matcher_mask(struct ld_matcher *matcher, struct ld_mask *mask, struct ld_error *error) {
    if (matcher->mask == NULL &&
        !run(matcher, (struct job){"making the mask", find_mask, &matcher->mask}, error)) {
        return false;
    }
    const struct ld_token_set *set = matcher->mask;
    *mask = set->is_list ? (struct ld_mask){.ids = set->words, .count = set->count}
                         : (struct ld_mask){.bits = set->words, .count = set->count};
    return true;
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
                   matcher->trail.length);
}

bool ld_matcher_accept(struct ld_matcher *matcher, uint32_t token, struct ld_error *error) {
    struct ld_footprint next = {.token = token};
    if (!run(matcher, (struct job){"following the text", take_token, &next}, error)) {
        return false;
    }
    if (next.state == LD_DEAD) {
        return reject(matcher, token, error);
    }
    bool moved = matcher->trail.length == 0 || next.state != ld_trail_last(&matcher->trail).state;
    if (!ld_trail_push(&matcher->trail, next)) {
        return ld_out_of_memory(error);
    }
    if (moved) {
        drop_mask(matcher);
    }
    return true;
}

void ld_matcher_rewind(struct ld_matcher *matcher, size_t count) {
    ld_trail_rewind(&matcher->trail, count);
    drop_mask(matcher);
}

bool ld_matcher_dropped_space(const struct ld_matcher *matcher) {
    return ld_trail_last(&matcher->trail).dropped_space;
}

bool ld_matcher_is_match(const struct ld_matcher *matcher) {
    return ld_trail_last(&matcher->trail).is_match;
}

const struct ld_reading *ld_matcher_reading(const struct ld_matcher *matcher) {
    return ld_trail_last(&matcher->trail).reading;
}

const struct ld_network *ld_matcher_network(const struct ld_matcher *matcher) {
    return matcher->machine->network;
}

struct variant {
    size_t tokens_back;
    struct ld_bytes more;
    bool matches;
};

static void judge_variant(struct ld_machine *machine, const struct ld_trail *trail, void *context) {
    struct variant *variant = context;
    struct ld_recogniser *recogniser = machine->recogniser;
    ld_state state = ld_trail_back(trail, variant->tokens_back).state;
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

static void find_forced(struct ld_machine *machine, const struct ld_trail *trail, void *context) {
    struct forced *forced = context;
    forced->size = ld_recogniser_forced_text(machine->recogniser, ld_trail_last(trail).state,
                                             ld_index_specials(machine->index), forced->text,
                                             forced->capacity);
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
