/* A key that is no keyword has no effect, so {"schema": {...}} and {"city": {"type": "string"}}
 * allow any value, which nobody who writes them means. Real schemas have such keys too, but beside
 * keywords that describe the value. So the keys are looked at only where there are none of those.
 */
#include "mask/schema/read/mistakes.h"

#include "mask/schema/pointer.h"
#include "mask/schema/read/keywords.h"
#include "mask/schema/read/near_miss.h"

/* ---- What a member looks like ---- */

static bool is_among(struct ld_bytes text, const char *const *names) {
    while (*names != NULL && !ld_bytes_is(text, *names)) {
        names++;
    }
    return *names != NULL;
}

static bool has(const struct ld_json *object, const char *key, enum ld_json_type type) {
    const struct ld_json *value = ld_json_get(object, key);
    return value != NULL && value->type == type;
}

bool ld_is_stray_key(struct ld_bytes key) {
    static const char *const annotations[] = {
        "title",
        "description",
        "default",
        "examples",
        "deprecated",
        "readOnly",
        "writeOnly",
        "contentSchema",
        "contentEncoding",
        "contentMediaType",
        "$schema",
        "$comment",
        "$vocabulary",
        "example",
        "nullable",
        "discriminator",
        "externalDocs",
        "xml",
        NULL,
    };
    bool is_vendors = key.size > 2 && memcmp(key.data, "x-", 2) == 0;
    return ld_keyword_named(key) == LD_KEYWORDS && !is_vendors && !is_among(key, annotations);
}

const char *ld_type_named_by(const struct ld_json *value) {
    static const char *const names[][2] = {
        {"string", "str"}, {"integer", "int"}, {"number", "float"}, {"boolean", "bool"},
        {"array", "list"}, {"object", "dict"}, {"null", "None"},
    };
    for (size_t i = 0; value != NULL && value->type == LD_JSON_STRING && i < LD_COUNT_OF(names);
         i++) {
        struct ld_bytes text = ld_json_text(value);
        if (ld_bytes_is(text, names[i][0]) || ld_bytes_is(text, names[i][1])) {
            return names[i][0];
        }
    }
    return NULL;
}

static bool looks_like_schema(const struct ld_json *value) {
    return ld_type_named_by(ld_json_get(value, "type")) != NULL ||
           has(value, "properties", LD_JSON_OBJECT) || has(value, "$ref", LD_JSON_STRING) ||
           has(value, "type", LD_JSON_ARRAY) || has(value, "enum", LD_JSON_ARRAY) ||
           has(value, "anyOf", LD_JSON_ARRAY) || has(value, "oneOf", LD_JSON_ARRAY) ||
           has(value, "allOf", LD_JSON_ARRAY);
}

/* A property may share its name with a keyword, and then has a value that the keyword cannot. */
static bool looks_like_property(const struct ld_json_member *member) {
    if (ld_is_stray_key(member->key)) {
        return looks_like_schema(&member->value) || ld_type_named_by(&member->value) != NULL;
    }
    enum ld_keyword keyword = ld_keyword_named(member->key);
    bool holds_no_object =
        keyword == LD_KEYWORDS
            ? is_among(member->key, (const char *[]){"title", "description", NULL})
            : keyword != LD_KEYWORD_CONST && ld_keyword_contents(keyword) == LD_HOLDS_DATA;
    return holds_no_object && looks_like_schema(&member->value);
}

static bool holds_properties(const struct ld_json *value) {
    for (uint32_t i = 0; value->type == LD_JSON_OBJECT && i < value->count; i++) {
        if (looks_like_schema(&value->members[i].value)) {
            return true;
        }
    }
    return false;
}

/* How much a member says about the value. */
enum import {
    SAYS_NOTHING,
    SAYS_LITTLE, /* it often stands beside a map of properties, or in a wrapper */
    SAYS_MUCH,
};

static enum import import_of(const struct ld_json_member *member) {
    const struct ld_json *value = &member->value;
    enum ld_keyword keyword = ld_keyword_named(member->key);
    if (keyword == LD_KEYWORDS || (LD_KEYWORD_BIT(keyword) & LD_KEYWORDS_THAT_ONLY_NAME) != 0 ||
        looks_like_property(member)) {
        return SAYS_NOTHING;
    }
    const char *type = ld_type_named_by(value);
    switch (keyword) {
    case LD_KEYWORD_TYPE:
        return value->type == LD_JSON_STRING && (type == NULL || strcmp(type, "object") == 0)
                   ? SAYS_LITTLE
                   : SAYS_MUCH;
    case LD_KEYWORD_FORMAT:
        return value->type == LD_JSON_STRING ? SAYS_LITTLE : SAYS_NOTHING;
    case LD_KEYWORD_ADDITIONAL_PROPERTIES:
        return value->type == LD_JSON_OBJECT ? SAYS_MUCH : SAYS_LITTLE;
    case LD_KEYWORD_REQUIRED:
    case LD_KEYWORD_ITEMS:
        return SAYS_LITTLE;
    default:
        return SAYS_MUCH;
    }
}

/* ---- Wrappers ---- */

/* The keys under which the APIs of OpenAI, Anthropic, Google, MCP, Ollama and vLLM hold a schema.
 */
static const char *const holders[] = {
    "schema",       "parameters",     "json_schema",     "input_schema", "inputSchema",
    "outputSchema", "responseSchema", "response_schema", "guided_json",  "json",
    "format",       "function",       "response_format", "tools",        NULL,
};

