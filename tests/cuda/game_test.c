/* The game of tests/clients/game.h, with the logits on a GPU: drafts, scores, forks, rewinds, beams
 * and failed rows give what they give on a CPU, in this process and through a service. */
#include <logitd/cuda.h>

#include "tests/clients/game.h"
#include "tests/clients/service.h"
#include "tests/cuda/gpu.h"

enum {
    PLACES = 3,
    MOST_ROWS = 32,
};

static CUstream stream;
static struct service service;
static void *logits[WAYS];
static logitd_token *tokens[WAYS][PLACES];

/* Each way has one buffer of logits, which the next step overwrites. */
static logitd_pending *submit(enum way way, size_t place, logitd_batch batch, size_t size) {
    if (logits[way] == NULL) {
        logits[way] = gpu_allocate(size);
    }
    if (tokens[way][place] == NULL) {
        tokens[way][place] = gpu_allocate(MOST_ROWS * sizeof(logitd_token));
    }
    gpu_copy(logits[way], batch.logits, size);
    batch.logits = logits[way];
    logitd_error error;
    logitd_cuda_options options = logitd_cuda_options_of(stream, tokens[way][place]);
    logitd_pending *pending = logitd_cuda_submit(game_sampler(way), &batch, &options, &error);
    if (pending == NULL) {
        fail_msg("%s", error.message);
    }
    return pending;
}

/* Past a search, whose one result has several rows, the places no longer line up. */
static void check(enum way way, size_t place, logitd_results results, size_t count) {
    logitd_token on_device[MOST_ROWS];
    gpu_copy(on_device, tokens[way][place], sizeof on_device);
    for (size_t i = 0; i < count && results[i]->token != LOGITD_NO_TOKEN; i++) {
        assert_int_equal(on_device[i], results[i]->token);
    }
}

/* One of the ways gets a sampler in this process instead of a client. */
static logitd_sampler *connect_to_gpu(const char *const *addresses, size_t count,
                                      const logitd_client_options *options, logitd_error *error) {
    bool is_local = options->transport == LOGITD_TRANSPORT_AUTO && options->top_n == 0;
    logitd_sampler *sampler =
        is_local ? logitd_sampler_new(error) : logitd_connect_any(addresses, count, options, error);
    assert_true(logitd_cuda_attach(sampler, 0, NULL));
    return sampler;
}

static void play(uint64_t first_seed, uint64_t games, void (*interrupt)(void)) {
    static const struct game_device device = {submit, check};
    logitd_client_options options = logitd_client_options_default();
    options.patience = options.timeout;
    game_start(connect_to_gpu, (const char *[]){service.unix_address}, 1, options, interrupt);
    game_use_device(&device);
    for (uint64_t seed = first_seed; seed < first_seed + games; seed++) {
        game_play(seed);
    }
}

static void every_way_gives_the_cpus_answers(void **state) {
    (void)state;
    play(0, 60, NULL);
    const logitd_statistics *shared = logitd_client_statistics(game_sampler(SHARED_IN_PLACE));
    const logitd_statistics *sparse = logitd_client_statistics(game_sampler(TOP_48));
    assert_true(shared->drawn_rows > 300 && shared->shared_rows > 0 && shared->inline_rows == 0);
    assert_true(sparse->drawn_rows > 300 && sparse->sparse_rows > 0);
    game_end();
}

static void restart_now_and_then(void) {
    static unsigned calls;
    if (++calls % 23 == 0) {
        service_kill(&service);
        service_restart(&service, NULL);
    }
}

static void lost_replicas_change_no_answer(void **state) {
    (void)state;
    play(1000, 15, restart_now_and_then);
    assert_true(logitd_client_statistics(game_sampler(INLINE))->moves >= 10);
    game_free();
}

static int start(void **state) {
    (void)state;
    stream = gpu_start();
    service = service_start(NULL);
    return 0;
}

static int stop(void **state) {
    (void)state;
    service_stop(&service);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_gives_the_cpus_answers),
        cmocka_unit_test(lost_replicas_change_no_answer),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
