#include "tests/mask/schema/reference.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/mask/schema/compiled.h"

/* One schema applied to one value. */
struct task {
    const struct ld_json *document;
    const struct ld_json *schema;
    const struct ld_json *value;
    uint32_t evaluated; /* a bit for each item or member */
};

struct text {
    char bytes[64];
};

static struct text text_of(struct ld_bytes bytes) {
    struct text text;
    snprintf(text.bytes, sizeof text.bytes, "%.*s", (int)bytes.size, (const char *)bytes.data);
    return text;
}

static double number_of(const struct ld_json *number) {
    return strtod(text_of(ld_json_text(number)).bytes, NULL);
}

static const struct ld_json *get(const struct task *task, const char *keyword) {
    return ld_json_get(task->schema, keyword);
}

static double number_at(const struct task *task, const char *keyword, double otherwise) {
    return get(task, keyword) == NULL ? otherwise : number_of(get(task, keyword));
}

static uint32_t count_of(const struct ld_json *container) {
    return container == NULL ? 0 : container->count;
}

static bool matches(struct ld_bytes pattern, struct ld_bytes text) {
    static struct {
        struct text pattern;
        regex_t regex;
    } known[32];
    static size_t known_count;
    size_t i = 0;
    while (i < known_count && !ld_bytes_is(pattern, known[i].pattern.bytes)) {
        i++;
    }
    if (i == known_count) {
        known[known_count++].pattern = text_of(pattern);
        if (regcomp(&known[i].regex, known[i].pattern.bytes, REG_EXTENDED | REG_NOSUB) != 0) {
            abort();
        }
    }
    return regexec(&known[i].regex, text_of(text).bytes, 0, NULL, 0) == 0;
}

static bool equal(const struct ld_json *a, const struct ld_json *b) {
    struct ld_arena arena = {0};
    bool are_equal = values_are_equal(a, b, &arena);
    ld_arena_free(&arena);
    return are_equal;
}

static bool passes(struct task *task);

/* Applies a schema, if there is one, to another value. */
static bool inner(const struct task *task, const struct ld_json *schema,
                  const struct ld_json *value) {
    return schema == NULL || passes(&(struct task){task->document, schema, value, 0});
}

/* Applies a schema, if there is one, to the same value. */
static bool in_place(struct task *task, const struct ld_json *schema) {
    struct task applied = {task->document, schema, task->value, 0};
    bool passed = schema == NULL || passes(&applied);
    task->evaluated |= passed ? applied.evaluated : 0;
    return passed;
}

static uint32_t count_passing(struct task *task, const struct ld_json *schemas) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < count_of(schemas); i++) {
        count += in_place(task, &schemas->items[i]);
    }
    return count;
}

static bool has_size(const struct task *task, const char *min, const char *max) {
    return task->value->count >= number_at(task, min, 0) &&
           task->value->count <= number_at(task, max, INFINITY);
}

static bool has_type(const struct ld_json *value, const struct ld_json *type) {
    static const char *const names[] = {"null",   "boolean", "boolean", "number",
                                        "string", "array",   "object"};
    if (type->type == LD_JSON_ARRAY) {
        return has_type(value, &type->items[0]) || has_type(value, &type->items[1]);
    }
    return ld_bytes_is(ld_json_text(type), "integer")
               ? value->type == LD_JSON_NUMBER && fmod(number_of(value), 1) == 0
               : ld_bytes_is(ld_json_text(type), names[value->type]);
}

static bool number_passes(const struct task *task) {
    double number = number_of(task->value);
    return number >= number_at(task, "minimum", -INFINITY) &&
           number <= number_at(task, "maximum", INFINITY) &&
           number > number_at(task, "exclusiveMinimum", -INFINITY) &&
           number < number_at(task, "exclusiveMaximum", INFINITY) &&
           (!get(task, "multipleOf") || fmod(number, number_at(task, "multipleOf", 0)) == 0);
}

static bool string_passes(const struct task *task) {
    const struct ld_json *pattern = get(task, "pattern");
    return has_size(task, "minLength", "maxLength") &&
           (pattern == NULL || matches(ld_json_text(pattern), ld_json_text(task->value)));
}

