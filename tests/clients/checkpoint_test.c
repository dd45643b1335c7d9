/* Mirostat's state goes from a sequence in a service to one in this process, and back. */
#include "tests/clients/service.h"
#include "tests/library/calls.h"

enum {
    WIDTH = 200,
    STEPS = 12,
    KEPT_STEPS = 5,
};

static logitd_sequence *open_steered(logitd_sampler *sampler) {
    logitd_options options = logitd_options_default();
    options.seed = 7;
    options.mirostat_tau = 2;
    options.mirostat_eta = 0.8;
    options.max_kept = 1;
    return open_with(sampler, logitd_vocabulary_of_size(WIDTH, NULL, NULL), &options);
}

static const logitd_result *sample(logitd_sequence *sequence) {
    float logits[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        logits[i] = -0.2F * (float)i;
    }
    const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL);
    assert_non_null(result);
    return result;
}

static void rebuild(logitd_sampler *from, logitd_sampler *to) {
    logitd_sequence *original = open_steered(from);
    logitd_token tokens[STEPS];
    size_t kept_counts[STEPS];
    char checkpoints[STEPS * 32];
    size_t size = 0;
    for (size_t i = 0; i < STEPS; i++) {
        const logitd_result *result = sample(original);
        tokens[i] = result->token;
        kept_counts[i] = result->kept_count;
        assert_in_range(result->checkpoint.size, 1, 32);
        memcpy(checkpoints + size, result->checkpoint.data, result->checkpoint.size);
        size += result->checkpoint.size;
    }
    assert_int_not_equal(kept_counts[KEPT_STEPS], kept_counts[0]);

    logitd_sequence *copy = open_steered(to);
    logitd_text all = {checkpoints, size};
    EXPECT_REFUSAL(logitd_restore(copy, (logitd_tokens){tokens, 3}, all, &error),
                   LOGITD_INVALID_ARGUMENT, "checkpoint");
    assert_non_null(logitd_restore(copy, (logitd_tokens){tokens, STEPS}, all, NULL));
    assert_non_null(logitd_rewind(copy, STEPS - KEPT_STEPS, NULL));
    for (size_t i = KEPT_STEPS; i < STEPS; i++) {
        const logitd_result *result = sample(copy);
        assert_int_equal(result->token, tokens[i]);
        assert_int_equal(result->kept_count, kept_counts[i]);
    }
}

static void a_restored_sequence_draws_as_its_original_did(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_sampler *local = logitd_sampler_new(NULL);
    rebuild(client, local);
    rebuild(local, client);
    logitd_sampler_free(client);
    logitd_sampler_free(local);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restored_sequence_draws_as_its_original_did),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
