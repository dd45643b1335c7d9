#include "tests/library/all_or_none.h"

#include <xxhash.h>

#include "base/array.h"
#include "tests/library/calls.h"

enum slot {
    PATTERN,
    MIROSTAT,
    RESTORED,
    COPY,
    ITEM,
    SEARCH,
    SLOTS
};

enum {
    BEAMS = 2,
    LONG_APPEND = 1500, /* its text needs more memory than any result before it has left */
    CHECKPOINT_SIZE = 17,
};

struct script {
    logitd_sampler *sampler;
    logitd_vocabulary *vocabulary;
    logitd_sequence *sequences[SLOTS];
    char checkpoint[CHECKPOINT_SIZE]; /* of the last draw that had one */
    uint64_t digest;                  /* of all results so far */
    size_t index;                     /* of the call */
    logitd_error error;
};

static void note(struct script *script, const void *bytes, size_t size) {
    script->digest = XXH3_64bits_withSeed(bytes, size, script->digest);
}

static void note_token(struct script *script, const logitd_result *result) {
    const double numbers[] = {result->token,   (double)result->length, result->finish,
                              result->logprob, result->matches,        result->score};
    note(script, numbers, sizeof numbers);
    note(script, result->text.data, result->text.size);
    note(script, result->checkpoint.data, result->checkpoint.size);
    note(script, result->items.items, result->items.count * sizeof(int64_t));
    note(script, result->allowed.items, result->allowed.count * sizeof(logitd_token));
}

static bool note_result(struct script *script, const logitd_result *result) {
    if (result == NULL || result->error != NULL) {
        script->error = result == NULL ? script->error : *result->error;
        return false;
    }
    note_token(script, result);
    for (size_t i = 0; i < result->running_count; i++) {
        note_token(script, result->running[i]);
    }
    for (size_t i = 0; i < result->finished_count; i++) {
        note_token(script, result->finished[i]);
    }
    if (result->checkpoint.size == CHECKPOINT_SIZE) {
        memcpy(script->checkpoint, result->checkpoint.data, CHECKPOINT_SIZE);
    }
    return true;
}

static bool open_slot(struct script *script, enum slot slot) {
    logitd_constraint pattern = logitd_constraint_default();
    logitd_beam_options beams = logitd_beam_options_of(BEAMS);
    logitd_options options = logitd_options_default();
    pattern.regex = logitd_text_of("[abc]{2000,}");
    options.seed = slot;
    options.logprobs = slot == SEARCH ? -1 : 2;
    options.constraint = slot == PATTERN ? &pattern : NULL;
    options.mirostat_tau = slot == MIROSTAT || slot == RESTORED ? 3 : 0;
    /* So many that a draw's result needs memory of its own. */
    static const logitd_token listed[400];
    options.logprob_token_ids = (logitd_tokens){listed, slot == MIROSTAT ? LD_COUNT_OF(listed) : 0};
    options.ignore_eos = options.mirostat_tau > 0;
    if (slot == ITEM) {
        options.catalog = logitd_catalog_from_items((logitd_tokens[]){TOKENS(1, 2), TOKENS(1, 3)},
                                                    NULL, 2, &script->error);
        if (options.catalog == NULL) {
            return false;
        }
    }
    script->sequences[slot] =
        slot == SEARCH ? logitd_open_beams(script->sampler, script->vocabulary, &options, &beams,
                                           &script->error)
                       : logitd_open(script->sampler, script->vocabulary, &options, &script->error);
    logitd_catalog_free(options.catalog);
    return script->sequences[slot] != NULL;
}

/* Each call has logits of its own, so an answer that is left from a failed one shows. */
static bool draw(struct script *script, enum slot slot) {
    float logits[BEAMS * LETTERS];
    for (size_t i = 0; i < LD_COUNT_OF(logits); i++) {
        logits[i] = (float)((script->index + 1) * (i + 3) % 11) / 4;
    }
    logitd_batch batch = logitd_batch_of(&script->sequences[slot], 1, logits, LOGITD_F32, LETTERS);
    logitd_results results = logitd_wait(logitd_submit(script->sampler, &batch, &script->error));
    return results != NULL && note_result(script, results[0]);
}

static bool append_one(struct script *script, enum slot slot) {
    return note_result(script, logitd_append(script->sequences[slot], TOKENS(1), &script->error));
}

