#include "sampling/cpu/cut.h"

#include "sampling/cpu/moments.h"

/* A nucleus is sought among the tokens that weigh at least 1/FIRST_REACH of what top-p drops, then
 * REACH_GROWTH times further down at each try. */
#define FIRST_REACH 256
#define REACH_GROWTH 64
/* From here on, only rounding can have kept the search from its end, so it takes every token. */
#define LAST_REACH (LD_MAX_WIDTH * REACH_GROWTH)
/* Far more than rounding can move the edge of top-p. */
#define SURE_MARGIN 1e-4

bool ld_top_k_is_on(const struct ld_parameters *parameters, uint32_t width) {
    return parameters->top_k > 0 && (uint32_t)parameters->top_k < width;
}

bool ld_cuts(const struct ld_parameters *parameters, uint32_t width) {
    return ld_top_k_is_on(parameters, width) || parameters->top_p < 1 || parameters->min_p > 0;
}

bool ld_cut_weighs_all(const struct ld_parameters *parameters, uint32_t width) {
    return parameters->top_p < 1 && !ld_top_k_is_on(parameters, width);
}

float ld_cut_floor(const struct ld_distribution *distribution, double weight) {
    float peak = distribution->view->peak;
    if (!(weight > 0 && weight < 1)) {
        return weight > 0 ? peak : -FLT_MAX;
    }
    return ld_round_up(peak + distribution->temperature * ld_log(weight));
}

struct ld_cut ld_cut_nucleus(const struct ld_distribution *distribution, double top_p, float floor,
                             struct ld_candidates *list) {
    const struct ld_view *view = distribution->view;
    double mass = ld_mass_from(view, distribution->temperature, -FLT_MAX);
    double target = top_p * mass;
    for (uint64_t reach = FIRST_REACH;; reach *= REACH_GROWTH) {
        double weight = reach < LAST_REACH ? (mass - target) / (double)reach : 0;
        float guess = ld_cut_floor(distribution, weight);
        ld_candidates_gather(list, view, ld_cut_at(guess > floor ? guess : floor));
        if (ld_candidates_weigh(list, view, distribution->temperature) >= target) {
            return ld_candidates_cut_at_mass(list, view, target);
        }
        if (guess <= floor) {
            return ld_cut_at(floor);
        }
    }
}

struct ld_cut ld_cut_find(const struct ld_distribution *distribution,
                          const struct ld_parameters *parameters, struct ld_candidates *scratch) {
    const struct ld_view *view = distribution->view;
    /* Renormalising changes no ratio, so min-p's floor does not depend on the other two. */
    float floor = ld_cut_floor(distribution, parameters->min_p);
    struct ld_cut cut = ld_cut_at(floor);
    if (ld_top_k_is_on(parameters, view->row.width)) {
        cut = ld_candidates_gather_top(scratch, view, (uint32_t)parameters->top_k);
        if (parameters->top_p < 1) {
            double mass = ld_candidates_weigh(scratch, view, distribution->temperature);
            struct ld_cut nucleus =
                ld_candidates_cut_at_mass(scratch, view, parameters->top_p * mass);
            cut = ld_cut_keeps(cut, nucleus.logit, nucleus.last_tie) ? nucleus : cut;
        }
    } else if (parameters->top_p < 1) {
        cut = ld_cut_nucleus(distribution, parameters->top_p, floor, scratch);
    }
    return cut.logit >= floor ? cut : ld_cut_at(floor);
}

static const float *weigh_peaks(const struct ld_distribution *distribution,
                                struct ld_candidates *scratch) {
    const struct ld_view *view = distribution->view;
    view->kernels->weigh(view->peaks, ld_blocks_for(view->block_count) * LD_BLOCK,
                         ld_weighing_at(view->peak, distribution->temperature), scratch->weights);
    return scratch->weights;
}

float ld_nucleus_floor(const struct ld_distribution *distribution, double top_p,
                       struct ld_candidates *scratch) {
    if (distribution->mass == 0) {
        return -FLT_MAX;
    }
    return ld_candidates_floor_by_mass(distribution->view, weigh_peaks(distribution, scratch),
                                       (top_p + SURE_MARGIN) * distribution->mass);
}

/* Overwrites the scratch list's weights. */
static double whole_mass(struct ld_distribution *distribution, struct ld_candidates *scratch) {
    if (distribution->mass == 0) {
        const struct ld_view *view = distribution->view;
        struct ld_view again =
            ld_view_of(view->kernels, view->row, view->allowed, scratch->weights);
        again.patches = view->patches;
        distribution->mass = ld_view_scan_mass(&again, distribution->temperature);
    }
    return distribution->mass;
}

/* The whole mass takes a pass over the row, which a lower bound often spares: the mass of the
 * tokens up to this one, and of the peaks below it. */
enum ld_nucleus_side ld_nucleus_side(struct ld_distribution *distribution, double top_p,
                                     struct ld_cut token, struct ld_candidates *scratch) {
    const struct ld_view *view = distribution->view;
    if (token.logit > view->peak) {
        return LD_NEAR_EDGE;
    }
    const float *weights = weigh_peaks(distribution, scratch);
    double peaks = ld_mass_above(view, view->peaks, weights, view->block_count, -FLT_MAX);
    double reaching = ld_mass_above(view, view->peaks, weights, view->block_count, token.logit);
    double inside = top_p - SURE_MARGIN;
    double outside = top_p + SURE_MARGIN;
    /* The peaks alone often show that a token is outside, so that its blocks need not be read. */
    if (reaching >= outside * peaks) {
        double above = ld_mass_above(view, view->peaks, weights, view->block_count,
                                     ld_float_after(token.logit));
        if (above >= outside * peaks && above >= outside * whole_mass(distribution, scratch)) {
            return LD_OUTSIDE;
        }
    }
    ld_candidates_gather(scratch, view, token);
    double through = ld_candidates_weigh(scratch, view, distribution->temperature);
    double before =
        through - ld_exp(((double)token.logit - view->peak) / distribution->temperature);
    if (before < inside * (through + peaks - reaching)) {
        return LD_INSIDE;
    }
    double share = before / whole_mass(distribution, scratch);
    return share < inside ? LD_INSIDE : share >= outside ? LD_OUTSIDE : LD_NEAR_EDGE;
}
