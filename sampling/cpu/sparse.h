/* Sampling from a row of which only some logits are known. The answer is the whole row's, or none.
 * docs/protocol.md states the margins. */
#pragma once

#include "sampling/cpu/sampler.h"

/* It goes with an f32 row that holds `bound` for each token that is not listed. */
struct ld_listing {
    const uint32_t *listed; /* bits, which are clear past the row's width */
    float bound;            /* no other token's logit exceeds it */
    double log_sum_exp;     /* of the whole row, within 4e-6 */
};

/* False unless every row that fits the listing gives this sample. A row that would fail is never
 * settled. The rank is 0 if the token lies below the bound. Allocates nothing. */
bool ld_sparse_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                    struct ld_listing listing, struct ld_sample *sample);

/* Adds to `bits` the tokens that bias or penalties can raise. Listing them keeps the bound tight.
 */
void ld_sparse_mark_raised(const struct ld_draw *draw, uint32_t *bits);
