/* A token and its logit as one integer, so that likelier means larger and ties go to the lower id.
 * Every cut is then a floor: it keeps the keys from some key up. */
#pragma once

#include "sampling/cuda/job.h"

typedef unsigned long long Key;

constexpr int TOKEN_BITS = 21;
constexpr uint32_t LAST_TOKEN = LD_MAX_WIDTH - 1;
static_assert(LD_MAX_WIDTH == 1U << TOKEN_BITS, "a key must have room for any token");

/* That of -FLT_MAX and the last token. Only keys of -inf lie below it. */
constexpr Key LOWEST_KEY = (Key)0x00800000 << TOKEN_BITS;

/* Adding 0 turns -0 into 0. */
__device__ inline uint32_t ordered(float value) {
    uint32_t bits = ld_float_bits(value + 0.0F);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

__device__ inline float unordered(uint32_t order) {
    return ld_float_of(order >> 31 ? order ^ 1U << 31 : ~order);
}

__device__ inline Key key_of(float logit, uint32_t token) {
    return (Key)ordered(logit) << TOKEN_BITS | (LAST_TOKEN - token);
}

/* The floor that keeps all tokens at that logit or above. */
__device__ inline Key floor_at(float logit) {
    return key_of(logit, LAST_TOKEN);
}

__device__ inline float logit_of(Key key) {
    return unordered((uint32_t)(key >> TOKEN_BITS));
}

__device__ inline uint32_t token_of(Key key) {
    return LAST_TOKEN - (uint32_t)(key & LAST_TOKEN);
}
