/* Unique items, from the schema to the masks. */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/json/samples.h"

#define SET_OF(items) "{\"type\": \"array\", \"uniqueItems\": true, \"items\": " items "}"

static bool takes(const struct fixture *fixture, const char *schema, const char *text) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
    return fixture_matches(fixture, &source, ld_bytes_of(text));
}

static void a_number_cannot_come_back_in_any_spelling(void **state) {
    const char *schema = SET_OF("{\"type\": [\"number\", \"string\", \"null\"]}");
    static const char *const repeats[] = {"[1,1]",      "[1,1.0]",   "[10,1e1]",     "[0,-0]",
                                          "[1.5,1.50]", "[2,3, 2 ]", "[null,1,null]"};
    for (size_t i = 0; i < LD_COUNT_OF(repeats); i++) {
        assert_false(takes(*state, schema, repeats[i]));
    }
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
    assert_exact_along(*state, &source, ld_bytes_of("[1, \"1\",12 ,null,-1,1.05,0,-0.5,\"2\",2]"));
}

static void bounds_cut_where_arithmetic_does(void **state) {
    static const double values[] = {-100, -10.5, -10, -9.75, -1, -0.05, 0,
                                    0.05, 0.5,   1,   9.75,  10, 10.5,  100};
    static const char *const keywords[] = {"minimum", "exclusiveMinimum", "maximum",
                                           "exclusiveMaximum"};
    for (size_t kind = 0; kind < LD_COUNT_OF(keywords); kind++) {
        for (size_t i = 0; i < LD_COUNT_OF(values); i++) {
            char schema[200];
            double bound = values[i];
            snprintf(schema, sizeof schema, SET_OF("{\"type\": \"number\", \"%s\": %g}"),
                     keywords[kind], bound);
            for (size_t j = 0; j < LD_COUNT_OF(values); j++) {
                char text[32];
                double value = values[j];
                snprintf(text, sizeof text, "[%g]", value);
                bool inside[] = {value >= bound, value > bound, value <= bound, value < bound};
                assert_int_equal(takes(*state, schema, text), inside[kind]);
            }
        }
    }
}

static void a_range_that_runs_out_has_no_dead_end(void **state) {
    static const char *const schemas[] = {
        SET_OF("{\"type\": \"integer\", \"minimum\": -1, \"maximum\": 11}"),
        SET_OF("{\"type\": \"integer\", \"minimum\": 0, \"maximum\": 12, \"multipleOf\": 3}"),
        SET_OF("{\"anyOf\": [{\"enum\": [-1.5, 2, true]}, "
               "{\"type\": \"integer\", \"minimum\": 1, \"maximum\": 3}]}"),
        "{\"anyOf\": [" SET_OF("{\"type\": \"integer\"}") ", {\"items\": {\"enum\": [1, 2.5]}}]}",
    };
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schemas[i]);
        for (uint64_t seed = 1; seed <= 20; seed++) {
            fixture_wander(*state, &source, seed, 60);
        }
    }
    struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schemas[0]);
    assert_exact_along(*state, &source, ld_bytes_of("[1,10,11,-1,0,2,3,4,5,6,7,8,9]"));
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("[1,10,11,")));
    assert_false(mask_has(mask_of(matcher), '1'));
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("-1,0,2,3,4,5,6,7,8,9")));
    assert_false(mask_has(mask_of(matcher), ','));
    ld_matcher_free(matcher);
}

static void objects_differ_by_value_however_spelt(void **state) {
    ASSERT_TEXTS(state, SET_OF("{'type':'object'}"), DEFAULT_STYLE,
                 "[{},{'a':1},{'a':1,'b':[]},{'a':'1'}]", "[{},{^}",
                 "[{'a':1,'b':2},{'b':2.0,'\\u0061':10e-1^}",
                 "[{'a':'😊\\n'},{'a':'\\ud83d\\ude0a\\u000a'^}", "[{'a':[1,2]},{'a':[2,1]}]",
                 "[{'a':true},{'a':1},{'a':true^}");
}

static void an_item_is_stopped_where_it_can_only_repeat(void **state) {
    const char *flags =
        SET_OF("{'type':'array','items':{'type':'boolean'},'minItems':1,'maxItems':1}");
    ASSERT_TEXTS(state, flags, DEFAULT_STYLE, "[[true],[false]]", "[[true],[^t",
                 "[[true],[false]^,");
    ASSERT_TEXTS(
        state, SET_OF("{'type':'object','properties':{'a':{'enum':['xy','xz']}},'required':['a']}"),
        CLOSED, "[{'a':'xy'},{'a':'x^y", "[{'a':'xy'},{'a':'xz'}^,");
    ASSERT_TEXTS(state, SET_OF("{'enum':[[1.5],[1.25]]}"), DEFAULT_STYLE, "[[1.5],[1.^5",
                 "[[1.50],[1.25]^,");
}

