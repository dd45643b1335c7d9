#include "mask/vocabulary/field.h"

#include <ctype.h>

#include "mask/vocabulary/vocabulary.h"

const struct ld_json *ld_field(const struct ld_json *object, const char *key) {
    const struct ld_json *value = ld_json_get(object, key);
    return value == NULL || value->type == LD_JSON_NULL ? NULL : value;
}

bool ld_field_is(const struct ld_json *object, const char *key, const char *string) {
    const struct ld_json *value = ld_json_get(object, key);
    return value != NULL && value->type == LD_JSON_STRING &&
           ld_bytes_is(ld_json_text(value), string);
}

bool ld_field_string(const struct ld_json *object, const char *key, struct ld_bytes *string,
                     struct ld_error *error) {
    const struct ld_json *value = ld_field(object, key);
    if (value == NULL || value->type != LD_JSON_STRING) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "\"%s\" must be a string", key);
    }
    *string = ld_json_text(value);
    return true;
}

bool ld_field_flag(const struct ld_json *object, const char *key, bool *flag,
                   struct ld_error *error) {
    const struct ld_json *value = ld_field(object, key);
    *flag = value != NULL && value->type == LD_JSON_TRUE;
    return value == NULL || *flag || value->type == LD_JSON_FALSE ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "\"%s\" must be true or false", key);
}

bool ld_field_number(const struct ld_json *value, const char *name, uint32_t *number,
                     struct ld_error *error) {
    if (value == NULL || value->type != LD_JSON_NUMBER) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "%s must be a number", name);
    }
    return ld_field_digits(ld_json_text(value), name, number, error);
}

bool ld_field_digits(struct ld_bytes digits, const char *name, uint32_t *number,
                     struct ld_error *error) {
    size_t size = 0;
    for (*number = 0; size < digits.size && isdigit(digits.data[size]); size++) {
        *number = *number * 10 + (digits.data[size] - '0');
        if (*number > LD_MAX_VOCABULARY_SIZE) {
            return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                           "%s %s is too large; a vocabulary has at most %u ids", name,
                           ld_quote(digits).text, LD_MAX_VOCABULARY_SIZE);
        }
    }
    return (size > 0 && size == digits.size) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s must be a whole number from 0 up, not %s", name,
                   ld_quote(digits).text);
}
