/* The llama_sampler against a plain sequence that gets the same rows. */
#include <math.h>

#include "tests/clients/service.h"
#include "tests/llama/chain.h"

enum {
    STEPS = 30
};

static const logitd_result *plain_step(logitd_sequence *sequence, struct row row) {
    const logitd_result *result = logitd_sample(sequence, row.logits, LOGITD_F32, WIDTH, NULL);
    assert_non_null(result);
    return result;
}

static void expect_same_text(logitd_text text, logitd_text expected) {
    assert_int_equal(text.size, expected.size);
    assert_memory_equal(text.data, expected.data, text.size + 1);
}

static void expect_same(const logitd_result *result, const logitd_result *expected) {
    assert_int_equal(result->token, expected->token);
    assert_int_equal(result->length, expected->length);
    assert_int_equal(result->finish, expected->finish);
    assert_true(result->logprob == expected->logprob);
    expect_same_text(result->text, expected->text);
    expect_same_text(result->piece, expected->piece);
    expect_same_text(result->checkpoint, expected->checkpoint);
    assert_int_equal(result->top_count, expected->top_count);
    for (size_t i = 0; i < result->top_count; i++) {
        expect_same_text(result->top[i].piece, expected->top[i].piece);
    }
    assert_int_equal(result->kept.count, expected->kept.count);
    for (size_t i = 0; i < result->kept.count; i++) {
        assert_int_equal(result->kept.items[i], expected->kept.items[i]);
    }
}

/* Each of these makes a draw depend on all that was committed before it. */
static logitd_options with_memory(void) {
    logitd_options options = seeded(7);
    options.mirostat_tau = 4;
    options.mirostat_eta = 1;
    options.presence_penalty = 3;
    options.logprobs = 3;
    options.max_kept = 5;
    return options;
}

static void it_gives_a_plain_sequences_results(void **state) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("[1-6]{40}");
    logitd_options options = with_memory();
    options.constraint = &constraint;
    options.logprob_token_ids = TOKENS(5, 6);
    options.stop = (logitd_texts){&(logitd_text){"19", 2}, 1};
    struct llama_sampler *sampler = open_llama(*state, &options);
    logitd_sequence *plain = open_with(*state, numbers(), &options);
    assert_int_equal(result_of(sampler)->length, 0);
    for (uint32_t step = 0; result_of(sampler)->finish == LOGITD_FINISH_NONE; step++) {
        llama_token token = sample(sampler, row_number(step));
        /* This step ends the life of the result that the adapter was given. */
        const logitd_result *expected = plain_step(plain, row_number(step));
        assert_int_equal(token, expected->token);
        expect_same(result_of(sampler), expected);
        assert_true(result_of(sampler)->token_logprobs[1] == expected->token_logprobs[1]);
    }
    assert_true(result_of(sampler)->matches && result_of(sampler)->token == 0);
    llama_sampler_free(sampler);
}

static void must_finish_ends_in_a_match_and_says_that_the_budget_bound(void **state) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("[1-6]{12,}777");
    logitd_options options = seeded(7);
    options.constraint = &constraint;
    options.max_tokens = 6;
    options.must_finish = true;
    struct llama_sampler *sampler = open_llama(*state, &options);
    for (uint32_t step = 0; result_of(sampler)->finish == LOGITD_FINISH_NONE; step++) {
        sample(sampler, row_number(step));
    }
    assert_true(result_of(sampler)->matches);
    assert_int_equal(result_of(sampler)->finish, LOGITD_FINISH_BUDGET);
    llama_sampler_free(sampler);
}

static void only_an_accept_commits(void **state) {
    logitd_options options = with_memory();
    struct llama_sampler *sampler = open_llama(*state, &options);
    logitd_sequence *plain = open_with(*state, numbers(), &options);
    for (uint32_t step = 0; step < STEPS; step++) {
        choose(sampler, row_number(STEPS + step));
        llama_token token = choose(sampler, row_number(step));
        assert_int_equal(choose(sampler, row_number(step)), token);
        const logitd_result *expected = plain_step(plain, row_number(step));
        llama_sampler_accept(sampler, token);
        expect_same(result_of(sampler), expected);
    }
    llama_sampler_free(sampler);
}

static void another_token_than_the_drawn_is_appended(void **state) {
    logitd_options options = with_memory();
    struct llama_sampler *sampler = open_llama(*state, &options);
    logitd_sequence *plain = open_with(*state, numbers(), &options);
    for (uint32_t step = 0; step < STEPS; step++) {
        llama_token other = choose(sampler, row_number(step)) == 42 ? 43 : 42;
        llama_sampler_accept(sampler, other);
        expect_same(result_of(sampler), logitd_append(plain, TOKENS(other), NULL));

        llama_token drawn = sample(sampler, row_number(step));
        expect_same(result_of(sampler), plain_step(plain, row_number(step)));
        llama_sampler_accept(sampler, drawn);
        expect_same(result_of(sampler), logitd_append(plain, TOKENS(drawn), NULL));
    }
    llama_sampler_free(sampler);
}

