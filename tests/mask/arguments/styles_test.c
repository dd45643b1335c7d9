/* Arguments in each style: what they mean as JSON, and that their masks are exact. */
#include <stdio.h>

#include "mask/arguments/parse.h"
#include "mask/arguments/styles.h"
#include "tests/mask/json/samples.h"

#define M3 "]<]minimax[>["

static const char order[] =
    "{'type':'object','properties':{'to':{'type':'string'},'n':{'type':['integer','null']},"
    "'tags':{'type':'array','items':{'enum':['a','b']}},"
    "'at':{'type':'object','properties':{'x':{'type':'number'}},'additionalProperties':false}},"
    "'required':['to'],'additionalProperties':false}";

static const char *const orders[] = {
    [LD_ARGUMENTS_QWEN_XML] =
        "<parameter=to>\n<a \"b\">\n</parameter>\n<parameter=n>\n2\n</parameter>\n"
        "<parameter=tags>[\"a\",\"b\"]</parameter><parameter=at>{\"x\":1.5}\n</parameter>",
    [LD_ARGUMENTS_MINIMAX_XML] =
        "<parameter name=\"to\"><a \"b\"></parameter><parameter name=\"n\">2</parameter>\n"
        "<parameter name=\"tags\">[\"a\",\"b\"]</parameter>"
        "<parameter name=\"at\">{\"x\":1.5}</parameter>\n",
    [LD_ARGUMENTS_GLM_XML] =
        "<arg_key>to</arg_key>\n<arg_value><a \"b\"></arg_value><arg_key>n</arg_key>"
        "<arg_value>2</arg_value><arg_key>tags</arg_key><arg_value>[\"a\",\"b\"]</arg_value>"
        "<arg_key>at</arg_key><arg_value>{\"x\":1.5}</arg_value>",
    [LD_ARGUMENTS_DEEPSEEK_XML] =
        "<｜DSML｜parameter name=\"to\" string=\"true\"><a \"b\"></｜DSML｜parameter>"
        "<｜DSML｜parameter name=\"n\" string=\"false\">2</｜DSML｜parameter>"
        "<｜DSML｜parameter name=\"tags\" string=\"false\">[\"a\",\"b\"]</｜DSML｜parameter>"
        "<｜DSML｜parameter name=\"at\" string=\"false\">{\"x\":1.5}</｜DSML｜parameter>",
    [LD_ARGUMENTS_DEEPSEEK_V4_1_XML] =
        "<｜DSML｜ parameter name=\"to\" string=\"true\"><a \"b\"></｜DSML｜ parameter>"
        "<｜DSML｜ parameter name=\"n\" string=\"false\">2</｜DSML｜ parameter>"
        "<｜DSML｜ parameter name=\"tags\" string=\"false\">[\"a\",\"b\"]</｜DSML｜ parameter>"
        "<｜DSML｜ parameter name=\"at\" string=\"false\">{\"x\":1.5}</｜DSML｜ parameter>",
    [LD_ARGUMENTS_KIMI_K3_XML] =
        "<|open|>argument key=\"to\" type=\"string\"<|sep|><a \"b\"><|close|>argument<|sep|>"
        "<|open|>argument key=\"n\" type=\"number\"<|sep|>2<|close|>argument<|sep|>"
        "<|open|>argument key=\"tags\" type=\"array\"<|sep|>[\"a\",\"b\"]<|close|>argument<|sep|>"
        "<|open|>argument key=\"at\" type=\"object\"<|sep|>{\"x\":1.5}<|close|>argument<|sep|>",
    [LD_ARGUMENTS_COHERE_XML] =
        "<cofl:value name=\"to\" type=\"raw\"><a \"b\"></cofl:value>"
        "<cofl:value name=\"n\" type=\"json\">2</cofl:value>"
        "<cofl:value name=\"tags\" type=\"list\"><cofl:value type=\"raw\">a</cofl:value>"
        "<cofl:value type=\"raw\">b</cofl:value></cofl:value>"
        "<cofl:value name=\"at\" type=\"dict\">"
        "<cofl:value name=\"x\" type=\"json\">1.5</cofl:value></cofl:value>",
    [LD_ARGUMENTS_MINIMAX_M3_XML] =
        M3 "<to><a \"b\">" M3 "</to>" M3 "<n>2" M3 "</n>" M3 "<tags>" M3 "<item>a" M3 "</item>" M3
           "<item>b" M3 "</item>" M3 "</tags>" M3 "<at>" M3 "<x>1.5" M3 "</x>" M3 "</at>",
    [LD_ARGUMENTS_GEMMA] =
        "{to:<|\"|><a \"b\"><|\"|>, n:2,tags:[<|\"|>a<|\"|>,<|\"|>b<|\"|>],at:{x: 1.5}}",
};

