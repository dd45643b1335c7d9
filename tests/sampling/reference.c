#include "tests/sampling/reference.h"

#include <Random123/philox.h>
#include <float.h>

#define TOP_P_ROUNDING 1e-6

struct distribution {
    struct ranking ranking;
    const bool *unlisted; /* by token, or NULL */
    double temperature;
    double mass;
};

static double exponential(philox4x32_ctr_t words) {
    uint32_t low_bits = words.v[1] / 4096;
    return -log((words.v[0] * 0x1p20 + low_bits + 0.5) / 0x1p52);
}

double reference_noise(uint64_t seed, uint32_t position, uint32_t index, uint32_t token) {
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    philox4x32_ctr_t group =
        philox4x32_R(10, (philox4x32_ctr_t){{token / 256, 0, position, index}}, key);
    philox4x32_ctr_t own = philox4x32_R(10, (philox4x32_ctr_t){{token, 1, position, index}}, key);
    bool leads = token % 256 == group.v[2] % 256;
    return -log(exponential(group) / 256 + (leads ? 0 : exponential(own)));
}

static int likelier_first(const void *one, const void *other) {
    const struct entry *a = one;
    const struct entry *b = other;
    if (a->logit != b->logit) {
        return a->logit > b->logit ? -1 : 1;
    }
    return (a->token > b->token) - (a->token < b->token);
}

struct ranking reference_rank(const float *logits, uint32_t width) {
    struct ranking ranking = {allocate(width, sizeof(struct entry)), 0};
    for (uint32_t token = 0; token < width; token++) {
        if (logits[token] > -INFINITY) {
            ranking.entries[ranking.count++] = (struct entry){token, logits[token]};
        }
    }
    qsort(ranking.entries, ranking.count, sizeof *ranking.entries, likelier_first);
    return ranking;
}

static double temperature_of(const struct ld_parameters *parameters) {
    return parameters->temperature == 0 ? 1 : fmax(parameters->temperature, 1e-38);
}

static double scaled(struct ranking ranking, uint32_t place, double temperature) {
    return (ranking.entries[place].logit - ranking.entries[0].logit) / temperature;
}

static double mass_of(struct ranking ranking, double temperature) {
    double mass = 0;
    for (uint32_t place = 0; place < ranking.count; place++) {
        mass += exp(scaled(ranking, place, temperature));
    }
    return mass;
}

static uint32_t count_kept(struct ranking ranking, const struct ld_parameters *parameters,
                           double top_p) {
    double temperature = temperature_of(parameters);
    if (parameters->top_k > 0 && (uint32_t)parameters->top_k < ranking.count) {
        ranking.count = (uint32_t)parameters->top_k;
    }
    double target = top_p >= 1 ? INFINITY : top_p * mass_of(ranking, temperature);
    uint32_t count = 1;
    double mass = 1;
    while (count < ranking.count && mass < target &&
           scaled(ranking, count, temperature) >= log(parameters->min_p)) {
        mass += exp(scaled(ranking, count++, temperature));
    }
    return count;
}

struct kept reference_keep(struct ranking ranking, const struct ld_parameters *parameters) {
    if (parameters->temperature == 0) {
        return (struct kept){1, 1};
    }
    double rounding = parameters->top_p < 1 ? TOP_P_ROUNDING : 0;
    return (struct kept){count_kept(ranking, parameters, parameters->top_p - rounding),
                         count_kept(ranking, parameters, parameters->top_p + rounding)};
}

static float to_finite_float(double value) {
    return (float)fmin(fmax(value, -FLT_MAX), FLT_MAX);
}

static float adjusted_logit(const struct scenario *scenario, uint32_t token) {
    const struct ld_parameters *parameters = &scenario->parameters;
    if (!scenario->allowed[token] || scenario->bias_of[token] == -INFINITY) {
        return -INFINITY;
    }
    if (!isfinite(scenario->logits[token])) {
        return scenario->logits[token];
    }
    double logit = to_finite_float((double)scenario->logits[token] + scenario->bias_of[token]);
    if (scenario->in_prompt[token] || scenario->output_count[token] > 0) {
        double penalty = parameters->repetition_penalty;
        logit = logit > 0 ? logit / penalty : logit * penalty;
    }
    if (scenario->output_count[token] > 0) {
        logit -= parameters->frequency_penalty * scenario->output_count[token];
        logit -= parameters->presence_penalty;
    }
    return to_finite_float(logit);
}

static bool lists(const struct distribution *distribution, uint32_t place) {
    return !distribution->unlisted ||
           !distribution->unlisted[distribution->ranking.entries[place].token];
}

