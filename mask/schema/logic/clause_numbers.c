/* The algebra of clauses of numbers, whose sets are interned. */
#include "mask/schema/logic/union.h"

static const struct ld_bound no_bound = {.kind = LD_BOUND_NONE};

/* Interns the digits, and gives two words that stand for the bound. */
static void describe_bound(struct ld_schema_workspace *work, struct ld_bound *bound,
                           uint64_t words[2]) {
    struct ld_decimal *value = &bound->value;
    value->digits = ld_work_intern_list(work, value->digits, value->count, 1);
    words[0] = (uintptr_t)value->digits;
    words[1] = (uint64_t)(uint32_t)value->exponent << 32 | bound->kind << 1 | value->negative;
}

static const struct ld_numbers *intern(struct ld_schema_workspace *work,
                                       struct ld_numbers numbers) {
    struct number_record {
        uint64_t key[6 + 2 * LD_MAX_AVOIDED_STEPS];
        struct ld_numbers numbers;
        struct ld_divisor avoided[LD_MAX_AVOIDED_STEPS];
    };
    uint64_t key[6 + 2 * LD_MAX_AVOIDED_STEPS] = {
        numbers.step.factor * 4 + numbers.is_typed_integer * UINT64_C(2) + numbers.is_divided,
        numbers.step.exponent};
    describe_bound(work, &numbers.low, &key[2]);
    describe_bound(work, &numbers.high, &key[4]);
    for (uint32_t i = 0; i < numbers.avoided_count; i++) {
        key[6 + 2 * i] = numbers.avoided[i].factor;
        key[7 + 2 * i] = (uint64_t)numbers.avoided[i].exponent;
    }
    struct number_record *record =
        ld_work_intern(work, LD_RECORD_NUMBERS, key, sizeof key, sizeof *record);
    for (uint32_t i = 0; i < numbers.avoided_count; i++) {
        record->avoided[i] = numbers.avoided[i];
    }
    numbers.avoided = record->avoided;
    record->numbers = numbers;
    return &record->numbers;
}

static bool tidy(struct ld_schema_workspace *work, struct ld_clause *plan) {
    struct ld_numbers numbers = *plan->numbers;
    if (!ld_numbers_meet(&numbers, no_bound, no_bound)) {
        return false;
    }
    if (ld_numbers_are_point(&numbers)) {
        numbers = (struct ld_numbers){.low = numbers.low, .high = numbers.high};
    }
    plan->numbers = intern(work, numbers);
    return true;
}

const struct ld_clause *ld_clause_of_numbers(struct ld_schema_workspace *work,
                                             struct ld_numbers numbers) {
    struct ld_clause plan = *work->whole[LD_JSON_NUMBER];
    plan.numbers = &numbers;
    return ld_clause_make(work, &plan);
}

/* Whether no multiple of the step is in the set, because of a step that it avoids. */
static bool avoids(const struct ld_numbers *numbers, struct ld_divisor step) {
    for (uint32_t i = 0; i < numbers->avoided_count; i++) {
        if (ld_step_divides(numbers->avoided[i], step)) {
            return true;
        }
    }
    return false;
}

/* A set with room for the steps that it avoids. */
struct number_product {
    struct ld_numbers numbers;
    struct ld_divisor avoided[LD_MAX_AVOIDED_STEPS];
};

/* False when the steps are too many or too fine. */
static bool multiply(const struct ld_numbers *a, const struct ld_numbers *b,
                     struct number_product *product) {
    struct ld_numbers *both = &product->numbers;
    *both = (struct ld_numbers){.low = ld_bound_higher(a->low, b->low),
                                .high = ld_bound_lower(a->high, b->high),
                                .step = a->step.factor != 0 ? a->step : b->step,
                                .avoided = product->avoided,
                                .is_typed_integer = a->is_typed_integer || b->is_typed_integer,
                                .is_divided = a->is_divided || b->is_divided};
    if (a->step.factor != 0 && b->step.factor != 0 &&
        !ld_step_least_common_multiple(a->step, b->step, &both->step)) {
        return false;
    }
    for (uint32_t i = 0; i < a->avoided_count + b->avoided_count; i++) {
        struct ld_divisor step =
            i < a->avoided_count ? a->avoided[i] : b->avoided[i - a->avoided_count];
        if (avoids(both, step)) {
            continue;
        }
        if (both->avoided_count == LD_MAX_AVOIDED_STEPS) {
            return false;
        }
        product->avoided[both->avoided_count++] = step;
    }
    return ld_numbers_are_in_scale(both);
}

