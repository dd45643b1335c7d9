/* The last stage: from formulas, expanded only as they are reached, to nodes and shapes. */
#pragma once

#include "mask/schema/logic/expand.h"

/* The same union, in clauses whose witnesses and unique items are as shape.h has them. A witness
 * that a named key or an item of the prefix might meet becomes a branch for each. A clause that
 * cannot be brought to that form gets a deferred refusal. */
struct ld_clauses ld_place(struct ld_schema_workspace *work, struct ld_clauses clauses);

/* That, for unique arrays. NULL when there are too few values for the minimum. */
const struct ld_clause *ld_unique_place(struct ld_schema_workspace *work,
                                        const struct ld_clause *arrays);
/* Whether a unique array's items are more than its shape can keep apart by itself. */
bool ld_unique_is_compared(struct ld_schema_workspace *work, const struct ld_clause *arrays);
/* Refuses such an array if its items could run out before its minimum. It needs ld_inhabit. */
void ld_check_values_enough(struct ld_schema_workspace *work, const struct ld_clause *arrays);
/* For a clause that has been placed: the `numerals` of its shape. */
ld_term ld_unique_numerals(struct ld_schema_workspace *work, const struct ld_clause *arrays);
/* The one spelling of each member. False unless they are an interval with bounds of sane length. */
bool ld_numerals_of(struct ld_schema_workspace *work, const struct ld_numbers *numbers,
                    ld_term *term);

/* Sets the classes of a plan for objects with placed witnesses, so that each class is wholly inside
 * or outside the keys of each witness. */
void ld_witnesses_divide_classes(struct ld_schema_workspace *work, struct ld_clause *plan);

/* The value of an item of the rest, or of a key in a class, that meets the witnesses in `bits`. */
struct ld_formula *ld_witnesses_value(struct ld_schema_workspace *work,
                                      const struct ld_clause *clause, const struct ld_class *class,
                                      unsigned bits);

/* Reaches every formula that a value of the root might need, and finds out which of them, and which
 * of their clauses, some finite value satisfies. */
void ld_inhabit(struct ld_schema_workspace *work, struct ld_formula *root);

/* How many keys of the class are no members, or `cap` if that is less. */
uint64_t ld_class_count(struct ld_schema_workspace *work, const struct ld_clause *objects,
                        const struct ld_class *class, uint64_t cap);

/* Whether the result has the class, once it is known what is inhabited. */
bool ld_class_is_kept(struct ld_schema_workspace *work, const struct ld_clause *objects,
                      const struct ld_class *class);

/* Copies out what is inhabited, the root included. */
const struct ld_schema *ld_emit(struct ld_schema_workspace *work, struct ld_formula *root,
                                struct ld_arena *arena);
