/* The one pass over the whole row, spread over the whole GPU. It leaves each block's likeliest
 * token and its mass, from which the draw knows the few blocks that it has to read again. */
#pragma once

#include "sampling/cuda/kernels/slices.cuh"

constexpr int BLOCKS_A_WARP = LD_SUMMARY_BLOCKS / (LD_SUMMARY_THREADS / LANES);
constexpr float LOG2_E = (float)(1 / LD_LN_2);

/* fminf turns NaN into +inf, so the first bad logit comes out as the likeliest. */
__device__ inline ld_summary find_likeliest(Slice slice, uint32_t first_token) {
    float peak = -INFINITY;
#pragma unroll
    for (int i = 0; i < SLICE; i++) {
        peak = fmaxf(peak, fminf(slice.logits[i], INFINITY));
    }
    peak = warp_max(peak);
    uint32_t offset = LD_BLOCK;
#pragma unroll
    for (int i = SLICE - 1; i >= 0; i--) {
        offset = slice.logits[i] < peak ? offset : i;
    }
    return {peak, __reduce_min_sync(ALL_LANES, first_token + offset), 0};
}

__device__ inline float find_mass(Slice slice, float peak, float scale) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < SLICE; i++) {
        sum += fast_exp2((slice.logits[i] - peak) * scale);
    }
    return warp_sum(peak > -INFINITY ? sum : 0);
}

/* `FORMAT` is the job's. Fixing it leaves the compiler one way of unpacking. */
template <ld_format FORMAT> __device__ inline void summarise_blocks(const ld_job &job) {
    Source source = adjusted_source(job);
    source.format = FORMAT;
    ld_summary *summaries = job.summaries;
    ld_summary *raw_summaries = job.raw_summaries;
    float scale = job.summary_weighing.scale;
    bool altered = source.allowed != nullptr || source.patch_words != nullptr;
    uint32_t first = blockIdx.x * LD_SUMMARY_BLOCKS + warp_index() * BLOCKS_A_WARP;

    Fetched fetched[BLOCKS_A_WARP];
#pragma unroll
    for (int i = 0; i < BLOCKS_A_WARP; i++) {
        fetched[i] = fetch(source, first + i);
    }
#pragma unroll
    for (int i = 0; i < BLOCKS_A_WARP; i++) {
        bool writes = lane_index() == 0 && first + i < block_count(source);
        Slice slice = unpack(source, fetched[i]);
        ld_summary summary = {};
        if (raw_summaries != nullptr) {
            summary = find_likeliest(slice, fetched[i].first_token);
            summary.mass = find_mass(slice, summary.peak, LOG2_E);
            if (writes) {
                raw_summaries[first + i] = summary;
            }
        }
        bool is_new = raw_summaries == nullptr || altered;
        if (is_new) {
            slice = adjust(source, fetched[i], slice);
            summary = find_likeliest(slice, fetched[i].first_token);
        }
        if (scale != 0 && (is_new || scale != LOG2_E)) {
            summary.mass = find_mass(slice, summary.peak, scale);
        }
        if (writes) {
            summaries[first + i] = summary;
        }
    }
}
