/* How literals, strings and numbers may be spelt, and at which byte a wrong one is stopped. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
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
    ASSERT_TEXTS(state, "{'type':'number'}", SCHEMA_ORDER, "0", "-0", "-12.50", "1e300", "1.5E-7",
                 "-~", "1.~", "1e+~", "0^1", "^+", "^.", "1.^e", "1e1^.");
}

static void an_integer_may_be_written_as_a_whole_float(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','minimum':-12,'maximum':9e15,'multipleOf':2}",
                 DEFAULT_STYLE, "2.0", "-12.0", "0.0", "2.~", "2.^5", "2.0^0", "3^.", "-^.");
    ASSERT_TEXTS(state, "{'type':'integer'}", DEFAULT_STYLE, "2222222222222222.0",
                 "22222222222222222^.");
    ASSERT_TEXTS(state, "{'items':{'type':'integer'},'uniqueItems':true}", DEFAULT_STYLE,
                 "[1.0, -2.0,3]", "[1.0,1^]", "[1,1.0^]", "[1,12.0]", "[12,12^.", "[1.5^]",
                 "[1.00^]", "[^.", "[-9007199254740994.0]", "[9007199254740993^.",
                 "[22222222222222222^.");
    ASSERT_TEXTS(state, "{'items':{'items':{'type':'integer'}},'uniqueItems':true}", DEFAULT_STYLE,
                 "[[1],[1.0,2]]", "[[1],[1.0^]");
}

static void an_integer_is_bare_where_its_reader_needs_that(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer'}", NARROW, "1^.");
    ASSERT_TEXTS(state, "{'items':{'type':'integer'},'uniqueItems':true}", NARROW, "[1^.");
    ASSERT_TEXTS(state, "{'type':'integer','format':'int64'}", DEFAULT_STYLE, "1^.");
    ASSERT_TEXTS(state, "{'type':'integer','format':'uint8'}", DEFAULT_STYLE, "1^.");
    ASSERT_TEXTS(state, "{'type':'integer','$schema':'http://json-schema.org/draft-04/schema#'}",
                 DEFAULT_STYLE, "1^.");
    ASSERT_TEXTS(state,
                 "{'items':{'type':'integer','$schema':'http://json-schema.org/draft-04/schema#'}}",
                 DEFAULT_STYLE, "[1^.");
}

static void draft_4_takes_a_whole_float_where_no_integer_is_asked_for(void **state) {
    ASSERT_TEXTS(state, "{'multipleOf':1,'$schema':'http://json-schema.org/draft-04/schema#'}",
                 DEFAULT_STYLE, "6000.0", "10.^5");
}

static void integers_take_an_exponent_if_some_are_huge(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer'}", DEFAULT_STYLE, "1e+21", "-7E16", "1e6", "6.0e+23",
                 "1e+308", "2e+30^8", "1e-^3", "1e+~", "12^e", "0^e", "1e2^.");
    ASSERT_TEXTS(state, "{'type':'integer','maximum':3e20}", DEFAULT_STYLE, "3e+20", "4e+2^0");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':0,'maximum':9e15}", DEFAULT_STYLE, "1^e");
    ASSERT_TEXTS(state, "{'enum':[1000000000000000000000,5]}", DEFAULT_STYLE, "1e+21", "1e+2^2",
                 "5^e");
    ASSERT_TEXTS(state, "{'type':'integer','not':{'const':1e21}}", DEFAULT_STYLE, "1e+22",
                 "1e+21~");
    ASSERT_TEXTS(state, "{'type':'integer'}", NARROW, "1^e");
    ASSERT_TEXTS(state, "{'type':'integer','format':'int64'}", DEFAULT_STYLE, "1^e");
    ASSERT_TEXTS(state, "{'items':{'type':'integer'},'uniqueItems':true}", NARROW, "[1^e", "[-^0");
}

static void a_fraction_leads_to_an_integer_only_where_a_huge_one_is_valid(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer'}", DEFAULT_STYLE, "1.5e+21", "6.02214076e+23", "1.5e6",
                 "1.5~", "1.00~", "1.5e0~", "1.5e^-", "12.^5", "0.^5");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':0,'maximum':9e15}", DEFAULT_STYLE, "1.^5",
                 "1.0^0");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':0,'maximum':3e16}", DEFAULT_STYLE, "2.5e+16",
                 "3.^5");
    ASSERT_TEXTS(state, "{'type':'integer'}", NARROW, "1^.");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':0.01}", DEFAULT_STYLE, "1.999e+21",
                 "1.999~");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':0.01,'minimum':0,'maximum':1e9}",
                 DEFAULT_STYLE, "1.99^9");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':1e16}", DEFAULT_STYLE, "1.5e+20", "1.05e+16",
                 "1.5~", "1.25e1~", "1.2345678901234567e+16", "1.2345678901234567^8", "15^.");
    ASSERT_TEXTS(state, "{'const':150000000000000000000}", DEFAULT_STYLE, "1.5e+20", "1.^0");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':0.01,'minimum':1e16}", DEFAULT_STYLE,
                 "1.255e+20");
}

static void a_huge_multiple_is_begun_only_if_its_digits_fit(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':6.02214076e23}", DEFAULT_STYLE,
                 "6.02214076e+23", "-1.204428152e+24");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':1.3e21}", DEFAULT_STYLE,
                 "1.000000000000000000000012e45", "1.0000000000000000000000^0");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':1.3e21}", DEFAULT_STYLE, "2.6e+21",
                 "1.0000000000000010e45", "1.00000000000000^0");
}

static void an_integer_that_is_read_as_a_double_is_valid_as_one(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':5}", DEFAULT_STYLE, "1e+22", "1e+23~",
                 "1e+02^3", "9007199254740985.0", "9007199254740995^.", "9007199254741000.0");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':1000}", DEFAULT_STYLE, "1e+22", "1e+2^3");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':2}", DEFAULT_STYLE, "1e+23", "3e+300");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':3}", DEFAULT_STYLE, "1.5e+21", "1.6^e",
                 "-1.6000000000000002e+16", "1.0000000000000011e+16~", "1.62e2");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':7,'minimum':8.5e18,'maximum':9e18}",
                 DEFAULT_STYLE, "8.75e+18", "8.^4");
    ASSERT_TEXTS(state, "{'type':'integer','not':{'multipleOf':2}}", DEFAULT_STYLE, "3.0", "3.^1");
    ASSERT_TEXTS(state, "{'type':'integer','exclusiveMaximum':1e16}", DEFAULT_STYLE,
                 "9999999999999998.0", "9999999999999999", "9999999999999999^.");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':1e18,'maximum':9223372036854775807}",
                 DEFAULT_STYLE, "9223372036854775807", "9.223372036854775e+18",
                 "9.223372036854775^8");
    ASSERT_TEXTS(state, "{'const':12345678901234567}", DEFAULT_STYLE, "1^.");
}

static void a_unique_integer_is_the_same_however_it_is_spelt(void **state) {
    ASSERT_TEXTS(state, "{'items':{'type':'integer'},'uniqueItems':true}", DEFAULT_STYLE,
                 "[1e+21,-1e+21,1e+22,1]", "[1e+21,1000000000000000000000^]", "[1e+308,1e+30^8",
                 "[1000000000000000000000,1e+02^1", "[1e2,1.0e2^,", "[-0.0,^0", "[12^e");
    ASSERT_TEXTS(
        state, "{'items':{'type':'integer','minimum':1e20,'maximum':2e20},'uniqueItems':true}",
        DEFAULT_STYLE, "[1.5e+20,1.5^e", "[1.5e+20,1.55e+20]", "[2e+20,^2", "[2e+20,1e+20]");
    ASSERT_TEXTS(state, "{'items':{'items':{'type':'integer'}},'uniqueItems':true}", DEFAULT_STYLE,
                 "[[1e+21],[1e+22]]", "[[1e+21],[1000000000000000000000^]");
}

static void bounds_stop_a_number_at_its_first_hopeless_digit(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','minimum':95,'maximum':120}", SCHEMA_ORDER, "95", "120",
                 "12~", "^2", "9^4", "1^3", "12^1", "99^0", "^-");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':-0.5,'exclusiveMaximum':0.25}",
                 SCHEMA_ORDER, "-0.4999", "0.24999999999999997", "-0.^5", "0.2^5", "1~", "1^0",
                 "0e0");
}

static void a_float_of_zero_may_have_a_sign(void **state) {
    const char *share = "{'type':'number','minimum':0,'maximum':1}";
    ASSERT_TEXTS(state, share, DEFAULT_STYLE, "-0.0", "-0", "-~", "-^1", "-0.0^1");
    ASSERT_TEXTS(state, share, NARROW, "^-");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':0}", DEFAULT_STYLE, "^-");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':0}", DEFAULT_STYLE, "-0.0", "-0", "-^5");
    ASSERT_TEXTS(state, "{'type':'integer','minimum':1}", DEFAULT_STYLE, "^-");
    ASSERT_TEXTS(state, "{'enum':[0,1]}", DEFAULT_STYLE, "-0.0", "-^1");
    ASSERT_TEXTS(state,
                 "{'prefixItems':[{'minimum':0},{'type':'integer','minimum':0,'format':'uint8'}]}",
                 DEFAULT_STYLE, "[-0.0,^-");
    ASSERT_TEXTS(state, "{'items':{'type':'integer','minimum':0},'uniqueItems':true}",
                 DEFAULT_STYLE, "[-0.0,1]", "[-^1", "[0,^-", "[-0,^0");
}

static void a_bounded_number_takes_an_exponent(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','maximum':1}", DEFAULT_STYLE, "3e-4", "3E-04",
                 "-2.5e+300", "3~", "3^0", "3e^+", "1e0", "1e^1", "0.5e-3");
    ASSERT_TEXTS(state, "{'type':'number','minimum':100,'maximum':5000}", DEFAULT_STYLE, "2.5e3",
                 "6e2", "6e^3", "6e^-", "25e1", "5.0001e+02", "5.0001e+0^3");
    ASSERT_TEXTS(state, "{'enum':[1e-5,0.0003,0.5]}", DEFAULT_STYLE, "1e-05", "3e-4", "3e-^5",
                 "0.00001", "^5");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':2e-6}", DEFAULT_STYLE, "1.2e-05", "1.3e-0^5",
                 "1e+16");
    ASSERT_TEXTS(state, "{'type':'number','maximum':1}", NARROW, "0.0003", "^3", "1^e");
    ASSERT_TEXTS(state, "{'type':'number','minimum':0}", NARROW, "1e-300", "0.0", "^-");
}

static void a_number_is_valid_as_a_double_too(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMaximum':1}", DEFAULT_STYLE,
                 "0.9999999999999999", "0.9999999999999999^9", "9.999999999999999e-1",
                 "9.9999999999999999e-1~", "1e-0~");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':1}", DEFAULT_STYLE,
                 "1.0000000000000002", "1.0000000000000001~");
    ASSERT_TEXTS(state, "{'type':'number'}", DEFAULT_STYLE, "1.7976931348623157e+308", "1.8e30^8",
                 "1e99^9", "-1e30^9", "100e30^7");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':0}", DEFAULT_STYLE, "5e-324",
                 "2e-32^4", "0.0~", "0^e");
    ASSERT_TEXTS(state, "{'exclusiveMaximum':1e-323}", DEFAULT_STYLE, "5e-324");
    ASSERT_TEXTS(state, "{'exclusiveMaximum':5.684341886080803e-14}", DEFAULT_STYLE,
                 "5.684341886080802e-14");
}

static struct json_text threes(const char *before, size_t count, const char *after) {
    struct json_text text = json_text(before);
    memset(text.data + strlen(before), '3', count);
    memcpy(text.data + strlen(before) + count, after, strlen(after) + 1);
    return text;
}

static void a_run_of_digits_is_bounded(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','maximum':5}", DEFAULT_STYLE,
                 "4.000000000000000000000000", "4.000000000000000000000000^0", "4e000^0");
    ASSERT_TEXTS(state, "{'type':'number','exclusiveMinimum':0}", DEFAULT_STYLE,
                 "0.000000000000000000000001", "0.00000000000000000000000^0");
    ASSERT_TEXTS(state, "{'type':'integer'}", DEFAULT_STYLE, threes("", 308, "^0").data);
    ASSERT_TEXTS(state, "{'items':{'type':'integer'},'uniqueItems':true}", DEFAULT_STYLE,
                 threes("[", 308, "^0").data);
}

/* Whether the masks agree with the arithmetic of doubles about a text, which need not be valid. */
static void check_against_doubles(const struct fixture *fixture, double low, double high,
                                  const char *text) {
    char schema[160];
    snprintf(schema, sizeof schema,
             "{\"type\":\"number\",\"exclusiveMinimum\":%.17g,\"exclusiveMaximum\":%.17g}", low,
             high);
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
    double value = strtod(text, NULL);
    if (fixture_matches(fixture, &source, ld_bytes_of(text)) != (value > low && value < high)) {
        fail_msg("%s misjudges %s", schema, text);
    }
}

