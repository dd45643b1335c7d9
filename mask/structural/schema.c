/* XGrammar differs from the standard in four ways, so {"properties": {"a": {"pattern": "b"}}}
 * becomes
 *
 *     {"type": "object", "additionalProperties": false, "properties": {"a": {"pattern":
 * "^(?:b)$"}}}
 *
 *   - `properties` implies an object, and `items` an array.
 *   - An object that lists keys has no others, unless it says so.
 *   - Nor does an array have items after its `prefixItems`.
 *   - A pattern matches the whole string.
 *
 * XGrammar ignores most ways of combining schemas, which are enforced here. Closing each of several
 * schemas that describe one object would leave no object, so the one that combines them is closed
 * instead. Annotations are dropped. */
#include "mask/structural/schema.h"

#include <stdio.h>

#include "base/json.h"
#include "base/table.h"

enum role {
    WHOLE,   /* it alone describes its value */
    PARTIAL, /* others describe the same value */
    TESTED,  /* it is a condition, and is copied as it is */
};

struct writer {
    struct ld_meter *meter;
    const struct ld_json *document;
    ld_buffer text;
    struct ld_table partial; /* the subschemas that a partial one refers to */
};

/* What a subschema says, as bits. */
enum {
    HAS_TYPE = 1 << 0, /* or something that stands for one */
    LISTS_KEYS = 1 << 1,
    RULES_OTHER_KEYS = 1 << 2,
    LISTS_ITEMS = 1 << 3,
    RULES_OTHER_ITEMS = 1 << 4,
    COMBINES = 1 << 5,
    IS_CONDITIONAL = 1 << 6,
    IS_ABOUT_OBJECTS = 1 << 7,
};

enum layout {
    DROPPED,
    PATTERN,
    VALUE_SCHEMAS, /* one schema, or an array of them, for other values */
    NAMED_SCHEMAS, /* an object of those */
    BRANCHES,      /* schemas for the same value */
    COPIED,
};

#define KEYWORD(name, layout, says)                                                                \
    { {(const uint8_t *)(name), sizeof(name) - 1}, layout, says }

static const struct keyword {
    struct ld_bytes name;
    enum layout layout;
    unsigned says;
} keywords[] = {
    KEYWORD("type", COPIED, HAS_TYPE),
    KEYWORD("description", DROPPED, 0),
    KEYWORD("properties", NAMED_SCHEMAS, LISTS_KEYS | IS_ABOUT_OBJECTS),
    KEYWORD("required", COPIED, 0),
    KEYWORD("title", DROPPED, 0),
    KEYWORD("enum", COPIED, HAS_TYPE),
    KEYWORD("items", VALUE_SCHEMAS, RULES_OTHER_ITEMS),
    KEYWORD("additionalProperties", VALUE_SCHEMAS, RULES_OTHER_KEYS | IS_ABOUT_OBJECTS),
    KEYWORD("default", DROPPED, 0),
    KEYWORD("examples", DROPPED, 0),
    KEYWORD("const", COPIED, HAS_TYPE),
    KEYWORD("pattern", PATTERN, 0),
    KEYWORD("$ref", COPIED, HAS_TYPE | COMBINES),
    KEYWORD("anyOf", BRANCHES, HAS_TYPE | COMBINES),
    KEYWORD("oneOf", BRANCHES, HAS_TYPE | COMBINES),
    KEYWORD("allOf", BRANCHES, HAS_TYPE | COMBINES),
    KEYWORD("$defs", NAMED_SCHEMAS, 0),
    KEYWORD("definitions", NAMED_SCHEMAS, 0),
    KEYWORD("patternProperties", NAMED_SCHEMAS, LISTS_KEYS),
    KEYWORD("propertyNames", VALUE_SCHEMAS, 0),
    KEYWORD("unevaluatedProperties", VALUE_SCHEMAS, RULES_OTHER_KEYS | IS_ABOUT_OBJECTS),
    KEYWORD("prefixItems", VALUE_SCHEMAS, LISTS_ITEMS),
    KEYWORD("unevaluatedItems", VALUE_SCHEMAS, RULES_OTHER_ITEMS),
    KEYWORD("if", COPIED, IS_CONDITIONAL),
    KEYWORD("dependentSchemas", COPIED, IS_CONDITIONAL),
    {.layout = COPIED},
};

static const struct keyword *keyword_named(struct ld_bytes name) {
    const struct keyword *keyword = keywords;
    while (keyword->name.size > 0 && !ld_bytes_equal(keyword->name, name)) {
        keyword++;
    }
    return keyword;
}

static unsigned what_it_says(const struct ld_json *schema) {
    unsigned says = 0;
    for (uint32_t i = 0; i < schema->count; i++) {
        says |= keyword_named(schema->members[i].key)->says;
    }
    return says;
}

