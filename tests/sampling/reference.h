/* docs/reference/sampling.md, done the slow and obvious way: float64, the C library's exp and log,
 * a full sort and noise for every token. */
#pragma once

#include "tests/sampling/scenario.h"

struct entry {
    uint32_t token;
    double logit;
};

/* The tokens above -inf, likeliest first. */
struct ranking {
    struct entry *entries;
    uint32_t count;
};

/* A cut that is within rounding may fall either way, so the number kept is a range. */
struct kept {
    uint32_t fewest;
    uint32_t most;
};

double reference_noise(uint64_t seed, uint32_t position, uint32_t index, uint32_t token);

/* The caller frees `entries`. */
struct ranking reference_rank(const float *logits, uint32_t width);
struct kept reference_keep(struct ranking ranking, const struct ld_parameters *parameters);

/* Returns NULL if the outcome is right, or else the part of it that is not. */
const char *reference_judge(const struct scenario *scenario, const struct outcome *outcome);
