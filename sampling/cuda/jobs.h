/* From a batch's rows to the kernels' jobs, with their scratch memory and room for their outcomes.
 */
#pragma once

#include "sampling/cuda/sequence.h"

/* Hands out parts of a range of memory. Going through the same calls from address 0 measures it. */
struct ld_carver {
    uint64_t next;
};

void *ld_carve(struct ld_carver *carver, size_t count, size_t item_size);

/* Gives a job, which has its kind, plan and counts, all the memory that it needs. */
void ld_job_carve(struct ld_job *job, struct ld_carver *scratch, struct ld_carver *pinned);

/* The job of a row, but for its masks, its outcome and what ld_job_carve gives it. `is_ready` is as
 * ld_cuda_sequence_add_row said. */
struct ld_job ld_job_of(const struct ld_cuda_batch *batch, uint32_t index, bool is_ready);
