/* Formulas: what a subschema says, as logic over clauses.
 *
 * Equal formulas are one, and making a formula never looks inside the subschemas that it refers to.
 * The values inside a clause are described by formulas again. Those are only ever conjunctions of
 * formulas from the document and their negations, of which there are finitely many, and that is why
 * the expansion of a recursive schema ends. */
#pragma once

#include "mask/schema/read/scope.h"

struct ld_waiter;

/* A union. */
struct ld_clauses {
    const struct ld_clause *const *items;
    size_t count;
};

/* Why something cannot be enforced exactly. It is an error only if it comes to matter. */
struct ld_refusal {
    const struct ld_json *origin;
    const char *reason;
};

enum ld_formula_kind {
    LD_FORMULA_CLAUSES,
    LD_FORMULA_ALL,
    LD_FORMULA_ANY,
    LD_FORMULA_ONE,
    LD_FORMULA_NOT,
    LD_FORMULA_REFERENCE,
    LD_FORMULA_NAMES,   /* holds for objects whose keys all satisfy its operand, and for the rest */
    LD_FORMULA_REFUSAL, /* holds for unknown values of one type, and for all of the others */
};

enum ld_progress {
    LD_PROGRESS_NONE,
    LD_PROGRESS_UNDER_WAY,
    LD_PROGRESS_DONE,
};

struct ld_formula {
    enum ld_formula_kind kind;
    union {
        uint32_t count;
        uint32_t order; /* of a reference: the enum ld_order in which its target is read */
    };
    union {
        const void *content;
        const struct ld_clause *const *clauses;
        struct ld_formula *const *operands;
        const struct ld_json *target;
        const struct ld_refusal *refusal;
    };

    /* The fields above say which formula this is. */
    uint32_t id;
    unsigned possible;    /* the types of which some value may satisfy it */
    unsigned certain;     /* the types of which every value does */
    uint32_t point_count; /* how many of its clauses, from the first, are constant numbers */
    uint32_t mark;
    const struct ld_json *origin;
    struct ld_scope *scope; /* around the target */

    /* The same with references replaced by their targets, except inside clauses. */
    struct ld_formula *resolved;
    enum ld_progress resolving;

    enum ld_progress expanding;
    struct ld_clauses expansion;

    /* The last stage works on the expansion with its witnesses placed. */
    struct ld_clauses placed;
    bool is_reached;
    bool is_inhabited;
    struct ld_waiter *waiters;
    const struct ld_schema_node *node;
};

typedef LD_ARRAY(struct ld_formula *) ld_formula_array;

/* Makes the workspace's `anything`, `nothing` and `whole`. */
void ld_formulas_begin(struct ld_schema_workspace *work);

/* The clauses have no refusals, and none for objects has a witness. Several constant numbers stand
 * as ld_union_finish leaves them. */
struct ld_formula *ld_formula_of(struct ld_schema_workspace *work, struct ld_clauses clauses);

/* Every value of the types whose bits are set. */
struct ld_formula *ld_formula_of_types(struct ld_schema_workspace *work, unsigned types);

/* Every value of another type, and those in the clause. */
struct ld_formula *ld_formula_if_type(struct ld_schema_workspace *work, enum ld_json_type type,
                                      const struct ld_clause *clause);

/* The kind is ALL, ANY or ONE. */
struct ld_formula *ld_formula_join(struct ld_schema_workspace *work, enum ld_formula_kind kind,
                                   struct ld_formula *const *operands, size_t count);
struct ld_formula *ld_formula_and(struct ld_schema_workspace *work, struct ld_formula *a,
                                  struct ld_formula *b);
struct ld_formula *ld_formula_or(struct ld_schema_workspace *work, struct ld_formula *a,
                                 struct ld_formula *b);
struct ld_formula *ld_formula_not(struct ld_schema_workspace *work, struct ld_formula *formula);

struct ld_formula *ld_formula_reference(struct ld_schema_workspace *work, struct ld_site target);
struct ld_formula *ld_formula_of_names(struct ld_schema_workspace *work, struct ld_formula *names);

const struct ld_refusal *ld_refusal_new(struct ld_schema_workspace *work,
                                        const struct ld_json *origin, const char *reason);
struct ld_formula *ld_formula_of_refusal(struct ld_schema_workspace *work, enum ld_json_type type,
                                         const struct ld_refusal *refusal);

/* True only if every value of `narrow` is one of `wide`, as far as their form shows. */
bool ld_formula_implies(const struct ld_formula *narrow, const struct ld_formula *wide);
