#include "sampling/cpu/chain.h"

#include <math.h>

#include "sampling/cpu/kept.h"
#include "sampling/cpu/moments.h"
#include "sampling/cpu/typical.h"
#include "sampling/stages.h"

/* Added to the draw's index. */
enum {
    REDRAW_INDEX = 1,
    COIN_INDEX = 2,
};

struct chain {
    const struct ld_parameters *parameters;
    const struct ld_preset_rules *preset;
    struct ld_noise noise;
    struct ld_candidates *list;
    struct ld_kept kept;
    double temperature;
    uint32_t places; /* the candidates, counted with those at -inf that no stage has dropped */
};

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static struct ld_distribution distribution_of(const struct chain *chain) {
    return (struct ld_distribution){&chain->kept.view, chain->temperature, 0};
}

static struct ld_uncertainty uncertainty_of(const struct chain *chain) {
    return ld_uncertainty_of(&chain->kept.view, chain->temperature);
}

static bool sees_every_token(const struct chain *chain) {
    return chain->kept.ceiling == -INFINITY;
}

static uint32_t candidate_count(const struct chain *chain) {
    return chain->preset->counts_banned ? chain->places : ld_spread_of(&chain->kept.view).count;
}

/* The cut for tokens that weigh at least `weight`, where the peak weighs 1. */
static struct ld_cut cut_at_weight(const struct chain *chain, double weight) {
    struct ld_distribution distribution = distribution_of(chain);
    return ld_cut_at(weight > 1 ? INFINITY : ld_cut_floor(&distribution, weight));
}

static bool keep_top(struct chain *chain, uint32_t k, bool with_ties) {
    chain->places = smaller(chain->places, k);
    if (k >= chain->kept.view.row.width) {
        return true;
    }
    struct ld_cut cut = ld_candidates_gather_top(chain->list, &chain->kept.view, k);
    if (chain->list->count < k) {
        return ld_kept_narrow(&chain->kept, -FLT_MAX);
    }
    if (with_ties) {
        ld_candidates_gather(chain->list, &chain->kept.view, ld_cut_at(cut.logit));
    }
    return ld_kept_narrow(&chain->kept, cut.logit);
}

/* Where the cut would keep fewer than `fewest`, that many of the likeliest stay. */
static bool keep_cut(struct chain *chain, struct ld_cut cut, uint32_t fewest, bool with_ties) {
    fewest = fewest == 0 ? 1 : fewest;
    ld_candidates_gather(chain->list, &chain->kept.view, cut);
    if (chain->list->count < fewest) {
        return keep_top(chain, fewest, with_ties);
    }
    chain->places = chain->list->count;
    return ld_kept_narrow(&chain->kept, cut.logit);
}

static double dynamic_temperature(const struct chain *chain) {
    const struct ld_parameters *parameters = chain->parameters;
    double lowest = fmax(parameters->temperature - parameters->dynatemp_range, 0);
    double highest = parameters->temperature + parameters->dynatemp_range;
    uint32_t count = candidate_count(chain);
    if (count <= 1 || parameters->dynatemp_exponent == 0) {
        return highest;
    }
    double share = fmin(uncertainty_of(chain).entropy / ld_log(count), 1);
    double rise = share > 0 ? ld_exp(parameters->dynatemp_exponent * ld_log(share)) : 0;
    return lowest + (highest - lowest) * rise;
}

static bool run_temperature(struct chain *chain) {
    double temperature = chain->parameters->temperature;
    if (chain->parameters->dynatemp_range > 0) {
        if (!sees_every_token(chain)) {
            return false;
        }
        temperature = dynamic_temperature(chain);
    }
    chain->temperature = ld_working_temperature(temperature);
    return temperature > 0 || keep_top(chain, 1, false);
}

/* The dropped tokens keep their places, as llama.cpp only sets them to -inf. */
static bool run_top_n_sigma(struct chain *chain) {
    const struct ld_view *view = &chain->kept.view;
    float floor =
        ld_round_up(view->peak - chain->parameters->top_n_sigma * ld_spread_of(view).deviation);
    ld_candidates_gather(chain->list, view, ld_cut_at(floor));
    return ld_kept_narrow(&chain->kept, floor);
}