static bool narrow(struct ld_schema_workspace *work, struct ld_clause *plan,
                   const struct ld_clause *b) {
    struct number_product product;
    if (!multiply(plan->numbers, b->numbers, &product)) {
        ld_work_fail(work, LD_UNSUPPORTED, work->origin,
                     "one number may avoid the multiples of at most %d others, and the values of "
                     "its multipleOf must combine within %d digits",
                     LD_MAX_AVOIDED_STEPS, LD_STEP_MAX_DIGITS);
    }
    if (!ld_numbers_meet(&product.numbers, no_bound, no_bound)) {
        return false;
    }
    plan->numbers = intern(work, product.numbers);
    return true;
}

static struct ld_bound other_side(struct ld_bound bound) {
    bound.kind = bound.kind == LD_BOUND_OPEN ? LD_BOUND_CLOSED : LD_BOUND_OPEN;
    return bound;
}

static void add_part(struct ld_schema_workspace *work, const struct ld_clause *a,
                     struct ld_numbers part, struct ld_union *sum) {
    ld_union_add(work, sum, ld_clause_intersect(work, a, ld_clause_of_numbers(work, part)));
}

int ld_compare_points(const void *a, const void *b) {
    return ld_decimal_compare((*(const struct ld_clause *const *)a)->numbers->low.value,
                              (*(const struct ld_clause *const *)b)->numbers->low.value);
}

void ld_clause_puncture(struct ld_schema_workspace *work, const struct ld_clause *numbers,
                        struct ld_clauses points, struct ld_union *difference) {
    struct ld_bound low = no_bound;
    ld_work_charge(work, points.count);
    for (size_t i = 0; i < points.count; i++) {
        struct ld_bound hole = {LD_BOUND_OPEN, points.items[i]->numbers->low.value};
        if (ld_numbers_contain(numbers->numbers, hole.value)) {
            add_part(work, numbers, (struct ld_numbers){.low = low, .high = hole}, difference);
            low = hole;
        }
    }
    add_part(work, numbers, (struct ld_numbers){.low = low}, difference);
}

/* The sets in formulas avoid no steps. */
static void violate(struct ld_schema_workspace *work, const struct ld_clause *a,
                    const struct ld_clause *b, struct ld_union *difference) {
    const struct ld_numbers *rules = b->numbers;
    if (rules->low.kind != LD_BOUND_NONE) {
        add_part(work, a, (struct ld_numbers){.high = other_side(rules->low)}, difference);
    }
    if (rules->high.kind != LD_BOUND_NONE) {
        add_part(work, a, (struct ld_numbers){.low = other_side(rules->high)}, difference);
    }
    if (rules->step.factor != 0) {
        add_part(work, a, (struct ld_numbers){.avoided = &rules->step, .avoided_count = 1},
                 difference);
    }
}

static bool disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                     const struct ld_clause *b) {
    (void)work;
    struct number_product product;
    return multiply(a->numbers, b->numbers, &product) &&
           !ld_numbers_meet(&product.numbers, no_bound, no_bound);
}

static bool covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                   const struct ld_clause *narrow_clause) {
    const struct ld_numbers *outer = wide->numbers;
    const struct ld_numbers *inner = narrow_clause->numbers;
    ld_work_charge(work, 1);
    if ((outer->is_divided && !inner->is_divided) ||
        (outer->is_typed_integer && ld_clause_is_float(narrow_clause))) {
        return false;
    }
    if (ld_numbers_are_point(inner)) {
        return ld_numbers_contain(outer, inner->low.value);
    }
    for (uint32_t i = 0; i < outer->avoided_count; i++) {
        if (!avoids(inner, outer->avoided[i])) {
            return false;
        }
    }
    return (outer->step.factor == 0 ||
            (inner->step.factor != 0 && ld_step_divides(outer->step, inner->step))) &&
           (outer->low.kind == LD_BOUND_NONE ||
            !ld_numbers_meet(inner, no_bound, other_side(outer->low))) &&
           (outer->high.kind == LD_BOUND_NONE ||
            !ld_numbers_meet(inner, other_side(outer->high), no_bound));
}

const struct ld_algebra ld_number_algebra = {tidy, narrow, violate, disjoint, covers};
