/* Schemas and texts for the JSON tests, which write an apostrophe for each double quote. */
#pragma once

#include "tests/mask/fixture.h"

#define DEFAULT_STYLE ((struct ld_json_style){0})
#define CLOSED ((struct ld_json_style){.closed = true})
#define NARROW ((struct ld_json_style){.narrow = true})
#define SCHEMA_ORDER ((struct ld_json_style){.key_order = LD_KEY_ORDER_SCHEMA})
#define ANY_ORDER ((struct ld_json_style){.key_order = LD_KEY_ORDER_ANY})
#define COMPACT ((struct ld_json_style){.compact = true})

struct json_text {
    char data[2048];
};

/* With its apostrophes turned into double quotes. */
struct json_text json_text(const char *text);

/* It points into the schema. */
struct ld_constraint_source json_source(const struct json_text *schema, struct ld_json_style style);

/* A matcher that has taken the text. */
struct ld_matcher *json_matcher_after(const struct fixture *fixture, const char *schema,
                                      struct ld_json_style style, const char *text);

/* Each of the texts is a match, but one with a '^' is rejected at just the byte after that, and one
 * that ends in '~' is allowed but unfinished. Every mask on the way is checked. */
void assert_json_texts(const struct fixture *fixture, const char *schema,
                       struct ld_json_style style, const char *const *texts);

#define ASSERT_TEXTS(state, schema, style, ...)                                                    \
    assert_json_texts(*(state), schema, style, (const char *const[]){__VA_ARGS__, NULL})
