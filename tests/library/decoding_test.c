/* Beam search, scoring, drafts and forks on cases whose answers are known, in this process. */
#include <math.h>

#include "tests/library/calls.h"

enum word_token {
    A,
    B,
    X,
    Y,
    Z,
    WORD_TOKENS
};

static logitd_sampler *sampler;
static logitd_constraint constraint;

static int set_up(void **state) {
    (void)state;
    sampler = logitd_sampler_new(NULL);
    return sampler == NULL;
}

static int tear_down(void **state) {
    (void)state;
    logitd_sampler_free(sampler);
    return 0;
}

static logitd_options under_regex(const char *pattern) {
    constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of(pattern);
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    return options;
}

static logitd_sequence *open_words(const char *pattern, logitd_beam_options beams,
                                   logitd_error *error) {
    const logitd_text pieces[] = {{"A", 1}, {"B", 1}, {"x", 1}, {"y", 1}, {"z", 1}};
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_pieces((logitd_texts){pieces, WORD_TOKENS}, NULL, NULL);
    logitd_options options = under_regex(pattern);
    logitd_sequence *search = logitd_open_beams(sampler, vocabulary, &options, &beams, error);
    logitd_vocabulary_free(vocabulary);
    return search;
}

static void expect_best(logitd_normalise normalise, const char *text, logitd_tokens tokens,
                        double probability) {
    const float first[] = {logf(.45F), logf(.55F), -INFINITY, -INFINITY, -INFINITY};
    const float row[] = {logf(.09F), -INFINITY, logf(.01F), logf(.5F), logf(.4F)};
    float second[2][WORD_TOKENS];
    memcpy(second[0], row, sizeof row);
    memcpy(second[1], row, sizeof row);
    logitd_beam_options beams = logitd_beam_options_of(3);
    beams.normalise = normalise;
    logitd_sequence *search = open_words("Ax|By|Bz", beams, NULL);
    const logitd_result *step = logitd_sample(search, first, LOGITD_F32, WORD_TOKENS, NULL);
    assert_int_equal(step->running_count, 2);
    expect_token(step->running[0], B);
    step = logitd_sample(search, second, LOGITD_F32, WORD_TOKENS, NULL);
    assert_true(step->finish == LOGITD_FINISH_STOP && step->finished_count == 3);
    assert_int_equal(step->finished[0]->parent, tokens.items[0] == A);
    size_t count;
    const logitd_hypothesis *best = logitd_hypotheses(search, &count)[0];
    assert_true(count == 3 && best->tokens.count == 2 && best->matches);
    assert_string_equal(best->text.data, text);
    assert_memory_equal(best->tokens.items, tokens.items, 2 * sizeof *tokens.items);
    assert_float_equal(best->score, log(probability) / 2, 1e-5);
}

static void normalising_before_or_after_the_mask_picks_the_winner(void **state) {
    (void)state;
    expect_best(LOGITD_NORMALISE_BEFORE_MASK, "By", TOKENS(B, Y), .55 * .5);
    expect_best(LOGITD_NORMALISE_AFTER_MASK, "Ax", TOKENS(A, X), .45);
}

static void a_later_and_better_beam_pushes_out_a_finished_one(void **state) {
    (void)state;
    const float logits[2][WORD_TOKENS] = {{3, 1, 0, 0, 0}, {3, 1, 0, 0, 0}};
    logitd_beam_options beams = logitd_beam_options_of(2);
    beams.length_penalty = 3;
    logitd_sequence *search = open_words("A{0,2}B", beams, NULL);
    while (logitd_sample(search, logits, LOGITD_F32, WORD_TOKENS, NULL)->running_count > 0) {
    }
    size_t count;
    const logitd_hypothesis *const *best = logitd_hypotheses(search, &count);
    assert_int_equal(count, 2);
    assert_string_equal(best[0]->text.data, "AAB");
    assert_string_equal(best[1]->text.data, "AB");
}

static void a_search_has_no_filler_and_takes_one_step_at_a_time(void **state) {
    (void)state;
    const float logits[2 * WORD_TOKENS] = {0};
    logitd_sequence *search = open_words("Ax", logitd_beam_options_of(4), NULL);
    logitd_batch twice =
        logitd_batch_of((logitd_sequence *[]){search, search}, 2, logits, LOGITD_F32, WORD_TOKENS);
    EXPECT_REFUSAL(logitd_step(sampler, &twice, &error), LOGITD_INVALID_ARGUMENT, "not collected");
    assert_int_equal(logitd_sample(search, logits, LOGITD_F32, WORD_TOKENS, NULL)->running_count,
                     1);
    assert_int_equal(logitd_sample(search, logits, LOGITD_F32, WORD_TOKENS, NULL)->length, 2);
    EXPECT_REFUSAL(logitd_sample(search, logits, LOGITD_F32, WORD_TOKENS, &error), LOGITD_FINISHED,
                   "has ended");
    EXPECT_REFUSAL(logitd_rewind(search, 1, &error), LOGITD_UNSUPPORTED, "beam search");
    logitd_beam_options beams = logitd_beam_options_of(0);
    EXPECT_REFUSAL(open_words("A", beams, &error), LOGITD_INVALID_ARGUMENT, "width is 0");
    beams.normalise = 2;
    EXPECT_REFUSAL(open_words("A", beams, &error), LOGITD_INVALID_ARGUMENT, "normalise is 2");
    beams.early_stopping = 3;
    EXPECT_REFUSAL(open_words("A", beams, &error), LOGITD_INVALID_ARGUMENT, "early_stopping is 3");
}

