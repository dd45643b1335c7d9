/* What each construct means, and what is said of those that are refused. */
#include "base/array.h"
#include "tests/mask/regex/terms.h"

static void check_all(struct ld_pool *pool, enum ld_regex_mode mode, const struct examples *cases,
                      size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_examples(pool, term_in_mode(pool, cases[i].name, mode), &cases[i]);
    }
}

static void escapes_name_characters(void **state) {
    static const struct examples cases[] = {
        {"\\a\\e\\f\\n\\r\\t\\v\\cJ", {"\a\x1B\f\n\r\t\v\n"}, {"aefnrtvJ"}},
        {"\\x41\\u00e9\\U0001F60A\\u{1F60A}\\x{e9}", {"Aé😊😊é"}, {""}},
        {"\\uD83D\\uDE0A+", {"😊😊"}, {""}},
        {"[\\uD83D\\uDE00-\\uD83D\\uDE4F]", {"😊"}, {"é"}},
        {"a|b\\uD83Dc", {"a"}, {"bc"}},
        {"\\101\\012[\\b]", {"A\n\b"}, {"A\nb"}},
        {"\\.\\-\\/\\_\\ \\é\\\\", {".-/_ é\\"}, {"a-/_ é\\"}},
    };
    check_all(*state, LD_REGEX_WHOLE, cases, LD_COUNT_OF(cases));
    assert_true(
        ld_term_matches(*state, term_of(*state, "\\0"), (struct ld_bytes){(uint8_t[]){0}, 1}));
}

static void classes_take_every_common_spelling(void **state) {
    static const struct examples cases[] = {
        {"[a-c-e]", {"b", "-", "e"}, {"d"}},
        {"[\\w-.]", {"a", "-", "."}, {","}},
        {"[.-\\d]", {".", "-", "5"}, {"/"}},
        {"[+--]", {","}, {"."}},
        {"[]a]", {"]", "a"}, {"a]"}},
        {"[^][]", {"a"}, {"[", "]"}},
        {"[^]", {"\n"}, {""}},
        {"[]|a", {"a"}, {"", "]"}},
        {"[a[&|~]", {"[", "&"}, {"b"}},
        {"[^\\W\\d]", {"a", "_"}, {"1", " "}},
        {"[[:upper:][:digit:]][[:^alpha:]][[:cntrl:]]", {"A1\x7F", "1é\t"}, {"aa\t", "A1 "}},
        {"\\d\\w\\s", {"1a ", "1_\v"}, {"٣a ", "1é ", "1a\xC2\xA0"}},
        {"(?u)\\d\\w\\s", {"٣é\xC2\xA0"}, {"aa "}},
        {".", {"\r", "😊"}, {"\n", "\xFF", "\xED\xA0\x80", "\xC0\x80", "\xF4\x90\x80\x80"}},
    };
    check_all(*state, LD_REGEX_WHOLE, cases, LD_COUNT_OF(cases));
}

static void unicode_properties_go_by_any_name(void **state) {
    static const struct examples cases[] = {
        {"\\pL\\p{Lu}\\p{Decimal_Number}\\p{gc=Sc}", {"日É٣€"}, {"1É٣€", "日é٣€"}},
        {"\\p{Greek}\\p{sc=Cyrl}\\p{Script=Han}\\p{IsLatin}", {"αж日a"}, {"aж日a"}},
        {"\\P{L}\\p{^L}\\P{^L}", {"1.a"}, {"a.a", "1.1"}},
        {"\\p{scx=Hiragana}", {"あ", "ー"}, {"a"}},
        {"\\p{sc=Hiragana}", {"あ"}, {"ー"}},
        {"\\p{Emoji_Presentation}\\p{white space}\\p{Alpha}", {"😊 é"}, {"a é"}},
        {"\\p{Any}\\p{ASCII}\\P{Assigned}", {"日a\xF4\x8F\xBF\xBF"}, {"日aa"}},
    };
    check_all(*state, LD_REGEX_WHOLE, cases, LD_COUNT_OF(cases));
}

static void flags_hold_to_the_end_of_their_group(void **state) {
    static const struct examples cases[] = {
        {"(?i)straße[σk]", {"STRAẞEς", "Straße\u212A"}, {"strassek"}},
        {"(?ai)ké", {"Ké"}, {"\u212Aé", "kÉ"}},
        {"(?i)[^a]\\W", {"b."}, {"A.", "bk"}},
        {"a((?i)b|c)d(?i:e(?-i:f))", {"aBdEf", "aCdef"}, {"Abdef", "abDef", "abdeF"}},
        {"(?s).(?-s).", {"\na"}, {"a\n"}},
        {"(?m)a$\\n^b", {"a\nb"}, {"ab"}},
        {"(?x) a + # many\r\n [ ]\\ b # to the end", {"aa  b"}, {"a a  b"}},
    };
    check_all(*state, LD_REGEX_WHOLE, cases, LD_COUNT_OF(cases));
}

