#include "mask/explain.h"

#include "base/array.h"
#include "tests/mask/fixture.h"

static struct ld_explanation explain(struct ld_constraint_source source, const char *string) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_bytes text = ld_bytes_of(string);
    struct ld_explanation explanation;
    struct ld_error error;
    if (!ld_explain(&source, &text, &limits, &explanation, &error)) {
        fail_msg("%s", error.message);
    }
    return explanation;
}

static struct ld_explanation explain_regex(const char *pattern, const char *text) {
    return explain(source_of(LD_LANGUAGE_REGEX, pattern), text);
}

static void the_verdict_tells_a_start_from_a_mismatch(void **state) {
    (void)state;
    assert_int_equal(explain_regex("abc", "abc").verdict, LD_MATCH);
    assert_int_equal(explain_regex("abc", "ab").verdict, LD_INCOMPLETE);
    assert_int_equal(explain_regex("abc", "ab").offset, 2);
    assert_int_equal(explain_regex("abc", "abcd").verdict, LD_MISMATCH);
    assert_string_equal(explain_regex(".*", "a\xFF").found.text, "\"\\xFF\"");
}

static void the_place_is_that_of_a_whole_character(void **state) {
    (void)state;
    struct ld_explanation explanation = explain_regex("a\n\xC3\xA9+", "a\n\xC3\xA9\xC3\xA8");
    assert_int_equal(explanation.offset, 4);
    assert_int_equal(explanation.place.line, 2);
    assert_int_equal(explanation.place.column, 2);
    assert_string_equal(explanation.found.text, "\"\xC3\xA8\"");
    assert_string_equal(explanation.expected, "\"\xC3\xA9\" or the end of the text");
}

static void what_could_come_is_readable(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"", "the end of the text"},
        {"name: .*", "\"name: \""},
        {"true|false|[0-9]+", "\"0\" to \"9\", \"false\" or \"true\""},
        {"[ab]?", "\"a\", \"b\" or the end of the text"},
        {"[^\\x00-\\x1F!]", "\" \" or \"\\\"\" to U+10FFFF"},
        {"[acegikmoqsuwyACEG]", "\"A\", \"C\", \"E\", \"G\", \"a\", \"c\", \"e\", \"g\", \"i\", "
                                "\"k\", \"m\", \"o\", \"q\", \"s\" or other characters"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        assert_string_equal(explain_regex(cases[i][0], "!").expected, cases[i][1]);
    }
}

static void a_long_list_is_cut_to_fit(void **state) {
    (void)state;
    struct ld_explanation explanation = explain_regex("([acegikmoqsuw]\\x01{50})?", "!");
    assert_non_null(strstr(explanation.expected, ", other characters or the end of the text"));
}

static void tags_are_read_as_text(void **state) {
    (void)state;
    struct ld_tag tag = {ld_bytes_of("<|call|>"), source_of(LD_LANGUAGE_REGEX, "a").language,
                         .end = ld_bytes_of("<|/call|>")};
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_TAGS, .tags = {.tags = &tag, .tag_count = 1}}};
    assert_string_equal(explain(source, "x<|call|>a!").expected, "\"<|/call|>\"");
}

static void a_constraint_alone_is_only_compiled(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "a+");
    struct ld_error error;
    assert_true(ld_explain(&source, NULL, &limits, NULL, &error));
    source = source_of(LD_LANGUAGE_REGEX, "(a");
    assert_false(ld_explain(&source, NULL, &limits, NULL, &error));
    assert_int_equal(error.code, LD_INVALID_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_tells_a_start_from_a_mismatch),
        cmocka_unit_test(the_place_is_that_of_a_whole_character),
        cmocka_unit_test(what_could_come_is_readable),
        cmocka_unit_test(a_long_list_is_cut_to_fit),
        cmocka_unit_test(tags_are_read_as_text),
        cmocka_unit_test(a_constraint_alone_is_only_compiled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
