/* Reads a subschema into a formula. Reading never follows a reference's target or expands a
 * formula, so it cannot go round in a circle. */
#pragma once

#include "mask/schema/logic/union.h"
#include "mask/schema/read/scope.h"

struct ld_formula *ld_read_schema(struct ld_schema_workspace *work, struct ld_site site);

/* The same for one that is open. `schema` is where it stands, for errors to name. */
struct ld_formula *ld_read_subschema(struct ld_schema_workspace *work,
                                     const struct ld_subschema *subschema,
                                     const struct ld_json *schema);

/* The schema that is the value of a keyword, or `anything` for NULL. */
struct ld_formula *ld_read_inner(struct ld_schema_workspace *work, const struct ld_subschema *outer,
                                 const struct ld_json *schema);

/* What a subschema's keywords for one type allow, or NULL for nothing. A rule that cannot be
 * enforced is left out, and adds a refusal to `conjuncts`. */
const struct ld_clause *ld_read_numbers(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema, bool are_integers);
const struct ld_clause *ld_read_strings(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema,
                                        ld_formula_array *conjuncts);
const struct ld_clause *ld_read_arrays(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       ld_formula_array *conjuncts);
const struct ld_clause *ld_read_objects(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema,
                                        ld_formula_array *conjuncts);

/* The values among `values` whose types are in the set. */
struct ld_formula *ld_read_constants(struct ld_schema_workspace *work, const struct ld_json *values,
                                     size_t count, unsigned types);

/* NULL, or why the pattern that stands at `place` has no term. */
const struct ld_refusal *ld_read_pattern(struct ld_schema_workspace *work,
                                         const struct ld_json *place, struct ld_bytes pattern,
                                         ld_term *term);

/* The keywords that hold a subschema's schemas for the first items, and for the rest. */
struct ld_item_keywords {
    const struct ld_json *prefix; /* an array, perhaps empty */
    const struct ld_json *rest;   /* may be NULL */
};

struct ld_item_keywords ld_read_item_keywords(struct ld_schema_workspace *work,
                                              const struct ld_subschema *subschema);

/* Holds for objects that have each of the keys, and for all other values. */
struct ld_formula *ld_read_required(struct ld_schema_workspace *work, const struct ld_json *names);

/* Holds only for objects, and those that have the key. */
struct ld_formula *ld_formula_has_key(struct ld_schema_workspace *work, struct ld_bytes key);

/* `unevaluatedItems` for arrays, or `unevaluatedProperties` for objects. */
struct ld_formula *ld_read_unevaluated(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       enum ld_json_type type);
