/* Patterns that make other engines explode cost little here, and the rest stop at a limit. Cost is
 * read from the meter, so it is the same on every machine. */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/terms.h"

/* Returns `count` copies of `open`, then `middle`, then as many of `close`. */
static char *nest(const char *open, const char *middle, const char *close, size_t count) {
    char *text = malloc(count * (strlen(open) + strlen(close)) + strlen(middle) + 1);
    assert_non_null(text);
    char *end = text;
    for (size_t i = 0; i <= 2 * count; i++) {
        end = stpcpy(end, i < count ? open : i == count ? middle : close);
    }
    return text;
}

static void assert_over_a_limit(const char *pattern, const char *words) {
    struct ld_pool *pool = pool_open();
    pool->meter->work_limit = 1000000;
    ld_term term;
    struct ld_error error;
    if (ld_regex_parse(pool, ld_bytes_of(pattern), LD_REGEX_WHOLE, &term, &error)) {
        ld_term_is_empty(pool, term);
        error = pool->meter->error;
    }
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    assert_non_null(strstr(error.message, words));
    assert_in_range(pool->meter->work, 0, pool->meter->work_limit + 10000);
    pool->meter->error.code = LD_OK;
    pool_close(pool);
}

static void counts_cost_nothing_to_compile_and_little_to_step(void **state) {
    (void)state;
    static const char *const patterns[] = {
        "(a|b)*a(a|b){20}",
        ".{0,10000}",
        "[ab]{4000000000}",
        "((a|b){1,100}){1,100}",
        "(a?b?){0,5000}",
        "(a*b*)*(a*)*c",
        ".*a.{1000,2000}",
        "([ab]{1,63}\\.?){1,1000}",
        "(([ab]{1,9},?){1,30} ?){1,40}",
        "([ab]{2,5}b?){100,1000}",
        "(?=.*c)(?!.*d).{8,4000}",
    };
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        struct ld_pool *pool = pool_open();
        ld_term term = term_of(pool, patterns[i]);
        assert_false(ld_term_is_empty(pool, term));
        assert_in_range(pool->meter->work, 0, 10000);
        uint64_t seed = i;
        for (int step = 0; step < 2000; step++) {
            term = ld_term_step(pool, term, 'a' + random_below(&seed, 2));
        }
        assert_int_not_equal(term, LD_TERM_EMPTY);
        assert_in_range(pool->meter->work / 2000, 0, 300);
        assert_in_range(pool->meter->memory / 2000, 0, 3000);
        pool_close(pool);
    }
}

static void distant_counts_are_one_state_to_a_token(void **state) {
    struct ld_pool *pool = *state;
    ld_term term = term_of(pool, ".{0,10000}");
    for (int left = 10000; left > 0; left--) {
        assert_int_equal(ld_term_within(pool, term, 128) == term_of(pool, ".*"), left >= 128);
        term = ld_term_step(pool, term, 0x65E5);
    }
    assert_int_equal(term, LD_TERM_EPSILON);
}

static void a_long_list_of_words_is_linear(void **state) {
    struct ld_pool *pool = *state;
    enum {
        WORDS = 50000
    };
    char *pattern = malloc(WORDS * 16);
    assert_non_null(pattern);
    char *end = pattern;
    for (int i = 0; i < WORDS; i++) {
        end += sprintf(end, "%sword%d", i > 0 ? "|" : "", i * 7);
    }
    ld_term term = term_of(pool, pattern);
    free(pattern);
    assert_true(ld_term_matches(pool, term, ld_bytes_of("word700")));
    assert_false(ld_term_matches(pool, term, ld_bytes_of("word701")));
    assert_in_range(pool->meter->work, 0, 20 * WORDS);
}

static void a_long_sequence_is_linear(void **state) {
    struct ld_pool *pool = *state;
    enum {
        PARTS = 20000
    };
    char *pattern = nest("[ab]c?", "$", "", PARTS);
    char *text = nest("bc", "", "", PARTS);
    assert_true(ld_term_matches(pool, term_of(pool, pattern), ld_bytes_of(text)));
    free(pattern);
    free(text);
    assert_in_range(pool->meter->work, 0, 100 * PARTS);
}

static void what_is_too_large_is_refused(void **state) {
    (void)state;
    char *deep = nest("(", "a", ")", 100000);
    char *large = nest("abcde", "", "", 1 << 20);
    assert_over_a_limit(deep, "nest");
    assert_over_a_limit(large, "bytes");
    free(deep);
    free(large);
    assert_over_a_limit("(((a{4000000000}b){4000000000}c){4000000000}d){9}", "repeat counts");
    assert_over_a_limit("(?:(?!x).){0,4000000000}", "work");
    assert_over_a_limit("(?=[ab]*a[ab]{40}$)[ab]*b[ab]{40}", "work");
    assert_over_a_limit(".(?<![acegikmo])(?<![bcfgjkno])(?<![defglmno])(?<![h-o])", "look-behinds");
}

static void the_deepest_groups_allowed_work(void **state) {
    char *pattern = nest("(a|b", "c", "d)*", 250);
    assert_true(ld_term_matches(*state, term_of(*state, pattern), ld_bytes_of("bbadd")));
    free(pattern);
}

/* The meter fails at every point in turn, and then the same pool must give the right answers. */
static void a_pool_remembers_nothing_of_a_failed_job(void **state) {
    (void)state;
    static const struct examples examples = {
        "(?i)((?!ab)\\b[a-cé]{1,2} ?)+(?<! )", {"ba cÉ", "c"}, {"ab", "ba ", "ccc"}};
    bool failed = true;
    for (uint64_t limit = 1; failed; limit += 3) {
        struct ld_pool *pool = pool_open();
        struct ld_meter fresh = *pool->meter;
        pool->meter->work_limit = fresh.work + limit;
        ld_term term;
        struct ld_error error;
        if (ld_regex_parse(pool, ld_bytes_of(examples.name), LD_REGEX_WHOLE, &term, &error)) {
            ld_term_matches(pool, term, ld_bytes_of(examples.matching[0]));
            ld_term_format(pool, ld_bytes_of("ipv4"), &term);
        }
        failed = !ld_meter_ok(pool->meter);
        *pool->meter = fresh;
        assert_examples(pool, term_of(pool, examples.name), &examples);
        assert_true(ld_term_format(pool, ld_bytes_of("ipv4"), &term));
        assert_int_equal(ld_term_count(pool, term, UINT64_MAX), UINT64_C(1) << 32);
        pool_close(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_cost_nothing_to_compile_and_little_to_step),
        POOL_TEST(distant_counts_are_one_state_to_a_token),
        POOL_TEST(a_long_list_of_words_is_linear),
        POOL_TEST(a_long_sequence_is_linear),
        cmocka_unit_test(what_is_too_large_is_refused),
        POOL_TEST(the_deepest_groups_allowed_work),
        cmocka_unit_test(a_pool_remembers_nothing_of_a_failed_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