static void groups_and_repeats_match_their_texts(void **state) {
    static const struct examples cases[] = {
        {"(?<x>a)(?P<y>b)(?'z'c)(?#note)(?:d)", {"abcd"}, {"abc"}},
        {"a{2}b{,2}c{1,}?d*?", {"aac", "aabbccd"}, {"ac", "aabbbc", "aa"}},
        {"a{}b{x}c{,}}]", {"a{}b{x}c{,}}]"}, {"abc"}},
        {"|a||bc|bcd|b", {"", "a", "b", "bc", "bcd"}, {"c"}},
        {"\\Aa\\z|^b\\Z", {"a", "b"}, {"b\n"}},
        {"(?=.*\\d)(?=.*[a-z])(?!.*\\s).{3,5}", {"a1!"}, {"abc", "a 1", "a1a1a1"}},
        {"[a.]+(?<!\\.)", {"a.a"}, {"a."}},
        {"(?:(?!ab).){1,1000}", {"ba"}, {"", "bab"}},
    };
    check_all(*state, LD_REGEX_WHOLE, cases, LD_COUNT_OF(cases));
}

static void a_search_follows_ecma_262(void **state) {
    static const struct examples cases[] = {
        {"b+", {"abba", "\nb"}, {"a"}},
        {"^a|b$", {"ax", "xb"}, {"xa", "bx", "b\n", "\na"}},
        {"^.$", {"😊"}, {"\r", "\u2028"}},
        {"^\\s$", {"\uFEFF", "\u2003"}, {"\xC2\x85"}},
        {"\\bcat\\b", {"a cat.", "écat"}, {"cats"}},
        {"^[^][a]$", {"\na"}, {"b"}},
        {"", {"", "a"}, {"\xFF"}},
    };
    check_all(*state, LD_REGEX_SEARCH, cases, LD_COUNT_OF(cases));
}

static void refusals_name_the_construct_and_its_place(void **state) {
    static const struct {
        const char *pattern;
        enum ld_code code;
        const char *words;
    } cases[] = {
        {"é\n日(a", LD_INVALID_ARGUMENT, "line 2, column 2 of the pattern, at \"(a\": the group"},
        {"a)", LD_INVALID_ARGUMENT, "column 2 of the pattern, at \")\": no group is open"},
        {"[a", LD_INVALID_ARGUMENT, "no closing \"]\""},
        {"[z-a]", LD_INVALID_ARGUMENT, "\"z-a\": the range ends before it starts"},
        {"*.txt", LD_INVALID_ARGUMENT, "nothing to repeat"},
        {"a{2}{3}", LD_INVALID_ARGUMENT, "\"{3}\": nothing to repeat"},
        {"a{3,2}", LD_INVALID_ARGUMENT, "least count"},
        {"a\\", LD_INVALID_ARGUMENT, "nothing follows"},
        {"\\y", LD_INVALID_ARGUMENT, "unknown escape"},
        {"\\xG0", LD_INVALID_ARGUMENT, "\\xHH"},
        {"\\u{110000}", LD_INVALID_ARGUMENT, "10FFFF"},
        {"\\c1", LD_INVALID_ARGUMENT, "a letter"},
        {"\\p{L", LD_INVALID_ARGUMENT, "no closing \"}\""},
        {"(?z)", LD_INVALID_ARGUMENT, "unknown kind of group"},
        {"(?i--s)", LD_INVALID_ARGUMENT, "unknown kind of group"},
        {"(?", LD_INVALID_ARGUMENT, "unknown kind of group"},
        {"(?<>a)", LD_INVALID_ARGUMENT, "named group"},
        {"(?#a", LD_INVALID_ARGUMENT, "comment"},
        {"ab\xFF", LD_INVALID_ARGUMENT, "column 3"},
        {"(a)\\1", LD_UNSUPPORTED, "backreferences"},
        {"(?<x>a)\\k<x>", LD_UNSUPPORTED, "backreferences"},
        {"(?P<x>a)(?P=x)", LD_UNSUPPORTED, "backreferences"},
        {"(?>a)", LD_UNSUPPORTED, "atomic"},
        {"a++", LD_UNSUPPORTED, "possessive"},
        {"(?(1)a)", LD_UNSUPPORTED, "conditionals"},
        {"(a(?1))", LD_UNSUPPORTED, "recursion"},
        {"(?&date)", LD_UNSUPPORTED, "recursion"},
        {"(?<=ab)c", LD_UNSUPPORTED, "look-behind"},
        {"\\p{Elvish}", LD_UNSUPPORTED, "Elvish"},
        {"[a-z&&[^b]]", LD_UNSUPPORTED, "operations on classes"},
        {"[a-z--[b]]", LD_UNSUPPORTED, "operations on classes"},
        {"\\R", LD_UNSUPPORTED, "not supported"},
        {"a{4294967295}", LD_LIMIT_EXCEEDED, "count"},
        {"a{1,99999999999999999999}", LD_LIMIT_EXCEEDED, "count"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        ld_term term;
        struct ld_error error = {0};
        if (ld_regex_parse(*state, ld_bytes_of(cases[i].pattern), LD_REGEX_WHOLE, &term, &error) ||
            error.code != cases[i].code || strstr(error.message, cases[i].words) == NULL) {
            fail_msg("%s gave: %s", cases[i].pattern, error.message);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(escapes_name_characters),
        POOL_TEST(classes_take_every_common_spelling),
        POOL_TEST(unicode_properties_go_by_any_name),
        POOL_TEST(flags_hold_to_the_end_of_their_group),
        POOL_TEST(groups_and_repeats_match_their_texts),
        POOL_TEST(a_search_follows_ecma_262),
        POOL_TEST(refusals_name_the_construct_and_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
