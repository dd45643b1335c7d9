/* Reading logits. A warp takes a block of 256, and each lane a slice of 8 adjacent ones, which in
 * 16-bit formats is a single 16-byte load. Fetching is apart from unpacking, so that a lane can
 * have several loads in flight. */
#pragma once

#include "sampling/cuda/kernels/collectives.cuh"
#include "sampling/cuda/kernels/instructions.cuh"

constexpr int SLICE = LD_BLOCK / LANES;

/* The row as one stage sees it. */
struct Source {
    const char *logits;
    uint32_t format;
    uint32_t width;
    const uint32_t *allowed;          /* or NULL */
    const ld_patch_word *patch_words; /* or NULL */
    const ld_patch *patches;
};

struct Fetched {
    uint32_t words[SLICE]; /* half of them, in 16-bit formats */
    uint32_t first_token;
    uint32_t allowed; /* in its low bits */
    ld_patch_word patched;
};

struct Slice {
    float logits[SLICE];
};

__device__ inline Source raw_source(const ld_job &job) {
    return {job.logits, job.format, job.plan.width, nullptr, nullptr, nullptr};
}

__device__ inline Source adjusted_source(const ld_job &job) {
    return {job.logits, job.format, job.plan.width, job.allowed, job.patch_words, job.patches};
}

__device__ inline uint32_t block_count(const Source &source) {
    return (source.width + LD_BLOCK - 1) / LD_BLOCK;
}

__device__ inline uint32_t logit_size(const Source &source) {
    return source.format == LD_F32 ? 4 : 2;
}

__device__ inline bool is_allowed(const Source &source, uint32_t token) {
    return source.allowed == nullptr || (source.allowed[token / 32] >> token % 32 & 1) != 0;
}

__device__ inline uint32_t patch_index(ld_patch_word word, uint32_t token) {
    return word.rank + __popc(word.bits & ((1U << token % 32) - 1));
}

__device__ inline float half_value(uint32_t format, uint32_t bits) {
    return format == LD_BF16 ? ld_float_of(bits << 16) : __half2float(__ushort_as_half(bits));
}

/* Up to four bytes at any address. */
__device__ inline uint32_t load_bytes(const char *at, int count) {
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        word |= i < count ? (uint32_t)(unsigned char)at[i] << 8 * i : 0;
    }
    return word;
}

__device__ inline float logit_as_sent(const Source &source, uint32_t token) {
    const char *at = source.logits + token * logit_size(source);
    if (source.format == LD_F32) {
        return ld_float_of((uintptr_t)at % 4 == 0 ? __ldg((const uint32_t *)at)
                                                  : load_bytes(at, 4));
    }
    return half_value(source.format, load_bytes(at, 2));
}

__device__ inline float patched_or_sent(const Source &source, uint32_t token) {
    ld_patch_word word = source.patch_words ? source.patch_words[token / 32] : ld_patch_word{0, 0};
    return word.bits >> token % 32 & 1 ? source.patches[patch_index(word, token)].value
                                       : logit_as_sent(source, token);
}

__device__ inline float logit_at(const Source &source, uint32_t token) {
    return is_allowed(source, token) ? patched_or_sent(source, token) : -INFINITY;
}

template <int WORDS> __device__ inline void load_aligned(const char *at, uint32_t *words) {
#pragma unroll
    for (int i = 0; i < WORDS; i += 4) {
        uint4 four = __ldg((const uint4 *)at + i / 4);
        words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
    }
}

/* Never touches a byte outside the row. Where the row is not aligned, as with GPT-2's odd width, a
 * slice is shifted out of the aligned words around it; only those at the ends go byte by byte. */
