#include "base/array.h"
#include "tests/mask/schema/verdicts.h"

static void a_malformed_keyword_is_named_with_its_place(void **state) {
    (void)state;
    assert_schema_refused("[]", LD_INVALID_ARGUMENT, "the schema: expected a schema");
    assert_schema_refused("{'properties': {'a/b': {'type': 'text'}}}", LD_INVALID_ARGUMENT,
                          "'type' at '#/properties/a~1b/type': 'text' is no type");
    assert_schema_refused("{'type': 'function'}", LD_INVALID_ARGUMENT,
                          "the value of its 'parameters'");
    assert_schema_refused("{'anyOf': [true, 1]}", LD_INVALID_ARGUMENT,
                          "'anyOf' at '#/anyOf/1': expected a schema");
    assert_schema_refused("{'required': true}", LD_INVALID_ARGUMENT, "expected an array, not true");
    assert_schema_refused("{'properties': {'a': {'type': 'string', 'required': true}}}",
                          LD_INVALID_ARGUMENT, "list the key in the 'required' of its object");
    assert_schema_refused("{'required': [1]}", LD_INVALID_ARGUMENT,
                          "expected a string, not a number");
    assert_schema_refused("{'minimum': '1'}", LD_INVALID_ARGUMENT,
                          "'minimum' at '#/minimum': expected a number");
    assert_schema_refused("{'maxItems': -1}", LD_INVALID_ARGUMENT, "an integer from 0 up");
    assert_schema_refused("{'minLength': 1.5}", LD_INVALID_ARGUMENT, "an integer from 0 up");
    assert_schema_refused("{'multipleOf': 0}", LD_INVALID_ARGUMENT, "a number above 0");
    assert_schema_refused("{'uniqueItems': 'yes'}", LD_INVALID_ARGUMENT, "expected true or false");
    assert_schema_refused("{'pattern': 'a('}", LD_INVALID_ARGUMENT,
                          "'pattern' at '#/pattern': line 1, column");
}

static void what_cannot_be_exact_is_refused(void **state) {
    (void)state;
    assert_schema_refused("{'properties': {'a': {'pattern': '(a)\\\\1'}}}", LD_UNSUPPORTED,
                          "'pattern' at '#/properties/a/pattern'");
    assert_schema_refused("{'enum': ['aa', 'ab'], 'pattern': '(a)\\\\1'}", LD_UNSUPPORTED,
                          "'pattern' at");
    assert_schema_refused("{'not': {'patternProperties': {'(a)\\\\1': false}}}", LD_UNSUPPORTED,
                          "#/not/patternProperties/");
    assert_schema_refused("{'not': {'uniqueItems': true}}", LD_UNSUPPORTED,
                          "a repeated item cannot be required");
    assert_schema_refused("{'contains': {'const': 1}, 'minContains': 2}", LD_UNSUPPORTED,
                          "'minContains' at");
    assert_schema_refused("{'contains': {'const': 1}, 'maxContains': 2}", LD_UNSUPPORTED,
                          "'maxContains' at");
    assert_schema_refused("{'contains': {'const': 1}, 'maxItems': 1000}", LD_UNSUPPORTED,
                          "'contains' at");
    assert_schema_refused("{'not': {'additionalProperties': {'const': 1}}, 'maxProperties': 2}",
                          LD_UNSUPPORTED, "maxProperties");
    assert_schema_refused("{'not': {'patternProperties': {'^[a-z]{3}$': false}}}", LD_UNSUPPORTED,
                          "one of the keys of a pattern");
    assert_schema_refused("{'multipleOf': 0.1234567890123456789}", LD_UNSUPPORTED,
                          "18 significant digits");
    assert_schema_refused("{'$schema': 'http://json-schema.org/draft-03/schema#'}", LD_UNSUPPORTED,
                          "is not among drafts");
}

