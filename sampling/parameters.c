#include "sampling/parameters.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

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
    return (struct ld_parameters){.temperature = 1, .top_p = 1, .repetition_penalty = 1};
}

bool ld_parameters_use_history(const struct ld_parameters *parameters) {
    return parameters->repetition_penalty != 1 || parameters->frequency_penalty != 0 ||
           parameters->presence_penalty != 0;
}

static bool check_ranges(const struct ld_parameters *parameters, struct refusal refusal) {
    const struct {
        const char *name;
        double value, least, most;
        const char *range;
    } settings[] = {
        {"temperature", parameters->temperature, 0, LARGEST_SETTING, "from 0 to 1e30"},
        {"top_k", parameters->top_k, -1, INT32_MAX, "1 or more, or 0 or -1 for off"},
        {"top_p", parameters->top_p, DBL_TRUE_MIN, 1, "above 0 and at most 1"},
        {"min_p", parameters->min_p, 0, 1, "from 0 to 1"},
        {"repetition_penalty", parameters->repetition_penalty, DBL_TRUE_MIN, DBL_MAX,
         "finite and above 0"},
        {"frequency_penalty", parameters->frequency_penalty, -LARGEST_SETTING, LARGEST_SETTING,
         "from -1e30 to 1e30"},
        {"presence_penalty", parameters->presence_penalty, -LARGEST_SETTING, LARGEST_SETTING,
         "from -1e30 to 1e30"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (!(settings[i].value >= settings[i].least && settings[i].value <= settings[i].most)) {
            return refuse(refusal, "%s is %.15g; it must be %s", settings[i].name,
                          settings[i].value, settings[i].range);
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
    return check_ranges(parameters, refusal) && check_biases(parameters, width, refusal);
}

const char *ld_parameters_first_sampler(const struct ld_parameters *parameters) {
    if (parameters->temperature != 0 && parameters->temperature != 1) {
        return "temperature";
    }
    if (parameters->top_k > 0) {
        return "top_k";
    }
    if (parameters->top_p < 1) {
        return "top_p";
    }
    return parameters->min_p > 0 ? "min_p" : NULL;
}
