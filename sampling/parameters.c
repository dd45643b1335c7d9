#include "sampling/parameters.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "sampling/stages.h"

/* Far above any use, and low enough that no product with a count or a logit's weight overflows. */
#define LARGEST_SETTING 1e30

struct refusal {
    char *message;
    size_t size;
};

__attribute__((format(printf, 2, 3))) static bool refuse(struct refusal refusal, const char *format,
                                                         ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal.message, refusal.size, format, arguments);
    va_end(arguments);
    return false;
}

struct ld_parameters ld_parameters_default(void) {
    return (struct ld_parameters){
        .repetition_penalty = 1,
        .penalty_window = LD_PRESET_WINDOW,
        .dry_base = 1.75,
        .dry_allowed_length = 2,
        .dry_window = LD_WHOLE_WINDOW,
        .temperature = 1,
        .dynatemp_exponent = 1,
        .top_p = 1,
        .typical_p = 1,
        .xtc_threshold = 0.1,
        .mirostat_eta = 0.1,
        .redraw_repeats = 1,
        .redraw_temperature = 1,
        .redraw_top_p = 1,
    };
}

bool ld_parameters_penalise(const struct ld_parameters *parameters) {
    return parameters->repetition_penalty != 1 || parameters->frequency_penalty != 0 ||
           parameters->presence_penalty != 0;
}

uint32_t ld_penalty_window(const struct ld_parameters *parameters) {
    if (parameters->penalty_window != LD_PRESET_WINDOW) {
        return (uint32_t)parameters->penalty_window;
    }
    uint32_t window = ld_preset_of(parameters)->penalty_window;
    return window == 0 ? UINT32_MAX : window;
}

bool ld_parameters_use_history(const struct ld_parameters *parameters) {
    return ld_parameters_penalise(parameters) && ld_penalty_window(parameters) == UINT32_MAX;
}

uint32_t ld_parameters_lookback(const struct ld_parameters *parameters) {
    if (parameters->no_repeat_ngram_size > 0) {
        return UINT32_MAX;
    }
    uint32_t dry = parameters->dry_multiplier > 0 ? (uint32_t)parameters->dry_window : 0;
    uint32_t window = ld_parameters_penalise(parameters) && !ld_parameters_use_history(parameters)
                          ? ld_penalty_window(parameters)
                          : 0;
    return dry > window ? dry : window;
}

bool ld_parameters_want_details(const struct ld_parameters *parameters) {
    return parameters->entropy || parameters->max_kept > 0 || parameters->logprob_token_count > 0;
}

#define SETTING(name) #name, parameters->name
#define NOT_NEGATIVE 0, LARGEST_SETTING, "from 0 to 1e30"
#define SIGNED -LARGEST_SETTING, LARGEST_SETTING, "from -1e30 to 1e30"
#define FRACTION 0, 1, "from 0 to 1"
#define SHARE DBL_TRUE_MIN, 1, "above 0 and at most 1"
#define TOP_K -1, INT32_MAX, "1 or more, or 0 or -1 for off"
#define WINDOW INT32_MAX, "0 or more, or -1 for every token"

