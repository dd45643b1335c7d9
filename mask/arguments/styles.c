#include "mask/arguments/styles.h"

#include <stdio.h>

#include "base/array.h"

/* clang-format off */
#define RULE(name, ...) static const struct ld_instruction name[] = {__VA_ARGS__, {0}}
#define OR              {.opcode = LD_OP_OR}
#define CALL(rule)      {LD_OP_CALL, .number = LD_RULE_##rule}
#define READ(marker)    {LD_OP_READ, .text = (marker)}
#define READ_END        {.opcode = LD_OP_READ}
#define WRITE(json)     {LD_OP_WRITE, .text = (json)}
#define EXPECT(bytes)   {LD_OP_EXPECT, .text = (bytes)}
#define COST(units)     {LD_OP_COST, .number = (units)}
#define SPACE           {.opcode = LD_OP_SPACE}
#define MARGIN          {.opcode = LD_OP_MARGIN}
#define STRING          {.opcode = LD_OP_STRING}
#define KEY             {.opcode = LD_OP_KEY}
#define KEY_AGAIN       {.opcode = LD_OP_KEY_AGAIN}
#define SCALAR(first)   {LD_OP_SCALAR, FRACTION_COST, (first)}
#define CONTAINER(first) {LD_OP_CONTAINER, .text = (first)}

#define NUMBERS    "-0123456789"
#define SCALARS    NUMBERS "tfn"
#define IDENTIFIER "[a-zA-Z_][a-zA-Z0-9_]*"
#define KEYS(pattern) pattern, IDENTIFIER

/* Where a schema takes both, 5 is the number and not the string. So is 1.5, except beside
 * numeral strings. */
#define NUMERAL_COST  500
#define FRACTION_COST 750
#define STRING_COST   1000
#define AS_STRING \
    COST(NUMERAL_COST), {LD_OP_PROSE, .number = STRING_COST - NUMERAL_COST}, WRITE("\"")
#define AS_SCALAR(first, marker) \
    EXPECT(first), READ(marker), SPACE, SCALAR(first), SPACE, READ_END
#define AS_CONTAINER(first, marker) \
    EXPECT(first), READ(marker), SPACE, CONTAINER(first), SPACE, READ_END
/* But a word that an enum lists is that string. */
#define AS_WORD(json, word) \
    {LD_OP_YIELD, 2 * STRING_COST, (word)}, WRITE(json), SPACE, READ(word), SPACE, READ_END

/* ---- What styles share ---- */

RULE(bare_object, WRITE("{"), SPACE, CALL(MEMBERS));
RULE(members, WRITE("}"),
          OR, WRITE("\""), CALL(MEMBER), SPACE, CALL(MORE_MEMBERS));
RULE(more_members, WRITE("}"),
               OR, WRITE(",\""), CALL(MEMBER), SPACE, CALL(MORE_MEMBERS));
RULE(items, WRITE("]"),
        OR, EXPECT(SCALARS "\"[{"), CALL(ITEM), SPACE, CALL(MORE_ITEMS));
RULE(more_items, WRITE("]"),
             OR, WRITE(","), CALL(ITEM), SPACE, CALL(MORE_ITEMS));
RULE(exact_string, STRING, WRITE("\""), READ_END);
RULE(string_between_lines, MARGIN, STRING, WRITE("\""), MARGIN, READ_END);
RULE(untyped_value, AS_STRING, CALL(STRING),
                OR, AS_SCALAR(SCALARS, ""),
                OR, AS_CONTAINER("[{", ""));
RULE(python_value, AS_STRING, CALL(STRING),
               OR, AS_SCALAR(SCALARS, ""),
               OR, AS_CONTAINER("[{", ""),
               OR, AS_WORD("true", "True"),
               OR, AS_WORD("false", "False"),
               OR, AS_WORD("null", "None"));
RULE(key_with_entities, KEY,
                    OR, KEY, WRITE("&"), READ("&amp;"), CALL(KEY),
                    OR, KEY, WRITE("\\\""), READ("&quot;"), CALL(KEY));

#define LISTED_MEMBERS(member, value, string) \
    [LD_RULE_ROOT] = bare_object, [LD_RULE_MEMBERS] = members, \
    [LD_RULE_MORE_MEMBERS] = more_members, [LD_RULE_MEMBER] = (member), \
    [LD_RULE_VALUE] = (value), [LD_RULE_STRING] = (string)

/* ---- A list of parameters, with JSON inside them ---- */

RULE(qwen_member, READ("<parameter="), KEY, WRITE("\":"), READ(">"), CALL(VALUE));
RULE(minimax_member, READ("<parameter name=\""), KEY, WRITE("\":"), READ("\">"), CALL(VALUE));
RULE(glm_member, READ("<arg_key>"), KEY, WRITE("\":"), READ("</arg_key>"),
                 SPACE, READ("<arg_value>"), CALL(VALUE));

