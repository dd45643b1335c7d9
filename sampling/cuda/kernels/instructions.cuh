/* Instructions that CUDA C has no name for, each with a stand-in for emulation. */
#pragma once

__device__ inline void prefetch_to_l2([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/* Within two units in the last place. */
__device__ inline float fast_exp2(float exponent) {
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
    return exponent;
#else
    return exp2f(exponent);
#endif
}

/* NaN if either is. */
__device__ inline float max_or_nan(float one, float other) {
#ifdef __CUDA_ARCH__
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(one) : "f"(other));
    return one;
#else
    return one != one || one > other ? one : other;
#endif
}
