/* Sharing, the cache's budget, limits and cancelling. */
#include "base/array.h"
#include "tests/mask/fixture.h"

/* It has two million states, and random text meets a new one at nearly every byte. */
#define RESTLESS "[ab]*a[ab]{20}"

static struct ld_constraint *compile(const struct fixture *fixture,
                                     const struct ld_constraint_source *source) {
    struct ld_constraint *constraint =
        ld_compile(fixture->compiler, fixture->vocabulary, source, NULL, &(struct ld_error){0});
    assert_non_null(constraint);
    return constraint;
}

static void only_equal_sources_share_a_constraint(void **state) {
    struct ld_bytes a = ld_bytes_of("a");
    struct ld_bytes splits[] = {a, ld_bytes_of("bc"), ld_bytes_of("ab"), ld_bytes_of("c")};
    struct ld_tag tags[] = {{splits[2], .end = a}, {splits[2], .end = splits[1]}};
    struct ld_constraint_source sources[] = {
        {.language = {LD_LANGUAGE_CHOICE, .strings = splits, .string_count = 2}},
        {.language = {LD_LANGUAGE_CHOICE, .strings = splits + 2, .string_count = 2}},
        {.language = {LD_LANGUAGE_WITHOUT, .strings = splits, .string_count = 2}},
        {.reasoning = {.end = a}},
        {.reasoning = {.begin = a, .end = a}},
        {.reasoning = {.end = a, .has_budget = true}},
        {.reasoning = {.end = a, .has_budget = true, .budget = 1}},
        {.language = {LD_LANGUAGE_TAGS, .tags = {.tags = tags, .tag_count = 1}}},
        {.language = {LD_LANGUAGE_TAGS, .tags = {.tags = tags + 1, .tag_count = 1}}},
        {.language = {LD_LANGUAGE_TAGS,
                      .tags = {.tags = tags, .tag_count = 1, .triggers = &a, .trigger_count = 1}}},
        {.language = {LD_LANGUAGE_TAGS, .tags = {tags, 1, .at_least_one = true}}},
        {.language = {LD_LANGUAGE_TAGS, .tags = {tags, 1, .stop_after_first = true}}},
        {.language = {LD_LANGUAGE_REGEX, .text = ld_bytes_of("true")}},
        {.language = {LD_LANGUAGE_JSON_SCHEMA, .text = ld_bytes_of("true")}},
        {.language = {LD_LANGUAGE_JSON_SCHEMA, ld_bytes_of("true"), .json_style.compact = true}},
        {.language = {LD_LANGUAGE_JSON_SCHEMA, ld_bytes_of("true"),
                      .json_style.key_order = LD_KEY_ORDER_ANY}},
    };
    struct ld_constraint *constraints[LD_COUNT_OF(sources)];
    for (size_t i = 0; i < LD_COUNT_OF(sources); i++) {
        constraints[i] = compile(*state, &sources[i]);
        for (size_t j = 0; j < i; j++) {
            assert_ptr_not_equal(constraints[i], constraints[j]);
        }
    }
    for (size_t i = 0; i < LD_COUNT_OF(sources); i++) {
        struct ld_constraint *again = compile(*state, &sources[i]);
        assert_ptr_equal(again, constraints[i]);
        ld_constraint_release(again);
        ld_constraint_release(constraints[i]);
    }
}

static void vocabularies_do_not_share_masks(void **state) {
    struct fixture other = {vocabulary_of((const char *[]){"b", "ab", "a", NULL}),
                            ((struct fixture *)*state)->compiler};
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "a.*");
    assert_exact_along(*state, &source, ld_bytes_of("ab"));
    assert_exact_along(&other, &source, ld_bytes_of("ab"));
    ld_vocabulary_release(other.vocabulary);
}