RULE(deepseek_member, READ("<｜DSML｜parameter name=\""), KEY, WRITE("\":"), CALL(VALUE));
RULE(deepseek_v4_1_member, READ("<｜DSML｜ parameter name=\""), KEY, WRITE("\":"), CALL(VALUE));
RULE(deepseek_value, WRITE("\""), READ("\" string=\"true\">"), CALL(STRING),
                 OR, AS_SCALAR(SCALARS, "\" string=\"false\">"),
                 OR, AS_CONTAINER("[{", "\" string=\"false\">"));

RULE(kimi_member, READ("<|open|>argument key=\""), CALL(KEY), WRITE("\":"), CALL(VALUE));
RULE(kimi_value, WRITE("\""), READ("\" type=\"string\"<|sep|>"), CALL(STRING),
             OR, AS_SCALAR(NUMBERS, "\" type=\"number\"<|sep|>"),
             OR, AS_SCALAR("tf", "\" type=\"boolean\"<|sep|>"),
             OR, AS_SCALAR("n", "\" type=\"null\"<|sep|>"),
             OR, AS_CONTAINER("[", "\" type=\"array\"<|sep|>"),
             OR, AS_CONTAINER("{", "\" type=\"object\"<|sep|>"));

/* ---- Elements inside elements ---- */

RULE(cohere_member, READ("<cofl:value name=\""), CALL(KEY), WRITE("\":"), READ("\""), CALL(VALUE));
RULE(cohere_key, KEY,
             OR, KEY, WRITE("&"), READ("&amp;"), CALL(KEY),
             OR, KEY, WRITE("\\\""), READ("&quot;"), CALL(KEY),
             OR, KEY, WRITE("<"), READ("&lt;"), CALL(KEY),
             OR, KEY, WRITE(">"), READ("&gt;"), CALL(KEY));
RULE(cohere_item, READ("<cofl:value"), CALL(VALUE));
RULE(cohere_items, WRITE("]"),
               OR, EXPECT(SCALARS "\"[{"), CALL(ITEM), CALL(MORE_ITEMS));
RULE(cohere_more_items, WRITE("]"), SPACE,
                    OR, WRITE(","), CALL(ITEM), CALL(MORE_ITEMS));
RULE(cohere_value, WRITE("\""), READ(" type=\"raw\">"), CALL(STRING),
               OR, AS_SCALAR(SCALARS, " type=\"json\">"),
               OR, WRITE("["), READ(" type=\"list\">"), SPACE, CALL(ITEMS), READ_END,
               OR, WRITE("{"), READ(" type=\"dict\">"), SPACE, CALL(MEMBERS), READ_END);

#define NAMESPACE "]<]minimax[>["

RULE(m3_member, READ(NAMESPACE "<"), KEY, WRITE("\":"), READ(">"), CALL(VALUE),
                READ("</"), KEY_AGAIN, READ(">"));
RULE(m3_item, READ(NAMESPACE "<item>"), CALL(VALUE), READ("</item>"));
RULE(m3_value, AS_STRING, CALL(STRING),
           OR, EXPECT(SCALARS), SCALAR(SCALARS), READ_END,
           OR, WRITE("[]"), READ_END,
           OR, WRITE("["), EXPECT(SCALARS "\"[{"), SPACE, CALL(ITEM), SPACE, CALL(MORE_ITEMS),
               READ_END,
           OR, COST(1), CALL(ROOT), READ_END);
RULE(m3_object, WRITE("{}"),
            OR, WRITE("{"), EXPECT("\""), SPACE, CALL(MEMBERS));
RULE(m3_members, WRITE("\""), CALL(MEMBER), SPACE, CALL(MORE_MEMBERS));

/* ---- JSON with bare keys and another quote ---- */

/* Whitespace around a key is no part of it, and what starts with a brace, a quote or the marker of
 * a string is meant as something else. */
#define BARE_KEY "[^:{}\"< \t\n\r](?:[^:]*[^: \t\n\r])?"

RULE(gemma_value, WRITE("\""), READ_END, CALL(STRING),
              OR, EXPECT(SCALARS), SCALAR(SCALARS),
              OR, WRITE("["), READ("["), SPACE, CALL(ITEMS), READ("]"),
              OR, WRITE("{"), READ("{"), SPACE, CALL(MEMBERS), READ("}"));
RULE(gemma_member, KEY, WRITE("\":"), SPACE, READ(":"), SPACE, CALL(VALUE));
RULE(gemma_more_members, WRITE("}"),
                     OR, WRITE(",\""), READ(","), SPACE, CALL(MEMBER), SPACE, CALL(MORE_MEMBERS));
RULE(gemma_more_items, WRITE("]"),
                   OR, WRITE(","), READ(","), SPACE, CALL(ITEM), SPACE, CALL(MORE_ITEMS));

