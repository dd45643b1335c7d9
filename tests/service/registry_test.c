#include "service/batch/registry.h"
#include "tests/unit.h"

static struct ld_vocabulary *of_size(uint32_t size) {
    struct ld_error error;
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_bare(&(struct ld_vocabulary_options){.size = size}, &error);
    assert_non_null(vocabulary);
    return vocabulary;
}

static enum ld_code upload(struct ld_registry *registry, uint32_t size, bool stays_pinned) {
    struct ld_vocabulary *vocabulary = of_size(size);
    struct ld_error error = {0};
    if (ld_registry_pin(registry, vocabulary, &error) != NULL && !stays_pinned) {
        ld_registry_unpin(registry, vocabulary);
    }
    ld_vocabulary_release(vocabulary);
    return error.code;
}

static bool holds(struct ld_registry *registry, uint32_t size) {
    struct ld_vocabulary *wanted = of_size(size);
    struct ld_vocabulary_key key = {
        LD_BY_HASH, {ld_vocabulary_hash(wanted), LD_VOCABULARY_HASH_SIZE}, 0};
    struct ld_error error;
    struct ld_vocabulary *found = ld_registry_find(registry, &key, &error);
    bool held = found != NULL;
    ld_vocabulary_release(found);
    ld_vocabulary_release(wanted);
    return held;
}

static void the_unpinned_upload_used_longest_ago_makes_room(void **state) {
    (void)state;
    struct ld_registry registry = {0};
    for (uint32_t size = 1; size <= LD_MAX_UPLOADS; size++) {
        assert_int_equal(upload(&registry, size, size == 1), LD_OK);
    }
    assert_true(holds(&registry, 2));
    assert_int_equal(upload(&registry, LD_MAX_UPLOADS + 1, false), LD_OK);
    assert_true(holds(&registry, 1));
    assert_true(holds(&registry, 2));
    assert_false(holds(&registry, 3));
    ld_registry_free(&registry);
}

static void with_every_upload_pinned_another_is_refused_until_one_is_unpinned(void **state) {
    (void)state;
    struct ld_registry registry = {0};
    for (uint32_t size = 1; size <= LD_MAX_UPLOADS; size++) {
        assert_int_equal(upload(&registry, size, true), LD_OK);
    }
    assert_int_equal(upload(&registry, LD_MAX_UPLOADS + 1, true), LD_EXHAUSTED);
    assert_int_equal(upload(&registry, 7, false), LD_OK);
    struct ld_vocabulary *freed = of_size(7);
    ld_registry_unpin(&registry, freed);
    ld_vocabulary_release(freed);
    assert_int_equal(upload(&registry, LD_MAX_UPLOADS + 1, true), LD_OK);
    ld_registry_free(&registry);
}

/* A client that finds its vocabulary by the hash uploads nothing, and holds it by a sequence. */
static void an_upload_that_is_in_use_stays(void **state) {
    (void)state;
    struct ld_registry registry = {0};
    struct ld_error error;
    struct ld_vocabulary *used = of_size(1);
    ld_registry_unpin(&registry, ld_registry_pin(&registry, used, &error));
    for (uint32_t size = 2; size <= LD_MAX_UPLOADS + 1; size++) {
        assert_int_equal(upload(&registry, size, false), LD_OK);
    }
    assert_true(holds(&registry, 1));
    assert_false(holds(&registry, 2));
    ld_vocabulary_release(used);
    ld_registry_free(&registry);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_unpinned_upload_used_longest_ago_makes_room),
        cmocka_unit_test(with_every_upload_pinned_another_is_refused_until_one_is_unpinned),
        cmocka_unit_test(an_upload_that_is_in_use_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
