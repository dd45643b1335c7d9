/* The part of the algebra that all types share: bounds on size, witnesses and refusals. */
#include "mask/schema/logic/union.h"

/* Null, false and true have one value each, so their only clauses are whole. */
static const struct ld_algebra *const algebras[LD_JSON_TYPES] = {
    [LD_JSON_NUMBER] = &ld_number_algebra,
    [LD_JSON_STRING] = &ld_string_algebra,
    [LD_JSON_ARRAY] = &ld_array_algebra,
    [LD_JSON_OBJECT] = &ld_object_algebra,
};

#define INTERN_LIST(work, list)                                                                    \
    ((list).items = ld_work_intern_list(work, (list).items, (list).count, sizeof *(list).items))

static void introduce(struct ld_schema_workspace *work, struct ld_clause *clause) {
    clause->id = ++work->last_id;
    clause->itself = clause;
    clause->status = LD_WORK_NEW(work, struct ld_clause_status, 1);
    for (size_t i = 0; i < clause->members.count; i++) {
        const struct ld_member *member = &clause->members.items[i];
        clause->required_bits |= (uint64_t)member->required << (member->name->id % 64);
    }
}

const struct ld_clause *ld_clause_make(struct ld_schema_workspace *work,
                                       const struct ld_clause *plan) {
    struct ld_clause key = *plan;
    ld_work_charge(work, 1);
    if (key.min > key.max || (algebras[key.type] && !algebras[key.type]->tidy(work, &key))) {
        return NULL;
    }
    INTERN_LIST(work, key.words);
    INTERN_LIST(work, key.prefix);
    INTERN_LIST(work, key.members);
    INTERN_LIST(work, key.classes);
    INTERN_LIST(work, key.witnesses);
    struct ld_clause *clause =
        ld_work_intern(work, LD_RECORD_CLAUSE, &key, offsetof(struct ld_clause, id), sizeof key);
    if (clause->id == 0) {
        introduce(work, clause);
    }
    return clause;
}

void ld_clauses_begin(struct ld_schema_workspace *work) {
    static const struct ld_numbers every_number;
    struct ld_class every_key = {LD_TERM_ANYTHING, work->anything};
    for (unsigned type = 0; type < LD_JSON_TYPES; type++) {
        struct ld_clause plan = {.type = type, .max = LD_UNBOUNDED};
        plan.numbers = type == LD_JSON_NUMBER ? &every_number : NULL;
        plan.term = type == LD_JSON_STRING ? LD_TERM_ANYTHING : LD_TERM_EMPTY;
        plan.rest = type == LD_JSON_ARRAY ? work->anything : NULL;
        plan.classes.items = &every_key;
        plan.classes.count = type == LD_JSON_OBJECT;
        work->whole[type] = ld_clause_make(work, &plan);
    }
}

const struct ld_clause *ld_clause_with_refusal(struct ld_schema_workspace *work,
                                               const struct ld_clause *clause,
                                               const struct ld_refusal *refusal) {
    struct ld_clause plan = *clause;
    plan.refusal = clause->refusal != NULL ? clause->refusal : refusal;
    return ld_clause_make(work, &plan);
}

/* ---- Witnesses ---- */

static bool has_witness(const struct ld_clause *clause, const struct ld_witness *wanted) {
    for (size_t i = 0; i < clause->witnesses.count; i++) {
        const struct ld_witness *witness = &clause->witnesses.items[i];
        if (witness->first >= wanted->first && witness->keys == wanted->keys &&
            witness->outside == wanted->outside &&
            ld_formula_implies(witness->value, wanted->value)) {
            return true;
        }
    }
    return false;
}

void ld_clause_add_witness(struct ld_schema_workspace *work, struct ld_clause *plan,
                           const struct ld_witness *witness) {
    if (has_witness(plan, witness)) {
        return;
    }
    size_t count = plan->witnesses.count;
    struct ld_witness *witnesses = LD_WORK_NEW(work, struct ld_witness, count + 1);
    for (size_t i = 0; i < count; i++) {
        witnesses[i] = plan->witnesses.items[i];
    }
    witnesses[count] = *witness;
    plan->witnesses.items = witnesses;
    plan->witnesses.count++;
}

const struct ld_clause *ld_clause_with_witness(struct ld_schema_workspace *work,
                                               const struct ld_clause *clause,
                                               struct ld_witness witness) {
    struct ld_clause plan = *work->whole[clause->type];
    plan.witnesses.items = &witness;
    plan.witnesses.count = 1;
    const struct ld_clause *condition = ld_clause_make(work, &plan);
    return condition == NULL ? NULL : ld_clause_intersect(work, clause, condition);
}

/* ---- Two clauses ---- */

const struct ld_clause *ld_clause_intersect(struct ld_schema_workspace *work,
                                            const struct ld_clause *a, const struct ld_clause *b) {
    if (a == b || b == work->whole[a->type]) {
        return a;
    }
    if (a == work->whole[a->type]) {
        return b;
    }
    ld_work_charge(work, 1);
    struct ld_clause plan = *a;
    plan.min = a->min > b->min ? a->min : b->min;
    plan.max = a->max < b->max ? a->max : b->max;
    plan.refusal = a->refusal != NULL ? a->refusal : b->refusal;
    for (size_t i = 0; i < b->witnesses.count; i++) {
        ld_clause_add_witness(work, &plan, &b->witnesses.items[i]);
    }
    bool remains = plan.min <= plan.max && algebras[a->type]->narrow(work, &plan, b);
    return remains ? ld_clause_make(work, &plan) : NULL;
}

static const struct ld_clause *with_size(struct ld_schema_workspace *work,
                                         const struct ld_clause *clause, uint32_t min,
                                         uint32_t max) {
    struct ld_clause plan = *work->whole[clause->type];
    plan.min = min;
    plan.max = max;
    return ld_clause_intersect(work, clause, ld_clause_make(work, &plan));
}

void ld_clause_subtract(struct ld_schema_workspace *work, const struct ld_clause *a,
                        const struct ld_clause *b, struct ld_union *difference) {
    if (ld_clause_covers(work, b, a)) {
        return;
    }
    if (ld_clauses_are_disjoint(work, a, b)) {
        ld_union_add(work, difference, a);
        return;
    }
    if (b->min > a->min) {
        ld_union_add(work, difference, with_size(work, a, 0, b->min - 1));
    }
    if (b->max < a->max) {
        ld_union_add(work, difference, with_size(work, a, b->max + 1, LD_UNBOUNDED));
    }
    algebras[a->type]->violate(work, a, b, difference);
}

bool ld_clauses_are_disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                             const struct ld_clause *b) {
    if (a == b || a == work->whole[a->type] || b == work->whole[a->type]) {
        return false;
    }
    ld_work_charge(work, 1);
    return a->min > b->max || b->min > a->max || algebras[a->type]->disjoint(work, a, b);
}

bool ld_clause_covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                      const struct ld_clause *narrow) {
    if (wide == narrow || wide == work->whole[wide->type]) {
        return true;
    }
    if ((wide->required_bits & ~narrow->required_bits) != 0 || wide->min > narrow->min ||
        wide->max < narrow->max || (wide->refusal != NULL && narrow->refusal == NULL)) {
        return false;
    }
    for (size_t i = 0; i < wide->witnesses.count; i++) {
        if (!has_witness(narrow, &wide->witnesses.items[i])) {
            return false;
        }
    }
    return algebras[wide->type]->covers(work, wide, narrow);
}
