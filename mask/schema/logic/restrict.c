/* A formula is applied to a clause, as a restriction, and not expanded alone and intersected later.
 * So each part is judged knowing what came before it: the branches of a oneOf that overlap in
 * general are often disjoint among the objects that the rest of the schema allows.
 *
 * Negation is pushed down to the clauses that the document states, which are subtracted. A oneOf
 * is the union of its branches, each less those others that it cannot be proved disjoint from. */
#include "mask/schema/logic/expand.h"

static struct ld_clauses only(const struct ld_clause *clause) {
    return (struct ld_clauses){&clause->itself, 1};
}

static struct ld_clauses restrict_each(struct ld_schema_workspace *work, struct ld_clauses clauses,
                                       struct ld_formula *formula, bool holds) {
    if (clauses.count == 1) {
        return ld_restrict(work, clauses.items[0], formula, holds);
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->kind == LD_FORMULA_CLAUSES ? outer : formula->origin;
    struct ld_union sum = {0};
    for (size_t i = 0; i < clauses.count; i++) {
        ld_union_add_all(work, &sum, ld_restrict(work, clauses.items[i], formula, holds));
    }
    work->origin = outer;
    return ld_union_finish(work, &sum);
}

static bool is_point(const struct ld_clause *clause) {
    return clause->type == LD_JSON_NUMBER && ld_clause_is_listed(clause);
}

static bool lists_point(const struct ld_formula *formula, const struct ld_clause *point) {
    return bsearch(&point, formula->clauses, formula->point_count, sizeof point,
                   ld_compare_points) != NULL;
}

static struct ld_clauses intersect_stated(struct ld_schema_workspace *work,
                                          const struct ld_clause *clause,
                                          const struct ld_formula *formula) {
    if (is_point(clause) && lists_point(formula, clause)) {
        return only(clause);
    }
    bool skips_points = clause->type != LD_JSON_NUMBER || is_point(clause);
    struct ld_union sum = {0};
    for (uint32_t i = skips_points ? formula->point_count : 0; i < formula->count; i++) {
        if (formula->clauses[i]->type == clause->type) {
            ld_union_add(work, &sum, ld_clause_intersect(work, clause, formula->clauses[i]));
        }
    }
    return ld_union_finish(work, &sum);
}

static struct ld_clauses subtract_points(struct ld_schema_workspace *work,
                                         const struct ld_clause *clause,
                                         const struct ld_formula *formula) {
    if (clause->type != LD_JSON_NUMBER || formula->point_count == 0) {
        return only(clause);
    }
    if (is_point(clause)) {
        return lists_point(formula, clause) ? (struct ld_clauses){0} : only(clause);
    }
    struct ld_union difference = {0};
    ld_clause_puncture(work, clause, (struct ld_clauses){formula->clauses, formula->point_count},
                       &difference);
    return ld_union_finish(work, &difference);
}

static struct ld_clauses subtract_stated(struct ld_schema_workspace *work,
                                         const struct ld_clause *clause,
                                         const struct ld_formula *formula) {
    struct ld_clauses left = subtract_points(work, clause, formula);
    for (uint32_t i = formula->point_count; i < formula->count && left.count > 0; i++) {
        if (formula->clauses[i]->type == clause->type) {
            struct ld_union difference = {0};
            for (size_t j = 0; j < left.count; j++) {
                ld_clause_subtract(work, left.items[j], formula->clauses[i], &difference);
            }
            left = ld_union_finish(work, &difference);
        }
    }
    return left;
}

/* The clause of the type, if the formula states just one. */
static const struct ld_clause *sole_clause(const struct ld_formula *formula,
                                           enum ld_json_type type) {
    if (formula->kind != LD_FORMULA_CLAUSES || formula->count > LD_JSON_TYPES) {
        return NULL;
    }
    const struct ld_clause *sole = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < formula->count; i++) {
        sole = formula->clauses[i]->type == type ? formula->clauses[i] : sole;
        count += formula->clauses[i]->type == type;
    }
    return count == 1 ? sole : NULL;
}

/* By halves, so that a long allOf does not copy the keys that it has so far at every step. */
static const struct ld_clause *intersect_all(struct ld_schema_workspace *work,
                                             const struct ld_clause *const *clauses, size_t count) {
    if (count == 1) {
        return clauses[0];
    }
    size_t half = (count + 1) / 2;
    const struct ld_clause *a = intersect_all(work, clauses, half);
    const struct ld_clause *b =
        a == NULL ? NULL : intersect_all(work, clauses + half, count - half);
    return b == NULL ? NULL : ld_clause_intersect(work, a, b);
}

