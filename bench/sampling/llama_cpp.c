/* llama.cpp's sampler chain, driven as llama_sampler_sample drives it but without a model. The
 * chain holds only the stages that are on, with top-k first so that the others have less to do. */
#include <llama.h>
#include <math.h>
#include <stdlib.h>

#include "bench/sampling/contender.h"
#include "sampling/number.h"
#include "sampling/stages.h"

struct state {
    const struct workload *workload;
    struct llama_sampler *chain;
    llama_token_data *candidates;
    float *widened;
    struct ld_logprob top[LD_MAX_TOP_LOGPROBS + 1];
};

static void add_adjustments(struct llama_sampler *chain, const struct workload *workload) {
    const struct ld_parameters *parameters = &workload->parameters;
    if (parameters->bias_count > 0) {
        llama_logit_bias *biases = must_have(calloc(parameters->bias_count, sizeof *biases));
        for (uint32_t i = 0; i < parameters->bias_count; i++) {
            biases[i] = (llama_logit_bias){(llama_token)parameters->biases[i].token,
                                           parameters->biases[i].value};
        }
        llama_sampler_chain_add(
            chain, llama_sampler_init_logit_bias((int32_t)workload->width,
                                                 (int32_t)parameters->bias_count, biases));
        free(biases);
    }
    if (ld_parameters_penalise(parameters)) {
        uint32_t window = ld_penalty_window(parameters);
        struct llama_sampler *penalties = llama_sampler_init_penalties(
            (int32_t)(window < workload->history_length ? window : workload->history_length),
            (float)parameters->repetition_penalty, (float)parameters->frequency_penalty,
            (float)parameters->presence_penalty);
        llama_sampler_chain_add(chain, penalties);
    }
    if (parameters->dry_multiplier > 0) {
        /* Without sequence breakers it needs no vocabulary. */
        llama_sampler_chain_add(
            chain, llama_sampler_init_dry(
                       NULL, (int32_t)workload->history_length, (float)parameters->dry_multiplier,
                       (float)parameters->dry_base, (int32_t)parameters->dry_allowed_length,
                       parameters->dry_window, NULL, 0));
    }
    for (uint32_t i = 0; i < workload->history_length; i++) {
        llama_sampler_accept(chain, (llama_token)workload->history[i]);
    }
}

static struct llama_sampler *new_stage(const struct ld_parameters *parameters,
                                       enum ld_stage stage) {
    switch (stage) {
    case LD_STAGE_TEMPERATURE:
        return llama_sampler_init_temp_ext((float)parameters->temperature,
                                           (float)parameters->dynatemp_range,
                                           (float)parameters->dynatemp_exponent);
    case LD_STAGE_TOP_N_SIGMA:
        return llama_sampler_init_top_n_sigma((float)parameters->top_n_sigma);
    case LD_STAGE_TOP_P:
        return llama_sampler_init_top_p((float)parameters->top_p, parameters->min_keep);
    case LD_STAGE_MIN_P:
        return llama_sampler_init_min_p((float)parameters->min_p, parameters->min_keep);
    case LD_STAGE_TYPICAL_P:
        return llama_sampler_init_typical((float)parameters->typical_p, parameters->min_keep);
    case LD_STAGE_XTC:
        return llama_sampler_init_xtc((float)parameters->xtc_probability,
                                      (float)parameters->xtc_threshold, parameters->min_keep,
                                      (uint32_t)parameters->seed);
    default:
        give_up("llama.cpp has no %s", ld_stage_name(stage));
    }
}

static void add_choice(struct llama_sampler *chain, const struct ld_parameters *parameters) {
    if (parameters->temperature == 0) {
        llama_sampler_chain_add(chain, llama_sampler_init_greedy());
        return;
    }
    if (parameters->top_k > 0) {
        llama_sampler_chain_add(chain, llama_sampler_init_top_k(parameters->top_k));
    }
    struct ld_stages stages = ld_stages_of(parameters);
    for (uint32_t i = 0; i < stages.count; i++) {
        if (stages.items[i] != LD_STAGE_TOP_K) {
            llama_sampler_chain_add(chain, new_stage(parameters, stages.items[i]));
        }
    }
    uint32_t seed = (uint32_t)parameters->seed;
    llama_sampler_chain_add(
        chain, parameters->mirostat_tau > 0
                   ? llama_sampler_init_mirostat_v2(seed, (float)parameters->mirostat_tau,
                                                    (float)parameters->mirostat_eta)
                   : llama_sampler_init_dist(seed));
}

static void *open_chain(const struct workload *workload) {
    struct state *state = must_have(calloc(1, sizeof *state));
    struct llama_sampler_chain_params options = llama_sampler_chain_default_params();
    options.no_perf = true;
    state->workload = workload;
    state->chain = llama_sampler_chain_init(options);
    state->candidates = must_have(calloc(workload->width, sizeof *state->candidates));
    state->widened = must_have(calloc(workload->width, sizeof *state->widened));
    add_adjustments(state->chain, workload);
    add_choice(state->chain, &workload->parameters);
    return state;
}

/* The library has no call for logprobs. This is the plain way, which sorts only the few listed. */
static void find_logprobs(struct state *state, const float *logits) {
    uint32_t width = state->workload->width;
    uint32_t last = state->workload->parameters.top_logprobs;
    struct ld_logprob *top = state->top;
    for (uint32_t place = 0; place <= last; place++) {
        top[place].logprob = -INFINITY;
    }
    for (uint32_t token = 0; token < width; token++) {
        if (logits[token] > top[last].logprob) {
            uint32_t place = last;
            for (; place > 0 && logits[token] > top[place - 1].logprob; place--) {
                top[place] = top[place - 1];
            }
            top[place] = (struct ld_logprob){token, logits[token]};
        }
    }
    float peak = top[0].logprob;
    float mass = 0;
    for (uint32_t token = 0; token < width; token++) {
        mass += expf(logits[token] - peak);
    }
    for (uint32_t place = 0; place <= last; place++) {
        top[place].logprob -= peak + logf(mass);
    }
}

static uint32_t sample_row(void *opaque, const void *row) {
    struct state *state = opaque;
    size_t width = state->workload->width;
    const float *logits = row;
    if (state->workload->format == LD_BF16) {
        float *restrict widened = state->widened;
        for (size_t token = 0; token < width; token++) {
            widened[token] = ld_bf16_value(((const uint16_t *)row)[token]);
        }
        logits = widened;
    }
    llama_token_data *restrict candidates = state->candidates;
    for (size_t token = 0; token < width; token++) {
        candidates[token] = (llama_token_data){(llama_token)token, logits[token], 0};
    }
    llama_token_data_array array = {state->candidates, width, -1, false};
    llama_sampler_apply(state->chain, &array);
    if (state->workload->parameters.logprobs_at != LD_LOGPROBS_NONE) {
        find_logprobs(state, logits);
    }
    return (uint32_t)array.data[array.selected].id;
}

static void close_chain(void *opaque) {
    struct state *state = opaque;
    llama_sampler_free(state->chain);
    free(state->candidates);
    free(state->widened);
    free(state);
}

const struct contender llama_cpp_contender = {open_chain, sample_row, close_chain};
