#include "tests/sampling/scenario.h"

#include <float.h>

static bool one_in(struct random *random, uint32_t odds) {
    return random_below(random, odds) == 0;
}

static uint32_t choose_width(struct random *random, uint32_t widest) {
    switch (random_below(random, 4)) {
    case 0:
        return 1 + random_below(random, 40);
    case 1:
        return 256 * (1 + random_below(random, 4)) - 1 + random_below(random, 3);
    default:
        return 1 + random_below(random, widest);
    }
}

static void fill_logits(struct scenario *scenario, struct random *random) {
    double centre = PICK(random, 0, 0, 0, 12, -100, 3000);
    double spread = PICK(random, 0, 1e-40, 1e-6, 0.1, 1, 2, 3, 3, 3, 5, 30, 1e4, 5e37);
    double slope = PICK(random, 0, 0, 0, 0, 20, -20) / scenario->width;
    double step = PICK(random, 0, 0, 0, 0.5, 4);
    for (uint32_t token = 0; token < scenario->width; token++) {
        double logit = centre + spread * random_normal(random) + slope * token;
        scenario->logits[token] = (float)(step > 0 ? round(logit / step) * step : logit);
    }
    for (uint32_t spikes = (uint32_t)PICK(random, 0, 1, 10); spikes > 0; spikes--) {
        uint32_t token = random_below(random, scenario->width);
        scenario->logits[token] = (float)(centre + 12 + 4 * random_uniform(random));
    }
    for (uint32_t runs = (uint32_t)PICK(random, 0, 0, 1, 4); runs > 0; runs--) {
        float ban = (float)PICK(random, -INFINITY, -INFINITY, -FLT_MAX);
        uint32_t start = random_below(random, scenario->width);
        uint32_t end = start + random_below(random, scenario->width - start + 1);
        for (uint32_t token = start; token < end; token++) {
            scenario->logits[token] = ban;
        }
    }
    for (uint32_t bad = one_in(random, 12) ? 2 : 0; bad > 0; bad--) {
        uint32_t token = random_below(random, scenario->width);
        scenario->logits[token] = (float)PICK(random, NAN, -NAN, INFINITY);
    }
    for (uint32_t token = 0; token < scenario->width; token++) {
        scenario->logits[token] = representable(scenario->logits[token], scenario->format);
    }
}

static void choose_parameters(struct scenario *scenario, struct random *random) {
    struct ld_parameters *parameters = &scenario->parameters;
    double width = scenario->width;
    *parameters = ld_parameters_default();
    parameters->seed = random_bits(random);
    parameters->temperature =
        PICK(random, 0, 0, 1, 1, 1, 0.3, 0.7, 0.7, 1.5, 20, 1e-4, 1e-38, 1e-300, 1e30);
    if (one_in(random, 2)) {
        parameters->top_k = (int32_t)PICK(random, -1, 1, 2, 5, 40, 300, 1000, width / 2, width - 1,
                                          width, INT32_MAX);
    }
    if (one_in(random, 2)) {
        parameters->top_p = PICK(random, 1e-300, 0.01, 0.3, 0.5, 0.9, 0.95, 0.999, 1 - 1e-12);
    }
    if (one_in(random, 3)) {
        parameters->min_p = PICK(random, 1e-320, 1e-9, 0.001, 0.05, 0.3, 1);
    }
    if (one_in(random, 3)) {
        parameters->repetition_penalty = PICK(random, 1, 1.1, 2, 0.5, 1e-300, 1e300);
        parameters->frequency_penalty = PICK(random, 0, 0, 0.3, -0.3, 1e30);
        parameters->presence_penalty = PICK(random, 0, 0, 1.5, -2, -1e30);
    }
    parameters->logprobs_at = random_below(random, 4);
    parameters->top_logprobs = (uint32_t)PICK(random, 0, 1, 5, 20, LD_MAX_TOP_LOGPROBS);
}

