/* What CUDA C gives a kernel, for a C++ compiler. It takes the place of the one header of the
 * toolkit that the kernels include. */
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "sampling/number.h"
#include "tests/cuda/double/threads.h"

#define __device__
#define __global__
#define __shared__ static
#define __noinline__ static
#define __launch_bounds__(...)

using std::max;
using std::min;

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

/* A GPU faults on a misaligned load. */
template <class T> T __ldg(const T *at) {
    if (reinterpret_cast<uintptr_t>(at) % sizeof(T) != 0) {
        kernel_fault("a misaligned load");
    }
    T value;
    memcpy(&value, at, sizeof value);
    return value;
}

inline uint16_t __ushort_as_half(uint16_t bits) {
    return bits;
}

inline float __half2float(uint16_t half) {
    return ld_f16_value(half);
}

/* As coarse as the GPU's may be, so that nothing comes to rely on its last bits. */
inline float rough_logf(float value) {
    return logf(value) + (ld_float_bits(value) % 2 == 0 ? 0x1p-22F : -0x1p-22F);
}
#define __logf rough_logf

inline int __popc(uint32_t bits) {
    return __builtin_popcount(bits);
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline int __clzll(long long bits) {
    return bits == 0 ? 64 : __builtin_clzll(bits);
}

inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> shift % 32);
}

/* Threads take turns only where they meet, so these need no lock. */
template <class T> T atomicAdd(T *at, T value) {
    return (*at += value) - value;
}

inline void atomicOr(uint32_t *at, uint32_t value) {
    *at |= value;
}

inline uint32_t atomicMax(uint32_t *at, uint32_t value) {
    uint32_t old = *at;
    *at = max(old, value);
    return old;
}

/* Each place that waits has a line of its own, so threads that have parted ways are noticed. */
#define __syncthreads() static_cast<void>(meet_block(false, __LINE__))
#define __syncthreads_count(vote) meet_block(vote, __LINE__)
#define __ballot_sync(lanes, vote) meet_warp(vote, __LINE__).ballot
#define __reduce_add_sync(lanes, value) meet_warp(value, __LINE__).sum
#define __reduce_max_sync(lanes, value) meet_warp(value, __LINE__).highest
#define __reduce_min_sync(lanes, value) meet_warp(value, __LINE__).lowest
#define __shfl_sync(lanes, value, lane) shuffle(value, lane, __LINE__)
#define __shfl_xor_sync(lanes, value, bits) shuffle(value, threadIdx.x % 32 ^ (bits), __LINE__)
#define __shfl_up_sync(lanes, value, distance)                                                     \
    shuffle(value, threadIdx.x % 32 - (threadIdx.x % 32 >= (distance) ? (distance) : 0), __LINE__)

template <class T> T shuffle(T value, uint32_t lane, int line) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, &meet_warp(bits, line).values[lane], sizeof value);
    return value;
}
