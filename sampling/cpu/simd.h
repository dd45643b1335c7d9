/* The kernel sets. All of them give the same bits. */
#pragma once

#include <stdbool.h>

enum ld_simd {
    LD_SIMD_SCALAR,
    LD_SIMD_AVX2,
    LD_SIMD_AVX512,
    LD_SIMD_NEON,
    LD_SIMD_COUNT,
};

/* Whether this build has the set and this processor runs it. */
bool ld_simd_supported(enum ld_simd simd);
enum ld_simd ld_simd_best(void);
/* "scalar", "avx2", "avx512" or "neon". */
const char *ld_simd_name(enum ld_simd simd);