static void what_makes_no_difference_is_not_refused(void **state) {
    (void)state;
    assert_schema_judges("{'type': 'integer', 'pattern': '(a)\\\\1', 'uniqueItems': true}", "1",
                         "'aa'");
    assert_schema_judges("{'anyOf': [{'pattern': '(a)\\\\1'}, {'type': 'string'}]}", "'ab'", "");
    assert_schema_judges(
        "{'properties': {'a': {'uniqueItems': true}}, 'propertyNames': {'const': 'b'}}", "{'b': 0}",
        "{'a': 0}");
}

static void a_wrapper_is_not_taken_for_its_schema(void **state) {
    (void)state;
    assert_schema_refused("{'name': 'f', 'description': 'd', 'parameters': {'type': 'object'}}",
                          LD_INVALID_ARGUMENT, "the value of its 'parameters'");
    assert_schema_refused("{'name': 'f', 'strict': true, 'schema': {}}", LD_INVALID_ARGUMENT,
                          "the value of its 'schema'");
    assert_schema_refused("{'name': 'f', 'input_schema': {}}", LD_INVALID_ARGUMENT,
                          "the value of its 'input_schema'");
    assert_schema_refused("{'type': 'json_schema', 'json_schema': {'name': 'f', 'schema': {}}}",
                          LD_INVALID_ARGUMENT, "the value of its 'schema'");
    assert_schema_refused("{'schema': {'type': 'object'}, 'strict': true}", LD_INVALID_ARGUMENT,
                          "at '#/schema'");
    assert_schema_refused("{'type': 'object', 'function': {'name': 'f', 'parameters': {}}}",
                          LD_INVALID_ARGUMENT, "at '#/function/parameters'");
    assert_schema_refused("{'tools': [{'inputSchema': {'properties': {'schema': {}}}}]}",
                          LD_INVALID_ARGUMENT, "at '#/tools/0/inputSchema'");
    assert_schema_refused("{'format': {'type': 'object'}}", LD_INVALID_ARGUMENT, "at '#/format'");
}

