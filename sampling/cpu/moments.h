/* Statistics of a scanned view, each from one pass. They stay finite if the row changes. */
#pragma once

#include "sampling/cpu/view.h"

struct ld_uncertainty {
    double mass;    /* the sum of exp((logit - peak) / temperature) */
    double mean;    /* of (logit - peak) / temperature, weighted by probability */
    double entropy; /* in nats */
};

struct ld_uncertainty ld_uncertainty_of(const struct ld_view *view, double temperature);

/* The mass, as mass.h defines it, of the logits from `floor` up, which is at most the peak. */
double ld_mass_from(const struct ld_view *view, double temperature, float floor);

/* Of the logits above -inf. */
struct ld_spread {
    uint32_t count;
    double deviation; /* the standard one; +inf where float32 cannot hold the squares */
};

struct ld_spread ld_spread_of(const struct ld_view *view);
