/* The logarithm and the exponential, to within a few units in the last place. The C library's
 * differ in their last bits between versions and processors; these do not. */
#pragma once

#include "sampling/number.h"

#define LD_LN_2 0.6931471805599453
#define LD_FRACTION_BITS 52
#define LD_EXPONENT_BIAS 1023
#define LD_SQRT_HALF 0.7071067811865476

/* ln 2 in two parts. The first is short enough that its product with an exponent is exact. */
#define LD_LN_2_HIGH 0x1.62e42feep-1
#define LD_LN_2_LOW 0x1.a39ef35793c76p-33

/* `x` is positive and finite.
 * With x = m * 2^e and m near 1, ln m = 2 atanh s = 2 (s + s^3/3 + ...) for s = (m-1) / (m+1). */
LD_INLINE double ld_log(double x) {
    const double series[] = {2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13,
                             2.0 / 11, 2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3};
    int exponent = -LD_EXPONENT_BIAS;
    if (x < DBL_MIN) {
        x *= 0x1p64;
        exponent -= 64;
    }
    /* The offset carries into the exponent for fractions from the square root of 2 up. */
    uint64_t offset = ld_double_bits(1) - ld_double_bits(LD_SQRT_HALF);
    uint64_t biased = (ld_double_bits(x) + offset) >> LD_FRACTION_BITS;
    double m = ld_double_of(ld_double_bits(x) - (biased << LD_FRACTION_BITS) + ld_double_bits(1));
    exponent += (int)biased;

    double s = (m - 1) / (m + 1);
    double tail = 0;
    for (size_t i = 0; i < sizeof series / sizeof *series; i++) {
        tail = (tail + series[i]) * (s * s);
    }
    return exponent * LD_LN_2_HIGH + (2 * s + (s * tail + exponent * LD_LN_2_LOW));
}

/* `x` is at most 0. Below -700 the result is 0.
 * With x = n ln 2 + r and r small, e^x is 2^n times the Taylor series of e^r. */
LD_INLINE double ld_exp(double x) {
    const double reciprocals[] = {1.0 / 13, 1.0 / 12, 1.0 / 11, 1.0 / 10, 1.0 / 9, 1.0 / 8, 1.0 / 7,
                                  1.0 / 6,  1.0 / 5,  1.0 / 4,  1.0 / 3,  1.0 / 2, 1.0};
    if (x < -700) {
        return 0;
    }
    int n = (int)(x / LD_LN_2 - 0.5);
    double r = (x - n * LD_LN_2_HIGH) - n * LD_LN_2_LOW;
    double sum = 1;
    for (size_t i = 0; i < sizeof reciprocals / sizeof *reciprocals; i++) {
        sum = 1 + sum * (r * reciprocals[i]);
    }
    return sum * ld_double_of((uint64_t)(n + LD_EXPONENT_BIAS) << LD_FRACTION_BITS);
}