static void a_map_of_properties_is_not_taken_for_a_schema(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{'city': {'type': 'string'}}", "{'type': 'object', 'properties': {'city': {...}"},
        {"{'name': 'str', 'age': 'int'}", "'properties': {'name': {'type': 'string'}"},
        {"{'name': 'string', 'type': 'string'}", "'properties': {'name': "},
        {"{'title': 'string', 'id': 'integer'}", "'properties': {'title': "},
        {"{'type': {'enum': [1]}, 'description': {'type': 'string'}}", "'properties': {'type': "},
        {"{'items': {'type': 'array'}, 'total': {'$ref': '#'}}", "'properties': {'total': "},
        {"{'schema': {'type': 'string'}, 'table': {'type': 'string'}}", "'properties': {'table': "},
        {"{'type': 'object', 'a': {'type': 'null'}, 'required': ['a']}", "'properties': {'a': "},
        {"{'type': 'object', 'columns': {'a': {'type': 'null'}}}", "did you mean 'properties'?"},
        {"{'additonalProperties': {'type': 'null'}}", "the keyword 'additionalProperties'"},
        {"{'tpye': 'object'}", "the keyword 'type'"},
        {"{'maxlenght': 3}", "did you mean 'maxLength'?"},
        {"{'name': 'Bob', 'age': 51}", "in place of an example"},
        {"{'$defs': {'a': {'type': 'null'}}}", "add a '$ref' to one, such as '#/$defs/a'"},
        {"{'properties': {'a': 'int'}}", "expected a schema, such as {'type': 'integer'}"},
        {"{'type': 'Boolean'}", "did you mean 'boolean'?"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        assert_schema_refused(cases[i][0], LD_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void other_keys_may_abstract_a_real_schema(void **state) {
    (void)state;
    assert_schema_judges("{'name': 'f', 'parameters': {}, 'type': 'null'}", "null", "1");
    assert_schema_judges("{'properties': {'a': false}, 'b': {'type': 'null'}}", "{'b': 1}",
                         "{'a': 1}");
    assert_schema_judges("{'type': 'object', 'name': 'Any object'}", "{}", "1");
    assert_schema_judges("{'type': 'string', 'title': 'string', 'format': 'string'}", "'a'", "1");
    assert_schema_judges("{'title': 'Any', 'default': {'type': 'null'}, 'x-a': {'type': 'null'}}",
                         "null, 1", "");
}

static void a_schema_without_values_is_refused(void **state) {
    (void)state;
    assert_schema_empty("false");
    assert_schema_empty("{'enum': []}");
    assert_schema_empty("{'oneOf': [true, {}]}");
    assert_schema_empty("{'type': 'integer', 'minimum': 0.1, 'maximum': 0.9}");
    assert_schema_empty("{'type': 'string', 'pattern': '^(ab)*$', 'minLength': 3, 'maxLength': 3}");
    assert_schema_empty(
        "{'type': 'array', 'items': {'type': 'boolean'}, 'uniqueItems': true, 'minItems': 3}");
    assert_schema_empty(
        "{'type': 'object', 'propertyNames': {'pattern': '^[ab]$'}, 'minProperties': 3}");
    assert_schema_empty("{'type': 'object', 'required': ['a', 'b'], 'maxProperties': 1}");
    assert_schema_empty("{'type': 'object', 'required': ['a'], 'additionalProperties': false}");
}

static void assert_blamed(const char *schema, const char *message) {
    assert_schema_refused(schema, LD_INVALID_ARGUMENT, message);
}

static void the_innermost_part_without_values_is_blamed(void **state) {
    (void)state;
    assert_blamed("{'type': 'object', 'required': ['s', 't'], 'additionalProperties': false,"
                  "'properties': {'o': false, 's': {}, 't': {'type': 'integer', 'minimum': 0,"
                  "'enum': ['1', '2']}}}",
                  "'t' at '#/properties/t': no value satisfies it, because of 'type' and 'enum'");
    assert_blamed("{'type': 'array', 'minItems': 1, 'items': {'$ref': '#/$defs/a'}, '$defs': {'a':"
                  "{'allOf': [{}, {'type': 'number', 'minimum': 2, 'maximum': 1}]}}}",
                  "'#/$defs/a/allOf/1': no value satisfies it, because of 'type', 'minimum' and "
                  "'maximum'");
    assert_blamed("{'type': 'object', 'properties': {'city': {}}, 'required': ['ctiy'],"
                  "'additionalProperties': false}",
                  "the schema: no value satisfies it, because 'required' has 'ctiy', which "
                  "'additionalProperties' forbids; did you mean 'city'?");
    assert_blamed("{'type': 'object', 'properties': {'next': {'$ref': '#'}}, 'required': ['next']}",
                  "the schema: no value satisfies it, because each must hold another");
    assert_blamed("{'type': 'string', 'enum': [1], 'properties': {'a': false}, 'required': ['a']}",
                  "the schema: no value satisfies it, because of 'type' and 'enum'");
}

/* The search reads parts that the verdict did not need. */
static void a_failed_search_for_the_blame_leaves_the_verdict(void **state) {
    (void)state;
    assert_blamed("{'type': 'object', 'required': ['a'], 'maxProperties': 0, 'properties': {'a':"
                  "{'$ref': '#/$defs/a'}}, '$defs': {'a': {'minimum': 'x'}}}",
                  "the schema: no value satisfies it");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_keyword_is_named_with_its_place),
        cmocka_unit_test(what_cannot_be_exact_is_refused),
        cmocka_unit_test(what_makes_no_difference_is_not_refused),
        cmocka_unit_test(a_wrapper_is_not_taken_for_its_schema),
        cmocka_unit_test(a_map_of_properties_is_not_taken_for_a_schema),
        cmocka_unit_test(other_keys_may_abstract_a_real_schema),
        cmocka_unit_test(a_schema_without_values_is_refused),
        cmocka_unit_test(the_innermost_part_without_values_is_blamed),
        cmocka_unit_test(a_failed_search_for_the_blame_leaves_the_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