static void masks_are_exact_with_any_cache(void **state) {
    (void)state;
    struct ld_tag tag = {ld_bytes_of("<f"), source_of(LD_LANGUAGE_REGEX, "[^<]{0,9}").language,
                         .end = ld_bytes_of(">")};
    struct ld_constraint_source sources[] = {
        source_of(LD_LANGUAGE_REGEX, "\"[^\"]{0,30}\"(, [0-9]+)*"),
        source_of(LD_LANGUAGE_JSON_SCHEMA, "{\"additionalProperties\": {\"maxLength\": 5}}"),
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"(\" root* \")\" | [a-e ]+"),
        {.language = {LD_LANGUAGE_TAGS, .tags = {&tag, 1, .at_least_one = true}}},
        {.language = {LD_LANGUAGE_WITHOUT, .strings = &tag.begin, .string_count = 1}},
    };
    size_t budgets[] = {0, 60 << 10, 120 << 10, 64 << 20};
    for (size_t i = 0; i < LD_COUNT_OF(budgets); i++) {
        struct ld_constraint_limits limits = ld_constraint_limits_default();
        limits.cache_memory = budgets[i];
        struct fixture fixture = fixture_open(NULL, &limits);
        for (uint64_t round = 0; round < 3 * LD_COUNT_OF(sources); round++) {
            fixture_wander(&fixture, &sources[round % LD_COUNT_OF(sources)], round, 12);
            assert_true(ld_compiler_memory(fixture.compiler) <= budgets[i]);
        }
        fixture_close(&fixture);
    }
}

static void a_constraint_in_use_keeps_its_masks_within_the_budget(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.cache_memory = 128 << 10;
    struct fixture fixture = fixture_open(NULL, &limits);
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, RESTLESS "c");
    struct ld_matcher *matcher = fixture_matcher(&fixture, &source);
    for (uint64_t seed = 0, step = 0; step < 2000; step++) {
        assert_true(mask_has(mask_of(matcher), 'a'));
        assert_true(
            ld_matcher_accept(matcher, 'a' + random_below(&seed, 2), &(struct ld_error){0}));
        assert_true(ld_compiler_memory(fixture.compiler) <= limits.cache_memory);
    }
    ld_matcher_free(matcher);
    fixture_close(&fixture);
}

static struct fixture cramped_fixture(void) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.constraint_memory = 1 << 20;
    return fixture_open(vocabulary_of((const char *[]){"a", "b", "ab", NULL}), &limits);
}

/* Together the sequences build many times what one constraint may hold. */
static void no_sequence_fails_for_the_states_of_others(void **state) {
    (void)state;
    enum {
        SEQUENCES = 200,
        LENGTH = 70
    };
    struct fixture fixture = cramped_fixture();
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, RESTLESS);
    struct ld_matcher *matchers[SEQUENCES];
    uint32_t tokens[SEQUENCES][LENGTH];
    for (size_t i = 0; i < SEQUENCES; i++) {
        matchers[i] = fixture_matcher(&fixture, &source);
    }
    for (uint64_t seed = 0, step = 0; step < LENGTH; step++) {
        for (size_t i = 0; i < SEQUENCES; i++) {
            tokens[i][step] = 1 + random_below(&seed, 2);
            assert_int_equal(mask_of(matchers[i]).count, 3);
            assert_true(ld_matcher_accept(matchers[i], tokens[i][step], &(struct ld_error){0}));
        }
    }
    for (size_t i = 0; i < SEQUENCES; i++) {
        for (size_t length = LENGTH; length > 20; length--) {
            assert_int_equal(ld_matcher_is_match(matchers[i]), tokens[i][length - 21] == 1);
            ld_matcher_rewind(matchers[i], 1);
        }
        ld_matcher_free(matchers[i]);
    }
    fixture_close(&fixture);
}

static void a_sequence_that_outgrows_the_limit_fails_alone(void **state) {
    (void)state;
    struct fixture fixture = cramped_fixture();
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, RESTLESS);
    struct ld_matcher *greedy = fixture_matcher(&fixture, &source);
    struct ld_matcher *modest = fixture_matcher(&fixture, &source);
    struct ld_error error = {0};
    size_t length = 0;
    for (uint64_t seed = 0; length < 100000; length++) {
        if (!ld_matcher_accept(greedy, 1 + random_below(&seed, 2), &error)) {
            break;
        }
    }
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    assert_non_null(strstr(error.message, "limit of 1048576 bytes"));
    ld_matcher_rewind(greedy, length);
    struct ld_bytes text = ld_bytes_of("aaabbbbbbbbbbbbbbbbbbaa");
    assert_true(fixture_feed(&fixture, modest, text) && ld_matcher_is_match(modest));
    assert_true(fixture_feed(&fixture, greedy, text) && ld_matcher_is_match(greedy));
    ld_matcher_free(greedy);
    ld_matcher_free(modest);
    fixture_close(&fixture);
}