static struct ld_constraint_source styled(const struct json_text *schema, size_t style) {
    return json_source(schema, (struct ld_json_style){.arguments = (enum ld_argument_style)style});
}

/* Empty if the text is no match. */
static ld_buffer parsed(const struct ld_constraint_source *source, struct ld_bytes text) {
    struct ld_meter meter = {.work_limit = UINT64_MAX, .memory_limit = SIZE_MAX};
    ld_buffer json = {0};
    ld_arguments_parse(&source->language, text, &json, &meter);
    assert_true(ld_meter_ok(&meter));
    return json;
}

static void assert_means(const struct fixture *fixture, const char *schema_text, size_t style,
                         const char *text, const char *expected) {
    struct json_text schema = json_text(schema_text);
    struct ld_constraint_source source = styled(&schema, style);
    ld_buffer json = parsed(&source, ld_bytes_of(text));
    assert_true(LD_ARRAY_PUSH(&json, '\0'));
    assert_string_equal(json.items, expected);
    free(json.items);
    if (*expected == '\0') {
        assert_false(fixture_matches(fixture, &source, ld_bytes_of(text)));
    } else {
        assert_exact_along(fixture, &source, ld_bytes_of(text));
    }
}

static void every_style_gives_the_same_json(void **state) {
    const char *json =
        "{\"to\":\"<a \\\"b\\\">\",\"n\":2,\"tags\":[\"a\",\"b\"],\"at\":{\"x\":1.5}}";
    for (size_t style = LD_ARGUMENTS_QWEN_XML; style < LD_COUNT_OF(orders); style++) {
        assert_means(*state, order, style, orders[style], json);
        struct json_text any = json_text("true");
        struct ld_constraint_source source = styled(&any, style);
        ld_buffer untyped = parsed(&source, ld_bytes_of(orders[style]));
        assert_true(ld_bytes_is((struct ld_bytes){untyped.items, untyped.count}, json));
        free(untyped.items);
    }
}

/* Every byte of the text, and its pieces of up to `longest` bytes wherever they start. */
static struct ld_vocabulary *vocabulary_cut_from(const char *text, size_t longest) {
    static char pieces[4000][48];
    static const char *list[LD_COUNT_OF(pieces) + 1];
    size_t count = 0;
    for (size_t size = 1; size <= longest; size = size * 2 + 1) {
        for (const char *start = text; *start != '\0'; start++) {
            snprintf(pieces[count], sizeof *pieces, "%.*s", (int)size, start);
            list[count] = pieces[count];
            count++;
        }
    }
    list[count] = NULL;
    return vocabulary_of(list);
}

static void tokens_may_cross_markers_and_the_end_of_the_arguments(void **state) {
    (void)state;
    const char *schemas[] = {
        "true", "{'additionalProperties':{'maxLength':9,'uniqueItems':true,"
                "'items':{'type':'string'},'type':['string','number','array','object']}}"};
    for (size_t style = LD_ARGUMENTS_QWEN_XML; style < LD_COUNT_OF(orders); style++) {
        for (size_t i = 0; i < 2; i++) {
            char text[600];
            char tag[400];
            snprintf(text, sizeof text, "<f>%s</f>", orders[style]);
            snprintf(tag, sizeof tag,
                     "{'format':{'begin':'<f>','end':'</f>','content':{'style':'%s',"
                     "'json_schema':%s}}}",
                     ld_style_of((enum ld_argument_style)style)->name, schemas[(style + i) % 2]);
            struct json_text json = json_text(tag);
            struct ld_constraint_source source = styled(&json, LD_ARGUMENTS_JSON);
            source.language.kind = LD_LANGUAGE_STRUCTURAL_TAG;
            struct fixture fixture = fixture_open(vocabulary_cut_from(text, i == 0 ? 7 : 31), NULL);
            assert_exact_along(&fixture, &source, ld_bytes_of(text));
            fixture_close(&fixture);
        }
    }
}

