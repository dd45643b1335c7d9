/* The mass that top-p cuts by, defined so that no order of summing changes it.
 *
 * Floating-point sums depend on their order, and a GPU cannot add in a CPU's. So a token's weight
 * is a fixed sequence of float32 operations, rounded to a whole number of units of 2^-42, and a
 * mass is the sum of those integers. With logits {0, -ln 2, -100} the weights are about 2^42, 2^41
 * and 0. */
#pragma once

#include <math.h>

#include "sampling/elementary.h"

/* The widest row's mass just fits in 64 bits. */
#define LD_UNIT_BITS 42
#define LD_UNITS_IN_ONE 0x1p42F

/* Adding this rounds to an integer, which is left in the low bits with a float's exponent bias. */
#define LD_ROUNDER (0x1.8p23F + 127)
/* For Horner's rule. It is within 1e-7 of 2^r from -1/2 to 1/2, and exact at 0. */
#define LD_EXP2_POLYNOMIAL                                                                         \
    { 0.00132647273F, 0.00967151299F, 0.0555073358F, 0.240222424F, 0.693147004F, 1 }
#define LD_EXP2_TERMS 6

/* Gives a logit x, no larger than `peak`, the weight 2^((x - peak) * scale). Weights stop at about
 * 2^-120, which vanishes in any sum that holds the peak's own weight of 1. */
struct ld_weighing {
    float peak;
    float scale;
    float lowest_offset; /* -120 / scale */
};

LD_INLINE struct ld_weighing ld_weighing_at(float peak, double temperature) {
    float scale = (float)(1 / (LD_LN_2 * temperature));
    struct ld_weighing weighing = {peak, scale, -120 / scale};
    return weighing;
}

/* 2^t is 2^n * 2^r, where n is the nearest integer. The vector kernels give the same bits. */
LD_INLINE float ld_weight(float logit, struct ld_weighing weighing) {
    const float polynomial[] = LD_EXP2_POLYNOMIAL;
    float offset = fmaxf(weighing.lowest_offset, logit - weighing.peak);
    float rounded = fmaf(offset, weighing.scale, LD_ROUNDER);
    float r = fmaf(offset, weighing.scale, LD_ROUNDER - rounded);
    float power = polynomial[0];
    for (int i = 1; i < LD_EXP2_TERMS; i++) {
        power = fmaf(power, r, polynomial[i]);
    }
    return power * ld_float_of(ld_float_bits(rounded) << 23);
}

LD_INLINE uint64_t ld_units(float weight) {
    return (uint64_t)llrintf(weight * LD_UNITS_IN_ONE);
}

/* Top-p keeps a token if the mass of those before it is below p times the whole, in float64. */
LD_INLINE double ld_mass(uint64_t units) {
    return (double)units / LD_UNITS_IN_ONE;
}
