/* What an engine's decode loop relies on in <logitd/cuda.h>: who waits for whom. */
#include <logitd/cuda.h>

#include "clients/c/examples/decode_loop.h"
#include "tests/clients/service.h"
#include "tests/cuda/gpu.h"
#include "tests/library/calls.h"

enum {
    WIDTH = 1000,
    AHEAD = 4,
};

static CUstream stream;
static float row[WIDTH];
static float *logits;
static logitd_token *tokens;

static logitd_sampler *with_gpu(logitd_sampler *sampler) {
    assert_true(logitd_cuda_attach(sampler, 0, NULL));
    return sampler;
}

/* Greedy, and never the same token twice: so 0, 1, 2 and on. */
static logitd_options counting_up(void) {
    logitd_options options = logitd_options_default();
    options.temperature = 0;
    options.presence_penalty = 1000;
    return options;
}

static logitd_sequence *open_plain(logitd_sampler *sampler, const logitd_options *options) {
    return open_with(sampler, logitd_vocabulary_of_size(WIDTH, NULL, NULL), options);
}

static logitd_pending *submit_with(logitd_sampler *sampler, logitd_sequence *sequence,
                                   const logitd_cuda_options *options, logitd_error *error) {
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, WIDTH);
    return logitd_cuda_submit(sampler, &batch, options, error);
}

static logitd_pending *submit(logitd_sampler *sampler, logitd_sequence *sequence, size_t place) {
    logitd_cuda_options options = logitd_cuda_options_of(stream, tokens + place);
    logitd_pending *pending = submit_with(sampler, sequence, &options, NULL);
    assert_non_null(pending);
    return pending;
}

static logitd_token token_on_device(size_t place) {
    logitd_token token;
    gpu_copy(&token, tokens + place, sizeof token);
    return token;
}

static void submit_ahead(logitd_sampler *sampler, logitd_sequence *sequence,
                         logitd_pending *pending[AHEAD]) {
    for (size_t i = 0; i < AHEAD; i++) {
        pending[i] = submit(sampler, sequence, i);
    }
}

static void expect_counted(logitd_pending *pending[AHEAD], logitd_token first) {
    for (size_t i = 0; i < AHEAD; i++) {
        expect_token(logitd_wait(pending[i])[0], first + (logitd_token)i);
    }
}

static void submitting_waits_for_no_forward_pass(void **state) {
    const struct service *service = *state;
    logitd_sampler *samplers[] = {logitd_sampler_new(NULL),
                                  logitd_connect(service->tcp_address, NULL, NULL)};
    for (size_t way = 0; way < 2; way++) {
        logitd_options options = counting_up();
        logitd_sequence *sequence = open_plain(with_gpu(samplers[way]), &options);
        logitd_pending *pending[AHEAD];
        submit_ahead(samplers[way], sequence, pending);
        expect_counted(pending, 0);
        gpu_hold(stream);
        submit_ahead(samplers[way], sequence, pending);
        assert_false(logitd_ready(pending[0], 0.01));
        gpu_let_go();
        expect_counted(pending, AHEAD);
        logitd_sampler_free(samplers[way]);
    }
}

static void unconstrained_rows_run_on_while_the_service_is_frozen_or_gone(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_sampler *client = with_gpu(logitd_connect(service.unix_address, NULL, NULL));
    logitd_options options = counting_up();
    logitd_sequence *sequence = open_plain(client, &options);
    logitd_pending *pending[2][AHEAD];
    service_freeze(&service);
    submit_ahead(client, sequence, pending[0]);
    assert_int_equal(token_on_device(AHEAD - 1), AHEAD - 1);
    service_kill(&service);
    submit_ahead(client, sequence, pending[1]);
    assert_int_equal(token_on_device(AHEAD - 1), 2 * AHEAD - 1);
    service_restart(&service, NULL);
    expect_counted(pending[0], 0);
    expect_counted(pending[1], AHEAD);
    logitd_sampler_free(client);
    service_stop(&service);
}

/* The last step is committed, and the next mask fetched, while the forward pass holds the stream.
 */
static void a_constrained_row_waits_only_for_the_step_before_the_forward_pass(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = with_gpu(logitd_connect(service->unix_address, NULL, NULL));
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("(cba)+");
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    options.min_tokens = 100;
    logitd_sequence *sequence = open_with(client, letters(), &options);
    logitd_pending *last = submit(client, sequence, 0);
    for (logitd_token step = 0; step < 12; step++) {
        bool is_warm = step >= 6;
        if (is_warm) {
            gpu_hold(stream);
        }
        logitd_pending *next = submit(client, sequence, 0);
        assert_true(logitd_ready(last, 0));
        if (is_warm) {
            gpu_let_go();
        }
        expect_token(logitd_wait(last)[0], 3 - step % 3);
        last = next;
    }
    logitd_sampler_free(client);
}

