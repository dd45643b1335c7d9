#include "base/search.h"

#include <stdlib.h>

#include "tests/unit.h"

enum {
    MOST_STRINGS = 200,
    LONGEST_STRING = 6,
    TEXT_SIZE = 300,
};

static unsigned seed = 1;

static uint32_t below(uint32_t bound) {
    return (uint32_t)rand_r(&seed) % bound;
}

static void check_ending(const struct ld_search *search, uint32_t state, struct ld_bytes text,
                         const struct ld_bytes *strings, uint32_t count) {
    uint32_t depth = 0;
    struct ld_found found = {0};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t size = 1; size <= strings[i].size && size <= text.size; size++) {
            if (memcmp(text.data + text.size - size, strings[i].data, size) != 0) {
                continue;
            }
            depth = size > depth ? size : depth;
            if (size == strings[i].size && size > found.size) {
                found = (struct ld_found){size, i};
            }
        }
    }
    assert_true(state < ld_search_state_count(search));
    assert_int_equal(ld_search_depth(search, state), depth);
    assert_int_equal(ld_search_found(search, state).size, found.size);
    assert_int_equal(ld_search_found(search, state).index, found.index);
}

/* The text is made of starts of the strings, so that deep states are reached. */
static void check_random_strings(uint32_t count, uint32_t alphabet) {
    uint8_t storage[MOST_STRINGS][LONGEST_STRING];
    struct ld_bytes strings[MOST_STRINGS];
    for (uint32_t i = 0; i < count; i++) {
        for (size_t j = 0; j < LONGEST_STRING; j++) {
            storage[i][j] = (uint8_t)below(alphabet);
        }
        strings[i] = (struct ld_bytes){storage[i], 1 + below(LONGEST_STRING)};
    }
    struct ld_search *search = ld_search_new(strings, count);
    assert_non_null(search);
    uint8_t text[TEXT_SIZE + LONGEST_STRING];
    for (size_t size = 0; size < TEXT_SIZE; size += 1 + below(LONGEST_STRING)) {
        memcpy(text + size, storage[below(count)], LONGEST_STRING);
    }
    uint32_t state = LD_SEARCH_START;
    for (size_t size = 1; size <= TEXT_SIZE; size++) {
        state = ld_search_step(search, state, text[size - 1]);
        check_ending(search, state, (struct ld_bytes){text, size}, strings, count);
    }
    ld_search_free(search);
}

static void states_agree_with_comparing_every_ending(void **state) {
    (void)state;
    for (int round = 0; round < 100; round++) {
        check_random_strings(1 + below(6), 2 + below(3));
    }
}

static void states_without_a_row_agree_too(void **state) {
    (void)state;
    for (int round = 0; round < 5; round++) {
        check_random_strings(MOST_STRINGS, 256);
    }
}

static void no_strings_are_never_found(void **state) {
    (void)state;
    struct ld_search *search = ld_search_new(NULL, 0);
    assert_int_equal(ld_search_step(search, LD_SEARCH_START, 'a'), LD_SEARCH_START);
    assert_int_equal(ld_search_found(search, LD_SEARCH_START).size, 0);
    ld_search_free(search);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_agree_with_comparing_every_ending),
        cmocka_unit_test(states_without_a_row_agree_too),
        cmocka_unit_test(no_strings_are_never_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
