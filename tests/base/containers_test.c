#include "base/arena.h"
#include "base/array.h"
#include "base/bitset.h"
#include "base/bytes.h"
#include "base/table.h"
#include "tests/unit.h"

static void arena_memory_is_zeroed_aligned_and_apart(void **state) {
    (void)state;
    struct ld_arena arena = {0};
    uint8_t *pieces[256];
    for (size_t i = 0; i < LD_COUNT_OF(pieces); i++) {
        pieces[i] = ld_arena_allocate(&arena, i * i + 1, 1);
        assert_non_null(pieces[i]);
        assert_int_equal((uintptr_t)pieces[i] % 8, 0);
        assert_int_equal(pieces[i][0] | pieces[i][i * i], 0);
        memset(pieces[i], (int)i, i * i + 1);
    }
    for (size_t i = 0; i < LD_COUNT_OF(pieces); i++) {
        assert_true(pieces[i][0] == i && pieces[i][i * i] == i);
    }
    ld_arena_free(&arena);
    assert_non_null(ld_arena_copy(&arena, NULL, 0, 1));
    ld_arena_free(&arena);
}

static void an_arena_stops_at_its_limit(void **state) {
    (void)state;
    struct ld_arena arena = {.limit = 2048};
    for (int use = 0; use < 2; use++) {
        assert_null(ld_arena_allocate(&arena, SIZE_MAX / 2 + 1, 2));
        assert_non_null(ld_arena_allocate(&arena, 2, 1024));
        assert_null(ld_arena_allocate(&arena, 1, 1));
        ld_arena_free(&arena);
    }
}

static void an_array_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    LD_ARRAY(int) array = {0};
    for (int i = 0; i < 300; i += 3) {
        const int pair[] = {i + 1, i + 2};
        assert_true(LD_ARRAY_PUSH(&array, i) && LD_ARRAY_APPEND(&array, pair, 2));
    }
    assert_int_equal(array.count, 300);
    for (size_t i = 0; i < array.count; i++) {
        assert_int_equal(array.items[i], i);
    }
    free(array.items);
}

static void a_bitset_has_the_layout_of_a_token_mask(void **state) {
    (void)state;
    uint32_t bits[2] = {0};
    ld_bitset_add(bits, 0);
    ld_bitset_add(bits, 31);
    ld_bitset_add(bits, 33);
    ld_bitset_remove(bits, 0);
    assert_true(bits[0] == 0x80000000 && bits[1] == 2);
    assert_true(ld_bitset_has(bits, 33) && !ld_bitset_has(bits, 32));
    assert_true(ld_bitset_words(32) == 1 && ld_bitset_words(33) == 2);
}

static void bytes_order_by_value_and_then_size(void **state) {
    (void)state;
    const struct ld_bytes ascending[] = {
        {0}, {(const uint8_t *)"\0", 1}, ld_bytes_of("a"), ld_bytes_of("ab"), ld_bytes_of("\xFF")};
    for (size_t i = 0; i < LD_COUNT_OF(ascending); i++) {
        for (size_t j = 0; j < LD_COUNT_OF(ascending); j++) {
            assert_int_equal(ld_bytes_compare(ascending[i], ascending[j]) < 0, i < j);
            assert_int_equal(ld_bytes_equal(ascending[i], ascending[j]), i == j);
        }
    }
}

/* Few hashes, on both sides of the table's end, make long runs that wrap around. */
static uint64_t crowded_hash(uint64_t value) {
    return value % 7 - 3;
}

static size_t count_in(const struct ld_table *table, uint64_t value) {
    size_t count = 0;
    for (struct ld_probe probe = ld_table_probe(table, crowded_hash(value));
         ld_table_next(table, &probe);) {
        count += probe.value == value;
    }
    return count;
}

static void a_table_finds_what_is_left_after_removals(void **state) {
    (void)state;
    struct ld_table table = {0};
    bool present[40] = {0};
    unsigned seed = 1;
    ld_table_remove(&table, 1, 1);
    for (int round = 0; round < 3000; round++) {
        uint64_t value = (uint64_t)rand_r(&seed) % LD_COUNT_OF(present);
        if (present[value]) {
            ld_table_remove(&table, crowded_hash(value), value);
        } else {
            assert_true(ld_table_insert(&table, crowded_hash(value), value));
        }
        present[value] = !present[value];
        for (uint64_t other = 0; other < LD_COUNT_OF(present); other++) {
            assert_int_equal(count_in(&table, other), present[other]);
        }
    }
    ld_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_memory_is_zeroed_aligned_and_apart),
        cmocka_unit_test(an_arena_stops_at_its_limit),
        cmocka_unit_test(an_array_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_bitset_has_the_layout_of_a_token_mask),
        cmocka_unit_test(bytes_order_by_value_and_then_size),
        cmocka_unit_test(a_table_finds_what_is_left_after_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
