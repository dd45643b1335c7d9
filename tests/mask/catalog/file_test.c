#include <fcntl.h>

#include "base/file.h"
#include "mask/catalog/builder.h"
#include "tests/mask/catalog/walk.h"
#include "tests/unit.h"

/* Users keep their catalogs, so these files are never made again. A new version adds its own. */
#define GOLDEN "tests/mask/fuzz/seeds/catalog/"

static const struct {
    const char *path;
    struct ld_catalog_columns columns;
} goldens[] = {
    {GOLDEN "v1-even.catalog",
     {{(const uint32_t[]){1, 4, 5, 1, 2, 3, 1, 2, 3}, 9},
      (const uint32_t[]){3, 3, 3},
      (const int64_t[]){7, 30, 20},
      3}},
    {GOLDEN "v1-ragged.catalog",
     {{(const uint32_t[]){70000, 1, 2, 1, 1, 2, 3}, 7},
      (const uint32_t[]){1, 2, 1, 3},
      (const int64_t[]){INT64_MAX, -5, 9, 9},
      4}},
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_files_open_and_equal_what_their_items_build),
        cmocka_unit_test(any_cut_or_flipped_bit_is_refused_even_under_a_forged_checksum),
        cmocka_unit_test(a_tuple_has_a_limited_number_of_sharers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
