#include "tests/clients/simulation/timeouts.h"

#include <math.h>

#include "tests/clients/simulation/dice.h"
#include "tests/clients/simulation/network.h"
#include "tests/clients/simulation/platform.h"
#include "tests/unit.h"

#define TIMEOUT 1.0
#define SLACK 0.01

enum {
    SLOTS = 4,
    SEARCH_SLOT = SLOTS - 1,
    BEAMS = 2,
    CALLS = 80,
    CALM_CALLS = 10,
    IN_FLIGHT = 3,
    MOST_ROWS = 4,
    MOST_ENTRIES = (CALLS + CALM_CALLS) * MOST_ROWS + SLOTS,
};

enum verb {
    OPEN,
    FORK,
    APPEND,
    REWIND,
    DRAW
};

/* A command or a row, and what came of it. */
struct logged_call {
    enum verb verb;
    size_t slot;
    uint64_t seed; /* of all else that it needs */
    logitd_code code;
    uint64_t digest;
};

struct flight {
    logitd_pending *pending;
    struct logged_call *entries;
    size_t count;
};

struct caller {
    logitd_sampler *sampler;
    logitd_vocabulary *vocabulary;
    logitd_sequence *sequences[SLOTS];
};

static struct history {
    struct logged_call entries[MOST_ENTRIES];
    size_t count;
    struct flight flights[IN_FLIGHT];
    bool calm;
    struct timeout_counts *counts;
} history;

static uint64_t digest_of(const logitd_result *result) {
    uint64_t digest = result->length * 1000 + (uint64_t)result->token;
    for (size_t i = 0; i < result->running_count; i++) {
        digest = digest * 1000 + (uint64_t)result->running[i]->token + result->running[i]->parent;
    }
    return digest;
}

/* Each draw depends on the whole history, and none ends the sequence. */
static logitd_sequence *open_slot(const struct caller *caller, const struct logged_call *entry,
                                  logitd_error *error) {
    logitd_beam_options beams = logitd_beam_options_of(BEAMS);
    logitd_constraint constraint = logitd_constraint_default();
    logitd_options options = logitd_options_default();
    constraint.regex = logitd_text_of("(.|\\n){900,}");
    options.seed = entry->seed;
    options.ignore_eos = entry->seed % 3 != 0 || entry->slot == SEARCH_SLOT;
    options.constraint = options.ignore_eos ? NULL : &constraint;
    if (entry->slot == SEARCH_SLOT) {
        return logitd_open_beams(caller->sampler, caller->vocabulary, &options, &beams, error);
    }
    options.frequency_penalty = 1;
    options.mirostat_tau = entry->seed % 3 == 1 ? 5 : 0;
    return logitd_open(caller->sampler, caller->vocabulary, &options, error);
}

static void command(struct caller *caller, struct logged_call *entry) {
    logitd_sequence **sequence = &caller->sequences[entry->slot];
    logitd_error error = {0};
    if (entry->verb == OPEN || entry->verb == FORK) {
        logitd_sequence *made = entry->verb == OPEN
                                    ? open_slot(caller, entry, &error)
                                    : logitd_fork(caller->sequences[0], LOGITD_ANY_SEED, &error);
        if (made != NULL) {
            logitd_close(*sequence);
            *sequence = made;
            entry->digest = logitd_seed(made);
        }
    } else {
        logitd_token token = (logitd_token)(4 + entry->seed % 9);
        const logitd_result *result =
            entry->verb == APPEND ? logitd_append(*sequence, (logitd_tokens){&token, 1}, &error)
                                  : logitd_rewind(*sequence, 1, &error);
        entry->digest = result == NULL ? 0 : result->length;
    }
    entry->code = error.code;
}

/* A search comes last in its step, since it takes one row or two. */
static logitd_pending *submit(const struct caller *caller, const struct logged_call *entries,
                              size_t count, logitd_error *error) {
    static float logits[MOST_ROWS + BEAMS][VOCABULARY_SIZE];
    logitd_sequence *sequences[MOST_ROWS];
    for (size_t i = 0; i < count; i++) {
        uint64_t random = entries[i].seed;
        sequences[i] = caller->sequences[entries[i].slot];
        for (size_t beam = 0; beam < BEAMS; beam++) {
            for (size_t id = 0; id < VOCABULARY_SIZE; id++) {
                logits[i + beam][id] =
                    id >= 4 && id < 13 ? 9 + (float)random_below(&random, 64) / 32 : 0;
            }
        }
    }
    logitd_batch batch = logitd_batch_of(sequences, count, logits, LOGITD_F32, VOCABULARY_SIZE);
    return logitd_submit(caller->sampler, &batch, error);
}

static bool is_transient(logitd_code code) {
    return code == LOGITD_TIMEOUT || code == LOGITD_UNAVAILABLE || code == LOGITD_EXHAUSTED;
}

static void count(logitd_code code) {
    assert_false(history.calm && (is_transient(code) || code == LOGITD_STALE));
    history.counts->succeeded += code == LOGITD_OK;
    history.counts->timed_out += code == LOGITD_TIMEOUT;
    history.counts->unavailable += code == LOGITD_UNAVAILABLE;
    history.counts->exhausted += code == LOGITD_EXHAUSTED;
}

static void expect_within(double start, double seconds) {
    if (simulation.now - start > seconds + SLACK) {
        fail_msg("a call that had %g s took %g s", seconds, simulation.now - start);
    }
}

