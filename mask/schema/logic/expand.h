/* Takes the logic out of a formula, one level of value at a time. */
#pragma once

#include "mask/schema/logic/union.h"

/* The same formula with no reference outside its clauses. Targets are read as they are met. */
struct ld_formula *ld_formula_resolve(struct ld_schema_workspace *work, struct ld_formula *formula);

/* The values of the clause that satisfy a resolved formula or, with `holds` false, that fail it. */
struct ld_clauses ld_restrict(struct ld_schema_workspace *work, const struct ld_clause *clause,
                              struct ld_formula *formula, bool holds);

/* All the values that satisfy the formula. */
struct ld_clauses ld_formula_expand(struct ld_schema_workspace *work, struct ld_formula *formula);

/* These look ahead into the values inside a clause, to drop it early. They are false for lack of a
 * proof where that would go round in a circle, or too deep. */
bool ld_formula_is_empty(struct ld_schema_workspace *work, struct ld_formula *formula);
bool ld_formulas_are_disjoint(struct ld_schema_workspace *work, struct ld_formula *a,
                              struct ld_formula *b);

/* How many values the formula has, if it is known to have only constant scalars. Otherwise 0. */
size_t ld_formula_count_constants(struct ld_schema_workspace *work, struct ld_formula *formula);

/* The conjunction, in the simplest form that looking ahead finds: `nothing` if it is empty, and `a`
 * itself if `b` only excludes what `a` does not have. */
struct ld_formula *ld_formula_refine(struct ld_schema_workspace *work, struct ld_formula *a,
                                     struct ld_formula *b);
