#include "mask/json/rounding.h"

#include <float.h>
#include <stdio.h>

enum {
    MOST_TRIED_MULTIPLES = 32
};

uint64_t ld_mantissa_unit(uint32_t digit_count) {
    uint64_t unit = 1;
    for (; digit_count < LD_DOUBLE_DIGITS; digit_count++) {
        unit *= 10;
    }
    return unit;
}

static struct ld_decimal decimal_of(bool negative, uint64_t mantissa, int32_t magnitude,
                                    uint8_t digits[LD_DOUBLE_DIGITS]) {
    for (size_t i = LD_DOUBLE_DIGITS; i-- > 0; mantissa /= 10) {
        digits[i] = (uint8_t)('0' + mantissa % 10);
    }
    return ld_decimal_make(negative, (struct ld_bytes){digits, LD_DOUBLE_DIGITS},
                           magnitude - LD_DOUBLE_DIGITS);
}

bool ld_rounds_to_multiple(const struct ld_number_rules *rules, uint64_t mantissa,
                           int32_t magnitude, struct ld_meter *meter) {
    if (magnitude <= DBL_DIG || !ld_meter_work(meter, 4 + (uint64_t)magnitude / 8)) {
        return true;
    }
    uint8_t digits[LD_DOUBLE_DIGITS];
    char exact[DBL_MAX_10_EXP + 2];
    snprintf(exact, sizeof exact, "%.0f",
             ld_decimal_size(decimal_of(false, mantissa, magnitude, digits)));
    struct ld_numbers multiples = rules->members;
    multiples.low = multiples.high = (struct ld_bound){.kind = LD_BOUND_NONE};
    return ld_numbers_contain(&multiples, ld_decimal_make(false, ld_bytes_of(exact), 0));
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

/* No member of that sign and magnitude has a smaller one. */
static uint64_t least_mantissa(const struct ld_numbers *numbers, bool negative, int32_t magnitude) {
    struct ld_decimal near = negative ? numbers->high.value : numbers->low.value;
    uint64_t mantissa = 0;
    for (int32_t i = 1; i <= LD_DOUBLE_DIGITS && near.negative == negative; i++) {
        mantissa = mantissa * 10 + (uint64_t)ld_decimal_digit(near, magnitude - i);
    }
    return mantissa;
}

bool ld_some_round_to_multiple(const struct ld_number_rules *rules, struct ld_mantissas mantissas,
                               int32_t magnitude, struct ld_meter *meter) {
    uint64_t stride = stride_of(rules->floats.step, magnitude);
    uint64_t least = least_mantissa(&rules->floats, mantissas.negative, magnitude);
    least = least > mantissas.first ? least : mantissas.first;
    uint64_t mantissa = (least + stride - 1) / stride * stride;
    for (int i = 0; i < MOST_TRIED_MULTIPLES && mantissa < mantissas.end; i++, mantissa += stride) {
        uint8_t digits[LD_DOUBLE_DIGITS];
        if (!ld_meter_work(meter, 1) ||
            (ld_numbers_contain(&rules->floats,
                                decimal_of(mantissas.negative, mantissa, magnitude, digits)) &&
             ld_rounds_to_multiple(rules, mantissa, magnitude, meter))) {
            return true;
        }
    }
    return false;
}
