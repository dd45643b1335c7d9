/* What a sequence keeps on the device: its biases, its named tokens, and under penalties its prompt
 * and history, one after the other in 32-bit words. */
#pragma once

#include <sys/queue.h>

#include "sampling/cuda/device.h"
#include "sampling/cuda/sampler.h"

struct ld_cuda_sequence {
    struct ld_job job; /* with all that its rows share */
    struct ld_device_memory memory;
    uint32_t prompt_start;
    uint32_t history_start;
    uint32_t history_length;   /* positions that have been written, rightly or not */
    LD_ARRAY(uint32_t) unsent; /* the words before the history, until the device has them */
    LIST_ENTRY(ld_cuda_sequence) link;

    /* Of the step being submitted. */
    bool is_in_step;
    uint32_t reach;          /* the history's length after it */
    uint32_t news_start;     /* the position of `news` */
    LD_ARRAY(uint32_t) news; /* tokens for the history that come from the host */
};

/* Returns NULL on failure. */
struct ld_cuda_sequence *ld_cuda_sequence_make(const struct ld_cuda_settings *settings,
                                               struct ld_error *error);
/* Leaves its device memory to the caller. */
void ld_cuda_sequence_destroy(struct ld_cuda_sequence *sequence);

/* A step calls these in order. */

void ld_cuda_sequence_begin(struct ld_cuda_sequence *sequence);
/* For each of its rows. `*is_ready` says whether all that the row's penalties see will be there. */
bool ld_cuda_sequence_add_row(struct ld_cuda_sequence *sequence, const struct ld_cuda_row *row,
                              bool *is_ready, struct ld_error *error);
size_t ld_cuda_sequence_upload_size(const struct ld_cuda_sequence *sequence);
/* `staging` is pinned, and has that size. */
bool ld_cuda_sequence_upload(struct ld_cuda_sequence *sequence, struct ld_device *device,
                             uint32_t *staging, struct ld_error *error);
/* Points a row's job at the sequence's lists, and at its place in the history. */
void ld_cuda_sequence_fill(const struct ld_cuda_sequence *sequence, const struct ld_cuda_row *row,
                           struct ld_job *job);
