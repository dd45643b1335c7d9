/* A summarised row, and the walk over its tokens from some floor up that every later stage is made
 * of. The walk skips the blocks whose likeliest token is below the floor. Once few tokens are left
 * they go on a shortlist in shared memory, and the same walk reads that instead. */
#pragma once

#include "sampling/cuda/kernels/sift.cuh"

constexpr uint32_t SHORTLIST = LD_MAX_TOP_LOGPROBS;
constexpr Key NO_FLOOR = ~(Key)0;

struct View {
    Source source;
    const ld_block_summary *summaries; /* may count tokens that the source does not allow */
    Key top;                           /* the highest of theirs */
};

/* The job, and the view that the stages are working on. */
__shared__ ld_job job;
__shared__ View view;

/* All of the view's keys from `floor` up, in no order. */
__shared__ struct {
    Key keys[SHORTLIST];
    Key floor;
    uint32_t count;
} shortlist;

__device__ inline Key key_of(ld_block_summary summary) {
    return key_of(summary.peak, summary.token);
}

__device__ inline float view_peak() {
    return logit_of(view.top);
}

__device__ inline Key top_of(const ld_block_summary *summaries) {
    Key top = 0;
    for (uint32_t block = threadIdx.x; block < block_count(raw_source(job)); block += THREADS) {
        top = max(top, key_of(summaries[block]));
    }
    return row_max(top);
}

__device__ inline void look_at(View next) {
    __syncthreads();
    if (threadIdx.x == 0) {
        view = next;
        shortlist.floor = NO_FLOOR;
    }
    __syncthreads();
}

__device__ inline bool is_shortlisted(Key floor) {
    return floor >= shortlist.floor;
}

template <class Visit> __device__ inline void each_shortlisted(Key floor, Visit visit) {
    for (uint32_t i = threadIdx.x; i < shortlist.count; i += THREADS) {
        if (shortlist.keys[i] >= floor) {
            visit(shortlist.keys[i]);
        }
    }
}

/* Calls take(sifted) in every thread, until all tokens from the logit of `floor` up have passed. */
template <class Take> __device__ inline void sift_row(Key floor, Take take) {
    uint32_t blocks = block_count(view.source);
    for (uint32_t first = 0; first < blocks; first += THREADS) {
        uint32_t block = block_of_lane(first, lane_index());
        bool wanted = block < blocks && key_of(view.summaries[block]) >= floor;
        sift_blocks(
            view.source, first, wanted, [&] { return logit_of(floor); }, take);
    }
}

template <class Visit> __device__ inline void each_in_row(Key floor, Visit visit) {
    sift_row(floor, [&](Sifted sifted) { each_sifted(view.source, sifted, floor, visit); });
}

/* Calls visit(key) once, in some thread, for each token from `floor` up. */
template <class Visit> __device__ inline void each_from(Key floor, Visit visit) {
    if (is_shortlisted(floor)) {
        each_shortlisted(floor, visit);
    } else {
        each_in_row(floor, visit);
    }
}

/* Does nothing if there are too many. */
__device__ __noinline__ void try_shortlist(Key floor) {
    if (is_shortlisted(floor)) {
        return;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        shortlist.count = 0;
    }
    __syncthreads();
    each_in_row(floor, [](Key key) {
        uint32_t place = atomicAdd(&shortlist.count, 1U);
        if (place < SHORTLIST) {
            shortlist.keys[place] = key;
        }
    });
    __syncthreads();
    if (threadIdx.x == 0) {
        shortlist.floor = shortlist.count <= SHORTLIST ? floor : NO_FLOOR;
    }
    __syncthreads();
}
