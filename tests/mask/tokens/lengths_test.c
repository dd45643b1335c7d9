/* The masks of patterns under bounds on the length, against the tokens accepted one by one. */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"

static void every_way_to_a_patterns_tokens_is_exact(void **state) {
    static const char *const conditions[] = {
        "\"pattern\":\"^[a-z]+$\"",
        "\"pattern\":\"^[a-z]{0,30}-.*\"",
        "\"pattern\":\"^[a-z]+( [a-z]+)*$\"",
        "\"pattern\":\"^(\\\\S+\\\\s+){0,5}\\\\S+$\"",
        "\"pattern\":\"^[\\\\w\\\\s\xC3\xA9]+$\"",
        "\"pattern\":\"^(..)*$\"",
        "\"pattern\":\"\\\\d+-[a-f]{3}\"",
        "\"format\":\"hostname\"",
        "\"pattern\":\"^([^a]*|a.{285})$\",\"not\":{\"pattern\":\"e\"}",
        "\"not\":{\"pattern\":\"ab|e\"}",
        "\"not\":{\"pattern\":\"^[a-z]*$\"}",
        "\"allOf\":[{\"pattern\":\"ab\"},{\"pattern\":\"ba\"},{\"pattern\":\"\xC3\xA9\"}]",
        "\"allOf\":[{\"pattern\":\"a\"},{\"pattern\":\"^(..)*$\"},{\"not\":{\"pattern\":\"t\"}}]",
        "\"oneOf\":[{\"pattern\":\"a\"},{\"pattern\":\"b\"},{\"pattern\":\"e\"}]",
    };
    static const char *const lengths[] = {
        "\"minLength\":0",
        "\"maxLength\":7",
        "\"maxLength\":40",
        "\"maxLength\":300",
        "\"minLength\":9",
        "\"minLength\":6,\"maxLength\":6",
        "\"minLength\":25,\"maxLength\":90",
    };
    for (size_t i = 0; i < LD_COUNT_OF(conditions); i++) {
        for (size_t j = 0; j < LD_COUNT_OF(lengths); j++) {
            char schema[256];
            snprintf(schema, sizeof schema, "{\"type\":\"string\",%s,%s}", conditions[i],
                     lengths[j]);
            struct ld_constraint_source source = source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
            for (uint64_t seed = 0; seed < 4; seed++) {
                fixture_wander(*state, &source, seed, 25);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_to_a_patterns_tokens_is_exact)};
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
