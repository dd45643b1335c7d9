/* SplitMix64, so that one --seed gives one workload. */
#pragma once

#include <stdint.h>

static inline uint64_t ld_load_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static inline uint32_t ld_load_random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((ld_load_random(state) >> 32) * bound >> 32);
}

/* From -1 to 1. */
static inline float ld_load_random_signed(uint64_t *state) {
    return (float)(ld_load_random(state) >> 40) * 0x1p-23F - 1;
}
