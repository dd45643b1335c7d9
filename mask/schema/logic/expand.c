/* A formula is applied to a sketch, as a restriction, and not expanded alone and intersected later.
 * So each part is judged knowing what came before it: the branches of a oneOf that overlap in
 * general are often disjoint among the objects that the rest of the schema allows.
 *
 * Negation is pushed down to the sketches that the document states, which are subtracted. A oneOf
 * is the union of its branches, each less those others that it cannot be proved disjoint from. */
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

static struct ld_formula *resolve_parts(struct ld_workspace *work, struct ld_formula *formula) {
    if (formula->kind == LD_FORMULA_REFERENCE) {
        struct ld_site target = {formula->target, formula->scope};
        return ld_formula_resolve(work, ld_read_schema(work, target));
    }
    struct ld_formula **operands = LD_WORK_NEW(work, struct ld_formula *, formula->count);
    for (uint32_t i = 0; i < formula->count; i++) {
        operands[i] = ld_formula_resolve(work, formula->operands[i]);
    }
    return formula->kind == LD_FORMULA_NOT
               ? ld_formula_not(work, operands[0])
               : ld_formula_join(work, formula->kind, operands, formula->count);
}

struct ld_formula *ld_formula_resolve(struct ld_workspace *work, struct ld_formula *formula) {
    if (formula->resolved != NULL) {
        return formula->resolved;
    }
    if (formula->resolving == LD_UNDER_WAY) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, work->origin,
                     "it leads back to itself; a schema may recur only inside an item or the "
                     "value of a key");
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->origin;
    formula->resolving = LD_UNDER_WAY;
    ld_work_descend(work);
    formula->resolved = resolve_parts(work, formula);
    work->depth--;
    work->origin = outer;
    return formula->resolved;
}

/* ---- Restriction. With `holds` false, each keeps the values that fail the formula. ---- */

static struct ld_sketches restrict_one(struct ld_workspace *work, const struct ld_sketch *sketch,
                                       struct ld_formula *formula, bool holds);

static struct ld_sketches only(const struct ld_sketch *sketch) {
    return (struct ld_sketches){&sketch->itself, 1};
}

