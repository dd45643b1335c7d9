#include "tests/mask/finish/languages.h"

#include "base/array.h"

static const struct ld_bytes words[] = {TEXT("true"), TEXT("abababab"), TEXT("café au lait")};

/* clang-format off */
const struct ld_language sample_languages[] = {
    {LD_LANGUAGE_CHOICE, .strings = words, .string_count = LD_COUNT_OF(words)},
    REGEX("[a-z]+@[a-z]{2,5}\\.(com|example)"),
    REGEX("(\\d{3}-)*[一-龥]{2}.{0,40}é"),
    REGEX("(?=.*a)(?=.*[0-9])(?!.*ab).{6,30}"),
    REGEX("(abc,)*"),
    GRAMMAR("root ::= sum \";\"\nsum ::= sum \"+\" term | term\n"
            "term ::= \"(\" sum \")\" | [0-9]+ | \"\\\"\" [^\"]{0,200} \"\\\"\""),
    GRAMMAR("root ::= item{3,6} \"end\"\nitem ::= \"[\" item* \"]\" | \"<\" root \">\""),
    LARK("start: \"for\" NAME \"in\" NAME block\nblock: \"{\" start* \"}\"\n"
         "NAME: /[a-z]+/\n%ignore \" \""),
    LARK("start: note <|call|> args <|/call|>\nnote[max_tokens=3]: /[^<]*/\n"
         "args: %json {\"type\": \"object\", \"required\": [\"name\"]}"),
    SCHEMA({}),
    SCHEMA({"type": "object", "required": ["name", "é\n", "age"], "properties": {
        "name": {"type": "string", "minLength": 3, "maxLength": 30},
        "id": {"type": "string", "format": "uuid"},
        "age": {"type": "integer", "minimum": 1000, "multipleOf": 7}}}),
    SCHEMA({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
        "id": {"enum": [false, "type", 0.001]}, "a": {"type": "array", "items": {"$ref": "#"}}}}),
    SCHEMA({"type": "object", "minProperties": 3, "propertyNames": {"pattern": "^[a-c]+$"}}),
    SCHEMA({"type": "object", "minProperties": 3, "additionalProperties": {"type": "string"}}),
    SCHEMA({"type": "object", "minProperties": 5, "maxProperties": 5, "required": ["id"]}),
    SCHEMA({"type": "array", "minItems": 12, "uniqueItems": true, "items": {"type": "string"}}),
    SCHEMA({"type": "array", "minItems": 3, "uniqueItems": true,
            "items": {"enum": ["a", "name", "abababab", 12, null]}}),
    SCHEMA({"type": "array", "minItems": 4, "uniqueItems": true, "items": {"type": "integer"}}),
    SCHEMA({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "object",
        "required": ["a"], "properties": {"a": {"type": "string"}}, "additionalProperties": false}}),
    SCHEMA({"type": "array", "minItems": 2, "items": {"type": "number", "multipleOf": 2180.25,
        "maximum": -10000, "not": {"anyOf": [{"multipleOf": 2}, {"multipleOf": 37}]}}}),
    SCHEMA({"type": "array", "minItems": 3, "uniqueItems": true,
            "items": {"anyOf": [{"const": 0}, {"type": "integer", "minimum": 1e20}]}}),
    SCHEMA({"type": "array", "minItems": 2, "items": {"anyOf": [
        {"type": "integer", "multipleOf": 1.3e21}, {"type": "integer", "minimum": 0, "multipleOf": 15}]}}),
    SCHEMA({"type": "array", "prefixItems": [{"type": "boolean"}], "contains": {"const": "the"}}),
    SCHEMA({"type": "object", "additionalProperties": false, "minProperties": 1,
            "properties": {"aaaaaa": false}, "patternProperties": {"^(aa)+$": {"const": 1}}}),
    SCHEMA({"type": "array", "uniqueItems": true, "items": {"type": "string", "pattern": "^(ab)+$"}}),
    SCHEMA({"type": "array", "uniqueItems": true,
            "items": {"type": "array", "items": {"type": "null"}}}),
    SCHEMA({"type": "array", "minItems": 4, "uniqueItems": true, "items": {"type": "array",
        "minItems": 1, "maxItems": 1, "items": {"type": "string", "pattern": "^the-[0-4]$"}}}),
    SCHEMA({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "array",
        "minItems": 1, "maxItems": 1, "items": {"enum": ["name", "type", "é"]}}}),
    SCHEMA({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "array",
        "minItems": 1, "maxItems": 1, "items": {"type": "integer"}}}),
    SCHEMA({"type": "array", "minItems": 5, "uniqueItems": true, "anyOf": [
        {"items": {"type": "number", "minimum": 0}}, {"items": {"type": "number"}, "maxItems": 5}]}),
    SCHEMA({"type": "array", "minItems": 4, "uniqueItems": true, "items": {"anyOf": [
        {"type": "object", "required": ["a"]}, {"type": "object", "required": ["id"]}]}}),
    SCHEMA({"type": "array", "minItems": 5, "maxItems": 5, "uniqueItems": true,
        "prefixItems": [{"type": "string"}, {"type": "integer"}], "items": {"type": "string"}}),
    SCHEMA({"type": "array", "minItems": 9, "uniqueItems": true,
            "items": {"type": "string", "pattern": "^c+$"}}),
    SCHEMA({"type": "string", "pattern": "^(abc|é)+,$", "minLength": 40}),
    SCHEMA({"type": "string", "pattern": "^\\S+(\\s\\S{9})?$"}),
    SCHEMA({"type": "object", "minProperties": 4, "propertyNames": {"pattern": "a"},
            "patternProperties": {"^.{1,3}$": false}, "not": {"patternProperties": {"b": false}}}),
    SCHEMA({"type": "object", "not": {"additionalProperties": {"maxLength": 30}}}),
    SCHEMA({"type": "object", "required": ["the name and type", "a", "id"],
        "additionalProperties": false, "properties": {
            "the name and type": {"const": true}, "age": {"const": "abababab abababab"},
            "a": {"type": "object", "required": ["name"], "additionalProperties": false,
                  "properties": {"name": {"enum": [1, "the name and type"]}}},
            "id": {"type": "array", "minItems": 1, "items": {"const": "name"}}}}),
    SCHEMA({"type": "object", "required": ["the name and type", "a"], "minProperties": 3,
        "additionalProperties": false, "properties": {
            "the name and type": {"const": "abababab"}, "a": {"type": "string", "minLength": 9},
            "age": {"type": "null"}, "id": false, "abababab abababab": false, "é": false},
        "x-logitd-aliases": {"id": "the name and type", "abababab abababab": "a", "é": "age"}}),
    SCHEMA({"anyOf": [
        {"type": "array", "items": {"type": "string", "maxLength": 2}, "minItems": 1},
        {"type": "array", "items": {"type": "string", "format": "date"}, "minItems": 2},
        {"type": "number", "exclusiveMinimum": 1e20}]}),
    STRUCTURAL({"type": "triggered_tags", "triggers": ["<f="], "tags": [
        {"begin": "<f=a>", "content": {"type": "regex", "pattern": "a+b{4}"}, "end": "</f>"},
        {"begin": "<f=name>", "end": "</f><|/call|>", "content": {"type": "json_schema",
         "json_schema": {"type": "object", "required": ["id", "type"]}}}]}),
    STRUCTURAL({"type": "sequence", "elements": [
        {"type": "tag", "begin": "<think>", "content": {"type": "any_text"}, "end": "</think>"},
        {"type": "tags_with_separator", "separator": ", ", "at_least_one": true, "tags": [
            {"begin": "(", "content": {"type": "regex", "pattern": "[a-c]{2,9}"}, "end": ")"}]}]}),
};
/* clang-format on */

