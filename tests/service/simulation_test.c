/* Drives the scheduler as threads would, in a seeded random order, and compares every answer with a
 * calm run of the same requests. */
#include <inttypes.h>

#include "service/batch/scheduler.h"
#include "tests/unit.h"

enum {
    WIDTH = 6,
    SEQUENCES = 5,
    REQUESTS = 40,
    OPERATIONS = 8, /* in each request */
    SEEDS = 300,
};

struct outcome {
    unsigned answers;
    unsigned order; /* among the session's answers */
    enum ld_action action;
    uint64_t sequence_id;
    enum ld_code code;
    uint32_t token;
    uint32_t length;
};

struct run {
    struct ld_registry registry;
    struct ld_scheduler scheduler;
    struct ld_compiler *compiler;
    struct ld_workspace workspace;
    struct ld_session *session;
    LD_ARRAY(struct ld_operation *) started;
    struct outcome outcomes[REQUESTS][OPERATIONS];
    unsigned answers;
    unsigned requests_done;
    unsigned endings;
};

static uint32_t below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*seed >> 33) % bound;
}

static void on_reply(void *context, const struct ld_reply *reply) {
    struct run *run = context;
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        struct outcome *outcome = &run->outcomes[reply->request->id][operation->index];
        *outcome = (struct outcome){.answers = outcome->answers + 1,
                                    .order = run->answers++,
                                    .action = operation->action,
                                    .sequence_id = operation->sequence_id,
                                    .code = operation->error.code,
                                    .token = operation->answer.token,
                                    .length = operation->answer.length};
    }
    run->requests_done += reply->done;
}

static void on_progress(void *context) {
    (void)context;
}

static void on_ended(void *context) {
    ((struct run *)context)->endings++;
}

static const struct ld_session_callbacks callbacks = {on_reply, on_progress, on_ended};

static struct run *start_run(void) {
    struct run *run = calloc(1, sizeof *run);
    assert_non_null(run);
    const struct ld_bytes pieces[WIDTH] = {ld_bytes_of("</s>"), ld_bytes_of("a"),
                                           ld_bytes_of("b"),    ld_bytes_of("ab"),
                                           ld_bytes_of("ba"),   ld_bytes_of("c")};
    struct ld_vocabulary_options options = {.end_tokens = {(const uint32_t[]){0}, 1}};
    struct ld_error error;
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(pieces, WIDTH, &options, &error);
    assert_true(ld_registry_name(&run->registry, "letters", vocabulary, &error));
    ld_vocabulary_release(vocabulary);
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    run->compiler = ld_compiler_new(&limits);
    assert_true(ld_workspace_init(&run->workspace, ld_simd_best()));
    ld_scheduler_init(&run->scheduler, &run->registry);
    run->session = ld_session_new(&run->scheduler, &callbacks, run);
    return run;
}

static void take_turn(struct run *run) {
    struct ld_batch batch;
    ld_scheduler_turn(&run->scheduler, &batch);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        struct ld_operation *operation;
        while ((operation = ld_operations_take(&batch.lanes[lane])) != NULL) {
            assert_true(LD_ARRAY_PUSH(&run->started, operation));
        }
    }
}

static void complete(struct run *run, size_t index) {
    struct ld_operation *operation = run->started.items[index];
    run->started.items[index] = run->started.items[--run->started.count];
    ld_operation_run(operation, run->compiler, &run->workspace);
    ld_scheduler_complete(operation);
}

static void settle(struct run *run) {
    for (take_turn(run); run->started.count > 0; take_turn(run)) {
        complete(run, 0);
    }
}

static void free_run(struct run *run) {
    ld_workspace_free(&run->workspace);
    ld_compiler_free(run->compiler);
    ld_registry_free(&run->registry);
    free(run->started.items);
    free(run);
}

static void end_run(struct run *run) {
    ld_session_cancel(run->session);
    settle(run);
    assert_int_equal(run->endings, 1);
    assert_int_equal(run->scheduler.sequence_memory, 0);
    free_run(run);
}

static const struct ld_open *random_open(uint64_t *seed, struct ld_arena *arena) {
    static const struct ld_constraint_source letters = {
        .language = {.kind = LD_LANGUAGE_REGEX, .text = {(const uint8_t *)"(ab|ba|c)*", 10}}};
    struct ld_open *open = LD_ARENA_NEW(arena, struct ld_open, 1);
    assert_non_null(open);
    open->vocabulary.by = LD_BY_NAME;
    open->vocabulary.text = ld_bytes_of(below(seed, 12) == 0 ? "missing" : "letters");
    open->options.parameters = ld_parameters_default();
    open->options.parameters.seed = below(seed, 100);
    open->options.parameters.frequency_penalty = 0.5;
    open->options.source = below(seed, 2) == 0 ? &letters : NULL;
    return open;
}

