/* A formula is applied to a sketch, as a restriction, and not expanded alone and intersected later.
 * So each part is judged knowing what came before it: the branches of a oneOf that overlap in
 * general are often disjoint among the objects that the rest of the schema allows.
 *
 * Negation is pushed down to the sketches that the document states, which are subtracted. A oneOf
 * is the union of its branches, each less those others that it cannot be proved disjoint from. */
#include "mask/schema/logic/expand.h"

static struct ld_sketches only(const struct ld_sketch *sketch) {
    return (struct ld_sketches){&sketch->itself, 1};
}

static struct ld_sketches restrict_each(struct ld_workspace *work, struct ld_sketches sketches,
                                        struct ld_formula *formula, bool holds) {
    if (sketches.count == 1) {
        return ld_restrict(work, sketches.items[0], formula, holds);
    }
    const struct ld_json *outer = work->origin;
    work->origin = formula->kind == LD_FORMULA_SKETCHES ? outer : formula->origin;
    struct ld_union sum = {0};
    for (size_t i = 0; i < sketches.count; i++) {
        ld_union_add_all(work, &sum, ld_restrict(work, sketches.items[i], formula, holds));
    }
    work->origin = outer;
    return ld_union_finish(work, &sum);
}

static bool is_point(const struct ld_sketch *sketch) {
    return sketch->type == LD_JSON_NUMBER && ld_sketch_is_listed(sketch);
}

static bool lists_point(const struct ld_formula *formula, const struct ld_sketch *point) {
    return bsearch(&point, formula->sketches, formula->point_count, sizeof point,
                   ld_compare_points) != NULL;
}

static struct ld_sketches intersect_stated(struct ld_workspace *work,
                                           const struct ld_sketch *sketch,
                                           const struct ld_formula *formula) {
    if (is_point(sketch) && lists_point(formula, sketch)) {
        return only(sketch);
    }
    bool skips_points = sketch->type != LD_JSON_NUMBER || is_point(sketch);
    struct ld_union sum = {0};
    for (uint32_t i = skips_points ? formula->point_count : 0; i < formula->count; i++) {
        if (formula->sketches[i]->type == sketch->type) {
            ld_union_add(work, &sum, ld_sketch_intersect(work, sketch, formula->sketches[i]));
        }
    }
    return ld_union_finish(work, &sum);
}

static struct ld_sketches subtract_points(struct ld_workspace *work, const struct ld_sketch *sketch,
                                          const struct ld_formula *formula) {
    if (sketch->type != LD_JSON_NUMBER || formula->point_count == 0) {
        return only(sketch);
    }
    if (is_point(sketch)) {
        return lists_point(formula, sketch) ? (struct ld_sketches){0} : only(sketch);
    }
    struct ld_union difference = {0};
    ld_sketch_puncture(work, sketch, (struct ld_sketches){formula->sketches, formula->point_count},
                       &difference);
    return ld_union_finish(work, &difference);
}

static struct ld_sketches subtract_stated(struct ld_workspace *work, const struct ld_sketch *sketch,
                                          const struct ld_formula *formula) {
    struct ld_sketches left = subtract_points(work, sketch, formula);
    for (uint32_t i = formula->point_count; i < formula->count && left.count > 0; i++) {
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

/* The sketch of the type, if the formula states just one. */
static const struct ld_sketch *sole_sketch(const struct ld_formula *formula,
                                           enum ld_json_type type) {
    if (formula->kind != LD_FORMULA_SKETCHES || formula->count > LD_JSON_TYPES) {
        return NULL;
    }
    const struct ld_sketch *sole = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < formula->count; i++) {
        sole = formula->sketches[i]->type == type ? formula->sketches[i] : sole;
        count += formula->sketches[i]->type == type;
    }
    return count == 1 ? sole : NULL;
}

/* By halves, so that a long allOf does not copy the keys that it has so far at every step. */
static const struct ld_sketch *
intersect_all(struct ld_workspace *work, const struct ld_sketch *const *sketches, size_t count) {
    if (count == 1) {
        return sketches[0];
    }
    size_t half = (count + 1) / 2;
    const struct ld_sketch *a = intersect_all(work, sketches, half);
    const struct ld_sketch *b =
        a == NULL ? NULL : intersect_all(work, sketches + half, count - half);
    return b == NULL ? NULL : ld_sketch_intersect(work, a, b);
}

/* Operands that do not branch go first, since they can only make the branching less. */
static struct ld_sketches restrict_by_every(struct ld_workspace *work,
                                            const struct ld_sketch *sketch,
                                            const struct ld_formula *formula, bool holds) {
    ld_sketch_array plain = {0};
    ld_formula_array branching = {0};
    LD_WORK_PUSH(work, &plain, sketch);
    for (uint32_t i = 0; i < formula->count; i++) {
        const struct ld_sketch *sole =
            holds ? sole_sketch(formula->operands[i], sketch->type) : NULL;
        if (sole != NULL) {
            LD_WORK_PUSH(work, &plain, sole);
        } else {
            LD_WORK_PUSH(work, &branching, formula->operands[i]);
        }
    }
    sketch = intersect_all(work, plain.items, plain.count);
    struct ld_sketches left = sketch == NULL ? (struct ld_sketches){0} : only(sketch);
    for (size_t i = 0; i < branching.count && left.count > 0; i++) {
        left = restrict_each(work, left, branching.items[i], holds);
    }
    return left;
}

static struct ld_sketches restrict_by_some(struct ld_workspace *work,
                                           const struct ld_sketch *sketch,
                                           const struct ld_formula *formula, bool holds) {
    struct ld_union sum = {0};
    for (uint32_t i = 0; i < formula->count; i++) {
        ld_union_add_all(work, &sum, ld_restrict(work, sketch, formula->operands[i], holds));
    }
    return ld_union_finish(work, &sum);
}

/* The sketches of all branches of a oneOf, each owned by the index of its branch. */
struct contest {
    const struct ld_formula *formula;
    LD_ARRAY(struct ld_tagged) parts;
    size_t untagged;
    const struct ld_tagged **last_rival_of; /* by branch */
};

/* The other branches that a part may overlap. Those with a tag are between `start` and `end`. */
static ld_formula_array find_rivals(struct ld_workspace *work, struct contest *contest,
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
            !ld_sketches_are_disjoint(work, own->sketch, other->sketch)) {
            contest->last_rival_of[other->owner] = own;
            LD_WORK_PUSH(work, &rivals, contest->formula->operands[other->owner]);
        }
    }
    return rivals;
}

