/* Samplers on several threads share a vocabulary, and with it compiled constraints and masks. */
#include <pthread.h>

#include "tests/clients/scenario.h"
#include "tests/clients/service.h"
#include "tests/unit.h"

enum {
    WORKERS = 4,
    SEQUENCES = 40,
    STEPS = 6,
};

struct worker {
    pthread_t thread;
    logitd_sampler *sampler;
    logitd_vocabulary *vocabulary;
    size_t drawn;
    logitd_token tokens[SEQUENCES][STEPS];
};

static void *work(void *argument) {
    struct worker *worker = argument;
    uint64_t random = 1;
    for (size_t i = 0; i < SEQUENCES; i++) {
        struct scenario scenario;
        scenario_make(&random, &scenario);
        logitd_sequence *sequence =
            logitd_open(worker->sampler, worker->vocabulary, &scenario.options, NULL);
        for (size_t step = 0; step < STEPS; step++) {
            float row[ROW_WIDTH];
            scenario_row(&random, row);
            const logitd_result *result = logitd_sample(sequence, row, LOGITD_F32, ROW_WIDTH, NULL);
            worker->tokens[i][step] = result == NULL ? LOGITD_NO_TOKEN : result->token;
            worker->drawn += result != NULL;
        }
        logitd_close(sequence);
    }
    logitd_sampler_free(worker->sampler);
    return NULL;
}

static void every_thread_gets_the_same_tokens(void **state) {
    const struct service *service = *state;
    logitd_vocabulary *vocabulary = scenario_vocabulary();
    struct worker workers[WORKERS] = {
        {.sampler = logitd_sampler_new(NULL)},
        {.sampler = logitd_sampler_new(NULL)},
        {.sampler = connect_with(service->unix_address, LOGITD_TRANSPORT_AUTO, 0)},
        {.sampler = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 16)},
    };
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i].vocabulary = vocabulary;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    logitd_vocabulary_free(vocabulary);
    assert_true(workers[0].drawn > SEQUENCES * STEPS / 2);
    for (size_t i = 1; i < WORKERS; i++) {
        assert_memory_equal(workers[i].tokens, workers[0].tokens, sizeof workers[0].tokens);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_thread_gets_the_same_tokens)};
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
