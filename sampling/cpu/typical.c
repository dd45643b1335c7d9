/* A token's surprise differs from the entropy as its logit does from the mean logit. So minus that
 * distance can stand in for the logit, and the search for a nucleus finds this cut too. */
#include "sampling/cpu/typical.h"

#include <math.h>

#include "sampling/cpu/moments.h"

struct band {
    const struct ld_view *view;
    struct ld_candidates *list;
    struct ld_candidates nearness; /* the same list, with the stand-ins */
    double centre;
};

/* Returns the least nearness down to which the list is complete. */
static float gather_band(struct band *band, double reach, double temperature) {
    struct ld_candidates *list = band->list;
    float floor = ld_saturate(band->centre - reach * temperature);
    ld_candidates_gather(list, band->view, ld_cut_at(floor));
    ld_candidates_weigh(list, band->view, temperature);
    for (uint32_t i = 0; i < list->count; i++) {
        band->nearness.logits[i] = ld_saturate(-fabs(list->logits[i] - band->centre));
    }
    band->nearness.count = list->count;
    ld_candidates_pad(&band->nearness);
    return floor == -FLT_MAX ? -FLT_MAX : ld_saturate(floor - band->centre);
}

static double sum_from(const struct band *band, const float *weights, float nearness) {
    return ld_mass_above(band->view, band->nearness.logits, weights, band->list->count, nearness);
}

static struct ld_cut cut_band(const struct band *band, struct ld_typical typical, double target) {
    struct ld_view top = {.kernels = band->view->kernels, .peak = 0};
    struct ld_cut cut = ld_candidates_cut_at_mass(&band->nearness, &top, target);
    cut = typical.keeps_ties ? ld_cut_at(cut.logit) : cut;
    if (typical.fewest > 1) {
        struct ld_candidates counted = band->nearness;
        counted.weights = NULL;
        struct ld_cut fewest = ld_candidates_cut_at_mass(&counted, &top, typical.fewest);
        cut = ld_cut_keeps(cut, fewest.logit, fewest.last_tie) ? cut : fewest;
    }
    return cut;
}

void ld_typical_gather(const struct ld_distribution *distribution, struct ld_typical typical,
                       struct ld_candidates *list, float *room) {
    /* How far below the centre to look, in nats. The last takes every token. */
    static const double reaches[] = {3, 6, 12, INFINITY};
    const struct ld_view *view = distribution->view;
    double temperature = distribution->temperature;
    struct ld_uncertainty uncertainty = ld_uncertainty_of(view, temperature);
    double target = typical.share * uncertainty.mass;
    struct band band = {view, list, *list, view->peak + temperature * uncertainty.mean};
    band.nearness.logits = room;
    for (size_t i = 0; i < sizeof reaches / sizeof *reaches; i++) {
        float complete = gather_band(&band, reaches[i], temperature);
        if (complete == -FLT_MAX || (sum_from(&band, list->weights, complete) >= target &&
                                     sum_from(&band, NULL, complete) >= typical.fewest)) {
            break;
        }
    }
    struct ld_cut cut = cut_band(&band, typical, target);
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        list->logits[count] = list->logits[i];
        list->tokens[count] = list->tokens[i];
        count += ld_cut_keeps(cut, room[i], list->tokens[i]);
    }
    list->count = count;
}
