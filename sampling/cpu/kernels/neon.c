/* The vector layer for NEON, which every 64-bit Arm processor has. */
#include <arm_neon.h>
#include <stdint.h>

#define KERNELS ld_kernels_neon
#define LANES 4

typedef float32x4_t floats;
typedef uint32x4_t words;
typedef uint32x4_t flags;

static const words lane_bits = {1, 2, 4, 8};

static inline floats fused(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}

static inline floats larger(floats a, floats b) {
    return vmaxq_f32(a, b);
}

static inline flags at_least(floats a, floats b) {
    return vcgeq_f32(a, b);
}

static inline flags unordered(floats a, floats b) {
    floats either = vmaxq_f32(a, b);
    return ~vceqq_f32(either, either);
}

static inline flags flags_of(uint32_t bits, uint32_t first) {
    return vtstq_u32(vdupq_n_u32(bits), lane_bits << first);
}

static inline uint32_t bits_of(flags set) {
    return vaddvq_u32(set & lane_bits);
}

static inline floats choose(flags set, floats a, floats b) {
    return vbslq_f32(set, a, b);
}

static inline float largest(floats a) {
    return vmaxvq_f32(a);
}

static inline float total(floats a) {
    return vaddv_f32(vget_low_f32(a) + vget_high_f32(a));
}

static inline floats load_f16(const void *at) {
    return vcvt_f32_f16((float16x4_t)vld1_u8(at));
}

static inline floats load_bf16(const void *at) {
    return (floats)vshll_n_u16((uint16x4_t)vld1_u8(at), 16);
}

#include "sampling/cpu/kernels/template.h"
