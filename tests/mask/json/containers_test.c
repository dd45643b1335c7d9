/* Keys, items, whitespace, and unions whose branches are read side by side. */
#include "tests/mask/json/samples.h"

static const char person[] =
    "{'type':'object','properties':{'id':{'type':'integer'},'name':{'type':'string'},"
    "'age':{'type':'null'}},'required':['name']}";

static void keys_keep_the_schemas_order(void **state) {
    ASSERT_TEXTS(state, person, SCHEMA_ORDER, "{'id':1,'name':'a','age':null}", "{'name':''}",
                 "{'name':'','x':1,'ids':2}", "{^}", "{'^a", "{'name':'','id^'",
                 "{'name':'','x':1,'age^'");
}

static void optional_keys_come_anywhere_among_the_required(void **state) {
    ASSERT_TEXTS(state, person, DEFAULT_STYLE, "{'age':null,'x':1,'name':'a','id':1}", "{'id':1^}",
                 "{'age':null,'age^'");
    ASSERT_TEXTS(state, "{'properties':{'a':{},'b':{},'c':{}},'required':['c','a']}", DEFAULT_STYLE,
                 "{'b':1,'a':1,'c':1}", "{'a':1,'c':1,'b':1}", "{'c^'", "{'b':1,'c^'");
    ASSERT_TEXTS(state, "{'allOf':[{'properties':{'a':{},'b':{}}},{'required':['a','b']}]}",
                 DEFAULT_STYLE, "{'a':1,'b':1}", "{'b^'");
}

static void a_key_that_only_a_condition_requires_comes_anywhere(void **state) {
    ASSERT_TEXTS(state, "{'properties':{'a':{},'b':{}},'dependentRequired':{'a':['b']}}",
                 DEFAULT_STYLE, "{'b':1,'a':1}", "{'a':1,'b':1}", "{'a':1^}");
    ASSERT_TEXTS(state,
                 "{'properties':{'a':{},'b':{},'c':{}},'required':['a'],'oneOf':[{'required':['b']}"
                 ",{'required':['c']}]}",
                 DEFAULT_STYLE, "{'c':1,'a':1}", "{'c':1,'b^'");
}

#define CONTACT                                                                                    \
    "'properties':{'name':{'const':1},'phone':{'const':2},'note':{'const':3},'n':false,"           \
    "'telephone':false,'tel':false,'notes':false},'required':['name','phone']"
#define ALIASES "'x-logitd-aliases':{'n':'name','telephone':'phone','tel':'phone','notes':'note'}"

static void a_property_comes_once_under_any_of_its_aliases(void **state) {
    const char *contact = "{" CONTACT "," ALIASES "}";
    ASSERT_TEXTS(state, contact, DEFAULT_STYLE, "{'name':1,'phone':2}", "{'n':1,'telephone':2}",
                 "{'notes':3,'name':1,'x':0,'tel':2}", "{'tel^'", "{'n':^2", "{'n':1,'name^'",
                 "{'n':1^}", "{'n':1,'tel':2,'telephone^'", "{'notes':3,'note^'");
    ASSERT_TEXTS(state, contact, CLOSED, "{'n':1,'tel':2,'notes':3}", "{'n':1,'tel':2,'note':3^,");
    ASSERT_TEXTS(state, contact, ANY_ORDER, "{'tel':2,'n':1}", "{'tel':2,'phone^'");
    ASSERT_TEXTS(state, contact, SCHEMA_ORDER, "{'n':1,'tel':2,'notes':3}", "{'n':1,'^n");
}

static void other_keywords_judge_an_alias_as_its_property(void **state) {
    ASSERT_TEXTS(state, "{'allOf':[{'required':['note']},{" CONTACT "," ALIASES "}]}", ANY_ORDER,
                 "{'n':1,'tel':2,'notes':3}", "{'n':1,'tel':2^}");
    ASSERT_TEXTS(state, "{" CONTACT "," ALIASES ",'not':{'required':['note']}}", DEFAULT_STYLE,
                 "{'n':1,'tel':2}", "{'notes^'");
    ASSERT_TEXTS(state, "{'anyOf':[{" CONTACT "},{" CONTACT "," ALIASES "}]}", DEFAULT_STYLE,
                 "{'n':1,'tel':2}");
}

