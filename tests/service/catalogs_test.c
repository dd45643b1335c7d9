#include "service/batch/catalogs.h"

#include "mask/catalog/columns.h"
#include "tests/unit.h"

static struct ld_catalog *catalog_of(uint32_t token) {
    struct ld_error error;
    struct ld_catalog *catalog = ld_catalog_from_columns(
        &(struct ld_catalog_columns){
            .tokens = {&token, 1}, .lengths = (const uint32_t[]){1}, .count = 1},
        &error);
    assert_non_null(catalog);
    return catalog;
}

static void name_one(struct ld_catalogs *catalogs, uint32_t token) {
    struct ld_catalog *catalog = catalog_of(token);
    assert_true(ld_catalogs_name(catalogs, "shop", catalog));
    ld_catalog_release(catalog);
}

static struct ld_catalog *find(struct ld_catalogs *catalogs, uint32_t token) {
    struct ld_catalog *equal = catalog_of(token);
    struct ld_catalog_key key = {false, {ld_catalog_facts(equal)->hash, LD_CATALOG_HASH_SIZE}};
    struct ld_error error;
    struct ld_catalog *found = ld_catalogs_find(catalogs, &key, &error);
    ld_catalog_release(equal);
    return found;
}

static bool has(struct ld_catalogs *catalogs, uint32_t token) {
    struct ld_catalog *found = find(catalogs, token);
    ld_catalog_release(found);
    return found != NULL;
}

static void sweep(struct ld_catalogs *catalogs, unsigned times) {
    while (times-- > 0) {
        ld_catalogs_sweep(catalogs);
    }
}

static void a_replaced_version_stays_while_it_is_used_and_a_while_longer(void **state) {
    (void)state;
    struct ld_catalogs catalogs = {0};
    name_one(&catalogs, 1);
    struct ld_catalog *used = find(&catalogs, 1);
    name_one(&catalogs, 2);
    sweep(&catalogs, 2 * LD_RETIRED_SWEEPS);
    ld_catalog_release(used);
    sweep(&catalogs, LD_RETIRED_SWEEPS - 1);
    assert_true(has(&catalogs, 1));
    sweep(&catalogs, LD_RETIRED_SWEEPS);
    assert_false(has(&catalogs, 1));
    assert_true(has(&catalogs, 2));
    ld_catalogs_free(&catalogs);
}

static bool upload(struct ld_catalogs *catalogs, uint32_t token) {
    struct ld_catalog *catalog = catalog_of(token);
    struct ld_error error;
    size_t room_for_two = 2 * ld_catalog_facts(catalog)->memory;
    bool kept = ld_catalogs_keep(catalogs, catalog, room_for_two, &error) != NULL;
    ld_catalog_release(catalog);
    return kept;
}

static void uploads_that_nobody_holds_make_room_oldest_first(void **state) {
    (void)state;
    struct ld_catalogs catalogs = {0};
    assert_true(upload(&catalogs, 1) && upload(&catalogs, 2) && has(&catalogs, 1));
    assert_true(upload(&catalogs, 3));
    assert_false(has(&catalogs, 2));
    struct ld_catalog *held[] = {find(&catalogs, 1), find(&catalogs, 3)};
    assert_false(upload(&catalogs, 4));
    assert_true(upload(&catalogs, 3));
    ld_catalog_release(held[1]);
    assert_true(upload(&catalogs, 4) && has(&catalogs, 1));
    ld_catalog_release(held[0]);
    ld_catalogs_free(&catalogs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replaced_version_stays_while_it_is_used_and_a_while_longer),
        cmocka_unit_test(uploads_that_nobody_holds_make_room_oldest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
