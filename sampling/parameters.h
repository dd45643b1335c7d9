/* What a sequence asks of the sampler, and the range of each setting. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LD_MAX_TOP_LOGPROBS 1024

enum ld_logprobs_at {
    LD_LOGPROBS_NONE,
    LD_LOGPROBS_RAW,
    LD_LOGPROBS_ADJUSTED,
    LD_LOGPROBS_FINAL,
};

struct ld_bias {
    uint32_t token;
    float value;
};

struct ld_parameters {
    uint64_t seed;
    double temperature;
    int32_t top_k;
    double top_p;
    double min_p;
    double repetition_penalty;
    double frequency_penalty;
    double presence_penalty;
    const struct ld_bias *biases; /* borrowed; ascending by token */
    uint32_t bias_count;
    enum ld_logprobs_at logprobs_at;
    uint32_t top_logprobs;
};

/* Temperature 1, with everything else off. */
struct ld_parameters ld_parameters_default(void);

bool ld_parameters_use_history(const struct ld_parameters *parameters);

/* The name of a parameter that shapes the draw and is on, or NULL. Greedy choice does not count. */
const char *ld_parameters_first_sampler(const struct ld_parameters *parameters);

/* On false, `message` names the parameter, its value and the range that would be accepted. */
bool ld_parameters_check(const struct ld_parameters *parameters, uint32_t width, char *message,
                         size_t message_size);
