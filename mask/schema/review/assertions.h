/* The keywords that judge a value by themselves, with no subschema. */
#pragma once

#include "mask/schema/read/scope.h"

/* All zeros is none. */
struct ld_violation {
    const struct ld_json *keyword; /* its value in the schema */
    const struct ld_json *value;
    const char *complaint;     /* completes "the value ..." */
    const struct ld_json *key; /* a string that ends the complaint, or NULL */
    bool is_type;
    bool is_constant;
};

/* `type`, `const` and `enum`. */
struct ld_violation ld_assert_identity(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       const struct ld_json *value);

/* Those for the value's type. */
struct ld_violation ld_assert_rules(struct ld_schema_workspace *work,
                                    const struct ld_subschema *subschema,
                                    const struct ld_json *value);

/* `names` is an array of strings, or NULL. */
struct ld_violation ld_assert_keys(struct ld_schema_workspace *work, const struct ld_json *names,
                                   const struct ld_json *object);

/* The last member with the key, or NULL. `object` may be NULL, or no object. */
const struct ld_json *ld_member_with(struct ld_schema_workspace *work, const struct ld_json *object,
                                     struct ld_bytes key);

/* A pattern that is not supported matches all, since in a schema that compiles it cannot matter. */
bool ld_pattern_matches(struct ld_schema_workspace *work, const struct ld_json *place,
                        struct ld_bytes pattern, struct ld_bytes text);
