/* A shape keeps its items unique by itself where it is known how many values are left: strings,
 * integers and constants. Other items are compared as they are read. */
#include <inttypes.h>
#include <stdio.h>

#include "mask/schema/finish/finish.h"

enum {
    /* The widest range of multiples that is turned into constants. */
    MAX_SPAN = 1024,
    /* Each constant is a state of its own for every item, while numerals share their digits. */
    MOST_CONSTANTS = 32,
};

/* Cuts toward zero. False without a bound, or with a huge one. */
static bool whole_part(struct ld_bound bound, int64_t *whole) {
    int32_t size = ld_decimal_magnitude(bound.value);
    if (bound.kind == LD_BOUND_NONE || size > LD_STEP_MAX_DIGITS) {
        return false;
    }
    *whole = 0;
    for (int32_t place = size; place-- > 0;) {
        *whole = *whole * 10 + ld_decimal_digit(bound.value, place);
    }
    *whole = bound.value.negative ? -*whole : *whole;
    return true;
}

/* False unless the numbers are integers that are few enough to list. */
static bool find_span(const struct ld_numbers *numbers, int64_t *first, int64_t *last) {
    return ld_numbers_are_integers(numbers) && whole_part(numbers->low, first) &&
           whole_part(numbers->high, last) && *last - *first <= MAX_SPAN;
}

static bool list_integers(struct ld_schema_workspace *work, const struct ld_numbers *numbers,
                          struct ld_union *sum) {
    int64_t first;
    int64_t last;
    if (!find_span(numbers, &first, &last)) {
        return false;
    }
    for (int64_t integer = first; integer <= last; integer++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, integer < 0 ? -integer : integer);
        struct ld_bound point = {LD_BOUND_CLOSED,
                                 ld_decimal_make(integer < 0, ld_bytes_of(digits), 0)};
        if (ld_numbers_contain(numbers, point.value)) {
            ld_union_add(
                work, sum,
                ld_clause_of_numbers(work, (struct ld_numbers){.low = point, .high = point}));
        }
    }
    return true;
}

/* The numerals of all the numbers, or LD_TERM_EMPTY when they are a few constants and need none.
 * False when some have no numerals. */
static bool find_numerals(struct ld_schema_workspace *work, struct ld_clauses scalars,
                          ld_term *term) {
    bool has_interval = false;
    bool has_fraction = false;
    size_t count = 0;
    for (size_t i = 0; i < scalars.count; i++) {
        const struct ld_clause *item = scalars.items[i];
        if (item->type == LD_JSON_NUMBER) {
            has_interval |= !ld_clause_is_listed(item);
            has_fraction |= !ld_numbers_are_integers(item->numbers);
            count++;
        }
    }
    bool wanted = has_interval || (count > MOST_CONSTANTS && !has_fraction);
    LD_ARRAY(ld_term) parts = {0};
    for (size_t i = 0; i < scalars.count && wanted; i++) {
        if (scalars.items[i]->type == LD_JSON_NUMBER) {
            if (!ld_numerals_of(work, scalars.items[i]->numbers, term)) {
                *term = LD_TERM_EMPTY;
                return !has_interval;
            }
            LD_WORK_PUSH(work, &parts, *term);
        }
    }
    *term = wanted ? ld_term_or_all(work->pool, parts.items, parts.count) : LD_TERM_EMPTY;
    return true;
}

ld_term ld_unique_numerals(struct ld_schema_workspace *work, const struct ld_clause *arrays) {
    ld_term numerals = LD_TERM_EMPTY;
    find_numerals(work, ld_formula_expand(work, arrays->rest), &numerals);
    return numerals;
}

static bool has_values(struct ld_schema_workspace *work, struct ld_clauses scalars,
                       ld_term numerals, uint32_t wanted) {
    uint64_t count = ld_term_count(work->pool, numerals, wanted);
    ld_term strings = LD_TERM_EMPTY;
    for (size_t i = 0; i < scalars.count; i++) {
        if (scalars.items[i]->type == LD_JSON_STRING) {
            strings = ld_term_or(work->pool, strings, ld_clause_exact_term(work, scalars.items[i]));
        } else {
            count += scalars.items[i]->type != LD_JSON_NUMBER || numerals == LD_TERM_EMPTY;
        }
    }
    return count + ld_term_count(work->pool, strings, wanted) >= wanted;
}

static const struct ld_clause *with_refusal(struct ld_schema_workspace *work,
                                            const struct ld_clause *arrays, const char *reason) {
    return ld_clause_with_refusal(work, arrays, ld_refusal_new(work, arrays->unique, reason));
}

static bool has_gaps(const struct ld_clause *item) {
    return item->type == LD_JSON_NUMBER && !ld_numbers_are_interval(item->numbers);
}

bool ld_unique_is_compared(struct ld_schema_workspace *work, const struct ld_clause *arrays) {
    if (arrays->prefix.count + arrays->witnesses.count > 0) {
        return true;
    }
    struct ld_clauses items = ld_formula_expand(work, arrays->rest);
    bool has_interval = false;
    bool has_fraction = false;
    for (size_t i = 0; i < items.count; i++) {
        const struct ld_clause *item = items.items[i];
        int64_t first;
        int64_t last;
        if (item->type == LD_JSON_ARRAY || item->type == LD_JSON_OBJECT ||
            (has_gaps(item) && !find_span(item->numbers, &first, &last))) {
            return true;
        }
        has_interval |= item->type == LD_JSON_NUMBER && !ld_clause_is_listed(item);
        has_fraction |= item->type == LD_JSON_NUMBER && !ld_numbers_are_integers(item->numbers);
    }
    return has_interval && has_fraction;
}

const struct ld_clause *ld_unique_place(struct ld_schema_workspace *work,
                                        const struct ld_clause *arrays) {
    if (ld_unique_is_compared(work, arrays)) {
        return arrays;
    }
    struct ld_clauses items = ld_formula_expand(work, arrays->rest);
    struct ld_union sum = {0};
    for (size_t i = 0; i < items.count; i++) {
        const struct ld_clause *item = items.items[i];
        if (item->refusal != NULL) {
            return ld_clause_with_refusal(work, arrays, item->refusal);
        }
        if (!has_gaps(item) || !list_integers(work, item->numbers, &sum)) {
            ld_union_add(work, &sum, item);
        }
    }
    items = ld_union_finish(work, &sum);
    ld_term numerals;
    if (!find_numerals(work, items, &numerals)) {
        return with_refusal(
            work, arrays,
            "its numbers may have bounds of up to 350 digits, and a multipleOf only if "
            "they are integers whose bounds are at most 1024 apart");
    }
    struct ld_clause plan = *arrays;
    plan.rest = ld_formula_of(work, items);
    return arrays->min <= 1 || has_values(work, items, numerals, arrays->min)
               ? ld_clause_make(work, &plan)
               : NULL;
}
