/* Unique numbers, from the schema to the masks. */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_cannot_come_back_in_any_spelling),
        cmocka_unit_test(bounds_cut_where_arithmetic_does),
        cmocka_unit_test(a_range_that_runs_out_has_no_dead_end),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
