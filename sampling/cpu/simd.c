#include "sampling/cpu/simd.h"

#include "sampling/cpu/kernels/kernels.h"

#ifdef __x86_64__
#include <cpuid.h>

/* F16C is asked of CPUID itself, since Clang's __builtin_cpu_supports does not know it. */
static bool has_avx2_set(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
}
#endif

const struct ld_kernels *ld_kernels_for(enum ld_simd simd) {
    switch (simd) {
    case LD_SIMD_SCALAR:
        return &ld_kernels_portable;
#ifdef __x86_64__
    case LD_SIMD_AVX2:
        return has_avx2_set() ? &ld_kernels_avx2 : NULL;
    case LD_SIMD_AVX512:
        return __builtin_cpu_supports("avx512f") ? &ld_kernels_avx512 : NULL;
#endif
#ifdef __aarch64__
    case LD_SIMD_NEON:
        return &ld_kernels_neon;
#endif
    default:
        return NULL;
    }
}

bool ld_simd_supported(enum ld_simd simd) {
    return ld_kernels_for(simd) != NULL;
}

enum ld_simd ld_simd_best(void) {
    enum ld_simd simd = LD_SIMD_COUNT - 1;
    while (!ld_simd_supported(simd)) {
        simd--;
    }
    return simd;
}

const char *ld_simd_name(enum ld_simd simd) {
    static const char *const names[LD_SIMD_COUNT] = {
        [LD_SIMD_SCALAR] = "scalar",
        [LD_SIMD_AVX2] = "avx2",
        [LD_SIMD_AVX512] = "avx512",
        [LD_SIMD_NEON] = "neon",
    };
    return names[simd];
}
