#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"

static void a_wide_part_may_follow_another(void **state) {
    static const char *const parts[] = {
        "{\"pattern\":\"[a-z ]+\"}",
        "{\"pattern\":\"[^<]{1,3}\"}",
        "{\"grammar\":\"root ::= [a-z] root? | \\\"(\\\" root \\\")\\\"\"}",
        "{\"excludes\":[\"a\"],\"max_chars\":4}",
        "{\"json_schema\":true}",
    };
    for (size_t first = 0; first < LD_COUNT_OF(parts); first++) {
        for (size_t second = 0; second < LD_COUNT_OF(parts); second++) {
            char tag[300];
            snprintf(tag, sizeof tag, "{\"format\":{\"elements\":[%s,%s,{\"value\":\"</f>\"}]}}",
                     parts[first], parts[second]);
            struct ld_constraint_source source = source_of(LD_LANGUAGE_STRUCTURAL_TAG, tag);
            fixture_wander(*state, &source, first * 10 + second, 6);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_wide_part_may_follow_another)};
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
