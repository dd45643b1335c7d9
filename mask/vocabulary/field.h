/* Typed members of the JSON files that come with a model, where null means the same as absent. */
#pragma once

#include "base/json.h"

/* NULL when the member is absent or null, or `object` is NULL or no object. */
const struct ld_json *ld_field(const struct ld_json *object, const char *key);

/* Whether the member is that string. */
bool ld_field_is(const struct ld_json *object, const char *key, const char *string);

/* The member must be there. */
bool ld_field_string(const struct ld_json *object, const char *key, struct ld_bytes *string,
                     struct ld_error *error);
/* An absent member is false. */
bool ld_field_flag(const struct ld_json *object, const char *key, bool *flag,
                   struct ld_error *error);

/* An id or a size, which messages call `name`. `value` may be NULL, which is an error. */
bool ld_field_number(const struct ld_json *value, const char *name, uint32_t *number,
                     struct ld_error *error);
/* The same from its digits. */
bool ld_field_digits(struct ld_bytes digits, const char *name, uint32_t *number,
                     struct ld_error *error);
