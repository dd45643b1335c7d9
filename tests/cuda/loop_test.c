/* A decode loop with every kind of row in each batch, and several steps in flight whose tokens are
 * deferred. A twin on the CPU gets the same calls, and must give the same answers. */
#include <logitd/cuda.h>
#include <math.h>

#include "tests/clients/scenario.h"
#include "tests/clients/service.h"
#include "tests/cuda/gpu.h"
#include "tests/library/calls.h"

enum kind {
    SEARCH,
    PLAIN,
    DRY,
    CONSTRAINED,
    TYPICAL_CONSTRAINED,
    DRAFTED,
    DRAFTED_DRY,
    KINDS,
};

enum {
    WIDTH = 96,
    MOST_ROWS = 16,
    POOL_ROWS = 200,
    IN_FLIGHT = 3,
    STEPS = 24,
    DRAFT = 2,
    TOP_N = 8,
};

struct side {
    logitd_sampler *sampler;
    logitd_sequence *sequences[KINDS];
    logitd_pending *pending[IN_FLIGHT];
};

struct loop {
    struct side gpu, cpu;
    size_t submitted, collected;
    size_t beams; /* the rows that the search takes next; 0 while it has a step in flight */
    size_t search_rows[IN_FLIGHT];
    size_t tokens_seen[KINDS];
    uint64_t random;
};

static CUstream stream;
static float pool[POOL_ROWS][WIDTH];
static logitd_token likeliest[POOL_ROWS];
static char *pool_on_device;
static float *logits;
static logitd_token *tokens;

static logitd_vocabulary *printable(void) {
    static char characters[WIDTH];
    logitd_text pieces[WIDTH];
    for (size_t token = 0; token < WIDTH; token++) {
        characters[token] = (char)(' ' + token);
        pieces[token] = (logitd_text){&characters[token], 1};
    }
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = TOKENS(WIDTH - 1);
    return logitd_vocabulary_from_pieces((logitd_texts){pieces, WIDTH}, &options, NULL);
}

static logitd_sequence *open_kind(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                  enum kind kind) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("([a-m][0-9][A-Z])+");
    logitd_options options = logitd_options_default();
    options.min_tokens = 500;
    if (kind == SEARCH) {
        logitd_beam_options beams = logitd_beam_options_of(3);
        options.max_tokens = 1000;
        return logitd_open_beams(sampler, vocabulary, &options, &beams, NULL);
    }
    options.seed = kind;
    options.logprobs = 1;
    options.frequency_penalty = kind == CONSTRAINED ? 0 : 0.4;
    options.dry_multiplier = kind == DRY || kind == DRAFTED_DRY ? 0.8 : 0;
    options.typical_p = kind == TYPICAL_CONSTRAINED ? 0.8 : 1;
    options.temperature = kind >= DRAFTED ? 0.3 : 1;
    options.constraint = kind == CONSTRAINED || kind == TYPICAL_CONSTRAINED ? &constraint : NULL;
    return logitd_open(sampler, vocabulary, &options, NULL);
}

static struct side side_of(logitd_sampler *sampler) {
    struct side side = {.sampler = sampler};
    logitd_vocabulary *vocabulary = printable();
    for (enum kind kind = 0; kind < KINDS; kind++) {
        side.sequences[kind] = open_kind(sampler, vocabulary, kind);
        assert_non_null(side.sequences[kind]);
    }
    logitd_vocabulary_free(vocabulary);
    return side;
}

static struct loop loop_on(logitd_sampler *sampler) {
    assert_true(logitd_cuda_attach(sampler, 0, NULL));
    return (struct loop){side_of(sampler), side_of(logitd_sampler_new(NULL)), .beams = 1,
                         .random = 7};
}

static void loop_free(struct loop *loop) {
    logitd_sampler_free(loop->gpu.sampler);
    logitd_sampler_free(loop->cpu.sampler);
}

