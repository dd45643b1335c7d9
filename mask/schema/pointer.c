#include "mask/schema/pointer.h"

#include <stdio.h>

/* Written from its end, and no longer than fits in a quotation. */
struct pointer {
    uint8_t text[110];
    size_t start;
    struct ld_bytes key; /* the last key in it */
};

static void prepend(struct pointer *pointer, const char *bytes, size_t size) {
    while (size > 0 && pointer->start > 0) {
        pointer->text[--pointer->start] = (uint8_t)bytes[--size];
    }
}

static void prepend_key(struct pointer *pointer, struct ld_bytes key) {
    if (pointer->key.data == NULL) {
        pointer->key = key;
    }
    for (size_t i = key.size; i-- > 0;) {
        const char *escape = key.data[i] == '~' ? "~0" : key.data[i] == '/' ? "~1" : NULL;
        prepend(pointer, escape != NULL ? escape : (const char *)&key.data[i], escape ? 2 : 1);
    }
    prepend(pointer, "/", 1);
}

static bool locate(const struct ld_json *json, const struct ld_json *place,
                   struct pointer *pointer) {
    for (uint32_t i = 0; json != place && json->type == LD_JSON_ARRAY && i < json->count; i++) {
        if (locate(&json->items[i], place, pointer)) {
            char index[16];
            prepend(pointer, index, (size_t)snprintf(index, sizeof index, "/%u", i));
            return true;
        }
    }
    for (uint32_t i = 0; json != place && json->type == LD_JSON_OBJECT && i < json->count; i++) {
        if (locate(&json->members[i].value, place, pointer)) {
            prepend_key(pointer, json->members[i].key);
            return true;
        }
    }
    return json == place;
}

struct ld_pointer ld_pointer_to(const struct ld_json *document, const struct ld_json *value) {
    struct pointer pointer = {.start = sizeof pointer.text};
    locate(document, value, &pointer);
    prepend(&pointer, "#", 1);
    if (pointer.start == 0) {
        memcpy(pointer.text, "...", 3);
    }
    struct ld_bytes text = {pointer.text + pointer.start, sizeof pointer.text - pointer.start};
    return (struct ld_pointer){ld_quote(text), pointer.key};
}
