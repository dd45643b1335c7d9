/* Bias and penalties. They change few tokens, so the row stays as it is and they are patches over
 * it.
 *
 * The patches are a bitmap with ranks: a bit for each token that has one, and for each word of bits
 * the number set before it. With tokens 3, 5 and 40 patched, the words are {0b101000, 0} and
 * {1 << 8, 2}, and token 40's patch is the third. They are made anew from the sequence's tokens at
 * each step, so a rewind or a rejected draft has no counts to undo. */
#pragma once

#include "sampling/cuda/kernels/slices.cuh"

__device__ inline uint32_t word_count(const ld_job &job) {
    return (job.plan.width + 31) / 32;
}

__device__ inline void mark_patched(const ld_job &job) {
    for (uint32_t i = threadIdx.x; i < word_count(job); i += THREADS) {
        job.patch_words[i].bits = 0;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < job.seen_count + job.bias_count; i += THREADS) {
        uint32_t token = i < job.seen_count ? job.seen[i] : job.biases[i - job.seen_count].token;
        atomicOr(&job.patch_words[token / 32].bits, 1U << token % 32);
    }
}

/* Each thread takes a run of words, and starts their patches. Returns how many there are. */
__device__ inline uint32_t rank_patches(const ld_job &job) {
    uint32_t run = (word_count(job) + THREADS - 1) / THREADS;
    uint32_t first = threadIdx.x * run;
    uint32_t end = min(first + run, word_count(job));
    uint32_t count = 0;
    for (uint32_t i = first; i < end; i++) {
        count += __popc(job.patch_words[i].bits);
    }
    uint32_t rank = row_sum_before(count);
    for (uint32_t i = first; i < end; i++) {
        job.patch_words[i].rank = rank;
        for (uint32_t bits = job.patch_words[i].bits; bits != 0; bits &= bits - 1) {
            job.patches[rank++] = {32 * i + __ffs((int)bits) - 1, 0, 0};
        }
    }
    return row_sum(count);
}

__device__ inline ld_patch *patch_of(const ld_job &job, uint32_t token) {
    return &job.patches[patch_index(job.patch_words[token / 32], token)];
}

__device__ inline void count_uses(const ld_job &job) {
    for (uint32_t i = threadIdx.x; i < job.seen_count; i += THREADS) {
        uint32_t *uses = &patch_of(job, job.seen[i])->uses;
        if (i < job.uncounted) {
            atomicOr(uses, 1U);
        } else {
            atomicAdd(uses, 2U);
        }
    }
    for (uint32_t i = threadIdx.x; i < job.bias_count; i += THREADS) {
        patch_of(job, job.biases[i].token)->value = job.biases[i].value;
    }
}

__device__ inline float patched_logit(float logit, ld_patch patch, const ld_penalties &penalties) {
    logit = penalties.backwards ? logit : ld_biased(logit, patch.value);
    if (patch.uses != 0 && fabsf(logit) < INFINITY) {
        logit = ld_penalised(logit, patch.uses / 2, &penalties);
    }
    return penalties.backwards ? ld_biased(logit, patch.value) : logit;
}

__device__ inline void patch_row(const ld_job &__restrict__ job) {
    mark_patched(job);
    __syncthreads();
    uint32_t count = rank_patches(job);
    count_uses(job);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += THREADS) {
        ld_patch patch = job.patches[i];
        float logit = logit_as_sent(raw_source(job), patch.token);
        job.patches[i].value = patched_logit(logit, patch, job.plan.penalties);
    }
}