#define QWEN_XML(value) { \
    "qwen_xml", "</parameter>", ">", "", KEYS("[^>]*"), \
    .rules = {LISTED_MEMBERS(qwen_member, value, string_between_lines)}}

static const struct ld_style qwen_xml_with_python = QWEN_XML(python_value);

static const struct ld_style styles[] = {
    [LD_ARGUMENTS_JSON] = {.name = "json"},
    [LD_ARGUMENTS_QWEN_XML] = QWEN_XML(untyped_value),
    [LD_ARGUMENTS_MINIMAX_XML] = {
        "minimax_xml", "</parameter>", "\"", "", KEYS("[^\"]*"),
        .rules = {LISTED_MEMBERS(minimax_member, untyped_value, exact_string)}},
    [LD_ARGUMENTS_GLM_XML] = {
        "glm_xml", "</arg_value>", "<", "", KEYS("[^<]*"),
        .rules = {LISTED_MEMBERS(glm_member, untyped_value, exact_string)}},
    [LD_ARGUMENTS_DEEPSEEK_XML] = {
        "deepseek_xml", "</｜DSML｜parameter>", "\"", "", KEYS("[^\"]*"),
        .rules = {LISTED_MEMBERS(deepseek_member, deepseek_value, exact_string)}},
    [LD_ARGUMENTS_DEEPSEEK_V4_1_XML] = {
        "deepseek_v4_1_xml", "</｜DSML｜ parameter>", "\"", "", KEYS("[^\"]*"),
        .rules = {LISTED_MEMBERS(deepseek_v4_1_member, deepseek_value, exact_string)}},
    [LD_ARGUMENTS_KIMI_K3_XML] = {
        "kimi_k3_xml", "<|close|>argument<|sep|>", "\"&", "\"&", KEYS("(?s).*"),
        .rules = {LISTED_MEMBERS(kimi_member, kimi_value, exact_string),
                  [LD_RULE_KEY] = key_with_entities}},
    [LD_ARGUMENTS_COHERE_XML] = {
        "cohere_xml", "</cofl:value>", "\"&", "\"&<>", "(?s).*", "[^\\x00]+", .nests = true,
        .rules = {LISTED_MEMBERS(cohere_member, cohere_value, exact_string),
                  [LD_RULE_KEY] = cohere_key, [LD_RULE_ITEMS] = cohere_items,
                  [LD_RULE_MORE_ITEMS] = cohere_more_items, [LD_RULE_ITEM] = cohere_item}},
    [LD_ARGUMENTS_MINIMAX_M3_XML] = {
        "minimax_m3_xml", NAMESPACE, ">", "", KEYS("(?:[^/>][^>]*)?"),
        .nests = true, .repeats_keys = true,
        .rules = {[LD_RULE_ROOT] = m3_object, [LD_RULE_MEMBERS] = m3_members,
                  [LD_RULE_MORE_MEMBERS] = more_members, [LD_RULE_MEMBER] = m3_member,
                  [LD_RULE_VALUE] = m3_value, [LD_RULE_STRING] = exact_string,
                  [LD_RULE_MORE_ITEMS] = more_items, [LD_RULE_ITEM] = m3_item}},
    [LD_ARGUMENTS_GEMMA] = {
        "gemma", "<|\"|>", ": \t\n\r", "", KEYS(BARE_KEY), .nests = true,
        .rules = {[LD_RULE_ROOT] = gemma_value, [LD_RULE_MEMBERS] = members,
                  [LD_RULE_MORE_MEMBERS] = gemma_more_members, [LD_RULE_MEMBER] = gemma_member,
                  [LD_RULE_ITEMS] = items, [LD_RULE_MORE_ITEMS] = gemma_more_items,
                  [LD_RULE_ITEM] = gemma_value, [LD_RULE_VALUE] = gemma_value,
                  [LD_RULE_STRING] = exact_string}},
};
/* clang-format on */

const struct ld_style *ld_style_of(enum ld_argument_style style) {
    return &styles[style];
}

const struct ld_style *ld_style_of_schema(const struct ld_language *schema) {
    enum ld_argument_style style = schema->json_style.arguments;
    return style == LD_ARGUMENTS_QWEN_XML && !schema->is_xgrammar ? &qwen_xml_with_python
                                                                  : &styles[style];
}

bool ld_style_named(struct ld_bytes name, enum ld_argument_style *style, struct ld_error *error) {
    for (size_t i = 0; i < LD_COUNT_OF(styles); i++) {
        if (ld_bytes_is(name, styles[i].name)) {
            *style = (enum ld_argument_style)i;
            return true;
        }
    }
    char names[LD_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < LD_COUNT_OF(styles); i++) {
        size_t size = strlen(names);
        snprintf(names + size, sizeof names - size, "%s%s", i == 0 ? "" : ", ", styles[i].name);
    }
    return LD_FAIL(error, LD_UNSUPPORTED, "the style %s is not one of %s", ld_quote(name).text,
                   names);
}
