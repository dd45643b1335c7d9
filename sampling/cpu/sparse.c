/* The proof. The true cut lies between a narrow one and a wide one. The race is run over the wide
 * one, with every unlisted token at its upper bound. If a listed token that the narrow cut keeps
 * wins even so, it wins in the whole row: noise does not depend on the other runners. The cuts are
 * found on the short row of the listed tokens. The race passes over the others if the wide cut
 * drops them all, and else dismisses nearly all of them by their groups' leaders.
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
    struct ld_sampler *sampler;
    const struct ld_parameters *parameters;
    struct ld_listed listed;
    struct ld_unlisted unlisted;
    struct ld_distribution distribution; /* of the adjusted short row */
    struct ld_cut narrow;                /* both are cuts of that row */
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
            !ld_cuts(proof->parameters, proof->listed.draw->row.width));
}

static struct ld_unlisted_range unlisted_mass(const struct proof *proof) {
    return proof->unlisted.ceiling == -INFINITY
               ? (struct ld_unlisted_range){0, 0}
               : ld_unlisted_mass(&proof->unlisted, proof->listed.adjusted.peak,
                                  proof->distribution.temperature);
}

/* An adjusted bound speaks for the allowed tokens. Without one, the whole row must be sound. */
static bool may_hide_bad_logit(struct ld_listing listing) {
    if (listing.adjusted_bound != INFINITY) {
        return isnan(listing.adjusted_bound);
    }
    return !isfinite(listing.log_sum_exp) || isnan(listing.bound);
}

static uint32_t count_above(const struct ld_view *short_row, float ceiling) {
    return (uint32_t)ld_mass_above(short_row, short_row->row.logits, NULL, short_row->row.width,
                                   ld_float_after(ceiling));
}

/* Narrows both cuts by top-p. The list holds the known tokens that top-k leaves. */
static void cut_nuclei(struct proof *proof, double most_extra, double least_extra) {
    struct ld_candidates *list = &proof->sampler->candidates;
    double top_p = proof->parameters->top_p;
    double mass =
        ld_candidates_weigh(list, proof->distribution.view, proof->distribution.temperature);
    double least = top_p * (mass + least_extra) * (1 - TOP_P_MARGIN);
    double most = top_p * (mass + most_extra) * (1 + TOP_P_MARGIN);
    if (least < mass) {
        proof->narrow = narrower(proof->narrow,
                                 ld_candidates_cut_at_mass(list, proof->distribution.view, least));
    }
    if (most < mass) {
        proof->wide =
            narrower(proof->wide, ld_candidates_cut_at_mass(list, proof->distribution.view, most));
    }
}

static void find_cuts(struct proof *proof) {
    const struct ld_parameters *parameters = proof->parameters;
    struct ld_candidates *list = &proof->sampler->candidates;
    const struct ld_view *known = proof->distribution.view;
    float ceiling = proof->unlisted.ceiling;
    uint32_t k = ld_top_k_is_on(parameters, proof->listed.draw->row.width) ? parameters->top_k : 0;
    if (ceiling == -INFINITY || (k > 0 && count_above(known, ceiling) >= k)) {
        proof->narrow = proof->wide = ld_cut_find(&proof->distribution, parameters, list);
        return;
    }
    struct ld_cut floor = ld_cut_at(ld_cut_floor(&proof->distribution, parameters->min_p));
    if (k == 0 && parameters->top_p == 1) {
        proof->narrow = proof->wide = floor;
        return;
    }
    struct ld_cut top = ld_cut_at(-FLT_MAX);
    if (k > 0) {
        struct ld_cut last = ld_candidates_gather_top(list, known, k);
        top = list->count == k ? last : top;
    }
    proof->narrow = narrower(floor, ld_cut_at(ld_float_after(ceiling)));
    proof->wide = narrower(floor, top);
    if (parameters->top_p < 1) {
        struct ld_unlisted_range extra = unlisted_mass(proof);
        ld_candidates_gather(list, known, top);
        double weight = ld_exp(((double)ceiling - known->peak) / proof->distribution.temperature);
        cut_nuclei(proof, k > 0 ? fmin(extra.most, k * weight) : extra.most,
                   k > 0 ? 0 : extra.least);
    }
}

