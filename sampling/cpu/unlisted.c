/* The log-sum-exp tells what the unlisted tokens weigh together at temperature 1. At any other,
 * they weigh something between two extremes: all of that in a few tokens at the bound, or all of it
 * spread evenly. */
#include "sampling/cpu/unlisted.h"

#include <math.h>

#include "sampling/cpu/adjust.h"
#include "sampling/elementary.h"

/* The protocol's 4e-6 for the log-sum-exp, and 1e-6 for the sum of the listed weights. */
#define SHARE_MARGIN 5e-6
/* Beyond this, a float64 is too coarse for that margin. */
#define LARGEST_LOG_SUM_EXP 1e9
/* Above the logarithm of the widest row. */
#define MOST_OVER_PEAK 15

static uint32_t words_of(const struct ld_sparse *sparse) {
    return (sparse->draw->row.width + 31) / 32;
}

struct ld_view ld_sparse_part(const struct ld_sparse *sparse, const struct ld_view *view,
                              bool listed) {
    struct ld_sampler *sampler = sparse->sampler;
    uint32_t words = words_of(sparse);
    uint32_t flip = listed ? 0 : UINT32_MAX;
    for (uint32_t i = 0; i < words; i++) {
        sampler->part_bits[i] = (sparse->listing.listed[i] ^ flip) &
                                (view->allowed == NULL ? UINT32_MAX : view->allowed[i]);
    }
    sampler->part_bits[words - 1] &= UINT32_MAX >> (words * 32 - view->row.width);
    struct ld_view part =
        ld_view_of(sampler->kernels, view->row, sampler->part_bits, sampler->raw_peaks);
    part.patches = view->patches;
    return part;
}

struct ld_view ld_sparse_raw_part(const struct ld_sparse *sparse, const uint32_t *tokens) {
    return ld_sparse_part(sparse, &(struct ld_view){.row = sparse->draw->row, .allowed = tokens},
                          true);
}

float ld_unlisted_peak(const struct ld_sparse *sparse, const uint32_t *tokens,
                       const struct ld_patches *patches) {
    uint32_t words = words_of(sparse);
    uint32_t last_bits = UINT32_MAX >> (words * 32 - sparse->draw->row.width);
    uint32_t at_bound = 0;
    float peak = -INFINITY;
    for (uint32_t i = 0; i < words && (patches != NULL || at_bound == 0); i++) {
        uint32_t unlisted = ~sparse->listing.listed[i] & (tokens == NULL ? UINT32_MAX : tokens[i]) &
                            (i + 1 < words ? UINT32_MAX : last_bits);
        uint32_t patched = patches == NULL ? 0 : unlisted & patches->bits[i];
        at_bound |= unlisted & ~patched;
        for (; patched != 0; patched &= patched - 1) {
            float logit = patches->logits[i * 32 + (uint32_t)__builtin_ctz(patched)];
            peak = logit > peak ? logit : peak;
        }
    }
    return at_bound != 0 && sparse->listing.bound > peak ? sparse->listing.bound : peak;
}

bool ld_listing_normalises(struct ld_listing listing, float raw_peak) {
    double excess = listing.log_sum_exp - raw_peak;
    return fabs(listing.log_sum_exp) < LARGEST_LOG_SUM_EXP && excess > -SHARE_MARGIN &&
           excess < MOST_OVER_PEAK;
}

void ld_sparse_mark_raised(const struct ld_draw *draw, uint32_t *bits) {
    const struct ld_parameters *parameters = draw->parameters;
    for (uint32_t i = 0; i < parameters->bias_count; i++) {
        if (parameters->biases[i].value > 0) {
            ld_set_bit(bits, parameters->biases[i].token);
        }
    }
    if (parameters->repetition_penalty >= 1 && parameters->frequency_penalty >= 0 &&
        parameters->presence_penalty >= 0) {
        return;
    }
    struct ld_recent window = ld_penalised_window(draw);
    for (uint32_t i = 0; i < window.count; i++) {
        ld_set_bit(bits, window.tokens[i]);
    }
    if (draw->history == NULL) {
        return;
    }
    struct ld_seen_list seen = ld_history_seen(draw->history);
    for (uint32_t i = 0; i < seen.count; i++) {
        uint32_t count = seen.items[i].output_count;
        if ((parameters->repetition_penalty < 1 && (count > 0 || i < seen.prompt_count)) ||
            (count > 0 &&
             parameters->frequency_penalty * count + parameters->presence_penalty < 0)) {
            ld_set_bit(bits, seen.items[i].token);
        }
    }
}

