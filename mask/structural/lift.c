/* Only quotes and braces are looked at. What is not JSON stays so, in a schema or in the rest. */
#include "mask/structural/lift.h"

#include <stdio.h>

/* These take a place in the text, and return the one after what starts there, or the text's end. */

static const uint8_t *skip_string(const uint8_t *at, const uint8_t *end) {
    for (;;) {
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
        if (at == NULL) {
            return end;
        }
        const uint8_t *escapes = at;
        while (escapes[-1] == '\\') {
            escapes--;
        }
        if ((at - escapes) % 2 == 0) {
            return at + 1;
        }
    }
}

static const uint8_t *skip_object(const uint8_t *at, const uint8_t *end) {
    size_t depth = 0;
    do {
        depth += *at == '{';
        depth -= *at == '}';
        at = *at == '"' ? skip_string(at, end) : at + 1;
    } while (at < end && depth > 0);
    return at;
}

static const uint8_t *skip_colon(const uint8_t *at, const uint8_t *end) {
    while (at < end && ld_byte_is_among(*at, ": \t\r\n")) {
        at++;
    }
    return at;
}

bool ld_lift_schemas(struct ld_bytes text, struct ld_lifted_schemas *lifted) {
    if (text.size == 0) {
        return true;
    }
    const uint8_t *end = text.data + text.size;
    const uint8_t *copied = text.data;
    const uint8_t *at = text.data;
    while ((at = memchr(at, '"', (size_t)(end - at))) != NULL) {
        struct ld_bytes key = {at, (size_t)(skip_string(at, end) - at)};
        at += key.size;
        if (!ld_bytes_is(key, "\"json_schema\"") && !ld_bytes_is(key, "\"schema\"")) {
            continue;
        }
        at = skip_colon(at, end);
        if (at < end && *at == '{') {
            struct ld_bytes schema = {at, (size_t)(skip_object(at, end) - at)};
            char index[32];
            int size = snprintf(index, sizeof index, "{\"\":%zu}", lifted->schemas.count);
            if (!LD_ARRAY_APPEND(&lifted->rest, copied, (size_t)(at - copied)) ||
                !LD_ARRAY_APPEND(&lifted->rest, index, (size_t)size) ||
                !LD_ARRAY_PUSH(&lifted->schemas, schema)) {
                return false;
            }
            copied = at += schema.size;
        }
    }
    return LD_ARRAY_APPEND(&lifted->rest, copied, (size_t)(end - copied));
}

void ld_lifted_schemas_free(struct ld_lifted_schemas *lifted) {
    free(lifted->schemas.items);
    free(lifted->rest.items);
}
