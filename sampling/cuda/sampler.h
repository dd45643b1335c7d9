/* The back end that draws on a GPU, where the logits are. It gives the CPU's tokens.
 *
 * A step is work on the caller's stream. Submitting one never waits for the GPU, and the GPU never
 * waits for the host. Its tokens are on the device for whatever the stream runs next, and its
 * outcomes come to the host behind them. Once buffers have grown to fit, it allocates nothing.
 *
 * One thread uses all this at a time, except that any thread may poll or wait for a step.
 *
 * The Python client calls this through the package logitd-local, and mirrors these structs. */
#pragma once

#include "base/error.h"
#include "sampling/outcome.h"
#include "sampling/plan.h"

struct ld_cuda_sampler;

/* It works in the device's primary context, which the CUDA runtime uses too. */
struct ld_cuda_sampler *ld_cuda_sampler_new(int device, struct ld_error *error);
/* Waits for its steps, and frees them and its sequences. Takes NULL too. */
void ld_cuda_sampler_free(struct ld_cuda_sampler *sampler);

struct ld_cuda_statistics {
    uint64_t allocations; /* of device and pinned memory */
    uint64_t uploaded_masks;
};

void ld_cuda_statistics(const struct ld_cuda_sampler *sampler, struct ld_cuda_statistics *out);

/* Page-locks host memory, so that copies to it do not make the host wait. */
bool ld_cuda_pin(struct ld_cuda_sampler *sampler, void *memory, size_t size,
                 struct ld_error *error);
/* Waits for the steps so far, which may be copying to it. */
void ld_cuda_unpin(struct ld_cuda_sampler *sampler, void *memory);

/* Device memory, for copies of rows. */
void *ld_cuda_allocate(struct ld_cuda_sampler *sampler, size_t size, struct ld_error *error);
void ld_cuda_free(struct ld_cuda_sampler *sampler, void *memory);
/* Copies what a step that is done has left there. It waits for nothing but the copy. */
bool ld_cuda_fetch(struct ld_cuda_sampler *sampler, void *pinned, const void *memory, size_t size,
                   struct ld_error *error);

/* ---- Sequences ---- */

/* All that holds for a sequence's whole life. It may come from a network, so it is checked. */
struct ld_cuda_settings {
    struct ld_plan plan;
    uint64_t seed;
    const struct ld_bias *biases;
    const uint32_t *logprob_tokens;
    const uint32_t *prompt; /* what the penalties see of it */
    uint32_t bias_count;
    uint32_t logprob_token_count;
    uint32_t prompt_count;
};

/* Under penalties it keeps a history on the device: the output token at each position. Its draws
 * write that, so that the host need not have seen a token before the next is drawn. */
struct ld_cuda_sequence;

/* Copies the settings. Neither makes a call to the driver, and steps in flight are not affected. */
struct ld_cuda_sequence *ld_cuda_sequence_new(struct ld_cuda_sampler *sampler,
                                              const struct ld_cuda_settings *settings,
                                              struct ld_error *error);
void ld_cuda_sequence_free(struct ld_cuda_sampler *sampler, struct ld_cuda_sequence *sequence);

/* A set of tokens that never changes, in the caller's memory. A sampler keeps the latest ones on
 * the device, and notes here where. */
struct ld_cuda_mask {
    uint64_t notes[3]; /* zeros at first */
    uint32_t word_count;
    uint32_t bits[];
};

/* ---- Steps ---- */

enum ld_cuda_action {
    LD_CUDA_SKIP, /* its outcome is LD_SAMPLE_NOT_DRAWN */
    LD_CUDA_DRAW, /* skipped if the plan needs a CPU, or the row does not fit it */
    LD_CUDA_SPARSE,
};

struct ld_cuda_row {
    struct ld_cuda_sequence *sequence; /* may be NULL, if the row is skipped */
    struct ld_cuda_mask *allowed;      /* NULL for all */
    struct ld_cuda_mask *real_tokens;  /* NULL if there is no padding */
    void *copy_to; /* unless NULL, pinned or device memory that gets the whole row */
    /* Output tokens that the history lacks, as they were not drawn on this device. Only a
     * sequence's first row in a batch has any, and they end at its position. */
    const uint32_t *history;
    uint32_t history_count;
    uint32_t action; /* an ld_cuda_action */
    uint32_t position;
    /* For a sequence's later rows in a batch, the token that they take the row before to give.
     * Under penalties they must name one. Otherwise LD_NO_TOKEN, as may the next be. */
    uint32_t token_before;
    uint32_t given_token;
    uint32_t commits; /* whether its token goes into the history */
};

/* A launch of the kernels that was captured in a graph. */
struct ld_cuda_graph {
    uint32_t rows; /* the most that it takes */
    uint32_t width;
    /* Launches the graph on the batch's stream, and returns whether it could. */
    bool (*replay)(void *context);
    void *context;
};

struct ld_cuda_batch {
    const struct ld_cuda_row *rows;
    const void *logits;
    void *tokens; /* unless NULL, device memory for a token a row; rows without one get 0 */
    void *stream;
    const struct ld_cuda_graph *graph; /* unless NULL, replayed in place of a launch */
    uint32_t count;
    uint32_t format; /* an ld_format */
    uint32_t width;
    uint32_t token_size; /* 4 or 8 */
    uint64_t stride;     /* in logits */
    uint32_t top_n;      /* for sparse rows */
};

struct ld_cuda_step;

/* Nothing of the batch is read after this returns, except device memory in the stream's order. */
struct ld_cuda_step *ld_cuda_submit(struct ld_cuda_sampler *sampler,
                                    const struct ld_cuda_batch *batch, struct ld_error *error);

/* Launches the kernels on a stream that is being captured, for batches of up to that shape. */
bool ld_cuda_capture(struct ld_cuda_sampler *sampler, uint32_t rows, uint32_t width, void *stream,
                     struct ld_error *error);

/* Whether ld_cuda_wait would return at once. */
bool ld_cuda_is_done(const struct ld_cuda_step *step);
/* One outcome for each row, which last until the step is released; or NULL if the GPU has failed.
 */
const struct ld_row_outcome *ld_cuda_wait(const struct ld_cuda_step *step, struct ld_error *error);
/* Where those are going to be. */
const struct ld_row_outcome *ld_cuda_outcomes(const struct ld_cuda_step *step);
/* Gives a row of a step that is done the token that a CPU has drawn, in the stream's order. */
bool ld_cuda_put_token(struct ld_cuda_step *step, uint32_t row, uint32_t token,
                       struct ld_error *error);
/* It need not be done. */
void ld_cuda_release(struct ld_cuda_step *step);