/* The innermost object under such keys, or NULL. A list of tools stands for its first. */
static const struct ld_json *unwrap(const struct ld_json *wrapper) {
    wrapper = wrapper->type == LD_JSON_ARRAY && wrapper->count > 0 ? wrapper->items : wrapper;
    for (const char *const *key = holders; *key != NULL; key++) {
        const struct ld_json *inner = ld_json_get(wrapper, *key);
        const struct ld_json *deeper =
            inner == NULL || looks_like_schema(inner) ? NULL : unwrap(inner);
        if (deeper != NULL || has(wrapper, *key, LD_JSON_OBJECT)) {
            return deeper != NULL ? deeper : inner;
        }
    }
    return NULL;
}

/* ---- The verdict ---- */

/* Of each kind of member, the first. */
struct member_kinds {
    enum import most_said;
    const struct ld_json_member *stray;
    const struct ld_json_member *property; /* not under a wrapper's key */
    const struct ld_json_member *map;      /* a stray key that holds properties */
    const struct ld_json_member *definitions;
    bool are_all_types; /* as in {"name": "string", "type": "string"} */
};

static void note(const struct ld_json_member **first, const struct ld_json_member *member,
                 bool is_of_kind) {
    *first = *first == NULL && is_of_kind ? member : *first;
}

static struct member_kinds classify_members(const struct ld_json *schema) {
    struct member_kinds kinds = {.are_all_types = schema->count > 0};
    for (uint32_t i = 0; i < schema->count; i++) {
        const struct ld_json_member *member = &schema->members[i];
        const struct ld_json *value = &member->value;
        enum import said = import_of(member);
        kinds.most_said = said > kinds.most_said ? said : kinds.most_said;
        kinds.are_all_types &= ld_type_named_by(value) != NULL;
        bool is_stray = ld_is_stray_key(member->key);
        bool is_holder = value->type == LD_JSON_OBJECT && is_among(member->key, holders);
        note(&kinds.stray, member, is_stray);
        note(&kinds.property, member, !is_holder && looks_like_property(member));
        note(&kinds.map, member, is_stray && holds_properties(value));
        note(&kinds.definitions, member,
             value->type == LD_JSON_OBJECT && value->count > 0 &&
                 is_among(member->key, (const char *[]){"$defs", "definitions", NULL}));
    }
    return kinds;
}

#define SAY(mistake, ...) (ld_error_set(mistake, LD_INVALID_ARGUMENT, __VA_ARGS__), true)

static bool describe_map(const struct ld_json_member *property, struct ld_error *mistake) {
    const char *type = ld_type_named_by(&property->value);
    const char *meant = ld_is_stray_key(property->key) ? ld_keyword_meant(property) : NULL;
    return SAY(mistake,
               "it looks like a map of properties, which has no effect; write "
               "{\"type\": \"object\", \"properties\": {%s: {%s%s%s}, ...}}%s%s%s",
               ld_quote(property->key).text, type != NULL ? "\"type\": \"" : "...",
               type != NULL ? type : "", type != NULL ? "\"" : "",
               meant != NULL ? ", unless you meant the keyword \"" : "", meant != NULL ? meant : "",
               meant != NULL ? "\"" : "");
}

static bool describe_stray(const struct ld_json_member *stray, const char *fallback,
                           struct ld_error *mistake) {
    const char *meant = ld_keyword_meant(stray) != NULL ? ld_keyword_meant(stray) : fallback;
    if (meant != NULL) {
        return SAY(mistake, "%s is no keyword, and has no effect; did you mean \"%s\"?",
                   ld_quote(stray->key).text, meant);
    }
    return SAY(mistake,
               "%s is no keyword, and any value would be allowed; in place of an example, describe "
               "the value with \"type\" and \"properties\", or write {} for any JSON",
               ld_quote(stray->key).text);
}

bool ld_find_mistake(const struct ld_json *document, const struct ld_json *schema,
                     struct ld_error *mistake) {
    if (schema->type != LD_JSON_OBJECT) {
        return false;
    }
    struct member_kinds kinds = classify_members(schema);
    if (kinds.are_all_types && (kinds.stray != NULL || kinds.most_said == SAYS_NOTHING)) {
        return describe_map(kinds.stray != NULL ? kinds.stray : schema->members, mistake);
    }
    if (kinds.most_said == SAYS_MUCH) {
        return false;
    }
    if (kinds.property != NULL) {
        return describe_map(kinds.property, mistake);
    }
    const struct ld_json *inner = unwrap(schema);
    if (inner != NULL) {
        struct ld_pointer pointer = ld_pointer_to(document, inner);
        return SAY(mistake,
                   "it only wraps a schema, which would have no effect; pass the value of its %s, "
                   "at %s",
                   ld_quote(pointer.key).text, pointer.text.text);
    }
    if (kinds.map != NULL) {
        return describe_stray(kinds.map, "properties", mistake);
    }
    if (kinds.most_said == SAYS_NOTHING && kinds.definitions != NULL) {
        return SAY(mistake,
                   "it only holds definitions, and any value would be allowed; add a \"$ref\" to "
                   "one, such as %s",
                   ld_pointer_to(document, &kinds.definitions->value.members->value).text.text);
    }
    return kinds.most_said == SAYS_NOTHING && kinds.stray != NULL &&
           describe_stray(kinds.stray, NULL, mistake);
}