static void choose_biases(struct scenario *scenario, struct random *random) {
    double share = PICK(random, 0, 0, 0, 0, 0.002, 0.1, 1);
    double size = PICK(random, 0, 1, 5, 5, 100, FLT_MAX);
    scenario->parameters.biases = scenario->biases;
    for (uint32_t token = 0; token < scenario->width; token++) {
        if (random_uniform(random) < share) {
            float bias = (float)(size * (2 * random_uniform(random) - 1));
            scenario->bias_of[token] = one_in(random, 8) ? -INFINITY : bias;
            scenario->biases[scenario->parameters.bias_count++] =
                (struct ld_bias){token, scenario->bias_of[token]};
        }
    }
}

/* The likelier of two, since a history is mostly made of likely tokens. */
static uint32_t choose_token(const struct scenario *scenario, struct random *random) {
    uint32_t one = random_below(random, scenario->width);
    uint32_t other = random_below(random, scenario->width);
    return scenario->logits[one] > scenario->logits[other] ? one : other;
}

static void choose_history(struct scenario *scenario, struct random *random) {
    uint32_t prompt[300];
    uint32_t length = (uint32_t)PICK(random, 0, 3, 300);
    for (uint32_t i = 0; i < length; i++) {
        prompt[i] = choose_token(scenario, random);
        scenario->in_prompt[prompt[i]] = true;
    }
    scenario->history = ld_history_new(prompt, length);
    assert_non_null(scenario->history);
    for (uint32_t steps = (uint32_t)PICK(random, 0, 5, 600); steps > 0; steps--) {
        uint32_t token = choose_token(scenario, random);
        if (scenario->output_count[token] > 0 && one_in(random, 3)) {
            ld_history_pop(scenario->history, token);
            scenario->output_count[token]--;
        } else {
            assert_true(ld_history_push(scenario->history, token));
            scenario->output_count[token]++;
        }
    }
}

static void choose_allowed(struct scenario *scenario, struct random *random) {
    uint32_t width = scenario->width;
    uint32_t real_count = width - (one_in(random, 4) ? random_below(random, width / 4 + 2) : 0);
    double share = PICK(random, 1, 1, 1, 1, 0.999, 0.9, 0.5, 0.01);
    if (real_count < width) {
        scenario->real_bits = allocate((width + 31) / 32, sizeof(uint32_t));
    }
    for (uint32_t token = 0; token < width; token++) {
        scenario->padding[token] = real_count < width && (token >= real_count || token == 3);
        if (scenario->padding[token]) {
            continue;
        }
        if (scenario->real_bits != NULL) {
            scenario->real_bits[token / 32] |= 1U << token % 32;
        }
        if (random_uniform(random) < share) {
            scenario->allowed[token] = true;
            scenario->allowed_bits[token / 32] |= 1U << token % 32;
            scenario->allowed_ids[scenario->allowed_count++] = token;
        }
    }
}

struct scenario scenario_make(uint64_t seed, uint32_t widest) {
    struct random random = {seed * 0x2545F4914F6CDD1D};
    uint32_t width = choose_width(&random, widest);
    struct scenario scenario = {
        .width = width,
        .logits = allocate(width, sizeof(float)),
        .bias_of = allocate(width, sizeof(float)),
        .in_prompt = allocate(width, sizeof(bool)),
        .output_count = allocate(width, sizeof(uint32_t)),
        .allowed = allocate(width, sizeof(bool)),
        .padding = allocate(width, sizeof(bool)),
        .biases = allocate(width, sizeof(struct ld_bias)),
        .allowed_bits = allocate((width + 31) / 32, sizeof(uint32_t)),
        .allowed_ids = allocate(width, sizeof(uint32_t)),
    };
    scenario.format = random_below(&random, 3);
    scenario.position = (uint32_t)random_bits(&random);
    scenario.index = random_below(&random, 3);
    fill_logits(&scenario, &random);
    choose_parameters(&scenario, &random);
    choose_biases(&scenario, &random);
    choose_history(&scenario, &random);
    choose_allowed(&scenario, &random);
    return scenario;
}