struct census {
    uint32_t unlisted;
    uint32_t altered; /* of those: not allowed, biased or penalised */
    bool raised;      /* an allowed one may be above its logit as sent */
};

static struct census take_census(const struct ld_sparse *sparse) {
    const struct ld_view *view = &sparse->adjusted;
    uint32_t *raised = sparse->sampler->part_bits;
    memset(raised, 0, words_of(sparse) * sizeof *raised);
    ld_sparse_mark_raised(sparse->draw, raised);
    struct census census = {.unlisted = view->row.width};
    for (uint32_t i = 0; i < words_of(sparse); i++) {
        uint32_t listed = sparse->listing.listed[i];
        uint32_t allowed = view->allowed == NULL ? UINT32_MAX : view->allowed[i];
        uint32_t patched = view->patches == NULL ? 0 : view->patches->bits[i];
        census.unlisted -= (uint32_t)__builtin_popcount(listed);
        census.altered += (uint32_t)__builtin_popcount(~listed & (~allowed | patched));
        census.raised |= (~listed & allowed & raised[i]) != 0;
    }
    if (view->allowed != NULL) {
        census.altered -= words_of(sparse) * 32 - view->row.width;
    }
    return census;
}

/* How many tokens at the bound weigh as much, at temperature 1, as all the unlisted ones. */
static struct ld_range count_at_bound(const struct ld_sparse *sparse, uint32_t unlisted) {
    struct ld_listing listing = sparse->listing;
    struct ld_view raw = ld_sparse_raw_part(sparse, NULL);
    double listed_mass = ld_view_scan_mass(&raw, 1);
    if (!ld_listing_normalises(listing, raw.peak) || listing.bound > listing.log_sum_exp) {
        return (struct ld_range){0, unlisted};
    }
    double share = 1 - listed_mass * ld_exp(fmin(raw.peak - listing.log_sum_exp, 0));
    double bound_share = fmax(ld_exp(listing.bound - listing.log_sum_exp), DBL_MIN);
    return (struct ld_range){fmin(fmax(share - SHARE_MARGIN, 0) / bound_share, unlisted),
                             fmin((fmax(share, 0) + SHARE_MARGIN) / bound_share, unlisted)};
}

/* The same count under a temperature, if the weight is spread evenly over `tokens`. */
static double spread(double count, uint32_t tokens, double temperature) {
    return count > 0 ? tokens * ld_exp(fmin(ld_log(count / tokens), 0) / temperature) : 0;
}

struct ld_range ld_unlisted_mass(const struct ld_sparse *sparse, float peak) {
    double temperature = sparse->temperature;
    struct ld_view unlisted = ld_sparse_part(sparse, &sparse->adjusted, false);
    double mass_at_bounds = ld_view_scan_mass(&unlisted, temperature);
    struct ld_range mass = {0,
                            mass_at_bounds * ld_exp(((double)unlisted.peak - peak) / temperature)};
    if (sparse->listing.bound > peak) {
        return mass;
    }
    struct census census = take_census(sparse);
    struct ld_range count = count_at_bound(sparse, census.unlisted);
    double weight = ld_exp(((double)sparse->listing.bound - peak) / temperature);
    double unaltered = fmax(count.least - census.altered, 0);
    mass.least = weight * fmin(unaltered, spread(unaltered, census.unlisted, temperature));
    if (!census.raised) {
        double most = fmax(count.most, spread(count.most, census.unlisted, temperature));
        mass.most = fmin(mass.most, weight * most);
    }
    return mass;
}