static void a_mask_crosses_the_wire_once(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = with_gpu(logitd_connect(service->unix_address, NULL, NULL));
    logitd_options options = logitd_options_default();
    options.bad_words_ids = &TOKENS(998, 999);
    options.bad_words_count = 1;
    logitd_sequence *sequence = open_plain(client, &options);
    uint64_t before = logitd_client_statistics(client)->received_bytes;
    for (int step = 0; step < 20; step++) {
        assert_null(logitd_wait(submit(client, sequence, 0))[0]->error);
    }
    assert_in_range(logitd_client_statistics(client)->received_bytes - before, 1, 20 * WIDTH / 8);
    logitd_sampler_free(client);
}

static void other_samplers_travel_through_pinned_shared_memory(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = with_gpu(logitd_connect(service->unix_address, NULL, NULL));
    logitd_options options = counting_up();
    options.dry_multiplier = 1;
    logitd_sequence *sequence = open_plain(client, &options);
    for (logitd_token step = 0; step < 3; step++) {
        logitd_pending *pending = submit(client, sequence, 0);
        assert_int_equal(token_on_device(0), step);
        expect_token(logitd_wait(pending)[0], step);
    }
    assert_int_equal(logitd_client_statistics(client)->shared_rows, 3);
    /* One step's results last while the next is in flight. */
    assert_true(!gpu_is_emulated() || gpu_pinned_ranges() == 2);
    logitd_sampler_free(client);
    assert_true(!gpu_is_emulated() || gpu_pinned_ranges() == 0);
}

/* The ban and the penalty soon rule out all of the 8 largest logits. */
static void the_gpus_sparse_rows_are_made_after_mask_and_penalties(void **state) {
    const struct service *service = *state;
    logitd_sampler *client =
        with_gpu(connect_with(service->tcp_address, LOGITD_TRANSPORT_INLINE, 8));
    logitd_options options = counting_up();
    options.dry_multiplier = 1;
    options.no_repeat_ngram_size = 1;
    logitd_sequence *sequence = open_plain(client, &options);
    for (logitd_token step = 0; step < 30; step++) {
        expect_token(logitd_wait(submit(client, sequence, 0))[0], step);
    }
    assert_int_equal(logitd_client_statistics(client)->sparse_rows, 30);
    assert_int_equal(logitd_client_statistics(client)->resent_rows, 0);
    logitd_sampler_free(client);
}

static void travelling_rows_need_not_wait_for_the_forward_pass(void **state) {
    const struct service *service = *state;
    logitd_sampler *samplers[] = {logitd_sampler_new(NULL),
                                  logitd_connect(service->unix_address, NULL, NULL)};
    for (size_t way = 0; way < 2; way++) {
        logitd_options options = counting_up();
        options.dry_multiplier = 1;
        logitd_sequence *sequence = open_plain(with_gpu(samplers[way]), &options);
        logitd_pending *pending[AHEAD];
        submit_ahead(samplers[way], sequence, pending);
        expect_counted(pending, 0);
        gpu_hold(stream);
        for (size_t i = 0; i < AHEAD - 1; i++) {
            logitd_cuda_options deferring = logitd_cuda_options_of(stream, tokens + i);
            deferring.defers_tokens = true;
            pending[i] = submit_with(samplers[way], sequence, &deferring, NULL);
        }
        assert_false(logitd_ready(pending[0], 0.01));
        gpu_let_go();
        for (logitd_token i = 0; i < AHEAD - 1; i++) {
            assert_true(logitd_cuda_await_tokens(pending[i], NULL));
            assert_int_equal(token_on_device((size_t)i), AHEAD + i);
            expect_token(logitd_wait(pending[i])[0], AHEAD + i);
        }
        logitd_sampler_free(samplers[way]);
    }
}

/* At this temperature the 8 largest logits seldom settle a draw. */
static void a_sparse_row_is_fetched_whole_from_behind_the_next_forward_pass(void **state) {
    const struct service *service = *state;
    logitd_sampler *client =
        with_gpu(connect_with(service->tcp_address, LOGITD_TRANSPORT_INLINE, 8));
    logitd_sampler *on_cpu = logitd_sampler_new(NULL);
    logitd_options options = logitd_options_default();
    options.seed = 5;
    options.temperature = 20;
    options.typical_p = 0.9;
    logitd_sequence *sequence = open_plain(client, &options);
    logitd_sequence *twin = open_plain(on_cpu, &options);
    logitd_cuda_options tokenless = logitd_cuda_options_of(stream, NULL);
    for (int step = 0; step < 8; step++) {
        logitd_pending *pending = submit_with(client, sequence, &tokenless, NULL);
        gpu_hold(stream);
        expect_token(logitd_wait(pending)[0],
                     logitd_sample(twin, row, LOGITD_F32, WIDTH, NULL)->token);
        gpu_let_go();
    }
    assert_int_equal(logitd_client_statistics(client)->resent_rows, 8);
    logitd_sampler_free(on_cpu);
    logitd_sampler_free(client);
}

