/* A sequence's settings as flat data, with its preset and its order of stages worked out, for a
 * back end that runs where the parameters' pointers do not reach.
 *
 * Top-k, top-p and min-p each keep a run of the likeliest tokens, so in any order they come to the
 * shortest of three runs. The order says only at which temperature top-p and min-p weigh, and what
 * top-p's mass is a share of. */
#pragma once

#include "sampling/parameters.h"
#include "sampling/penalties.h"

struct ld_plan {
    double temperature;       /* above 0; it is 1 under greedy choice */
    double top_p;             /* the share of the mass to reach, or 0 for off */
    double top_p_temperature; /* at which that mass is taken */
    double min_p_offset;      /* from the largest logit to the least that is kept; -inf for off */
    struct ld_penalties penalties;
    uint32_t penalty_window; /* how many of the last tokens they count; 0 for off */
    uint32_t width;          /* the vocabulary's size */
    uint32_t top_k;          /* 0 for off */
    uint32_t logprobs_at;    /* an ld_logprobs_at */
    uint32_t top_logprobs;
    uint32_t max_kept;
    bool greedy;
    bool top_k_keeps_ties;
    bool top_p_after_top_k;
    bool top_p_after_min_p;
    bool counts_prompt; /* in the frequency and presence penalties */
    bool entropy;
    /* Some sampler is on that this cannot describe. The rest still holds for bias and penalties. */
    bool needs_cpu;
};

/* The fields that have one name here and in the protocol. */
/* clang-format off */
#define LD_PLAN_FIELDS(X)                                                                          \
    X(temperature) X(top_p) X(top_p_temperature) X(min_p_offset) X(penalty_window) X(width)        \
    X(top_k) X(logprobs_at) X(top_logprobs) X(max_kept) X(greedy) X(top_k_keeps_ties)              \
    X(top_p_after_top_k) X(top_p_after_min_p) X(counts_prompt) X(entropy) X(needs_cpu)
/* clang-format on */

struct ld_plan ld_plan_of(const struct ld_parameters *parameters, uint32_t width);