static void fill_operation(struct ld_operation *operation, uint64_t *seed, struct ld_arena *arena) {
    static const float logits[WIDTH] = {-2, 0, 0, 1, 1, 0};
    static const struct ld_slices_part part = {(const uint8_t *)logits, sizeof logits};
    static const uint32_t appended[] = {1, 3};
    static const enum ld_action actions[] = {
        LD_ACTION_OPEN, LD_ACTION_OPEN, LD_ACTION_CLOSE, LD_ACTION_APPEND, LD_ACTION_REWIND,
        LD_ACTION_FORK, LD_ACTION_MASK, LD_ACTION_ROW,   LD_ACTION_ROW,    LD_ACTION_ROW,
        LD_ACTION_ROW,  LD_ACTION_ROW,  LD_ACTION_ROW,
    };
    operation->action = actions[below(seed, LD_COUNT_OF(actions))];
    operation->sequence_id = below(seed, SEQUENCES);
    if (operation->action == LD_ACTION_OPEN) {
        operation->open = random_open(seed, arena);
    } else if (operation->action == LD_ACTION_APPEND) {
        operation->tokens = (struct ld_token_list){appended + below(seed, 2), 1};
    } else if (operation->action == LD_ACTION_REWIND) {
        operation->rewind_count = below(seed, 3);
    } else if (operation->action == LD_ACTION_FORK) {
        operation->fork.sequence_id = below(seed, SEQUENCES);
        operation->fork.seed = below(seed, 100);
    } else if (operation->action == LD_ACTION_ROW) {
        operation->step = (struct ld_step){.logits = {&part, 1},
                                           .width = WIDTH,
                                           .position = below(seed, 3),
                                           .assumed_token = LD_NO_TOKEN};
    }
}

static void submit(struct run *run, uint64_t seed, uint64_t id) {
    seed = seed * REQUESTS + id;
    struct ld_request *request = ld_request_new();
    assert_non_null(request);
    request->id = id;
    request->operation_count = OPERATIONS;
    request->operations = LD_ARENA_NEW(&request->arena, struct ld_operation, OPERATIONS);
    for (uint32_t i = 0; i < OPERATIONS; i++) {
        request->operations[i].index = i;
        fill_operation(&request->operations[i], &seed, &request->arena);
    }
    ld_session_submit(run->session, request);
}

/* Submits `count` requests among random turns, completions and pauses. */
static void run_stormily(struct run *run, uint64_t seed, uint64_t count) {
    uint64_t chance = ~seed;
    for (uint64_t id = 0; id < count;) {
        uint32_t event = below(&chance, 16);
        if (event == 0) {
            submit(run, seed, id++);
        } else if (event == 1) {
            ld_session_pause(run->session, below(&chance, 3) == 0);
        } else if (event < 7) {
            take_turn(run);
        } else if (run->started.count > 0) {
            complete(run, below(&chance, (uint32_t)run->started.count));
        }
    }
}

static void compare(const struct outcome *calm, const struct outcome *stormy, uint64_t seed) {
    /* Only a close that finds its compile unfinished cancels it. */
    bool cancelled = stormy->action == LD_ACTION_OPEN && stormy->code == LD_CANCELLED;
    if (stormy->answers != 1 || calm->answers != 1 ||
        (!cancelled && calm->code != LD_CANCELLED &&
         (calm->code != stormy->code || calm->token != stormy->token ||
          calm->length != stormy->length))) {
        fail_msg("seed %" PRIu64 ": action %d was answered %u times, with code %d, not %d", seed,
                 stormy->action, stormy->answers, stormy->code, calm->code);
    }
}

/* A closed number may be opened again at once, and is then another sequence. */
static void check_order(const struct run *run) {
    unsigned next[SEQUENCES] = {0};
    for (size_t i = 0; i < (size_t)REQUESTS * OPERATIONS; i++) {
        const struct outcome *outcome = &run->outcomes[i / OPERATIONS][i % OPERATIONS];
        if (outcome->code == LD_OK) {
            assert_true(outcome->order >= next[outcome->sequence_id]);
            next[outcome->sequence_id] = outcome->order + 1;
        }
        if (outcome->action == LD_ACTION_CLOSE) {
            next[outcome->sequence_id] = 0;
        }
    }
}