#define DECIMAL "{'type':['number','string','boolean'],'pattern':'^[0-9][0-9.e-]*$'}"

static void the_schema_decides_what_bare_text_means(void **state) {
    static const char *const cases[][3] = {
        {"{'type':'string'}", "5", "{\"a\":\"5\"}"},
        {"{'type':['string','integer']}", "\n5\n", "{\"a\":5}"},
        {"{'type':['string','integer']}", "5.5", "{\"a\":\"5.5\"}"},
        {"{'type':['string','number']}", "5.50", "{\"a\":5.50}"},
        {DECIMAL, "\n19.90\n", "{\"a\":\"19.90\"}"},
        {DECIMAL, "1e-7", "{\"a\":\"1e-7\"}"},
        {DECIMAL, "-1.5", "{\"a\":-1.5}"},
        {DECIMAL, "19", "{\"a\":19}"},
        {DECIMAL, "true", "{\"a\":true}"},
        {"{'anyOf':[{'const':'free'}," DECIMAL "]}", "0.10", "{\"a\":\"0.10\"}"},
        {"{'type':['string','null']}", "null", "{\"a\":null}"},
        {"{'type':'string'}", "\n\n x\\\t\n\n", "{\"a\":\"\\n x\\\\\\t\\n\"}"},
        {"{'type':'boolean'}", "\nTrue\n", "{\"a\":true}"},
        {"{'type':['string','boolean']}", "False", "{\"a\":false}"},
        {"{'type':['string','null']}", "\nNone\n", "{\"a\":null}"},
        {"{'type':['string','null']}", "None left", "{\"a\":\"None left\"}"},
        {"{'enum':['None','Low',null]}", "\nNone\n", "{\"a\":\"None\"}"},
        {"{'type':'string'}", "True", "{\"a\":\"True\"}"},
        {"{'const':true}", "False", ""},
        {"{'type':'boolean'}", "None", ""},
        {"{'type':'array'}", "[True]", ""},
        {"{'type':'string'}", "</parameter", "{\"a\":\"</parameter\"}"},
        {"{'enum':['x y',7]}", "  7 ", "{\"a\":7}"},
        {"{'type':'string','maxLength':3}", "\né日本\n", "{\"a\":\"é日本\"}"},
        {"{'type':'string','pattern':'^[a-c ]+$'}", "\nab c\n", "{\"a\":\"ab c\"}"},
        {"{'type':'string','maxLength':3}", "abcd", ""},
        {"{'type':'integer','maximum':9}", "10", ""},
        {"{'type':'string'}", "x</parameter>y", ""},
        {"{'type':'string','pattern':'x'}", "x</parameter>y", ""},
        {"{'type':'array','minItems':1}", "[]", ""},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        char schema[200];
        char text[200];
        snprintf(schema, sizeof schema, "{'type':'object','properties':{'a':%s}}", cases[i][0]);
        snprintf(text, sizeof text, "<parameter=a>%s</parameter>", cases[i][1]);
        assert_means(*state, schema, LD_ARGUMENTS_QWEN_XML, text, cases[i][2]);
    }
}

/* What stands around the string of the key "a". */
static const char *const string_members[][2] = {
    [LD_ARGUMENTS_QWEN_XML] = {"<parameter=a>\n", "\n</parameter>"},
    [LD_ARGUMENTS_MINIMAX_XML] = {"<parameter name=\"a\">", "</parameter>"},
    [LD_ARGUMENTS_GLM_XML] = {"<arg_key>a</arg_key><arg_value>", "</arg_value>"},
    [LD_ARGUMENTS_DEEPSEEK_XML] = {"<｜DSML｜parameter name=\"a\" string=\"true\">",
                                   "</｜DSML｜parameter>"},
    [LD_ARGUMENTS_DEEPSEEK_V4_1_XML] = {"<｜DSML｜ parameter name=\"a\" string=\"true\">",
                                        "</｜DSML｜ parameter>"},
    [LD_ARGUMENTS_KIMI_K3_XML] = {"<|open|>argument key=\"a\" type=\"string\"<|sep|>",
                                  "<|close|>argument<|sep|>"},
    [LD_ARGUMENTS_COHERE_XML] = {"<cofl:value name=\"a\" type=\"raw\">", "</cofl:value>"},
    [LD_ARGUMENTS_MINIMAX_M3_XML] = {M3 "<a>", M3 "</a>"},
    [LD_ARGUMENTS_GEMMA] = {"{a:<|\"|>", "<|\"|>}"},
};

