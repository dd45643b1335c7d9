/* Sets of numbers: an interval, thinned by what its members are and are not multiples of. Nothing
 * here rounds or allocates. */
#pragma once

#include "mask/schema/decimal.h"

#define LD_STEP_MAX_DIGITS 18
#define LD_MAX_AVOIDED_STEPS 6

enum ld_bound_kind {
    LD_BOUND_NONE,
    LD_BOUND_CLOSED,
    LD_BOUND_OPEN,
};

struct ld_bound {
    enum ld_bound_kind kind;
    struct ld_decimal value;
};

/* The positive number factor * 10^exponent, where the factor is no multiple of 10. */
struct ld_divisor {
    uint64_t factor;
    int32_t exponent;
};

/* The `format` of numbers whose reader checks their `multipleOf` in floating point. */
#define LD_DIVIDED_FORMAT "float-multiple"

#define LD_STEP_ONE ((struct ld_divisor){.factor = 1})

/* All zeros is every number. Integers have the step 1, and the other numbers avoid it. */
struct ld_numbers {
    struct ld_bound low;
    struct ld_bound high;
    struct ld_divisor step; /* every member is a multiple of it, unless its factor is 0 */
    uint32_t avoided_count;
    const struct ld_divisor *avoided; /* no member is a multiple of any */
    bool is_typed_integer;            /* and not whole by its step alone, as a float may be */
    bool is_divided; /* by the step, as doubles, when it is read (json/quotients.h) */
};

/* Whether each avoided step, counted in the last decimal place of the step, has at most
 * LD_STEP_MAX_DIGITS digits. The calls below need that. */
bool ld_numbers_are_in_scale(const struct ld_numbers *numbers);

bool ld_numbers_contain(const struct ld_numbers *numbers, struct ld_decimal value);

/* Whether some member lies between the two bounds. */
bool ld_numbers_meet(const struct ld_numbers *numbers, struct ld_bound low, struct ld_bound high);

/* Bounds aside, the digit at a place of the first member from `size` up, which has only zeros from
 * that place down. The set has a step, and some member. */
int ld_next_multiple_digit(const struct ld_numbers *numbers, struct ld_decimal size, int32_t place);

/* Whether `low` and `high` are one closed bound, so that there is at most one member. */
bool ld_numbers_are_point(const struct ld_numbers *numbers);

/* Whether the step, or being a point, makes every member an integer. */
bool ld_numbers_are_integers(const struct ld_numbers *numbers);

/* Whether the members are all the numbers, or all the integers, between the bounds. */
bool ld_numbers_are_interval(const struct ld_numbers *numbers);

/* The stricter of two lower bounds, and of two upper bounds. */
struct ld_bound ld_bound_higher(struct ld_bound a, struct ld_bound b);
struct ld_bound ld_bound_lower(struct ld_bound a, struct ld_bound b);

/* Cuts the set to the members of at most that size. */
void ld_numbers_keep_within(struct ld_numbers *numbers, enum ld_bound_kind kind,
                            struct ld_decimal size);

/* These two are false when the factor would have more than LD_STEP_MAX_DIGITS digits. */
bool ld_step_from_decimal(struct ld_decimal positive, struct ld_divisor *step);
bool ld_step_least_common_multiple(struct ld_divisor a, struct ld_divisor b,
                                   struct ld_divisor *multiple);

bool ld_step_divides(struct ld_divisor divisor, struct ld_divisor multiple);
