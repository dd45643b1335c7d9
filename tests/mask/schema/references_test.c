#include "tests/mask/schema/verdicts.h"

static void pointers_are_unescaped(void **state) {
    (void)state;
    assert_schema_judges("{'$ref': '#/$defs/a~1b~0%20c', '$defs': {'a/b~ c': {'const': 1}}}", "1",
                         "2");
    assert_schema_judges("{'items': {'$ref': '#/x/1/'}, 'x': [0, {'': {'const': 1}}]}", "[1]",
                         "[2]");
}

static void anchors_and_identifiers_name_subschemas(void **state) {
    (void)state;
    assert_schema_judges("{'$ref': '#a', '$defs': {'x': {'$anchor': 'a', 'const': 1}}}", "1", "2");
    assert_schema_judges(
        "{'$schema': 'http://json-schema.org/draft-04/schema#', 'items': {'$ref': '#a'}, "
        "'definitions': {'x': {'id': '#a', 'enum': [1]}}}",
        "[1]", "[2]");
    assert_schema_judges(
        "{'$id': 'http://example.com/a/b.json', '$ref': '../c/./d.json', '$defs': {'x': {'$id':"
        " '/c/d.json', 'const': 1}}}",
        "1", "2");
    assert_schema_judges(
        "{'$id': 'http://example.com', '$ref': 'http://example.com/x', '$defs': {'x': {'$id': "
        "'x', 'const': 1}}}",
        "1", "2");
    assert_schema_judges(
        "{'$id': 'urn:example:a', '$ref': 'urn:example:a#/$defs/x', '$defs': {'x': {'const': "
        "1}}}",
        "1", "2");
}

static void a_pointer_starts_at_its_own_resource(void **state) {
    (void)state;
    assert_schema_judges(
        "{'$ref': '#/$defs/x/items', '$defs': {'y': {'const': 2}, 'x': {'$id': 'x', 'items': "
        "{'$ref': '#/$defs/y'}, '$defs': {'y': {'const': 1}}}}}",
        "1", "2");
    assert_schema_judges(
        "{'items': {'id': 'label', '$ref': '#/$defs/y'}, '$defs': {'y': {'const': 1}}}", "[1]",
        "[2]");
}

static void a_pointer_that_misses_names_the_resource_where_it_started(void **state) {
    (void)state;
    assert_schema_refused("{'items': {'$id': 'item', '$ref': '#/$defs/a'}, '$defs': {'a': true}}",
                          LD_INVALID_ARGUMENT, "in the subschema with the identifier 'item'");
}

static void a_resource_of_draft_4_keeps_its_rules_in_a_later_document(void **state) {
    (void)state;
    assert_schema_judges(
        "{'$ref': 'old.json', '$defs': {'x': {'id': 'old.json', 'const': 0,"
        " '$schema': 'http://json-schema.org/draft-04/schema#',"
        " 'items': {'$ref': '#/definitions/a'}, 'definitions': {'a': {'enum': [1]}}}}}",
        "[1]", "[2]");
}

static void data_is_not_searched_for_anchors(void **state) {
    (void)state;
    assert_schema_refused("{'$ref': '#a', 'default': {'$anchor': 'a'}}", LD_INVALID_ARGUMENT,
                          "there is nothing at '#a'");
}

static void dynamic_references_work_where_their_target_is_certain(void **state) {
    (void)state;
    assert_schema_judges(
        "{'$dynamicAnchor': 'n', '$ref': 'list', 'maxItems': 1, '$defs': {'x': {'$id': 'list', "
        "'$dynamicAnchor': 'n', 'items': {'$dynamicRef': '#n'}}}}",
        "[[0]]", "[[0, 0]]");
    assert_schema_judges(
        "{'$schema': 'https://json-schema.org/draft/2019-09/schema', '$recursiveAnchor': true, "
        "'$ref': 'list', 'maxItems': 1, '$defs': {'x': {'$id': 'list', '$recursiveAnchor': "
        "true, 'items': {'$recursiveRef': '#'}}}}",
        "[[0]]", "[[0, 0]]");
    assert_schema_refused(
        "{'$ref': 'a', '$defs': {'a': {'$id': 'a', '$dynamicAnchor': 'n', 'items': "
        "{'$dynamicRef': '#n'}}, 'b': {'$id': 'b', '$dynamicAnchor': 'n'}}}",
        LD_UNSUPPORTED, "'$dynamicRef' at '#/$defs/a/items/$dynamicRef'");
}

