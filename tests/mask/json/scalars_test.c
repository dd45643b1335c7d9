/* How literals, strings and numbers may be spelt, and at which byte a wrong one is stopped. */
#include "tests/mask/json/samples.h"

static void literals_are_spelt_out(void **state) {
    ASSERT_TEXTS(state, "{'type':['boolean','null']}", SCHEMA_ORDER, "true", "false", "null", "~",
                 "tru~", "^T", "nul^x", "true^e", "^1", "^'");
}

static void strings_take_every_escape(void **state) {
    ASSERT_TEXTS(state, "{'type':'string'}", SCHEMA_ORDER, "''", "'\\'\\\\\\/\\b\\f\\n\\r\\t'",
                 "'\\u0000\\u00E9\\u00e9\x7F'", "'\\ud83d\\uDE0A'", "'\\^x", "'\\u12^g", "'^\n",
                 "'a\\'~");
}

static void surrogates_come_in_pairs(void **state) {
    ASSERT_TEXTS(state, "{'type':'string'}", SCHEMA_ORDER, "'\\ud^c", "'\\ud83d^'", "'\\ud83d\\^n",
                 "'\\ud83d\\u^0", "'\\ud83d\\ud^8");
}

static void strings_are_strict_utf8(void **state) {
    ASSERT_TEXTS(state, "{'type':'string'}", SCHEMA_ORDER, "'é中😊'", "'^\x80", "'^\xC0",
                 "'\xE0^\x9F", "'\xED^\xA0", "'\xF4^\x90", "'^\xF5", "'\xE4\xB8^'");
}

static void lengths_count_characters_however_spelt(void **state) {
    ASSERT_TEXTS(state, "{'type':'string','minLength':2,'maxLength':2}", SCHEMA_ORDER, "'ab'",
                 "'😊\\ud83d\\ude0a'", "'\\n\\u00e9'", "'😊^'", "'ab^c", "'ab^\\", "'ab^\xC3");
}

static void patterns_see_through_escapes(void **state) {
    ASSERT_TEXTS(state, "{'type':'string','pattern':'^[a-cé]+$'}", SCHEMA_ORDER, "'a\\u0062é'",
                 "'\\u00E9'", "'^d", "'\\u006^4", "'\\u0^1", "'\\^n", "'\xC3^\xA8", "'^'");
}

static void a_pattern_and_lengths_hold_together(void **state) {
    ASSERT_TEXTS(state, "{'type':'string','pattern':'^(aaa|b)+c$','minLength':3,'maxLength':4}",
                 SCHEMA_ORDER, "'aaac'", "'bbc'", "'b^a", "'b^c", "'bbb^b");
}

static void constants_escape_only_what_may_need_it(void **state) {
    ASSERT_TEXTS(state, "{'enum':['a/é\\n','b']}", SCHEMA_ORDER, "'a/é\\n'", "'a\\/\\u00e9\\u000A'",
                 "'b'", "'^\\", "'a\\^u");
}

static void numbers_follow_the_grammar(void **state) {
    ASSERT_TEXTS(state, "{'type':'number'}", SCHEMA_ORDER, "0", "-0", "-12.50", "1e400", "1.5E-7",
                 "-~", "1.~", "1e+~", "0^1", "^+", "^.", "1.^e", "1e1^.");
}

static void integers_have_no_point_or_exponent(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer'}", SCHEMA_ORDER, "123456789012345678901234567890", "-5",
                 "1^.", "1^e");
}

static void bounds_stop_a_number_at_its_first_hopeless_digit(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','minimum':95,'maximum':120}", SCHEMA_ORDER, "95", "120",
                 "12~", "^2", "9^4", "1^3", "12^1", "99^0", "^-");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':-0.5,'exclusiveMaximum':0.25}",
                 SCHEMA_ORDER, "-0.4999", "0.24999999999999999999", "-0.^5", "0.2^5", "^1", "0^e");
}

static void a_bound_of_zero_leaves_room_for_an_exponent(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','minimum':0}", SCHEMA_ORDER, "1e-300", "0.0", "^-");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':0}", SCHEMA_ORDER, "1e-99", "0.0~",
                 "0^e", "1e-99^9");
}

static void multiples_are_exact(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':0.01}", SCHEMA_ORDER, "19.99", "19.9900",
                 "19.99^1", "1^e");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':7,'maximum':100,'minimum':1}", SCHEMA_ORDER,
                 "7", "77", "98", "9~", "1^0", "7^1");
    ASSERT_TEXTS(state, "{'type':'number','not':{'type':'integer'}}", SCHEMA_ORDER, "1.5", "1~",
                 "1.00~", "1.5^e");
}

static void a_multiple_has_forty_spare_digits(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':3}", SCHEMA_ORDER,
                 "3333333333333333333333333333333333333333",
                 "3333333333333333333333333333333333333333^3",
                 "333333333333333333333333333333333333333^1");
}

static void a_constant_is_a_value_not_a_text(void **state) {
    ASSERT_TEXTS(state, "{'enum':[1.50,2.0,1e2]}", SCHEMA_ORDER, "1.5", "1.500", "2", "100", "1~",
                 "2.0", "2.^5", "1^e");
}

static void a_whole_constant_takes_a_fraction_only_among_fractions(void **state) {
    ASSERT_TEXTS(state, "{'enum':[0,1,1.5]}", SCHEMA_ORDER, "1", "1.0", "0.00", "1.~", "1.0^5",
                 "0^e", "^-");
    ASSERT_TEXTS(state, "{'enum':[1.0,2]}", SCHEMA_ORDER, "1", "1^.");
    ASSERT_TEXTS(state, "{'prefixItems':[{'enum':[1,1.5]},{'const':1}]}", SCHEMA_ORDER, "[1.0,1]",
                 "[1.0,1^.");
    ASSERT_TEXTS(state, "{'items':{'enum':[1,1.5]},'uniqueItems':true}", SCHEMA_ORDER, "[1.0,1.5]",
                 "[1,1.^0", "[1.0,1^]");
    ASSERT_TEXTS(state,
                 "{'$schema':'http://json-schema.org/draft-04/schema#',"
                 "'anyOf':[{'type':'integer','enum':[1]},{'enum':[1.5]}]}",
                 SCHEMA_ORDER, "1", "1.5", "1.^0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_are_spelt_out),
        cmocka_unit_test(strings_take_every_escape),
        cmocka_unit_test(surrogates_come_in_pairs),
        cmocka_unit_test(strings_are_strict_utf8),
        cmocka_unit_test(lengths_count_characters_however_spelt),
        cmocka_unit_test(patterns_see_through_escapes),
        cmocka_unit_test(a_pattern_and_lengths_hold_together),
        cmocka_unit_test(constants_escape_only_what_may_need_it),
        cmocka_unit_test(numbers_follow_the_grammar),
        cmocka_unit_test(integers_have_no_point_or_exponent),
        cmocka_unit_test(bounds_stop_a_number_at_its_first_hopeless_digit),
        cmocka_unit_test(a_bound_of_zero_leaves_room_for_an_exponent),
        cmocka_unit_test(multiples_are_exact),
        cmocka_unit_test(a_multiple_has_forty_spare_digits),
        cmocka_unit_test(a_constant_is_a_value_not_a_text),
        cmocka_unit_test(a_whole_constant_takes_a_fraction_only_among_fractions),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
