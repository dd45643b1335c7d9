/* Sampling from a row of which only some logits are known. The answer is the whole row's, or none.
 * transport.proto states the margins. */
#pragma once

#include "sampling/cpu/sampler.h"

/* It goes with a row of which only the listed logits are read. */
struct ld_listing {
    const uint32_t *listed; /* bits, which are clear past the row's width */
    float bound;            /* no other token's logit exceeds it */
    double log_sum_exp;     /* of the whole row, within 4e-6 */
    /* No other token that is allowed exceeds it after bias and the three penalties, nor is NaN. It
     * is +inf where nothing is known of that. */
    float adjusted_bound;
};

/* False unless every row that fits the listing gives this sample. A row that would fail is never
 * settled. The rank is 0 if the token lies below the bound. Allocates nothing. */
bool ld_sparse_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                    struct ld_listing listing, struct ld_sample *sample);