/* The row that a sampler's candidates stand for. */
static struct row left_by(struct llama_sampler *sampler, struct row row) {
    llama_token_data_array candidates = candidates_of(&row);
    llama_sampler_apply(sampler, &candidates);
    assert_in_range(candidates.size, 2, WIDTH - 1);
    for (size_t token = 0; token < WIDTH; token++) {
        row.logits[token] = -INFINITY;
    }
    for (size_t i = 0; i < candidates.size; i++) {
        row.logits[candidates.data[i].id] = candidates.data[i].logit;
    }
    return row;
}

static void it_draws_among_what_earlier_samplers_left(void **state) {
    struct llama_sampler *cuts[] = {
        llama_sampler_init_top_k(20),
        llama_sampler_init_typical(0.3F, 1),
        CHAIN(llama_sampler_init_temp(3), llama_sampler_init_min_p(0.5F, 1)),
        /* This one moves the array's start. */
        llama_sampler_init_xtc(1, 0.005F, 1, 1),
    };
    logitd_options options = with_memory();
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        struct llama_sampler *sampler = open_llama(*state, &options);
        struct llama_sampler *chain = CHAIN(cuts[i], sampler);
        logitd_sequence *plain = open_with(*state, numbers(), &options);
        for (uint32_t step = 0; step < STEPS; step++) {
            llama_token token = sample(chain, row_number(step));
            const logitd_result *expected = plain_step(plain, left_by(cuts[i], row_number(step)));
            assert_int_equal(token, expected->token);
            expect_same(result_of(sampler), expected);
        }
        llama_sampler_free(chain);
    }
}

static void a_later_sampler_cannot_change_the_token(void **state) {
    logitd_options options = seeded(7);
    struct llama_sampler *chain = CHAIN(open_llama(*state, &options), llama_sampler_init_dist(1));
    logitd_sequence *plain = open_with(*state, numbers(), &options);
    for (uint32_t step = 0; step < STEPS; step++) {
        llama_token token = sample(chain, row_number(step));
        assert_int_equal(token, plain_step(plain, row_number(step))->token);
    }
    assert_string_equal(llama_sampler_name(llama_sampler_chain_get(chain, 0)), "logitd");
    llama_sampler_free(chain);
}

struct run {
    llama_token tokens[STEPS];
};

static struct run run_of(struct llama_sampler *sampler) {
    struct run run;
    for (uint32_t step = 0; step < STEPS; step++) {
        run.tokens[step] = sample(sampler, row_number(step));
        result_of(sampler);
    }
    return run;
}

static bool same_run(struct run first, struct run second) {
    return memcmp(&first, &second, sizeof first) == 0;
}

static void a_reset_repeats_a_seeded_run(void **state) {
    logitd_options options = with_memory();
    options.max_tokens = STEPS;
    struct llama_sampler *sampler = open_llama(*state, &options);
    struct run first = run_of(sampler);
    llama_sampler_reset(sampler);
    assert_int_equal(result_of(sampler)->length, 0);
    assert_true(same_run(run_of(sampler), first));

    assert_non_null(logitd_rewind(logitd_llama_sequence(sampler, NULL), 2, NULL));
    assert_int_equal(sample(sampler, row_number(STEPS - 2)), first.tokens[STEPS - 2]);
    llama_sampler_reset(sampler);
    assert_true(same_run(run_of(sampler), first));
    llama_sampler_free(sampler);
}

static void a_reset_picks_a_new_seed_where_none_was_given(void **state) {
    struct llama_sampler *sampler = open_llama(*state, NULL);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    struct run first = run_of(sampler);
    assert_true(same_run(run_of(clone), first));
    llama_sampler_reset(sampler);
    llama_sampler_reset(clone);
    struct run second = run_of(sampler);
    assert_false(same_run(second, first));
    assert_false(same_run(second, run_of(clone)));

    logitd_options options = seeded(logitd_seed(logitd_llama_sequence(sampler, NULL)));
    struct llama_sampler *replay = open_llama(*state, &options);
    assert_true(same_run(run_of(replay), second));
    llama_sampler_free(CHAIN(sampler, clone, replay));
}

static void a_clone_goes_on_alone_as_its_original_would(void **state) {
    logitd_options options = with_memory();
    struct llama_sampler *sampler = open_llama(*state, &options);
    run_of(sampler);
    llama_token drawn = choose(sampler, row_number(STEPS));
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    llama_sampler_accept(sampler, drawn);
    llama_sampler_accept(clone, drawn);
    expect_same(result_of(clone), result_of(sampler));
    struct run expected = run_of(sampler);
    llama_sampler_free(sampler);
    assert_true(same_run(run_of(clone), expected));
    llama_sampler_free(clone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_BOTH_PLACES(it_gives_a_plain_sequences_results),
        IN_BOTH_PLACES(must_finish_ends_in_a_match_and_says_that_the_budget_bound),
        IN_BOTH_PLACES(only_an_accept_commits),
        IN_BOTH_PLACES(another_token_than_the_drawn_is_appended),
        IN_BOTH_PLACES(it_draws_among_what_earlier_samplers_left),
        IN_BOTH_PLACES(a_later_sampler_cannot_change_the_token),
        IN_BOTH_PLACES(a_reset_repeats_a_seeded_run),
        IN_BOTH_PLACES(a_reset_picks_a_new_seed_where_none_was_given),
        IN_BOTH_PLACES(a_clone_goes_on_alone_as_its_original_would),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
