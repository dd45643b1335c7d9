/* The vector layer for AVX2 with FMA and F16C. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS ld_kernels_avx2
#define LANES 8

typedef __m256 floats;
typedef uint32_t words __attribute__((vector_size(32)));
typedef int32_t flags __attribute__((vector_size(32)));

static inline floats fused(floats a, floats b, floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

static inline floats larger(floats a, floats b) {
    return _mm256_max_ps(a, b);
}

static inline flags at_least(floats a, floats b) {
    return a >= b;
}

static inline flags unordered(floats a, floats b) {
    return (flags)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}

static inline flags flags_of(uint32_t bits, uint32_t first) {
    const words lane_bits = (words){1, 2, 4, 8, 16, 32, 64, 128} << first;
    return (lane_bits & bits) == lane_bits;
}

static inline uint32_t bits_of(flags set) {
    return (uint32_t)_mm256_movemask_ps((floats)set);
}

static inline floats choose(flags set, floats a, floats b) {
    return (floats)((set & (flags)a) | (~set & (flags)b));
}

static inline float largest(floats a) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_max_ss(two, _mm_movehdup_ps(two))[0];
}

static inline float total(floats a) {
    __m128 four = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

static inline floats load_f16(const void *at) {
    return _mm256_cvtph_ps(_mm_loadu_si128(at));
}

static inline floats load_bf16(const void *at) {
    return (floats)((words)_mm256_cvtepu16_epi32(_mm_loadu_si128(at)) << 16);
}

#include "sampling/cpu/kernels/template.h"
