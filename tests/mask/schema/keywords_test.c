#include "tests/mask/schema/verdicts.h"

static void types_are_kept_apart(void **state) {
    (void)state;
    assert_schema_judges("true", "null, false, 1, 'a', [[]], {'a': {}}", "");
    assert_schema_judges("{'type': 'integer'}", "0, -3, 2.0, 1e30", "1.5, '1', null");
    assert_schema_judges("{'type': ['boolean', 'null']}", "true, false, null", "0, '', [], {}");
    assert_schema_judges("{'type': ['integer', 'number']}", "1, 1.5", "'1'");
    assert_schema_judges("{'minimum': 1, 'minLength': 1, 'minItems': 1, 'required': ['a']}",
                         "null, 1, 'a', [0], {'a': 0}", "0, '', [], {}");
}

static void constants_are_compared_by_value(void **state) {
    (void)state;
    assert_schema_judges(
        "{'const': {'a': [1, 'x'], 'b': null}}", "{'b': null, 'a': [1.0, 'x']}",
        "{'a': [1, 'x']}, {'a': ['x', 1], 'b': null}, {'a': [1, 'x'], 'b': null, 'c': 0}");
    assert_schema_judges("{'enum': [0, 'a\\u0000b', false, [], 1e2]}",
                         "-0.0, 'a\\u0000b', false, [], 100", "'a', true, null, {}, [0]");
    assert_schema_judges("{'const': 9007199254740993}", "9007199254740993", "9007199254740992");
    assert_schema_judges("{'type': 'string', 'enum': ['ab', 'abc', 1], 'maxLength': 2}", "'ab'",
                         "'abc', 1");
}

static void numbers_are_never_rounded(void **state) {
    (void)state;
    assert_schema_judges("{'minimum': 0.1, 'exclusiveMaximum': 0.3}", "0.1, 0.29999999999999999999",
                         "0.09999999999999999999, 0.3");
    assert_schema_judges("{'multipleOf': 0.01}", "19.99, 0, -0.07, 1e400", "0.001, 19.991");
    assert_schema_judges("{'type': 'integer', 'multipleOf': 1.5}", "3, -6", "1.5, 4");
    assert_schema_judges(
        "{'allOf': [{'multipleOf': 4}, {'multipleOf': 6}], 'not': {'multipleOf': 8}}", "12, 36",
        "8, 24, 6");
    assert_schema_judges("{'type': 'integer', 'not': {'enum': [3, 1, 2.5]}}", "0, 2, 4", "1, 3");
}

static void lengths_count_characters_beside_a_pattern(void **state) {
    (void)state;
    assert_schema_judges("{'minLength': 2, 'maxLength': 3}", "'é😊', 'abc'", "'😊', 'abcd'");
    assert_schema_judges("{'pattern': 'b+c', 'maxLength': 3}", "'abc', 'bcx'", "'ac', 'abbc'");
    assert_schema_judges("{'maxLength': 9007199254740991, 'minLength': 1.0}", "'a'", "''");
}

static void known_formats_are_asserted_and_others_are_annotations(void **state) {
    (void)state;
    assert_schema_judges("{'format': 'date', 'pattern': '^2024'}", "'2024-02-29', 5",
                         "'2024-02-30', '2023-01-01'");
    assert_schema_judges("{'type': 'string', 'not': {'format': 'ipv4'}}", "'1.2.3'", "'1.2.3.4'");
    assert_schema_judges(
        "{'format': 'colour', 'x-note': {'type': 5}, 'title': 1, 'default': {'$ref': 'no'}}",
        "'', 1", "");
}

static void arrays_have_tuples_and_counts(void **state) {
    (void)state;
    assert_schema_judges("{'items': {'type': 'null'}, 'minItems': 1, 'maxItems': 2}",
                         "[null], [null, null]", "[], [0], [null, null, null]");
    assert_schema_judges("{'prefixItems': [{'const': 1}, true], 'items': {'const': 3}}",
                         "[], [1], [1, 0, 3]", "[2], [1, 0, 0]");
    assert_schema_judges("{'items': [{'const': 1}], 'additionalItems': false}", "[], [1]",
                         "[1, 1], [2]");
    assert_schema_judges("{'items': {'const': 1}, 'additionalItems': false}", "[1, 1]", "[2]");
}

