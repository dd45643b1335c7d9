#include "mask/json/rounding.h"

#include <float.h>
#include <math.h>

enum {
    MOST_TRIED_MULTIPLES = 32,
    MOST_ERROR = 5,
};

uint64_t ld_mantissa_unit(uint32_t digit_count) {
    return ld_power_of_10(digit_count < LD_DOUBLE_DIGITS ? LD_DOUBLE_DIGITS - digit_count : 0);
}

static struct ld_decimal decimal_of(bool negative, struct ld_scaled number,
                                    uint8_t digits[LD_DOUBLE_DIGITS]) {
    for (size_t i = LD_DOUBLE_DIGITS; i-- > 0; number.mantissa /= 10) {
        digits[i] = (uint8_t)('0' + number.mantissa % 10);
    }
    return ld_decimal_make(negative, (struct ld_bytes){digits, LD_DOUBLE_DIGITS},
                           number.magnitude - LD_DOUBLE_DIGITS);
}

/* The step without its factors of 2. It must divide the significand of a multiple. */
static uint64_t odd_part_of(struct ld_divisor step) {
    if (step.factor == 0 || step.exponent < 0) {
        return 1;
    }
    uint64_t odd = step.factor >> __builtin_ctzll(step.factor);
    for (int32_t i = 0; i < step.exponent; i++) {
        odd *= 5;
    }
    return odd;
}

static double scale_of(int32_t magnitude) {
    return pow(10, magnitude - LD_DOUBLE_DIGITS);
}

/* A quick test, on a product that is within MOST_ERROR doubles of the nearest one. */
static bool may_round_to_multiple(uint64_t mantissa, double scale, uint64_t odd_part) {
    const uint64_t least = UINT64_C(1) << (DBL_MANT_DIG - 1);
    union {
        double value;
        uint64_t bits;
    } product = {(double)mantissa * scale};
    uint64_t fraction = (product.bits + MOST_ERROR) % least;
    bool is_near_power_of_2 = fraction <= 2 * (uint64_t)MOST_ERROR;
    return is_near_power_of_2 || (least + fraction) % odd_part <= 2 * (uint64_t)MOST_ERROR;
}

/* Whether an integer is a multiple of the step, by their factors of 2, of 5 and the others. */
static bool divides(struct ld_divisor step, double integer) {
    int twos;
    uint64_t significand = (uint64_t)ldexp(frexp(integer, &twos), DBL_MANT_DIG);
    twos += __builtin_ctzll(significand) - DBL_MANT_DIG - __builtin_ctzll(step.factor);
    uint64_t others = step.factor >> __builtin_ctzll(step.factor);
    int32_t fives = 0;
    for (; others % 5 == 0; others /= 5) {
        fives--;
    }
    for (; significand % 5 == 0; significand /= 5) {
        fives++;
    }
    return twos >= step.exponent && fives >= step.exponent && significand % others == 0;
}

static bool keeps_to_steps(const struct ld_number_rules *rules, struct ld_scaled member,
                           struct ld_meter *meter) {
    uint8_t digits[LD_DOUBLE_DIGITS];
    double nearest = ld_decimal_size(decimal_of(false, member, digits));
    const struct ld_numbers *members = &rules->members;
    bool keeps = members->step.factor == 0 || divides(members->step, nearest);
    for (uint32_t i = 0; i < members->avoided_count && keeps; i++) {
        keeps = !divides(members->avoided[i], nearest);
    }
    return !ld_meter_work(meter, 8) || keeps;
}

bool ld_rounds_to_multiple(const struct ld_number_rules *rules, struct ld_scaled member,
                           struct ld_meter *meter) {
    return member.magnitude <= LD_SURE_DIGITS ||
           ((member.magnitude < LD_HUGE_MAGNITUDE ||
             may_round_to_multiple(member.mantissa, scale_of(member.magnitude),
                                   odd_part_of(rules->members.step))) &&
            keeps_to_steps(rules, member, meter));
}

/* How far apart the mantissas of a step's multiples are. The step is below 10^16. */
static uint64_t stride_of(struct ld_divisor step, int32_t magnitude) {
    uint64_t stride = step.factor == 0 ? 1 : step.factor;
    int32_t zeros = magnitude - LD_DOUBLE_DIGITS - step.exponent;
    for (; zeros < 0; zeros++) {
        stride *= 10;
    }
    for (; zeros > 0 && (stride % 2 == 0 || stride % 5 == 0); zeros--) {
        stride /= stride % 2 == 0 ? 2 : 5;
    }
    return stride;
}

/* The first digits of a bound. */
static struct ld_scaled scaled_of(struct ld_decimal bound) {
    struct ld_scaled number = {.magnitude = ld_decimal_magnitude(bound)};
    for (int32_t i = 1; i <= LD_DOUBLE_DIGITS; i++) {
        number.mantissa =
            number.mantissa * 10 + (uint64_t)ld_decimal_digit(bound, number.magnitude - i);
    }
    return number;
}

struct ld_scaled ld_find_rounded_multiple(const struct ld_number_rules *rules, bool negative,
                                          uint64_t first, uint64_t end, struct ld_meter *meter) {
    const struct ld_numbers *floats = &rules->floats;
    struct ld_decimal near = negative ? floats->high.value : floats->low.value;
    struct ld_decimal far = negative ? floats->low.value : floats->high.value;
    struct ld_scaled least = near.negative == negative ? scaled_of(near) : (struct ld_scaled){0};
    int32_t most = far.negative == negative ? ld_decimal_magnitude(far) : 0;
    uint64_t odd_part = odd_part_of(floats->step);
    struct ld_scaled next = {.magnitude = least.magnitude > LD_HUGE_MAGNITUDE ? least.magnitude
                                                                              : LD_HUGE_MAGNITUDE};
    for (; next.magnitude <= most && ld_meter_work(meter, 1); next.magnitude++) {
        uint64_t stride = stride_of(floats->step, next.magnitude);
        uint64_t from =
            next.magnitude == least.magnitude && least.mantissa > first ? least.mantissa : first;
        next.mantissa = (from + stride - 1) / stride * stride;
        double scale = next.mantissa < end ? scale_of(next.magnitude) : 0;
        for (int i = 0; i < MOST_TRIED_MULTIPLES && next.mantissa < end;
             i++, next.mantissa += stride) {
            uint8_t digits[LD_DOUBLE_DIGITS];
            if (may_round_to_multiple(next.mantissa, scale, odd_part) && ld_meter_work(meter, 4) &&
                ld_numbers_contain(floats, decimal_of(negative, next, digits)) &&
                keeps_to_steps(rules, next, meter)) {
                return next;
            }
        }
    }
    return (struct ld_scaled){0};
}
