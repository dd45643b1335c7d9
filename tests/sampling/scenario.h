/* A draw with everything in it chosen from a seed, and biased toward trouble. */
#pragma once

#include "tests/sampling/fixture.h"

struct scenario {
    uint32_t width;
    enum ld_format format; /* the narrowest that is sure to hold the logits */
    float *logits;
    struct ld_parameters parameters;
    uint32_t position;
    uint32_t index;

    /* The same facts by token, for the reference. */
    float *bias_of;
    bool *in_prompt;
    uint32_t *output_count;
    bool *allowed;
    bool *padding;

    /* And as the sampler takes them. */
    struct ld_bias *biases;
    struct ld_history *history;
    uint32_t *allowed_bits;
    uint32_t *allowed_ids;
    uint32_t allowed_count;
    uint32_t *real_bits; /* NULL without padding */
    uint32_t recent[80];
    uint32_t order[LD_STAGE_COUNT];
};

struct scenario scenario_make(uint64_t seed, uint32_t widest);
void scenario_free(struct scenario *scenario);

/* With f32 logits, and the allowed set as bits unless it is every token. */
struct ld_draw scenario_draw(const struct scenario *scenario);

/* Turns on some of the samplers of docs/reference/samplers.md, which the reference does not know.
 */
void scenario_add_samplers(struct scenario *scenario, struct ld_draw *draw);
