/* The algebra of clauses of arrays. */
#include "mask/schema/logic/expand.h"

static size_t longer_prefix(const struct ld_clause *a, const struct ld_clause *b) {
    return a->prefix.count > b->prefix.count ? a->prefix.count : b->prefix.count;
}

/* An array ends before the first item that can have no value. */
static bool tidy(struct ld_schema_workspace *work, struct ld_clause *plan) {
    for (uint32_t i = 0; i <= plan->prefix.count && i < plan->max; i++) {
        if (ld_clause_item(plan, i) == work->nothing) {
            plan->max = i;
        }
    }
    if (plan->max <= plan->prefix.count) {
        plan->prefix.count = plan->max;
        plan->rest = work->nothing;
    }
    if (plan->max <= 1) {
        plan->unique = NULL;
    }
    for (size_t i = 0; i < plan->witnesses.count; i++) {
        const struct ld_witness *witness = &plan->witnesses.items[i];
        if (witness->value == work->nothing) {
            return false;
        }
        plan->min = plan->min > witness->first ? plan->min : witness->first + 1;
    }
    return plan->min <= plan->max;
}

static bool can_meet(struct ld_schema_workspace *work, const struct ld_clause *plan,
                     const struct ld_witness *witness) {
    size_t first = witness->first < plan->prefix.count ? witness->first : plan->prefix.count;
    for (size_t i = first; i <= plan->prefix.count && i < plan->max; i++) {
        if (ld_formula_refine(work, ld_clause_item(plan, i), witness->value) != work->nothing) {
            return true;
        }
    }
    return false;
}

static bool narrow(struct ld_schema_workspace *work, struct ld_clause *plan,
                   const struct ld_clause *b) {
    size_t count = longer_prefix(plan, b);
    ld_work_charge(work, count / 4);
    struct ld_formula **items = LD_WORK_NEW(work, struct ld_formula *, count + 1);
    for (size_t i = 0; i <= count; i++) {
        items[i] = ld_formula_and(work, ld_clause_item(plan, i), ld_clause_item(b, i));
        if (i < plan->min && ld_formula_is_empty(work, items[i])) {
            return false;
        }
    }
    plan->prefix.items = items;
    plan->prefix.count = count;
    plan->rest = items[count];
    plan->unique = plan->unique != NULL ? plan->unique : b->unique;
    for (size_t i = 0; i < plan->witnesses.count; i++) {
        if (!can_meet(work, plan, &plan->witnesses.items[i])) {
            return false;
        }
    }
    return true;
}

/* A copy of the clause whose prefix can be changed, and has at least `count` items. */
static struct ld_formula **unroll(struct ld_schema_workspace *work, const struct ld_clause *arrays,
                                  size_t count, struct ld_clause *plan) {
    count = count > arrays->prefix.count ? count : arrays->prefix.count;
    ld_work_charge(work, count / 4);
    struct ld_formula **items = LD_WORK_NEW(work, struct ld_formula *, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = ld_clause_item(arrays, i);
    }
    *plan = *arrays;
    plan->prefix.items = items;
    plan->prefix.count = count;
    return items;
}

const struct ld_clause *ld_clause_with_item(struct ld_schema_workspace *work,
                                            const struct ld_clause *arrays, uint32_t index,
                                            struct ld_formula *value) {
    if (index >= arrays->max) {
        return NULL;
    }
    value = ld_formula_refine(work, ld_clause_item(arrays, index), value);
    struct ld_clause plan = *arrays;
    if (value != ld_clause_item(arrays, index)) {
        unroll(work, arrays, index + 1, &plan)[index] = value;
    }
    plan.min = plan.min > index ? plan.min : index + 1;
    return ld_clause_make(work, &plan);
}

const struct ld_clause *ld_clause_unroll(struct ld_schema_workspace *work,
                                         const struct ld_clause *arrays, size_t count) {
    struct ld_clause plan;
    unroll(work, arrays, count, &plan);
    return ld_clause_make(work, &plan);
}

static const struct ld_clause *without_witness(struct ld_schema_workspace *work,
                                               const struct ld_clause *a,
                                               const struct ld_witness *witness) {
    struct ld_clause plan;
    unroll(work, work->whole[LD_JSON_ARRAY], witness->first, &plan);
    plan.rest = ld_formula_not(work, witness->value);
    return ld_clause_intersect(work, a, ld_clause_make(work, &plan));
}

static const struct ld_clause *with_repeat(struct ld_schema_workspace *work,
                                           const struct ld_clause *a,
                                           const struct ld_json *origin) {
    const struct ld_clause *pairs = ld_clause_with_item(work, a, 1, work->anything);
    const char *reason = "it is negated here, and a repeated item cannot be required";
    return pairs == NULL
               ? NULL
               : ld_clause_with_refusal(work, pairs, ld_refusal_new(work, origin, reason));
}

/* Where all the rest of `a` fails the rest of `b`, any item there will do, and needs no witness. */
static const struct ld_clause *with_other_rest(struct ld_schema_workspace *work,
                                               const struct ld_clause *a,
                                               const struct ld_clause *b) {
    struct ld_witness witness = {.first = (uint32_t)b->prefix.count,
                                 .value = ld_formula_not(work, b->rest),
                                 .origin = work->origin};
    if (a->prefix.count <= b->prefix.count &&
        ld_formula_refine(work, a->rest, witness.value) == a->rest) {
        return ld_clause_with_item(work, a, witness.first, work->anything);
    }
    return ld_clause_with_witness(work, a, witness);
}

static void violate(struct ld_schema_workspace *work, const struct ld_clause *a,
                    const struct ld_clause *b, struct ld_union *difference) {
    for (uint32_t i = 0; i < b->prefix.count; i++) {
        struct ld_formula *other = ld_formula_not(work, b->prefix.items[i]);
        ld_union_add(work, difference, ld_clause_with_item(work, a, i, other));
    }
    if (b->max > b->prefix.count) {
        ld_union_add(work, difference, with_other_rest(work, a, b));
    }
    for (size_t i = 0; i < b->witnesses.count; i++) {
        ld_union_add(work, difference, without_witness(work, a, &b->witnesses.items[i]));
    }
    if (b->unique != NULL && a->unique == NULL) {
        ld_union_add(work, difference, with_repeat(work, a, b->unique));
    }
}

static bool disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                     const struct ld_clause *b) {
    size_t present = a->min > b->min ? a->min : b->min;
    for (size_t i = 0; i < present && i <= longer_prefix(a, b); i++) {
        if (ld_formulas_are_disjoint(work, ld_clause_item(a, i), ld_clause_item(b, i))) {
            return true;
        }
    }
    return false;
}

static bool covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                   const struct ld_clause *narrow_clause) {
    size_t count = longer_prefix(wide, narrow_clause);
    ld_work_charge(work, count / 8);
    for (size_t i = 0; i <= count && i < narrow_clause->max; i++) {
        if (!ld_formula_implies(ld_clause_item(narrow_clause, i), ld_clause_item(wide, i))) {
            return false;
        }
    }
    return wide->unique == NULL || narrow_clause->unique != NULL || narrow_clause->max <= 1;
}

const struct ld_algebra ld_array_algebra = {tidy, narrow, violate, disjoint, covers};