template <int WORDS, bool IS_EASY>
__device__ inline void load_words(const char *row, uint32_t start, uint32_t end, uint32_t *words) {
    const char *at = row + start;
    uint32_t misalignment = (uintptr_t)at % 16;
    if (IS_EASY || (misalignment == 0 && start + 4 * WORDS <= end)) {
        load_aligned<WORDS>(at, words);
    } else if (start > 0 && start + 4 * WORDS + 4 <= end) {
        const uint32_t *around = (const uint32_t *)(at - misalignment % 4);
        uint32_t low = __ldg(around);
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            uint32_t high = __ldg(around + i + 1);
            words[i] = __funnelshift_r(low, high, misalignment % 4 * 8);
            low = high;
        }
    } else {
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            words[i] = load_bytes(at + 4 * i, (int)(end - start) - 4 * i);
        }
    }
}

/* Whether those blocks are aligned, and lie wholly within the row. Reading them takes no checks. */
__device__ inline bool are_easy(const Source &source, uint32_t first_block, uint32_t count) {
    return (uintptr_t)source.logits % 16 == 0 && (first_block + count) * LD_BLOCK <= source.width;
}

/* This lane's slice of a block, which may lie past the row. */
template <bool IS_EASY> __device__ inline Fetched fetch(const Source &source, uint32_t block) {
    Fetched fetched = {{}, block * LD_BLOCK + lane_index() * SLICE, ALL_LANES, {0, 0}};
    uint32_t first = fetched.first_token;
    if (!IS_EASY && first >= source.width) {
        return fetched;
    }
    if (source.format == LD_F32) {
        load_words<SLICE, IS_EASY>(source.logits, 4 * first, 4 * source.width, fetched.words);
    } else {
        load_words<SLICE / 2, IS_EASY>(source.logits, 2 * first, 2 * source.width, fetched.words);
    }
    if (source.allowed != nullptr) {
        fetched.allowed = __ldg((const unsigned char *)source.allowed + first / 8);
    }
    if (source.patch_words != nullptr) {
        fetched.patched = source.patch_words[first / 32];
    }
    return fetched;
}

/* The logits as sent, with -inf past the row's end. */
template <bool IS_EASY>
__device__ inline Slice unpack(const Source &source, const Fetched &fetched) {
    Slice slice;
#pragma unroll
    for (int i = 0; i < SLICE; i++) {
        slice.logits[i] = source.format == LD_F32
                              ? ld_float_of(fetched.words[i])
                              : half_value(source.format, fetched.words[i / 2] >> i % 2 * 16);
    }
    if (!IS_EASY && fetched.first_token + SLICE > source.width) {
#pragma unroll
        for (int i = 0; i < SLICE; i++) {
            slice.logits[i] = fetched.first_token + i < source.width ? slice.logits[i] : -INFINITY;
        }
    }
    return slice;
}

__device__ inline Slice lay_patches(const Source &source, const Fetched &fetched, Slice slice) {
    uint32_t patched = fetched.patched.bits >> fetched.first_token % 32 & 0xFF;
    if (patched != 0) {
        uint32_t next = patch_index(fetched.patched, fetched.first_token);
#pragma unroll
        for (int i = 0; i < SLICE; i++) {
            slice.logits[i] = patched >> i & 1 ? source.patches[next++].value : slice.logits[i];
        }
    }
    return slice;
}

/* Lays the patches and the mask over it. */
__device__ inline Slice adjust(const Source &source, const Fetched &fetched, Slice slice) {
    slice = lay_patches(source, fetched, slice);
    if (source.allowed != nullptr) {
#pragma unroll
        for (int i = 0; i < SLICE; i++) {
            slice.logits[i] = fetched.allowed >> i & 1 ? slice.logits[i] : -INFINITY;
        }
    }
    return slice;
}

/* Starts a block on its way from memory. */
__device__ inline void prefetch(const Source &source, uint32_t block) {
    constexpr uint32_t LINE = 128;
    uint32_t end = min((block + 1) * LD_BLOCK, source.width) * logit_size(source);
    for (uint32_t at = block * LD_BLOCK * logit_size(source); at < end; at += LINE) {
        prefetch_to_l2(source.logits + at);
    }
}