/* Whether its branches, and what it refers to, each describe only a part of its value. */
static bool merges(const struct ld_json *schema, unsigned says) {
    if ((says & COMBINES) == 0) {
        return false;
    }
    const struct ld_json *all = ld_json_get(schema, "allOf");
    return (says & LISTS_KEYS) || (all != NULL && all->count > 1);
}

/* ---- Which definitions are partial ---- */

static bool is_partial(const struct writer *writer, const struct ld_json *schema) {
    if (writer->partial.count == 0) {
        return false;
    }
    struct ld_probe probe = ld_table_probe(&writer->partial, ld_hash(&schema, sizeof schema));
    while (ld_table_next(&writer->partial, &probe)) {
        if (ld_probe_pointer(&probe) == schema) {
            return true;
        }
    }
    return false;
}

/* Finds only what is defined at the top of the document, under a name that needs no escape. */
static const struct ld_json *definition_of(struct writer *writer, const struct ld_json *schema) {
    static const char *const folders[][2] = {{"#/$defs/", "$defs"},
                                             {"#/definitions/", "definitions"}};
    const struct ld_json *reference = ld_json_get(schema, "$ref");
    for (size_t i = 0; reference != NULL && reference->type == LD_JSON_STRING && i < 2; i++) {
        size_t size = strlen(folders[i][0]);
        const struct ld_json *folder = ld_json_get(writer->document, folders[i][1]);
        if (reference->count < size || memcmp(reference->text, folders[i][0], size) != 0 ||
            folder == NULL || folder->type != LD_JSON_OBJECT ||
            !ld_meter_work(writer->meter, folder->count / 8)) {
            continue;
        }
        struct ld_bytes name = {reference->text + size, reference->count - size};
        for (uint32_t j = 0; j < folder->count; j++) {
            if (ld_bytes_equal(folder->members[j].key, name)) {
                return &folder->members[j].value;
            }
        }
    }
    return NULL;
}

/* Marks what describes the same value as `schema`, and says whether any of it lists keys. */
static unsigned mark_parts(struct writer *writer, const struct ld_json *schema, unsigned depth) {
    if (schema->type != LD_JSON_OBJECT || depth > LD_JSON_MAX_DEPTH ||
        !ld_meter_work(writer->meter, 1 + schema->count)) {
        return 0;
    }
    unsigned says = what_it_says(schema);
    const struct ld_json *definition = definition_of(writer, schema);
    if (definition != NULL) {
        if (!is_partial(writer, definition)) {
            uint64_t hash = ld_hash(&definition, sizeof definition);
            ld_meter_allocated(writer->meter,
                               ld_table_insert(&writer->partial, hash, (uintptr_t)definition));
            says |= mark_parts(writer, definition, depth + 1);
        } else if (definition->type == LD_JSON_OBJECT) {
            says |= what_it_says(definition);
        }
    }
    for (uint32_t i = 0; i < schema->count; i++) {
        const struct ld_json *branches = &schema->members[i].value;
        bool are_branches = keyword_named(schema->members[i].key)->layout == BRANCHES;
        for (uint32_t j = 0; are_branches && branches->type == LD_JSON_ARRAY && j < branches->count;
             j++) {
            says |= mark_parts(writer, &branches->items[j], depth + 1);
        }
    }
    return says;
}

/* ---- Writing ---- */

static void put_bytes(struct writer *writer, const void *bytes, size_t size) {
    if (ld_meter_allocated(writer->meter, LD_ARRAY_RESERVE(&writer->text, size)) && size > 0) {
        memcpy(writer->text.items + writer->text.count, bytes, size);
        writer->text.count += size;
    }
}

static void put(struct writer *writer, const char *text) {
    put_bytes(writer, text, strlen(text));
}

static void put_escaped(struct writer *writer, struct ld_bytes text) {
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < ' ' || text.data[i] == '"' || text.data[i] == '\\') {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", text.data[i]);
            put_bytes(writer, text.data + start, i - start);
            put(writer, escape);
            start = i + 1;
        }
    }
    if (start < text.size) {
        put_bytes(writer, text.data + start, text.size - start);
    }
}

/* Starts an item, or a member if it has a key. */
static void put_next(struct writer *writer, const struct ld_bytes *key) {
    if (writer->text.count > 0 &&
        !ld_byte_is_among(writer->text.items[writer->text.count - 1], "[{")) {
        put(writer, ",");
    }
    if (key != NULL) {
        put(writer, "\"");
        put_escaped(writer, *key);
        put(writer, "\":");
    }
}

static void put_schema(struct writer *writer, const struct ld_json *schema, enum role role);

