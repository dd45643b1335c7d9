/* What the back end promises of streams, memory and failures. */
#include "tests/cuda/trial.h"

enum {
    WIDTH = 700,
    ROWS = 3,
};

static float logits[WIDTH];

static int make_logits(void **state) {
    struct random random = {1};
    for (uint32_t token = 0; token < WIDTH; token++) {
        logits[token] = representable((float)(3 * random_normal(&random)), LD_BF16);
    }
    return start_trials(state);
}

/* Each token changes the next draw. */
static struct trial penalised_trial(uint64_t seed) {
    struct ld_parameters parameters = ld_parameters_default();
    parameters.seed = seed;
    parameters.temperature = 0.3;
    parameters.frequency_penalty = 2;
    parameters.logprobs_at = LD_LOGPROBS_ADJUSTED;
    return trial_of(&parameters, logits, WIDTH);
}

struct group {
    struct trial trials[ROWS];
    struct ld_cuda_row listed[ROWS];
    struct rows rows;
};

static void group_start(struct group *group) {
    for (uint32_t i = 0; i < ROWS; i++) {
        group->trials[i] = penalised_trial(i);
    }
    group->rows = rows_of(group->trials, ROWS, (struct placing){LD_BF16, 0, 0});
    group->rows.batch.rows = group->listed;
}

/* The batch of a step that many positions past the last that was checked. */
static struct ld_cuda_batch *group_batch(struct group *group, uint32_t ahead) {
    for (uint32_t i = 0; i < ROWS; i++) {
        group->listed[i] = trial_row(&group->trials[i]);
        group->listed[i].position += ahead;
    }
    return &group->rows.batch;
}

static void check_and_release(struct trial *trials, uint32_t count, struct ld_cuda_step *step) {
    for (uint32_t i = 0; i < count; i++) {
        trial_check(&trials[i], &outcomes_of(step)[i]);
    }
    ld_cuda_release(step);
}

static void group_end(struct group *group) {
    for (uint32_t i = 0; i < ROWS; i++) {
        trial_free(&group->trials[i]);
    }
    rows_free(&group->rows);
}

static struct ld_cuda_statistics statistics(void) {
    struct ld_cuda_statistics counts;
    ld_cuda_statistics(gpu, &counts);
    return counts;
}

static void run_ahead(struct group *group, bool holds, CUstream other) {
    struct ld_cuda_step *steps[6];
    if (holds) {
        gpu_hold(stream);
    }
    for (uint32_t i = 0; i < COUNT_OF(steps); i++) {
        struct ld_cuda_batch batch = *group_batch(group, i);
        batch.stream = i % 2 == 0 ? stream : other;
        steps[i] = submit(&batch);
        assert_true(!holds || !ld_cuda_is_done(steps[i]));
    }
    if (holds) {
        gpu_let_go();
    }
    for (uint32_t i = 0; i < COUNT_OF(steps); i++) {
        check_and_release(group->trials, ROWS, steps[i]);
    }
}

static void warm_steps_allocate_nothing_and_wait_for_no_token(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    run_ahead(&group, false, stream);
    uint64_t allocations = statistics().allocations;
    run_ahead(&group, true, stream);
    assert_int_equal(statistics().allocations, allocations);
    group_end(&group);
}

static void steps_keep_their_order_across_streams(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    run_ahead(&group, false, stream);
    run_ahead(&group, true, gpu_start());
    group_end(&group);
}

static void a_step_does_not_spoil_a_capture_on_another_stream(void **state) {
    (void)state;
    struct group group;
    CUgraph graph;
    CUstream other = gpu_start();
    group_start(&group);
    CHECK_CUDA(cuStreamBeginCapture(other, CU_STREAM_CAPTURE_MODE_GLOBAL));
    run_ahead(&group, false, stream);
    CHECK_CUDA(cuStreamEndCapture(other, &graph));
    CHECK_CUDA(cuGraphDestroy(graph));
    group_end(&group);
}

static void a_history_survives_growth_rewinds_and_appends(void **state) {
    (void)state;
    struct trial trial = penalised_trial(1);
    struct rows rows = rows_of(&trial, 1, (struct placing){LD_BF16, 0, 0});
    struct random random = {2};
    trial.parameters.frequency_penalty = 0.1;
    while (trial.tokens.count < 10000) {
        for (uint32_t more = (uint32_t)PICK(&random, 0, 1, 900); more > 0; more--) {
            trial_append(&trial, random_below(&random, WIDTH));
        }
        for (int step = 0; step < 3; step++) {
            trials_step(&trial, &rows);
        }
        trial.tokens.count -= random_below(&random, 4);
    }
    rows_free(&rows);
    trial_free(&trial);
}