/* A poll returns at once, in a move too. */
static void poll_for(logitd_pending *pending) {
    for (bool ready = false; !ready; network_sleep(ready ? 0 : 0.005)) {
        double start = simulation.now;
        ready = logitd_ready(pending, 0);
        expect_within(start, 0);
    }
}

static void collect(struct flight *flight) {
    if (flight->pending == NULL) {
        return;
    }
    double start = simulation.now;
    if (dice_below(4) == 0) {
        poll_for(flight->pending);
    }
    logitd_results results = logitd_wait(flight->pending);
    expect_within(start, TIMEOUT);
    for (size_t i = 0; i < flight->count; i++) {
        struct logged_call *entry = &flight->entries[i];
        entry->code = results[i]->error == NULL ? LOGITD_OK : results[i]->error->code;
        entry->digest = digest_of(results[i]);
        count(entry->code);
    }
    flight->pending = NULL;
}

static struct logged_call *add_entry(enum verb verb, size_t slot) {
    struct logged_call *entry = &history.entries[history.count++];
    *entry = (struct logged_call){.verb = verb, .slot = slot, .seed = dice_below(UINT32_MAX)};
    return entry;
}

static void make_command(struct caller *caller, enum verb verb, size_t slot) {
    double start = simulation.now;
    struct logged_call *entry = add_entry(verb, slot);
    command(caller, entry);
    expect_within(start, TIMEOUT);
    count(entry->code);
}

static void make_step(const struct caller *caller, struct flight *flight) {
    collect(flight);
    bool searches = dice_below(3) == 0;
    *flight = (struct flight){.entries = &history.entries[history.count],
                              .count = 1 + dice_below(MOST_ROWS)};
    for (size_t i = 1; i <= flight->count; i++) {
        add_entry(DRAW, searches && i == flight->count ? SEARCH_SLOT : dice_below(SEARCH_SLOT));
    }
    double start = simulation.now;
    logitd_error error;
    flight->pending = submit(caller, flight->entries, flight->count, &error);
    expect_within(start, TIMEOUT);
    if (flight->pending == NULL) {
        assert_true(is_transient(error.code));
        count(error.code);
        history.count -= flight->count;
    } else if (searches) {
        collect(flight);
    }
}

static void make_calls(struct caller *caller, size_t calls) {
    for (size_t i = 0; i < calls; i++) {
        enum verb verb = dice_below(3 * DRAW);
        if (verb >= DRAW) {
            make_step(caller, &history.flights[dice_below(IN_FLIGHT)]);
        } else {
            make_command(caller, verb, dice_below(verb == OPEN ? SLOTS : SEARCH_SLOT));
        }
        network_sleep(dice_below(20) == 0 ? 2 * TIMEOUT : 0);
    }
    for (size_t i = 0; i < IN_FLIGHT; i++) {
        collect(&history.flights[i]);
    }
}

static void replay(logitd_vocabulary *vocabulary) {
    struct caller caller = {.sampler = logitd_sampler_new(NULL), .vocabulary = vocabulary};
    for (size_t i = 0; i < history.count; i++) {
        const struct logged_call *entry = &history.entries[i];
        struct logged_call expected = {entry->verb, entry->slot, entry->seed, LOGITD_OK, 0};
        if (is_transient(entry->code) || entry->code == LOGITD_STALE) {
            continue;
        }
        if (entry->verb == DRAW) {
            expected.digest = digest_of(logitd_wait(submit(&caller, entry, 1, NULL))[0]);
        } else {
            command(&caller, &expected);
        }
        if (entry->code != expected.code || entry->digest != expected.digest) {
            fail_msg("entry %zu, verb %d: code %d and digest %zu, not %d and %zu", i, entry->verb,
                     entry->code, (size_t)entry->digest, expected.code, (size_t)expected.digest);
        }
    }
    logitd_sampler_free(caller.sampler);
}

void play_with_timeouts(uint64_t seed, struct timeout_counts *counts) {
    size_t replicas = 1 + seed % 3;
    network_start((struct network_settings){seed, replicas, 3 * TIMEOUT, 25, true});
    history = (struct history){.counts = counts};
    logitd_client_options options = logitd_client_options_default();
    options.timeout = TIMEOUT;
    options.patience = dice_below(2) ? TIMEOUT / 4 : 2 * TIMEOUT;
    options.rebalance = 1;
    options.transport = dice_below(3);
    options.top_n = dice_below(3) == 0 ? 4 : 0;
    options.wait_for_open = dice_below(2);
    struct caller caller = {.vocabulary = scenario_vocabulary()};
    while ((caller.sampler = simulated_connect(network_addresses, replicas, &options, NULL)) ==
           NULL) {
        network_sleep(TIMEOUT);
    }
    for (size_t slot = 0; slot < SLOTS; slot++) {
        while (make_command(&caller, OPEN, slot), caller.sequences[slot] == NULL) {
            history.count--;
            network_sleep(TIMEOUT);
        }
    }
    make_calls(&caller, CALLS);
    network_calm_down();
    history.calm = true;
    make_calls(&caller, CALM_CALLS);
    logitd_sampler_free(caller.sampler);
    network_stop();
    replay(caller.vocabulary);
    logitd_vocabulary_free(caller.vocabulary);
}
