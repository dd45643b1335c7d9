/* The vector layer for any processor. The compiler turns its four lanes into whatever the baseline
 * instruction set has, which may be plain scalar code. */
#include <stdint.h>
#include <string.h>

#include "sampling/cpu/kernels/fused.h"
#include "sampling/number.h"

#define KERNELS ld_kernels_portable
#define LANES 4

typedef ld_four_floats floats;
typedef uint32_t words __attribute__((vector_size(16)));
typedef int32_t flags __attribute__((vector_size(16)));
typedef uint16_t halfwords __attribute__((vector_size(8)));

static inline floats fused(floats a, floats b, floats c) {
    return ld_fused(a, b, c);
}

static inline floats choose(flags set, floats a, floats b) {
    return (floats)((set & (flags)a) | (~set & (flags)b));
}

static inline floats larger(floats a, floats b) {
    return choose(a > b, a, b);
}

static inline flags at_least(floats a, floats b) {
    return a >= b;
}

static inline flags unordered(floats a, floats b) {
    return ~((a >= b) | (a < b));
}

static inline flags flags_of(uint32_t bits, uint32_t first) {
    const words lane_bits = (words){1, 2, 4, 8} << first;
    return (lane_bits & bits) == lane_bits;
}

static inline uint32_t bits_of(flags set) {
    return (uint32_t)((set[0] & 1) | (set[1] & 2) | (set[2] & 4) | (set[3] & 8));
}

static inline float largest(floats a) {
    floats two = larger(a, (floats){a[2], a[3], a[2], a[3]});
    return two[0] > two[1] ? two[0] : two[1];
}

static inline float total(floats a) {
    return (a[0] + a[2]) + (a[1] + a[3]);
}

static inline words load_halves(const void *at) {
    halfwords halves;
    memcpy(&halves, at, sizeof halves);
    return __builtin_convertvector(halves, words);
}

/* The three cases of ld_f16_value, side by side. */
static inline floats load_f16(const void *at) {
    words halves = load_halves(at);
    flags magnitude = (flags)(halves & 0x7FFF);
    floats normal = (floats)((magnitude << 13) + LD_F16_REBIAS);
    floats special = (floats)((magnitude << 13) + 2 * LD_F16_REBIAS);
    floats subnormal = __builtin_convertvector(magnitude, floats) * 0x1p-24F;
    floats value =
        choose(magnitude < 0x400, subnormal, choose(magnitude < 0x7C00, normal, special));
    return (floats)((words)value | (halves & 0x8000) << 16);
}

static inline floats load_bf16(const void *at) {
    return (floats)(load_halves(at) << 16);
}

#include "sampling/cpu/kernels/template.h"