void scenario_free(struct scenario *scenario) {
    free(scenario->logits);
    free(scenario->bias_of);
    free(scenario->in_prompt);
    free(scenario->output_count);
    free(scenario->allowed);
    free(scenario->padding);
    free(scenario->biases);
    ld_history_free(scenario->history);
    free(scenario->allowed_bits);
    free(scenario->allowed_ids);
    free(scenario->real_bits);
}

struct ld_draw scenario_draw(const struct scenario *scenario) {
    return (struct ld_draw){
        .row = {scenario->logits, LD_F32, scenario->width, NULL},
        .parameters = &scenario->parameters,
        .history = scenario->history,
        .allowed.bits = scenario->allowed_count < scenario->width ? scenario->allowed_bits : NULL,
        .real_tokens = scenario->real_bits,
        .position = scenario->position,
        .index = scenario->index,
    };
}

static void choose_stages(struct ld_parameters *parameters, struct random *random) {
    parameters->dynatemp_range = PICK(random, 0, 0, 0, 0, 0, 0.5, 1e30);
    parameters->dynatemp_exponent = PICK(random, 0, 1, 1, 1e30);
    parameters->top_n_sigma = PICK(random, 0, 0, 0, 0, 0, 1e-30, 1, 1e30);
    parameters->typical_p = PICK(random, 1, 1, 1, 1, 1, 1, 1e-300, 0.5, 1 - 1e-12);
    parameters->epsilon_cutoff = PICK(random, 0, 0, 0, 0, 0, 1e-300, 0.001, 1);
    parameters->eta_cutoff = PICK(random, 0, 0, 0, 0, 0, 1e-300, 0.001, 1);
    parameters->xtc_probability = PICK(random, 0, 0, 0, 0.5, 1);
    parameters->xtc_threshold = PICK(random, 0, 0.01, 0.1, 1);
    parameters->min_keep = (uint32_t)PICK(random, 0, 0, 0, 3, 300, UINT32_MAX);
    parameters->mirostat_tau = PICK(random, 0, 0, 0, 0, 3, 1e30);
    parameters->redraw_window = (uint32_t)PICK(random, 0, 0, 0, 80);
    parameters->redraw_temperature = PICK(random, 0, 1);
    parameters->redraw_top_k = (int32_t)PICK(random, 0, 3);
    parameters->redraw_excludes = one_in(random, 2);
}

void scenario_add_samplers(struct scenario *scenario, struct ld_draw *draw) {
    struct ld_parameters *parameters = &scenario->parameters;
    struct random *random = &(struct random){parameters->seed};
    parameters->preset = random_below(random, LD_PRESET_LLAMA_CPP + 1);
    parameters->penalty_window = (int32_t)PICK(random, LD_PRESET_WINDOW, LD_WHOLE_WINDOW, 0, 30);
    parameters->dry_multiplier = PICK(random, 0, 0, 0.8, 1e30);
    parameters->dry_base = PICK(random, 1, 1.75, 1e30);
    if (!one_in(random, 3)) {
        choose_stages(parameters, random);
    }
    for (uint32_t i = 0; i < LD_STAGE_COUNT; i++) {
        uint32_t place = random_below(random, i + 1);
        scenario->order[i] = scenario->order[place];
        scenario->order[place] = i + 1;
    }
    parameters->order = scenario->order;
    parameters->order_count = one_in(random, 3) ? LD_STAGE_COUNT : 0;
    for (uint32_t i = 0; i < COUNT_OF(scenario->recent); i++) {
        bool repeats = i >= 7 && !one_in(random, 4);
        scenario->recent[i] = repeats ? scenario->recent[i - 7] : choose_token(scenario, random);
    }
    draw->recent = (struct ld_recent){scenario->recent, COUNT_OF(scenario->recent)};
    draw->mirostat_mu = PICK(random, -1e60, 0, 6, 1e60);
}
