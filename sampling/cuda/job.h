/* What the host tells the kernels about one row: a plan, and the addresses of all that goes with
 * it.
 *
 * The kernels take nothing but an array of these. So one launch,
 * captured in a graph, serves any later rows, formats and settings. */
#pragma once

#include "sampling/mass.h"
#include "sampling/noise.h"
#include "sampling/outcome.h"
#include "sampling/plan.h"

/* The threads that patch or draw one row. */
#define LD_ROW_THREADS 512
/* The threads of a thread block that summarises, and how many blocks of logits it takes. */
#define LD_SUMMARY_THREADS 128
#define LD_SUMMARY_BLOCKS 16

enum ld_job_kind {
    LD_JOB_NONE,  /* pads a captured launch */
    LD_JOB_BLANK, /* gets a valid token, and no outcome */
    LD_JOB_DRAW,
    LD_JOB_SPARSE, /* gets a valid token, and a sparse row for the CPU to draw from */
};

/* Of one block of logits. NaN counts as +inf. */
struct __attribute__((aligned(16))) ld_block_summary {
    float peak;
    uint32_t token; /* the lowest with that logit */
    float mass;     /* where the peak weighs 1 */
};

/* For 32 tokens: which have a patch, and how many patches come before theirs. */
struct __attribute__((aligned(8))) ld_patch_word {
    uint32_t bits;
    uint32_t rank;
};

struct ld_patch {
    uint32_t token;
    uint32_t uses; /* twice its count in the penalties, plus 1 if it is among the uncounted */
    float value;   /* its bias, and then its adjusted logit */
};

/* What the summaries need comes first, so that it lies in few cache lines. */
struct __attribute__((aligned(16))) ld_job {
    const char *logits;
    const uint32_t *allowed; /* bits, or NULL for all */
    /* Scratch memory. Each is NULL where it is not needed. */
    struct ld_block_summary *summaries;
    struct ld_block_summary *raw_summaries;
    struct ld_patch_word *patch_words;
    struct ld_patch *patches;
    uint32_t format;
    /* These three lack their peaks. The first has scale 0 if the summaries need no masses. */
    struct ld_weighing summary_weighing;
    struct ld_weighing weighing;
    struct ld_weighing top_p_weighing;

    struct ld_plan plan;
    struct ld_noise noise;
    uint32_t kind;
    uint32_t given_token;        /* or LD_NO_TOKEN */
    const uint32_t *real_tokens; /* bits, or NULL for all */
    uint32_t top_n;              /* of a sparse row */

    uint32_t bias_count;
    uint32_t logprob_token_count;
    uint32_t seen_count;
    uint32_t uncounted; /* the first of `seen`, which only the repetition penalty takes */
    const struct ld_bias *biases;
    const uint32_t *logprob_tokens;
    const uint32_t *seen;

    /* The token goes to each of these that is not NULL. */
    int32_t *token32;
    int64_t *token64;
    uint32_t *history_slot;

    struct ld_row_outcome *outcome;
    struct ld_logprob *top;
    float *token_logprobs;
    uint32_t *kept;
};