static bool run_top_k(struct chain *chain) {
    uint32_t k = (uint32_t)chain->parameters->top_k;
    if (chain->preset->top_k_yields && k < chain->parameters->min_keep) {
        k = chain->parameters->min_keep;
    }
    return keep_top(chain, k, chain->preset->keeps_ties);
}

static bool run_top_p(struct chain *chain) {
    struct ld_distribution distribution = distribution_of(chain);
    double share = ld_share_to_reach(chain->parameters->top_p, chain->preset->top_p_passes);
    return keep_cut(chain, ld_cut_nucleus(&distribution, share, -FLT_MAX, chain->list),
                    chain->parameters->min_keep, false);
}

static bool run_min_p(struct chain *chain) {
    return keep_cut(chain, cut_at_weight(chain, chain->parameters->min_p),
                    chain->parameters->min_keep, false);
}

static bool run_typical_p(struct chain *chain) {
    const struct ld_parameters *parameters = chain->parameters;
    struct ld_distribution distribution = distribution_of(chain);
    struct ld_typical typical = {
        ld_share_to_reach(parameters->typical_p, chain->preset->typical_passes),
        parameters->min_keep, chain->preset->keeps_ties};
    ld_typical_gather(&distribution, typical, chain->list, chain->kept.sampler->nearness);
    uint32_t fewest = smaller(chain->places, parameters->min_keep);
    chain->places = chain->list->count > fewest ? chain->list->count : fewest;
    return ld_kept_narrow(&chain->kept, -FLT_MAX);
}

static bool keep_from_probability(struct chain *chain, double probability, double mass) {
    return keep_cut(chain, cut_at_weight(chain, probability * mass), chain->parameters->min_keep,
                    chain->preset->keeps_ties);
}

static bool run_epsilon(struct chain *chain) {
    return keep_from_probability(chain, chain->parameters->epsilon_cutoff,
                                 uncertainty_of(chain).mass);
}

static bool run_eta(struct chain *chain) {
    struct ld_uncertainty uncertainty = uncertainty_of(chain);
    double eta = chain->parameters->eta_cutoff;
    return keep_from_probability(chain, fmin(eta, sqrt(eta) * ld_exp(-uncertainty.entropy)),
                                 uncertainty.mass);
}

/* Takes the least likely token off a list that is not empty. */
static void spare_the_last(struct ld_candidates *list) {
    uint32_t last = 0;
    for (uint32_t i = 1; i < list->count; i++) {
        last = list->logits[i] <= list->logits[last] ? i : last;
    }
    list->tokens[last] = list->tokens[--list->count];
}

static bool run_xtc(struct chain *chain) {
    const struct ld_parameters *parameters = chain->parameters;
    struct ld_noise coin = chain->noise;
    coin.index += COIN_INDEX;
    if (ld_random(coin, LD_STREAM_GROUPS, 0).uniform >= parameters->xtc_probability) {
        return true;
    }
    struct ld_candidates *list = chain->list;
    double weight = parameters->xtc_threshold * uncertainty_of(chain).mass;
    ld_candidates_gather(list, &chain->kept.view, cut_at_weight(chain, weight));
    if (list->count < 2) {
        return true;
    }
    spare_the_last(list);
    if (parameters->min_keep > 1 &&
        candidate_count(chain) < (uint64_t)list->count + parameters->min_keep) {
        return true;
    }
    chain->places -= smaller(chain->places, list->count);
    return ld_kept_drop(&chain->kept);
}

static bool run_stages(struct chain *chain) {
    static const struct {
        bool (*run)(struct chain *chain);
        bool weighs_all; /* so it cannot do without any token that is left */
    } table[] = {
        [LD_STAGE_TEMPERATURE] = {run_temperature, false},
        [LD_STAGE_TOP_N_SIGMA] = {run_top_n_sigma, true},
        [LD_STAGE_TOP_K] = {run_top_k, false},
        [LD_STAGE_TOP_P] = {run_top_p, true},
        [LD_STAGE_MIN_P] = {run_min_p, false},
        [LD_STAGE_TYPICAL_P] = {run_typical_p, true},
        [LD_STAGE_EPSILON] = {run_epsilon, true},
        [LD_STAGE_ETA] = {run_eta, true},
        [LD_STAGE_XTC] = {run_xtc, true},
    };
    struct ld_stages stages = ld_stages_of(chain->parameters);
    for (uint32_t i = 0; i < stages.count; i++) {
        enum ld_stage stage = stages.items[i];
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): stages count from 1 */
        if ((table[stage].weighs_all && !sees_every_token(chain)) || !table[stage].run(chain)) {
            return false;
        }
    }
    return sees_every_token(chain);
}