static void given_tokens_are_scored_and_taken_until_one_is_rejected(void **state) {
    (void)state;
    float logits[4][LETTERS];
    for (size_t i = 0; i < 4 * LETTERS; i++) {
        logits[i / LETTERS][i % LETTERS] = logf((float)(1 + i % LETTERS) / 10);
    }
    logitd_options options = under_regex("[ab]*");
    options.logprobs = 0;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, LETTERS);
    batch.given_tokens = &TOKENS(1, 2, 3, 1);
    logitd_results results = logitd_step(sampler, &batch, NULL);
    assert_float_equal(results[0]->logprob, logf(.2F), 1e-5);
    assert_float_equal(results[1]->logprob, logf(.3F), 1e-5);
    assert_true(results[0]->rank == 3 && results[1]->rank == 2);
    expect_error(results[2]->error, LOGITD_TOKEN_REJECTED, "3");
    expect_error(results[3]->error, LOGITD_STALE, "gave no token");
    assert_int_equal(logitd_rewind(sequence, 0, NULL)->length, 2);
    batch.drafts = &TOKENS(1);
    EXPECT_REFUSAL(logitd_step(sampler, &batch, &error), LOGITD_INVALID_ARGUMENT, "both a draft");
    batch.given_tokens = &TOKENS(-1);
    EXPECT_REFUSAL(logitd_step(sampler, &batch, &error), LOGITD_INVALID_ARGUMENT,
                   "given_tokens[0]: token -1");
}

/* Each of the draft's tokens is the likeliest in its row. */
static logitd_results verify(logitd_options options, logitd_tokens draft) {
    float logits[4][LETTERS] = {{0}};
    for (size_t i = 0; i < draft.count; i++) {
        logits[i][draft.items[i]] = 9;
    }
    options.temperature = 0;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, LETTERS);
    batch.drafts = &draft;
    return logitd_step(sampler, &batch, NULL);
}

static void a_draft_that_ends_the_reasoning_goes_on_under_the_constraint(void **state) {
    (void)state;
    logitd_options options = under_regex("a+");
    constraint.reasoning_end = logitd_text_of("c");
    logitd_results results = verify(options, TOKENS(3, 2));
    expect_token(results[0], 3);
    expect_token(results[1], 1);
    expect_error(results[2]->error, LOGITD_STALE, "assumes token 2");
}

static void nothing_of_a_draft_follows_the_end_token(void **state) {
    (void)state;
    logitd_results results = verify(under_regex("a"), TOKENS(1, 0, 2));
    expect_token(results[1], 0);
    assert_int_equal(results[1]->finish, LOGITD_FINISH_STOP);
    expect_error(results[2]->error, LOGITD_FINISHED, "finished");
    expect_error(results[3]->error, LOGITD_STALE, "gave no token");
}

static void a_fork_with_the_same_seed_and_a_rewind_draw_the_same_again(void **state) {
    (void)state;
    enum {
        LENGTH = 40
    };
    const float logits[LENGTH][LETTERS] = {{0}};
    logitd_options options = under_regex("[abc]{50}");
    options.frequency_penalty = 0.3;
    options.seed = 1;
    logitd_sequence *target = open_with(sampler, letters(), &options);
    logitd_sequence *drafter = logitd_fork(target, logitd_seed(target), NULL);
    logitd_token draft[LENGTH];
    for (size_t i = 0; i < LENGTH; i++) {
        draft[i] = logitd_sample(drafter, logits, LOGITD_F32, LETTERS, NULL)->token;
    }
    logitd_batch batch = logitd_batch_of(&target, 1, logits, LOGITD_F32, LETTERS);
    batch.drafts = &(logitd_tokens){draft, LENGTH - 1};
    for (int round = 0; round < 2; round++) {
        expect_token(logitd_step(sampler, &batch, NULL)[LENGTH - 1], draft[LENGTH - 1]);
        assert_int_equal(logitd_rewind(target, LENGTH, NULL)->length, 0);
    }
}

static void must_finish_rejects_a_draft_that_would_run_over(void **state) {
    (void)state;
    const float logits[4][LETTERS] = {{0, 9, 0, 0}, {0, 9, 0, 0}, {0, 9, 0, 0}, {0, 9, 0, 0}};
    logitd_options options = under_regex("a*bc");
    options.temperature = 0;
    options.max_tokens = 4;
    options.must_finish = true;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, LETTERS);
    batch.drafts = &TOKENS(1, 1, 1);
    logitd_results results = logitd_step(sampler, &batch, NULL);
    expect_token(results[2], 2);
    assert_non_null(results[3]->error);
    const logitd_result *last = logitd_sample(sequence, logits, LOGITD_F32, LETTERS, NULL);
    expect_token(last, 3);
    assert_true(last->finish == LOGITD_FINISH_BUDGET && last->matches);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normalising_before_or_after_the_mask_picks_the_winner),
        cmocka_unit_test(a_later_and_better_beam_pushes_out_a_finished_one),
        cmocka_unit_test(a_search_has_no_filler_and_takes_one_step_at_a_time),
        cmocka_unit_test(given_tokens_are_scored_and_taken_until_one_is_rejected),
        cmocka_unit_test(a_draft_that_ends_the_reasoning_goes_on_under_the_constraint),
        cmocka_unit_test(nothing_of_a_draft_follows_the_end_token),
        cmocka_unit_test(a_fork_with_the_same_seed_and_a_rewind_draw_the_same_again),
        cmocka_unit_test(must_finish_rejects_a_draft_that_would_run_over),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
