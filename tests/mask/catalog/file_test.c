#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "mask/catalog/columns.h"
#include "tests/mask/catalog/walk.h"
#include "tests/unit.h"

/* Users keep their catalogs, so these files are never made again. A new version adds its own. */
#define GOLDEN "tests/mask/fuzz/seeds/catalog/"

#define STRING(literal)                                                                            \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

static const struct {
    const char *path;
    uint32_t version;
    const char *hash;
    struct ld_catalog_columns columns;
} goldens[] = {
    {GOLDEN "v1-even.catalog",
     1,
     "662d9d04b3bc8ef7cc3d41ad121246b2c7da27a6fc6515044898939c4b901aa4",
     {.tokens = {(const uint32_t[]){1, 4, 5, 1, 2, 3, 1, 2, 3}, 9},
      .lengths = (const uint32_t[]){3, 3, 3},
      .ids = (const int64_t[]){7, 30, 20},
      .count = 3}},
    {GOLDEN "v1-ragged.catalog",
     1,
     "96da2453e7ef3f79bba53e03553dda430bdabf773a106352f9406df594ff73b4",
     {.tokens = {(const uint32_t[]){70000, 1, 2, 1, 1, 2, 3}, 7},
      .lengths = (const uint32_t[]){1, 2, 1, 3},
      .ids = (const int64_t[]){INT64_MAX, -5, 9, 9},
      .count = 4}},
    {GOLDEN "v2-even.catalog",
     2,
     "59b2e489431bc727bbf1d4450ccd902feaa2fc46d8b509453eecbaf5be7d5b20",
     {.tokens = {(const uint32_t[]){1, 4, 5, 1, 2, 3, 1, 2, 3}, 9},
      .lengths = (const uint32_t[]){3, 3, 3},
      .string_ids = (const struct ld_bytes[]){STRING("007"), STRING("café"), STRING("B01")},
      .count = 3}},
    {GOLDEN "v2-ragged.catalog",
     2,
     "c742bd5a828c92ec4b753b9ff922aa7fa11e3a6aef3ebd40f9dee3f71da0d821",
     {.tokens = {(const uint32_t[]){70000, 1, 2, 1, 1, 2, 3}, 7},
      .lengths = (const uint32_t[]){1, 2, 1, 3},
      .string_ids =
          (const struct ld_bytes[]){STRING("a b"), STRING("ab"), STRING("a"), STRING("a")},
      .count = 4}},
};

static ld_buffer contents_of(const char *path) {
    ld_buffer file = {0};
    struct ld_error error;
    assert_true(ld_file_read(AT_FDCWD, path, 1 << 20, &file, &error));
    return file;
}

static void stored_files_open_and_equal_what_their_items_build(void **state) {
    (void)state;
    for (size_t i = 0; i < LD_COUNT_OF(goldens); i++) {
        struct ld_error error;
        struct ld_catalog *stored = ld_catalog_load(goldens[i].path, &error);
        struct ld_catalog *built = ld_catalog_from_columns(&goldens[i].columns, &error);
        assert_non_null(stored);
        assert_non_null(built);
        assert_true(ld_catalog_audit(stored, &error));
        char hash[2 * LD_CATALOG_HASH_SIZE + 1];
        for (size_t k = 0; k < LD_CATALOG_HASH_SIZE; k++) {
            snprintf(hash + 2 * k, 3, "%02x", ld_catalog_facts(stored)->hash[k]);
        }
        assert_string_equal(hash, goldens[i].hash);
        assert_int_equal(ld_catalog_facts(stored)->version, goldens[i].version);
        assert_true(ld_bytes_equal(ld_catalog_file(stored), ld_catalog_file(built)));
        ld_catalog_release(stored);
        ld_catalog_release(built);
    }
}

static void any_cut_or_flipped_bit_is_refused_even_under_a_forged_checksum(void **state) {
    (void)state;
    for (size_t i = 0; i < LD_COUNT_OF(goldens); i++) {
        ld_buffer file = contents_of(goldens[i].path);
        struct ld_bytes whole = {file.items, file.count};
        struct ld_error error;
        for (size_t size = 0; size < file.count; size++) {
            assert_false(forge_and_walk((struct ld_bytes){file.items, size}));
        }
        for (size_t bit = 0; bit < 8 * file.count; bit++) {
            bool in_checksum = bit / 64 == 1;
            file.items[bit / 8] ^= 1 << bit % 8;
            assert_null(ld_catalog_parse(whole, &error));
            assert_int_equal(forge_and_walk(whole), in_checksum);
            file.items[bit / 8] ^= 1 << bit % 8;
        }
        free(file.items);
    }
}

static void a_tuple_has_a_limited_number_of_sharers(void **state) {
    (void)state;
    struct ld_catalog_builder builder = {0};
    struct ld_token_list tuple = {(const uint32_t[]){1}, 1};
    struct ld_error error;
    for (int64_t id = 0; id < LD_MAX_TUPLE_SHARERS; id++) {
        assert_true(ld_catalog_builder_add(&builder, id, tuple, &error));
    }
    struct ld_catalog *catalog = ld_catalog_builder_finish(&builder, &error);
    assert_non_null(catalog);
    assert_int_equal(ld_catalog_facts(catalog)->tuple_count, 1);
    assert_true(ld_catalog_builder_add(&builder, -1, tuple, &error));
    assert_null(ld_catalog_builder_finish(&builder, &error));
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    ld_catalog_release(catalog);
    ld_catalog_builder_free(&builder);
}

static void the_strings_that_share_a_tuple_have_a_limited_size(void **state) {
    (void)state;
    struct ld_catalog_builder builder = {0};
    struct ld_token_list tuple = {(const uint32_t[]){1}, 1};
    struct ld_error error;
    for (unsigned i = 0; i < LD_MAX_SHARERS_SIZE / 1024; i++) {
        char id[1025];
        snprintf(id, sizeof id, "%01024u", i);
        assert_true(ld_catalog_builder_add_string(&builder, ld_bytes_of(id), tuple, &error));
    }
    struct ld_catalog *catalog = ld_catalog_builder_finish(&builder, &error);
    assert_non_null(catalog);
    assert_true(ld_catalog_builder_add_string(&builder, ld_bytes_of("x"), tuple, &error));
    assert_null(ld_catalog_builder_finish(&builder, &error));
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    ld_catalog_release(catalog);
    ld_catalog_builder_free(&builder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_files_open_and_equal_what_their_items_build),
        cmocka_unit_test(any_cut_or_flipped_bit_is_refused_even_under_a_forged_checksum),
        cmocka_unit_test(a_tuple_has_a_limited_number_of_sharers),
        cmocka_unit_test(the_strings_that_share_a_tuple_have_a_limited_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