static void a_string_is_neither_trimmed_nor_padded_to_fit(void **state) {
    static const char *const cases[][3] = {
        {"'minLength':1", "", ""},
        {"'minLength':2", "A", ""},
        {"'minLength':2", "A\n", "{\"a\":\"A\\n\"}"},
        {"'maxLength':3", "    abc", ""},
        {"'maxLength':3", "abc\n", ""},
        {"'maxLength':3", " a\t", "{\"a\":\" a\\t\"}"},
        {"'enum':['a','b']", " a ", ""},
        {"'enum':['a','\\na\\n']", "\na\n", "{\"a\":\"\\na\\n\"}"},
        {"'pattern':'^[a\\n]{3}$'", "a", ""},
    };
    for (size_t style = LD_ARGUMENTS_QWEN_XML; style < LD_COUNT_OF(string_members); style++) {
        for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
            char schema[200];
            char text[200];
            snprintf(schema, sizeof schema, "{'properties':{'a':{'type':'string',%s}}}",
                     cases[i][0]);
            snprintf(text, sizeof text, "%s%s%s", string_members[style][0], cases[i][1],
                     string_members[style][1]);
            assert_means(*state, schema, style, text, cases[i][2]);
        }
    }
}

/* Whether the text between Qwen's tags, less a line break at each end, fits the JSON schema. */
static bool fits_when_stripped(const struct fixture *fixture, const struct json_text *schema,
                               const char *text, char json[static 40]) {
    text += *text == '\n';
    size_t size = strlen(text);
    size -= size > 0 && text[size - 1] == '\n';
    int end = snprintf(json, 40, "{\"a\":\"");
    for (size_t i = 0; i < size; i++) {
        end += snprintf(json + end, 3, "%s", text[i] == '\n' ? "\\n" : "a");
    }
    snprintf(json + end, 3, "\"}");
    struct ld_constraint_source plain = styled(schema, LD_ARGUMENTS_JSON);
    return fixture_matches(fixture, &plain, ld_bytes_of(json));
}

static void qwen_loses_one_line_break_at_each_end_wherever_there_is_one(void **state) {
    (void)state;
    static const char *const limits[] = {
        "'minLength':0",     "'minLength':2",          "'maxLength':1",
        "'pattern':'^\\na'", "'pattern':'^a*\\n\\n$'", "'enum':['','a\\n','\\na','\\n']",
    };
    struct fixture fixture =
        fixture_open(vocabulary_cut_from("<parameter=a>\n\naa\na\n\n\n</parameter>a</parameter>"
                                         "{\"a\":\"\\n\"}",
                                         7),
                     NULL);
    for (size_t i = 0; i < LD_COUNT_OF(limits); i++) {
        char schema_text[200];
        snprintf(schema_text, sizeof schema_text, "{'properties':{'a':{'type':'string',%s}}}",
                 limits[i]);
        struct json_text schema = json_text(schema_text);
        for (unsigned bits = 1; bits < 32; bits++) { /* every text of up to four characters */
            char value[5] = "";
            for (unsigned at = 0; bits >> at > 1; at++) {
                value[at] = bits >> at & 1 ? '\n' : 'a';
            }
            char text[40];
            char json[40];
            snprintf(text, sizeof text, "<parameter=a>%s</parameter>", value);
            bool fits = fits_when_stripped(&fixture, &schema, value, json);
            assert_means(&fixture, schema_text, LD_ARGUMENTS_QWEN_XML, text, fits ? json : "");
        }
    }
    fixture_close(&fixture);
}

