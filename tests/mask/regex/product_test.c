/* Intersections that are built whole, against the same ones searched as they are reached. */
#include <stdio.h>

#include "base/array.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/terms.h"

enum {
    DEPTH = 4,
    LONGEST = 9,
};

static void compare(struct ld_pool *pool, ld_term lazy, ld_term whole, unsigned depth) {
    static const uint32_t characters[] = {'a', 'b', 'c', 0xE9};
    assert_int_equal(ld_term_is_empty(pool, lazy), ld_term_is_empty(pool, whole));
    assert_int_equal(ld_term_is_nullable(pool, lazy), ld_term_is_nullable(pool, whole));
    for (uint32_t min = 0; min <= LONGEST; min += 3) {
        for (uint32_t max = min; max <= LONGEST; max++) {
            assert_int_equal(ld_term_has_length(pool, lazy, min, max),
                             ld_term_has_length(pool, whole, min, max));
        }
    }
    for (size_t i = 0; depth > 0 && lazy != LD_TERM_EMPTY && i < LD_COUNT_OF(characters); i++) {
        compare(pool, ld_term_step(pool, lazy, characters[i]),
                ld_term_step(pool, whole, characters[i]), depth - 1);
    }
}

static void a_product_is_the_same_language(void **state) {
    (void)state;
    static const char *const patterns[] = {
        "ab", "ba",        "abc",       "cab",        "é",       "aé?b",   "^a",
        "c$", "(a|b)c.b",  "^(..)*$",   "^[abc]*$",   "^[^c]*$", "[é-ü]a", "^[a-é]{2,12}$",
        "bb", "^.{3,10}$", "^(ab|c)+$", "^a*b*c*é*$",
    };
    uint64_t seed = 1;
    unsigned changed = 0;
    for (int trial = 0; trial < 150; trial++) {
        struct ld_pool *pool = pool_open();
        ld_term lazy = LD_TERM_ANYTHING;
        for (uint32_t count = 3 + random_below(&seed, 3); count > 0; count--) {
            const char *pattern = patterns[random_below(&seed, LD_COUNT_OF(patterns))];
            ld_term term = term_in_mode(pool, pattern, LD_REGEX_SEARCH);
            lazy = ld_term_and(pool, lazy, random_below(&seed, 5) ? term : ld_term_not(pool, term));
        }
        ld_term whole = ld_term_determinise(pool, lazy, true);
        changed += whole != lazy;
        compare(pool, lazy, whole, DEPTH);
        pool_close(pool);
    }
    assert_in_range(changed, 75, 150);
}

static void overlapping_keywords_fit_in_fewer_characters(void **state) {
    ld_term term = term_of(*state, "(?=.*alpha)(?=.*hat)(?=.*theta)(?=.*tau).*");
    term = ld_term_determinise(*state, term, true);
    assert_true(ld_term_matches(*state, term, ld_bytes_of("alphathetau")));
    assert_true(ld_term_has_length(*state, term, 0, 11));
    assert_false(ld_term_has_length(*state, term, 0, 10));
}

static struct ld_constraint_source keywords(char *text, size_t size, int count, const char *more) {
    size_t used = (size_t)snprintf(text, size, "{\"type\":\"string\",%s\"allOf\":[{}", more);
    for (int i = 0; i < count; i++) {
        used +=
            (size_t)snprintf(text + used, size - used, ",{\"pattern\":\"%c-key-%d\"}", 'A' + i, i);
    }
    snprintf(text + used, size - used, "]}");
    return source_of(LD_LANGUAGE_JSON_SCHEMA, text);
}

static void too_many_patterns_for_a_length_are_refused_at_open(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(NULL, NULL);
    char text[1024];
    struct ld_constraint_source source = keywords(text, sizeof text, 24, "\"maxLength\":500,");
    assert_refused(&fixture, &source, LD_LIMIT_EXCEEDED, "24 patterns and a maximum length");
    source = keywords(text, sizeof text, 24, "");
    struct ld_matcher *matcher = fixture_matcher(&fixture, &source);
    assert_true(fixture_feed(&fixture, matcher, ld_bytes_of("\"B-key-1 C-k")));
    assert_mask_is_exact(&fixture, matcher);
    ld_matcher_free(matcher);
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_is_the_same_language),
        POOL_TEST(overlapping_keywords_fit_in_fewer_characters),
        cmocka_unit_test(too_many_patterns_for_a_length_are_refused_at_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
