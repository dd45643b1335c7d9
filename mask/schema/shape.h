/* A JSON Schema with no logic left in it.
 *
 * A node is a set of JSON values, given as a union of shapes that may overlap. A shape describes
 * values of one type, and names nodes for the values inside them, so nodes may form cycles.
 *
 * Nothing here is empty: each node has a shape, and some finite value fits each shape. Where no
 * value may stand, the node is NULL. Nodes and shapes never change, and are shared wherever the
 * compiler sees that they are equal, so their addresses or ids make good cache keys. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "base/meter.h"
#include "mask/regex/regex.h"
#include "mask/schema/numbers.h"

/* A witness is a condition that some item, or the value of some key, be of a certain kind. It comes
 * from `contains`, or from negating `items` or `additionalProperties`. */
#define LD_MAX_WITNESSES 4

/* So many that no output can use them up. */
#define LD_ENDLESS INT32_MAX

struct ld_schema_node;

/* Lengths count characters, and some string of such a length matches the term. Here and below, a
 * maximum may be LD_UNBOUNDED. */
struct ld_strings {
    ld_term term;
    uint32_t min_length;
    uint32_t max_length;
    bool listed; /* the strings are constants from `enum` or `const` */
};

/* Where there are witnesses, there is no maximum count and each can be met by an item of the rest,
 * so an array can always go on to meet them. */
struct ld_arrays {
    const struct ld_schema_node *const *prefix; /* none is NULL */
    uint32_t prefix_count;                      /* at most max_count */
    uint32_t witness_count;

    /* For the items after the prefix; 1 << witness_count nodes. An item in rest[w] meets the
     * witnesses whose bits are in w, and rest[0] holds every item that may stand there. rest[0] is
     * NULL just when max_count is prefix_count. */
    const struct ld_schema_node *const *rest;

    uint32_t min_count;
    uint32_t max_count;

    /* No two items are equal. There is then no prefix and no witness, and rest[0] has at least
     * min_count values, all null, booleans, strings or numbers. It may run out of values before
     * max_count. */
    bool unique;
    /* The one spelling of each number among unique items. Where it is LD_TERM_EMPTY the numbers are
     * points, each in one shape. */
    ld_term numerals;
    /* In place of `unique`, for any other items: no two are equal, and the reader has to compare
     * them. An item that the minimum needs has more values than there are items before it. */
    bool is_compared;
};

struct ld_property {
    struct ld_bytes name;
    const struct ld_schema_node *value; /* NULL when the key is forbidden */
    bool required;
    bool keeps_order; /* it is required outright, and not just by a condition that holds here */

    /* An alias is forbidden as a key of its own, and may be written in place of this property,
     * whose name is no longer than the alias. */
    const struct ld_property *alias_of;
};

/* The property that is given when that one's name is written. */
static inline const struct ld_property *ld_property_meant(const struct ld_property *written) {
    return written->alias_of != NULL ? written->alias_of : written;
}

/* Keys that no property names. The term may match names of properties, which are not in the class
 * all the same; it matches at least one other key. */
struct ld_key_class {
    ld_term keys;
    const struct ld_schema_node *const
        *values; /* like the rest of an array; values[0] is not NULL */
};

/* A key that is neither named nor in a class is forbidden. There are keys enough for min_count,
 * and the required ones fit in max_count. Where there are witnesses, there is no maximum count and
 * each can be met in a class with at least LD_ENDLESS keys. Properties never meet a witness. */
struct ld_objects {
    const struct ld_property *properties; /* in the schema's order */
    uint32_t property_count;
    uint32_t class_count;
    const struct ld_key_class *classes; /* no key is in two */
    uint32_t witness_count;
    uint32_t min_count;
    uint32_t max_count;
};

struct ld_shape {
    enum ld_json_type type;
    uint32_t id;              /* below the schema's shape_count */
    bool takes_zero_fraction; /* a whole constant that may also be written as 2.0 */
    bool is_float; /* the schema writes these numbers as floats, though they may all be whole */
    union {
        struct ld_numbers numbers;
        struct ld_strings strings;
        struct ld_arrays arrays;
        struct ld_objects objects;
    };
};

struct ld_schema_node {
    uint32_t id; /* below the schema's node_count */
    uint32_t shape_count;
    const struct ld_shape *const *shapes;
};

struct ld_schema {
    const struct ld_schema_node *root;
    uint32_t node_count;
    uint32_t shape_count;
    bool compares_items; /* some array is_compared */
    bool bare_integers;  /* its readers take 2.0 for no integer */
};

struct ld_schema_options {
    /* Drops the keys that an object with `properties` allows only by the schema's silence. */
    bool closes_objects;
};

/* Compiles a schema of draft 4 to 2020-12. The result lives in `arena`, and its terms in `pool`,
 * which charges the same meter. Returns NULL with the reason in the meter: LD_INVALID_ARGUMENT for
 * a schema that is malformed or that no value satisfies, and LD_UNSUPPORTED for one that cannot be
 * enforced exactly. */
const struct ld_schema *ld_schema_compile(struct ld_bytes text, struct ld_schema_options options,
                                          struct ld_pool *pool, struct ld_arena *arena,
                                          struct ld_meter *meter);