static struct ld_sketches restrict_each(struct ld_workspace *work, struct ld_sketches sketches,
                                        struct ld_formula *formula, bool holds) {
    if (sketches.count == 1) {
        return restrict_one(work, sketches.items[0], formula, holds);
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->kind == LD_FORMULA_SKETCHES ? outer : formula->origin;
    struct ld_union sum = {0};
    for (size_t i = 0; i < sketches.count; i++) {
        ld_union_add_all(work, &sum, restrict_one(work, sketches.items[i], formula, holds));
    }
    work->origin = outer;
    return ld_union_finish(work, &sum);
}

static struct ld_sketches intersect_stated(struct ld_workspace *work,
                                           const struct ld_sketch *sketch,
                                           const struct ld_formula *formula) {
    struct ld_union sum = {0};
    for (uint32_t i = 0; i < formula->count; i++) {
        if (formula->sketches[i]->type == sketch->type) {
            ld_union_add(work, &sum, ld_sketch_intersect(work, sketch, formula->sketches[i]));
        }
    }
    return ld_union_finish(work, &sum);
}

static struct ld_sketches subtract_stated(struct ld_workspace *work, const struct ld_sketch *sketch,
                                          const struct ld_formula *formula) {
    struct ld_sketches left = only(sketch);
    for (uint32_t i = 0; i < formula->count; i++) {
        if (formula->sketches[i]->type == sketch->type) {
            struct ld_union difference = {0};
            for (size_t j = 0; j < left.count; j++) {
                ld_sketch_subtract(work, left.items[j], formula->sketches[i], &difference);
            }
            left = ld_union_finish(work, &difference);
        }
    }
    return left;
}

/* Operands that do not branch go first, since they can only make the branching less. */
static struct ld_sketches restrict_by_every(struct ld_workspace *work,
                                            const struct ld_sketch *sketch,
                                            const struct ld_formula *formula, bool holds) {
    struct ld_sketches left = only(sketch);
    for (int branching = 0; branching < 2; branching++) {
        for (uint32_t i = 0; i < formula->count && left.count > 0; i++) {
            struct ld_formula *operand = formula->operands[i];
            if ((operand->kind != LD_FORMULA_SKETCHES) == branching) {
                left = restrict_each(work, left, operand, holds);
            }
        }
    }
    return left;
}

static struct ld_sketches restrict_by_some(struct ld_workspace *work,
                                           const struct ld_sketch *sketch,
                                           const struct ld_formula *formula, bool holds) {
    struct ld_union sum = {0};
    for (uint32_t i = 0; i < formula->count; i++) {
        ld_union_add_all(work, &sum, restrict_one(work, sketch, formula->operands[i], holds));
    }
    return ld_union_finish(work, &sum);
}

static bool overlaps(struct ld_workspace *work, const struct ld_sketch *sketch,
                     struct ld_sketches others) {
    for (size_t i = 0; i < others.count; i++) {
        if (others.items[i]->type == sketch->type &&
            !ld_sketches_are_disjoint(work, sketch, others.items[i])) {
            return true;
        }
    }
    return false;
}

/* What is left of one sketch of the branch `own` without the other branches. */
static struct ld_sketches in_no_other(struct ld_workspace *work, const struct ld_sketch *sketch,
                                      const struct ld_formula *formula,
                                      const struct ld_sketches *branches, uint32_t own) {
    struct ld_sketches left = only(sketch);
    for (uint32_t i = 0; i < formula->count && left.count > 0; i++) {
        if (i != own && overlaps(work, sketch, branches[i])) {
            left = restrict_each(work, left, formula->operands[i], false);
        }
    }
    return left;
}

static struct ld_sketches in_a_later(struct ld_workspace *work, const struct ld_sketch *sketch,
                                     const struct ld_formula *formula,
                                     const struct ld_sketches *branches, uint32_t own) {
    struct ld_union sum = {0};
    for (uint32_t i = own + 1; i < formula->count; i++) {
        if (overlaps(work, sketch, branches[i])) {
            ld_union_add_all(work, &sum, restrict_one(work, sketch, formula->operands[i], true));
        }
    }
    return ld_union_finish(work, &sum);
}

/* A oneOf fails where no branch holds, or two do. */
static struct ld_sketches restrict_by_exactly_one(struct ld_workspace *work,
                                                  const struct ld_sketch *sketch,
                                                  const struct ld_formula *formula, bool holds) {
    struct ld_sketches *branches = LD_WORK_NEW(work, struct ld_sketches, formula->count);
    for (uint32_t i = 0; i < formula->count; i++) {
        branches[i] = restrict_one(work, sketch, formula->operands[i], true);
    }
    struct ld_union sum = {0};
    if (!holds) {
        ld_union_add_all(work, &sum, restrict_by_every(work, sketch, formula, false));
    }
    for (uint32_t i = 0; i < formula->count; i++) {
        for (size_t j = 0; j < branches[i].count; j++) {
            const struct ld_sketch *part = branches[i].items[j];
            ld_union_add_all(work, &sum,
                             holds ? in_no_other(work, part, formula, branches, i)
                                   : in_a_later(work, part, formula, branches, i));
        }
    }
    return ld_union_finish(work, &sum);
}

/* `propertyNames` is a class of the keys that it allows, and one of those that it does not. */
static struct ld_sketches restrict_by_names(struct ld_workspace *work,
                                            const struct ld_sketch *sketch,
                                            struct ld_formula *names, bool holds) {
    struct ld_sketches strings =
        restrict_one(work, work->whole[LD_JSON_STRING], ld_formula_resolve(work, names), true);
    ld_term keys = LD_TERM_EMPTY;
    for (size_t i = 0; i < strings.count; i++) {
        if (strings.items[i]->doubt != NULL) {
            return only(ld_sketch_doubt(work, sketch, strings.items[i]->doubt));
        }
        keys = ld_term_or(work->pool, keys, ld_sketch_exact_term(work, strings.items[i]));
    }
    struct ld_sketch plan = *work->whole[LD_JSON_OBJECT];
    ld_sketch_divide_keys(work, &plan, keys, work->nothing);
    return restrict_one(work, sketch, ld_formula_of(work, only(ld_sketch_make(work, &plan))),
                        holds);
}

static struct ld_sketches restrict_anew(struct ld_workspace *work, const struct ld_sketch *sketch,
                                        const struct ld_formula *formula, bool holds) {
    switch (formula->kind) {
    case LD_FORMULA_SKETCHES:
        return subtract_stated(work, sketch, formula);
    case LD_FORMULA_NOT:
        return restrict_one(work, sketch, formula->operands[0], !holds);
    case LD_FORMULA_ONE:
        return restrict_by_exactly_one(work, sketch, formula, holds);
    case LD_FORMULA_NAMES:
        return restrict_by_names(work, sketch, formula->operands[0], holds);
    case LD_FORMULA_DOUBT:
        return only(ld_sketch_doubt(work, sketch, formula->doubt));
    default:
        return (formula->kind == LD_FORMULA_ALL) == holds
                   ? restrict_by_every(work, sketch, formula, holds)
                   : restrict_by_some(work, sketch, formula, holds);
    }
}

struct restriction {
    const struct ld_sketch *sketch;
    const struct ld_formula *formula;
    struct ld_sketches results[2];
    bool is_known[2];
};

static struct ld_sketches restrict_one(struct ld_workspace *work, const struct ld_sketch *sketch,
                                       struct ld_formula *formula, bool holds) {
    unsigned type = LD_TYPE_BIT(sketch->type);
    if ((formula->certain & type) != 0 || (formula->possible & type) == 0) {
        bool is_kept = ((formula->certain & type) != 0) == holds;
        return is_kept ? only(sketch) : (struct ld_sketches){0};
    }
    if (formula->kind == LD_FORMULA_SKETCHES && holds) {
        return intersect_stated(work, sketch, formula);
    }
    const void *key[] = {sketch, formula};
    struct restriction *known =
        ld_work_intern(work, LD_RECORD_RESTRICTION, key, sizeof key, sizeof *known);
    if (!known->is_known[holds]) {
        const struct ld_json *outer = work->origin;
        bool is_plain = formula->kind == LD_FORMULA_SKETCHES || formula->kind == LD_FORMULA_ALL;
        work->origin = is_plain ? outer : formula->origin;
        ld_work_descend(work);
        known->results[holds] = restrict_anew(work, sketch, formula, holds);
        known->is_known[holds] = true;
        work->depth--;
        work->origin = outer;
    }
    return known->results[holds];
}

struct ld_sketches ld_formula_expand(struct ld_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    if (formula->expanding == LD_DONE) {
        return formula->expansion;
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->origin;
    formula->expanding = LD_UNDER_WAY;
    ld_sketch_array all = {0};
    for (unsigned type = 0; type < LD_JSON_TYPES; type++) {
        struct ld_sketches some = restrict_one(work, work->whole[type], formula, true);
        for (size_t i = 0; i < some.count; i++) {
            LD_WORK_PUSH(work, &all, some.items[i]);
        }
    }
    formula->expansion = (struct ld_sketches){all.items, all.count};
    formula->expanding = LD_DONE;
    work->origin = outer;
    return formula->expansion;
}

/* ---- Looking ahead ---- */

/* Whether the resolved formula has its expansion now. */
static bool look_into(struct ld_workspace *work, struct ld_formula *formula) {
    if (formula->expanding == LD_NOT_BEGUN && work->depth < LOOKAHEAD_DEPTH) {
        work->depth++;
        ld_formula_expand(work, formula);
        work->depth--;
    }
    return formula->expanding == LD_DONE;
}

bool ld_formula_is_empty(struct ld_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    return formula->certain == 0 && look_into(work, formula) && formula->expansion.count == 0;
}

size_t ld_formula_count_constants(struct ld_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    if ((formula->possible & CONTAINERS) != 0 || !look_into(work, formula)) {
        return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < formula->expansion.count; i++) {
        const struct ld_sketch *sketch = formula->expansion.items[i];
        if (sketch->type >= LD_JSON_NUMBER && !ld_sketch_is_listed(sketch)) {
            return 0;
        }
        count += sketch->type == LD_JSON_STRING ? sketch->words.count : 1;
    }
    return count;
}

struct comparison {
    const struct ld_formula *formulas[2];
    bool is_begun;
    bool are_disjoint;
};

static bool expansions_overlap(struct ld_workspace *work, const struct ld_formula *a,
                               const struct ld_formula *b) {
    bool overlap = false;
    work->depth++;
    for (size_t i = 0; i < a->expansion.count && !overlap; i++) {
        overlap = overlaps(work, a->expansion.items[i], b->expansion);
    }
    work->depth--;
    return overlap;
}

bool ld_formulas_are_disjoint(struct ld_workspace *work, struct ld_formula *a,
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

struct ld_formula *ld_formula_refine(struct ld_workspace *work, struct ld_formula *a,
                                     struct ld_formula *b) {
    struct ld_formula *both = ld_formula_and(work, a, b);
    if (both != a && b->kind == LD_FORMULA_NOT &&
        ld_formulas_are_disjoint(work, a, b->operands[0])) {
        both = a;
    }
    return ld_formula_is_empty(work, both) ? work->nothing : both;
}
