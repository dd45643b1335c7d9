/* Random schemas and values over so few keys, strings and numbers that they often meet. */
#pragma once

#include "base/json.h"

struct generator {
    uint64_t state;          /* the seed, at first */
    enum ld_json_type focus; /* most keywords and values are for this type */
    size_t size;
    char text[1 << 16];
};

/* The text lasts until the next call. A schema chooses the focus. */
struct ld_bytes generate_schema(struct generator *generator);
struct ld_bytes generate_value(struct generator *generator);