/* Adds the values of the part that are in no rival, or else those that are in some. */
static void settle(struct ld_workspace *work, const struct ld_sketch *part, ld_formula_array rivals,
                   bool alone, struct ld_union *sum) {
    struct ld_sketches left = only(part);
    for (size_t i = 0; i < rivals.count; i++) {
        if (alone) {
            left = restrict_each(work, left, rivals.items[i], false);
        } else {
            ld_union_add_all(work, sum, ld_restrict(work, part, rivals.items[i], true));
        }
    }
    ld_union_add_all(work, sum, alone ? left : (struct ld_sketches){0});
}

/* A oneOf fails where no branch holds, or two do. */
static struct ld_sketches restrict_by_exactly_one(struct ld_workspace *work,
                                                  const struct ld_sketch *sketch,
                                                  const struct ld_formula *formula, bool holds) {
    struct contest contest = {.formula = formula};
    for (uint32_t i = 0; i < formula->count; i++) {
        struct ld_sketches branch = ld_restrict(work, sketch, formula->operands[i], true);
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
        ld_union_add_all(work, &sum, restrict_by_every(work, sketch, formula, false));
    }
    for (size_t start = 0, end; start < count; start = end) {
        end = ld_tag_end(parts, count, start);
        bool has_tag = parts[start].tag != 0;
        for (size_t i = start; i < end; i++) {
            ld_formula_array rivals = find_rivals(work, &contest, &parts[i], has_tag ? start : end,
                                                  has_tag ? end : count, !holds);
            settle(work, parts[i].sketch, rivals, holds, &sum);
        }
    }
    return ld_union_finish(work, &sum);
}

/* `propertyNames` is a class of the keys that it allows, and one of those that it does not. */
static struct ld_sketches restrict_by_names(struct ld_workspace *work,
                                            const struct ld_sketch *sketch,
                                            struct ld_formula *names, bool holds) {
    struct ld_sketches strings =
        ld_restrict(work, work->whole[LD_JSON_STRING], ld_formula_resolve(work, names), true);
    ld_term keys = LD_TERM_EMPTY;
    for (size_t i = 0; i < strings.count; i++) {
        if (strings.items[i]->doubt != NULL) {
            return only(ld_sketch_doubt(work, sketch, strings.items[i]->doubt));
        }
        keys = ld_term_or(work->pool, keys, ld_sketch_exact_term(work, strings.items[i]));
    }
    struct ld_sketch plan = *work->whole[LD_JSON_OBJECT];
    ld_sketch_divide_keys(work, &plan, keys, work->nothing);
    return ld_restrict(work, sketch, ld_formula_of(work, only(ld_sketch_make(work, &plan))), holds);
}

static struct ld_sketches restrict_anew(struct ld_workspace *work, const struct ld_sketch *sketch,
                                        const struct ld_formula *formula, bool holds) {
    switch (formula->kind) {
    case LD_FORMULA_SKETCHES:
        return subtract_stated(work, sketch, formula);
    case LD_FORMULA_NOT:
        return ld_restrict(work, sketch, formula->operands[0], !holds);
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

struct ld_sketches ld_restrict(struct ld_workspace *work, const struct ld_sketch *sketch,
                               struct ld_formula *formula, bool holds) {
    ld_work_charge(work, 1);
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
