#include "base/json.h"

#include "base/array.h"
#include "tests/unit.h"

static struct ld_arena arena;
static struct ld_error error;

static const struct ld_json *parse(const char *text) {
    ld_arena_free(&arena);
    return ld_json_parse(ld_bytes_of(text), &arena, &error);
}

static void the_tree_loses_nothing(void **state) {
    (void)state;
    const struct ld_json *root = parse("\xEF\xBB\xBF{\"z\": [1.50, 123456789012345678901234567890],"
                                       "\r\n\"a\": \"\\u0000\\ud83d\\ude0a\", \"z\": null}\r\n");
    assert_non_null(root);
    assert_int_equal(root->count, 3);
    const struct ld_json *numbers = root->members[0].value.items;
    assert_true(ld_bytes_is(ld_json_text(&numbers[0]), "1.50"));
    assert_true(ld_bytes_is(ld_json_text(&numbers[1]), "123456789012345678901234567890"));
    assert_int_equal(ld_json_get(root, "a")->count, 5);
    assert_memory_equal(ld_json_get(root, "a")->text, "\0😊", 5);
    assert_int_equal(ld_json_get(root, "z")->type, LD_JSON_NULL);
    assert_null(ld_json_get(root, "b"));
    assert_null(ld_json_get(numbers, "a"));
}

static void any_value_can_be_the_root(void **state) {
    (void)state;
    static const char *const texts[] = {"null", "false", "true", "-0", "\"\\\\ud800\"", "[]", "{}"};
    for (size_t type = 0; type < LD_COUNT_OF(texts); type++) {
        const struct ld_json *root = parse(texts[type]);
        assert_non_null(root);
        assert_int_equal(root->type, type);
    }
}

static void what_is_not_json_is_refused_with_its_place(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1, column 1: invalid JSON: the text ends"},
        {"[1,\n 2", "line 2, column 3: invalid JSON: the text ends"},
        {"1.", "line 1, column 3"},
        {"[\"é\", x]", "line 1, column 7"},
        {"[1,]", "line 1, column 4"},
        {"{\"a\": 1,\n}", "line 2, column 1: invalid JSON: a comma follows the last item"},
        {"[1, ]", "line 1, column 5: invalid JSON: a comma follows the last item"},
        {"```json\n{}\n```", "line 1, column 1: invalid JSON: a Markdown fence"},
        {"{'a': 1}", "line 1, column 2: invalid JSON: strings take double quotes"},
        {"// a\n{}", "line 1, column 1: invalid JSON: it cannot have comments"},
        {"{\"a\":1\n]", "line 2, column 1: invalid JSON: after key and value"},
        {"{\"a\":1\n\"Title\":2}", "line 2, column 3: invalid JSON: after key and value"},
        {"{\"a\":1 \"#\":2}", "line 1, column 10: invalid JSON: after key and value"},
        {"{\"a\":1 # b\n}", "line 1, column 8: invalid JSON: it cannot have comments"},
        {"[None]", "line 1, column 2: invalid JSON: the only bare words"},
        {"{} {}", "line 1, column 4: invalid JSON: more text follows"},
        {"{} \"", "line 1, column 4: invalid JSON: more text follows"},
        {"01", "line 1, column 2"},
        {"\"\xC0\x80\"", "line 1, column 2: invalid JSON: the text is not UTF-8"},
        {"\"a\\ud800\"", "line 1, column 3: invalid JSON: half of a surrogate pair"},
        {"\"\\uDC00\\uD800\"", "line 1, column 2: invalid JSON: half of a surrogate pair"},
        {"[\f]", "line 1, column 2: invalid JSON: a control character"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        assert_null(parse(cases[i][0]));
        assert_int_equal(error.code, LD_INVALID_ARGUMENT);
        error.message[strlen(cases[i][1])] = '\0';
        assert_string_equal(error.message, cases[i][1]);
    }
}

static void depth_and_memory_have_limits(void **state) {
    (void)state;
    char text[2 * LD_JSON_MAX_DEPTH + 3] = {0};
    memset(text, '[', LD_JSON_MAX_DEPTH + 1);
    memset(text + LD_JSON_MAX_DEPTH + 1, ']', LD_JSON_MAX_DEPTH);
    assert_non_null(parse(text + 1));
    assert_null(parse(text));
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    arena.limit = 1000;
    assert_null(parse(text + 1));
    assert_non_null(strstr(error.message, "limit of 1000 bytes"));
    arena.limit = 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_loses_nothing),
        cmocka_unit_test(any_value_can_be_the_root),
        cmocka_unit_test(what_is_not_json_is_refused_with_its_place),
        cmocka_unit_test(depth_and_memory_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