static void an_alias_is_a_forbidden_property_that_names_another(void **state) {
    static const char *const schemas[] = {
        "{'properties':{'a':{}},'x-logitd-aliases':{'b':'a'}}",
        "{'properties':{'a':{},'b':{}},'x-logitd-aliases':{'b':'a'}}",
        "{'properties':{'b':false},'x-logitd-aliases':{'b':'a'}}",
    };
    for (size_t i = 0; i < sizeof schemas / sizeof *schemas; i++) {
        struct json_text schema = json_text(schemas[i]);
        struct ld_constraint_source source = json_source(&schema, DEFAULT_STYLE);
        assert_refused(*state, &source, LD_INVALID_ARGUMENT,
                       "give its alias \"b\" the schema false");
    }
    ASSERT_TEXTS(state, "{'properties':{'a':false,'b':false},'x-logitd-aliases':{'a':'b','b':'a'}}",
                 DEFAULT_STYLE, "{'a^'", "{'b^'");
}

#define ADDRESS "'properties':{'land':{'enum':['US','CA']},'zip':{}},'required':['land']"
#define IF_US "'if':{'properties':{'land':{'const':'US'}}}"
#define ZIP "{'required':['zip'],'properties':{'zip':{'type':'integer'}}}"
#define ZIP_BY_NAME "{'$ref':'#/$defs/zip'}"
#define DEFINITIONS "'$defs':{'zip':" ZIP "}"

static void a_key_that_a_branch_restates_still_comes_anywhere(void **state) {
    static const char *const schemas[] = {
        "{" ADDRESS "," IF_US ",'then':" ZIP "}",
        "{" ADDRESS "," IF_US ",'then':" ZIP_BY_NAME "," DEFINITIONS "}",
        "{" ADDRESS ",'allOf':[{" IF_US ",'then':" ZIP "}]}",
        "{" ADDRESS ",'if':{'properties':{'land':{'const':'CA'}}},'else':" ZIP "}",
        "{" ADDRESS ",'if':" ZIP ",'else':{'properties':{'land':{'const':'CA'}}}}",
        "{" ADDRESS ",'if':" ZIP ",'else':{'required':['x']},'unevaluatedProperties':false}",
        "{" ADDRESS ",'dependentSchemas':{'land':" ZIP "}}",
        "{" ADDRESS ",'dependencies':{'land':" ZIP_BY_NAME "}," DEFINITIONS "}",
        "{" ADDRESS ",'anyOf':[" ZIP ",{'required':['x']}]}",
        "{" ADDRESS ",'oneOf':[" ZIP_BY_NAME ",{'required':['x']}]," DEFINITIONS "}",
        "{'allOf':[{'anyOf':[" ZIP_BY_NAME ",{'required':['x']}]},{" ADDRESS "}]," DEFINITIONS "}",
        "{'allOf':[{" ADDRESS "},{'oneOf':[" ZIP ",{'required':['x']}]}]}",
        /* Only the condition lists the key. */
        "{'properties':{'land':{}},'required':['land']," IF_US ",'then':" ZIP "}",
        "{'properties':{'land':{}},'required':['land']," IF_US ",'then':" ZIP_BY_NAME
        "," DEFINITIONS "}",
    };
    for (size_t i = 0; i < sizeof schemas / sizeof *schemas; i++) {
        ASSERT_TEXTS(state, schemas[i], DEFAULT_STYLE, "{'zip':1,'land':'US'}",
                     "{'land':'US','zip':1}", "{'land':'US'^}");
    }
}

