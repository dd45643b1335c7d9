#include "mask/structural/fields.h"

#include <stdarg.h>
#include <stdio.h>

#define LEAD "in the structural tag, "

enum {
    /* A longer place loses its start, to leave room for the message. */
    PLACE_SIZE = 160,
};

static const struct ld_json *unless_null(const struct ld_json *value) {
    return value == NULL || value->type == LD_JSON_NULL ? NULL : value;
}

struct ld_tag_field ld_tag_field_member(const struct ld_tag_field *object, const char *key) {
    return (struct ld_tag_field){object->composer, unless_null(ld_json_get(object->value, key)),
                                 object, .key = key};
}

struct ld_tag_field ld_tag_field_item(const struct ld_tag_field *array, uint32_t index) {
    return (struct ld_tag_field){array->composer, unless_null(&array->value->items[index]), array,
                                 .index = index};
}

static const char *place_of(const struct ld_tag_field *field, char room[PLACE_SIZE]) {
    char *start = room + PLACE_SIZE - 1;
    *start = '\0';
    for (; field->parent != NULL; field = field->parent) {
        char step[32];
        int size = field->key != NULL ? snprintf(step, sizeof step, ".%s", field->key)
                                      : snprintf(step, sizeof step, "[%u]", field->index);
        if (size + 3 > start - room) {
            return memcpy(start - 3, "...", 3);
        }
        start = memcpy(start - size, step, (size_t)size);
    }
    return *start == '\0' ? "the top level" : start + 1;
}

bool ld_tag_field_fail(const struct ld_tag_field *field, enum ld_code code, const char *format,
                       ...) {
    char message[LD_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char room[PLACE_SIZE];
    return LD_METER_FAIL(field->composer->meter, code, LEAD "%s %s", place_of(field, room),
                         message);
}

void ld_tag_field_locate(const struct ld_tag_field *field) {
    struct ld_error *error = &field->composer->meter->error;
    char room[PLACE_SIZE];
    if ((error->code == LD_INVALID_ARGUMENT || error->code == LD_UNSUPPORTED) &&
        strncmp(error->message, LEAD, strlen(LEAD)) != 0 &&
        strncmp(error->message, LD_TAG_SYNTAX_LEAD, strlen(LD_TAG_SYNTAX_LEAD)) != 0) {
        ld_error_prefix(error, LEAD "%s", place_of(field, room));
    }
}

bool ld_tag_field_refuse(const struct ld_tag_field *field, const char *wanted) {
    return ld_tag_field_fail(field, LD_INVALID_ARGUMENT, "%smust be %s",
                             field->value == NULL ? "is missing; it " : "", wanted);
}

static bool is_among(struct ld_bytes key, const char *keys) {
    while (*keys != '\0') {
        size_t size = strcspn(keys, " ");
        if (ld_bytes_equal(key, (struct ld_bytes){(const uint8_t *)keys, size})) {
            return true;
        }
        keys += size + (keys[size] == ' ');
    }
    return false;
}

bool ld_tag_field_has_only(const struct ld_tag_field *object, const char *keys) {
    if (!ld_tag_field_is(object, LD_JSON_OBJECT)) {
        return ld_tag_field_refuse(object, "an object");
    }
    for (uint32_t i = 0; i < object->value->count; i++) {
        const struct ld_json_member *member = &object->value->members[i];
        if (member->value.type != LD_JSON_NULL && !ld_bytes_is(member->key, "type") &&
            !is_among(member->key, keys)) {
            return ld_tag_field_fail(object, LD_UNSUPPORTED, "has the field %s; its fields are: %s",
                                     ld_quote(member->key).text, keys);
        }
    }
    return ld_meter_work(object->composer->meter, 1 + object->value->count);
}

struct ld_bytes ld_tag_field_text(const struct ld_tag_field *field) {
    if (!ld_tag_field_is(field, LD_JSON_STRING)) {
        ld_tag_field_refuse(field, "a string");
        return ld_bytes_of("");
    }
    struct ld_bytes text = ld_json_text(field->value);
    uint8_t *copy = text.size == 0 ? NULL : ld_composer_allocate(field->composer, text.size, 1);
    return copy == NULL ? ld_bytes_of("")
                        : (struct ld_bytes){memcpy(copy, text.data, text.size), text.size};
}

bool ld_tag_field_flag(const struct ld_tag_field *field, bool if_missing) {
    if (field->value == NULL) {
        return if_missing;
    }
    return ld_tag_field_is(field, LD_JSON_TRUE) ||
           (!ld_tag_field_is(field, LD_JSON_FALSE) && ld_tag_field_refuse(field, "true or false"));
}

/* Some writers of JSON give every number a fraction. */
uint32_t ld_tag_field_count(const struct ld_tag_field *field) {
    struct ld_bytes text =
        ld_tag_field_is(field, LD_JSON_NUMBER) ? ld_json_text(field->value) : ld_bytes_of("-");
    uint64_t count = 0;
    size_t i = 0;
    for (; i < text.size && text.data[i] >= '0' && text.data[i] <= '9' && count <= INT32_MAX; i++) {
        count = count * 10 + (text.data[i] - '0');
    }
    struct ld_bytes rest = {text.data + i, text.size - i};
    if (count > INT32_MAX || (rest.size > 0 && !ld_bytes_is(rest, ".0"))) {
        return ld_tag_field_refuse(field, "a whole number from 0 to 2147483647");
    }
    return (uint32_t)count;
}

uint32_t ld_tag_field_length(const struct ld_tag_field *field, bool may_be_empty) {
    if (field->value == NULL && may_be_empty) {
        return 0;
    }
    if (!ld_tag_field_is(field, LD_JSON_ARRAY) || (field->value->count == 0 && !may_be_empty)) {
        return ld_tag_field_refuse(field,
                                   may_be_empty ? "an array" : "an array of at least one item");
    }
    return field->value->count;
}

struct ld_bytes ld_member_text(const struct ld_tag_field *object, const char *key) {
    struct ld_tag_field member = ld_tag_field_member(object, key);
    return ld_tag_field_text(&member);
}

bool ld_member_flag(const struct ld_tag_field *object, const char *key, bool if_missing) {
    struct ld_tag_field member = ld_tag_field_member(object, key);
    return ld_tag_field_flag(&member, if_missing);
}

bool ld_member_count(const struct ld_tag_field *object, const char *key, uint32_t *count) {
    struct ld_tag_field member = ld_tag_field_member(object, key);
    *count = member.value == NULL ? 0 : ld_tag_field_count(&member);
    return member.value != NULL;
}

bool ld_tag_field_has_type(const struct ld_tag_field *format, const char *name) {
    const struct ld_json *type = ld_json_get(format->value, "type");
    return type != NULL && type->type == LD_JSON_STRING && ld_bytes_is(ld_json_text(type), name);
}