static void only_a_string_in_json_holds_the_end_of_a_value(void **state) {
    /* One node serves for bare strings and for items, and the root stands inside itself. */
    const char *schema =
        "{'$defs':{'s':{'type':'string'}},'type':'object','properties':{'a':{'$ref':'#/$defs/s'},"
        "'b':{'type':'array','items':{'$ref':'#/$defs/s'}},'c':{'$ref':'#'},"
        "'d':{'const':['</parameter>']}},'additionalProperties':{'$ref':'#/$defs/s'}}";
    static const char *const cases[][2] = {
        {"a>x</parameter>y", ""},
        {"z>x</parameter>y", ""},
        {"b>\n[\"x</parameter>y\"]\n", "{\"b\":[\"x</parameter>y\"]}"},
        {"b>[\"<\\/parameter>\"]", "{\"b\":[\"<\\/parameter>\"]}"},
        {"c>{\"a\":\"</parameter>\"}", "{\"c\":{\"a\":\"</parameter>\"}}"},
        {"d>[\"</parameter>\"]", "{\"d\":[\"</parameter>\"]}"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        char text[200];
        snprintf(text, sizeof text, "<parameter=%s</parameter>", cases[i][0]);
        assert_means(*state, schema, LD_ARGUMENTS_QWEN_XML, text, cases[i][1]);
    }
    const char *in_glm = "<arg_key>b</arg_key><arg_value>[\"</arg_value>\"]</arg_value>";
    struct fixture fixture = fixture_open(vocabulary_cut_from(in_glm, 31), NULL);
    assert_means(&fixture, schema, LD_ARGUMENTS_GLM_XML, in_glm, "{\"b\":[\"</arg_value>\"]}");
    assert_means(&fixture, "true", LD_ARGUMENTS_GLM_XML, in_glm, "{\"b\":[\"</arg_value>\"]}");
    fixture_close(&fixture);
    assert_means(*state, schema, LD_ARGUMENTS_GEMMA, "{b:[<|\"|>x<|\"|>y<|\"|>]}", "");

    struct json_text constant = json_text("{'properties':{'a':{'const':'</parameter>'}}}");
    struct ld_constraint_source source = styled(&constant, LD_ARGUMENTS_QWEN_XML);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "the marker that ends a value");
}

/* A list of two points, in a style that writes it as JSON and in each that does not. */
static const char *const point_lists[] = {
    [LD_ARGUMENTS_JSON] = "{\"p\":[{\"x\":\"ab\"},{\"x\":\"%s\"}]}",
    [LD_ARGUMENTS_QWEN_XML] = "<parameter=p>\n[{\"x\":\"ab\"},{\"x\":\"%s\"}]\n</parameter>",
    [LD_ARGUMENTS_COHERE_XML] =
        ("<cofl:value name=\"p\" type=\"list\"><cofl:value type=\"dict\">"
         "<cofl:value name=\"x\" type=\"raw\">ab</cofl:value></cofl:value><cofl:value "
         "type=\"dict\">"
         "<cofl:value name=\"x\" type=\"raw\">%s</cofl:value></cofl:value></cofl:value>"),
    [LD_ARGUMENTS_MINIMAX_M3_XML] = M3 "<p>" M3 "<item>" M3 "<x>ab" M3 "</x>" M3 "</item>" M3
                                       "<item>" M3 "<x>%s" M3 "</x>" M3 "</item>" M3 "</p>",
    [LD_ARGUMENTS_GEMMA] = "{p:[{x:<|\"|>ab<|\"|>},{x:<|\"|>%s<|\"|>}]}",
};

static void objects_that_must_be_unique_do_not_repeat(void **state) {
    (void)state;
    struct json_text schema = json_text(
        "{'properties':{'p':{'uniqueItems':true,'type':'array','items':{'type':'object',"
        "'properties':{'x':{'type':'string','maxLength':3}},'additionalProperties':false}}}}");
    const struct ld_bytes excluded = ld_bytes_of("zz");
    for (size_t style = 0; style < LD_COUNT_OF(point_lists); style++) {
        if (point_lists[style] == NULL) {
            continue;
        }
        struct ld_constraint_source source = styled(&schema, style);
        source.language.strings = &excluded;
        source.language.string_count = style == LD_ARGUMENTS_JSON;
        const char *gap = strstr(point_lists[style], "%s");
        int start = (int)(gap - point_lists[style]);
        char text[400];
        snprintf(text, sizeof text, "%.*sab%s", start, point_lists[style], gap + 2);
        struct fixture fixture = fixture_open(vocabulary_cut_from(text, 31), NULL);
        assert_false(fixture_matches(&fixture, &source, ld_bytes_of(text)));
        snprintf(text, sizeof text, "%.*saba%s", start, point_lists[style], gap + 2);
        assert_exact_along(&fixture, &source, ld_bytes_of(text));
        fixture_close(&fixture);
    }
}

