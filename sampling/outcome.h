/* What a GPU made of one row. The kernels leave it in pinned host memory, and it is then committed.
 */
#pragma once

#include "sampling/draw.h"

struct ld_row_outcome {
    uint32_t status; /* an ld_sample_status */
    uint32_t token;
    float logprob;
    uint32_t rank;
    float entropy;
    uint32_t top_count;
    uint32_t kept_count;
    uint32_t kept_total;
    uint32_t token_logprob_count;

    /* Of a sparse row, whose `top` lists tokens with their logits as sent, in any order. */
    float bound;
    float adjusted_bound;
    double log_sum_exp;

    struct ld_logprob *top;
    float *token_logprobs;
    uint32_t *kept; /* in any order */
};
