#include "base/array.h"
#include "tests/mask/fixture.h"

struct example {
    const char *grammar;
    const char *match;
    const char *other;
};

static void check_examples(const struct fixture *fixture, const struct example *examples,
                           size_t count) {
    for (const struct example *example = examples; example < examples + count; example++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, example->grammar);
        if (!fixture_matches(fixture, &source, ld_bytes_of(example->match)) ||
            fixture_matches(fixture, &source, ld_bytes_of(example->other))) {
            fail_msg("misread: %s", example->grammar);
        }
    }
}

static void check_refusals(const struct fixture *fixture, enum ld_code code,
                           const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, cases[i][0]);
        assert_refused(fixture, &source, code, cases[i][1]);
    }
}

static void literals_and_classes_count_characters(void **state) {
    static const struct example examples[] = {
        {"root ::= \"a\\\"\\\\\\n\\t\\e\\/\"", "a\"\\\n\t\x1B/", "a"},
        {"root ::= 'it\\'s \"#\"'", "it's \"#\"", "it"},
        {"root ::= \"\\xe9\\u20AC\\U0001F60A\"", "é€😊", "\xE9€😊"},
        {"root ::= \"\\x414\"", "A4", "Д"},
        {"root ::= [ぁ-ゟ]+", "ひらがな", "カ"},
        {"root ::= [^\\x00-\\x1Fb-yc-d\"]{3}", "az😊", "azx"},
        {"root ::= [-+] [a-] [\\]\\^\\-[] [#^]", "--]^", ",-]^"},
        {"root ::= [\\u0080-\\uFFFF]", "\xEF\xBF\xBF", "\xED\xA0\x80"},
        {"root ::= . [^]", "\n😊", "\xFF\n"},
        {"root ::= [ \t\r\n]+ \"\n\"\n", "\r\n", "\r"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void repeats_have_exact_bounds(void **state) {
    static const struct example examples[] = {
        {"root ::= \"ab\"{2}", "abab", "abb"},
        {"root ::= \"a\"{ 2 , 3 }", "aaa", "aaaa"},
        {"root ::= \"a\"{2,}", "aaaaa", "a"},
        {"root ::= \"a\"{2, -1}", "aaaaa", "a"},
        {"root ::= \"a\"{,2}", "", "aaa"},
        {"root ::= \"a\"{0} \"b\"+?", "", "a"},
        {"root ::= [a]{1,1000000000}", "aaa", ""},
        {"root ::= (\"(\" root? \")\"){2,3}", "()(()())()", "()(())"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void layout_makes_no_difference(void **state) {
    static const char *const grammars[] = {
        "root ::= \"a\" x | \"c\"\nx ::= \"b\"",
        "\xEF\xBB\xBF# é\r\nroot ::= \"a\" x | \"c\" # one\r\n\r\nx ::= \"b\"\r\n",
        "# old\rroot::=\"a\"x|\"c\"\rx::=\"b\"#",
        "  x-1_y.z\n\t::= \"b\"\n  root ::=\n \"a\"\n x-1_y.z\n | \"c\"\n",
        "root ::= (\n \"a\" # first\n (\"b\") |\n \"c\"\n) ()",
        "root ::= \"a\" x | \"c\"\nx ::= \"b\" (=(\"\"))\nunused ::= unused",
    };
    for (size_t i = 0; i < LD_COUNT_OF(grammars); i++) {
        const struct example examples[] = {{grammars[i], "ab", "a"}, {grammars[i], "c", "ac"}};
        check_examples(*state, examples, LD_COUNT_OF(examples));
    }
}

static void an_alternative_may_be_empty(void **state) {
    static const struct example examples[] = {
        {"root ::= space \"a\"\nspace ::= | \" \"", "a", "  a"},
        {"root ::= \"a\" space\nspace ::= \" \" |", "a", "a  "},
        {"root ::=", "", "a"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_mistake_is_given_its_line_and_column(void **state) {
    static const char *const cases[][2] = {
        {"root ::= a\n# é\na ::= \"é\" b", "line 3, column 11: the rule \"b\" is not defined"},
        {"root ::= \"a\"\nroot ::= \"b\"", "line 2, column 1: the rule \"root\" is defined twice"},
        {"root ::= \"a\\\"", "line 1, column 10: this literal has no closing \""},
        {"root ::= [a-", "line 1, column 10: this class has no closing ]"},
        {"root ::= (\"a\"\nb ::= \"b\")", "line 1, column 10: this ( has no closing )"},
        {"root ::= \"a\")", "line 1, column 13: this ) has no opening ("},
        {"root ::= * \"a\"", "line 1, column 10: \"*\" has nothing before it"},
        {"root ::= [z-a]", "line 1, column 11: the range \"z-a\" runs backwards"},
        {"root ::= [\\d]", "line 1, column 11: a backslash before \"d\" is no escape"},
        {"root ::= \"\\u12\"", "line 1, column 11: \\u needs 4 hexadecimal digits"},
        {"root ::= \"\\U00110000\"", "line 1, column 11: the last character is"},
        {"root ::= \"\\uD83D\\uDE0A\"", "line 1, column 11: a surrogate is no character"},
        {"root ::= \"a\"{3,2}", "line 1, column 13: the least count, 3, is above the greatest"},
        {"root ::= { \"a\" }", "line 1, column 10: braces hold counts"},
        {"root ::= “a”", "line 1, column 10: unexpected character \"“\" (U+201C)"},
        {"root ::= \"caf\xE9\"", "line 1, column 14: the grammar is not UTF-8"},
        {"root ::= \"a\" ::= \"b\"", "line 1, column 14: ::= must follow the name"},
        {"\"a\" | \"b\"", "line 1, column 1: expected a rule"},
        {"root ::= \"a\r\nb\"\r\n", "line 1, column 12: lines end in CRLF"},
        {"start ::= \"a\"", "no rule named root"},
        {"", "no rule named root"},
        {"root ::= \"a\" root | []", "no text matches the grammar"},
    };
    check_refusals(*state, LD_INVALID_ARGUMENT, cases, LD_COUNT_OF(cases));
}

static void macros_and_attributes_are_read(void **state) {
    static const struct example examples[] = {
        {"root ::= TagDispatch((\"<a>\", x), (\"<b>\", x))\nx ::= \"1\"", "<<a>1é<b>1<a", "<a>2"},
        {"root ::= TagDispatch(\n (\"<a>\", x),\n loop_after_dispatch=false)\nx ::= \"1\"", "z<a>1",
         "<a>1z"},
        {"root ::= TagDispatch(excludes=(\"</r>\",)) \"</r>\"", "a</</r>", "</r></r>"},
        {"root ::= TagDispatch((\"aa\", x), (\"ab\", y))\nx ::= \"1\"\ny ::= \"2\"", "baa1ab2",
         "aab2"},
        {"root ::= Regex(\"a+\\\\d\", flags=\"i\") Substring(\"x\", \"yz\")", "aA1yz", "a1xy"},
        {"root ::= Regex(\".+\", json_string=true)", "a", "a\""},
        {"root ::= a [a-z]\na[lazy, capture=\"]\"] ::= b \";\"\nb ::= [^x] b | \"\"", "1;z", ";;z"},
        {"root ::= a[\"=] a\na[max_chars=2] ::= \"a\"*", "aa\"a", "aaa="},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void other_notations_are_named(void **state) {
    static const char *const cases[][2] = {
        {"start: \"a\"+", "line 1, column 6: Lark syntax"},
        {"?start: value", "line 1, column 7: Lark syntax"},
        {"%import common.WS", "Lark syntax"},
        {"root = \"a\";", "line 1, column 6: a rule is defined with ::="},
        {"root ::= \"a\";", "a semicolon"},
        {"root ::= /[a-z]+/", "a /regex/"},
        {"// note\nroot ::= \"a\"", "start it with #"},
        {"root ::= TagDispatch(stop_eos=true)", "the argument \"stop_eos\" of \"TagDispatch\""},
        {"root[lazy] ::= \"(\" root? \")\"", "\"root\" is recursive"},
        {"```gbnf\nroot ::= \"a\"\n```", "Markdown fence"},
    };
    check_refusals(*state, LD_UNSUPPORTED, cases, LD_COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_and_classes_count_characters),
        cmocka_unit_test(repeats_have_exact_bounds),
        cmocka_unit_test(layout_makes_no_difference),
        cmocka_unit_test(an_alternative_may_be_empty),
        cmocka_unit_test(a_mistake_is_given_its_line_and_column),
        cmocka_unit_test(macros_and_attributes_are_read),
        cmocka_unit_test(other_notations_are_named),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
