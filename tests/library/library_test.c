/* What the public calls mean, in this process. same_tokens_test.c holds the client to the same. */
#include <math.h>

#include "tests/library/calls.h"

static logitd_sampler *sampler;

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

static logitd_sequence *open_regex(const char *pattern) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of(pattern);
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    return open_with(sampler, letters(), &options);
}

/* The token under the options, from logits in which "a" leads "b", and "b" leads "c". */
static logitd_token choice_under(logitd_options options) {
    const float logits[] = {-9, 3, 2, 1};
    options.temperature = 0;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    assert_non_null(logitd_append(sequence, TOKENS(1, 1), NULL));
    const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, LETTERS, NULL);
    return result == NULL ? LOGITD_NO_TOKEN : result->token;
}

#define UNDER(field, ...)                                                                          \
    (options = logitd_options_default(), options.field = __VA_ARGS__, choice_under(options))

static void each_option_reaches_the_draw(void **state) {
    (void)state;
    logitd_options options;
    assert_int_equal(UNDER(repetition_penalty, 2), 2);
    assert_int_equal(UNDER(frequency_penalty, 0.6), 2);
    assert_int_equal(UNDER(presence_penalty, 0.6), 1);
    assert_int_equal(UNDER(presence_penalty, 1.1), 2);
    assert_int_equal(UNDER(logit_bias_count, 1, options.logit_bias = &(logitd_bias){3, 5}), 3);
    assert_int_equal(UNDER(allowed_token_ids, TOKENS(3)), 3);
    assert_int_equal(UNDER(bad_words_count, 1, options.bad_words_ids = &TOKENS(1, 1)), 2);
    assert_int_equal(UNDER(banned_strings, (logitd_texts){&(logitd_text){"aaa", 3}, 1}), 2);
    assert_int_equal(UNDER(repetition_penalty, 3, options.prompt = TOKENS(2)), 1);
    assert_int_equal(UNDER(max_tokens, 2), LOGITD_NO_TOKEN);
    assert_int_equal(UNDER(stop, (logitd_texts){&(logitd_text){"aa", 2}, 1}), LOGITD_NO_TOKEN);
}

static void a_result_has_pieces_logprobs_and_alternatives(void **state) {
    (void)state;
    const float logits[] = {logf(.05F), logf(.1F), logf(.5F), logf(.35F)};
    logitd_options options = logitd_options_default();
    options.top_p = 0.8;
    options.logprobs = 3;
    options.logprobs_at = LOGITD_LOGPROBS_AT_FINAL;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, LETTERS, NULL);
    assert_non_null(result);
    assert_int_equal(result->top_count, 2);
    assert_string_equal(result->top[0].piece.data, "b");
    assert_string_equal(result->top[1].piece.data, "c");
    assert_float_equal(result->top[1].logprob, logf(.35F / .85F), 1e-5);
    assert_int_equal(result->top[result->rank - 1].token, result->token);
    assert_string_equal(result->text.data, result->piece.data);
    assert_int_equal(result->length, 1);
}

static void a_point_for_logprobs_does_not_turn_them_on(void **state) {
    (void)state;
    logitd_options options = logitd_options_default();
    options.logprobs_at = LOGITD_LOGPROBS_AT_ADJUSTED;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    const logitd_result *result =
        logitd_sample(sequence, (const float[LETTERS]){0}, LOGITD_F32, LETTERS, NULL);
    assert_non_null(result);
    assert_true(result->logprob == 0 && result->rank == 0);
}

static void a_draft_keeps_its_accepted_tokens_and_one_more(void **state) {
    (void)state;
    const float logits[4][LETTERS] = {{0}};
    logitd_sequence *sequence = open_regex("abc");
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, LETTERS);
    batch.drafts = &TOKENS(1, 3, 3);
    logitd_results results = logitd_step(sampler, &batch, NULL);
    expect_token(results[0], 1);
    expect_token(results[1], 2);
    expect_error(results[2]->error, LOGITD_STALE, "assumes token 3");
    expect_error(results[3]->error, LOGITD_STALE, "gave no token");
    expect_token(logitd_sample(sequence, logits, LOGITD_F32, LETTERS, NULL), 3);
}

static void rows_are_stale_until_a_failure_is_collected(void **state) {
    (void)state;
    const float bad[] = {NAN, NAN};
    const float good[] = {0, 1};
    logitd_sequence *sequence = open_greedy(sampler, 2);
    logitd_pending *failed = submit_rows(sampler, sequence, bad, 1, 2);
    logitd_pending *late = submit_rows(sampler, sequence, good, 1, 2);
    expect_error(logitd_wait(failed)[0]->error, LOGITD_BAD_LOGITS, "NaN");
    logitd_pending *again = submit_rows(sampler, sequence, good, 1, 2);
    expect_error(logitd_wait(late)[0]->error, LOGITD_STALE, "gave no token");
    logitd_close(sequence);
    assert_true(logitd_ready(again, 0));
    assert_int_equal(logitd_wait(again)[0]->length, 1);
}

