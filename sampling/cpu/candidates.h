/* The tokens of a view from some logit up, and the search for a cut among them. Nothing is sorted:
 * the list stays in order of id, which settles ties. */
#pragma once

#include "sampling/cpu/view.h"

/* Keeps the tokens above `logit`, and those at it with ids up to `last_tie`. */
struct ld_cut {
    float logit;
    uint32_t last_tie;
};

static inline struct ld_cut ld_cut_at(float floor) {
    return (struct ld_cut){floor, UINT32_MAX};
}

static inline bool ld_cut_keeps(struct ld_cut cut, float logit, uint32_t token) {
    return (logit > cut.logit) | ((logit == cut.logit) & (token <= cut.last_tie));
}

/* Each list has room for all the blocks of the view. */
struct ld_candidates {
    float *logits;
    uint32_t *tokens;
    float *weights; /* set by ld_candidates_weigh */
    uint32_t count;
};

/* The k-th highest peak, or else -FLT_MAX: the k likeliest tokens are all at or above it. */
float ld_candidates_floor(const struct ld_view *view, uint32_t k);
/* The same for a mass in place of a count, given the weights of the view's peaks. */
float ld_candidates_floor_by_mass(const struct ld_view *view, const float *weights, double mass);

/* Each of these replaces the list. The second takes the k likeliest, or all if there are fewer, and
 * returns the cut that keeps just those. */
void ld_candidates_gather(struct ld_candidates *list, const struct ld_view *view,
                          struct ld_cut cut);
struct ld_cut ld_candidates_gather_top(struct ld_candidates *list, const struct ld_view *view,
                                       uint32_t k);

/* Makes a list that was filled by hand fit for the kernels. */
void ld_candidates_pad(struct ld_candidates *list);

/* Returns the sum of exp((logit - view's peak) / temperature). */
double ld_candidates_weigh(struct ld_candidates *list, const struct ld_view *view,
                           double temperature);

/* The cut that keeps the fewest of a weighed list whose weights reach `mass`. Without
 * `weights`, each weighs 1. */
struct ld_cut ld_candidates_cut_at_mass(const struct ld_candidates *list,
                                        const struct ld_view *view, double mass);