static void bounds_agree_with_doubles_in_each_notation(void **state) {
    static const double values[] = {-2.5e30, -100, -1, -3e-4, 0,          1e-30,
                                    0.1,     0.25, 1,  7.5,   123456.789, 1e22};
    for (size_t low = 0; low < LD_COUNT_OF(values); low++) {
        for (size_t high = low + 1; high < LD_COUNT_OF(values); high++) {
            for (size_t i = 0; i < 3 * LD_COUNT_OF(values); i++) {
                char text[40];
                double value = values[i / 3] * (1 + 1e-15 * ((double)(i % 3) - 1));
                snprintf(text, sizeof text, "%.17g", value);
                check_against_doubles(*state, values[low], values[high], text);
                snprintf(text, sizeof text, "%.16e", value);
                check_against_doubles(*state, values[low], values[high], text);
            }
        }
    }
}

static void multiples_are_exact(void **state) {
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':0.01}", SCHEMA_ORDER, "19.99", "19.9900",
                 "19.99^1", "1e2", "1e-^3", "1.999~");
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':7,'maximum':100,'minimum':1}", SCHEMA_ORDER,
                 "7", "77", "98", "9~", "1^0", "7^1");
    ASSERT_TEXTS(state, "{'type':'number','not':{'type':'integer'}}", SCHEMA_ORDER, "1.5", "1~",
                 "1.00~", "1.5e-7", "1.5e^1");
}

