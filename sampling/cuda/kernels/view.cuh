/* A summarised row, and the walk over its tokens from some floor up that every later stage is made
 * of. The walk skips the blocks whose likeliest token is below the floor. Once few tokens are left
 * they go on a shortlist in shared memory, and the same walk reads that instead. */
#pragma once

#include "sampling/cuda/kernels/slices.cuh"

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

/* The threads share out the blocks from `first` on, one each. Neighbours go to different warps,
 * since a vocabulary's likely tokens crowd together. */
__device__ inline uint32_t block_of_lane(uint32_t first, uint32_t lane) {
    return first + lane * WARPS + warp_index();
}

/* Calls visit(lane, slice, first token of the slice) in the whole warp, for the block of each lane
 * that wants it read. */
template <class Visit>
__device__ inline void read_blocks(uint32_t first, bool wanted, Visit visit) {
    const Source source = view.source;
    if (wanted) {
        prefetch(source, block_of_lane(first, lane_index()));
    }
    for (uint32_t lanes = __ballot_sync(ALL_LANES, wanted); lanes != 0; lanes &= lanes - 1) {
        int lane = __ffs((int)lanes) - 1;
        Fetched fetched = fetch<false>(source, block_of_lane(first, lane));
        visit(lane, adjust(source, fetched, unpack<false>(source, fetched)), fetched.first_token);
    }
}

/* Calls visit(key) for the tokens of a slice from `floor` up whose logits pass a quick test. */
template <class Test, class Visit>
__device__ inline void each_in_slice(const Slice &slice, uint32_t first_token, Key floor, Test test,
                                     Visit visit) {
    float least = logit_of(floor);
    uint32_t passed = 0;
#pragma unroll
    for (int i = 0; i < SLICE; i++) {
        passed |= (uint32_t)(slice.logits[i] >= least && test(slice.logits[i])) << i;
    }
    for (; passed != 0; passed &= passed - 1) {
        int next = __ffs((int)passed) - 1;
        /* Indexing by a variable would move the slice out of registers. */
        float logit = slice.logits[0];
#pragma unroll
        for (int i = 1; i < SLICE; i++) {
            logit = i == next ? slice.logits[i] : logit;
        }
        Key key = key_of(logit, first_token + next);
        if (key >= floor) {
            visit(key);
        }
    }
}

template <class Visit> __device__ inline void each_shortlisted(Key floor, Visit visit) {
    for (uint32_t i = threadIdx.x; i < shortlist.count; i += THREADS) {
        if (shortlist.keys[i] >= floor) {
            visit(shortlist.keys[i]);
        }
    }
}

template <class Visit> __device__ inline void each_in_row(Key floor, Visit visit) {
    uint32_t blocks = block_count(view.source);
    for (uint32_t first = 0; first < blocks; first += THREADS) {
        uint32_t block = block_of_lane(first, lane_index());
        bool wanted = block < blocks && key_of(view.summaries[block]) >= floor;
        read_blocks(first, wanted, [&](int, const Slice &slice, uint32_t first_token) {
            each_in_slice(
                slice, first_token, floor, [](float) { return true; }, visit);
        });
    }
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
