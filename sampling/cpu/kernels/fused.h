/* A fused multiply-add on four lanes for any processor. Where there is no such instruction, the C
 * library's fmaf takes tens of nanoseconds a lane. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "sampling/number.h"

typedef float ld_four_floats __attribute__((vector_size(16)));

#if defined(FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)

static inline ld_four_floats ld_fused(ld_four_floats a, ld_four_floats b, ld_four_floats c) {
    return (ld_four_floats){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                            fmaf(a[3], b[3], c[3])};
}

#else

/* Moves a sum that was rounded one step back toward the truth, off the midpoint that it is on. */
static inline double ld_off_midpoint(double product, double addend) {
    double sum = product + addend;
    double part = sum - product;
    double error = (product - (sum - part)) + (addend - part); /* Knuth's TwoSum */
    if (!(error < 0 || error > 0) || (ld_double_bits(sum) & 1) != 0) {
        return sum;
    }
    return ld_double_of(ld_double_bits(sum) + ((error > 0) == (sum > 0) ? 1 : UINT64_MAX));
}

/* The product is exact in float64. Rounding the sum to float64 and then to float32 is wrong only if
 * the first rounding lands midway between two floats. That test misses subnormal results, which the
 * kernels reach only with an addend of 0, where nothing is rounded twice. */
static inline ld_four_floats ld_fused(ld_four_floats a, ld_four_floats b, ld_four_floats c) {
    typedef double doubles __attribute__((vector_size(32)));
    typedef uint64_t longs __attribute__((vector_size(32)));
    typedef uint32_t words __attribute__((vector_size(16)));
    typedef uint64_t pairs __attribute__((vector_size(16)));
    doubles products = __builtin_convertvector(a, doubles) * __builtin_convertvector(b, doubles);
    doubles sums = products + __builtin_convertvector(c, doubles);
    words dropped = __builtin_convertvector((longs)sums, words) << 3;
    pairs midway = (pairs)(dropped == 1U << 31);
    if (__builtin_expect((midway[0] | midway[1]) != 0, 0)) {
        return (ld_four_floats){(float)ld_off_midpoint((double)a[0] * b[0], c[0]),
                                (float)ld_off_midpoint((double)a[1] * b[1], c[1]),
                                (float)ld_off_midpoint((double)a[2] * b[2], c[2]),
                                (float)ld_off_midpoint((double)a[3] * b[3], c[3])};
    }
    return __builtin_convertvector(sums, ld_four_floats);
}

#endif
