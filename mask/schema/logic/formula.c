#include "mask/schema/logic/formula.h"

#include "mask/schema/logic/clause.h"

/* The result has no id yet if it is new. */
static struct ld_formula *intern(struct ld_schema_workspace *work, enum ld_formula_kind kind,
                                 const void *content, size_t count) {
    struct ld_formula key = {.kind = kind, .count = (uint32_t)count, .content = content};
    return ld_work_intern(work, LD_RECORD_FORMULA, &key, offsetof(struct ld_formula, id),
                          sizeof key);
}

static void introduce(struct ld_schema_workspace *work, struct ld_formula *formula,
                      bool is_resolved) {
    formula->id = ++work->last_id;
    formula->origin = work->origin;
    formula->resolved = is_resolved ? formula : NULL;
}

/* ---- Leaves ---- */

struct ld_formula *ld_formula_of(struct ld_schema_workspace *work, struct ld_clauses clauses) {
    const void *list =
        ld_work_intern_list(work, clauses.items, clauses.count, sizeof *clauses.items);
    struct ld_formula *formula = intern(work, LD_FORMULA_CLAUSES, list, clauses.count);
    if (formula->id == 0) {
        introduce(work, formula, true);
        for (size_t i = 0; i < clauses.count; i++) {
            enum ld_json_type type = clauses.items[i]->type;
            formula->point_count += formula->point_count == i && type == LD_JSON_NUMBER &&
                                    ld_clause_is_listed(clauses.items[i]);
            formula->possible |= LD_TYPE_BIT(type);
            formula->certain |= clauses.items[i] == work->whole[type] ? LD_TYPE_BIT(type) : 0;
        }
        formula->expansion = (struct ld_clauses){formula->clauses, clauses.count};
        formula->expanding = LD_PROGRESS_DONE;
    }
    return formula->certain == LD_ALL_TYPES ? work->anything : formula;
}

struct ld_formula *ld_formula_of_types(struct ld_schema_workspace *work, unsigned types) {
    if (work->of_types[types] == NULL) {
        const struct ld_clause *clauses[LD_JSON_TYPES];
        size_t count = 0;
        for (unsigned left = types; left != 0; left &= left - 1) {
            clauses[count++] = work->whole[__builtin_ctz(left)];
        }
        work->of_types[types] = ld_formula_of(work, (struct ld_clauses){clauses, count});
    }
    return work->of_types[types];
}

struct ld_formula *ld_formula_if_type(struct ld_schema_workspace *work, enum ld_json_type type,
                                      const struct ld_clause *clause) {
    const struct ld_clause *clauses[LD_JSON_TYPES];
    size_t count = 0;
    for (unsigned other = 0; other < LD_JSON_TYPES; other++) {
        clauses[count] = other == type ? clause : work->whole[other];
        count += clauses[count] != NULL;
    }
    return ld_formula_of(work, (struct ld_clauses){clauses, count});
}

/* `anything` and the whole of arrays and objects contain each other, so it is made first, as the
 * conjunction of no formulas. */
void ld_formulas_begin(struct ld_schema_workspace *work) {
    work->nothing = ld_formula_of(work, (struct ld_clauses){0});
    work->anything = intern(work, LD_FORMULA_ALL, NULL, 0);
    introduce(work, work->anything, true);
    work->anything->possible = work->anything->certain = LD_ALL_TYPES;
    work->order = LD_ORDER_KEPT;
    ld_clauses_begin(work);
}

struct ld_formula *ld_formula_reference(struct ld_schema_workspace *work, struct ld_site target) {
    struct ld_formula *formula = intern(work, LD_FORMULA_REFERENCE, target.schema, work->order);
    if (formula->id == 0) {
        introduce(work, formula, false);
        formula->possible = LD_ALL_TYPES;
        formula->scope = target.around;
    }
    formula->origin = work->origin; /* the latest is the one that closes a circle */
    return formula;
}

/* It counts as resolved, since its operand is for other values than its own. */
struct ld_formula *ld_formula_of_names(struct ld_schema_workspace *work, struct ld_formula *names) {
    if ((names->certain & LD_TYPE_BIT(LD_JSON_STRING)) != 0) {
        return work->anything;
    }
    struct ld_formula *formula =
        intern(work, LD_FORMULA_NAMES, ld_work_intern_list(work, &names, 1, sizeof names), 1);
    if (formula->id == 0) {
        introduce(work, formula, true);
        formula->possible = LD_ALL_TYPES;
        formula->certain = LD_ALL_TYPES & ~LD_TYPE_BIT(LD_JSON_OBJECT);
    }
    return formula;
}

const struct ld_refusal *ld_refusal_new(struct ld_schema_workspace *work,
                                        const struct ld_json *origin, const char *reason) {
    struct ld_refusal refusal = {origin, reason};
    return ld_work_intern(work, LD_RECORD_REFUSAL, &refusal, sizeof refusal, sizeof refusal);
}

struct ld_formula *ld_formula_of_refusal(struct ld_schema_workspace *work, enum ld_json_type type,
                                         const struct ld_refusal *refusal) {
    struct ld_formula *formula = intern(work, LD_FORMULA_REFUSAL, refusal, 0);
    introduce(work, formula, true);
    formula->possible = LD_ALL_TYPES;
    formula->certain = LD_ALL_TYPES & ~LD_TYPE_BIT(type);
    return formula;
}

/* ---- Logic ---- */