static void keys_come_once_and_may_be_odd(void **state) {
    const char *odd = "{'type':'object','properties':{'a&é <\\'':{'const':1}}}";
    assert_means(*state, odd, LD_ARGUMENTS_COHERE_XML,
                 "<cofl:value name=\"a&amp;é &lt;&quot;\" type=\"json\">1</cofl:value>",
                 "{\"a&é <\\\"\":1}");
    assert_means(*state, odd, LD_ARGUMENTS_QWEN_XML, "<parameter=a&é <\">1</parameter>",
                 "{\"a&é <\\\"\":1}");
    assert_means(*state, odd, LD_ARGUMENTS_QWEN_XML, "<parameter=a>b>1</parameter>",
                 "{\"a\":\"b>1\"}");
    assert_means(*state, "true", LD_ARGUMENTS_GEMMA, "{a:1,a:2}", "");
    assert_means(*state, "true", LD_ARGUMENTS_MINIMAX_M3_XML, M3 "<ab>1" M3 "</ac>", "");
}

static void a_key_that_the_schema_does_not_name_is_any_text(void **state) {
    static const char *const members[][2] = {
        [LD_ARGUMENTS_QWEN_XML] = {"<parameter=", ">1</parameter>"},
        [LD_ARGUMENTS_MINIMAX_XML] = {"<parameter name=\"", "\">1</parameter>"},
        [LD_ARGUMENTS_GLM_XML] = {"<arg_key>", "</arg_key><arg_value>1</arg_value>"},
        [LD_ARGUMENTS_DEEPSEEK_XML] = {"<｜DSML｜parameter name=\"",
                                       "\" string=\"false\">1</｜DSML｜parameter>"},
        [LD_ARGUMENTS_DEEPSEEK_V4_1_XML] = {"<｜DSML｜ parameter name=\"",
                                            "\" string=\"false\">1</｜DSML｜ parameter>"},
        [LD_ARGUMENTS_KIMI_K3_XML] = {"<|open|>argument key=\"",
                                      "\" type=\"number\"<|sep|>1<|close|>argument<|sep|>"},
        [LD_ARGUMENTS_COHERE_XML] = {"<cofl:value name=\"", "\" type=\"json\">1</cofl:value>"},
        [LD_ARGUMENTS_MINIMAX_M3_XML] = {M3 "<", ">1" M3 "</"},
        [LD_ARGUMENTS_GEMMA] = {"{ ", " :1}"},
    };
    static const char *const keys[] = {"first name", "Content-Type", "2.größe/$[0]"};
    for (size_t style = LD_ARGUMENTS_QWEN_XML; style < LD_COUNT_OF(members); style++) {
        for (size_t i = 0; i < LD_COUNT_OF(keys); i++) {
            bool repeats = style == LD_ARGUMENTS_MINIMAX_M3_XML;
            char text[200];
            char json[40];
            snprintf(text, sizeof text, "%s%s%s%s%s", members[style][0], keys[i], members[style][1],
                     repeats ? keys[i] : "", repeats ? ">" : "");
            snprintf(json, sizeof json, "{\"%s\":1}", keys[i]);
            assert_means(*state, "true", style, text, json);
        }
    }
    assert_means(*state, "true", LD_ARGUMENTS_GEMMA, "{a:{},b:1}", "{\"a\":{},\"b\":1}");
    assert_means(*state, "true", LD_ARGUMENTS_GEMMA, "{\"a\":1}", "");
}

static void a_structural_tag_takes_only_identifiers_as_other_keys(void **state) {
    struct json_text tag = json_text("{'format':{'begin':'<f>','end':'</f>','content':"
                                     "{'style':'qwen_xml','json_schema':true}}}");
    struct ld_constraint_source source = styled(&tag, LD_ARGUMENTS_JSON);
    source.language.kind = LD_LANGUAGE_STRUCTURAL_TAG;
    assert_true(
        fixture_matches(*state, &source, ld_bytes_of("<f><parameter=a_b>1</parameter></f>")));
    assert_false(
        fixture_matches(*state, &source, ld_bytes_of("<f><parameter=a b>1</parameter></f>")));
}

