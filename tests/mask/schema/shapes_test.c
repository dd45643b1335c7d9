#include "tests/mask/schema/verdicts.h"

/* Each key is one letter. */
static void assert_key_order(const char *schema, const char *order) {
    struct compiled compiled;
    assert_true(schema_compile_quoted(&compiled, schema));
    const struct ld_schema_node *root = compiled.schema->root;
    const struct ld_objects *objects = &root->shapes[root->shape_count - 1]->objects;
    assert_int_equal(objects->property_count, strlen(order));
    for (uint32_t i = 0; i < objects->property_count; i++) {
        assert_int_equal(objects->properties[i].name.data[0], order[i]);
    }
    compiled_free(&compiled);
}

static void keys_keep_the_order_of_the_schema(void **state) {
    (void)state;
    assert_key_order("{'required': ['d', 'a'], 'properties': {'c': {'properties': {'a': true}}, "
                     "'b': true, 'a': true}}",
                     "cbad");
    assert_key_order("{'allOf': [{'$ref': '#/$defs/base'}], 'properties': {'a': true, 'b': true}, "
                     "'$defs': {'base': {'properties': {'c': true, 'b': true}}}}",
                     "cba");
    assert_key_order("{'properties': {'b': true}, 'allOf': [{'properties': {'c': true}}, "
                     "{'properties': {'a': true, 'b': true}}]}",
                     "bca");
    assert_key_order("{'const': {'b': 1, 'a': 2}}", "ba");
}

static void equal_subschemas_share_a_node(void **state) {
    (void)state;
    struct compiled compiled;
    assert_true(schema_compile_quoted(
        &compiled, "{'type': 'array', 'prefixItems': [{'enum': ['a', 'b'], 'title': 'One'}, "
                   "{'anyOf': [{'const': 'b'}, {'const': 'a'}]}], 'items': {'$ref': '#'}}"));
    const struct ld_arrays *arrays = &compiled.schema->root->shapes[0]->arrays;
    assert_ptr_equal(arrays->prefix[0], arrays->prefix[1]);
    assert_true(arrays->prefix[0]->shapes[0]->strings.listed);
    assert_ptr_equal(arrays->rest[0], compiled.schema->root);
    assert_int_equal(compiled.schema->node_count, 2);
    compiled_free(&compiled);
}

static void a_byte_order_mark_and_crlf_change_nothing(void **state) {
    (void)state;
    assert_schema_judges("\xEF\xBB\xBF{\r\n  'const': 1\r\n}\r\n", "1", "2");
}

static void a_syntax_error_gives_line_and_column(void **state) {
    (void)state;
    assert_schema_refused("{\n  'type': 'string',\n}", LD_INVALID_ARGUMENT, "line 3, column 1");
    assert_schema_refused("", LD_INVALID_ARGUMENT, "line 1, column 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_the_order_of_the_schema),
        cmocka_unit_test(equal_subschemas_share_a_node),
        cmocka_unit_test(a_byte_order_mark_and_crlf_change_nothing),
        cmocka_unit_test(a_syntax_error_gives_line_and_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
