/* Floating-point numbers by their bits. */
#pragma once

#include <assert.h>
#include <float.h>
#include <stdint.h>
#include <string.h>

static_assert(FLT_EVAL_METHOD == 0, "excess precision would change results");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "rows are read as they lie in memory");

/* For arithmetic that every back end must do alike, and so compiles from one source. */
#ifdef __CUDACC__
#define LD_INLINE static inline __host__ __device__
#else
#define LD_INLINE static inline
#endif

/* The difference between the exponent biases of f32 and f16, in place. */
#define LD_F16_REBIAS ((127 - 15) << 23)

LD_INLINE uint32_t ld_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LD_INLINE float ld_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LD_INLINE uint64_t ld_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LD_INLINE double ld_double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LD_INLINE float ld_bf16_value(uint16_t half) {
    return ld_float_of((uint32_t)half << 16);
}

LD_INLINE float ld_f16_value(uint16_t half) {
    uint32_t magnitude = half & 0x7FFFU;
    uint32_t sign = (half & 0x8000U) << 16;
    if (magnitude < 0x400) {
        return ld_float_of(sign | ld_float_bits((float)magnitude * 0x1p-24F));
    }
    return ld_float_of(sign | ((magnitude << 13) + (magnitude < 0x7C00 ? 1 : 2) * LD_F16_REBIAS));
}

/* Numbers the floats in order, so that neighbours differ by 1. Both zeros are 0. */
LD_INLINE int64_t ld_ordinal(float value) {
    uint32_t bits = ld_float_bits(value);
    return bits >> 31 ? -(int64_t)(bits & INT32_MAX) : bits;
}

LD_INLINE float ld_float_at(int64_t ordinal) {
    return ld_float_of(ordinal < 0 ? (uint32_t)-ordinal | 1U << 31 : (uint32_t)ordinal);
}

LD_INLINE float ld_float_after(float value) {
    return ld_float_at(ld_ordinal(value) + 1);
}

/* The nearest finite float. NaN gives the lowest. */
LD_INLINE float ld_saturate(double value) {
    value = value > -FLT_MAX ? value : -FLT_MAX;
    return (float)(value < FLT_MAX ? value : FLT_MAX);
}

/* The lowest finite float that is not below `value`. */
LD_INLINE float ld_round_up(double value) {
    float nearest = ld_saturate(value);
    return nearest < value ? ld_float_after(nearest) : nearest;
}
