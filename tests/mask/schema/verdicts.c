#include "tests/mask/schema/verdicts.h"

static struct ld_bytes unquote(struct ld_arena *arena, const char *text, bool as_array) {
    size_t size = strlen(text);
    uint8_t *bytes = LD_ARENA_NEW(arena, uint8_t, size + 3);
    assert_non_null(bytes);
    bytes[0] = '[';
    for (size_t i = 0; i < size; i++) {
        bytes[1 + i] = text[i] == '\'' ? '"' : (uint8_t)text[i];
    }
    bytes[1 + size] = as_array ? ']' : '\0';
    return as_array ? (struct ld_bytes){bytes, size + 2} : (struct ld_bytes){bytes + 1, size};
}

bool schema_compile_quoted(struct compiled *compiled, const char *schema) {
    compiled_init(compiled);
    return compiled_compile(compiled, unquote(&compiled->arena, schema, false));
}

static void assert_verdicts(struct compiled *compiled, const char *schema, const char *values,
                            bool verdict) {
    struct ld_error error;
    const struct ld_json *list =
        ld_json_parse(unquote(&compiled->arena, values, true), &compiled->arena, &error);
    assert_non_null(list);
    for (uint32_t i = 0; i < list->count; i++) {
        if (compiled_accepts(compiled, &list->items[i]) != verdict) {
            fail_msg("%.300s %s value %u of %s", schema, verdict ? "rejects" : "accepts", i,
                     values);
        }
    }
}

void assert_schema_judges(const char *schema, const char *valid, const char *invalid) {
    struct compiled compiled;
    if (!schema_compile_quoted(&compiled, schema)) {
        fail_msg("%.300s is refused: %s", schema, compiled.meter.error.message);
    }
    const char *broken = compiled_broken_promise(&compiled);
    if (broken != NULL) {
        fail_msg("%.300s breaks the promise that %s", schema, broken);
    }
    assert_verdicts(&compiled, schema, valid, true);
    assert_verdicts(&compiled, schema, invalid, false);
    compiled_free(&compiled);
}

void assert_schema_refused(const char *schema, enum ld_code code, const char *part) {
    struct compiled compiled;
    if (schema_compile_quoted(&compiled, schema)) {
        fail_msg("%.300s is not refused", schema);
    }
    const struct ld_error *error = &compiled.meter.error;
    const char *wanted = (const char *)unquote(&compiled.arena, part, false).data;
    if (error->code != code || strstr(error->message, wanted) == NULL) {
        fail_msg("%.300s is refused with code %d: %s", schema, error->code, error->message);
    }
    compiled_free(&compiled);
}

void assert_schema_empty(const char *schema) {
    assert_schema_refused(schema, LD_INVALID_ARGUMENT, "no value satisfies it");
}
