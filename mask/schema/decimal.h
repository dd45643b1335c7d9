/* Decimal numbers without rounding. */
#pragma once

#include "base/bytes.h"

/* The most that an exponent may be, either way, as it is written. */
#define LD_DECIMAL_MAX_EXPONENT 1000000

/* The value is digits * 10^exponent. The digits are borrowed ASCII, and neither the first nor the
 * last is '0'. All zeros is 0, which has no digits and no sign. */
struct ld_decimal {
    const uint8_t *digits;
    uint32_t count;
    int32_t exponent;
    bool negative;
};

/* The value digits * 10^exponent, where the ASCII digits may start or end with zeros. */
struct ld_decimal ld_decimal_make(bool negative, struct ld_bytes digits, int32_t exponent);

/* Reads a well-formed JSON number, keeping its digits in `storage`, which is as long as the text.
 * False when the exponent, or the length of the text, is past LD_DECIMAL_MAX_EXPONENT. */
bool ld_decimal_parse(struct ld_bytes text, uint8_t *storage, struct ld_decimal *decimal);

/* Negative, zero or positive, as a is less than, equal to or more than b. */
int ld_decimal_compare(struct ld_decimal a, struct ld_decimal b);

/* The double that is nearest to its size. */
double ld_decimal_size(struct ld_decimal decimal);

static inline bool ld_decimal_is_integer(struct ld_decimal decimal) {
    return decimal.exponent >= 0;
}

/* The size of a number that is not 0 is at least 10^(magnitude - 1), and below 10^magnitude. */
static inline int32_t ld_decimal_magnitude(struct ld_decimal decimal) {
    return (int32_t)decimal.count + decimal.exponent;
}

/* The digit that stands for 10^place. */
static inline int ld_decimal_digit(struct ld_decimal decimal, int32_t place) {
    bool written = place >= decimal.exponent && place < ld_decimal_magnitude(decimal);
    return written ? decimal.digits[ld_decimal_magnitude(decimal) - 1 - place] - '0' : 0;
}

static inline struct ld_decimal ld_decimal_negate(struct ld_decimal decimal) {
    decimal.negative = !decimal.negative && decimal.count != 0;
    return decimal;
}
