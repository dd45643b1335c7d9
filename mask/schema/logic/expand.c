#include "mask/schema/logic/expand.h"

#include "mask/schema/read/subschema.h"

/* Looking ahead stops here, which leaves the rest of the depth for the work that must be done. */
enum {
    LOOKAHEAD_DEPTH = LD_SCHEMA_MAX_DEPTH / 4
};

enum {
    CONTAINERS = LD_TYPE_BIT(LD_JSON_ARRAY) | LD_TYPE_BIT(LD_JSON_OBJECT)
};

/* ---- References ---- */

static struct ld_formula *resolve_parts(struct ld_schema_workspace *work,
                                        struct ld_formula *formula) {
    if (formula->kind == LD_FORMULA_REFERENCE) {
        struct ld_site target = {formula->target, formula->scope};
        enum ld_order outer = work->order;
        work->order = formula->order;
        struct ld_formula *read = ld_read_schema(work, target);
        work->order = outer;
        return ld_formula_resolve(work, read);
    }
    struct ld_formula **operands = LD_WORK_NEW(work, struct ld_formula *, formula->count);
    for (uint32_t i = 0; i < formula->count; i++) {
        operands[i] = ld_formula_resolve(work, formula->operands[i]);
    }
    return formula->kind == LD_FORMULA_NOT
               ? ld_formula_not(work, operands[0])
               : ld_formula_join(work, formula->kind, operands, formula->count);
}

struct ld_formula *ld_formula_resolve(struct ld_schema_workspace *work,
                                      struct ld_formula *formula) {
    if (formula->resolved != NULL) {
        return formula->resolved;
    }
    if (formula->resolving == LD_PROGRESS_UNDER_WAY) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, formula->origin,
                     "it leads back to itself; a schema may recur only inside an item or the "
                     "value of a key");
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->origin;
    formula->resolving = LD_PROGRESS_UNDER_WAY;
    ld_work_descend(work);
    formula->resolved = resolve_parts(work, formula);
    work->depth--;
    work->origin = outer;
    return formula->resolved;
}

/* ---- Expanding ---- */

struct ld_clauses ld_formula_expand(struct ld_schema_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    if (formula->expanding == LD_PROGRESS_DONE) {
        return formula->expansion;
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->origin;
    formula->expanding = LD_PROGRESS_UNDER_WAY;
    ld_clause_array all = {0};
    for (unsigned type = 0; type < LD_JSON_TYPES; type++) {
        struct ld_clauses some = ld_restrict(work, work->whole[type], formula, true);
        for (size_t i = 0; i < some.count; i++) {
            LD_WORK_PUSH(work, &all, some.items[i]);
        }
    }
    formula->expansion = (struct ld_clauses){all.items, all.count};
    formula->expanding = LD_PROGRESS_DONE;
    work->origin = outer;
    return formula->expansion;
}

/* ---- Looking ahead ---- */

/* Whether the resolved formula has its expansion now. */
static bool look_into(struct ld_schema_workspace *work, struct ld_formula *formula) {
    if (formula->expanding == LD_PROGRESS_NONE && work->depth < LOOKAHEAD_DEPTH) {
        work->depth++;
        ld_formula_expand(work, formula);
        work->depth--;
    }
    return formula->expanding == LD_PROGRESS_DONE;
}

bool ld_formula_is_empty(struct ld_schema_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    return formula->certain == 0 && look_into(work, formula) && formula->expansion.count == 0;
}

size_t ld_formula_count_constants(struct ld_schema_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    if ((formula->possible & CONTAINERS) != 0 || !look_into(work, formula)) {
        return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < formula->expansion.count; i++) {
        const struct ld_clause *clause = formula->expansion.items[i];
        if (clause->type >= LD_JSON_NUMBER && !ld_clause_is_listed(clause)) {
            return 0;
        }
        count += clause->type == LD_JSON_STRING ? clause->words.count : 1;
    }
    return count;
}

struct comparison {
    const struct ld_formula *formulas[2];
    bool is_begun;
    bool are_disjoint;
};

static bool overlaps(struct ld_schema_workspace *work, const struct ld_clause *clause,
                     struct ld_clauses others) {
    ld_work_charge(work, others.count / 8);
    for (size_t i = 0; i < others.count; i++) {
        if (others.items[i]->type == clause->type &&
            !ld_clauses_are_disjoint(work, clause, others.items[i])) {
            return true;
        }
    }
    return false;
}

static bool expansions_overlap(struct ld_schema_workspace *work, const struct ld_formula *a,
                               const struct ld_formula *b) {
    bool overlap = false;
    work->depth++;
    for (size_t i = 0; i < a->expansion.count && !overlap; i++) {
        overlap = overlaps(work, a->expansion.items[i], b->expansion);
    }
    work->depth--;
    return overlap;
}

bool ld_formulas_are_disjoint(struct ld_schema_workspace *work, struct ld_formula *a,
                              struct ld_formula *b) {
    a = ld_formula_resolve(work, a);
    b = ld_formula_resolve(work, b);
    unsigned shared = a->possible & b->possible;
    if (shared == 0) {
        return true;
    }
    if (a == b || (shared & (a->certain | b->certain)) != 0 || work->depth >= LOOKAHEAD_DEPTH ||
        !look_into(work, a) || !look_into(work, b)) {
        return false;
    }
    /* The constants that tell branches apart are compared in great numbers, and quickly. */
    if ((shared & CONTAINERS) == 0) {
        return !expansions_overlap(work, a, b);
    }
    const struct ld_formula *key[] = {a->id < b->id ? a : b, a->id < b->id ? b : a};
    struct comparison *known =
        ld_work_intern(work, LD_RECORD_COMPARISON, key, sizeof key, sizeof *known);
    if (!known->is_begun) {
        known->is_begun = true;
        known->are_disjoint = !expansions_overlap(work, a, b);
    }
    return known->are_disjoint;
}

struct ld_formula *ld_formula_refine(struct ld_schema_workspace *work, struct ld_formula *a,
                                     struct ld_formula *b) {
    struct ld_formula *both = ld_formula_and(work, a, b);
    if (both != a && b->kind == LD_FORMULA_NOT &&
        ld_formulas_are_disjoint(work, a, b->operands[0])) {
        both = a;
    }
    return ld_formula_is_empty(work, both) ? work->nothing : both;
}