static bool check_ranges(const struct ld_parameters *parameters, struct refusal refusal) {
    const struct {
        const char *name;
        double value, least, most;
        const char *range;
    } settings[] = {
        {"preset", (int)parameters->preset, 0, LD_PRESET_LLAMA_CPP, "one of the four, or unset"},
        {SETTING(repetition_penalty), DBL_TRUE_MIN, DBL_MAX, "finite and above 0"},
        {SETTING(frequency_penalty), SIGNED},
        {SETTING(presence_penalty), SIGNED},
        {SETTING(penalty_window), LD_PRESET_WINDOW, WINDOW},
        {SETTING(dry_multiplier), NOT_NEGATIVE},
        {SETTING(dry_base), 1, LARGEST_SETTING, "from 1 to 1e30"},
        {SETTING(dry_allowed_length), 1, LD_MAX_REPEAT, "from 1 to 4096"},
        {SETTING(dry_window), LD_WHOLE_WINDOW, WINDOW},
        {SETTING(no_repeat_ngram_size), 0, LD_MAX_REPEAT, "from 0 to 4096"},
        {SETTING(temperature), NOT_NEGATIVE},
        {SETTING(dynatemp_range), NOT_NEGATIVE},
        {SETTING(dynatemp_exponent), NOT_NEGATIVE},
        {SETTING(top_n_sigma), -1, LARGEST_SETTING, "above 0 and at most 1e30, or 0 or -1 for off"},
        {SETTING(top_k), TOP_K},
        {SETTING(top_p), SHARE},
        {SETTING(min_p), FRACTION},
        {SETTING(typical_p), SHARE},
        {SETTING(epsilon_cutoff), FRACTION},
        {SETTING(eta_cutoff), FRACTION},
        {SETTING(xtc_probability), FRACTION},
        {SETTING(xtc_threshold), FRACTION},
        {SETTING(mirostat_tau), NOT_NEGATIVE},
        {SETTING(mirostat_eta), NOT_NEGATIVE},
        {SETTING(redraw_repeats), 1, fmax(parameters->redraw_window, 1), "from 1 to redraw_window"},
        {SETTING(redraw_temperature), NOT_NEGATIVE},
        {SETTING(redraw_top_k), TOP_K},
        {SETTING(redraw_top_p), SHARE},
        {SETTING(max_kept), 0, LD_MAX_KEPT_TOKENS, "from 0 to 65536"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (!(settings[i].value >= settings[i].least && settings[i].value <= settings[i].most)) {
            return refuse(refusal, "%s is %.15g; it must be %s", settings[i].name,
                          settings[i].value, settings[i].range);
        }
    }
    return true;
}

static bool check_order(const struct ld_parameters *parameters, struct refusal refusal) {
    bool listed[LD_STAGE_COUNT + 1] = {false};
    for (uint32_t i = 0; i < parameters->order_count; i++) {
        uint32_t stage = parameters->order[i];
        if (stage == 0 || stage > LD_STAGE_COUNT) {
            return refuse(refusal, "order[%" PRIu32 "] is %d, which is no stage", i, (int)stage);
        }
        if (listed[stage]) {
            return refuse(refusal, "order names %s twice; a stage runs once", ld_stage_name(stage));
        }
        listed[stage] = true;
    }
    for (uint32_t stage = 1; parameters->order_count > 0 && stage <= LD_STAGE_COUNT; stage++) {
        if (!listed[stage] && ld_stage_is_on(parameters, stage)) {
            return refuse(refusal, "%s is on, but order leaves it out; add it, or leave it unset",
                          ld_stage_name(stage));
        }
    }
    return true;
}

static bool check_biases(const struct ld_parameters *parameters, uint32_t width,
                         struct refusal refusal) {
    for (uint32_t i = 0; i < parameters->bias_count; i++) {
        const struct ld_bias *bias = &parameters->biases[i];
        if (bias->token >= width) {
            return refuse(refusal, "logit_bias names token %" PRIu32 "; ids must be below %" PRIu32,
                          bias->token, width);
        }
        if (i > 0 && bias->token <= bias[-1].token) {
            return refuse(refusal, "logit_bias names token %" PRIu32 " %s", bias->token,
                          bias->token == bias[-1].token ? "twice; each may have one bias"
                                                        : "out of order; ids must ascend");
        }
        if (!(bias->value < INFINITY)) {
            return refuse(
                refusal, "logit_bias of token %" PRIu32 " is %g; it must be finite, or -inf to ban",
                bias->token, bias->value);
        }
    }
    return true;
}

bool ld_parameters_check(const struct ld_parameters *parameters, uint32_t width, char *message,
                         size_t message_size) {
    struct refusal refusal = {message, message_size};
    if ((unsigned)parameters->logprobs_at > LD_LOGPROBS_FINAL) {
        return refuse(refusal, "logprobs_at is %d; it must be raw, adjusted or final",
                      (int)parameters->logprobs_at);
    }
    if (parameters->top_logprobs > LD_MAX_TOP_LOGPROBS) {
        return refuse(refusal, "logprobs is %" PRIu32 "; it must be from 0 to %d",
                      parameters->top_logprobs, LD_MAX_TOP_LOGPROBS);
    }
    if (parameters->logprobs_at == LD_LOGPROBS_NONE &&
        (parameters->entropy || parameters->logprob_token_count > 0)) {
        return refuse(refusal, "%s needs logprobs, which say what distribution is meant",
                      parameters->entropy ? "entropy" : "logprob_token_ids");
    }
    return check_ranges(parameters, refusal) && check_order(parameters, refusal) &&
           check_biases(parameters, width, refusal);
}

const char *ld_parameters_first_sampler(const struct ld_parameters *parameters) {
    if (parameters->temperature != 0 && parameters->temperature != 1) {
        return "temperature";
    }
    for (uint32_t stage = LD_STAGE_TEMPERATURE + 1; stage < LD_STAGE_XTC; stage++) {
        if (ld_stage_is_on(parameters, stage)) {
            return ld_stage_name(stage);
        }
    }
    const struct {
        const char *name;
        double value;
    } others[] = {{SETTING(xtc_probability)},
                  {SETTING(dynatemp_range)},
                  {SETTING(mirostat_tau)},
                  {SETTING(redraw_window)},
                  {SETTING(max_kept)}};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (others[i].value > 0) {
            return others[i].name;
        }
    }
    return NULL;
}