static bool append_many(struct script *script, enum slot slot) {
    logitd_token tokens[LONG_APPEND];
    for (size_t i = 0; i < LONG_APPEND; i++) {
        tokens[i] = 2;
    }
    return note_result(script, logitd_append(script->sequences[slot],
                                             (logitd_tokens){tokens, LONG_APPEND}, &script->error));
}

/* With the last checkpoint alone, so that no rewind could undo it. */
static bool restore(struct script *script, enum slot slot) {
    logitd_text checkpoint = {script->checkpoint, CHECKPOINT_SIZE};
    return note_result(script, logitd_restore(script->sequences[slot], TOKENS(1, 2, 3), checkpoint,
                                              &script->error));
}

static bool rewind_one(struct script *script, enum slot slot) {
    return note_result(script, logitd_rewind(script->sequences[slot], 1, &script->error));
}

static bool fork_slot(struct script *script, enum slot slot) {
    logitd_sequence *copy = logitd_fork(script->sequences[slot], LOGITD_ANY_SEED, &script->error);
    if (copy != NULL) {
        logitd_close(script->sequences[COPY]);
        script->sequences[COPY] = copy;
        note(script, &(uint64_t){logitd_seed(copy)}, sizeof(uint64_t));
    }
    return copy != NULL;
}

static bool list_allowed(struct script *script, enum slot slot) {
    logitd_results results =
        logitd_allowed_tokens(script->sampler, &script->sequences[slot], 1, &script->error);
    return results != NULL && note_result(script, results[0]);
}

static const struct script_call {
    bool (*make)(struct script *script, enum slot slot);
    enum slot slot;
} calls[] = {
    {open_slot, PATTERN},
    {draw, PATTERN},
    {append_many, PATTERN},
    {rewind_one, PATTERN},
    {list_allowed, PATTERN},
    {fork_slot, PATTERN},
    {fork_slot, PATTERN},
    {draw, COPY},
    {draw, PATTERN},
    {open_slot, MIROSTAT},
    {draw, MIROSTAT},
    {draw, MIROSTAT},
    {draw, MIROSTAT},
    {open_slot, RESTORED},
    {restore, RESTORED},
    {draw, RESTORED},
    {rewind_one, MIROSTAT},
    {fork_slot, MIROSTAT},
    {draw, MIROSTAT},
    {draw, COPY},
    {open_slot, ITEM},
    {append_one, ITEM},
    {draw, ITEM},
    {rewind_one, ITEM},
    {draw, ITEM},
    {open_slot, SEARCH},
    {draw, SEARCH},
    {draw, SEARCH},
    {draw, SEARCH},
};

/* Leaves out the call `*skipped`, or sets that to the one that is exhausted. False if no sampler or
 * vocabulary could be made. */
static bool play(logitd_sampler *(*new_sampler)(void), bool (*failure_is_due)(void),
                 size_t *skipped, uint64_t *digest) {
    struct script script = {.sampler = new_sampler(), .vocabulary = letters()};
    bool started = script.sampler != NULL && script.vocabulary != NULL;
    assert_true(failure_is_due() || started);
    for (; started && script.index < LD_COUNT_OF(calls); script.index++) {
        const struct script_call *call = &calls[script.index];
        bool done = script.index == *skipped || call->make(&script, call->slot);
        bool due = failure_is_due();
        if (!done && script.error.code == LOGITD_EXHAUSTED) {
            assert_true(due);
            *skipped = script.index;
        } else if (!done && *skipped == SIZE_MAX) {
            fail_msg("call %zu: %s", script.index, script.error.message);
        } else if (!done) {
            note(&script, &script.error.code, sizeof script.error.code);
        }
    }
    logitd_vocabulary_free(script.vocabulary);
    logitd_sampler_free(script.sampler);
    *digest = script.digest;
    return started;
}

void expect_all_or_none(logitd_sampler *(*new_sampler)(void), bool (*failure_is_due)(void)) {
    /* By the call that is left out; the last is for none. */
    static uint64_t expected[LD_COUNT_OF(calls) + 1];
    size_t skipped = SIZE_MAX;
    uint64_t digest;
    if (!play(new_sampler, failure_is_due, &skipped, &digest)) {
        return;
    }
    uint64_t *known = &expected[skipped == SIZE_MAX ? LD_COUNT_OF(calls) : skipped];
    if (*known == 0) {
        assert_true(play(new_sampler, failure_is_due, &skipped, known));
    }
    if (digest != *known) {
        fail_msg("call %zu failed, and yet changed what followed", skipped);
    }
}
