#include "tests/mask/regex/terms.h"

#include <stdlib.h>

struct ld_pool *pool_open(void) {
    struct ld_meter *meter = malloc(sizeof *meter);
    assert_non_null(meter);
    *meter = (struct ld_meter){
        .job = "the test", .work_limit = 50 * 1000 * 1000, .memory_limit = 256 << 20};
    struct ld_pool *pool = ld_pool_new(meter);
    assert_non_null(pool);
    return pool;
}

void pool_close(struct ld_pool *pool) {
    struct ld_error error = pool->meter->error;
    free(pool->meter);
    ld_pool_free(pool);
    if (error.code != LD_OK) {
        fail_msg("%s", error.message);
    }
}

int pool_setup(void **state) {
    *state = pool_open();
    return 0;
}

int pool_teardown(void **state) {
    pool_close(*state);
    return 0;
}

ld_term term_in_mode(struct ld_pool *pool, const char *pattern, enum ld_regex_mode mode) {
    ld_term term;
    struct ld_error error;
    if (!ld_regex_parse(pool, ld_bytes_of(pattern), mode, &term, &error)) {
        fail_msg("%s: %s", pattern, error.message);
    }
    return term;
}

ld_term term_of(struct ld_pool *pool, const char *pattern) {
    return term_in_mode(pool, pattern, LD_REGEX_WHOLE);
}

void assert_examples(struct ld_pool *pool, ld_term term, const struct examples *examples) {
    for (size_t i = 0; i < MAX_EXAMPLES; i++) {
        const char *matching = examples->matching[i];
        const char *other = examples->others[i];
        if (matching != NULL && !ld_term_matches(pool, term, ld_bytes_of(matching))) {
            fail_msg("%s should match \"%s\"", examples->name, matching);
        }
        if (other != NULL && ld_term_matches(pool, term, ld_bytes_of(other))) {
            fail_msg("%s should not match \"%s\"", examples->name, other);
        }
    }
}