/* Keeps the tokens whose surprise is at most `mu` bits. That is often most of the row, so they are
 * not copied. */
static bool run_mirostat(struct chain *chain, double mu, struct ld_cut *cut) {
    double weight = mu < 0 ? INFINITY : uncertainty_of(chain).mass * ld_exp(-mu * LD_LN_2);
    if (weight > 1) {
        return keep_top(chain, 1, false);
    }
    *cut = cut_at_weight(chain, weight);
    return true;
}

static bool run(struct chain *chain, const struct ld_draw *draw, struct ld_chain_result *result) {
    result->cut = ld_cut_at(-FLT_MAX);
    if (!run_stages(chain) || (chain->parameters->mirostat_tau > 0 &&
                               !run_mirostat(chain, draw->mirostat_mu, &result->cut))) {
        return false;
    }
    double mass = draw->parameters->mirostat_tau > 0
                      ? ld_mass_from(&chain->kept.view, chain->temperature, result->cut.logit)
                      : 1;
    result->kept = ld_kept_by_token(&chain->kept);
    result->temperature = chain->temperature;
    struct ld_distribution distribution = {&result->kept, chain->temperature, 0};
    if (!ld_race(&distribution, result->cut, chain->noise, &result->choice) ||
        !(result->choice.logit <= result->kept.peak)) {
        return false;
    }
    double offset = ((double)result->choice.logit - result->kept.peak) / chain->temperature;
    double excess = (ld_log(mass) - offset) / LD_LN_2 - draw->parameters->mirostat_tau;
    result->mirostat_mu = draw->mirostat_mu - draw->parameters->mirostat_eta * excess;
    return true;
}

static bool calls_for_redraw(const struct ld_draw *draw, uint32_t token) {
    uint32_t window =
        smaller(draw->parameters->redraw_window, smaller(draw->position, draw->recent.count));
    uint32_t repeats = 0;
    for (uint32_t back = 1; back <= window; back++) {
        repeats += draw->recent.tokens[draw->recent.count - back] == token;
    }
    return window > 0 && repeats >= draw->parameters->redraw_repeats;
}

static struct ld_parameters redraw_parameters(const struct ld_parameters *first) {
    struct ld_parameters second = ld_parameters_default();
    second.preset = first->preset;
    second.temperature = first->redraw_temperature;
    second.top_k = first->redraw_top_k;
    second.top_p = first->redraw_top_p;
    return second;
}

/* A token that is the only one stays. */
static bool exclude(struct chain *chain, uint32_t token) {
    struct ld_kept all = chain->kept;
    chain->list->tokens[0] = token;
    chain->list->count = 1;
    if (ld_kept_drop(&chain->kept)) {
        return true;
    }
    chain->kept = all;
    return sees_every_token(chain);
}

bool ld_chain_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                   const struct ld_view *view, float ceiling, struct ld_chain_result *result) {
    struct chain first = {.parameters = draw->parameters,
                          .preset = ld_preset_of(draw->parameters),
                          .noise = {draw->parameters->seed, draw->position, draw->index},
                          .list = &sampler->candidates,
                          .kept = ld_kept_all(sampler, view, ceiling),
                          .temperature = 1,
                          .places = view->row.width};
    struct chain second = first;
    if (!run(&first, draw, result)) {
        return false;
    }
    if (!calls_for_redraw(draw, result->choice.token)) {
        return true;
    }
    struct ld_parameters parameters = redraw_parameters(draw->parameters);
    second.parameters = &parameters;
    second.noise.index += REDRAW_INDEX;
    return (!draw->parameters->redraw_excludes || exclude(&second, result->choice.token)) &&
           run(&second, draw, result);
}
