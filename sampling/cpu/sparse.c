/* The proof. The true cut lies between a narrow one and a wide one. The race is run over the wide
 * one, with every unlisted token at its upper bound. If a listed token that the narrow cut keeps
 * wins even so, it wins in the whole row: noise does not depend on the other runners.
 *
 * Stages that do not fuse need no margins: once a top-k or min-p has cut above every unlisted
 * token, the rest see just what they would see of the whole row. */
#include "sampling/cpu/sparse.h"

#include <math.h>

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/chain.h"
#include "sampling/cpu/logprobs.h"
#include "sampling/cpu/moments.h"
#include "sampling/cpu/race.h"
#include "sampling/cpu/unlisted.h"
#include "sampling/elementary.h"
#include "sampling/stages.h"

/* Ten times the rounding of the whole row's top-p sum. */
#define TOP_P_MARGIN 1e-5
/* How far the bounds of a logprob's normaliser may lie apart. Their middle is used. */
#define NORMALISER_MARGIN 1.2e-5

struct proof {
    struct ld_sparse sparse;
    const struct ld_parameters *parameters;
    float ceiling;         /* no allowed token that is not listed is above this, once adjusted */
    struct ld_range extra; /* the mass of those; set only where it is needed */
    struct ld_view known;  /* the allowed tokens that are listed */
    struct ld_distribution distribution; /* of `known` */
    struct ld_cut narrow;
    struct ld_cut wide;
    bool fused;
    struct ld_chain_result chain;
    struct ld_choice choice;
};

static bool is_within(struct ld_cut one, struct ld_cut other) {
    return ld_cut_keeps(other, one.logit, one.last_tie);
}

static struct ld_cut narrower(struct ld_cut one, struct ld_cut other) {
    return is_within(one, other) ? one : other;
}

static bool is_greedy(const struct proof *proof) {
    return proof->parameters->temperature == 0;
}

static bool logprobs_need_mass(const struct proof *proof) {
    return proof->parameters->logprobs_at == LD_LOGPROBS_ADJUSTED ||
           (proof->parameters->logprobs_at == LD_LOGPROBS_FINAL && !is_greedy(proof) &&
            !ld_cuts(proof->parameters, proof->known.row.width));
}

static void scan_known(struct proof *proof) {
    proof->known = ld_sparse_part(&proof->sparse, &proof->sparse.adjusted, true);
    proof->distribution =
        (struct ld_distribution){&proof->known, proof->sparse.temperature,
                                 ld_view_scan_mass(&proof->known, proof->sparse.temperature)};
}

static void weigh_unlisted(struct proof *proof) {
    if (proof->ceiling > -INFINITY) {
        proof->extra = ld_unlisted_mass(&proof->sparse, proof->known.peak);
        scan_known(proof);
    }
}

/* Whether the likeliest token is listed, and no bad logit can be hiding. */
static bool scan(struct proof *proof) {
    struct ld_sparse *sparse = &proof->sparse;
    struct ld_sampler *sampler = sparse->sampler;
    sparse->adjusted = ld_view_of(sampler->kernels, sparse->draw->row,
                                  ld_allowed_bits(sampler, sparse->draw), sampler->peaks);
    if (ld_adjusts(sparse->draw)) {
        ld_adjust(&sparse->adjusted, &sampler->patches, sparse->draw);
    }
    proof->ceiling = ld_unlisted_peak(sparse, sparse->adjusted.allowed, sparse->adjusted.patches);
    scan_known(proof);
    return isfinite(proof->known.peak) && proof->known.peak > proof->ceiling &&
           isfinite(sparse->listing.log_sum_exp) && !isnan(sparse->listing.bound);
}

