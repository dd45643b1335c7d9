/* A failure is reported, and is never a token. */
#include <math.h>

#include "tests/clients/service.h"
#include "tests/llama/chain.h"

static struct llama_sampler *open_matching(logitd_sampler *logitd, const char *regex) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of(regex);
    logitd_options options = seeded(7);
    options.constraint = &constraint;
    return open_llama(logitd, &options);
}

static void a_failed_draw_gives_no_token_and_can_be_tried_again(void **state) {
    struct llama_sampler *sampler = open_matching(*state, "7");
    struct llama_sampler *chain =
        CHAIN(llama_sampler_init_penalties(64, 1.1F, 0, 0), sampler, llama_sampler_init_dist(1));
    struct row row = row_number(0);
    row.logits[7] = NAN;
    assert_int_equal(sample(chain, row), LLAMA_TOKEN_NULL);
    EXPECT_REFUSAL(logitd_llama_result(sampler, &error), LOGITD_BAD_LOGITS, "token 7");
    assert_null(logitd_llama_result(sampler, NULL));

    assert_int_equal(sample(chain, row_number(0)), 7);
    assert_int_equal(result_of(sampler)->length, 1);
    assert_int_equal(sample(chain, row_number(1)), 0);
    assert_int_equal(sample(chain, row_number(2)), LLAMA_TOKEN_NULL);
    EXPECT_REFUSAL(logitd_llama_result(sampler, &error), LOGITD_FINISHED, "finished");
    llama_sampler_free(chain);
}

static void an_earlier_cut_can_leave_nothing_allowed(void **state) {
    struct llama_sampler *sampler = open_matching(*state, "7");
    struct llama_sampler *chain = CHAIN(llama_sampler_init_top_k(5), sampler);
    struct row row = row_number(0);
    row.logits[7] = -1;
    assert_int_equal(sample(chain, row), LLAMA_TOKEN_NULL);
    EXPECT_REFUSAL(logitd_llama_result(sampler, &error), LOGITD_NOTHING_ALLOWED, "");
    llama_sampler_free(chain);
}

static void expect_refused(struct llama_sampler *sampler, llama_token_data *data, size_t size,
                           logitd_code code, const char *words) {
    llama_token_data_array candidates = {.data = data, .size = size, .selected = -1};
    llama_sampler_apply(sampler, &candidates);
    assert_true(candidates.size == 1 && candidates.selected == 0);
    assert_int_equal(candidates.data[0].id, LLAMA_TOKEN_NULL);
    EXPECT_REFUSAL(logitd_llama_result(sampler, &error), code, words);
}

static void bad_candidates_are_refused(void **state) {
    struct llama_sampler *sampler = open_llama(*state, NULL);
    expect_refused(sampler, NULL, 0, LOGITD_NOTHING_ALLOWED, "");
    expect_refused(sampler, (llama_token_data[]){{.id = 1}, {.id = WIDTH}}, 2,
                   LOGITD_INVALID_ARGUMENT, "candidate 1 is token 1000");
    expect_refused(sampler, (llama_token_data[]){{.id = -2}}, 1, LOGITD_INVALID_ARGUMENT,
                   "token -2");
    expect_refused(sampler, (llama_token_data[]){{.id = 5}, {.id = 5}}, 2, LOGITD_INVALID_ARGUMENT,
                   "twice");
    llama_sampler_free(sampler);
}

static void a_rejected_token_fails_all_until_a_reset(void **state) {
    struct llama_sampler *sampler = open_matching(*state, "7");
    llama_sampler_accept(sampler, 8);
    struct llama_sampler *both[] = {sampler, llama_sampler_clone(sampler)};
    for (size_t i = 0; i < 2; i++) {
        EXPECT_REFUSAL(logitd_llama_result(both[i], &error), LOGITD_TOKEN_REJECTED, "8");
        assert_int_equal(sample(both[i], row_number(0)), LLAMA_TOKEN_NULL);
        llama_sampler_accept(both[i], 7);
        EXPECT_REFUSAL(logitd_llama_result(both[i], &error), LOGITD_TOKEN_REJECTED, "8");
        llama_sampler_reset(both[i]);
        assert_int_equal(sample(both[i], row_number(0)), 7);
        llama_sampler_free(both[i]);
    }
}

static void bad_arguments_are_refused(void **state) {
    logitd_vocabulary *vocabulary = numbers();
    logitd_options options = seeded(7);
    options.top_p = 2;
    EXPECT_REFUSAL(logitd_llama_open(*state, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "top_p");
    EXPECT_REFUSAL(logitd_llama_open(*state, NULL, NULL, &error), LOGITD_INVALID_ARGUMENT, "NULL");
    EXPECT_REFUSAL(logitd_vocabulary_from_llama(NULL, &error), LOGITD_INVALID_ARGUMENT, "NULL");
    logitd_vocabulary_free(vocabulary);

    struct llama_sampler *sampler = open_llama(*state, NULL);
    struct llama_sampler *chain = CHAIN(sampler);
    EXPECT_REFUSAL(logitd_llama_result(chain, &error), LOGITD_INVALID_ARGUMENT, "chain");
    EXPECT_REFUSAL(logitd_llama_sequence(NULL, &error), LOGITD_INVALID_ARGUMENT, "not logitd's");
    llama_sampler_accept(sampler, LLAMA_TOKEN_NULL);
    EXPECT_REFUSAL(logitd_llama_result(sampler, &error), LOGITD_INVALID_ARGUMENT, "-1");
    llama_sampler_free(chain);
}

static void expect_unreachable(const struct llama_sampler *sampler) {
    logitd_error error;
    assert_null(logitd_llama_result(sampler, &error));
    assert_true(error.code == LOGITD_UNAVAILABLE || error.code == LOGITD_TIMEOUT);
}

static void a_lost_service_fails_draws_and_clones_until_it_is_back(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_client_options brief = logitd_client_options_default();
    brief.timeout = 3;
    logitd_sampler *client = logitd_connect(service.unix_address, &brief, NULL);
    struct llama_sampler *sampler = open_matching(client, "7");
    assert_int_equal(sample(sampler, row_number(0)), 7);
    service_kill(&service);

    assert_int_equal(sample(sampler, row_number(1)), LLAMA_TOKEN_NULL);
    expect_unreachable(sampler);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    struct llama_sampler *second = llama_sampler_clone(clone);
    llama_sampler_reset(second);
    assert_int_equal(sample(second, row_number(1)), LLAMA_TOKEN_NULL);
    expect_unreachable(second);
    assert_null(logitd_llama_sequence(second, NULL));

    service_restart(&service, NULL);
    assert_int_equal(sample(sampler, row_number(1)), 0);
    assert_int_equal(result_of(sampler)->length, 2);
    llama_sampler_free(CHAIN(sampler, clone, second));
    logitd_sampler_free(client);
    service_stop(&service);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_BOTH_PLACES(a_failed_draw_gives_no_token_and_can_be_tried_again),
        IN_BOTH_PLACES(an_earlier_cut_can_leave_nothing_allowed),
        IN_BOTH_PLACES(bad_candidates_are_refused),
        IN_BOTH_PLACES(a_rejected_token_fails_all_until_a_reset),
        IN_BOTH_PLACES(bad_arguments_are_refused),
        cmocka_unit_test(a_lost_service_fails_draws_and_clones_until_it_is_back),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