static void a_mask_fills_its_stride_and_tells_forced_text(void **state) {
    (void)state;
    logitd_sequence *sequences[] = {open_regex("ab[bc]"), open_regex("c?")};
    logitd_prepare(sequences[0]);
    uint32_t bits[] = {9, 9, 9, 9};
    logitd_results results = logitd_masks(sampler, sequences, 2, bits, 2, NULL);
    assert_memory_equal(bits, ((uint32_t[]){1 << 1, 0, 1 << 0 | 1 << 3, 0}), sizeof bits);
    assert_string_equal(results[0]->forced_text.data, "ab");
    assert_true(!results[0]->matches && results[1]->matches);
    EXPECT_REFUSAL(logitd_masks(sampler, sequences, 2, bits, 0, &error), LOGITD_INVALID_ARGUMENT,
                   "the stride is 0 words");
}

static void an_append_is_all_or_none_and_a_rewind_undoes_it(void **state) {
    (void)state;
    logitd_sequence *sequence = open_regex("ab");
    EXPECT_REFUSAL(logitd_append(sequence, TOKENS(1, 3), &error), LOGITD_TOKEN_REJECTED, "1");
    const logitd_result *result = logitd_append(sequence, TOKENS(1, 2, 0), NULL);
    assert_string_equal(result->text.data, "ab");
    assert_int_equal(result->finish, LOGITD_FINISH_STOP);
    EXPECT_REFUSAL(logitd_rewind(sequence, 4, &error), LOGITD_INVALID_ARGUMENT, "has 3");
    EXPECT_REFUSAL(logitd_rewind(sequence, SIZE_MAX, &error), LOGITD_INVALID_ARGUMENT, "cannot");
    result = logitd_rewind(sequence, 2, NULL);
    assert_true(result->length == 1 && result->finish == LOGITD_FINISH_NONE && !result->matches);
}

static void seeds_are_picked_and_derived_as_in_python(void **state) {
    (void)state;
    assert_int_not_equal(logitd_seed(open_with(sampler, letters(), NULL)),
                         logitd_seed(open_with(sampler, letters(), NULL)));
    logitd_options options = logitd_options_default();
    options.seed = 7;
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    assert_int_equal(logitd_seed(logitd_fork(sequence, LOGITD_ANY_SEED, NULL)), 0x7B2B333BFED0BE70);
    assert_int_equal(logitd_seed(logitd_fork(sequence, 5, NULL)), 5);
    assert_int_equal(logitd_seed(logitd_fork(sequence, LOGITD_ANY_SEED, NULL)), 0xD262804E3D02D195);
}

