/* The inside of a sampler: the memory that the stages of a draw share. */
#pragma once

#include "sampling/cpu/candidates.h"

struct ld_sampler {
    const struct ld_kernels *kernels;
    /* One allocation holds every array that is indexed by token. Most draws touch little of it. */
    void *memory;
    uint32_t width;
    struct ld_candidates candidates;
    struct ld_patches patches;
    /* Clear, but for the blocks that the last list of allowed ids touched. */
    uint32_t *allowed_bits;
    uint32_t touched_blocks[LD_MAX_BLOCKS];
    uint32_t touched_count;
    /* For a sparse row: its listed tokens, and a row whose blocks are all the same one. */
    uint32_t *listed_tokens;
    float *listed_logits;
    uint32_t *listed_bits; /* those that are allowed */
    float level_block[LD_BLOCK];
    const void *level_blocks[LD_MAX_BLOCKS];
    float *kept_logits;
    uint32_t *kept_tokens;
    uint32_t *kept_bits;
    float *nearness; /* for typical-p */
    float kept_peaks[LD_MAX_BLOCKS];
    float raw_peaks[LD_MAX_BLOCKS];
    float real_peaks[LD_MAX_BLOCKS];
    float peaks[LD_MAX_BLOCKS];
    struct ld_logprob top[LD_MAX_TOP_LOGPROBS];
    float token_logprobs[LD_MAX_LOGPROB_TOKENS];
};

/* The draw's allowed set as bits, or NULL when it is every token. */
const uint32_t *ld_allowed_bits(struct ld_sampler *sampler, const struct ld_draw *draw);
