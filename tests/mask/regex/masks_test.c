/* The Regex constraint's masks, against accepting each token in turn. */
#include "base/array.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/model.h"

static const char *const cases[][2] = {
    {"", ""},
    {"abc", "abc"},
    {".*", "say \"é😊\" \\ 1"},
    {"(?s).{0,10000}", "one\ntwo"},
    {".{3,9}", "héllo wör"},
    {"[a-z]{1,6}", "string"},
    {"[a-z]{3}name[A-Z]{2,}", "thenameABC"},
    {"[A-Z][a-z]{0,4}( [A-Z][a-z]{0,4}){0,2}\\.", "The Name Is."},
    {"\\w+@\\w+\\.(com|org)", "name_1@text.org"},
    {"[^\"]{2}é[^é]{2}", "😊éé日本"},
    {".*a.{5}", "a banana hats"},
    {"(a|b)*a(a|b){20}", "babbababababbbbaaababb"},
    {"\\p{L}+( \\p{Han}{1,2})?", "Grüße 日本"},
    {"(?i)true|false|null", "fAlSe"},
    {"(?=.*\\d)(?!.*the)[a-z0-9 ]{4,12}", "th 1 he te"},
    {"(\\b\\w{1,4}\\b\\W?){1,3}", "one,two 3"},
    {"(\\w+\\b\\W*){1,40}",
     "a b c d e f g h i j k l m n o p q r s t u v w x y z é, 1 2 3 4 5 6 7 8 9 0 a b c d"},
    {"((?!</).)*</[a-z]+>", "a < b</think>"},
};

static void masks_are_exact_along_a_match(void **state) {
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, cases[i][0]);
        assert_exact_along(*state, &source, ld_bytes_of(cases[i][1]));
    }
}

static void random_walks_meet_no_dead_end(void **state) {
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, cases[i][0]);
        for (uint64_t seed = 1; seed <= 5; seed++) {
            fixture_wander(*state, &source, seed, 20);
        }
    }
}

/* The model's letters become classes that are wide enough to be taken as runs. */
static void random_patterns_of_wide_classes_are_exact(void **state) {
    uint64_t seed = 7;
    for (int i = 0; i < 150; i++) {
        struct model model;
        model_generate(&model, &seed, false);
        LD_ARRAY(char) pattern = {0};
        bool in_class = false;
        for (const char *at = model.pattern; *at != '\0'; at++) {
            in_class = *at == '[' || (in_class && *at != ']');
            const char *members = *at == 'a' ? "a-t" : *at == 'b' ? "n-zA-Z " : "\\x80-\\u{10FFFF}";
            if (strchr("ab\n", *at) == NULL) {
                assert_true(LD_ARRAY_PUSH(&pattern, *at));
            } else {
                assert_true(LD_ARRAY_APPEND(&pattern, "[", !in_class) &&
                            LD_ARRAY_APPEND(&pattern, members, strlen(members)) &&
                            LD_ARRAY_APPEND(&pattern, "]", !in_class));
            }
        }
        assert_true(LD_ARRAY_PUSH(&pattern, '\0'));
        struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, pattern.items);
        fixture_wander(*state, &source, seed, 6);
        free(pattern.items);
    }
}

static void masks_are_exact_with_a_full_cache(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.cache_memory = 4096;
    struct fixture fixture = fixture_open(NULL, &limits);
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "(a|b)*a(a|b){20}");
    uint8_t text[600];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = i == sizeof text - 21 || random_below(&seed, 2) ? 'a' : 'b';
    }
    assert_exact_along(&fixture, &source, (struct ld_bytes){text, sizeof text});
    fixture_close(&fixture);
}

static void a_byte_order_mark_is_not_part_of_the_pattern(void **state) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "\xEF\xBB\xBFyes");
    assert_true(fixture_matches(*state, &source, ld_bytes_of("yes")));
}

static void a_pattern_that_nothing_matches_is_refused(void **state) {
    static const char *const patterns[] = {"a^b", "[^\\s\\S]", "(?=a)b", "\\uD800", "a\\bb"};
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, patterns[i]);
        assert_refused(*state, &source, LD_INVALID_ARGUMENT, "no text matches");
    }
}

static void a_syntax_error_reaches_the_caller(void **state) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "(a)\\1");
    assert_refused(*state, &source, LD_UNSUPPORTED, "line 1, column 4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_exact_along_a_match),
        cmocka_unit_test(random_walks_meet_no_dead_end),
        cmocka_unit_test(random_patterns_of_wide_classes_are_exact),
        cmocka_unit_test(masks_are_exact_with_a_full_cache),
        cmocka_unit_test(a_byte_order_mark_is_not_part_of_the_pattern),
        cmocka_unit_test(a_pattern_that_nothing_matches_is_refused),
        cmocka_unit_test(a_syntax_error_reaches_the_caller),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
