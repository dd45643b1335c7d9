/* LOGITD_TEST_SCHEMAS sets how many schemas are tried, for a longer run. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/mask/schema/compiled.h"
#include "tests/mask/schema/generate.h"
#include "tests/mask/schema/reference.h"
#include "tests/unit.h"

enum {
    VALUES_PER_SCHEMA = 60
};

struct totals {
    unsigned compiled;
    unsigned empty;
    unsigned verdicts[2];
};

static const struct ld_json *parse(struct ld_bytes text, struct ld_arena *arena) {
    struct ld_error error;
    const struct ld_json *json = ld_json_parse(text, arena, &error);
    assert_non_null(json);
    return json;
}

static _Noreturn void fail_seed(struct generator *generator, uint64_t seed, const char *fault) {
    generator->state = seed;
    struct ld_bytes text = generate_schema(generator);
    fprintf(stderr, "%.*s\n", (int)text.size, text.data);
    fail_msg("seed %llu: %s", (unsigned long long)seed, fault);
    abort();
}

static void try_seed(uint64_t seed, struct totals *totals) {
    static struct generator generator;
    generator.state = seed;
    struct ld_bytes text = generate_schema(&generator);
    struct compiled compiled;
    compiled_init(&compiled);
    compiled.meter.work_limit = 200000;
    const struct ld_json *document = parse(text, &compiled.arena);
    bool is_compiled = compiled_compile(&compiled, text);
    bool is_empty = compiled.meter.error.code == LD_INVALID_ARGUMENT;
    compiled.meter.work_limit = COMPILED_WORK_LIMIT;
    if (is_empty && strstr(compiled.meter.error.message, "no value satisfies") == NULL) {
        fail_seed(&generator, seed, compiled.meter.error.message);
    }
    const char *broken = is_compiled ? compiled_broken_promise(&compiled) : NULL;
    if (broken != NULL) {
        fail_seed(&generator, seed, broken);
    }
    for (int i = 0; i < VALUES_PER_SCHEMA && (is_compiled || is_empty); i++) {
        text = generate_value(&generator);
        const struct ld_json *value = parse(text, &compiled.arena);
        bool is_valid = reference_validate(document, value);
        if (is_valid != (is_compiled && compiled_accepts(&compiled, value))) {
            fprintf(stderr, "%.*s\n", (int)text.size, text.data);
            fail_seed(&generator, seed, is_valid ? "valid but rejected" : "invalid but accepted");
        }
        totals->verdicts[is_valid]++;
    }
    totals->compiled += is_compiled;
    totals->empty += is_empty;
    compiled_free(&compiled);
}

static void random_schemas_agree_with_a_plain_validator(void **state) {
    (void)state;
    const char *wanted = getenv("LOGITD_TEST_SCHEMAS");
    unsigned count = wanted == NULL ? 4000 : (unsigned)strtoul(wanted, NULL, 10);
    struct totals totals = {0};
    for (uint64_t seed = 1; seed <= count; seed++) {
        try_seed(seed * UINT64_C(0x9E3779B97F4A7C15), &totals);
    }
    print_message("%u compiled and %u empty of %u; %u values valid, %u invalid\n", totals.compiled,
                  totals.empty, count, totals.verdicts[true], totals.verdicts[false]);
    assert_true(totals.compiled > count * 0.7);
    assert_true(totals.verdicts[true] > count * 10 && totals.verdicts[false] > count * 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_schemas_agree_with_a_plain_validator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