/* The draft is the tokens that plain steps gave, so each row must give the next of them. */
static void rows_of_a_draft_see_the_tokens_that_they_assume(void **state) {
    (void)state;
    struct trial trials[] = {penalised_trial(4), penalised_trial(4), penalised_trial(4)};
    trials_run(trials, 1, (struct placing){LD_F32, 0, 0}, ROWS);
    struct rows rows = rows_of(trials, ROWS, (struct placing){LD_F32, 0, 0});
    struct ld_cuda_row listed[ROWS];
    for (uint32_t i = 0; i < ROWS; i++) {
        listed[i] = trial_row(&trials[1]);
        listed[i].position = i;
        listed[i].token_before = i == 0 ? LD_NO_TOKEN : trials[0].tokens.items[i - 1];
    }
    rows.batch.rows = listed;
    struct ld_cuda_step *step = submit(&rows.batch);
    for (uint32_t i = 0; i < ROWS; i++) {
        trial_check(&trials[1], &outcomes_of(step)[i]);
    }
    ld_cuda_release(step);
    trials_run(&trials[1], 1, (struct placing){LD_F32, 0, 0}, 1);
    rows_free(&rows);
    trial_free(&trials[0]);
    trial_free(&trials[1]);
}

static bool replay(void *graph) {
    return cuGraphLaunch(graph, stream) == CUDA_SUCCESS;
}

static void one_captured_launch_serves_any_later_rows(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    struct ld_error error;
    assert_false(ld_cuda_capture(gpu, ROWS + 2, 5000, stream, &error));
    CUgraph captured;
    CUgraphExec executable;
    CHECK_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_true(ld_cuda_capture(gpu, ROWS + 2, 5000, stream, &error));
    assert_null(ld_cuda_submit(gpu, group_batch(&group, 0), &error));
    assert_non_null(strstr(error.message, "a step cannot be captured"));
    CHECK_CUDA(cuStreamEndCapture(stream, &captured));
    CHECK_CUDA(cuGraphInstantiateWithFlags(&executable, captured, 0));

    struct ld_cuda_graph graph = {ROWS + 2, 5000, replay, executable};
    for (uint32_t count = 1; count <= ROWS; count++) {
        struct rows rows = rows_of(group.trials, count, (struct placing){count % 3, 2, 1});
        rows.batch.graph = &graph;
        trials_step(group.trials, &rows);
        rows_free(&rows);
    }
    graph.rows = ROWS - 1;
    group.rows.batch.graph = &graph;
    assert_null(ld_cuda_submit(gpu, group_batch(&group, 0), &error));
    assert_non_null(strstr(error.message, "its graph was captured for 2 of 5000"));
    CHECK_CUDA(cuGraphDestroy(captured));
    group_end(&group);
}

static struct ld_cuda_mask *mask_of_one(uint32_t token, uint32_t words) {
    struct ld_cuda_mask *mask = allocate(1, sizeof *mask + words * sizeof *mask->bits);
    mask->word_count = words;
    mask->bits[token / 32] = 1U << token % 32;
    return mask;
}

/* The skipped row's large masks push the small ones out of the ring, lap after lap. */
static void a_mask_is_sent_once_until_newer_ones_take_its_place(void **state) {
    (void)state;
    enum {
        STEPS = 150
    };
    struct group group;
    group_start(&group);
    struct ld_cuda_mask *small[] = {mask_of_one(7, (WIDTH + 31) / 32),
                                    mask_of_one(600, (WIDTH + 31) / 32)};
    uint64_t uploads = statistics().uploaded_masks;
    for (uint32_t turn = 0; turn < STEPS; turn++) {
        struct ld_cuda_batch *batch = group_batch(&group, 0);
        group.listed[0].allowed = mask_of_one(0, 200000);
        group.listed[0].action = LD_CUDA_SKIP;
        group.listed[1].allowed = small[turn % 2];
        group.listed[2].allowed = small[0];
        struct ld_cuda_step *step = submit(batch);
        free(group.listed[0].allowed);
        assert_int_equal(outcomes_of(step)[1].token, turn % 2 == 0 ? 7 : 600);
        assert_int_equal(outcomes_of(step)[2].token, 7);
        ld_cuda_release(step);
    }
    assert_in_range(statistics().uploaded_masks - uploads, STEPS + 6, STEPS + 10);
    free(small[0]);
    free(small[1]);
    group_end(&group);
}

static void a_batch_may_take_several_launches(void **state) {
    (void)state;
    enum {
        COUNT = 1030
    };
    struct trial *trials = allocate(COUNT, sizeof *trials);
    for (uint32_t i = 0; i < COUNT; i++) {
        struct ld_parameters parameters = ld_parameters_default();
        parameters.temperature = 0;
        trials[i] = trial_of(&parameters, logits + i % 600, 50);
    }
    trials_run(trials, COUNT, (struct placing){LD_BF16, 0, 0}, 1);
    for (uint32_t i = 0; i < COUNT; i++) {
        trial_free(&trials[i]);
    }
    free(trials);
}

