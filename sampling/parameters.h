/* What a sequence asks of the sampler, and the range of each setting. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LD_MAX_TOP_LOGPROBS 1024
#define LD_MAX_LOGPROB_TOKENS 1024
#define LD_MAX_KEPT_TOKENS 65536
#define LD_MAX_REPEAT 4096 /* tokens in an n-gram, and in a repeat as DRY measures it */

#define LD_WHOLE_WINDOW (-1)
#define LD_PRESET_WINDOW (-2)

/* The values of these two are those of the protocol. */
enum ld_stage {
    LD_STAGE_TEMPERATURE = 1,
    LD_STAGE_TOP_N_SIGMA,
    LD_STAGE_TOP_K,
    LD_STAGE_TOP_P,
    LD_STAGE_MIN_P,
    LD_STAGE_TYPICAL_P,
    LD_STAGE_EPSILON,
    LD_STAGE_ETA,
    LD_STAGE_XTC,
    LD_STAGE_COUNT = LD_STAGE_XTC,
};

enum ld_preset {
    LD_PRESET_NONE,
    LD_PRESET_TRANSFORMERS,
    LD_PRESET_VLLM,
    LD_PRESET_SGLANG,
    LD_PRESET_LLAMA_CPP,
};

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

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by meaning */
struct ld_parameters {
    uint64_t seed;
    enum ld_preset preset;
    const uint32_t *order; /* borrowed; stages, or none for the preset's order */
    uint32_t order_count;

    const struct ld_bias *biases; /* borrowed; ascending by token */
    uint32_t bias_count;
    double repetition_penalty;
    double frequency_penalty;
    double presence_penalty;
    int32_t penalty_window;
    double dry_multiplier;
    double dry_base;
    uint32_t dry_allowed_length;
    int32_t dry_window;
    uint32_t no_repeat_ngram_size; /* for the caller, who leaves those out of the allowed set */

    double temperature;
    double dynatemp_range;
    double dynatemp_exponent;
    double top_n_sigma;
    int32_t top_k;
    double top_p;
    double min_p;
    double typical_p;
    double epsilon_cutoff;
    double eta_cutoff;
    double xtc_probability;
    double xtc_threshold;
    uint32_t min_keep;
    double mirostat_tau;
    double mirostat_eta;

    uint32_t redraw_window;
    uint32_t redraw_repeats;
    double redraw_temperature;
    int32_t redraw_top_k;
    double redraw_top_p;
    bool redraw_excludes;

    enum ld_logprobs_at logprobs_at;
    uint32_t top_logprobs;
    const uint32_t *logprob_tokens; /* borrowed; below the row's width */
    uint32_t logprob_token_count;
    bool entropy;
    uint32_t max_kept;
};

/* The numbers that have one name here, in the protocol and in the C library. The first are 0 when
 * unset, and the second are not. */
/* clang-format off */
#define LD_PLAIN_SETTINGS(X)                                                                       \
    X(frequency_penalty) X(presence_penalty) X(dry_multiplier) X(no_repeat_ngram_size)             \
    X(dynatemp_range) X(top_n_sigma) X(top_k) X(min_p) X(epsilon_cutoff) X(eta_cutoff)             \
    X(xtc_probability) X(min_keep) X(mirostat_tau) X(redraw_window) X(redraw_top_k)                \
    X(redraw_excludes) X(entropy) X(max_kept)
#define LD_OPTIONAL_SETTINGS(X)                                                                    \
    X(repetition_penalty) X(penalty_window) X(dry_base) X(dry_allowed_length) X(dry_window)        \
    X(temperature) X(dynatemp_exponent) X(top_p) X(typical_p) X(xtc_threshold) X(mirostat_eta)     \
    X(redraw_repeats) X(redraw_temperature) X(redraw_top_p)
/* clang-format on */

/* Temperature 1, with everything else off. */
struct ld_parameters ld_parameters_default(void);

bool ld_parameters_penalise(const struct ld_parameters *parameters);
/* How many of the last tokens the penalties count, or UINT32_MAX for all. */
uint32_t ld_penalty_window(const struct ld_parameters *parameters);
/* Whether a draw needs a history, and how many of the last tokens it or the n-gram ban reads. */
bool ld_parameters_use_history(const struct ld_parameters *parameters);
uint32_t ld_parameters_lookback(const struct ld_parameters *parameters);

/* Whether they ask for the entropy, the kept set or the logprobs of named tokens. */
bool ld_parameters_want_details(const struct ld_parameters *parameters);

/* The name of a parameter that shapes the draw and is on, or NULL. Greedy choice does not count. */
const char *ld_parameters_first_sampler(const struct ld_parameters *parameters);

/* On false, `message` names the parameter, its value and the range that would be accepted. */
bool ld_parameters_check(const struct ld_parameters *parameters, uint32_t width, char *message,
                         size_t message_size);
