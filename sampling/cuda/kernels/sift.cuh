/* Finding the tokens of some blocks that reach a given logit, which few do.
 *
 * A row has only one thread block to walk it, so the walk's time is that of waiting for memory. A
 * warp therefore fetches four blocks at once, and each lane keeps just a bit for each of its 32
 * logits. The few that pass are read again, from the cache. */
#pragma once

#include "sampling/cuda/kernels/slices.cuh"

constexpr int SIFTED_BLOCKS = 32 / SLICE;

struct Sifted {
    uint32_t first;  /* as block_of_lane takes it */
    uint32_t lanes;  /* a byte for each block: the lane that wanted it */
    uint32_t passed; /* a byte for each block: this lane's slice of it */
};

/* The threads share out the blocks from `first` on, one each. Neighbours go to different warps,
 * since a vocabulary's likely tokens crowd together. */
__device__ inline uint32_t block_of_lane(uint32_t first, uint32_t lane) {
    return first + lane * WARPS + warp_index();
}

__device__ inline uint32_t byte_of(uint32_t word, int index) {
    return word >> 8 * index & 0xFF;
}

template <bool IS_EASY>
__device__ inline uint32_t sift_slice(const Source &source, const Fetched &fetched, float least) {
    Slice slice = lay_patches(source, fetched, unpack<IS_EASY>(source, fetched));
    uint32_t passed = 0;
#pragma unroll
    for (int i = 0; i < SLICE; i++) {
        passed |= (uint32_t)(slice.logits[i] >= least) << i;
    }
    return passed & fetched.allowed;
}

template <ld_format FORMAT>
__device__ inline uint32_t sift_together(Source source, uint32_t first, uint32_t lanes,
                                         float least) {
    source.format = FORMAT;
    Fetched fetched[SIFTED_BLOCKS];
#pragma unroll
    for (int i = 0; i < SIFTED_BLOCKS; i++) {
        fetched[i] = fetch<true>(source, block_of_lane(first, byte_of(lanes, i)));
    }
    uint32_t passed = 0;
#pragma unroll
    for (int i = 0; i < SIFTED_BLOCKS; i++) {
        float its_least = __shfl_sync(ALL_LANES, least, byte_of(lanes, i));
        passed |= sift_slice<true>(source, fetched[i], its_least) << 8 * i;
    }
    return passed;
}

__device__ inline uint32_t sift_in_turn(Source source, uint32_t first, uint32_t lanes,
                                        float least) {
    uint32_t passed = 0;
#pragma unroll 1
    for (int i = 0; i < SIFTED_BLOCKS; i++) {
        Fetched fetched = fetch<false>(source, block_of_lane(first, byte_of(lanes, i)));
        float its_least = __shfl_sync(ALL_LANES, least, byte_of(lanes, i));
        passed |= sift_slice<false>(source, fetched, its_least) << 8 * i;
    }
    return passed;
}

/* Each block is held to the `least` of the lane that wanted it. All walks share this code, which
 * keeps it in the instruction cache. */
__device__ __noinline__ uint32_t sift(const Source &source, uint32_t first, uint32_t lanes,
                                      float least) {
    if (!are_easy(source, block_of_lane(first, byte_of(lanes, SIFTED_BLOCKS - 1)), 1)) {
        return sift_in_turn(source, first, lanes, least);
    }
    return source.format == LD_BF16  ? sift_together<LD_BF16>(source, first, lanes, least)
           : source.format == LD_F16 ? sift_together<LD_F16>(source, first, lanes, least)
                                     : sift_together<LD_F32>(source, first, lanes, least);
}

/* Sifts the block of each lane that wants it. The whole warp calls least() before each batch of
 * blocks, and take(sifted) after it. */
template <class Least, class Take>
__device__ inline void sift_blocks(const Source &source, uint32_t first, bool wanted, Least least,
                                   Take take) {
    if (wanted) {
        prefetch(source, block_of_lane(first, lane_index()));
    }
    for (uint32_t waiting = __ballot_sync(ALL_LANES, wanted); waiting != 0;) {
        /* A batch that is short repeats its last block. */
        uint32_t lane = 0, lanes = 0, real = 0;
#pragma unroll
        for (int i = 0; i < SIFTED_BLOCKS; i++) {
            lane = waiting != 0 ? __ffs((int)waiting) - 1 : lane;
            lanes |= lane << 8 * i;
            real |= waiting != 0 ? 0xFFU << 8 * i : 0;
            waiting &= waiting - 1;
        }
        take(Sifted{first, lanes, sift(source, first, lanes, least()) & real});
    }
}

/* Calls visit(key) for those that passed, from `floor` up. */
template <class Visit>
__device__ inline void each_sifted(const Source &source, Sifted sifted, Key floor, Visit visit) {
    for (uint32_t passed = sifted.passed; passed != 0; passed &= passed - 1) {
        int bit = __ffs((int)passed) - 1;
        uint32_t block = block_of_lane(sifted.first, byte_of(sifted.lanes, bit / SLICE));
        uint32_t token = block * LD_BLOCK + lane_index() * SLICE + bit % SLICE;
        Key key = key_of(patched_or_sent(source, token), token);
        if (key >= floor) {
            visit(key);
        }
    }
}
