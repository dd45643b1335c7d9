/* Costs are asserted in the meter's units, which no load on the machine changes. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/mask/schema/verdicts.h"

/* `before`, `piece` for each number below a count, then `after`. In a piece, @ is its number and ^
 * the next, and in `after` @ is the count. */
struct family {
    const char *before;
    const char *piece;
    const char *after;
};

static void print_numbered(FILE *stream, const char *text, int number) {
    for (; *text != '\0'; text++) {
        if (*text == '@' || *text == '^') {
            fprintf(stream, "%d", number + (*text == '^'));
        } else {
            fputc(*text, stream);
        }
    }
}

static char *member_of(struct family family, int count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    fputs(family.before, stream);
    for (int i = 0; i < count; i++) {
        print_numbered(stream, family.piece, i);
    }
    print_numbered(stream, family.after, count);
    assert_int_equal(fclose(stream), 0);
    return text;
}

static uint64_t work_for(struct family family, int count, enum ld_code code) {
    char *text = member_of(family, count);
    struct compiled compiled;
    schema_compile_quoted(&compiled, text);
    if (compiled.meter.error.code != code) {
        fail_msg("%s with %d pieces: %s", family.piece, count, compiled.meter.error.message);
    }
    uint64_t work = compiled.meter.work;
    compiled_free(&compiled);
    free(text);
    return work;
}

static void work_grows_in_step_with_size(void **state) {
    (void)state;
    static const struct family families[] = {
        {"{'properties': {", "'p@': {'maxLength': @},", "'z': true}}"},
        {"{'maxLength': 9, 'enum': [", "'v@', @, {'a': @}, ", "null]}"},
        {"{'oneOf': [", "{'const': 'v@'},", "false]}"},
        {"{'type': 'integer', 'oneOf': [", "{'const': @},", "false]}"},
        {"{'oneOf': [",
         "{'properties': {'v': {'const': 2}, 'k': {'const': @}}, 'required': ['v', 'k']},",
         "false]}"},
        {"{'allOf': [", "{'properties': {'p@': true}},", "true]}"},
        {"{'$ref': '#/$defs/0', '$defs': {",
         "'@': {'type': 'array', 'minItems': 1, 'items': {'$ref': '#/$defs/^'}},", "'@': true}}"},
        {"{'prefixItems': [", "{'$anchor': 'a@', 'items': {'$ref': '#a^'}},",
         "{'$anchor': 'a@'}]}"},
    };
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        uint64_t small = work_for(families[i], 500, LD_OK);
        assert_in_range(work_for(families[i], 5000, LD_OK), 0, small * 13);
    }
}

static void subtracting_a_tagged_union_makes_no_product(void **state) {
    (void)state;
    struct family family = {"{'not': {'anyOf': [",
                            "{'properties': {'k': {'const': @}, 'a@': {'type': 'null'}, "
                            "'b@': {'type': 'null'}}, 'required': ['k']},",
                            "false]}}"};
    assert_in_range(work_for(family, 40, LD_OK), 0, 500000);
}

static const struct family nested_one_of = {
    "{'$ref': '#/$defs/0', '$defs': {",
    "'@': {'oneOf': [{'$ref': '#/$defs/^'}, {'required': ['k@']}]},", "'@': {'type': 'object'}}}"};

static void one_of_nested_sixteen_deep_is_refused_quickly(void **state) {
    (void)state;
    assert_in_range(work_for(nested_one_of, 16, LD_LIMIT_EXCEEDED), 0, 2000000);
    char *text = member_of(nested_one_of, 3);
    assert_schema_judges(text, "{}, {'k0': 0, 'k2': 0}", "{'k1': 0}, {'k0': 0, 'k1': 0, 'k2': 0}");
    free(text);
}

static void long_chains_in_place_meet_the_depth_limit(void **state) {
    (void)state;
    struct family chain = {"{'$ref': '#/$defs/0', '$defs': {",
                           "'@': {'not': {'$ref': '#/$defs/^'}, 'minimum': @},", "'@': true}}"};
    work_for(chain, 300, LD_OK);
    char *text = member_of(chain, 5000);
    assert_schema_refused(text, LD_LIMIT_EXCEEDED, "deeper than the limit of 1024");
    free(text);
}

static void numbers_and_counts_have_limits(void **state) {
    (void)state;
    assert_schema_refused("{'minimum': 1e1000001}", LD_LIMIT_EXCEEDED, "'minimum' at");
    assert_schema_refused("{'minItems': 1e10}", LD_LIMIT_EXCEEDED, "'minItems' at");
    assert_schema_judges("{'minItems': 2000000000, 'maximum': 1e1000000}", "1e999999", "[]");
}

static const char *const varied =
    "{\"oneOf\": [{\"$ref\": \"#a\"}, {\"patternProperties\": {\"^a\": {\"minimum\": 1}}}], "
    "\"$defs\": {\"a\": {\"$anchor\": \"a\", \"required\": [\"a\"], \"contains\": {\"enum\": "
    "[\"x\", 2]}}}}";

static void cancelling_stops_the_work(void **state) {
    (void)state;
    atomic_bool cancelled = true;
    struct compiled compiled;
    compiled_init(&compiled);
    compiled.meter.cancelled = &cancelled;
    assert_false(compiled_compile(&compiled, ld_bytes_of(varied)));
    assert_int_equal(compiled.meter.error.code, LD_CANCELLED);
    assert_in_range(compiled.meter.work, 0, 1024);
    compiled_free(&compiled);
}

/* Stopping at each point in turn also shows the sanitizers every way out. */
static void any_budget_gives_the_schema_or_a_limit_error(void **state) {
    (void)state;
    for (int of_memory = 0; of_memory < 2; of_memory++) {
        bool is_compiled = false;
        size_t budget = 0;
        for (; !is_compiled; budget += of_memory ? 64 : 1) {
            struct compiled compiled;
            compiled_init(&compiled);
            compiled.meter.work_limit = of_memory ? UINT64_MAX : budget;
            compiled.meter.memory_limit = of_memory ? compiled.meter.memory + budget : SIZE_MAX / 2;
            is_compiled = compiled_compile(&compiled, ld_bytes_of(varied));
            assert_int_equal(compiled.meter.error.code, is_compiled ? LD_OK : LD_LIMIT_EXCEEDED);
            compiled_free(&compiled);
        }
        assert_true(budget > 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_grows_in_step_with_size),
        cmocka_unit_test(subtracting_a_tagged_union_makes_no_product),
        cmocka_unit_test(one_of_nested_sixteen_deep_is_refused_quickly),
        cmocka_unit_test(long_chains_in_place_meet_the_depth_limit),
        cmocka_unit_test(numbers_and_counts_have_limits),
        cmocka_unit_test(cancelling_stops_the_work),
        cmocka_unit_test(any_budget_gives_the_schema_or_a_limit_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
