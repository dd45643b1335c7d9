/* A grammar's text as the argument "input". */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"

static struct ld_constraint_source as_input(const char *lark, enum ld_argument_style style) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, lark);
    source.language.is_lark = source.language.is_input = true;
    source.language.json_style.arguments = style;
    return source;
}

struct input_example {
    const char *lark;
    const char *good;
    const char *bad;
};

static void check(const struct fixture *fixture, enum ld_argument_style style,
                  const struct input_example *examples, size_t count) {
    bool is_json = style == LD_ARGUMENTS_JSON;
    const char *before = is_json ? "{\n  \"input\": \"" : "<parameter=input>\n";
    const char *after = is_json ? "\"\n}" : "\n</parameter>\n";
    for (size_t i = 0; i < count; i++) {
        struct ld_constraint_source source = as_input(examples[i].lark, style);
        char text[200];
        snprintf(text, sizeof text, "%s%s%s", before, examples[i].good, after);
        assert_exact_along(fixture, &source, ld_bytes_of(text));
        snprintf(text, sizeof text, "%s%s%s", before, examples[i].bad, after);
        assert_false(fixture_matches(fixture, &source, ld_bytes_of(text)));
        for (uint64_t seed = 0; seed < 3; seed++) {
            fixture_wander(fixture, &source, seed, 60);
        }
    }
}

static void in_json_the_grammar_reads_what_the_escapes_mean(void **state) {
    static const struct input_example examples[] = {
        {"start: \"(\" start* \")\" | \"\\\"\"", "(\\\"(\\u0022))", "(\")"},
        {"start: /a\\n\\t/", "\\u0061\\n\\u0009", "a\n\t"},
        {"start: \"é😊\"+", "é😊\\u00E9\\ud83d\\uDE0A", "é\\ud83d\\ude0b"},
        {"start: /(.|\\n)*/", "\\\\\\/\\uffff\\udbff\\udfff", "\\udc00"},
        {"start: %json {\"type\": \"string\"}", "\\\"\\\\n\\\"", "\\\"\\n\\\""},
        {"start: \"a\"?", "", "\\u00"},
    };
    check(*state, LD_ARGUMENTS_JSON, examples, LD_COUNT_OF(examples));
}

static void an_escape_is_begun_only_if_it_can_end(void **state) {
    struct ld_constraint_source source = as_input("start: \"é\" | \"😊\"", LD_ARGUMENTS_JSON);
    const char *dead[] = {"\\u1", "\\u00f", "\\ud84", "\\ud83c", "\\ud83d\\udf", "é\\", "\xC3\\"};
    for (size_t i = 0; i < LD_COUNT_OF(dead); i++) {
        struct ld_matcher *matcher = fixture_matcher(*state, &source);
        assert_true(fixture_feed(*state, matcher, ld_bytes_of("{\"input\":\"")));
        assert_false(fixture_feed(*state, matcher, ld_bytes_of(dead[i])));
        ld_matcher_free(matcher);
    }
}

static void in_xml_the_text_ends_at_the_first_marker_after_a_match(void **state) {
    static const struct input_example examples[] = {
        {"start: /(.|\\n)*/", "\"\\\n\n</parameter\n", "a\n</parameter>\nb"},
        {"start: \"(\" /[^)]*/ \")\"", "(\n</parameter>\n)", "("},
        {"start: \"a\" \"\\n</p\"?", "a\n</p", "a\n</"},
    };
    check(*state, LD_ARGUMENTS_QWEN_XML, examples, LD_COUNT_OF(examples));
}

static void what_an_argument_cannot_hold_is_refused(void **state) {
    struct ld_constraint_source source = as_input("start: <|call|>", LD_ARGUMENTS_JSON);
    assert_refused(*state, &source, LD_UNSUPPORTED, "names a token");
    source = as_input("start: \"a\"", LD_ARGUMENTS_GEMMA);
    assert_refused(*state, &source, LD_UNSUPPORTED, "and not gemma");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_json_the_grammar_reads_what_the_escapes_mean),
        cmocka_unit_test(an_escape_is_begun_only_if_it_can_end),
        cmocka_unit_test(in_xml_the_text_ends_at_the_first_marker_after_a_match),
        cmocka_unit_test(what_an_argument_cannot_hold_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