static void a_mask_over_the_work_limit_fails_and_changes_nothing(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.step_work = 300;
    struct fixture fixture = fixture_open(NULL, &limits);
    struct ld_bytes banned = ld_bytes_of("ab");
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_WITHOUT, .strings = &banned, .string_count = 1}};
    struct ld_matcher *matcher = fixture_matcher(&fixture, &source);
    for (int attempt = 0; attempt < 2; attempt++) {
        struct ld_error error;
        assert_false(ld_matcher_mask(matcher, &(struct ld_mask){0}, &error));
        assert_string_equal(error.message,
                            "making the mask takes more than the limit of 300 units of work");
    }
    assert_true(fixture_feed(&fixture, matcher, ld_bytes_of("ba")));
    assert_false(fixture_feed(&fixture, matcher, ld_bytes_of("b")));
    ld_matcher_free(matcher);
    fixture_close(&fixture);
}

static void each_limit_on_compiling_is_named(void **state) {
    (void)state;
    static uint8_t text[5000];
    struct ld_bytes string = {text, sizeof text};
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_CHOICE, .strings = &string, .string_count = 1}};
    const struct {
        struct ld_constraint_limits limits;
        const char *words;
    } cases[] = {
        {{1000, UINT64_MAX, 1, SIZE_MAX, 0}, "5001 bytes; the limit is 1000"},
        {{SIZE_MAX, 1000, 1, SIZE_MAX, 0}, "limit of 1000 units of work"},
        {{SIZE_MAX, UINT64_MAX, 1, 1000, 0}, "limit of 1000 bytes"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct fixture fixture = fixture_open(NULL, &cases[i].limits);
        assert_refused(&fixture, &source, LD_LIMIT_EXCEEDED, cases[i].words);
        fixture_close(&fixture);
    }
}

static void a_cancelled_compile_leaves_nothing_behind(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(NULL, NULL);
    const char *patterns[] = {"before|indexing", "after|indexing"};
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, patterns[i]);
        atomic_bool cancelled = true;
        struct ld_error error;
        assert_null(ld_compile(fixture.compiler, fixture.vocabulary, &source, &cancelled, &error));
        assert_int_equal(error.code, LD_CANCELLED);
        cancelled = false;
        ld_constraint_release(
            ld_compile(fixture.compiler, fixture.vocabulary, &source, &cancelled, &error));
        cancelled = true;
        assert_exact_along(&fixture, &source, ld_bytes_of("indexing"));
    }
    fixture_close(&fixture);
}

static void a_vocabulary_without_text_is_refused(void **state) {
    (void)state;
    struct ld_vocabulary_options options = {.size = 10};
    struct fixture fixture =
        fixture_open(ld_vocabulary_bare(&options, &(struct ld_error){0}), NULL);
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "a");
    assert_refused(&fixture, &source, LD_INVALID_ARGUMENT, "bare size");
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_equal_sources_share_a_constraint),
        cmocka_unit_test(vocabularies_do_not_share_masks),
        cmocka_unit_test(masks_are_exact_with_any_cache),
        cmocka_unit_test(a_constraint_in_use_keeps_its_masks_within_the_budget),
        cmocka_unit_test(no_sequence_fails_for_the_states_of_others),
        cmocka_unit_test(a_sequence_that_outgrows_the_limit_fails_alone),
        cmocka_unit_test(a_mask_over_the_work_limit_fails_and_changes_nothing),
        cmocka_unit_test(each_limit_on_compiling_is_named),
        cmocka_unit_test(a_cancelled_compile_leaves_nothing_behind),
        cmocka_unit_test(a_vocabulary_without_text_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
