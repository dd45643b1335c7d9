/* The vector layer for AVX-512F. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS ld_kernels_avx512
#define LANES 16

typedef __m512 floats;
typedef uint32_t words __attribute__((vector_size(64)));
typedef __mmask16 flags;

static inline floats fused(floats a, floats b, floats c) {
    return _mm512_fmadd_ps(a, b, c);
}

static inline floats larger(floats a, floats b) {
    return _mm512_max_ps(a, b);
}

static inline flags at_least(floats a, floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

static inline flags unordered(floats a, floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q);
}

static inline flags flags_of(uint32_t bits, uint32_t first) {
    return (flags)(bits >> first);
}

static inline uint32_t bits_of(flags set) {
    return set;
}

static inline floats choose(flags set, floats a, floats b) {
    return _mm512_mask_blend_ps(set, b, a);
}

static inline float largest(floats a) {
    return _mm512_reduce_max_ps(a);
}

static inline float total(floats a) {
    __m256 eight = _mm512_castps512_ps256(a) + (__m256)_mm512_extractf64x4_pd((__m512d)a, 1);
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

static inline floats load_f16(const void *at) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(at));
}

static inline floats load_bf16(const void *at) {
    return (floats)((words)_mm512_cvtepu16_epi32(_mm256_loadu_si256(at)) << 16);
}

#include "sampling/cpu/kernels/template.h"