static void the_largest_seed_can_be_given(void **state) {
    (void)state;
    logitd_options options = logitd_options_default();
    options.exact_seed = &(uint64_t){UINT64_MAX};
    logitd_sequence *sequence = open_with(sampler, letters(), &options);
    assert_int_equal(logitd_seed(sequence), UINT64_MAX);
    assert_int_equal(logitd_seed(logitd_fork_exact(sequence, UINT64_MAX, NULL)), UINT64_MAX);
    logitd_vocabulary *vocabulary = letters();
    options.seed = 7;
    EXPECT_REFUSAL(logitd_open(sampler, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "not both");
    logitd_vocabulary_free(vocabulary);
}

static void a_shorter_struct_gets_defaults_and_a_longer_one_is_refused(void **state) {
    (void)state;
    logitd_options options = logitd_options_default();
    options.struct_size = offsetof(logitd_options, top_k);
    options.top_p = -1;
    assert_int_equal(choice_under(options), 1);
    logitd_vocabulary *vocabulary = letters();
    options.struct_size = sizeof options + 8;
    EXPECT_REFUSAL(logitd_open(sampler, vocabulary, &options, &error), LOGITD_UNSUPPORTED, "later");
    EXPECT_REFUSAL(logitd_open(sampler, vocabulary, &(logitd_options){0}, &error),
                   LOGITD_INVALID_ARGUMENT, "struct_size 0");
    logitd_vocabulary_free(vocabulary);
}

static void expect_bad_options(logitd_options options, const char *words) {
    logitd_vocabulary *vocabulary = letters();
    EXPECT_REFUSAL(logitd_open(sampler, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   words);
    assert_null(logitd_open(sampler, vocabulary, &options, NULL));
    logitd_vocabulary_free(vocabulary);
}

#define BAD_OPTIONS(words, ...)                                                                    \
    (options = logitd_options_default(), __VA_ARGS__, expect_bad_options(options, words))
#define BAD_CONSTRAINT(words, ...)                                                                 \
    BAD_OPTIONS(words, constraint = logitd_constraint_default(), options.constraint = &constraint, \
                __VA_ARGS__)

static void bad_options_are_refused_by_name(void **state) {
    (void)state;
    logitd_options options;
    logitd_constraint constraint;
    const logitd_text text = {"a", 1};
    BAD_OPTIONS("temperature", options.temperature = NAN);
    BAD_OPTIONS("logprobs is -2", options.logprobs = -2);
    BAD_OPTIONS("logprobs is 4294967296", options.logprobs = INT64_C(1) << 32);
    BAD_OPTIONS("logprobs_at is 3", options.logprobs_at = 3);
    BAD_OPTIONS("prompt", options.prompt = TOKENS(-1));
    BAD_OPTIONS("logit_bias is NULL", options.logit_bias_count = 1);
    BAD_OPTIONS("allowed_token_ids is NULL", options.allowed_token_ids.count = 1);
    BAD_OPTIONS("allowed_token_ids is empty", options.allowed_token_ids.items = TOKENS(1).items);
    BAD_OPTIONS("stop[0]", options.stop = (logitd_texts){&(logitd_text){NULL, 1}, 1});
    BAD_CONSTRAINT("is empty", (void)0);
    BAD_CONSTRAINT("both grammar and lark", constraint.lark = constraint.grammar = text);
    BAD_CONSTRAINT("both regex and grammar", constraint.regex = constraint.grammar = text);
    BAD_CONSTRAINT("need a json_schema", constraint.regex = text, constraint.compact = true);
    BAD_CONSTRAINT("need tags", constraint.regex = text, constraint.at_least_one = true);
    BAD_CONSTRAINT("no reasoning_end", constraint.regex = text, constraint.reasoning_budget = 3);
    BAD_CONSTRAINT("is -2", constraint.reasoning_end = text, constraint.reasoning_budget = -2);
    const logitd_constraint empty = logitd_constraint_default();
    BAD_CONSTRAINT("is empty", constraint.tag_count = 1,
                   constraint.tags = &(logitd_tag){text, &empty, text});
}

#define BAD_BATCH(code, words, ...)                                                                \
    batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, 2);                                  \
    __VA_ARGS__;                                                                                   \
    EXPECT_REFUSAL(logitd_step(sampler, &batch, &error), code, words)

static void a_bad_batch_is_refused_and_changes_nothing(void **state) {
    (void)state;
    const float logits[] = {0, 1};
    logitd_sampler *other = logitd_sampler_new(NULL);
    logitd_sequence *sequence = open_greedy(sampler, 2);
    logitd_sequence *foreign[] = {sequence, open_greedy(other, 2)};
    logitd_batch batch;
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "width is 0", batch.width = 0);
    BAD_BATCH(LOGITD_LIMIT_EXCEEDED, "2097152", batch.width = SIZE_MAX);
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "stride is 1", batch.stride = 1);
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "format is 3", batch.format = 3);
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "logits is NULL", batch.logits = NULL);
    BAD_BATCH(LOGITD_LIMIT_EXCEEDED, "1048576", batch.count = SIZE_MAX);
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "[1] is another", batch.sequences = foreign,
              batch.count = 2);
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "drafts[0]: token -1", batch.drafts = &TOKENS(-1));
    BAD_BATCH(LOGITD_INVALID_ARGUMENT, "uncommitted", batch.drafts = &TOKENS(1),
              batch.uncommitted = &(bool){true});
    EXPECT_REFUSAL(logitd_sample(sequence, logits, LOGITD_F32, 1, &error), LOGITD_INVALID_ARGUMENT,
                   "at least the vocabulary's size");
    assert_int_equal(logitd_sample(sequence, logits, LOGITD_F32, 2, NULL)->length, 1);
    logitd_sampler_free(other);
}

static void bad_vocabularies_are_refused(void **state) {
    (void)state;
    EXPECT_REFUSAL(logitd_vocabulary_from_file("tests/absent", NULL, &error),
                   LOGITD_INVALID_ARGUMENT, "No such file");
    EXPECT_REFUSAL(logitd_vocabulary_of_size(0, NULL, &error), LOGITD_INVALID_ARGUMENT,
                   "one token");
    EXPECT_REFUSAL(logitd_vocabulary_of_size((size_t)1 << 32 | 5, NULL, &error),
                   LOGITD_LIMIT_EXCEEDED, "2097152");
    EXPECT_REFUSAL(logitd_open(sampler, NULL, NULL, &error), LOGITD_INVALID_ARGUMENT, "vocabulary");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_reaches_the_draw),
        cmocka_unit_test(a_result_has_pieces_logprobs_and_alternatives),
        cmocka_unit_test(a_point_for_logprobs_does_not_turn_them_on),
        cmocka_unit_test(a_draft_keeps_its_accepted_tokens_and_one_more),
        cmocka_unit_test(rows_are_stale_until_a_failure_is_collected),
        cmocka_unit_test(a_mask_fills_its_stride_and_tells_forced_text),
        cmocka_unit_test(an_append_is_all_or_none_and_a_rewind_undoes_it),
        cmocka_unit_test(seeds_are_picked_and_derived_as_in_python),
        cmocka_unit_test(the_largest_seed_can_be_given),
        cmocka_unit_test(a_shorter_struct_gets_defaults_and_a_longer_one_is_refused),
        cmocka_unit_test(bad_options_are_refused_by_name),
        cmocka_unit_test(a_bad_batch_is_refused_and_changes_nothing),
        cmocka_unit_test(bad_vocabularies_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