/* Operands that do not branch go first, since they can only make the branching less. */
static struct ld_clauses restrict_by_every(struct ld_schema_workspace *work,
                                           const struct ld_clause *clause,
                                           const struct ld_formula *formula, bool holds) {
    ld_clause_array plain = {0};
    ld_formula_array branching = {0};
    LD_WORK_PUSH(work, &plain, clause);
    for (uint32_t i = 0; i < formula->count; i++) {
        const struct ld_clause *sole =
            holds ? sole_clause(formula->operands[i], clause->type) : NULL;
        if (sole != NULL) {
            LD_WORK_PUSH(work, &plain, sole);
        } else {
            LD_WORK_PUSH(work, &branching, formula->operands[i]);
        }
    }
    clause = intersect_all(work, plain.items, plain.count);
    struct ld_clauses left = clause == NULL ? (struct ld_clauses){0} : only(clause);
    for (size_t i = 0; i < branching.count && left.count > 0; i++) {
        left = restrict_each(work, left, branching.items[i], holds);
    }
    return left;
}

/* A key that is optional around a union comes anywhere, even in a branch that requires it. */
static struct ld_clauses restrict_by_branch(struct ld_schema_workspace *work,
                                            const struct ld_clause *clause,
                                            struct ld_formula *branch, bool holds) {
    struct ld_clauses parts = ld_restrict(work, clause, branch, holds);
    if (clause->members.count == 0) {
        return parts;
    }
    const struct ld_clause **freed = LD_WORK_NEW(work, const struct ld_clause *, parts.count);
    for (size_t i = 0; i < parts.count; i++) {
        freed[i] = ld_clause_with_free_keys(work, parts.items[i], clause);
    }
    return (struct ld_clauses){freed, parts.count};
}

static struct ld_clauses restrict_by_some(struct ld_schema_workspace *work,
                                          const struct ld_clause *clause,
                                          const struct ld_formula *formula, bool holds) {
    struct ld_union sum = {0};
    for (uint32_t i = 0; i < formula->count; i++) {
        ld_union_add_all(work, &sum, restrict_by_branch(work, clause, formula->operands[i], holds));
    }
    return ld_union_finish(work, &sum);
}

/* The clauses of all branches of a oneOf, each owned by the index of its branch. */
struct contest {
    const struct ld_formula *formula;
    LD_ARRAY(struct ld_tagged) parts;
    size_t untagged;
    const struct ld_tagged **last_rival_of; /* by branch */
};

/* The other branches that a part may overlap. Those with a tag are between `start` and `end`. */
static ld_formula_array find_rivals(struct ld_schema_workspace *work, struct contest *contest,
                                    const struct ld_tagged *own, size_t start, size_t end,
                                    bool only_later) {
    ld_formula_array rivals = {0};
    size_t count = contest->untagged + end - start;
    ld_work_charge(work, count / 8);
    for (size_t i = 0; i < count; i++) {
        const struct ld_tagged *other =
            &contest->parts.items[i < contest->untagged ? i : start + i - contest->untagged];
        bool is_other = only_later ? other->owner > own->owner : other->owner != own->owner;
        if (is_other && contest->last_rival_of[other->owner] != own &&
            !ld_clauses_are_disjoint(work, own->clause, other->clause)) {
            contest->last_rival_of[other->owner] = own;
            LD_WORK_PUSH(work, &rivals, contest->formula->operands[other->owner]);
        }
    }
    return rivals;
}

/* Adds the values of the part that are in no rival, or else those that are in some. */
static void settle(struct ld_schema_workspace *work, const struct ld_clause *part,
                   ld_formula_array rivals, bool alone, struct ld_union *sum) {
    struct ld_clauses left = only(part);
    for (size_t i = 0; i < rivals.count; i++) {
        if (alone) {
            left = restrict_each(work, left, rivals.items[i], false);
        } else {
            ld_union_add_all(work, sum, ld_restrict(work, part, rivals.items[i], true));
        }
    }
    ld_union_add_all(work, sum, alone ? left : (struct ld_clauses){0});
}