static void numbers_differ_as_doubles(void **state) {
    ASSERT_TEXTS(state, SET_OF("{'type':'number'}"), DEFAULT_STYLE, "[1.0,1e-05,0.1,-0.1,10]",
                 "[0.1,0.10000000000000001^]", "[1,0.99999999999999999^,", "[0,-0.0^]",
                 "[3e-4,3e-04~", "[3e-4,3e-00^4", "[1e-104,1e-10^4");
    ASSERT_TEXTS(state, SET_OF("{'minimum':0.1,'maximum':0.2}"), DEFAULT_STYLE,
                 "[0.1,0.10000000000000002]", "[0.1,0.1000000000000000^1");
}

static void tuples_conditions_and_branches_are_unique_too(void **state) {
    ASSERT_TEXTS(state,
                 "{'prefixItems':[{'type':'boolean'},{'type':'boolean'}],'uniqueItems':true}",
                 DEFAULT_STYLE, "[true,false,null]", "[true,^t", "[true,false,^f");
    ASSERT_TEXTS(state, "{'contains':{'const':'a'},'uniqueItems':true}", DEFAULT_STYLE, "[1,'a']",
                 "[1^]", "['a','a^'");
    ASSERT_TEXTS(state, "{'anyOf':[{'uniqueItems':true},{'maxItems':2}]}", DEFAULT_STYLE, "[{},{}]",
                 "[{},{}^,", "[{},[],1]");
    ASSERT_TEXTS(state, SET_OF("{'uniqueItems':true}"), DEFAULT_STYLE, "[[[]],[[],{}],[]]",
                 "[[[],[^]", "[[1],[1^]");
}

static void compared_items_have_exact_masks_and_no_dead_end(void **state) {
    static const char *const schemas[] = {
        "{'type':'array','uniqueItems':true}",
        SET_OF("{'type':'array','items':{'enum':[0,'a']},'maxItems':2}"),
        SET_OF("{'type':'array','items':{'type':'boolean'},'uniqueItems':true}"),
        SET_OF("{'type':'number','minimum':0,'maximum':1,'multipleOf':0.5}"),
        ("{'type':'array','uniqueItems':true,'minItems':4,'items':{'type':'object','properties':{'"
         "a'"
         ":{'const':1},'b':{'const':'é'}},'additionalProperties':false}}"),
    };
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        struct json_text schema = json_text(schemas[i]);
        struct ld_constraint_source source =
            json_source(&schema, (struct ld_json_style){.compact = i % 2 == 1});
        for (uint64_t seed = 1; seed <= 20; seed++) {
            fixture_wander(*state, &source, seed, 60);
        }
    }
}

static void a_minimum_needs_values_enough(void **state) {
    struct json_text schema =
        json_text("{'uniqueItems':true,'minItems':3,'items':{'enum':[[],{}]}}");
    struct ld_constraint_source source = json_source(&schema, DEFAULT_STYLE);
    assert_refused(*state, &source, LD_UNSUPPORTED, "the array needs 3 items");
}

#define CELLS(count, range)                                                                        \
    "{'uniqueItems':true,'minItems':" #count                                                       \
    ",'items':{'type':'array','minItems':2,'maxItems':2,'items':{" range "}}}"

static void each_member_of_a_range_counts(void **state) {
    ASSERT_TEXTS(state, CELLS(4, "'type':'integer','minimum':0,'maximum':1"), DEFAULT_STYLE,
                 "[[0,0],[0,1],[1,0],[1,1]]");
    ASSERT_TEXTS(state, CELLS(4, "'type':'integer','exclusiveMinimum':0,'maximum':2.5"),
                 DEFAULT_STYLE, "[[1,1],[2,1],[1,2],[2,2]]");
    ASSERT_TEXTS(state, CELLS(4, "'type':'number','multipleOf':0.1,'minimum':0.2,'maximum':0.3"),
                 DEFAULT_STYLE, "[[0.2,0.2],[0.2,0.3],[0.3,0.2],[0.3,0.3]]");
    struct json_text schema =
        json_text(CELLS(5, "'type':'integer','exclusiveMinimum':0,'exclusiveMaximum':3"));
    struct ld_constraint_source source = json_source(&schema, DEFAULT_STYLE);
    assert_refused(*state, &source, LD_UNSUPPORTED, "the array needs 5 items");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_cannot_come_back_in_any_spelling),
        cmocka_unit_test(bounds_cut_where_arithmetic_does),
        cmocka_unit_test(a_range_that_runs_out_has_no_dead_end),
        cmocka_unit_test(objects_differ_by_value_however_spelt),
        cmocka_unit_test(an_item_is_stopped_where_it_can_only_repeat),
        cmocka_unit_test(numbers_differ_as_doubles),
        cmocka_unit_test(tuples_conditions_and_branches_are_unique_too),
        cmocka_unit_test(compared_items_have_exact_masks_and_no_dead_end),
        cmocka_unit_test(a_minimum_needs_values_enough),
        cmocka_unit_test(each_member_of_a_range_counts),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
