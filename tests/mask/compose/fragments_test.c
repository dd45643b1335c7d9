#include <stdio.h>

#include "mask/compose/compose.h"
#include "mask/tokens/index.h"
#include "tests/mask/fixture.h"

enum {
    TOOLS = 7,
    TAG_SIZE = 8192
};

/* Tool i is called f<i>, and takes the number i, or `first` for the first. Its description puts
 * escapes and braces `padding` bytes further on. */
static struct ld_constraint_source tools(char *text, const char *trigger, int first, int padding) {
    int size = sprintf(text, "{\"format\":{\"triggers\":[\"%s\"],\"tags\":[", trigger);
    for (int i = 0; i < TOOLS; i++) {
        size += sprintf(text + size,
                        "%s{\"begin\":\"<|call|><function=f%d>\",\"end\":[\"}\",\"<|/call|>\"],"
                        "\"content\":{\"elements\":[{\"pattern\":\"a+\"},{\"excludes\":[\"x\"],"
                        "\"json_schema\":{\"description\":\"%*s\\\\\\\"}}\\\\\",\"const\":%d}}]}}",
                        i == 0 ? "" : " , ", i, padding, "", i == 0 ? first : i);
    }
    sprintf(text + size, "]}}");
    return source_of(LD_LANGUAGE_STRUCTURAL_TAG, text);
}

static bool calls(const struct fixture *fixture, const struct ld_constraint_source *source,
                  const char *text) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct ld_error error;
    assert_true(ld_matcher_accept(matcher, SAMPLE_CALL, &error));
    bool is_taken = fixture_feed(fixture, matcher, ld_bytes_of(text));
    assert_mask_is_exact(fixture, matcher);
    is_taken = is_taken && mask_has(mask_of(matcher), SAMPLE_CALL_END);
    ld_matcher_free(matcher);
    return is_taken;
}

static void a_request_may_change_one_tool_of_an_earlier_one(void **state) {
    char text[TAG_SIZE];
    for (int first = 10; first < 13; first++) {
        struct ld_constraint_source source = tools(text, "<|call|>", first, 0);
        assert_int_equal(calls(*state, &source, "<function=f0>a11"), first == 11);
        assert_true(calls(*state, &source, "<function=f5>aa5"));
        assert_false(calls(*state, &source, "<function=f5>aa4"));
    }
    struct ld_constraint_source source = tools(text, "<|call|><g", 10, 0);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "format.tags[0].begin");
}

static void escapes_and_braces_may_fall_anywhere(void **state) {
    char text[TAG_SIZE];
    for (int padding = 0; padding <= 64; padding++) {
        struct ld_constraint_source source = tools(text, "<|call|>", 0, padding);
        assert_true(calls(*state, &source, "<function=f6>a6"));
    }
}

static void a_fault_inside_a_tag_has_its_line_and_column(void **state) {
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_STRUCTURAL_TAG,
                  "{\"format\":{\"triggers\":[\"<\"],\"tags\":[\n{\"begin\":oops}]}}");
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "the structural tag: line 2, column 10");
}

static void the_work_does_not_depend_on_the_cache(void **state) {
    const struct fixture *fixture = *state;
    struct ld_cache cache;
    struct ld_error error;
    ld_cache_init(&cache, SIZE_MAX);
    struct ld_index *index = ld_index_get(&cache, fixture->vocabulary, NULL, &error);
    char text[TAG_SIZE];
    struct ld_constraint_source source = tools(text, "<|call|>", 3, 0);
    uint64_t work[2];
    for (size_t i = 0; i < 2; i++) {
        struct ld_meter meter = {"compiling", .work_limit = UINT64_MAX, .memory_limit = SIZE_MAX};
        uint64_t hits = cache.hits;
        ld_recogniser_free(ld_source_compile(&source, index, &meter));
        assert_true(ld_meter_ok(&meter));
        assert_int_equal(cache.hits - hits, i * TOOLS);
        work[i] = meter.work;
    }
    assert_int_equal(work[0], work[1]);
    ld_entry_release(&index->entry);
    ld_cache_clear(&cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_may_change_one_tool_of_an_earlier_one),
        cmocka_unit_test(escapes_and_braces_may_fall_anywhere),
        cmocka_unit_test(a_fault_inside_a_tag_has_its_line_and_column),
        cmocka_unit_test(the_work_does_not_depend_on_the_cache),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
