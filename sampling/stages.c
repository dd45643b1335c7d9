#include "sampling/stages.h"

#define LOWEST_TEMPERATURE 1e-38

#define LATE_STAGES LD_STAGE_TYPICAL_P, LD_STAGE_EPSILON, LD_STAGE_ETA, LD_STAGE_XTC
#define DEFAULT_ORDER                                                                              \
    LD_STAGE_TEMPERATURE, LD_STAGE_TOP_N_SIGMA, LD_STAGE_TOP_K, LD_STAGE_TOP_P, LD_STAGE_MIN_P,    \
        LATE_STAGES

static const struct ld_preset_rules presets[] = {
    [LD_PRESET_NONE] = {.order = {DEFAULT_ORDER}},
    [LD_PRESET_TRANSFORMERS] = {.order = {DEFAULT_ORDER}, .keeps_ties = true, .top_k_yields = true},
    [LD_PRESET_VLLM] = {.order = {LD_STAGE_TEMPERATURE, LD_STAGE_TOP_N_SIGMA, LD_STAGE_MIN_P,
                                  LD_STAGE_TOP_K, LD_STAGE_TOP_P, LATE_STAGES},
                        .keeps_ties = true,
                        .holds_stops = true},
    /* SGLang judges top-k and top-p on the same distribution, which is to run top-p first. */
    [LD_PRESET_SGLANG] = {.order = {LD_STAGE_TEMPERATURE, LD_STAGE_TOP_N_SIGMA, LD_STAGE_TOP_P,
                                    LD_STAGE_TOP_K, LD_STAGE_MIN_P, LATE_STAGES},
                          .prompt = LD_PROMPT_IN_NO_PENALTY,
                          .adjusts_backwards = true,
                          .top_p_passes = true},
    [LD_PRESET_LLAMA_CPP] = {.order = {LD_STAGE_TOP_N_SIGMA, LD_STAGE_TOP_K, LD_STAGE_TYPICAL_P,
                                       LD_STAGE_TOP_P, LD_STAGE_MIN_P, LD_STAGE_EPSILON,
                                       LD_STAGE_ETA, LD_STAGE_XTC, LD_STAGE_TEMPERATURE},
                             .prompt = LD_PROMPT_IN_ALL_PENALTIES,
                             .penalty_window = 64,
                             .typical_passes = true,
                             .counts_banned = true},
};

const struct ld_preset_rules *ld_preset_of(const struct ld_parameters *parameters) {
    return &presets[parameters->preset];
}

struct ld_penalties ld_penalties_of(const struct ld_parameters *parameters) {
    return (struct ld_penalties){parameters->repetition_penalty, parameters->frequency_penalty,
                                 parameters->presence_penalty,
                                 ld_preset_of(parameters)->adjusts_backwards};
}

double ld_working_temperature(double temperature) {
    if (temperature == 0) {
        return 1;
    }
    return temperature < LOWEST_TEMPERATURE ? LOWEST_TEMPERATURE : temperature;
}

const char *ld_stage_name(enum ld_stage stage) {
    static const char *const names[] = {
        [LD_STAGE_TEMPERATURE] = "temperature",
        [LD_STAGE_TOP_N_SIGMA] = "top_n_sigma",
        [LD_STAGE_TOP_K] = "top_k",
        [LD_STAGE_TOP_P] = "top_p",
        [LD_STAGE_MIN_P] = "min_p",
        [LD_STAGE_TYPICAL_P] = "typical_p",
        [LD_STAGE_EPSILON] = "epsilon_cutoff",
        [LD_STAGE_ETA] = "eta_cutoff",
        [LD_STAGE_XTC] = "xtc",
    };
    return names[stage];
}

static uint32_t bit_if(bool condition, enum ld_stage stage) {
    return (uint32_t)condition << stage;
}

static uint32_t bit(enum ld_stage stage) {
    return bit_if(true, stage);
}

static uint32_t stages_on(const struct ld_parameters *parameters) {
    return bit_if(parameters->temperature != 1 || parameters->dynatemp_range > 0,
                  LD_STAGE_TEMPERATURE) |
           bit_if(parameters->top_n_sigma > 0, LD_STAGE_TOP_N_SIGMA) |
           bit_if(parameters->top_k > 0, LD_STAGE_TOP_K) |
           bit_if(parameters->top_p < 1, LD_STAGE_TOP_P) |
           bit_if(parameters->min_p > 0, LD_STAGE_MIN_P) |
           bit_if(parameters->typical_p < 1, LD_STAGE_TYPICAL_P) |
           bit_if(parameters->epsilon_cutoff > 0, LD_STAGE_EPSILON) |
           bit_if(parameters->eta_cutoff > 0, LD_STAGE_ETA) |
           bit_if(parameters->xtc_probability > 0, LD_STAGE_XTC);
}

bool ld_stage_is_on(const struct ld_parameters *parameters, enum ld_stage stage) {
    return (stages_on(parameters) & bit(stage)) != 0;
}

struct ld_stages ld_stages_of(const struct ld_parameters *parameters) {
    bool given = parameters->order_count > 0;
    const uint32_t *order = given ? parameters->order : ld_preset_of(parameters)->order;
    uint32_t on = stages_on(parameters);
    struct ld_stages stages = {.count = 0};
    for (uint32_t i = 0; i < (given ? parameters->order_count : LD_STAGE_COUNT); i++) {
        if ((on & bit(order[i])) != 0) {
            stages.items[stages.count++] = order[i];
        }
    }
    return stages;
}

/* Only typical-p and XTC can drop the likeliest token. */
static bool greedy_comes_first(struct ld_stages stages) {
    for (uint32_t i = 0; stages.items[i] != LD_STAGE_TEMPERATURE; i++) {
        if (stages.items[i] == LD_STAGE_TYPICAL_P || stages.items[i] == LD_STAGE_XTC) {
            return false;
        }
    }
    return true;
}

/* `earlier` has a bit for each stage that ran before. Top-k commutes with the temperature and with
 * min-p. */
static bool joins_the_cut(const struct ld_parameters *parameters, enum ld_stage stage,
                          uint32_t earlier) {
    const struct ld_preset_rules *preset = ld_preset_of(parameters);
    bool keeps_one = parameters->min_keep <= 1;
    switch (stage) {
    case LD_STAGE_TEMPERATURE:
        return (earlier & ~bit(LD_STAGE_TOP_K)) == 0;
    case LD_STAGE_TOP_K:
        return !preset->keeps_ties && (earlier & bit(LD_STAGE_TOP_P)) == 0;
    case LD_STAGE_TOP_P:
        return keeps_one && !preset->top_p_passes && (earlier & bit(LD_STAGE_MIN_P)) == 0;
    case LD_STAGE_MIN_P:
        return keeps_one;
    default:
        return false;
    }
}

bool ld_stages_fuse(const struct ld_parameters *parameters) {
    if (parameters->dynatemp_range > 0 || parameters->mirostat_tau > 0 ||
        parameters->redraw_window > 0) {
        return false;
    }
    struct ld_stages stages = ld_stages_of(parameters);
    if (parameters->temperature == 0) {
        return greedy_comes_first(stages);
    }
    uint32_t earlier = 0;
    for (uint32_t i = 0; i < stages.count; earlier |= bit(stages.items[i++])) {
        if (!joins_the_cut(parameters, stages.items[i], earlier)) {
            return false;
        }
    }
    return true;
}
