/* Weighted selection: the key at which the mass, summed from the likeliest token down, reaches a
 * target. With weights 4, 3, 2, 1 and a target of 8, it is the third. Top-p is this, and so is
 * top-k, with every token weighing 1.
 *
 * Nothing is sorted. On a shortlist, each token sums those before it. Otherwise it is a radix
 * select: a histogram of mass over a range of keys shows which bin holds the answer, and that bin
 * is the next range. Masses are integers, so the order of the atomic additions changes nothing. */
#pragma once

#include "sampling/cuda/kernels/masses.cuh"

constexpr int BIN_BITS = 9;
static_assert(THREADS == 1U << BIN_BITS && SHORTLIST >= THREADS, "each thread has a bin");

/* Of the shortlist's tokens, or of the bins. */
__shared__ Units own_units[SHORTLIST];

__device__ inline bool crosses(Units before, Units own, double target) {
    return ld_mass(before) < target && ld_mass(before + own) >= target;
}

__device__ inline Key select_shortlisted(Key floor, ld_weighing weighing, double target) {
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < shortlist.count; i += THREADS) {
        own_units[i] = units_of(shortlist.keys[i], weighing);
    }
    __syncthreads();
    Key selected = floor;
    for (uint32_t i = threadIdx.x; i < shortlist.count; i += THREADS) {
        Key key = shortlist.keys[i];
        Units before = 0;
        for (uint32_t other = 0; other < shortlist.count; other++) {
            before += shortlist.keys[other] > key ? own_units[other] : 0;
        }
        selected = crosses(before, own_units[i], target) ? max(key, floor) : selected;
    }
    return row_max(selected);
}

/* Bin 0 holds the highest keys. Most of a row falls in a few bins, so each thread adds up a run of
 * tokens of one bin before it contends for it. */
__device__ inline void fill_bins(Key low, Key high, int shift, ld_weighing weighing) {
    __syncthreads();
    own_units[threadIdx.x] = 0;
    __syncthreads();
    uint32_t bin = 0;
    Units run = 0;
    auto end_run = [&] {
        if (run != 0) {
            atomicAdd(&own_units[bin], run);
        }
        run = 0;
    };
    each_in_row(low, [&](Key key) {
        if (key > high) {
            return;
        }
        if ((high - key) >> shift != bin) {
            end_run();
            bin = (uint32_t)((high - key) >> shift);
        }
        run += units_of(key, weighing);
    });
    end_run();
    __syncthreads();
}

__device__ inline Key select_by_radix(Key floor, ld_weighing weighing, double target) {
    Key low = floor;
    Key high = view.top;
    Units above = 0;
    while (low < high) {
        int shift = max(64 - __clzll((long long)(high - low)) - BIN_BITS, 0);
        fill_bins(low, high, shift, weighing);
        Units own = own_units[threadIdx.x];
        Units before = above + row_sum_before(own);
        bool holds_it = crosses(before, own, target);
        high = row_max(holds_it ? high - ((Key)threadIdx.x << shift) : 0);
        if (high == 0) {
            return floor;
        }
        above = row_max(holds_it ? before : 0);
        low = high - min(high - low, ((Key)1 << shift) - 1);
    }
    return low;
}

/* It is `floor` if the tokens from there up fall short. */
__device__ __noinline__ Key select_key(Key floor, ld_weighing weighing, double target) {
    return is_shortlisted(floor) ? select_shortlisted(floor, weighing, target)
                                 : select_by_radix(floor, weighing, target);
}

/* A floor that k tokens are known to reach from the summaries alone, and not many more blocks. Each
 * thread puts up the likeliest token of its blocks, and they vote on a bisection. */
__device__ inline Key floor_for_top(uint32_t k) {
    uint32_t own = 0;
    for (uint32_t block = threadIdx.x; block < block_count(view.source); block += THREADS) {
        ld_block_summary summary = view.summaries[block];
        if (summary.peak > -INFINITY && is_allowed(view.source, summary.token)) {
            own = max(own, ordered(summary.peak));
        }
    }
    uint32_t low = ordered(-FLT_MAX);
    uint32_t high = ordered(view_peak());
    uint32_t count = __syncthreads_count(own >= low);
    while (count > k + k / 4 + 4 && low < high) {
        uint32_t middle = high - (high - low) / 2;
        uint32_t reaching = __syncthreads_count(own >= middle);
        if (reaching >= k) {
            low = middle;
            count = reaching;
        } else {
            high = middle - 1;
        }
    }
    return floor_at(unordered(low));
}

/* The floor that keeps the k likeliest of the tokens from `floor` up, or all if there are fewer. */
__device__ __noinline__ Key cut_at_top(uint32_t k, Key floor) {
    if (!is_shortlisted(floor)) {
        floor = max(floor, floor_for_top(k));
        try_shortlist(floor);
    }
    return select_key(floor, counting(), k);
}