/* A value whose items or members are schemas in the role. */
static void put_value(struct writer *writer, const struct ld_json *value, enum role role) {
    static const char *const literals[] = {"null", "false", "true"};
    if (value->type == LD_JSON_ARRAY || value->type == LD_JSON_OBJECT) {
        bool is_array = value->type == LD_JSON_ARRAY;
        put(writer, is_array ? "[" : "{");
        for (uint32_t i = 0; i < value->count; i++) {
            put_next(writer, is_array ? NULL : &value->members[i].key);
            put_schema(writer, is_array ? &value->items[i] : &value->members[i].value, role);
        }
        put(writer, is_array ? "]" : "}");
    } else if (value->type == LD_JSON_STRING) {
        put(writer, "\"");
        put_escaped(writer, ld_json_text(value));
        put(writer, "\"");
    } else if (value->type == LD_JSON_NUMBER) {
        put_bytes(writer, value->text, value->count);
    } else {
        put(writer, literals[value->type]);
    }
}

/* A key that is required is wanted, even where `properties` has forgotten it. */
static bool lists_required_keys(struct writer *writer, const struct ld_json *schema) {
    const struct ld_json *required = ld_json_get(schema, "required");
    const struct ld_json *properties = ld_json_get(schema, "properties");
    if (required == NULL || required->type != LD_JSON_ARRAY || properties == NULL ||
        properties->type != LD_JSON_OBJECT) {
        return true;
    }
    uint32_t at = 0; /* the two are usually in one order */
    for (uint32_t i = 0; i < required->count && required->items[i].type == LD_JSON_STRING; i++) {
        uint32_t tried = 0;
        for (; tried < properties->count &&
               !ld_bytes_equal(properties->members[at].key, ld_json_text(&required->items[i]));
             tried++) {
            at = (at + 1) % properties->count;
        }
        if (!ld_meter_work(writer->meter, tried / 8) || tried == properties->count) {
            return false;
        }
    }
    return true;
}

static void put_implied(struct writer *writer, const struct ld_json *schema, unsigned says,
                        enum role role) {
    if ((says & HAS_TYPE) == 0 && (says & IS_ABOUT_OBJECTS)) {
        put(writer, "\"type\":\"object\"");
    } else if ((says & HAS_TYPE) == 0 && (says & (LISTS_ITEMS | RULES_OTHER_ITEMS))) {
        put(writer, "\"type\":\"array\"");
    }
    bool is_merged = merges(schema, says);
    unsigned all_say = is_merged ? mark_parts(writer, schema, 0) : says;
    if (role == WHOLE && (all_say & LISTS_KEYS) && (says & RULES_OTHER_KEYS) == 0 &&
        lists_required_keys(writer, schema)) {
        put_next(writer, NULL);
        put(writer, is_merged || (says & IS_CONDITIONAL) ? "\"unevaluatedProperties\":false"
                                                         : "\"additionalProperties\":false");
    }
    if (role == WHOLE && (says & LISTS_ITEMS) && (says & RULES_OTHER_ITEMS) == 0) {
        put_next(writer, NULL);
        put(writer, "\"items\":false");
    }
}

static void put_schema(struct writer *writer, const struct ld_json *schema, enum role role) {
    if (role == TESTED || schema->type != LD_JSON_OBJECT) {
        put_value(writer, schema, role);
        return;
    }
    role = is_partial(writer, schema) ? PARTIAL : role;
    unsigned says = what_it_says(schema);
    put(writer, "{");
    put_implied(writer, schema, says, role);
    for (uint32_t i = 0; i < schema->count && ld_meter_work(writer->meter, 1); i++) {
        const struct ld_json *value = &schema->members[i].value;
        enum layout layout = keyword_named(schema->members[i].key)->layout;
        if (layout != DROPPED) {
            put_next(writer, &schema->members[i].key);
        }
        if (layout == PATTERN && value->type == LD_JSON_STRING) {
            put(writer, "\"^(?:");
            put_escaped(writer, ld_json_text(value));
            put(writer, ")$\"");
        } else if (layout == VALUE_SCHEMAS) {
            put_schema(writer, value, WHOLE);
        } else if (layout == NAMED_SCHEMAS) {
            put_value(writer, value, WHOLE);
        } else if (layout == BRANCHES) {
            put_value(writer, value, merges(schema, says) ? PARTIAL : role);
        } else if (layout != DROPPED) {
            put_value(writer, value, TESTED);
        }
    }
    put(writer, "}");
}

/* A definition may come before the schema that shows it to be partial, and is then written again.
 */
ld_buffer ld_standard_schema(struct ld_bytes text, struct ld_meter *meter) {
    struct ld_arena arena = {.limit = meter->memory_limit};
    struct writer writer = {.meter = meter};
    if (ld_meter_work(meter, text.size / 16) &&
        ld_meter_allocated(meter, LD_ARRAY_RESERVE(&writer.text, text.size))) {
        writer.document = ld_json_parse(text, &arena, &meter->error);
    }
    if (writer.document != NULL) {
        put_schema(&writer, writer.document, WHOLE);
    }
    if (writer.document != NULL && writer.partial.count > 0) {
        writer.text.count = 0;
        put_schema(&writer, writer.document, WHOLE);
    }
    ld_table_free(&writer.partial);
    ld_arena_free(&arena);
    return writer.text;
}