static bool choose_by_chain(struct proof *proof) {
    struct ld_view view = ld_listed_by_token(&proof->listed);
    bool drawn = ld_chain_draw(proof->sampler, proof->listed.draw, &view, proof->unlisted.ceiling,
                               &proof->chain);
    proof->choice = proof->chain.choice;
    return drawn;
}

/* Whether a listed token wins over the wide cut. */
static bool run_race(struct proof *proof) {
    const struct ld_listed *listed = &proof->listed;
    struct ld_noise noise = {proof->parameters->seed, listed->draw->position, listed->draw->index};
    if (proof->unlisted.ceiling >= proof->wide.logit) {
        struct ld_view capped = ld_unlisted_at_caps(&proof->unlisted);
        struct ld_distribution runners = {&capped, proof->distribution.temperature, 0};
        return ld_race(&runners, ld_listed_cut(listed, proof->wide), noise, &proof->choice) &&
               ld_bit(listed->listing.listed, proof->choice.token);
    }
    struct ld_candidates *list = &proof->sampler->candidates;
    ld_candidates_gather(list, &listed->adjusted, proof->wide);
    for (uint32_t i = 0; i < list->count; i++) {
        list->tokens[i] = listed->tokens[list->tokens[i]];
    }
    proof->choice = ld_race_candidates(&proof->distribution, list, noise);
    return true;
}

static bool choose(struct proof *proof) {
    const struct ld_listed *listed = &proof->listed;
    struct ld_choice *choice = &proof->choice;
    if (!proof->fused) {
        return choose_by_chain(proof);
    }
    if (is_greedy(proof)) {
        ld_choose_likeliest(proof->distribution.view, choice);
        proof->narrow = proof->wide = (struct ld_cut){choice->logit, choice->token};
        choice->token = listed->tokens[choice->token];
        return true;
    }
    find_cuts(proof);
    return run_race(proof) &&
           ld_cut_keeps(ld_listed_cut(listed, proof->narrow), choice->logit, choice->token);
}

/* Reports from a short row alone, which holds if no token that it lacks could have been named. */
static bool report(struct proof *proof, const struct ld_logprob_request *request, float ceiling,
                   struct ld_sample *sample) {
    struct ld_sampler *sampler = proof->sampler;
    const struct ld_listed *listed = &proof->listed;
    if (ceiling >= request->cut.logit &&
        count_above(request->distribution.view, ceiling) < request->top_count) {
        return false;
    }
    ld_logprobs_find(request, &sampler->candidates, sampler->top, sample);
    for (uint32_t i = 0; i < sample->top_count; i++) {
        sampler->top[i].token = listed->tokens[sampler->top[i].token];
    }
    if (request->logit >= ceiling) {
        return true;
    }
    sample->rank = 0;
    return ld_row_logit(listed->draw->row, sample->token) < listed->listing.bound;
}

static bool report_raw(struct proof *proof, struct ld_sample *sample) {
    const struct ld_listed *listed = &proof->listed;
    const struct ld_draw *draw = listed->draw;
    struct ld_view view = ld_listed_raw(listed, NULL);
    ld_view_scan(&view);
    float peak = view.peak;
    if (!ld_listing_normalises(listed->listing, peak)) {
        return false;
    }
    if (draw->real_tokens != NULL) {
        view = ld_listed_raw(listed, draw->real_tokens);
        ld_view_scan(&view);
    }
    double mass = 1 / ld_exp(fmin(peak - listed->listing.log_sum_exp, 0));
    struct ld_logprob_request request = {.distribution = {&view, 1, mass},
                                         .peak = peak,
                                         .cut = ld_cut_at(-FLT_MAX),
                                         .logit = ld_row_logit(draw->row, sample->token),
                                         .top_count = draw->parameters->top_logprobs};
    return report(proof, &request, ld_unlisted_raw_peak(listed, draw->real_tokens), sample);
}

