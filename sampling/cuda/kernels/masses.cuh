/* Masses and counts of a view's tokens. */
#pragma once

#include "sampling/cuda/kernels/view.cuh"

typedef unsigned long long Units;

/* Ten times what fast_mass can differ by from mass_from, as a share of it. */
constexpr double FAST_MASS_MARGIN = 3e-5;

/* At an infinite temperature every token weighs 1, so a mass is a count. */
__device__ inline ld_weighing counting() {
    return {FLT_MAX, 0, 0};
}

__device__ inline ld_weighing from_peak(ld_weighing weighing) {
    return {view_peak(), weighing.scale, weighing.lowest_offset};
}

__device__ inline Units units_of(Key key, ld_weighing weighing) {
    return ld_units(ld_weight(logit_of(key), weighing));
}

/* As mass.h defines it. */
__device__ __noinline__ double mass_from(Key floor, ld_weighing weighing) {
    Units units = 0;
    each_from(floor, [&](Key key) { units += units_of(key, weighing); });
    return ld_mass(row_sum(units));
}

/* A floor that parts no tie needs no second look at what passes the sieve. */
__device__ __noinline__ uint32_t count_from(Key floor) {
    if (floor > view.top) {
        return 0;
    }
    if (is_shortlisted(floor) || token_of(floor) != LAST_TOKEN) {
        return (uint32_t)mass_from(floor, counting());
    }
    uint32_t count = 0;
    sift_row(floor, [&](Sifted sifted) { count += __popc(sifted.passed); });
    return row_sum(count);
}

/* Of all that the summaries count, whose masses were taken at this scale. It reads no logit. */
__device__ inline float fast_mass(float scale) {
    float mass = 0;
    for (uint32_t block = threadIdx.x; block < block_count(view.source); block += THREADS) {
        ld_block_summary summary = view.summaries[block];
        mass += summary.mass * fast_exp2((summary.peak - view_peak()) * scale);
    }
    return row_sum(mass);
}
