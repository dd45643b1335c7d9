/* The loops that touch every logit, as a table for each instruction set.
 *
 * A row is handled in blocks of LD_BLOCK tokens. A `block` argument is that many f32 logits at any
 * address. No kernel relies on two reads of it agreeing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "sampling/cpu/simd.h"
#include "sampling/draw.h"
#include "sampling/mass.h"

#define LD_BLOCK_WORDS (LD_BLOCK / 32)
/* Sums run in this many lanes, whatever the width of a vector, so that they round alike. */
#define LD_STRIPE 16
/* A core gets more from memory when it reads this many distant places abreast. */
#define LD_ABREAST 4

struct ld_block_mass {
    float peak;
    float mass; /* NaN if a logit is; meaningless if one is above the weighing's peak */
};

struct ld_moment {
    float mass;
    float moment; /* the sum of each weight times its binary logarithm */
};

/* Sums over the logits above -inf, of 1, of the offset from some origin, and of its square. */
struct ld_powers {
    float count;
    float sum;
    float squares;
};

/* A list of logits, divided at a pivot. */
struct ld_split {
    uint64_t units;      /* the mass of those at or above it */
    float lowest_above;  /* the least of those, or +inf */
    float highest_below; /* the greatest of the others, or -inf */
};

struct ld_kernels {
    /* Each turns LD_BLOCK 16-bit logits at any address into a block. */
    void (*widen_f16)(const void *halves, float *out);
    void (*widen_bf16)(const void *halves, float *out);
    /* Takes each logit from one block or the other, by its bit. `out` may be either of them. */
    void (*blend)(const uint32_t *bits, const void *if_set, const void *if_clear, float *out);
    /* The largest logit, or NaN if any is NaN. */
    float (*peak)(const void *block);
    /* The same of the logits whose bits are set. */
    float (*peak_within)(const uint32_t *bits, const void *block);
    /* The same as `peak` of several blocks, which it reads abreast and in their own format. */
    void (*peaks_f32)(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]);
    void (*peaks_f16)(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]);
    void (*peaks_bf16)(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]);
    /* The largest logit and the sum of the weights. */
    void (*mass)(const void *block, const struct ld_weighing *weighing, struct ld_block_mass *out);
    /* The mass as mass.h defines it, which takes longer. */
    uint64_t (*units)(const void *block, const struct ld_weighing *weighing);
    void (*moment)(const void *block, const struct ld_weighing *weighing, struct ld_moment *out);
    void (*powers)(const void *block, float origin, struct ld_powers *out);
    /* Lists the logits at or above `floor` and their tokens, in order, and returns how many. Both
     * lists need room for a whole block. */
    uint32_t (*gather)(const void *block, uint32_t first_token, float floor, float *logits,
                       uint32_t *tokens);

    /* These two take lists that are padded with -inf to a multiple of LD_STRIPE. */
    void (*weigh)(const float *logits, uint32_t count, struct ld_weighing weighing, float *weights);
    /* Without `weights`, each logit weighs 1. */
    struct ld_split (*split)(const float *logits, const float *weights, uint32_t count,
                             float pivot);
};

extern const struct ld_kernels ld_kernels_portable;
extern const struct ld_kernels ld_kernels_avx2;
extern const struct ld_kernels ld_kernels_avx512;
extern const struct ld_kernels ld_kernels_neon;

/* NULL unless the set is supported. */
const struct ld_kernels *ld_kernels_for(enum ld_simd simd);
