/* The one pass over the whole row, spread over the whole GPU. It leaves each block's likeliest
 * token and its mass, from which the draw knows the few blocks that it has to read again. */
#pragma once

#include "sampling/cuda/kernels/slices.cuh"

constexpr int BLOCKS_A_WARP = LD_SUMMARY_BLOCKS / (LD_SUMMARY_THREADS / LANES);
constexpr float LOG2_E = (float)(1 / LD_LN_2);

/* fminf turns NaN into +inf, so the first bad logit comes out as the likeliest. */
__device__ inline ld_block_summary find_likeliest(Slice slice, uint32_t first_token) {
    float peak = slice.logits[0];
#pragma unroll
    for (int i = 1; i < SLICE; i++) {
        peak = max_or_nan(peak, slice.logits[i]);
    }
    peak = warp_max(fminf(peak, INFINITY));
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

/* What a warp is to do. */
struct Span {
    Source source;
    ld_block_summary *summaries;
    ld_block_summary *raw_summaries; /* or NULL */
    float scale;                     /* of the masses, or 0 for none */
    uint32_t first_block;
};

template <bool IS_EASY>
__device__ inline void summarise_block(const Span &span, uint32_t block, const Fetched &fetched) {
    const Source &source = span.source;
    bool writes = lane_index() == 0 && (IS_EASY || block < block_count(source));
    Slice slice = unpack<IS_EASY>(source, fetched);
    ld_block_summary summary = {};
    if (span.raw_summaries != nullptr) {
        summary = find_likeliest(slice, fetched.first_token);
        summary.mass = find_mass(slice, summary.peak, LOG2_E);
        if (writes) {
            span.raw_summaries[block] = summary;
        }
    }
    bool is_new =
        span.raw_summaries == nullptr || source.allowed != nullptr || source.patch_words != nullptr;
    if (is_new) {
        slice = adjust(source, fetched, slice);
        summary = find_likeliest(slice, fetched.first_token);
    }
    if (span.scale != 0 && (is_new || span.scale != LOG2_E)) {
        summary.mass = find_mass(slice, summary.peak, span.scale);
    }
    if (writes) {
        span.summaries[block] = summary;
    }
}

/* `FORMAT` is the source's. Fixing it leaves the compiler one way of unpacking. */
template <ld_format FORMAT, bool IS_EASY> __device__ inline void summarise_span(Span span) {
    span.source.format = FORMAT;
    Fetched fetched[BLOCKS_A_WARP];
#pragma unroll
    for (int i = 0; i < BLOCKS_A_WARP; i++) {
        fetched[i] = fetch<IS_EASY>(span.source, span.first_block + i);
    }
#pragma unroll
    for (int i = 0; i < BLOCKS_A_WARP; i++) {
        summarise_block<IS_EASY>(span, span.first_block + i, fetched[i]);
    }
}

template <bool IS_EASY> __device__ inline void summarise_in_format(const Span &span) {
    if (span.source.format == LD_BF16) {
        summarise_span<LD_BF16, IS_EASY>(span);
    } else if (span.source.format == LD_F16) {
        summarise_span<LD_F16, IS_EASY>(span);
    } else {
        summarise_span<LD_F32, IS_EASY>(span);
    }
}

/* The job is read before any branch, so that its loads wait for memory together. The branches are
 * the same for the whole thread block, which lets the compiler see that no warp diverges. */
__device__ inline void summarise(const ld_job &job) {
    uint32_t first = blockIdx.x * LD_SUMMARY_BLOCKS;
    Span span = {adjusted_source(job), job.summaries, job.raw_summaries, job.summary_weighing.scale,
                 first + warp_index() * BLOCKS_A_WARP};
    bool has_work = span.summaries != nullptr && first < block_count(span.source);
    bool is_easy = are_easy(span.source, first, LD_SUMMARY_BLOCKS);
    if (has_work & is_easy) {
        summarise_in_format<true>(span);
    } else if (has_work) {
        summarise_in_format<false>(span);
    }
}