static bool has_logprob(const struct distribution *distribution, uint32_t place, float logprob) {
    double exact = scaled(distribution->ranking, place, distribution->temperature);
    return logprob <= 0 && logprob_is_close(logprob, exact - log(distribution->mass));
}

static const char *judge_logprobs(const struct distribution *distribution, uint32_t top_count,
                                  const struct outcome *outcome) {
    const struct entry *entries = distribution->ranking.entries;
    uint32_t own = 0;
    while (entries[own].token != outcome->token) {
        own++;
    }
    if (!has_logprob(distribution, own, outcome->logprob)) {
        return "logprob";
    }
    uint32_t rank = 1;
    for (uint32_t place = 0; entries[place].logit > entries[own].logit; place++) {
        rank += lists(distribution, place);
    }
    if (rank != outcome->rank) {
        return "rank";
    }
    uint32_t listed = 0;
    for (uint32_t place = 0; place < distribution->ranking.count && listed < top_count; place++) {
        if (!lists(distribution, place)) {
            continue;
        }
        if (listed == outcome->top_count || outcome->top[listed].token != entries[place].token) {
            return "list of alternatives";
        }
        if (!has_logprob(distribution, place, outcome->top[listed++].logprob)) {
            return "logprob of an alternative";
        }
    }
    return listed == outcome->top_count ? NULL : "number of alternatives";
}

/* Tries each number of tokens that may have been kept. */
static const char *judge_draw(const struct scenario *scenario, struct ranking ranking,
                              const struct outcome *outcome) {
    const struct ld_parameters *parameters = &scenario->parameters;
    struct kept kept = reference_keep(ranking, parameters);
    struct distribution final = {{ranking.entries, 0}, NULL, temperature_of(parameters), 0};
    const char *fault = "token";
    double best_score = -INFINITY;
    uint32_t winner = 0;
    for (uint32_t place = 0; place < kept.most && fault != NULL; place++) {
        uint32_t token = ranking.entries[place].token;
        double logit = scaled(ranking, place, final.temperature);
        double score =
            logit + reference_noise(parameters->seed, scenario->position, scenario->index, token);
        if (score > best_score) {
            best_score = score;
            winner = token;
        }
        final.ranking.count++;
        final.mass += exp(logit);
        if (final.ranking.count >= kept.fewest && winner == outcome->token) {
            fault = parameters->logprobs_at == LD_LOGPROBS_FINAL
                        ? judge_logprobs(&final, parameters->top_logprobs, outcome)
                        : NULL;
        }
    }
    return fault;
}

static const char *judge_sample(const struct scenario *scenario, struct ranking adjusted,
                                const struct outcome *outcome) {
    const struct ld_parameters *parameters = &scenario->parameters;
    const char *fault = judge_draw(scenario, adjusted, outcome);
    if (fault == NULL && parameters->logprobs_at == LD_LOGPROBS_ADJUSTED) {
        double temperature = temperature_of(parameters);
        struct distribution all = {adjusted, NULL, temperature, mass_of(adjusted, temperature)};
        fault = judge_logprobs(&all, parameters->top_logprobs, outcome);
    } else if (fault == NULL && parameters->logprobs_at == LD_LOGPROBS_RAW) {
        struct ranking raw = reference_rank(scenario->logits, scenario->width);
        struct distribution all = {raw, scenario->padding, 1, mass_of(raw, 1)};
        fault = judge_logprobs(&all, parameters->top_logprobs, outcome);
        free(raw.entries);
    }
    return fault;
}

static const char *judge_logits(const struct scenario *scenario, const float *adjusted,
                                const struct outcome *outcome) {
    bool raw = scenario->parameters.logprobs_at == LD_LOGPROBS_RAW;
    for (uint32_t token = 0; token < scenario->width; token++) {
        if (!((raw ? scenario->logits : adjusted)[token] < INFINITY)) {
            bool named = outcome->status == LD_SAMPLE_BAD_LOGIT && outcome->token == token;
            return named ? NULL : "report of a bad logit";
        }
    }
    struct ranking ranking = reference_rank(adjusted, scenario->width);
    const char *fault = "status";
    if (outcome->status == (ranking.count > 0 ? LD_SAMPLE_OK : LD_SAMPLE_NOTHING_ALLOWED)) {
        fault = ranking.count > 0 ? judge_sample(scenario, ranking, outcome) : NULL;
    }
    free(ranking.entries);
    return fault;
}

const char *reference_judge(const struct scenario *scenario, const struct outcome *outcome) {
    float *adjusted = allocate(scenario->width, sizeof *adjusted);
    for (uint32_t token = 0; token < scenario->width; token++) {
        adjusted[token] = adjusted_logit(scenario, token);
    }
    const char *fault = judge_logits(scenario, adjusted, outcome);
    free(adjusted);
    return fault;
}