/* Narrows both cuts by top-p. The list holds the known tokens that top-k leaves. */
static void cut_nuclei(struct proof *proof, double most_extra, double least_extra) {
    struct ld_candidates *list = &proof->sparse.sampler->candidates;
    double top_p = proof->parameters->top_p;
    double mass = ld_candidates_weigh(list, &proof->known, proof->sparse.temperature);
    double least = top_p * (mass + least_extra) * (1 - TOP_P_MARGIN);
    double most = top_p * (mass + most_extra) * (1 + TOP_P_MARGIN);
    if (least < mass) {
        proof->narrow =
            narrower(proof->narrow, ld_candidates_cut_at_mass(list, &proof->known, least));
    }
    if (most < mass) {
        proof->wide = narrower(proof->wide, ld_candidates_cut_at_mass(list, &proof->known, most));
    }
}

static void find_cuts(struct proof *proof) {
    const struct ld_parameters *parameters = proof->parameters;
    struct ld_candidates *list = &proof->sparse.sampler->candidates;
    uint32_t k = ld_top_k_is_on(parameters, proof->known.row.width) ? parameters->top_k : 0;
    struct ld_cut top = ld_cut_at(-FLT_MAX);
    if (k > 0) {
        struct ld_cut last = ld_candidates_gather_top(list, &proof->known, k);
        top = list->count == k ? last : top;
    }
    bool top_is_known = k > 0 && list->count == k && top.logit > proof->ceiling;
    if (top_is_known || proof->ceiling == -INFINITY || (k == 0 && parameters->top_p == 1)) {
        proof->narrow = proof->wide = ld_cut_find(&proof->distribution, parameters, list);
        return;
    }
    struct ld_cut floor = ld_cut_at(ld_cut_floor(&proof->distribution, parameters->min_p));
    proof->narrow = narrower(floor, ld_cut_at(ld_float_after(proof->ceiling)));
    proof->wide = narrower(floor, top);
    if (parameters->top_p < 1) {
        weigh_unlisted(proof);
        ld_candidates_gather(list, &proof->known, top);
        double weight =
            ld_exp(((double)proof->ceiling - proof->known.peak) / proof->sparse.temperature);
        cut_nuclei(proof, k > 0 ? fmin(proof->extra.most, k * weight) : proof->extra.most,
                   k > 0 ? 0 : proof->extra.least);
    }
}

static bool choose(struct proof *proof) {
    const struct ld_draw *draw = proof->sparse.draw;
    struct ld_choice *choice = &proof->choice;
    if (!proof->fused) {
        bool drawn = ld_chain_draw(proof->sparse.sampler, draw, &proof->known, proof->ceiling,
                                   &proof->chain);
        *choice = proof->chain.choice;
        return drawn;
    }
    if (is_greedy(proof)) {
        ld_choose_likeliest(&proof->known, choice);
        proof->narrow = proof->wide = (struct ld_cut){choice->logit, choice->token};
        return true;
    }
    find_cuts(proof);
    struct ld_distribution runners = proof->distribution;
    if (proof->ceiling >= proof->wide.logit) {
        ld_view_scan(&proof->sparse.adjusted);
        runners.view = &proof->sparse.adjusted;
    }
    struct ld_noise noise = {draw->parameters->seed, draw->position, draw->index};
    return ld_race(&runners, proof->wide, noise, choice) &&
           ld_bit(proof->sparse.listing.listed, choice->token) &&
           ld_cut_keeps(proof->narrow, choice->logit, choice->token);
}

/* Reports from the listed tokens alone, which holds if no other could have been among those. */
static bool report(struct proof *proof, const struct ld_logprob_request *request, float ceiling,
                   struct ld_sample *sample) {
    struct ld_sampler *sampler = proof->sparse.sampler;
    if (request->top_count > 0 && ceiling >= request->cut.logit) {
        ld_candidates_gather(&sampler->candidates, request->distribution.view,
                             ld_cut_at(ld_float_after(ceiling)));
        if (sampler->candidates.count < request->top_count) {
            return false;
        }
    }
    ld_logprobs_find(request, &sampler->candidates, sampler->top, sample);
    if (request->logit >= ceiling) {
        return true;
    }
    sample->rank = 0;
    return ld_row_logit(proof->sparse.draw->row, sample->token) < proof->sparse.listing.bound;
}