static void so_does_one_that_it_restates_further_inside(void **state) {
    static const char *const schemas[] = {
        "{'properties':{'to':{" ADDRESS "}},'dependentSchemas':{'to':{'properties':{'to':" ZIP
        "}}}}",
        "{'properties':{'to':{" ADDRESS "}},'anyOf':[{'properties':{'to':" ZIP_BY_NAME
        "}},{'required':['x']}]," DEFINITIONS "}",
    };
    for (size_t i = 0; i < sizeof schemas / sizeof *schemas; i++) {
        ASSERT_TEXTS(state, schemas[i], DEFAULT_STYLE, "{'to':{'zip':1,'land':'US'}}",
                     "{'to':{'land':'US','zip':1}}");
    }
}

static void other_required_keys_keep_their_order_beside_branches(void **state) {
    ASSERT_TEXTS(state, "{" ADDRESS ",'allOf':[" ZIP "]}", DEFAULT_STYLE, "{'zip^'");
    ASSERT_TEXTS(state,
                 "{'properties':{'a':{},'b':{}},'required':['a','b'],'dependentSchemas':{'a':{"
                 "'properties':{'b':{}},'required':['b']}}}",
                 DEFAULT_STYLE, "{'a':1,'b':1}", "{'b^'");
    ASSERT_TEXTS(state,
                 "{'properties':{'x':{}},'anyOf':[{'type':'null'},{'properties':{'a':{},'b':{}},"
                 "'required':['a','b']}]}",
                 DEFAULT_STYLE, "{'a':1,'x':1,'b':1}", "{'b^'");
}

static void closing_drops_only_the_keys_that_the_schema_is_silent_on(void **state) {
    ASSERT_TEXTS(state, person, CLOSED, "{'age':null,'name':''}", "{'^x", "{'id^s");
    ASSERT_TEXTS(state, "{'allOf':[{'properties':{'a':{}}},{'properties':{'b':{}}}]}", CLOSED,
                 "{'a':{'x':1},'b':1}", "{'^c");
    ASSERT_TEXTS(state, "{'anyOf':[{'properties':{'a':{}}},{'properties':{'a':{},'b':{}}}]}",
                 CLOSED, "{'a':1,'b':1}", "{'^c");
    ASSERT_TEXTS(state, "{'properties':{'a':{}},'additionalProperties':true}", CLOSED, "{'x':1}");
    ASSERT_TEXTS(state, "{'properties':{'a':{}},'patternProperties':{'^x':{'type':'null'}}}",
                 CLOSED, "{'x1':null}", "{'^y");
    ASSERT_TEXTS(state, "{'properties':{'a':{}},'minProperties':2}", CLOSED, "{'a':1,'x':1}");
}

static void keys_may_take_any_order(void **state) {
    ASSERT_TEXTS(state, person, ANY_ORDER, "{'x':[],'age':null,'name':'a','id':1}", "{'id':1^}",
                 "{'id':^'", "{'id':1,'id^'");
}

static void no_key_repeats_however_spelt(void **state) {
    ASSERT_TEXTS(state, "{}", ANY_ORDER, "{'a':1,'aa':{'a':1},'':2}", "{'a':1,'a^'",
                 "{'a':1,'\\u0061^'", "{'':1,'^'", "{'é':1,'b':2,'\\u00e9^'");
}

static void a_comma_needs_a_key_to_be_left(void **state) {
    ASSERT_TEXTS(state, "{'properties':{'a':{},'b':false},'additionalProperties':false}", ANY_ORDER,
                 "{'a':1}", "{'a':1^,", "{'^b");
    ASSERT_TEXTS(state, "{'propertyNames':{'pattern':'^[ab]x$'}}", ANY_ORDER, "{'bx':1,'ax':2}",
                 "{'ax':1,'^a", "{'ax':1,'bx':2^,");
}

static void counts_leave_room_for_required_keys(void **state) {
    ASSERT_TEXTS(state, "{'required':['a'],'minProperties':2,'maxProperties':2}", ANY_ORDER,
                 "{'x':1,'a':2}", "{'x':1,'^y", "{'a':1^}", "{'a':1,'x':2^,");
    ASSERT_TEXTS(state,
                 "{'properties':{'a':{},'b':{},'c':{}},'additionalProperties':false,"
                 "'minProperties':2}",
                 SCHEMA_ORDER, "{'b':1,'c':2}", "{'^c");
}