const size_t sample_language_count = LD_COUNT_OF(sample_languages);

const struct ld_language tiny_languages[] = {
    REGEX("(a|bb|ccc)*c"),
    REGEX("(?!.*aa)[abc]{3,}b"),
    REGEX("a{0,2}b|a{0,9}cccc"),
    GRAMMAR("root ::= \"a\" root \"b\" | root \"cc\" | \"b\""),
    GRAMMAR("root ::= pair{2,3}\npair ::= \"c\" | \"a\" root? \"bb\""),
    LARK("start: \"a\"+ (X | \"bc\" start)\nX: /b+c{2}/"),
};

const size_t tiny_language_count = LD_COUNT_OF(tiny_languages);

uint32_t draw_token(const struct fixture *fixture, struct ld_mask mask, uint64_t *seed) {
    uint32_t size = ld_vocabulary_size(fixture->vocabulary);
    for (uint32_t wishes = random_below(seed, 2) * 8;; wishes -= wishes > 0) {
        uint32_t token = random_below(seed, size);
        while (!mask_has(mask, token)) {
            token = mask.bits == NULL ? mask.ids[random_below(seed, mask.count)]
                                      : random_below(seed, size);
        }
        struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
        if (wishes == 0 || ld_byte_is_among(piece.data[0], "\"<,[{(")) {
            return token;
        }
    }
}