static void find_types(struct ld_formula *formula) {
    unsigned possible_once = 0, possible_twice = 0, possible_always = LD_ALL_TYPES;
    unsigned certain_once = 0, certain_twice = 0, certain_always = LD_ALL_TYPES;
    for (uint32_t i = 0; i < formula->count; i++) {
        const struct ld_formula *operand = formula->operands[i];
        possible_twice |= possible_once & operand->possible;
        possible_once |= operand->possible;
        possible_always &= operand->possible;
        certain_twice |= certain_once & operand->certain;
        certain_once |= operand->certain;
        certain_always &= operand->certain;
    }
    switch (formula->kind) {
    case LD_FORMULA_ALL:
        formula->possible = possible_always;
        formula->certain = certain_always;
        break;
    case LD_FORMULA_ANY:
        formula->possible = possible_once;
        formula->certain = certain_once;
        break;
    case LD_FORMULA_ONE:
        formula->possible = possible_once & ~certain_twice;
        formula->certain = certain_once & ~possible_twice;
        break;
    default:
        formula->possible = LD_ALL_TYPES & ~certain_once;
        formula->certain = LD_ALL_TYPES & ~possible_once;
    }
}

static struct ld_formula *connect(struct ld_schema_workspace *work, enum ld_formula_kind kind,
                                  struct ld_formula *const *operands, size_t count) {
    const void *list = ld_work_intern_list(work, operands, count, sizeof *operands);
    struct ld_formula *formula = intern(work, kind, list, count);
    if (formula->id == 0) {
        bool is_resolved = true;
        for (size_t i = 0; i < count; i++) {
            is_resolved &= operands[i]->resolved == operands[i];
        }
        introduce(work, formula, is_resolved);
        find_types(formula);
    }
    return formula->possible == 0             ? work->nothing
           : formula->certain == LD_ALL_TYPES ? work->anything
                                              : formula;
}

/* Opens operands of the same kind, and drops repeats and those that change nothing. The order
 * stays, since it is the order of keys. Each operand that is kept gets the mark. */
static ld_formula_array flatten(struct ld_schema_workspace *work, enum ld_formula_kind kind,
                                struct ld_formula *const *operands, size_t count, uint32_t mark) {
    ld_formula_array flat = {0};
    for (size_t i = 0; i < count; i++) {
        bool opens = operands[i]->kind == kind;
        struct ld_formula *const *inner = opens ? operands[i]->operands : &operands[i];
        size_t inner_count = opens ? operands[i]->count : 1;
        ld_work_charge(work, inner_count / 8);
        for (size_t j = 0; j < inner_count; j++) {
            bool is_neutral = kind == LD_FORMULA_ALL ? inner[j]->certain == LD_ALL_TYPES
                                                     : inner[j]->possible == 0;
            if (!is_neutral && inner[j]->mark != mark) {
                inner[j]->mark = mark;
                LD_WORK_PUSH(work, &flat, inner[j]);
            }
        }
    }
    return flat;
}

struct ld_formula *ld_formula_join(struct ld_schema_workspace *work, enum ld_formula_kind kind,
                                   struct ld_formula *const *operands, size_t count) {
    if (count == 0) {
        return kind == LD_FORMULA_ALL ? work->anything : work->nothing;
    }
    if (count == 1) {
        return operands[0]->certain == LD_ALL_TYPES ? work->anything : operands[0];
    }
    if (kind == LD_FORMULA_ONE) {
        return connect(work, kind, operands, count);
    }
    uint32_t mark = ++work->last_id;
    ld_formula_array flat = flatten(work, kind, operands, count, mark);
    for (size_t i = 0; i < flat.count; i++) {
        if (flat.items[i]->kind == LD_FORMULA_NOT && flat.items[i]->operands[0]->mark == mark) {
            return kind == LD_FORMULA_ALL ? work->nothing : work->anything;
        }
    }
    return flat.count == 1 ? flat.items[0] : connect(work, kind, flat.items, flat.count);
}

struct ld_formula *ld_formula_and(struct ld_schema_workspace *work, struct ld_formula *a,
                                  struct ld_formula *b) {
    if (ld_formula_implies(a, b)) {
        return a;
    }
    if (a == work->anything || b == work->nothing) {
        return b;
    }
    return ld_formula_join(work, LD_FORMULA_ALL, (struct ld_formula *[]){a, b}, 2);
}

struct ld_formula *ld_formula_or(struct ld_schema_workspace *work, struct ld_formula *a,
                                 struct ld_formula *b) {
    return ld_formula_join(work, LD_FORMULA_ANY, (struct ld_formula *[]){a, b}, 2);
}

struct ld_formula *ld_formula_not(struct ld_schema_workspace *work, struct ld_formula *formula) {
    return formula->kind == LD_FORMULA_NOT ? formula->operands[0]
                                           : connect(work, LD_FORMULA_NOT, &formula, 1);
}

/* Longer conjunctions are not searched, which keeps comparisons cheap. */
enum {
    MAX_SEARCHED = 32
};

static bool has_conjunct(const struct ld_formula *formula, const struct ld_formula *conjunct) {
    bool is_searched = formula->kind == LD_FORMULA_ALL && formula->count <= MAX_SEARCHED;
    for (uint32_t i = 0; is_searched && i < formula->count; i++) {
        if (formula->operands[i] == conjunct) {
            return true;
        }
    }
    return formula == conjunct || (formula->possible & ~conjunct->certain) == 0;
}

bool ld_formula_implies(const struct ld_formula *narrow, const struct ld_formula *wide) {
    if (has_conjunct(narrow, wide)) {
        return true;
    }
    bool implies = wide->kind == LD_FORMULA_ALL && wide->count <= MAX_SEARCHED;
    for (uint32_t i = 0; implies && i < wide->count; i++) {
        implies = has_conjunct(narrow, wide->operands[i]);
    }
    return implies;
}
