/* A compiled schema for tests, which judges whole values by walking its shapes. */
#pragma once

#include "mask/schema/shape.h"

struct compiled {
    struct ld_meter meter;
    struct ld_pool *pool;
    struct ld_arena arena;
    const struct ld_schema *schema; /* NULL when it was refused; the meter says why */
};

#define COMPILED_WORK_LIMIT UINT64_C(20000000)

/* Prepares the meter, which the caller may change before it compiles. */
void compiled_init(struct compiled *compiled);
bool compiled_compile(struct compiled *compiled, struct ld_bytes text);
void compiled_free(struct compiled *compiled);

bool compiled_accepts(struct compiled *compiled, const struct ld_json *value);

/* NULL, or the first promise of shape.h that the schema breaks. */
const char *compiled_broken_promise(struct compiled *compiled);

/* Equality as JSON Schema has it: whatever the order of keys or the notation of numbers. */
bool values_are_equal(const struct ld_json *a, const struct ld_json *b, struct ld_arena *arena);