static bool array_passes(struct task *task) {
    const struct ld_json *prefix = get(task, "prefixItems");
    const struct ld_json *contains = get(task, "contains");
    bool passed = has_size(task, "minItems", "maxItems");
    uint32_t contained = 0;
    for (uint32_t i = 0; i < task->value->count; i++) {
        const struct ld_json *item = &task->value->items[i];
        const struct ld_json *schema =
            i < count_of(prefix) ? &prefix->items[i] : get(task, "items");
        bool is_contained = contains != NULL && inner(task, contains, item);
        contained += is_contained;
        passed &= inner(task, schema, item);
        if (schema == NULL && !is_contained && (task->evaluated >> i & 1) == 0) {
            schema = get(task, "unevaluatedItems");
            passed &= inner(task, schema, item);
        }
        task->evaluated |= (uint32_t)(schema != NULL || is_contained) << i;
        for (uint32_t j = 0; j < i && get(task, "uniqueItems") != NULL; j++) {
            passed &= !equal(item, &task->value->items[j]);
        }
    }
    return passed && (contains == NULL || (contained >= number_at(task, "minContains", 1) &&
                                           contained <= number_at(task, "maxContains", INFINITY)));
}

static bool has_keys(const struct ld_json *object, const struct ld_json *names) {
    bool has_all = true;
    for (uint32_t i = 0; i < count_of(names); i++) {
        has_all &= ld_json_get(object, text_of(ld_json_text(&names->items[i])).bytes) != NULL;
    }
    return has_all;
}

static bool member_passes(struct task *task, uint32_t index) {
    const struct ld_json_member *member = &task->value->members[index];
    const struct ld_json *schema = ld_json_get(get(task, "properties"), text_of(member->key).bytes);
    const struct ld_json *patterns = get(task, "patternProperties");
    bool passed = inner(task, schema, &member->value);
    for (uint32_t i = 0; i < count_of(patterns); i++) {
        if (matches(patterns->members[i].key, member->key)) {
            schema = &patterns->members[i].value;
            passed &= inner(task, schema, &member->value);
        }
    }
    if (schema == NULL) {
        schema = get(task, "additionalProperties");
        if (schema == NULL && (task->evaluated >> index & 1) == 0) {
            schema = get(task, "unevaluatedProperties");
        }
        passed &= inner(task, schema, &member->value);
    }
    task->evaluated |= (uint32_t)(schema != NULL) << index;
    struct ld_json name = {LD_JSON_STRING, (uint32_t)member->key.size, .text = member->key.data};
    return passed && inner(task, get(task, "propertyNames"), &name);
}

static bool object_passes(struct task *task) {
    const struct ld_json *object = task->value;
    bool passed =
        has_size(task, "minProperties", "maxProperties") && has_keys(object, get(task, "required"));
    for (uint32_t i = 0; i < object->count; i++) {
        struct text key = text_of(object->members[i].key);
        passed &= has_keys(object, ld_json_get(get(task, "dependentRequired"), key.bytes));
        passed &= in_place(task, ld_json_get(get(task, "dependentSchemas"), key.bytes));
    }
    for (uint32_t i = 0; i < object->count; i++) {
        passed &= member_passes(task, i);
    }
    return passed;
}

static bool applicators_pass(struct task *task) {
    const struct ld_json *reference = get(task, "$ref");
    if (reference != NULL) {
        struct text pointer = text_of(ld_json_text(reference));
        const struct ld_json *definitions = ld_json_get(task->document, "$defs");
        if (!in_place(task, ld_json_get(definitions, pointer.bytes + strlen("#/$defs/")))) {
            return false;
        }
    }
    return count_passing(task, get(task, "allOf")) == count_of(get(task, "allOf")) &&
           (!get(task, "anyOf") || count_passing(task, get(task, "anyOf")) > 0) &&
           (!get(task, "oneOf") || count_passing(task, get(task, "oneOf")) == 1) &&
           (!get(task, "not") || !inner(task, get(task, "not"), task->value)) &&
           (!get(task, "if") ||
            in_place(task, get(task, in_place(task, get(task, "if")) ? "then" : "else")));
}

static bool passes(struct task *task) {
    if (task->schema->type != LD_JSON_OBJECT) {
        return task->schema->type == LD_JSON_TRUE;
    }
    const struct ld_json *value = task->value;
    const struct ld_json *listed = get(task, "enum");
    bool is_listed = listed == NULL;
    for (uint32_t i = 0; listed != NULL && i < listed->count; i++) {
        is_listed |= equal(value, &listed->items[i]);
    }
    return is_listed && (!get(task, "const") || equal(value, get(task, "const"))) &&
           (!get(task, "type") || has_type(value, get(task, "type"))) && applicators_pass(task) &&
           (value->type != LD_JSON_NUMBER || number_passes(task)) &&
           (value->type != LD_JSON_STRING || string_passes(task)) &&
           (value->type != LD_JSON_ARRAY || array_passes(task)) &&
           (value->type != LD_JSON_OBJECT || object_passes(task));
}

bool reference_validate(const struct ld_json *document, const struct ld_json *value) {
    return passes(&(struct task){document, document, value, 0});
}
