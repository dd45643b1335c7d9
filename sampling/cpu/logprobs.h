/* A token's logprob and rank, and its alternatives. */
#pragma once

#include "sampling/cpu/cut.h"

struct ld_logprob_request {
    /* Its mass normalises, and its view holds the tokens that can be listed or outrank another. */
    struct ld_distribution distribution;
    float peak;        /* the logit that weighs 1 in that mass */
    struct ld_cut cut; /* tokens that it drops have probability 0 */
    float logit;       /* the chosen token's */
    uint32_t top_count;
};

float ld_logprob_of(const struct ld_logprob_request *request, float logit);

/* Sets the sample's logprob, rank and list. The alternatives go in `top`. */
void ld_logprobs_find(const struct ld_logprob_request *request, struct ld_candidates *scratch,
                      struct ld_logprob *top, struct ld_sample *sample);