static void recursion_goes_to_any_depth(void **state) {
    (void)state;
    assert_schema_judges("{'type': 'array', 'items': {'$ref': '#'}}", "[], [[[[]], []]]",
                         "[[[0]]]");
    assert_schema_judges("{'type': 'array', 'items': {'not': {'$ref': '#'}}}", "[], [0], [[[]]]",
                         "[[]], [[0]]");
    assert_schema_judges(
        "{'oneOf': [{'type': 'null'}, {'type': 'object', 'properties': {'a': {'$ref': '#'}}, "
        "'required': ['a']}]}",
        "{'a': {'a': null}}", "{'a': {}}");
}

static void what_can_only_recur_has_no_value(void **state) {
    (void)state;
    assert_schema_empty(
        "{'type': 'object', 'properties': {'a': {'$ref': '#'}}, 'required': ['a']}");
    assert_schema_empty("{'type': 'array', 'contains': {'$ref': '#'}}");
    assert_schema_empty(
        "{'type': 'object', 'additionalProperties': {'$ref': '#'}, 'minProperties': 1}");
    assert_schema_judges(
        "{'prefixItems': [true, {'$ref': '#/$defs/a'}], '$defs': {'a': {'type': 'array', "
        "'items': {'$ref': '#/$defs/a'}, 'minItems': 1}}}",
        "[0]", "[0, []]");
}

static void a_circle_in_place_is_refused(void **state) {
    (void)state;
    assert_schema_refused("{'$ref': '#'}", LD_INVALID_ARGUMENT,
                          "'$ref' at '#/$ref': it leads back to itself");
    assert_schema_refused(
        "{'$ref': '#/$defs/a', '$defs': {'a': {'anyOf': [{'$ref': '#/$defs/a'}, {'const': "
        "1}]}}}",
        LD_INVALID_ARGUMENT, "leads back to itself");
}

static void other_documents_are_refused(void **state) {
    (void)state;
    assert_schema_refused(
        "{'items': {'$ref': 'https://example.com/a.json#/b'}}", LD_UNSUPPORTED,
        "'$ref' at '#/items/$ref': 'https://example.com/a.json#/b' is in another document");
    assert_schema_refused("{'$ref': 'a.json'}", LD_UNSUPPORTED, "none is fetched");
    assert_schema_refused("{'$ref': '#/$defs/a'}", LD_INVALID_ARGUMENT,
                          "there is nothing at '#/$defs/a'");
    assert_schema_judges("{'minimum': 0, '$defs': {'unused': {'$ref': 'a.json', 'type': 5}}}", "1",
                         "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pointers_are_unescaped),
        cmocka_unit_test(anchors_and_identifiers_name_subschemas),
        cmocka_unit_test(a_pointer_starts_at_its_own_resource),
        cmocka_unit_test(a_pointer_that_misses_names_the_resource_where_it_started),
        cmocka_unit_test(a_resource_of_draft_4_keeps_its_rules_in_a_later_document),
        cmocka_unit_test(data_is_not_searched_for_anchors),
        cmocka_unit_test(dynamic_references_work_where_their_target_is_certain),
        cmocka_unit_test(recursion_goes_to_any_depth),
        cmocka_unit_test(what_can_only_recur_has_no_value),
        cmocka_unit_test(a_circle_in_place_is_refused),
        cmocka_unit_test(other_documents_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