static void contains_requires_an_item(void **state) {
    (void)state;
    assert_schema_judges("{'contains': {'const': 1}}", "[1], [0, 1, 1]", "[], [0]");
    assert_schema_judges("{'prefixItems': [true], 'contains': {'const': 1}, 'maxItems': 2}",
                         "[1], [0, 1]", "[0, 0], [0, 0, 1]");
    assert_schema_judges(
        "{'allOf': [{'contains': {'minimum': 5}}, {'contains': {'multipleOf': 2}}]}", "[6], [5, 2]",
        "[5], [2]");
    assert_schema_judges(
        "{'contains': {'const': 1}, 'minContains': 2, 'maxContains': 3, 'maxItems': 6}",
        "[1, 1], [0, 1, 0, 1, 0, 1], 'a'", "[1], [0, 1, 0], [1, 1, 0, 1, 1]");
    assert_schema_judges("{'contains': {'const': 1}, 'minContains': 0}", "[], [0]", "");
    assert_schema_judges("{'contains': {'const': 1}, 'minContains': 0, 'maxContains': 0}",
                         "[], [0]", "[0, 1]");
}

static void a_pattern_for_local_times_overrules_the_format(void **state) {
    (void)state;
    assert_schema_judges("{'format': 'time', 'pattern': '^..:..$'}", "'12:30'", "'12:30:00Z'");
    assert_schema_judges("{'format': 'time', 'pattern': '^12'}", "'12:30:00Z'", "'12:30'");
}

static void unique_items_differ(void **state) {
    (void)state;
    assert_schema_judges("{'items': {'type': 'string'}, 'uniqueItems': true}", "['a', 'b']",
                         "['a', 'b', 'a']");
    assert_schema_judges("{'items': {'enum': [1, 2, null]}, 'uniqueItems': true, 'minItems': 3}",
                         "[null, 2, 1]", "[1, 1.0, 2]");
    assert_schema_judges("{'items': {'type': 'object'}, 'uniqueItems': true, 'maxItems': 1}",
                         "[{}]", "[{}, {}]");
    assert_schema_judges(
        "{'items': {'type': 'integer', 'minimum': -2.5, 'exclusiveMaximum': 10, 'multipleOf': 2}, "
        "'uniqueItems': true}",
        "[-2, 0, 8]", "[0, 0], [10], [-4], [1]");
    assert_schema_judges("{'items': {'type': 'integer'}, 'uniqueItems': true}", "[0, -1, 1, 10]",
                         "[12, 3, 12]");
    assert_schema_judges("{'items': {'type': 'object'}, 'uniqueItems': true}", "[{}, {'a': 1}]",
                         "[{}, {}]");
    assert_schema_judges("{'prefixItems': [true], 'uniqueItems': true}", "[1, 'a']", "['a', 'a']");
    assert_schema_judges("{'uniqueItems': false}", "[{}, {}]", "");
}

static void objects_have_named_patterned_and_other_keys(void **state) {
    (void)state;
    assert_schema_judges("{'properties': {'a': {'const': 1}, 'b': false}, 'required': ['c']}",
                         "{'c': 0}, {'a': 1, 'c': 0}", "{}, {'a': 2, 'c': 0}, {'b': 0, 'c': 0}");
    assert_schema_judges("{'required': ['a'], 'additionalProperties': {'type': 'null'}}",
                         "{'a': null, 'b': null}", "{'a': 0}");
    assert_schema_judges(
        "{'properties': {'ab': {'maximum': 5}}, 'patternProperties': {'^a': {'minimum': 2}, "
        "'b$': {'multipleOf': 2}}, 'additionalProperties': false}",
        "{'ab': 4, 'a': 3, 'b': 0, 'axb': 6}", "{'ab': 3}, {'ab': 6}, {'axb': 0}, {'c': 2}");
    assert_schema_judges("{'propertyNames': {'maxLength': 1}, 'properties': {'ab': true}}",
                         "{'a': 0}", "{'ab': 0}");
    assert_schema_judges("{'propertyNames': {'$ref': '#'}, 'pattern': '^a'}", "{'ab': 0}",
                         "{'b': 0}");
    assert_schema_judges("{'minProperties': 1, 'maxProperties': 2}", "{'a': 0}, {'a': 0, 'b': 0}",
                         "{}, {'a': 0, 'b': 0, 'c': 0}");
}

