/* Takes values out of a structural tag's JSON. A value of the wrong kind fails the meter with its
 * place, such as format.tags[2].end, and something harmless is returned in its stead. */
#pragma once

#include "base/json.h"
#include "mask/compose/composer.h"

/* What the message of a fault in the JSON itself starts with. */
#define LD_TAG_SYNTAX_LEAD "the structural tag"

/* A value, and the way to it. It lives no longer than the one that it was taken from. */
struct ld_tag_field {
    struct ld_composer *composer;
    const struct ld_json *value; /* NULL when it is missing, or null */
    const struct ld_tag_field *parent;
    const char *key; /* NULL for an item of an array */
    uint32_t index;
};

struct ld_tag_field ld_tag_field_member(const struct ld_tag_field *object, const char *key);
struct ld_tag_field ld_tag_field_item(const struct ld_tag_field *array, uint32_t index);

static inline bool ld_tag_field_is(const struct ld_tag_field *field, enum ld_json_type type) {
    return field->value != NULL && field->value->type == type;
}

/* Fails the meter, unless it has failed already, with the place and then the message. Is false. */
__attribute__((format(printf, 3, 4))) bool
ld_tag_field_fail(const struct ld_tag_field *field, enum ld_code code, const char *format, ...);
/* Puts the place before the meter's error, if that is a refusal and has no place yet. */
void ld_tag_field_locate(const struct ld_tag_field *field);
/* Fails, saying that it is missing or is not what `wanted` describes. */
bool ld_tag_field_refuse(const struct ld_tag_field *field, const char *wanted);

/* Whether it is an object that says nothing but "type" and `keys`, which are set apart by spaces.
 */
bool ld_tag_field_has_only(const struct ld_tag_field *object, const char *keys);

/* A string, as a copy in the composer's arena. */
struct ld_bytes ld_tag_field_text(const struct ld_tag_field *field);
bool ld_tag_field_flag(const struct ld_tag_field *field, bool if_missing);
/* A whole number from 0 to INT32_MAX. */
uint32_t ld_tag_field_count(const struct ld_tag_field *field);
/* The size of an array. One that may be empty may also be missing. */
uint32_t ld_tag_field_length(const struct ld_tag_field *field, bool may_be_empty);

/* The same, for a member. A count may be missing, and the result says whether it is there. */
struct ld_bytes ld_member_text(const struct ld_tag_field *object, const char *key);
bool ld_member_flag(const struct ld_tag_field *object, const char *key, bool if_missing);
bool ld_member_count(const struct ld_tag_field *object, const char *key, uint32_t *count);

/* Whether its member "type" is `name`. */
bool ld_tag_field_has_type(const struct ld_tag_field *format, const char *name);
