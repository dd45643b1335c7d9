/* Reductions and scans over a warp, and over the thread block of a row. Every thread must call
 * them, and every thread gets the result. Those of a row begin with a barrier. */
#pragma once

#include "sampling/cuda/kernels/keys.cuh"

constexpr uint32_t LANES = 32;
constexpr uint32_t ALL_LANES = UINT32_MAX;
constexpr uint32_t THREADS = LD_ROW_THREADS;
constexpr uint32_t WARPS = THREADS / LANES;

__device__ inline uint32_t lane_index() {
    return threadIdx.x % LANES;
}

__device__ inline uint32_t warp_index() {
    return threadIdx.x / LANES;
}

__device__ inline float warp_max(float value) {
    return unordered(__reduce_max_sync(ALL_LANES, ordered(value)));
}

__device__ inline Key warp_max(Key value) {
    uint32_t high = __reduce_max_sync(ALL_LANES, (uint32_t)(value >> 32));
    return (Key)high << 32 |
           __reduce_max_sync(ALL_LANES, value >> 32 == high ? (uint32_t)value : 0);
}

__device__ inline uint32_t warp_sum(uint32_t value) {
    return __reduce_add_sync(ALL_LANES, value);
}

template <class Number> __device__ inline Number warp_sum(Number value) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
}

/* Hands the value of warp i's last lane to lane i of every warp, and 0 to the other lanes. */
template <class Number> __device__ inline Number from_each_warp(Number value) {
    __shared__ Number values[WARPS];
    __syncthreads();
    if (lane_index() == LANES - 1) {
        values[warp_index()] = value;
    }
    __syncthreads();
    return lane_index() < WARPS ? values[lane_index()] : 0;
}

__device__ inline Key row_max(Key value) {
    return warp_max(from_each_warp(warp_max(value)));
}

template <class Number> __device__ inline Number row_sum(Number value) {
    return warp_sum(from_each_warp(warp_sum(value)));
}

/* The sum over the threads before this one. */
template <class Number> __device__ inline Number row_sum_before(Number value) {
    Number through = value;
#pragma unroll
    for (uint32_t distance = 1; distance < LANES; distance *= 2) {
        Number earlier = __shfl_up_sync(ALL_LANES, through, distance);
        through += lane_index() >= distance ? earlier : 0;
    }
    Number of_warp = from_each_warp(through);
    return warp_sum(lane_index() < warp_index() ? of_warp : 0) + through - value;
}
