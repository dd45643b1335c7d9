/* What a sampler and its sequences keep for a GPU. */
#pragma once

#include <sys/queue.h>

#include "library/gpu/plans.h"

#define LD_ALL_SENT UINT32_MAX

/* All zeros is that of a sequence which has not been on the GPU. */
struct ld_gpu_sequence {
    struct ld_shared_plan *plan;
    struct ld_cuda_sequence *on_device;
    /* The device's history is right below this position, or throughout if it is LD_ALL_SENT. */
    uint32_t first_unsent;
    /* For the position after the last answer, if the masks follow the tokens. */
    bool knows_mask;
    struct ld_shared_mask *mask; /* NULL if there can be no draw there */
    struct ld_gpu_turn *turn;    /* its part in the step being submitted */
};

struct ld_gpu {
    struct ld_cuda_sampler *cuda;
    /* Steps that are on the stream, and that the backend has not seen; oldest first. */
    STAILQ_HEAD(, logitd_pending) uncommitted;
    struct ld_row_buffer *row_buffers;
};

/* Takes over the reference, which may be NULL. */
void ld_gpu_sequence_set_mask(struct ld_gpu_sequence *sequence, bool is_known,
                              struct ld_shared_mask *mask);
/* For tokens from `position` on that come from anywhere but a draw on the GPU. */
void ld_gpu_sequence_bypass(struct ld_gpu_sequence *sequence, uint32_t position);
/* `copy` is all zeros. */
void ld_gpu_sequence_fork(struct ld_gpu_sequence *copy, const struct ld_gpu_sequence *sequence);
void ld_gpu_sequence_free(struct ld_gpu_sequence *sequence, const struct ld_gpu *gpu);