static void a_number_that_is_no_integer_is_not_read_as_one(void **state) {
    ASSERT_TEXTS(state, "{'oneOf':[{'type':'integer'},{'type':'number'}]}", DEFAULT_STYLE,
                 "0.3333333333333333", "0.30000000000000004", "1.0999999999999999",
                 "0.999999999999999^9", "12.9999999999999^9", "12.000000000000^0",
                 "9.9999999999999999~", "9.9999999999999999e-7", "9.9999999999999999e-1~",
                 "1.2300000000000001e1", "1.2300000000000001e^2", "99999999999999.5",
                 "12345678901234^5");
}

static void the_last_digit_that_fits_must_make_a_multiple(void **state) {
    ASSERT_TEXTS(state, "{'type':'integer','multipleOf':3}", SCHEMA_ORDER, threes("", 308, "").data,
                 threes("", 307, "^1").data);
}

static void a_constant_is_a_value_not_a_text(void **state) {
    ASSERT_TEXTS(state, "{'enum':[1.50,2.0,1e2]}", SCHEMA_ORDER, "1.5", "1.500", "2", "100", "1~",
                 "2.0", "2.^5", "^5");
}

static void a_whole_constant_takes_a_fraction_only_among_floats(void **state) {
    ASSERT_TEXTS(state, "{'enum':[0,1,1.5]}", SCHEMA_ORDER, "1", "1.0", "0.00", "1.~", "1.0^5",
                 "0^e", "-0.0", "-^1");
    ASSERT_TEXTS(state, "{'enum':[1.0,2]}", NARROW, "1", "1^.");
    ASSERT_TEXTS(state, "{'enum':[1.0,2,2.5e30]}", DEFAULT_STYLE, "1", "1.0", "2.5e+30", "2.0^0");
    ASSERT_TEXTS(state, "{'type':'number','multipleOf':5}", DEFAULT_STYLE, "10.0", "10.^5", "11^.");
    ASSERT_TEXTS(state, "{'prefixItems':[{'enum':[1,1.5]},{'const':1}]}", SCHEMA_ORDER, "[1.0,1]",
                 "[1.0,1.^5");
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
        cmocka_unit_test(an_integer_may_be_written_as_a_whole_float),
        cmocka_unit_test(an_integer_is_bare_where_its_reader_needs_that),
        cmocka_unit_test(draft_4_takes_a_whole_float_where_no_integer_is_asked_for),
        cmocka_unit_test(integers_take_an_exponent_if_some_are_huge),
        cmocka_unit_test(a_fraction_leads_to_an_integer_only_where_a_huge_one_is_valid),
        cmocka_unit_test(a_huge_multiple_is_begun_only_if_its_digits_fit),
        cmocka_unit_test(an_integer_that_is_read_as_a_double_is_valid_as_one),
        cmocka_unit_test(a_unique_integer_is_the_same_however_it_is_spelt),
        cmocka_unit_test(bounds_stop_a_number_at_its_first_hopeless_digit),
        cmocka_unit_test(a_float_of_zero_may_have_a_sign),
        cmocka_unit_test(a_bounded_number_takes_an_exponent),
        cmocka_unit_test(a_number_is_valid_as_a_double_too),
        cmocka_unit_test(a_run_of_digits_is_bounded),
        cmocka_unit_test(bounds_agree_with_doubles_in_each_notation),
        cmocka_unit_test(multiples_are_exact),
        cmocka_unit_test(a_number_that_is_no_integer_is_not_read_as_one),
        cmocka_unit_test(the_last_digit_that_fits_must_make_a_multiple),
        cmocka_unit_test(a_constant_is_a_value_not_a_text),
        cmocka_unit_test(a_whole_constant_takes_a_fraction_only_among_floats),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
