/* A pool for a test. A helper that meets a fault fails the test. */
#pragma once

#include "mask/regex/regex.h"
#include "tests/unit.h"

/* The pool has a meter of its own, with limits like the service's. */
struct ld_pool *pool_open(void);
/* Checks that the meter has not failed. */
void pool_close(struct ld_pool *pool);

/* For cmocka_unit_test_setup_teardown: `*state` is then a pool. */
int pool_setup(void **state);
int pool_teardown(void **state);

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, pool_setup, pool_teardown)

ld_term term_in_mode(struct ld_pool *pool, const char *pattern, enum ld_regex_mode mode);
ld_term term_of(struct ld_pool *pool, const char *pattern);

#define MAX_EXAMPLES 16

struct examples {
    const char *name; /* a pattern or a format */
    const char *matching[MAX_EXAMPLES];
    const char *others[MAX_EXAMPLES];
};

void assert_examples(struct ld_pool *pool, ld_term term, const struct examples *examples);