static void a_row_that_does_not_fit_is_skipped_and_leaves_a_valid_token(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    group.trials[2].parameters.mirostat_tau = 3;
    struct ld_cuda_batch *batch = group_batch(&group, 0);
    batch->token_size = sizeof(int32_t);
    group.listed[0].position = 9; /* past its history */
    group.listed[1].given_token = WIDTH;
    struct ld_cuda_step *step = submit(batch);
    int32_t tokens[ROWS];
    gpu_copy(tokens, batch->tokens, sizeof tokens);
    for (uint32_t i = 0; i < ROWS; i++) {
        assert_int_equal(outcomes_of(step)[i].status, LD_SAMPLE_NOT_DRAWN);
        assert_int_equal(tokens[i], 0);
    }
    ld_cuda_release(step);
    group_end(&group);
}

static void bad_arguments_are_refused_by_name(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    struct ld_error error;
    struct ld_cuda_batch batch = *group_batch(&group, 0);
    batch.logits = logits;
    assert_null(ld_cuda_submit(gpu, &batch, &error));
    assert_string_equal(error.message, "logits is not in a GPU's memory");
    assert_null(ld_cuda_sampler_new(4096, &error));
    assert_non_null(strstr(error.message, "cannot find that GPU"));
    struct ld_cuda_settings settings = {.plan = ld_plan_of(&group.trials[0].parameters, WIDTH),
                                        .prompt = (uint32_t[]){WIDTH},
                                        .prompt_count = 1};
    assert_null(ld_cuda_sequence_new(gpu, &settings, &error));
    group_end(&group);
}

static void travelling_rows_are_copied_behind_the_stream(void **state) {
    (void)state;
    struct group group;
    group_start(&group);
    run_ahead(&group, false, stream);
    uint16_t *host = aligned_alloc(4096, 8192);
    uint16_t expected[WIDTH];
    encode(logits, WIDTH, LD_BF16, expected);
    struct ld_error error;
    assert_true(ld_cuda_pin(gpu, host, 8192, &error));
    struct ld_cuda_batch *batch = group_batch(&group, 0);
    group.listed[1] = (struct ld_cuda_row){.copy_to = host};
    group.listed[2] = (struct ld_cuda_row){.copy_to = host + WIDTH};
    gpu_hold(stream);
    struct ld_cuda_step *step = submit(batch);
    gpu_let_go();
    check_and_release(group.trials, 1, step);
    assert_memory_equal(host, expected, sizeof expected);
    assert_memory_equal(host + WIDTH, expected, sizeof expected);
    ld_cuda_unpin(gpu, host);
    free(host);
    group_end(&group);
}

/* Returns whether the failure came. */
static bool survives_failure(int calls) {
    static const uint32_t most_tokens[(WIDTH + 31) / 32] = {~1U, ~0U, ~0U};
    struct group group;
    group_start(&group);
    group.trials[0].allowed = most_tokens;
    struct ld_error error;
    gpu_fail_after(calls);
    while ((gpu = ld_cuda_sampler_new(0, &error)) == NULL) {
        assert_int_equal(error.code, LD_EXHAUSTED);
    }
    for (uint32_t appended = 5; appended <= 5000; appended *= 1000) {
        for (uint32_t i = 0; i < appended; i++) {
            trial_append(&group.trials[1], i % WIDTH);
        }
        struct ld_cuda_step *step;
        for (group_batch(&group, 0);
             (step = ld_cuda_submit(gpu, &group.rows.batch, &error)) == NULL;) {
            assert_int_equal(error.code, LD_EXHAUSTED);
        }
        check_and_release(group.trials, ROWS, step);
    }
    bool came = gpu_fail_after(-1);
    group_end(&group);
    ld_cuda_sampler_free(gpu);
    return came;
}

static void any_call_of_the_driver_may_fail_and_nothing_is_lost(void **state) {
    (void)state;
    size_t holdings = gpu_holdings();
    struct ld_cuda_sampler *shared = gpu;
    int calls = 0;
    while (survives_failure(calls)) {
        calls++;
        assert_int_equal(gpu_holdings(), holdings);
    }
    assert_in_range(calls, 25, 100);
    gpu = shared;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warm_steps_allocate_nothing_and_wait_for_no_token),
        cmocka_unit_test(steps_keep_their_order_across_streams),
        cmocka_unit_test(a_step_does_not_spoil_a_capture_on_another_stream),
        cmocka_unit_test(a_history_survives_growth_rewinds_and_appends),
        cmocka_unit_test(rows_of_a_draft_see_the_tokens_that_they_assume),
        cmocka_unit_test(one_captured_launch_serves_any_later_rows),
        cmocka_unit_test(a_mask_is_sent_once_until_newer_ones_take_its_place),
        cmocka_unit_test(a_batch_may_take_several_launches),
        cmocka_unit_test(a_row_that_does_not_fit_is_skipped_and_leaves_a_valid_token),
        cmocka_unit_test(bad_arguments_are_refused_by_name),
        cmocka_unit_test(travelling_rows_are_copied_behind_the_stream),
        cmocka_unit_test(any_call_of_the_driver_may_fail_and_nothing_is_lost),
    };
    return cmocka_run_group_tests(tests, make_logits, end_trials);
}