static void patterns_choose_a_keys_value(void **state) {
    ASSERT_TEXTS(state,
                 "{'patternProperties':{'^a':{'type':'integer'},'b$':{'minimum':5}},"
                 "'additionalProperties':{'type':'null'}}",
                 SCHEMA_ORDER, "{'ab':5,'a':-1,'b':'','x':null}", "{'ab':^-", "{'x':^1");
}

static void tuples_and_counts_hold(void **state) {
    ASSERT_TEXTS(state,
                 "{'prefixItems':[{'type':'null'}],'items':{'type':'integer'},'minItems':2,"
                 "'maxItems':3}",
                 SCHEMA_ORDER, "[null,1]", "[null,1,2]", "[^]", "[^1", "[null^]", "[null,1,^]",
                 "[null,1,2^,");
    ASSERT_TEXTS(state, "{'maxItems':0}", SCHEMA_ORDER, "[ ]", "[^1");
}

static void the_last_item_must_supply_what_is_missing(void **state) {
    ASSERT_TEXTS(state, "{'contains':{'const':1},'maxItems':2}", SCHEMA_ORDER, "[1,'a']", "['a',1]",
                 "[2^]", "[2,^2");
}

static void unique_items_do_not_repeat(void **state) {
    ASSERT_TEXTS(state, "{'items':{'type':'string'},'uniqueItems':true}", SCHEMA_ORDER,
                 "['a','ab','']", "['a','b','\\u0061^'");
    ASSERT_TEXTS(state, "{'items':{'enum':['a',1,null]},'uniqueItems':true}", SCHEMA_ORDER,
                 "[null,'a',1]", "[1,^1", "['a',^'", "[null,'a',1^,");
}

static void branches_part_at_the_first_difference(void **state) {
    ASSERT_TEXTS(state,
                 "{'type':'object','required':['k','v'],'oneOf':["
                 "{'properties':{'k':{'const':'a'},'v':{'type':'integer'}}},"
                 "{'properties':{'k':{'const':'b'},'v':{'type':'string'}}}]}",
                 ANY_ORDER, "{'v':'x','k':'b'}", "{'k':'a','v':1}", "{'v':1,'k':'^b",
                 "{'k':'a','v':^'");
    ASSERT_TEXTS(state, "{'type':'integer','oneOf':[{'maximum':20},{'minimum':10}]}", SCHEMA_ORDER,
                 "9", "21", "15~", "150");
}

static void whitespace_stays_inside_the_root(void **state) {
    ASSERT_TEXTS(state, "{}", SCHEMA_ORDER, "{ 'a'\t:\r\n[ 1 , { } ] }", "^ ", "{}^\n", "1^ ");
    ASSERT_TEXTS(state, "{}", COMPACT, "{'a':[1,' ']}", "{^ ", "{'a'^ ", "{'a':^ ", "[1^\n",
                 "[1,^ ");
}

static size_t room_after(const struct fixture *fixture, struct ld_json_style style,
                         const char *text, const char *blank) {
    struct ld_matcher *matcher = json_matcher_after(fixture, "{}", style, text);
    size_t room = 0;
    while (room < 2000 && mask_has(mask_of(matcher), fixture_token(fixture, blank))) {
        assert_true(fixture_feed(fixture, matcher, ld_bytes_of(blank)));
        room += strlen(blank);
    }
    assert_mask_is_exact(fixture, matcher);
    ld_matcher_free(matcher);
    return room;
}

static void a_run_of_whitespace_is_bounded_across_tokens(void **state) {
    assert_int_equal(room_after(*state, NARROW, "{", "\n"), 20);
    assert_int_equal(room_after(*state, NARROW, "{'a':1", "\n\n"), 20);
    assert_int_equal(room_after(*state, NARROW, "{'a':[ ", "    "), 20);
    assert_int_equal(room_after(*state, DEFAULT_STYLE, "{'a':[", " "), 48);
    char deep[101] = {0};
    assert_int_equal(room_after(*state, NARROW, memset(deep, '[', 100), " "), 256);
    assert_int_equal(room_after(*state, DEFAULT_STYLE, deep, " "), 1024);
}