static void walks_meet_no_dead_end_and_give_valid_json(void **state) {
    static const char *const schemas[] = {
        order,
        "true",
        "{'type':'object','properties':{'a':{'enum':['a','',' b',1,true]},'ab':{'$ref':'#'}},"
        "'additionalProperties':false}",
        "{'type':'object','patternProperties':{'^a-':{'type':'string','maxLength':2}},"
        "'additionalProperties':false,'minProperties':1}",
        "{'type':'object','propertyNames':{'pattern':'^[ab]{1,2}$'},'minProperties':2,"
        "'additionalProperties':{'type':'string','pattern':'^[a-c]{2}$'}}",
        "{'type':'object','properties':{'a':{'type':'array','uniqueItems':true,'minItems':2,"
        "'items':{'type':['string','integer'],'maxLength':1}}},'required':['a'],'maxProperties':1}",
        "{'anyOf':[{'properties':{'a':{'const':[1]}},'required':['a'],'maxProperties':1},"
        "{'properties':{'a':{'type':'array','maxItems':1},'b':{'type':'null'}},'required':['a','b']"
        "}]}",
        "{'type':'object','properties':{'a':{'type':'array','uniqueItems':true,'minItems':3,"
        "'items':{'type':'array','maxItems':1,'items':{'enum':['a',1,true]}}}},"
        "'required':['a'],'maxProperties':1}",
    };
    size_t finished = 0;
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        struct json_text schema = json_text(schemas[i]);
        struct ld_constraint_source plain = styled(&schema, LD_ARGUMENTS_JSON);
        for (size_t style = LD_ARGUMENTS_QWEN_XML; style < LD_COUNT_OF(orders); style++) {
            struct ld_constraint_source source = styled(&schema, style);
            struct wandering path = fixture_wander(*state, &source, style * 100 + i, 200);
            ld_buffer json = parsed(&source, (struct ld_bytes){path.text, path.size});
            assert_int_equal(json.count > 0, path.is_match);
            assert_true(!path.is_match ||
                        fixture_matches(*state, &plain, (struct ld_bytes){json.items, json.count}));
            finished += path.is_match;
            free(json.items);
        }
    }
    assert_true(finished >= 15);
}

static void excluded_strings_leave_values_and_keys(void **state) {
    struct json_text schema = json_text("{'properties':{'e':{'enum':['ab','b']},'abc':{}}}");
    struct ld_constraint_source source = styled(&schema, LD_ARGUMENTS_JSON);
    const struct ld_bytes excluded = ld_bytes_of("ab");
    source.language.strings = &excluded;
    source.language.string_count = 1;
    assert_exact_along(*state, &source, ld_bytes_of("{\"e\":\"b\",\"ba\":[\"a b\"]}"));
    const char *refused[] = {"{\"e\":\"ab\"}", "{\"abc\":1}", "{\"xab\":1}", "[\"cab\"]"};
    for (size_t i = 0; i < LD_COUNT_OF(refused); i++) {
        assert_false(fixture_matches(*state, &source, ld_bytes_of(refused[i])));
    }
    schema = json_text("{'const':'ab'}");
    source.language.text = styled(&schema, LD_ARGUMENTS_JSON).language.text;
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "holds an excluded string");
}

static void a_list_of_parameters_needs_an_object(void **state) {
    struct json_text schema = json_text("{'type':'array'}");
    struct ld_constraint_source source = styled(&schema, LD_ARGUMENTS_GLM_XML);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "glm_xml writes an object");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_style_gives_the_same_json),
        cmocka_unit_test(tokens_may_cross_markers_and_the_end_of_the_arguments),
        cmocka_unit_test(the_schema_decides_what_bare_text_means),
        cmocka_unit_test(a_string_is_neither_trimmed_nor_padded_to_fit),
        cmocka_unit_test(qwen_loses_one_line_break_at_each_end_wherever_there_is_one),
        cmocka_unit_test(only_a_string_in_json_holds_the_end_of_a_value),
        cmocka_unit_test(objects_that_must_be_unique_do_not_repeat),
        cmocka_unit_test(keys_come_once_and_may_be_odd),
        cmocka_unit_test(a_key_that_the_schema_does_not_name_is_any_text),
        cmocka_unit_test(a_structural_tag_takes_only_identifiers_as_other_keys),
        cmocka_unit_test(walks_meet_no_dead_end_and_give_valid_json),
        cmocka_unit_test(excluded_strings_leave_values_and_keys),
        cmocka_unit_test(a_list_of_parameters_needs_an_object),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