static bool report_adjusted(struct proof *proof, struct ld_sample *sample) {
    struct ld_logprob_request request = {.distribution = proof->distribution,
                                         .peak = proof->listed.adjusted.peak,
                                         .cut = ld_cut_at(-FLT_MAX),
                                         .logit = proof->choice.logit,
                                         .top_count = proof->parameters->top_logprobs};
    const struct ld_view *known = proof->distribution.view;
    double temperature = proof->distribution.temperature;
    double *mass = &request.distribution.mass;
    float ceiling = proof->unlisted.ceiling;
    bool normalised;
    if (logprobs_need_mass(proof)) {
        struct ld_unlisted_range extra = unlisted_mass(proof);
        *mass = ld_mass_from(known, temperature, -FLT_MAX) + (extra.least + extra.most) / 2;
        normalised = extra.most - extra.least <= NORMALISER_MARGIN * *mass;
    } else {
        struct ld_candidates *kept = &proof->sampler->candidates;
        request.cut = proof->wide;
        ld_candidates_gather(kept, known, proof->wide);
        *mass = ld_candidates_weigh(kept, known, temperature);
        normalised = proof->wide.logit > ceiling && is_within(proof->wide, proof->narrow);
    }
    return normalised && report(proof, &request, ceiling, sample);
}

/* The stages have cut above every unlisted token, and give their view by token. */
static void report_chained(struct proof *proof, struct ld_sample *sample) {
    const struct ld_view *kept = &proof->chain.kept;
    double temperature = proof->chain.temperature;
    struct ld_logprob_request request = {
        .distribution = {kept, temperature,
                         ld_mass_from(kept, temperature, proof->chain.cut.logit)},
        .peak = kept->peak,
        .cut = proof->chain.cut,
        .logit = proof->choice.logit,
        .top_count = proof->parameters->top_logprobs};
    ld_logprobs_find(&request, &proof->sampler->candidates, proof->sampler->top, sample);
}

static bool prove(struct proof *proof, struct ld_sample *sample) {
    if (!(proof->listed.adjusted.peak > proof->unlisted.ceiling) || !choose(proof)) {
        return false;
    }
    *sample =
        (struct ld_sample){.token = proof->choice.token, .mirostat_mu = proof->chain.mirostat_mu};
    switch (proof->parameters->logprobs_at) {
    case LD_LOGPROBS_NONE:
        return true;
    case LD_LOGPROBS_RAW:
        return report_raw(proof, sample);
    case LD_LOGPROBS_FINAL:
        if (!proof->fused) {
            report_chained(proof, sample);
            return true;
        }
        return report_adjusted(proof, sample);
    default:
        return report_adjusted(proof, sample);
    }
}

bool ld_sparse_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                    struct ld_listing listing, struct ld_sample *sample) {
    *sample = (struct ld_sample){0};
    const struct ld_parameters *parameters = draw->parameters;
    if (draw->row.width == 0 || draw->row.width > sampler->width || draw->given_token != NULL ||
        ld_parameters_want_details(parameters) || may_hide_bad_logit(listing)) {
        return false;
    }
    /* NaN bounds nothing. */
    listing.bound = isnan(listing.bound) ? INFINITY : listing.bound;
    struct proof proof = {.sampler = sampler,
                          .parameters = parameters,
                          .listed = ld_listed_find(sampler, draw, listing),
                          .distribution = {&proof.listed.adjusted,
                                           ld_working_temperature(parameters->temperature), 0},
                          .fused = ld_stages_fuse(parameters)};
    if (!isfinite(proof.listed.adjusted.peak)) {
        return false;
    }
    proof.unlisted = ld_unlisted_find(&proof.listed);
    if (prove(&proof, sample)) {
        return true;
    }
    if (!ld_adjusts(draw)) {
        return false;
    }
    ld_unlisted_refine(&proof.unlisted);
    return prove(&proof, sample);
}