static bool replay(void *graph) {
    return cuGraphLaunch(graph, stream) == CUDA_SUCCESS;
}

static void steps_replay_a_captured_draw(void **state) {
    (void)state;
    logitd_sampler *sampler = with_gpu(logitd_sampler_new(NULL));
    logitd_options counting = counting_up();
    logitd_sequence *sequence = open_plain(sampler, &counting);
    CUgraph captured;
    CUgraphExec executable;
    CHECK_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_true(logitd_cuda_capture(sampler, 2, WIDTH, stream, NULL));
    CHECK_CUDA(cuStreamEndCapture(stream, &captured));
    CHECK_CUDA(cuGraphInstantiateWithFlags(&executable, captured, 0));
    logitd_cuda_options options = logitd_cuda_options_of(stream, tokens);
    options.graph = &(logitd_cuda_graph){2, WIDTH, replay, executable};
    for (logitd_token step = 0; step < 3; step++) {
        expect_token(logitd_wait(submit_with(sampler, sequence, &options, NULL))[0], step);
        assert_int_equal(token_on_device(0), step);
    }
    CHECK_CUDA(cuGraphDestroy(captured));
    logitd_sampler_free(sampler);
}

static void a_refused_step_changes_nothing(void **state) {
    (void)state;
    logitd_sampler *sampler = logitd_sampler_new(NULL);
    logitd_options counting = counting_up();
    logitd_sequence *sequence = open_plain(sampler, &counting);
    logitd_cuda_options options = logitd_cuda_options_of(stream, tokens);
    EXPECT_REFUSAL(submit_with(sampler, sequence, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "logitd_cuda_attach");
    EXPECT_REFUSAL(logitd_cuda_attach(with_gpu(sampler), 0, &error), LOGITD_INVALID_ARGUMENT,
                   "has a GPU");
    assert_non_null(logitd_append(sequence, TOKENS(0), NULL));
    options.token_size = 2;
    EXPECT_REFUSAL(submit_with(sampler, sequence, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "token_size");
    options = logitd_cuda_options_of(stream, (logitd_token[1]){0});
    EXPECT_REFUSAL(submit_with(sampler, sequence, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "tokens is not in a GPU's memory");
    expect_token(logitd_wait(submit(sampler, sequence, 0))[0], 1);
    logitd_sampler_free(sampler);
}

/* A model in which each token is followed by the next, for one sequence. */
static void forward(const struct engine *engine) {
    uint16_t halves[LETTERS] = {0};
    halves[(token_on_device(0) + 1) % LETTERS] = 0x42C8; /* 100 */
    gpu_copy(engine->logits, halves, sizeof halves);
}

static char shown[8];

static void show(size_t sequence, const logitd_result *result) {
    assert_true(sequence == 0 && result->error == NULL);
    strncat(shown, result->text.data, sizeof shown - strlen(shown) - 1);
}

static void the_manuals_loop_feeds_each_token_to_the_next_pass(void **state) {
    (void)state;
    logitd_sampler *sampler = with_gpu(logitd_sampler_new(NULL));
    logitd_sequence *sequence = open_with(sampler, letters(), NULL);
    struct engine engine = {stream,  tokens,  gpu_allocate(LETTERS * sizeof(uint16_t)),
                            LETTERS, forward, show};
    gpu_copy(tokens, &(logitd_token){0}, sizeof *tokens);
    assert_true(decode(&engine, sampler, &sequence, 1, NULL));
    assert_string_equal(shown, "abc");
    gpu_free(engine.logits);
    logitd_sampler_free(sampler);
}

static int start(void **state) {
    stream = gpu_start();
    for (size_t token = 0; token < WIDTH; token++) {
        row[token] = -0.1F * (float)token;
    }
    logits = gpu_allocate(sizeof row);
    tokens = gpu_allocate(AHEAD * sizeof *tokens);
    gpu_copy(logits, row, sizeof row);
    return service_set_up(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(submitting_waits_for_no_forward_pass),
        cmocka_unit_test(unconstrained_rows_run_on_while_the_service_is_frozen_or_gone),
        cmocka_unit_test(a_constrained_row_waits_only_for_the_step_before_the_forward_pass),
        cmocka_unit_test(a_mask_crosses_the_wire_once),
        cmocka_unit_test(other_samplers_travel_through_pinned_shared_memory),
        cmocka_unit_test(the_gpus_sparse_rows_are_made_after_mask_and_penalties),
        cmocka_unit_test(travelling_rows_need_not_wait_for_the_forward_pass),
        cmocka_unit_test(a_sparse_row_is_fetched_whole_from_behind_the_next_forward_pass),
        cmocka_unit_test(steps_replay_a_captured_draw),
        cmocka_unit_test(a_refused_step_changes_nothing),
        cmocka_unit_test(the_manuals_loop_feeds_each_token_to_the_next_pass),
    };
    return cmocka_run_group_tests(tests, start, service_tear_down);
}
