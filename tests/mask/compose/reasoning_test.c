#include "tests/mask/fixture.h"

enum {
    NO_BUDGET = -1
};

static struct ld_constraint_source thinking(const char *begin, const char *end, int budget) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "\\{[a-c]*\\}");
    source.reasoning = (struct ld_reasoning){ld_bytes_of(begin), ld_bytes_of(end), budget >= 0,
                                             .budget = budget >= 0 ? (uint32_t)budget : 0};
    return source;
}

static void take(const struct fixture *fixture, struct ld_matcher *matcher, const char *piece) {
    assert_true(mask_has(mask_of(matcher), fixture_token(fixture, piece)));
    assert_true(ld_matcher_accept(matcher, fixture_token(fixture, piece), &(struct ld_error){0}));
}

static void assert_forced(struct ld_matcher *matcher, const char *expected) {
    char text[64] = {0};
    size_t size;
    assert_true(ld_matcher_forced_text(matcher, (uint8_t *)text, sizeof text - 1, &size,
                                       &(struct ld_error){0}));
    assert_int_equal(size, strlen(expected));
    assert_memory_equal(text, expected, size);
}

static void the_answer_is_constrained_only_after_the_thought(void **state) {
    struct ld_constraint_source source = thinking("<think>", "/think>", NO_BUDGET);
    assert_exact_along(*state, &source, ld_bytes_of("<think>{x </thin</think>{ab}"));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("{ab}")));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("<think>{ab}")));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("<think></think>x</think>{}")));
}

static void a_draft_that_ends_the_thought_is_constrained_from_there(void **state) {
    struct ld_constraint_source source = thinking("", "/think>", NO_BUDGET);
    source.language = source_of(LD_LANGUAGE_JSON_SCHEMA, "{\"type\": \"object\"}").language;
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_true(mask_has(mask_of(matcher), fixture_token(*state, "</think>{\"")));
    assert_false(mask_has(mask_of(matcher), fixture_token(*state, "x</think>ab")));
    take(*state, matcher, "</think>");
    assert_false(mask_has(mask_of(matcher), fixture_token(*state, "Sure")));
    assert_true(mask_has(mask_of(matcher), '{'));
    ld_matcher_rewind(matcher, 1);
    take(*state, matcher, "Sure");
    ld_matcher_free(matcher);
}

static void a_spent_budget_forces_only_what_is_missing_of_the_end(void **state) {
    struct ld_constraint_source source = thinking("", "/think>", 2);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    take(*state, matcher, "Sure");
    take(*state, matcher, "</think");
    assert_forced(matcher, ">");
    assert_false(mask_has(mask_of(matcher), fixture_token(*state, "</think")));
    assert_mask_is_exact(*state, matcher);
    ld_matcher_rewind(matcher, 1);
    assert_forced(matcher, "");
    take(*state, matcher, "Sure");
    assert_forced(matcher, "/think>");
    ld_matcher_free(matcher);
}

static void an_end_of_two_special_tokens_is_not_started_again(void **state) {
    struct ld_constraint_source source = thinking("", "<|control|><|/thought|>", 2);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    take(*state, matcher, "Sure");
    take(*state, matcher, "<|control|>");
    assert_int_equal(mask_of(matcher).count, 1);
    assert_forced(matcher, "");
    take(*state, matcher, "<|/thought|>");
    assert_true(mask_has(mask_of(matcher), '{'));
    ld_matcher_free(matcher);
}

static void a_budget_forces_nothing_after_the_thought(void **state) {
    struct ld_constraint_source source = thinking("", "<|/thought|>", 10);
    source.language = (struct ld_language){.kind = LD_LANGUAGE_ANY};
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    for (int position = 0; position < 13; position++) {
        assert_int_equal(ld_matcher_is_match(matcher), position > 7);
        take(*state, matcher, position == 7 ? "<|/thought|>" : "Sure");
        assert_mask_is_exact(*state, matcher);
        assert_true(mask_has(mask_of(matcher), 'x'));
    }
    ld_matcher_free(matcher);
}

