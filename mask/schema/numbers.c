/* Without a step, an interval that is more than a point always has members, since multiples are
 * sparse and numbers are dense. With one, everything is counted in units of the step's last decimal
 * place. The bounds may be huge there, but only two things about them matter: how far apart they
 * are, and the remainders of the lower. Then the first few multiples are tried in turn. */
#include "mask/schema/numbers.h"

__extension__ typedef __int128 wide;

#define FACTOR_LIMIT UINT64_C(1000000000000000000)

/* Further apart than any search goes. */
#define FAR ((wide)1 << 100)

/* ---- Steps ---- */

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* n * 10^exponent is a multiple of the step just when the integer n is a multiple of the result,
 * which is 0 when it would reach FACTOR_LIMIT. */
static uint64_t modulus_at(struct ld_divisor step, int32_t exponent) {
    uint64_t modulus = step.factor;
    for (int32_t place = step.exponent; place > exponent; place--) {
        modulus *= 10;
        if (modulus >= FACTOR_LIMIT) {
            return 0;
        }
    }
    for (int32_t place = step.exponent; place < exponent; place++) {
        uint64_t shared = greatest_common_divisor(modulus, 10);
        if (shared == 1) {
            break;
        }
        modulus /= shared;
    }
    return modulus;
}

void ld_numbers_keep_within(struct ld_numbers *numbers, enum ld_bound_kind kind,
                            struct ld_decimal size) {
    numbers->low = ld_bound_higher(numbers->low, (struct ld_bound){kind, ld_decimal_negate(size)});
    numbers->high = ld_bound_lower(numbers->high, (struct ld_bound){kind, size});
}

bool ld_step_from_decimal(struct ld_decimal positive, struct ld_divisor *step) {
    if (positive.count > LD_STEP_MAX_DIGITS) {
        return false;
    }
    *step = (struct ld_divisor){.exponent = positive.exponent};
    for (uint32_t i = 0; i < positive.count; i++) {
        step->factor = step->factor * 10 + (uint64_t)(positive.digits[i] - '0');
    }
    return true;
}

bool ld_step_divides(struct ld_divisor divisor, struct ld_divisor multiple) {
    uint64_t modulus = modulus_at(divisor, multiple.exponent);
    return modulus != 0 && multiple.factor % modulus == 0;
}

bool ld_step_least_common_multiple(struct ld_divisor a, struct ld_divisor b,
                                   struct ld_divisor *multiple) {
    struct ld_divisor coarse = a.exponent > b.exponent ? a : b;
    uint64_t modulus = modulus_at(a.exponent > b.exponent ? b : a, coarse.exponent);
    wide factor = (wide)coarse.factor * (modulus / greatest_common_divisor(modulus, coarse.factor));
    for (; factor % 10 == 0; factor /= 10) {
        coarse.exponent++;
    }
    *multiple = (struct ld_divisor){(uint64_t)factor, coarse.exponent};
    return factor < FACTOR_LIMIT;
}

/* ---- Decimals in units of 10^unit, cut toward zero ---- */

static uint64_t remainder_of(struct ld_decimal value, int32_t unit, uint64_t modulus) {
    if (modulus == 1) {
        return 0;
    }
    uint64_t digits = 0; /* reduced only when one more would not fit */
    int32_t last = value.exponent > unit ? value.exponent : unit;
    for (int32_t i = 0; i < ld_decimal_magnitude(value) - last; i++) {
        digits = digits < FACTOR_LIMIT ? digits : digits % modulus;
        digits = digits * 10 + (value.digits[i] - '0');
    }
    wide rest = digits % modulus;
    wide power = 10;
    for (int32_t zeros = last - unit; zeros > 0; zeros /= 2) {
        rest = zeros % 2 == 1 ? rest * power % modulus : rest;
        power = power * power % modulus;
    }
    return (uint64_t)(value.negative ? (modulus - rest) % modulus : rest);
}

static int signed_digit(struct ld_decimal value, int32_t place) {
    return value.negative ? -ld_decimal_digit(value, place) : ld_decimal_digit(value, place);
}

/* high - low where high is the greater, or something past FAR. */
static wide distance(struct ld_decimal low, struct ld_decimal high, int32_t unit) {
    int32_t top = low.count == 0 ? unit : ld_decimal_magnitude(low);
    if (high.count != 0 && ld_decimal_magnitude(high) > top) {
        top = ld_decimal_magnitude(high);
    }
    wide difference = 0;
    for (int32_t place = top - 1; place >= unit && difference < FAR; place--) {
        difference = difference * 10 + signed_digit(high, place) - signed_digit(low, place);
    }
    return difference;
}

/* Whether the first whole unit that a lower bound admits is one more than the bound, once cut. */
static bool starts_above(struct ld_decimal value, enum ld_bound_kind kind, int32_t unit) {
    bool is_cut = value.count != 0 && value.exponent < unit;
    return is_cut ? !value.negative : kind == LD_BOUND_OPEN;
}

static bool is_multiple(struct ld_decimal value, struct ld_divisor step) {
    return value.count == 0 || (value.exponent >= step.exponent &&
                                remainder_of(value, step.exponent, step.factor) == 0);
}

/* ---- Bounds ---- */