static void assert_forced(const struct fixture *fixture, const char *text, const char *expected) {
    struct ld_matcher *matcher = json_matcher_after(
        fixture, person, (struct ld_json_style){LD_KEY_ORDER_SCHEMA, .compact = true}, text);
    char forced[32] = {0};
    size_t size;
    struct ld_error error;
    assert_true(
        ld_matcher_forced_text(matcher, (uint8_t *)forced, sizeof forced - 1, &size, &error));
    forced[size] = '\0';
    assert_string_equal(forced, json_text(expected).data);
    ld_matcher_free(matcher);
}

static void required_keys_are_forced(void **state) {
    assert_forced(*state, "", "{'");
    assert_forced(*state, "{'id':1,", "'name':'");
    assert_forced(*state, "{'name':'", "");
}

static void nesting_past_the_limit_is_an_error(void **state) {
    struct ld_matcher *matcher = json_matcher_after(*state, "{}", SCHEMA_ORDER, "");
    struct ld_error error;
    size_t depth = 0;
    while (depth < 20000 && ld_matcher_accept(matcher, '[', &error)) {
        depth++;
    }
    assert_int_equal(depth, 10000);
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    assert_non_null(strstr(error.message, "10000 levels"));
    assert_true(ld_matcher_accept(matcher, ']', &error));
    ld_matcher_free(matcher);
}

static void recursive_branches_do_not_multiply(void **state) {
    struct ld_matcher *matcher =
        json_matcher_after(*state,
                           "{'anyOf':[{'type':'array','items':{'$ref':'#'},'maxItems':2},"
                           "{'type':'array','items':{'$ref':'#'},'minItems':1}]}",
                           SCHEMA_ORDER, "");
    for (size_t i = 0; i < 400; i++) {
        assert_true(fixture_feed(*state, matcher, ld_bytes_of(i < 200 ? "[" : "]")));
    }
    assert_true(ld_matcher_is_match(matcher));
    ld_matcher_free(matcher);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_the_schemas_order),
        cmocka_unit_test(optional_keys_come_anywhere_among_the_required),
        cmocka_unit_test(a_key_that_only_a_condition_requires_comes_anywhere),
        cmocka_unit_test(a_property_comes_once_under_any_of_its_aliases),
        cmocka_unit_test(other_keywords_judge_an_alias_as_its_property),
        cmocka_unit_test(an_alias_is_a_forbidden_property_that_names_another),
        cmocka_unit_test(a_key_that_a_branch_restates_still_comes_anywhere),
        cmocka_unit_test(so_does_one_that_it_restates_further_inside),
        cmocka_unit_test(other_required_keys_keep_their_order_beside_branches),
        cmocka_unit_test(closing_drops_only_the_keys_that_the_schema_is_silent_on),
        cmocka_unit_test(keys_may_take_any_order),
        cmocka_unit_test(no_key_repeats_however_spelt),
        cmocka_unit_test(a_comma_needs_a_key_to_be_left),
        cmocka_unit_test(counts_leave_room_for_required_keys),
        cmocka_unit_test(patterns_choose_a_keys_value),
        cmocka_unit_test(tuples_and_counts_hold),
        cmocka_unit_test(the_last_item_must_supply_what_is_missing),
        cmocka_unit_test(unique_items_do_not_repeat),
        cmocka_unit_test(branches_part_at_the_first_difference),
        cmocka_unit_test(whitespace_stays_inside_the_root),
        cmocka_unit_test(a_run_of_whitespace_is_bounded_across_tokens),
        cmocka_unit_test(required_keys_are_forced),
        cmocka_unit_test(nesting_past_the_limit_is_an_error),
        cmocka_unit_test(recursive_branches_do_not_multiply),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
