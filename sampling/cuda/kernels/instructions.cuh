/* Instructions that CUDA C has no name for, each with a stand-in for emulation. */
#pragma once

__device__ inline void prefetch_to_l2([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/* From Hopper on, the next kernel may start once all of this one's thread blocks have, which hides
 * its launch. It must then wait before it reads what this one writes. */
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void wait_for_last_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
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