static struct ld_bound stricter(struct ld_bound a, struct ld_bound b, int inward) {
    if (a.kind == LD_BOUND_NONE || b.kind == LD_BOUND_NONE) {
        return a.kind == LD_BOUND_NONE ? b : a;
    }
    int order = inward * ld_decimal_compare(a.value, b.value);
    return order > 0 || (order == 0 && a.kind == LD_BOUND_OPEN) ? a : b;
}

struct ld_bound ld_bound_higher(struct ld_bound a, struct ld_bound b) {
    return stricter(a, b, 1);
}

struct ld_bound ld_bound_lower(struct ld_bound a, struct ld_bound b) {
    return stricter(a, b, -1);
}

static bool admits(struct ld_bound bound, struct ld_decimal value, int inward) {
    if (bound.kind == LD_BOUND_NONE) {
        return true;
    }
    int order = inward * ld_decimal_compare(value, bound.value);
    return order > 0 || (order == 0 && bound.kind == LD_BOUND_CLOSED);
}

/* ---- Sets ---- */

bool ld_numbers_are_in_scale(const struct ld_numbers *numbers) {
    for (uint32_t i = 0; numbers->step.factor != 0 && i < numbers->avoided_count; i++) {
        if (modulus_at(numbers->avoided[i], numbers->step.exponent) == 0) {
            return false;
        }
    }
    return true;
}

bool ld_numbers_contain(const struct ld_numbers *numbers, struct ld_decimal value) {
    for (uint32_t i = 0; i < numbers->avoided_count; i++) {
        if (is_multiple(value, numbers->avoided[i])) {
            return false;
        }
    }
    return admits(numbers->low, value, 1) && admits(numbers->high, value, -1) &&
           (numbers->step.factor == 0 || is_multiple(value, numbers->step));
}

/* How many units of the step's last place lie from the bound up to the first multiple that is not
 * avoided; or more than `last`. No avoided step divides the step, so each rules out at most every
 * second multiple, and a few dozen tries find one. */
static wide first_multiple(const struct ld_numbers *numbers, struct ld_bound low, wide last) {
    int32_t unit = numbers->step.exponent;
    uint64_t factor = numbers->step.factor;
    uint64_t first = starts_above(low.value, low.kind, unit);
    first += (2 * factor - remainder_of(low.value, unit, factor) - first) % factor;
    uint64_t moduli[LD_MAX_AVOIDED_STEPS];
    uint64_t remainders[LD_MAX_AVOIDED_STEPS];
    for (uint32_t i = 0; i < numbers->avoided_count && first <= last; i++) {
        moduli[i] = modulus_at(numbers->avoided[i], unit);
        remainders[i] = remainder_of(low.value, unit, moduli[i]);
    }
    wide offset = first;
    for (uint32_t passed = 0; offset <= last && passed < numbers->avoided_count;) {
        bool is_avoided = (remainders[passed] + offset) % moduli[passed] == 0;
        offset += is_avoided ? factor : 0;
        passed = is_avoided ? 0 : passed + 1;
    }
    return offset;
}

static bool has_multiple(const struct ld_numbers *numbers, struct ld_bound low,
                         struct ld_bound high) {
    int32_t unit = numbers->step.exponent;
    wide last = distance(low.value, high.value, unit) -
                starts_above(ld_decimal_negate(high.value), high.kind, unit);
    return first_multiple(numbers, low, last) <= last;
}

int ld_next_multiple_digit(const struct ld_numbers *numbers, struct ld_decimal size,
                           int32_t place) {
    wide offset = first_multiple(numbers, (struct ld_bound){LD_BOUND_CLOSED, size}, FAR);
    for (int32_t unit = numbers->step.exponent; unit < place && offset > 0; unit++) {
        offset /= 10;
    }
    return numbers->step.exponent > place ? 0 : (int)(offset % 10);
}

bool ld_numbers_meet(const struct ld_numbers *numbers, struct ld_bound low, struct ld_bound high) {
    bool has_step = numbers->step.factor != 0;
    for (uint32_t i = 0; has_step && i < numbers->avoided_count; i++) {
        if (ld_step_divides(numbers->avoided[i], numbers->step)) {
            return false;
        }
    }
    low = ld_bound_higher(low, numbers->low);
    high = ld_bound_lower(high, numbers->high);
    if (low.kind == LD_BOUND_NONE || high.kind == LD_BOUND_NONE) {
        return true;
    }
    int order = ld_decimal_compare(low.value, high.value);
    if (order >= 0) {
        return order == 0 && low.kind == LD_BOUND_CLOSED && high.kind == LD_BOUND_CLOSED &&
               ld_numbers_contain(numbers, low.value);
    }
    return !has_step || has_multiple(numbers, low, high);
}

bool ld_numbers_are_point(const struct ld_numbers *numbers) {
    return numbers->low.kind == LD_BOUND_CLOSED && numbers->high.kind == LD_BOUND_CLOSED &&
           ld_decimal_compare(numbers->low.value, numbers->high.value) == 0;
}

bool ld_numbers_are_interval(const struct ld_numbers *numbers) {
    struct ld_divisor step = numbers->step;
    return numbers->avoided_count == 0 &&
           (step.factor == 0 || (step.factor == 1 && step.exponent == 0));
}

bool ld_numbers_are_integers(const struct ld_numbers *numbers) {
    return ld_numbers_are_point(numbers) ? ld_decimal_is_integer(numbers->low.value)
                                         : numbers->step.factor != 0 && numbers->step.exponent >= 0;
}
