/* The kernel sets. All of them give the same bits, which tests/sampling/golden_test.c pins;
 * `scripts/test arm` runs it under qemu. */
#pragma once

#include <stdbool.h>

enum ld_simd {
    LD_SIMD_SCALAR, /* any little-endian processor */
    LD_SIMD_AVX2,   /* needs AVX2, FMA and F16C */
    LD_SIMD_AVX512, /* needs AVX-512F */
    LD_SIMD_NEON,   /* any 64-bit Arm processor */
    LD_SIMD_COUNT,
};

/* Whether this build has the set and this processor runs it. */
bool ld_simd_supported(enum ld_simd simd);
enum ld_simd ld_simd_best(void);
/* "scalar", "avx2", "avx512" or "neon". */
const char *ld_simd_name(enum ld_simd simd);
