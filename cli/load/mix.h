/* The kinds of sequence in a run, from --mix CASE[,KEY=VALUE...]. */
#pragma once

#include <logitd/logitd.h>

#include "base/arena.h"
#include "base/error.h"

#define LD_MAX_CASES 256

struct ld_case {
    const char *text; /* as it was given */
    uint32_t weight;
    uint32_t prompt_length;
    uint32_t bias_count;
    logitd_options options;
    logitd_constraint *constraint;
};

/* All zeros is an empty mix. */
struct ld_mix {
    struct ld_case cases[LD_MAX_CASES];
    size_t count;
    uint32_t total_weight;
    uint32_t mean_length;
    struct ld_arena arena;
};

bool ld_mix_add(struct ld_mix *mix, const char *text, struct ld_error *error);

/* Draws each case's prompt and biases, and fails if the library refuses one. */
bool ld_mix_finish(struct ld_mix *mix, logitd_vocabulary *vocabulary, uint64_t seed,
                   struct ld_error *error);

/* The seed alone decides a sequence's case and length, so that it can be opened again. */
const struct ld_case *ld_mix_case(const struct ld_mix *mix, uint64_t seed);
logitd_options ld_mix_options(const struct ld_mix *mix, uint64_t seed);