/* A oneOf fails where no branch holds, or two do. */
static struct ld_clauses restrict_by_exactly_one(struct ld_schema_workspace *work,
                                                 const struct ld_clause *clause,
                                                 const struct ld_formula *formula, bool holds) {
    struct contest contest = {.formula = formula};
    for (uint32_t i = 0; i < formula->count; i++) {
        struct ld_clauses branch = restrict_by_branch(work, clause, formula->operands[i], true);
        for (size_t j = 0; j < branch.count; j++) {
            LD_WORK_PUSH(work, &contest.parts, (struct ld_tagged){branch.items[j], i, 0});
        }
    }
    struct ld_tagged *parts = contest.parts.items;
    size_t count = contest.parts.count;
    contest.untagged = ld_sort_by_tag(work, parts, count);
    contest.last_rival_of = LD_WORK_NEW(work, const struct ld_tagged *, formula->count);
    struct ld_union sum = {0};
    if (!holds) {
        ld_union_add_all(work, &sum, restrict_by_every(work, clause, formula, false));
    }
    for (size_t start = 0, end; start < count; start = end) {
        end = ld_tag_end(parts, count, start);
        bool has_tag = parts[start].tag != 0;
        for (size_t i = start; i < end; i++) {
            ld_formula_array rivals = find_rivals(work, &contest, &parts[i], has_tag ? start : end,
                                                  has_tag ? end : count, !holds);
            settle(work, parts[i].clause, rivals, holds, &sum);
        }
    }
    return ld_union_finish(work, &sum);
}

/* `propertyNames` is a class of the keys that it allows, and one of those that it does not. */
static struct ld_clauses restrict_by_names(struct ld_schema_workspace *work,
                                           const struct ld_clause *clause, struct ld_formula *names,
                                           bool holds) {
    struct ld_clauses strings =
        ld_restrict(work, work->whole[LD_JSON_STRING], ld_formula_resolve(work, names), true);
    ld_term keys = LD_TERM_EMPTY;
    for (size_t i = 0; i < strings.count; i++) {
        if (strings.items[i]->refusal != NULL) {
            return only(ld_clause_with_refusal(work, clause, strings.items[i]->refusal));
        }
        keys = ld_term_or(work->pool, keys, ld_clause_exact_term(work, strings.items[i]));
    }
    struct ld_clause plan = *work->whole[LD_JSON_OBJECT];
    ld_clause_divide_keys(work, &plan, keys, work->nothing);
    return ld_restrict(work, clause, ld_formula_of(work, only(ld_clause_make(work, &plan))), holds);
}

static struct ld_clauses restrict_anew(struct ld_schema_workspace *work,
                                       const struct ld_clause *clause,
                                       const struct ld_formula *formula, bool holds) {
    switch (formula->kind) {
    case LD_FORMULA_CLAUSES:
        return subtract_stated(work, clause, formula);
    case LD_FORMULA_NOT:
        return ld_restrict(work, clause, formula->operands[0], !holds);
    case LD_FORMULA_ONE:
        return restrict_by_exactly_one(work, clause, formula, holds);
    case LD_FORMULA_NAMES:
        return restrict_by_names(work, clause, formula->operands[0], holds);
    case LD_FORMULA_REFUSAL:
        return only(ld_clause_with_refusal(work, clause, formula->refusal));
    default:
        return (formula->kind == LD_FORMULA_ALL) == holds
                   ? restrict_by_every(work, clause, formula, holds)
                   : restrict_by_some(work, clause, formula, holds);
    }
}

struct restriction {
    const struct ld_clause *clause;
    const struct ld_formula *formula;
    struct ld_clauses results[2];
    bool is_known[2];
};

struct ld_clauses ld_restrict(struct ld_schema_workspace *work, const struct ld_clause *clause,
                              struct ld_formula *formula, bool holds) {
    ld_work_charge(work, 1);
    unsigned type = LD_TYPE_BIT(clause->type);
    if ((formula->certain & type) != 0 || (formula->possible & type) == 0) {
        bool is_kept = ((formula->certain & type) != 0) == holds;
        return is_kept ? only(clause) : (struct ld_clauses){0};
    }
    if (formula->kind == LD_FORMULA_CLAUSES && holds) {
        return intersect_stated(work, clause, formula);
    }
    const void *key[] = {clause, formula};
    struct restriction *known =
        ld_work_intern(work, LD_RECORD_RESTRICTION, key, sizeof key, sizeof *known);
    if (!known->is_known[holds]) {
        const struct ld_json *outer = work->origin;
        bool is_plain = formula->kind == LD_FORMULA_CLAUSES || formula->kind == LD_FORMULA_ALL;
        work->origin = is_plain ? outer : formula->origin;
        ld_work_descend(work);
        known->results[holds] = restrict_anew(work, clause, formula, holds);
        known->is_known[holds] = true;
        work->depth--;
        work->origin = outer;
    }
    return known->results[holds];
}