static void dependencies_apply_where_their_key_is(void **state) {
    (void)state;
    assert_schema_judges("{'dependencies': {'a': ['b'], 'c': {'maxProperties': 1}}}",
                         "{'b': 0}, {'a': 0, 'b': 0}, {'c': 0}, 1", "{'a': 0}, {'c': 0, 'd': 0}");
    assert_schema_judges("{'dependentRequired': {'a': ['b']}, 'dependentSchemas': {'b': false}}",
                         "{}, []", "{'a': 0}, {'a': 0, 'b': 0}");
}

static void one_of_is_exact_where_branches_overlap(void **state) {
    (void)state;
    assert_schema_judges("{'oneOf': [{'type': 'integer'}, {'minimum': 2}]}", "1, 2.5, 'a'",
                         "3, 1.5");
    assert_schema_judges("{'oneOf': [{'required': ['a']}, {'required': ['b']}]}",
                         "{'a': 0}, {'b': 0}", "{}, {'a': 0, 'b': 0}, 1");
    assert_schema_judges("{'oneOf': [{'items': {'type': 'null'}}, {'items': {'type': 'string'}}]}",
                         "[null], ['']", "[], [null, '']");
    assert_schema_judges(
        "{'oneOf': [{'properties': {'a': true}, 'additionalProperties': false}, {'required': "
        "['a']}]}",
        "{}, {'a': 0, 'b': 0}", "{'a': 0}, {'b': 0}");
    assert_schema_judges("{'not': {'oneOf': [{'minimum': 1}, {'minimum': 2}]}}", "0, 2", "1");
}

static void not_reaches_inside_values(void **state) {
    (void)state;
    assert_schema_judges("{'not': {'properties': {'a': {'type': 'string'}}}}", "{'a': 1}",
                         "{}, {'a': ''}, 1");
    assert_schema_judges("{'not': {'items': {'type': 'null'}}}", "[null, 0]", "[], [null]");
    assert_schema_judges("{'not': {'contains': {'const': 1}}}", "[], [0]", "[0, 1]");
    assert_schema_judges(
        "{'not': {'propertyNames': {'not': {'pattern': '^[ab]$'}}}, 'maxProperties': 1}",
        "{'b': 0}", "{'c': 0}, {}");
}

static void conditions_choose_a_branch(void **state) {
    (void)state;
    assert_schema_judges(
        "{'if': {'minimum': 0}, 'then': {'multipleOf': 2}, 'else': {'multipleOf': 3}}", "2, -3",
        "3, -2");
    assert_schema_judges("{'if': {'const': 1}, 'else': false}", "1", "2");
    assert_schema_judges("{'then': false, 'else': false}", "1", "");
}

static void unevaluated_keywords_see_the_branches_that_hold(void **state) {
    (void)state;
    assert_schema_judges("{'allOf': [{'properties': {'a': true}}], 'unevaluatedProperties': false}",
                         "{'a': 0}", "{'b': 0}");
    assert_schema_judges(
        "{'anyOf': [{'properties': {'a': {'const': 1}}}, {'properties': {'b': {'const': 1}}}], "
        "'unevaluatedProperties': false}",
        "{'a': 1, 'b': 1}, {'a': 1}", "{'a': 1, 'b': 2}");
    assert_schema_judges(
        "{'if': {'prefixItems': [{'const': 1}]}, 'contains': {'const': 2}, 'unevaluatedItems': "
        "false}",
        "[1, 2], [2, 2]", "[3, 2], [2, 1]");
}

