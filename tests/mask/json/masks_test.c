/* Random walks, with each mask compared with stepping through every token. */
#include <yajl/yajl_parse.h>

#include "base/array.h"
#include "tests/mask/json/samples.h"

/* Their names are short and made of the sample vocabulary's letters, so that tokens cross them. */
static const char *const schemas[] = {
    "{}",
    "{'type':'object','additionalProperties':{'type':'integer'}}",
    "{'type':'object','properties':{'a':{'type':'string'},'ab':{'type':'number'},'é':{},'':{}},"
    "'required':['ab']}",
    "{'type':'object','properties':{'a':{'const':1},'b':{'$ref':'#'},'c':false},"
    "'additionalProperties':false}",
    "{'type':'object','propertyNames':{'pattern':'^[ab]{0,2}$'},'minProperties':3,"
    "'additionalProperties':{'const':0}}",
    "{'type':'object','propertyNames':{'maxLength':2},'properties':{'a':{'type':'null'}},"
    "'additionalProperties':{'const':''}}",
    "{'type':'object','patternProperties':{'^a':{'type':'integer'},'b':{'maximum':5}},"
    "'properties':{'ab':{},'x':{}},'additionalProperties':false}",
    "{'type':'object','not':{'additionalProperties':{'type':'string'}}}",
    "{'type':'array','items':{'type':'string','maxLength':1},'uniqueItems':true,'minItems':3}",
    "{'type':'array','items':{'type':'string'},'uniqueItems':true}",
    "{'type':'array','items':{'enum':['a','ab','\\'',1,10,true]},'uniqueItems':true}",
    "{'type':'array','items':{'type':'string','minLength':2,'maxLength':25}}",
    "{'type':'array','items':{'type':'string','pattern':'^[^a]*$'}}",
    "{'type':'array','items':{'type':'string','pattern':'^[a-c0-9]+$','maxLength':6}}",
    "{'type':'array','items':{'type':'string','pattern':'ab|\\'$','minLength':3}}",
    "{'type':'array','items':{'type':'string','pattern':'^.{2,30}$'}}",
    "{'type':'array','items':{'type':'string','pattern':'^[a-z]*abc$','maxLength':6}}",
    "{'type':'array','items':{'type':'string','pattern':'^(..)*$','minLength':3,'maxLength':5}}",
    "{'type':'array','items':{'type':'string','pattern':'^\\\\S+ \\\\w+$'}}",
    "{'type':'array','items':{'anyOf':[{'type':'string','format':'date'},"
    "{'type':'string','format':'uri'},{'const':'a'}]}}",
    "{'type':'array','items':{'type':'number','minimum':-1.5,'exclusiveMaximum':105}}",
    "{'type':'array','items':{'type':'number','oneOf':[{'multipleOf':0.5},{'multipleOf':3}]}}",
    "{'type':'array','anyOf':[{'items':{'type':'number'},'uniqueItems':true},"
    "{'items':{'type':'integer','maximum':9}}]}",
    "{'type':'array','items':{'type':'string','not':{'enum':['a','ab','the']},'maxLength':3}}",
    "{'type':'object','patternProperties':{'^ab?$':false,'^[0-9]+$':{'type':'null'}}}",
    "{'type':'array','items':{'type':'string','maxLength':4,'anyOf':[{'pattern':'a$'},"
    "{'pattern':'^b'},{'pattern':'é'},{'pattern':'0'},{'pattern':'x.'},{'pattern':'^c+$','"
    "minLength':2}]}}",
    "{'type':'array','uniqueItems':true,'items':{'anyOf':[{'enum':[0,1]},"
    "{'type':'integer','minimum':10}]}}",
    "{'type':'array','items':{'type':'integer','minimum':0,'multipleOf':3}}",
    "{'type':'array','contains':{'type':'null'},'maxItems':3}",
    "{'type':'object','oneOf':[{'required':['a']},{'required':['b']}],"
    "'additionalProperties':{'type':'integer'}}",
};

static void assert_is_json(const struct wandering *path) {
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    assert_int_equal(yajl_parse(parser, path->text, path->size), yajl_status_ok);
    assert_int_equal(yajl_complete_parse(parser), yajl_status_ok);
    yajl_free(parser);
}

static void wander_through_all(const struct fixture *fixture, uint64_t first_seed, uint64_t seeds) {
    size_t finished = 0;
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        struct json_text schema = json_text(schemas[i]);
        for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
            struct ld_constraint_source source =
                json_source(&schema, (struct ld_json_style){(enum ld_key_order)(seed % 3),
                                                            .compact = seed % 4 >= 2});
            struct wandering path = fixture_wander(fixture, &source, seed * 100 + i, 60);
            if (path.is_match) {
                assert_is_json(&path);
                finished++;
            }
        }
    }
    assert_true(finished >= LD_COUNT_OF(schemas) * seeds / 8);
}

static void masks_are_exact_cold_and_warm(void **state) {
    wander_through_all(*state, 0, 12);
    wander_through_all(*state, 0, 4);
}

static void masks_are_exact_in_a_full_cache(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.cache_memory = 96 << 10;
    struct fixture fixture = fixture_open(NULL, &limits);
    wander_through_all(&fixture, 100, 4);
    fixture_close(&fixture);
}

static void a_dot_and_a_non_space_leave_out_wide_spaces(void **state) {
    (void)state;
    static const char *const pieces[] = {"\"",       "a",         "aé",      "a\u2028", "\u2028",
                                         "a\u3000b", "a\xE2\x80", "aaa\xE2", NULL};
    static const char *const patterns[] = {"{'pattern':'^.*$'}", "{'pattern':'^\\\\S+$'}",
                                           "{'pattern':'^.{0,3}\u2028$'}",
                                           "{'pattern':'^.*\u2028$','maxLength':4}", "{}"};
    struct fixture fixture = fixture_open(vocabulary_of(pieces), NULL);
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        struct ld_matcher *matcher = json_matcher_after(&fixture, patterns[i], ANY_ORDER, "'");
        assert_mask_is_exact(&fixture, matcher);
        ld_matcher_free(matcher);
    }
    fixture_close(&fixture);
}

static void one_token_cannot_repeat_a_name(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "{", "[", "\"", "a", "a\":1,\"a\"", "a\":1,\"b\"", "\"a\",\"a\"", "\"a\",\"b\"", NULL};
    struct fixture fixture = fixture_open(vocabulary_of(pieces), NULL);
    struct ld_matcher *object = json_matcher_after(&fixture, "{}", ANY_ORDER, "{'");
    assert_false(mask_has(mask_of(object), fixture_token(&fixture, pieces[4])));
    assert_true(mask_has(mask_of(object), fixture_token(&fixture, pieces[5])));
    struct ld_matcher *array = json_matcher_after(
        &fixture, "{'items':{'type':'string'},'uniqueItems':true}", ANY_ORDER, "[");
    assert_false(mask_has(mask_of(array), fixture_token(&fixture, pieces[6])));
    assert_true(mask_has(mask_of(array), fixture_token(&fixture, pieces[7])));
    ld_matcher_free(object);
    ld_matcher_free(array);
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_exact_cold_and_warm),
        cmocka_unit_test(masks_are_exact_in_a_full_cache),
        cmocka_unit_test(a_dot_and_a_non_space_leave_out_wide_spaces),
        cmocka_unit_test(one_token_cannot_repeat_a_name),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
