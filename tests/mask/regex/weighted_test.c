/* Weighted lengths, against the lists of the texts that fit them. */
#include <stdio.h>

#include "base/array.h"
#include "mask/regex/distance.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/terms.h"

enum {
    LONGEST = 5,
    TEXTS = 1 + 3 + 9 + 27 + 81 + 243,
};

static const char *const letters[] = {"a", "b", "é"};

/* Each "é" weighs 4, a "b" straight after an "a" 2, and the first "b" one less. */
#define WEIGHTS "+3(.*é)+1(.*ab)-1(.*b)"

/* Writes the text with that number, in the order of lengths, and returns its weight. */
static uint32_t write_text(uint32_t number, char *text) {
    uint32_t weight = 0;
    bool has_b = false;
    for (uint32_t last = 1; number > 0; number = (number - 1) / 3) {
        uint32_t letter = (number - 1) % 3;
        weight += letter == 2 ? 4 : letter == 1 ? (uint32_t)has_b + (last == 0) : 1;
        has_b |= letter == 1;
        last = letter;
        text = stpcpy(text, letters[letter]);
    }
    *text = '\0';
    return weight;
}

static ld_term list_of(struct ld_pool *pool, uint32_t min, uint32_t max) {
    char texts[TEXTS][2 * LONGEST + 1];
    struct ld_bytes fitting[TEXTS];
    size_t count = 0;
    for (uint32_t i = 0; i < TEXTS; i++) {
        uint32_t weight = write_text(i, texts[i]);
        fitting[count] = ld_bytes_of(texts[i]);
        count += min <= weight && weight <= max;
    }
    return ld_term_literals(pool, fitting, count);
}

/* Returns the greatest distance among the states. */
static uint32_t compare(struct ld_pool *pool, ld_term weighted, ld_term listed,
                        struct ld_memo *memo) {
    static const uint32_t characters[] = {'a', 'b', 0xE9};
    assert_int_equal(ld_term_is_empty(pool, weighted), ld_term_is_empty(pool, listed));
    if (ld_term_is_empty(pool, listed)) {
        return 0;
    }
    for (uint32_t min = 0; min <= LONGEST; min++) {
        for (uint32_t max = min; max <= LONGEST; max++) {
            assert_int_equal(ld_term_has_length(pool, weighted, min, max),
                             ld_term_has_length(pool, listed, min, max));
        }
    }
    uint32_t farthest = ld_term_distance(pool, listed, 0);
    for (size_t i = 0; i < LD_COUNT_OF(characters); i++) {
        uint32_t later = compare(pool, ld_term_step(pool, weighted, characters[i]),
                                 ld_term_step(pool, listed, characters[i]), memo);
        farthest = later > farthest ? later : farthest;
    }
    assert_true(ld_term_farthest(pool, weighted, 0, memo) >= farthest);
    return farthest;
}

static void it_has_just_the_texts_that_fit(void **state) {
    (void)state;
    static const char *const patterns[] = {
        "", "é", "ab", "^a", "b$", "^(é|aaa)$", "^[ab]*$", "^(..)*$", "^.{3,}$", "(é|bba)$",
    };
    uint64_t seed = 1;
    unsigned inhabited = 0;
    for (int trial = 0; trial < 200; trial++) {
        struct ld_pool *pool = pool_open();
        struct ld_memo memo = {.meter = pool->meter};
        uint32_t min = trial % 2 == 0 ? 0 : random_below(&seed, 10);
        uint32_t max = min + random_below(&seed, trial % 3 == 0 ? 40 : 8);
        char pattern[64];
        snprintf(pattern, sizeof pattern, "^(?&weighted{%u,%u}" WEIGHTS ")$", min, max);
        ld_term others =
            ld_term_and(pool, term_of(pool, "[abé]{0,5}"),
                        term_in_mode(pool, patterns[random_below(&seed, LD_COUNT_OF(patterns))],
                                     LD_REGEX_SEARCH));
        ld_term weighted = ld_term_and(pool, others, term_in_mode(pool, pattern, LD_REGEX_SEARCH));
        compare(pool, weighted, ld_term_and(pool, others, list_of(pool, min, max)), &memo);
        inhabited += !ld_term_is_empty(pool, weighted);
        ld_memo_free(&memo);
        pool_close(pool);
    }
    assert_in_range(inhabited, 120, 199);
}

static struct ld_constraint_source schema_of(char text[256], const char *weighted,
                                             const char *pattern) {
    snprintf(text, 256,
             "{\"type\":\"string\",\"allOf\":[{\"pattern\":\"^(?&weighted%s)$\"},"
             "{\"pattern\":\"%s\"}]}",
             weighted, pattern);
    return source_of(LD_LANGUAGE_JSON_SCHEMA, text);
}

static void masks_are_exact_near_the_bounds_and_far_from_them(void **state) {
    static const char *const bounds[] = {"{0,9}", "{7,12}", "{6,}", "{0,200}", "{0,5000}"};
    static const char *const patterns[] = {"", "é$", "^(?!.*c)[^ ]* b"};
    for (size_t i = 0; i < LD_COUNT_OF(bounds) * LD_COUNT_OF(patterns); i++) {
        char weighted[64];
        char text[256];
        snprintf(weighted, sizeof weighted, "%s" WEIGHTS, bounds[i % LD_COUNT_OF(bounds)]);
        struct ld_constraint_source source =
            schema_of(text, weighted, patterns[i / LD_COUNT_OF(bounds)]);
        fixture_wander(*state, &source, i, 60);
    }
}

static void a_malformed_one_is_refused(void **state) {
    static const char *const malformed[] = {"{,5}", "{0,5}2(a)", "{0,5}+1001(a)", "{0,5}+2a"};
    char text[256];
    for (size_t i = 0; i < LD_COUNT_OF(malformed); i++) {
        struct ld_constraint_source source = schema_of(text, malformed[i], "");
        assert_refused(*state, &source, LD_INVALID_ARGUMENT, "write a weighted length as");
    }
    struct ld_constraint_source source = schema_of(text, "{0,5}+2(a$)", "");
    assert_refused(*state, &source, LD_UNSUPPORTED, "has an assertion");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_just_the_texts_that_fit),
        cmocka_unit_test(masks_are_exact_near_the_bounds_and_far_from_them),
        cmocka_unit_test(a_malformed_one_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