static void each_draft_has_its_own_keywords(void **state) {
    (void)state;
    assert_schema_judges("{'$schema': 'http://json-schema.org/draft-04/schema#', 'maximum': 3, "
                         "'exclusiveMaximum': true, 'const': 0}",
                         "2.5", "3");
    assert_schema_judges(
        "{'$schema': 'http://json-schema.org/draft-07/schema#', 'prefixItems': [false], "
        "'dependentRequired': {'a': ['b']}}",
        "[0], {'a': 0}", "");
    assert_schema_judges(
        "{'$schema': 'http://json-schema.org/draft-07/schema#', '$ref': '#/definitions/a', "
        "'maximum': 1, 'definitions': {'a': {'minimum': 0}}}",
        "2", "-1");
    assert_schema_judges(
        "{'$ref': '#/definitions/a', 'maximum': 1, 'definitions': {'a': {'minimum': 0}}}", "1",
        "2, -1");
    assert_schema_judges(
        "{'$schema': 'https://example.com/mine', 'minimum': 3, 'exclusiveMinimum': true}", "4",
        "3");
}

static void what_schema_libraries_emit_works(void **state) {
    (void)state;
    assert_schema_judges(
        "{'$defs': {'Cat': {'properties': {'kind': {'const': 'cat', 'title': 'Kind', 'type': "
        "'string'}}, 'required': ['kind'], 'type': 'object'}, 'Dog': {'properties': {'kind': "
        "{'const': 'dog', 'type': 'string'}, 'age': {'anyOf': [{'exclusiveMinimum': 0, 'type': "
        "'integer'}, {'type': 'null'}], 'default': null}}, 'required': ['kind'], 'type': "
        "'object'}}, 'discriminator': {'propertyName': 'kind'}, 'oneOf': [{'$ref': "
        "'#/$defs/Cat'}, {'$ref': '#/$defs/Dog'}]}",
        "{'kind': 'cat'}, {'kind': 'dog', 'age': null}", "{'kind': 'dog', 'age': 0}, {}");
    assert_schema_judges(
        "{'$schema': 'http://json-schema.org/draft-07/schema#', 'type': 'object', 'properties':"
        " {'a': {'anyOf': [{'not': {}}, {'type': 'string'}]}, 'b': {'$ref': '#/properties/a'}},"
        " 'additionalProperties': false}",
        "{'a': '', 'b': ''}, {}", "{'b': 1}, {'c': ''}");
    assert_schema_judges(
        "{'type': 'object', 'properties': {'unit': {'type': ['string', 'null'], 'enum': ['C', "
        "'F', null]}}, 'required': ['unit'], 'additionalProperties': false, 'strict': true}",
        "{'unit': null}, {'unit': 'C'}", "{}, {'unit': 'K'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_kept_apart),
        cmocka_unit_test(constants_are_compared_by_value),
        cmocka_unit_test(numbers_are_never_rounded),
        cmocka_unit_test(lengths_count_characters_beside_a_pattern),
        cmocka_unit_test(known_formats_are_asserted_and_others_are_annotations),
        cmocka_unit_test(arrays_have_tuples_and_counts),
        cmocka_unit_test(contains_requires_an_item),
        cmocka_unit_test(a_pattern_for_local_times_overrules_the_format),
        cmocka_unit_test(unique_items_differ),
        cmocka_unit_test(objects_have_named_patterned_and_other_keys),
        cmocka_unit_test(dependencies_apply_where_their_key_is),
        cmocka_unit_test(one_of_is_exact_where_branches_overlap),
        cmocka_unit_test(not_reaches_inside_values),
        cmocka_unit_test(conditions_choose_a_branch),
        cmocka_unit_test(unevaluated_keywords_see_the_branches_that_hold),
        cmocka_unit_test(each_draft_has_its_own_keywords),
        cmocka_unit_test(what_schema_libraries_emit_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
