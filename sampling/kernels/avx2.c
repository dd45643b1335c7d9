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

static inline flags flags_of(uint32_t bits) {
    const words lane_bits = {1, 2, 4, 8, 16, 32, 64, 128};
    return (lane_bits & bits) == lane_bits;
}

static inline uint32_t count_of(flags set) {
    return (uint32_t)__builtin_popcount((unsigned)_mm256_movemask_ps((floats)set));
}

static inline floats choose(flags set, floats a, floats b) {
    return (floats)((set & (flags)a) | (~set & (flags)b));
}

/* For each byte, the numbers of its set bits, one to a hexadecimal digit from the lowest up. Each
 * level of the macros decides one more bit, from bit 7 down, and pushes its number if it is set. */
#define ORDERS_0(order) (order), (order) << 4 | 0
#define ORDERS_1(order) ORDERS_0(order), ORDERS_0((order) << 4 | 1)
#define ORDERS_2(order) ORDERS_1(order), ORDERS_1((order) << 4 | 2)
#define ORDERS_3(order) ORDERS_2(order), ORDERS_2((order) << 4 | 3)
#define ORDERS_4(order) ORDERS_3(order), ORDERS_3((order) << 4 | 4)
#define ORDERS_5(order) ORDERS_4(order), ORDERS_4((order) << 4 | 5)
#define ORDERS_6(order) ORDERS_5(order), ORDERS_5((order) << 4 | 6)
static const uint32_t orders[256] = {ORDERS_6(0U), ORDERS_6(7U)};

static inline words pack(flags set, words a) {
    const words digits = {0, 4, 8, 12, 16, 20, 24, 28};
    words order = orders[_mm256_movemask_ps((floats)set)] >> digits;
    return (words)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)order);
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

#include "sampling/kernels/template.h"