/* The forward pass overwrites the one buffer of logits, in the stream's order. */
static void submit(struct loop *loop) {
    size_t place = loop->submitted++ % IN_FLIGHT;
    size_t start = random_below(&loop->random, POOL_ROWS - MOST_ROWS);
    CHECK_CUDA(cuMemcpyAsync((CUdeviceptr)logits,
                             (CUdeviceptr)(pool_on_device + start * sizeof *pool),
                             MOST_ROWS * sizeof *pool, stream));
    const logitd_token *guesses = likeliest + start + loop->beams + DRAFTED - PLAIN;
    logitd_tokens drafts[KINDS] = {
        [DRAFTED] = {guesses, DRAFT}, [DRAFTED_DRY] = {guesses + DRAFT + 1, DRAFT}};
    enum kind first = loop->beams > 0 ? SEARCH : PLAIN;
    loop->search_rows[place] = loop->beams;
    loop->beams = 0;

    logitd_batch batch =
        logitd_batch_of(loop->cpu.sequences + first, KINDS - first, pool[start], LOGITD_F32, WIDTH);
    batch.drafts = drafts + first;
    loop->cpu.pending[place] = logitd_submit(loop->cpu.sampler, &batch, NULL);
    batch.sequences = loop->gpu.sequences + first;
    batch.logits = logits;
    logitd_cuda_options options = logitd_cuda_options_of(stream, tokens + place * MOST_ROWS);
    options.defers_tokens = true;
    logitd_error error;
    loop->gpu.pending[place] = logitd_cuda_submit(loop->gpu.sampler, &batch, &options, &error);
    if (loop->gpu.pending[place] == NULL) {
        fail_msg("%s", error.message);
    }
}

static void expect_same(const logitd_result *result, const logitd_result *wanted) {
    assert_int_equal(result->error == NULL ? LOGITD_OK : result->error->code,
                     wanted->error == NULL ? LOGITD_OK : wanted->error->code);
    assert_int_equal(result->token, wanted->token);
    assert_string_equal(result->text.data, wanted->text.data);
    assert_true(fabsf(result->logprob - wanted->logprob) < 1e-4F);
    assert_int_equal(result->running_count, wanted->running_count);
    for (size_t i = 0; i < wanted->running_count; i++) {
        assert_int_equal(result->running[i]->token, wanted->running[i]->token);
        assert_int_equal(result->running[i]->parent, wanted->running[i]->parent);
    }
}

static void collect(struct loop *loop) {
    size_t place = loop->collected++ % IN_FLIGHT;
    assert_true(logitd_cuda_await_tokens(loop->gpu.pending[place], NULL));
    logitd_results results = logitd_wait(loop->gpu.pending[place]);
    logitd_results wanted = logitd_wait(loop->cpu.pending[place]);
    logitd_token on_device[MOST_ROWS];
    gpu_copy(on_device, tokens + place * MOST_ROWS, sizeof on_device);
    if (loop->search_rows[place] > 0) {
        loop->beams = (*wanted)->running_count;
        expect_same(*results++, *wanted++);
    }
    for (size_t i = 0; i < KINDS - PLAIN + 2 * DRAFT; i++) {
        expect_same(results[i], wanted[i]);
        if (wanted[i]->error == NULL) {
            size_t kind = PLAIN + i;
            loop->tokens_seen[kind < DRAFTED ? kind : DRAFTED + (kind - DRAFTED) / (DRAFT + 1)]++;
            assert_int_equal(on_device[loop->search_rows[place] + i], wanted[i]->token);
        }
    }
}

static void drain(struct loop *loop) {
    while (loop->collected < loop->submitted) {
        collect(loop);
    }
}

/* It leaves the last steps in flight. Unless NULL, the service is killed now and then. */
static void run(struct loop *loop, struct service *victim) {
    for (size_t step = 1; step <= STEPS; step++) {
        if (loop->submitted - loop->collected == IN_FLIGHT) {
            collect(loop);
        }
        submit(loop);
        if (victim != NULL && step % 7 == 0) {
            service_kill(victim);
            service_restart(victim, NULL);
        }
    }
    for (enum kind kind = PLAIN; kind < KINDS; kind++) {
        assert_true(loop->tokens_seen[kind] >= STEPS / IN_FLIGHT);
    }
}