static void a_long_thought_under_a_budget_builds_nothing(void **state) {
    struct ld_constraint_source source = thinking("", "</think>", 1 << 20);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    for (int position = 0; position < 2000; position++) {
        take(*state, matcher, "Sure");
    }
    assert_true(ld_matcher_memory(matcher) < (size_t)2000 * 32);
    ld_matcher_free(matcher);
}

static void a_budget_of_nothing_still_spells_both_tags(void **state) {
    struct ld_constraint_source source = thinking("<think>", "/think>", 0);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_forced(matcher, "<think>/think>");
    ld_matcher_free(matcher);
}

static void reasoning_without_an_end_is_refused(void **state) {
    struct ld_constraint_source source = thinking("<think>", "", NO_BUDGET);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "reasoning needs an end");
    source = thinking("", "", 5);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "reasoning needs an end");
    source = thinking("", "</think>", 5);
    source.reasoning.is_optional = true;
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "optional reasoning needs a begin");
}

static void only_the_marker_token_ends_a_thought_that_has_one(void **state) {
    struct ld_constraint_source source = thinking("", "\n</think>\n\n", 4);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    take(*state, matcher, "</think");
    take(*state, matcher, ">");
    take(*state, matcher, "x</think>ab");
    assert_mask_is_exact(*state, matcher);
    take(*state, matcher, "Sure");
    assert_int_equal(mask_of(matcher).count, 1);
    take(*state, matcher, "</think>");
    assert_false(mask_has(mask_of(matcher), fixture_token(*state, "Sure")));
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("{a}")) && ld_matcher_is_match(matcher));
    ld_matcher_free(matcher);
}

static void an_ordinary_token_ends_a_thought_in_any_spelling(void **state) {
    struct ld_constraint_source source = thinking("", "Sure", NO_BUDGET);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    for (const char *byte = "Sure{}"; *byte != '\0'; byte++) {
        take(*state, matcher, (char[]){*byte, '\0'});
    }
    assert_true(ld_matcher_is_match(matcher));
    ld_matcher_free(matcher);
}

static void bounded_whitespace_may_follow_a_thought(void **state) {
    const char *ends[] = {"/think>", "/think>\n\n"};
    for (size_t i = 0; i < 2; i++) {
        struct ld_constraint_source source = thinking("", ends[i], NO_BUDGET);
        assert_exact_along(*state, &source, ld_bytes_of("a/think>{}"));
        assert_exact_along(*state, &source, ld_bytes_of("a/think>\n{}"));
        assert_exact_along(*state, &source, ld_bytes_of("a/think>\n\n {}"));
        assert_false(fixture_matches(*state, &source, ld_bytes_of("/think>                 {}")));
    }
}

static void an_optional_thought_is_never_read_as_a_free_answer(void **state) {
    struct ld_constraint_source source = thinking("<think>", "/think>", NO_BUDGET);
    source.reasoning.is_optional = true;
    assert_exact_along(*state, &source, ld_bytes_of("{ab}"));
    assert_exact_along(*state, &source, ld_bytes_of("<think>x/think>{ab}"));
    source.language = (struct ld_language){.kind = LD_LANGUAGE_ANY};
    assert_exact_along(*state, &source, ld_bytes_of("<thin air"));
    assert_exact_along(*state, &source, ld_bytes_of("<think>x/think>y"));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("<think>x")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_answer_is_constrained_only_after_the_thought),
        cmocka_unit_test(a_draft_that_ends_the_thought_is_constrained_from_there),
        cmocka_unit_test(a_spent_budget_forces_only_what_is_missing_of_the_end),
        cmocka_unit_test(an_end_of_two_special_tokens_is_not_started_again),
        cmocka_unit_test(a_budget_forces_nothing_after_the_thought),
        cmocka_unit_test(a_long_thought_under_a_budget_builds_nothing),
        cmocka_unit_test(a_budget_of_nothing_still_spells_both_tags),
        cmocka_unit_test(reasoning_without_an_end_is_refused),
        cmocka_unit_test(only_the_marker_token_ends_a_thought_that_has_one),
        cmocka_unit_test(an_ordinary_token_ends_a_thought_in_any_spelling),
        cmocka_unit_test(bounded_whitespace_may_follow_a_thought),
        cmocka_unit_test(an_optional_thought_is_never_read_as_a_free_answer),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
