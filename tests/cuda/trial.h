/* Sequences that run on the GPU and on the CPU side by side, and must agree. */
#pragma once

#include "base/array.h"
#include "sampling/cuda/sampler.h"
#include "tests/cuda/gpu.h"
#include "tests/sampling/scenario.h"

/* cmocka group hooks, which make and free these two. */
int start_trials(void **state);
int end_trials(void **state);
extern struct ld_cuda_sampler *gpu;
extern CUstream stream;

struct trial {
    struct ld_parameters parameters;
    uint32_t width;
    const float *logits;         /* of its next row */
    const uint32_t *allowed;     /* bits, or NULL */
    const uint32_t *real_tokens; /* likewise */
    uint32_t given_token;
    uint32_t prompt_count;
    LD_ARRAY(uint32_t) tokens; /* the prompt, then the output */

    struct ld_cuda_sequence *sequence;
    struct ld_cuda_mask *masks[2];
    uint32_t unsent; /* the last tokens, which the GPU's history lacks */
};

struct trial trial_of(const struct ld_parameters *parameters, const float *logits, uint32_t width);
/* With its masks and history, and any preset, order, window and details. It borrows the scenario.
 */
struct trial trial_of_scenario(struct scenario *scenario);
void trial_append(struct trial *trial, uint32_t token);
void trial_free(struct trial *trial);

/* Its next row, which commits. */
struct ld_cuda_row trial_row(struct trial *trial);

/* The same for the CPU. Its history is the caller's to free. */
struct ld_draw trial_draw(const struct trial *trial);

/* Draws that row on the CPU, fails the test unless the outcome agrees, and takes the token. */
void trial_check(struct trial *trial, const struct ld_row_outcome *outcome);

/* Rows on the GPU, `offset` bytes into memory that ends with them. */
struct rows {
    struct ld_cuda_batch batch;
    char *memory;
};

struct placing {
    enum ld_format format;
    uint32_t offset;
    uint32_t gap; /* logits between rows */
};

/* Logits past a trial's width are NaN. */
struct rows rows_of(const struct trial *trials, uint32_t count, struct placing placing);
void rows_free(struct rows *rows);

struct ld_cuda_step *submit(const struct ld_cuda_batch *batch);
const struct ld_row_outcome *outcomes_of(const struct ld_cuda_step *step);

/* A step of them all, which checks the outcomes and the tokens on the device. */
void trials_step(struct trial *trials, const struct rows *rows);
/* That many, on rows that are placed for the purpose. */
void trials_run(struct trial *trials, uint32_t count, struct placing placing, uint32_t steps);