static void any_interleaving_gives_each_answer_once_and_in_order(void **state) {
    (void)state;
    unsigned tokens = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct run *calm = start_run();
        for (uint64_t id = 0; id < REQUESTS; id++) {
            submit(calm, seed, id);
            settle(calm);
        }
        struct run *stormy = start_run();
        run_stormily(stormy, seed, REQUESTS);
        ld_session_pause(stormy->session, false);
        settle(stormy);
        assert_true(ld_session_is_idle(stormy->session));
        assert_int_equal(stormy->requests_done, REQUESTS);
        for (size_t i = 0; i < (size_t)REQUESTS * OPERATIONS; i++) {
            const struct outcome *outcome = &calm->outcomes[i / OPERATIONS][i % OPERATIONS];
            compare(outcome, &stormy->outcomes[i / OPERATIONS][i % OPERATIONS], seed);
            tokens += outcome->action == LD_ACTION_ROW && outcome->code == LD_OK;
        }
        check_order(stormy);
        end_run(calm);
        end_run(stormy);
    }
    assert_true(tokens > 10 * SEEDS);
}

static void a_session_cancelled_at_any_moment_ends_once_and_says_no_more(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct run *run = start_run();
        run_stormily(run, seed, 1 + seed % REQUESTS);
        unsigned answers = run->answers;
        ld_session_cancel(run->session);
        for (take_turn(run); run->started.count > 0; take_turn(run)) {
            assert_int_equal(run->endings, 0);
            complete(run, 0);
        }
        assert_int_equal(run->endings, 1);
        assert_int_equal(run->answers, answers);
        free_run(run);
    }
}

/* A draining call reads no more, and ends as soon as its session is idle. */
static void a_session_drained_at_any_moment_has_answered_all_once_it_is_idle(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct run *run = start_run();
        uint64_t count = 1 + seed % REQUESTS;
        run->scheduler.queue_limit = 1;
        run_stormily(run, seed, count);
        ld_session_pause(run->session, false);
        while (!ld_session_is_idle(run->session)) {
            assert_true(ld_session_is_full(run->session));
            if (run->started.count > 0) {
                complete(run, run->started.count - 1);
            }
            take_turn(run);
        }
        assert_int_equal(run->requests_done, count);
        assert_int_equal(run->scheduler.queued_bytes, 0);
        assert_false(ld_session_is_full(run->session));
        settle(run);
        end_run(run);
    }
}

static void a_paused_session_starts_nothing(void **state) {
    (void)state;
    struct run *run = start_run();
    ld_session_pause(run->session, true);
    for (uint64_t id = 0; id < REQUESTS; id++) {
        submit(run, 1, id);
        take_turn(run);
    }
    assert_int_equal(run->started.count, 0);
    ld_session_pause(run->session, false);
    settle(run);
    assert_int_equal(run->requests_done, REQUESTS);
    end_run(run);
}

static void submit_compiles(struct ld_session *session, size_t count) {
    uint64_t seed = 1;
    struct ld_request *request = ld_request_new();
    assert_non_null(request);
    request->operation_count = count;
    request->operations = LD_ARENA_NEW(&request->arena, struct ld_operation, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct ld_open *open;
        do {
            open = random_open(&seed, &request->arena);
        } while (open->options.source == NULL || !ld_bytes_is(open->vocabulary.text, "letters"));
        request->operations[i] =
            (struct ld_operation){.action = LD_ACTION_OPEN, .sequence_id = i, .open = open};
    }
    ld_session_submit(session, request);
}

static void a_newcomers_compile_is_next_after_those_that_have_a_thread(void **state) {
    (void)state;
    struct run *run = start_run();
    run->scheduler.windows[LD_LANE_COMPILE] = 3;
    submit_compiles(run->session, 100);
    take_turn(run);
    struct ld_session *newcomer = ld_session_new(&run->scheduler, &callbacks, run);
    submit_compiles(newcomer, 1);
    take_turn(run);
    assert_int_equal(run->started.count, 4);
    complete(run, 3);
    take_turn(run);
    assert_true(ld_session_is_idle(newcomer));
    ld_session_cancel(run->session);
    ld_session_cancel(newcomer);
    settle(run);
    assert_int_equal(run->endings, 2);
    free_run(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_interleaving_gives_each_answer_once_and_in_order),
        cmocka_unit_test(a_session_cancelled_at_any_moment_ends_once_and_says_no_more),
        cmocka_unit_test(a_session_drained_at_any_moment_has_answered_all_once_it_is_idle),
        cmocka_unit_test(a_paused_session_starts_nothing),
        cmocka_unit_test(a_newcomers_compile_is_next_after_those_that_have_a_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
