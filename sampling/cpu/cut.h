/* Top-k, top-p and min-p. Each keeps a run of the likeliest tokens, so together they are one cut.
 */
#pragma once

#include "sampling/cpu/candidates.h"

/* A scanned view under a temperature. */
struct ld_distribution {
    const struct ld_view *view;
    double temperature;
    double mass; /* as ld_view_scan_mass gives it, or 0 where it was not needed */
};

bool ld_top_k_is_on(const struct ld_parameters *parameters, uint32_t width);
/* Whether any of the three is on. */
bool ld_cuts(const struct ld_parameters *parameters, uint32_t width);
/* Whether ld_cut_find has to weigh every token. */
bool ld_cut_weighs_all(const struct ld_parameters *parameters, uint32_t width);

/* The lowest logit that weighs at least `weight`, and at most the peak, which weighs 1. */
float ld_cut_floor(const struct ld_distribution *distribution, double weight);

/* Top-p over the whole view. It may give up at `floor`, below which min-p keeps nothing anyway. */
struct ld_cut ld_cut_nucleus(const struct ld_distribution *distribution, double top_p, float floor,
                             struct ld_candidates *list);

struct ld_cut ld_cut_find(const struct ld_distribution *distribution,
                          const struct ld_parameters *parameters, struct ld_candidates *scratch);

/* A logit below which top-p keeps nothing, if the mass is known and the peaks show one; or
 * -FLT_MAX. */
float ld_nucleus_floor(const struct ld_distribution *distribution, double top_p,
                       struct ld_candidates *scratch);

enum ld_nucleus_side {
    LD_INSIDE,
    LD_OUTSIDE,
    LD_NEAR_EDGE, /* only ld_cut_find can tell */
};

/* Whether top-p keeps the last token of a cut, judged from fast sums. It may fill in the
 * distribution's mass. */
enum ld_nucleus_side ld_nucleus_side(struct ld_distribution *distribution, double top_p,
                                     struct ld_cut token, struct ld_candidates *scratch);