static bool report_raw(struct proof *proof, struct ld_sample *sample) {
    const struct ld_draw *draw = proof->sparse.draw;
    struct ld_listing listing = proof->sparse.listing;
    float ceiling = ld_unlisted_peak(&proof->sparse, draw->real_tokens, NULL);
    struct ld_view view = ld_sparse_raw_part(&proof->sparse, NULL);
    ld_view_scan(&view);
    float peak = view.peak;
    if (!ld_listing_normalises(listing, peak)) {
        return false;
    }
    if (draw->real_tokens != NULL) {
        view = ld_sparse_raw_part(&proof->sparse, draw->real_tokens);
        ld_view_scan(&view);
    }
    double mass = 1 / ld_exp(fmin(peak - listing.log_sum_exp, 0));
    struct ld_logprob_request request = {.distribution = {&view, 1, mass},
                                         .peak = peak,
                                         .cut = ld_cut_at(-FLT_MAX),
                                         .logit = ld_row_logit(draw->row, sample->token),
                                         .top_count = draw->parameters->top_logprobs};
    return report(proof, &request, ceiling, sample);
}

static bool report_adjusted(struct proof *proof, struct ld_sample *sample) {
    struct ld_logprob_request request = {.distribution = proof->distribution,
                                         .peak = proof->known.peak,
                                         .cut = ld_cut_at(-FLT_MAX),
                                         .logit = proof->choice.logit,
                                         .top_count = proof->parameters->top_logprobs};
    double *mass = &request.distribution.mass;
    bool normalised;
    if (logprobs_need_mass(proof)) {
        weigh_unlisted(proof);
        *mass += (proof->extra.least + proof->extra.most) / 2;
        normalised = proof->extra.most - proof->extra.least <= NORMALISER_MARGIN * *mass;
    } else {
        struct ld_candidates *kept = &proof->sparse.sampler->candidates;
        request.cut = proof->wide;
        ld_candidates_gather(kept, &proof->known, proof->wide);
        *mass = ld_candidates_weigh(kept, &proof->known, proof->sparse.temperature);
        normalised = proof->wide.logit > proof->ceiling && is_within(proof->wide, proof->narrow);
    }
    return normalised && report(proof, &request, proof->ceiling, sample);
}

static bool report_chained(struct proof *proof, struct ld_sample *sample) {
    const struct ld_view *kept = &proof->chain.kept;
    double temperature = proof->chain.temperature;
    struct ld_logprob_request request = {
        .distribution = {kept, temperature,
                         ld_mass_from(kept, temperature, proof->chain.cut.logit)},
        .peak = kept->peak,
        .cut = proof->chain.cut,
        .logit = proof->choice.logit,
        .top_count = proof->parameters->top_logprobs};
    return report(proof, &request, -INFINITY, sample);
}

bool ld_sparse_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                    struct ld_listing listing, struct ld_sample *sample) {
    *sample = (struct ld_sample){0};
    const struct ld_parameters *parameters = draw->parameters;
    struct proof proof = {
        .sparse = {.sampler = sampler,
                   .draw = draw,
                   .listing = listing,
                   .temperature = ld_working_temperature(parameters->temperature)},
        .parameters = parameters,
        .fused = ld_stages_fuse(parameters)};
    if (draw->row.width == 0 || draw->row.width > sampler->width || draw->given_token != NULL ||
        ld_parameters_want_details(parameters) || !scan(&proof) || !choose(&proof)) {
        return false;
    }
    sample->token = proof.choice.token;
    sample->mirostat_mu = proof.chain.mirostat_mu;
    switch (parameters->logprobs_at) {
    case LD_LOGPROBS_NONE:
        return true;
    case LD_LOGPROBS_RAW:
        return report_raw(&proof, sample);
    case LD_LOGPROBS_FINAL:
        return proof.fused ? report_adjusted(&proof, sample) : report_chained(&proof, sample);
    default:
        return report_adjusted(&proof, sample);
    }
}
