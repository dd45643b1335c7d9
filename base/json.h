/* A JSON document as a tree that loses nothing: numbers keep their text, members their order, and
 * strings may hold NUL. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define LD_JSON_MAX_DEPTH 512

enum ld_json_type {
    LD_JSON_NULL,
    LD_JSON_FALSE,
    LD_JSON_TRUE,
    LD_JSON_NUMBER,
    LD_JSON_STRING,
    LD_JSON_ARRAY,
    LD_JSON_OBJECT,
};

struct ld_json_member;

struct ld_json {
    enum ld_json_type type;
    uint32_t count; /* of items, members, or the bytes of `text` */
    union {
        const uint8_t *text; /* a string's UTF-8, or a number as it was written */
        const struct ld_json *items;
        const struct ld_json_member *members;
    };
};

struct ld_json_member {
    struct ld_bytes key;
    struct ld_json value;
};

/* Builds the tree in `arena`; it does not point into `text`. A byte order mark is skipped. Returns
 * NULL on failure, and a syntax error gives its line and column. */
const struct ld_json *ld_json_parse(struct ld_bytes text, struct ld_arena *arena,
                                    struct ld_error *error);

/* The last member with that key. NULL when there is none, or `object` is NULL or no object. */
const struct ld_json *ld_json_get(const struct ld_json *object, const char *key);

static inline struct ld_bytes ld_json_text(const struct ld_json *value) {
    return (struct ld_bytes){value->text, value->count};
}
