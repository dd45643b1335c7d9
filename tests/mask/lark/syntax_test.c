#include "base/array.h"
#include "tests/mask/fixture.h"

struct lark_example {
    const char *grammar;
    const char *match;
    const char *other;
};

static struct ld_constraint_source lark(const char *text) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, text);
    source.language.is_lark = true;
    return source;
}

static void check_examples(const struct fixture *fixture, const struct lark_example *examples,
                           size_t count) {
    for (const struct lark_example *example = examples; example < examples + count; example++) {
        struct ld_constraint_source source = lark(example->grammar);
        if (!fixture_matches(fixture, &source, ld_bytes_of(example->match)) ||
            fixture_matches(fixture, &source, ld_bytes_of(example->other))) {
            fail_msg("misread: %s", example->grammar);
        }
        assert_exact_along(fixture, &source, ld_bytes_of(example->match));
    }
}

static void check_refusals(const struct fixture *fixture, enum ld_code code,
                           const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct ld_constraint_source source = lark(cases[i][0]);
        assert_refused(fixture, &source, code, cases[i][1]);
    }
}

static void rules_and_terminals_are_read(void **state) {
    static const struct lark_example examples[] = {
        {"start: \"SHOW \" (\"cats\" | \"dogs\")", "SHOW dogs", "SHOW cows"},
        {"?start: a -> one\n\n  // other\n  | _b->two\n!a: \"x\"\n_b.-2: \"y\"", "y", "xy"},
        {"\xEF\xBB\xBFstart: a-b # note\r\n | (\"c\"\r\n \"d\")\r\na-b: \"a\" \\\r\n \"b\"\r\n",
         "cd", "a"},
        {"start: [\"a\" \"b\"] \"c\"~2 \"d\" ~ 1..2 \"e\"{,1} \"f\"{2,}", "ccddff", "acdff"},
        {"A: 'a'\nfirst: 'it\\'s \"' second\nsecond: A", "it's \"a", "a"},
        {"start: | \"(\" start \")\"", "(())", "(()"},
        {"start: \"\\x41\\u00e9\\ud83d\\ude0a\\/\\\"\\n\\d\"", "Aé😊/\"\n\\d", "Aé😊/\"\nd"},
        {"start: \"é.s\"i \"α\"..\"γ\"", "É.Sβ", "Éxsβ"},
        {"start: /a\\/\\w.b/is", "A/é\nB", "a/-xb"},
        {"start: N\nN: D+ [\".\" D]\nD: \"0\"..\"9\"", "12.5", "12."},
        {"start: /[a-z]+/ & ~(\"if\" | \"do\") | \"0\"", "iff", "do"},
        {"start: /\".*?\"/", "\"a\"", "\"a\"b\""},
        {"start: C\nC: \"<!\" /.*?/ \">\"", "<!a>", "<!a>b>"},
        {"start: %regex {\"substring_chunks\": [\"ab\", \"c\", \"ab\", \"d\"]}", "cabd", "bc"},
        {"start: %regex {\"substring_words\": \"héllo, big world\"}", ", big", "llo"},
        {"start: \"<\" S \">\"\nS: %regex {\"substring_chars\": \"añb\"}", "<ñb>", "<ab>"},
        {"start: F S C\n%import common.SIGNED_FLOAT -> F\n%import common.ESCAPED_STRING -> S\n"
         "%import common.C_COMMENT -> C",
         "-1.e3\"\\\"\"/***/", "1\"\"/**/"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

#define SPACES "\n%import common (CNAME, INT, WS)\n%ignore WS"

static void ignored_text_stands_between_lexemes(void **state) {
    static const struct lark_example examples[] = {
        {"start: INT \"+\" INT" SPACES, "1 +\n 2", "1 2+3"},
        {"start: INT \";\"" SPACES, "1 ;", " 1;"},
        {"start: INT \";\"" SPACES, "1;", "1; "},
        {"start: (INT \";\")+" SPACES, "1; ", "1 1;"},
        {"%llguidance {\"allow_initial_skip\": true}\nstart: INT" SPACES, " 1", " "},
        {"%grammar_options {\"ignore_once\": true}\nstart: \"a\" \"b\"\n%ignore / {1,2}/", "a  b",
         "a   b"},
        {"start: \"[\" %lark {\nstart: \"a\" \"b\"\n} \"]\"" SPACES, "[ ab ]", "[a b]"},
        {"start: \"a\" %lark {start: \"b\" \"c\"\n%ignore \" \"} \"d\"", "ab cd", "a bcd"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_lexeme_takes_all_that_it_can(void **state) {
    static const struct lark_example examples[] = {
        {"start: CNAME \"in\" CNAME" SPACES, "a in b", "ainb"},
        {"start: a a\na: INT | \"-\" INT" SPACES, "1-2", "12"},
        {"start: /\\w+/ /[é.]/" SPACES, "é.", "aé"},
        {"start: \"a\" \"b\"\n%ignore /#.*/" SPACES, "a# b\nb", "a# b"},
        {"start: \"a\" \"b\" \"\\n\"\n%ignore /#.*/", "ab#c\n", "a#b\n"},
        {"start: /a+/ \"ab\"", "aab", "ab"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_lazy_lexeme_ends_first_and_ends_its_rivals(void **state) {
    static const struct lark_example examples[] = {
        {"start: a \"!\"\na[lazy]: /.*;/", "x;!", "x;y;!"},
        {"start: a \"!\"\na[suffix=\"</\", capture=\"a\"]: /.*/", "<a</!", "</</!"},
        {"start: a \"!\"\na[stop=END]: /[a-z]+/\nEND: /[,.]/", "ab,!", "ab!"},
        {"start: a \"!\"\na[stop=\"\"]: /[a-z]+/", "ab!", "!"},
        {"start: a\na[max_chars=2]: b+\nb: \"é\"", "éé", "ééé"},
        {"start: (head \"=1>\")* TEXT\nhead[lazy]: TEXT \"<f\"\nTEXT: /(.|\\n)*/", "é<<f=1>b<",
         "a<f=2>"},
        {"start: /[^<]+|</* end \"1\"\nend[lazy]: /.*<\\/t>/", "a</t>1", "a</t>b</t>1"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_lazy_lexeme_leaves_a_way_to_finish(void **state) {
    static const struct lark_example examples[] = {
        {"start: a start | \"ab\"\na[lazy]: \"a\"", "aab", "aba"},
        {"start: (a \"1\")* /[a-z]*!/\na[lazy]: /.*!/", "x!1y!", "x!1"},
        {"start: (a \"1\")* \"é\"\na[lazy]: /.*é/", "xé1é", "xé"},
        {"start: (a \"1\")* W W\na[lazy]: /.* /\nW: /[a-z]+/\n%ignore \" \"", "x y", "xy"},
        /* The rivals go wherever there is another way. */
        {"start: (/.+/ | a \"1\")+\na[lazy]: /.*\\{/", "{1", "{2"},
        {"start: (a \"1\")* (\"!\" | \"ok\")\na[lazy]: /.*!/", "!1ok", "!"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_schema_stands_wherever_a_rule_can(void **state) {
    static const struct lark_example examples[] = {
        {"start: \"f(\" %json {\"required\": [\"}\"], \"type\": \"object\"} \")\"",
         "f({\"}\": [1]})", "f({})"},
        {"start: \"[\" start* \"]\" | %json {\"type\": \"string\"}", "[\"a\"[\"]\"]]", "[\"a]"},
        {"start: %json {\"type\": \"integer\", \"maximum\": 20} /[0-9]/", "209", "219"},
        {"start: %json {\"enum\": [1, true]} \"!\"", "1!", "1.0!"},
        {"start: a | b\na: %json {\"const\": [1]} \"a\"\nb: %json\n true \"b\"", "[1]b", "[2]a"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void one_of_many_tools_is_named(void **state) {
    static const struct lark_example examples[] = {
        {"start: \"f \" (\"alpha\" a | \"alphabet\" a | \"bravo\" a | \"charlie\" a | \"délta\" a\n"
         " | \"echo \" a | \"foxtrot\" a | \"golf{\" a | \"hotel\" a)+\na: %json {\"type\": "
         "\"object\"}",
         "f délta{\"a\":\"}\"}alphabet{}", "f alphab{}"},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_mistake_is_given_its_line_and_column(void **state) {
    static const char *const cases[][2] = {
        {"", "no rule named start"},
        {"start: a", "line 1, column 8: the rule \"a\" is not defined"},
        {"start: \"a\"\nstart: \"b\"", "line 2, column 1: \"start\" is defined twice"},
        {"start: \"a\nb: \"b\"", "line 1, column 8: this string has no closing"},
        {"start: (\"a\"\nb: \"b\"", "line 1, column 8: this ( has no closing )"},
        {"start: /a", "this regex has no closing /"},
        {"start: \"a\" /(/", "line 1, column 12: line 1, column 1 of the pattern"},
        {"start: \"a\" )", "line 1, column 12: expected a name"},
        {"start: \"a\"}", "this } has no opening {"},
        {"start: A\nA: a\na: \"a\"", "the rule \"a\" cannot be part of a terminal"},
        {"start: \"z\"..\"a\"", "runs backwards"},
        {"start: \"ab\"..\"z\"", "one character"},
        {"start: \"a\"~3..2", "~ takes a count"},
        {"start: \"\\ud83d\"", "no Unicode character"},
        {"start[lasy]: \"a\"", "\"lasy\" is no attribute"},
        {"start[max_tokens=0]: \"a\"", "from 1 on"},
        {"start: %json {\"type\": \"object\"", "no closing }"},
        {"start: \"a\"\n  | %json {\"type\": 7}", "line 2, column 11: "},
        {"start: %regex {\"substring\": \"a\"}", "%regex takes one of"},
        {"start: A\n%import common.A", "common has no terminal \"A\""},
        {"start: \"a\"\n%ingore \" \"", "found \"%ingore\""},
        {"start: <|missing|>", "the vocabulary has no token \"<|missing|>\""},
        {"start: <[99999]>", "line 1, column 8: there is no token 99999"},
        {"start: <[7-3]>", "expected a token's id"},
        {"start: \"a\" & \"b\"", "no text matches the grammar"},
    };
    check_refusals(*state, LD_INVALID_ARGUMENT, cases, LD_COUNT_OF(cases));
}

static void what_is_not_supported_is_named(void **state) {
    static const char *const cases[][2] = {
        {"root ::= \"a\"", "give GBNF as a Grammar"},
        {"start: list{\"a\"}", "templates"},
        {"start: a::0", "parametric rules"},
        {"start: @other", "a reference to another grammar"},
        {"start: %int_ranges {}", "%int_ranges"},
        {"%declare A", "%declare"},
        {"%import python.NAME", "anything but common"},
        {"%llguidance {\"allow_invalid_utf8\": true}", "\"allow_invalid_utf8\" is not supported"},
        {"start[temperature=0.5]: \"a\"", "temperature"},
        {"start: A\nA: \"a\" A?", "\"A\" is recursive"},
        {"start: A\nA: \"a\" <|call|>", "a token or a schema cannot be part of a terminal"},
        {"start: /a/l", "the flag \"l\""},
    };
    check_refusals(*state, LD_UNSUPPORTED, cases, LD_COUNT_OF(cases));
}

static void nesting_has_a_limit(void **state) {
    static const char *const openings[] = {"(", "[", "%lark {start:", "\"a\"&", "~("};
    for (size_t i = 0; i < LD_COUNT_OF(openings); i++) {
        ld_buffer text = {0};
        assert_true(LD_ARRAY_APPEND(&text, "start:", strlen("start:")));
        for (int depth = 0; depth < 10000; depth++) {
            assert_true(LD_ARRAY_APPEND(&text, openings[i], strlen(openings[i])));
        }
        assert_true(LD_ARRAY_PUSH(&text, 0));
        struct ld_constraint_source source = lark((const char *)text.items);
        assert_refused(*state, &source, LD_LIMIT_EXCEEDED, "limit of 500");
        free(text.items);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_and_terminals_are_read),
        cmocka_unit_test(ignored_text_stands_between_lexemes),
        cmocka_unit_test(a_lexeme_takes_all_that_it_can),
        cmocka_unit_test(a_lazy_lexeme_ends_first_and_ends_its_rivals),
        cmocka_unit_test(a_lazy_lexeme_leaves_a_way_to_finish),
        cmocka_unit_test(a_schema_stands_wherever_a_rule_can),
        cmocka_unit_test(one_of_many_tools_is_named),
        cmocka_unit_test(a_mistake_is_given_its_line_and_column),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(nesting_has_a_limit),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