static logitd_sampler *client_of(const struct service *service, uint32_t top_n) {
    return connect_with(service->unix_address, LOGITD_TRANSPORT_AUTO, top_n);
}

static void a_mixed_batch_gives_the_cpus_answers_in_this_process(void **state) {
    (void)state;
    struct loop loop = loop_on(logitd_sampler_new(NULL));
    run(&loop, NULL);
    loop_free(&loop);
}

static void sparse_rows_give_them_across_lost_replicas(void **state) {
    struct loop loop = loop_on(client_of(*state, TOP_N));
    run(&loop, *state);
    const logitd_statistics *counts = logitd_client_statistics(loop.gpu.sampler);
    assert_true(counts->moves >= 3 && counts->sparse_rows > 0 && counts->resent_rows > 0);
    loop_free(&loop);
}

static void shared_rows_give_them_across_lost_replicas(void **state) {
    struct loop loop = loop_on(client_of(*state, 0));
    run(&loop, *state);
    const logitd_statistics *counts = logitd_client_statistics(loop.gpu.sampler);
    assert_true(counts->moves >= 3 && counts->shared_rows > 0);
    loop_free(&loop);
}

/* It is not started again until the polls have returned, so a wait would fail the rows. */
static void a_poll_does_not_wait_for_a_service_that_is_gone(void **state) {
    for (uint32_t top_n = 0; top_n <= TOP_N; top_n += TOP_N) {
        struct loop loop = loop_on(client_of(*state, top_n));
        run(&loop, NULL);
        drain(&loop);
        gpu_hold(stream);
        submit(&loop);
        service_kill(*state);
        gpu_let_go();
        CHECK_CUDA(cuCtxSynchronize());
        for (int poll = 0; poll < 3; poll++) {
            assert_false(logitd_ready(loop.gpu.pending[loop.collected % IN_FLIGHT], 0.01));
        }
        service_restart(*state, NULL);
        drain(&loop);
        loop_free(&loop);
    }
}

static void freeing_with_steps_in_flight_needs_no_service_and_leaves_nothing(void **state) {
    (void)state;
    size_t holdings = gpu_holdings();
    for (uint32_t top_n = 0; top_n <= TOP_N; top_n += TOP_N) {
        struct service service = service_start(NULL);
        struct loop loop = loop_on(client_of(&service, top_n));
        for (size_t step = 0; step < IN_FLIGHT; step++) {
            submit(&loop);
        }
        service_freeze(&service);
        loop_free(&loop);
        service_kill(&service);
        service_restart(&service, NULL);
        service_stop(&service);
        assert_int_equal(gpu_holdings(), holdings);
        assert_int_equal(gpu_pinned_ranges(), 0);
    }
}

static int start(void **state) {
    stream = gpu_start();
    uint64_t random = 3;
    for (size_t row = 0; row < POOL_ROWS; row++) {
        for (logitd_token token = 0; token < WIDTH; token++) {
            pool[row][token] = -2 * logf((float)(1 + random_below(&random, 9999)) / 1e4F);
            likeliest[row] = pool[row][token] > pool[row][likeliest[row]] ? token : likeliest[row];
        }
    }
    pool_on_device = gpu_allocate(sizeof pool);
    gpu_copy(pool_on_device, pool, sizeof pool);
    logits = gpu_allocate(MOST_ROWS * sizeof *pool);
    tokens = gpu_allocate(sizeof *tokens * IN_FLIGHT * MOST_ROWS);
    return service_set_up(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mixed_batch_gives_the_cpus_answers_in_this_process),
        cmocka_unit_test(sparse_rows_give_them_across_lost_replicas),
        cmocka_unit_test(shared_rows_give_them_across_lost_replicas),
        cmocka_unit_test(a_poll_does_not_wait_for_a_service_that_is_gone),
        cmocka_unit_test(freeing_with_steps_in_flight_needs_no_service_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, start, service_tear_down);
}
