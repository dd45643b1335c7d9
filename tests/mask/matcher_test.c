#include "base/array.h"
#include "tests/mask/fixture.h"

static struct ld_matcher *regex_matcher(const struct fixture *fixture, const char *pattern) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, pattern);
    return fixture_matcher(fixture, &source);
}

static bool matches_at(struct ld_matcher *matcher, size_t tokens_back, const char *more) {
    bool matches = false;
    assert_true(ld_matcher_matches_at(matcher, tokens_back, ld_bytes_of(more), &matches,
                                      &(struct ld_error){0}));
    return matches;
}

static void a_rejected_draft_token_changes_nothing(void **state) {
    struct ld_matcher *matcher = regex_matcher(*state, "abc");
    struct ld_error error;
    assert_true(ld_matcher_accept(matcher, 'a', &error));
    assert_false(ld_matcher_accept(matcher, 'x', &error));
    assert_int_equal(error.code, LD_TOKEN_REJECTED);
    assert_string_equal(error.message,
                        "the constraint does not allow token 120, \"x\", at position 1");
    assert_true(ld_matcher_accept(matcher, 'b', &error));
    assert_int_equal(mask_of(matcher).count, 1);
    assert_true(ld_matcher_accept(matcher, 'c', &error));
    assert_true(ld_matcher_is_match(matcher));
    assert_int_equal(mask_of(matcher).count, 0);
    ld_matcher_free(matcher);
}

static void special_tokens_and_padding_are_not_text(void **state) {
    const struct fixture *fixture = *state;
    struct ld_matcher *matcher = regex_matcher(fixture, ".*");
    uint32_t others[] = {SAMPLE_END, SAMPLE_OTHER_END, SAMPLE_CONTROL, fixture_token(fixture, ""),
                         ld_vocabulary_size(fixture->vocabulary) - 1};
    for (size_t i = 0; i < LD_COUNT_OF(others); i++) {
        assert_false(mask_has(mask_of(matcher), others[i]));
    }
    assert_mask_is_exact(fixture, matcher);
    ld_matcher_free(matcher);
}

/* The pattern matches at every seventh length, and what may follow tells the length's remainder. */
static void forks_and_rewinds_keep_their_own_places(void **state) {
    struct ld_matcher *matchers[4];
    size_t lengths[LD_COUNT_OF(matchers)] = {0};
    for (size_t i = 0; i < LD_COUNT_OF(matchers); i++) {
        matchers[i] = regex_matcher(*state, "(0123456)*");
    }
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        uint32_t one = random_below(&seed, LD_COUNT_OF(matchers));
        uint32_t other = random_below(&seed, LD_COUNT_OF(matchers));
        uint32_t back = random_below(&seed, (uint32_t)lengths[one] + 1);
        assert_int_equal(matches_at(matchers[one], back, ""), (lengths[one] - back) % 7 == 0);
        if (round % 5 == 0) {
            struct ld_matcher *fork = ld_matcher_fork(matchers[other]);
            ld_matcher_free(matchers[one]);
            matchers[one] = fork;
            lengths[one] = lengths[other];
        } else if (round % 5 == 1) {
            ld_matcher_rewind(matchers[one], back);
            lengths[one] -= back;
        }
        assert_int_equal(ld_matcher_is_match(matchers[one]), lengths[one] % 7 == 0);
        for (uint32_t count = random_below(&seed, 40); count > 0; count--) {
            uint32_t digit = (uint32_t)('0' + lengths[one]++ % 7);
            assert_true(mask_has(mask_of(matchers[one]), digit));
            assert_true(ld_matcher_accept(matchers[one], digit, &(struct ld_error){0}));
        }
    }
    for (size_t i = 0; i < LD_COUNT_OF(matchers); i++) {
        ld_matcher_free(matchers[i]);
    }
}

static void text_cut_inside_a_token_is_judged_as_it_is_left(void **state) {
    struct ld_matcher *matcher = regex_matcher(*state, "the(ab)+");
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("theabab")));
    assert_true(matches_at(matcher, 1, "ab"));
    assert_false(matches_at(matcher, 1, "aba"));
    assert_false(matches_at(matcher, 1, "x"));
    assert_true(matches_at(matcher, 2, "theab"));
    assert_true(ld_matcher_is_match(matcher));
    ld_matcher_free(matcher);
}

static void forced_text_stops_at_a_choice_a_match_or_the_capacity(void **state) {
    const char *const cases[][2] = {
        {"name: (true|false)", "name: "},
        {"ab(cd)?", "ab"},
        {"a?b", ""},
        {"(abc|abd)", "ab"},
        {"x{100}", "xxxxxxxx"},
        {"\xC3\xA9|\xC3\xA8", "\xC3"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct ld_matcher *matcher = regex_matcher(*state, cases[i][0]);
        uint8_t text[8];
        size_t size;
        assert_true(
            ld_matcher_forced_text(matcher, text, sizeof text, &size, &(struct ld_error){0}));
        assert_true(ld_bytes_is((struct ld_bytes){text, size}, cases[i][1]));
        ld_matcher_free(matcher);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rejected_draft_token_changes_nothing),
        cmocka_unit_test(special_tokens_and_padding_are_not_text),
        cmocka_unit_test(forks_and_rewinds_keep_their_own_places),
        cmocka_unit_test(text_cut_inside_a_token_is_judged_as_it_is_left),
        cmocka_unit_test(forced_text_stops_at_a_choice_a_match_or_the_capacity),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
