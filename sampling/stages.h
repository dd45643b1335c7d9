/* Which stages a draw runs and in what order, and where engines differ. */
#pragma once

#include "sampling/parameters.h"
#include "sampling/penalties.h"

/* One engine's way with the same parameters. */
struct ld_preset_rules {
    uint32_t order[LD_STAGE_COUNT];
    enum {
        LD_PROMPT_IN_REPETITION,
        LD_PROMPT_IN_NO_PENALTY,
        LD_PROMPT_IN_ALL_PENALTIES,
    } prompt;
    uint32_t penalty_window; /* 0 for none */
    bool adjusts_backwards;  /* frequency and presence, then repetition, then bias */
    bool keeps_ties;         /* at the edges of top-k, typical-p, epsilon and eta */
    bool top_k_yields;       /* to min_keep */
    bool top_p_passes;       /* the mass must exceed p, not just reach it */
    bool typical_passes;
    bool counts_banned; /* tokens at -inf count among the candidates until a stage drops them */
    bool holds_stops;   /* short of a match, a stop token is not allowed as text */
};

const struct ld_preset_rules *ld_preset_of(const struct ld_parameters *parameters);

struct ld_penalties ld_penalties_of(const struct ld_parameters *parameters);

/* What the logits are divided by. Under greedy choice, logprobs take it to be 1. */
double ld_working_temperature(double temperature);

/* The share of the mass that top-p or typical-p has to reach. */
static inline double ld_share_to_reach(double share, bool must_pass) {
    return must_pass ? share * (1 + DBL_EPSILON) : share;
}

struct ld_stages {
    enum ld_stage items[LD_STAGE_COUNT];
    uint32_t count;
};

const char *ld_stage_name(enum ld_stage stage);
bool ld_stage_is_on(const struct ld_parameters *parameters, enum ld_stage stage);
/* Those that are on, in order. */
struct ld_stages ld_stages_of(const struct ld_parameters *parameters);

/* Whether the stages come to greedy choice, or to the one cut of cut.h. Otherwise chain.h runs them
 * one by one. */
bool ld_stages_fuse(const struct ld_parameters *parameters);
