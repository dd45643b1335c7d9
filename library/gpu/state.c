#include "library/gpu/state.h"

void ld_gpu_sequence_set_mask(struct ld_gpu_sequence *sequence, bool is_known,
                              struct ld_shared_mask *mask) {
    ld_shared_mask_release(sequence->mask);
    sequence->knows_mask = is_known;
    sequence->mask = mask;
}

void ld_gpu_sequence_bypass(struct ld_gpu_sequence *sequence, uint32_t position) {
    sequence->first_unsent = position < sequence->first_unsent ? position : sequence->first_unsent;
}

void ld_gpu_sequence_fork(struct ld_gpu_sequence *copy, const struct ld_gpu_sequence *sequence) {
    copy->plan = sequence->plan;
    if (copy->plan != NULL) {
        copy->plan->references++;
    }
    ld_gpu_sequence_set_mask(copy, sequence->knows_mask, ld_shared_mask_retain(sequence->mask));
}

void ld_gpu_sequence_free(struct ld_gpu_sequence *sequence, const struct ld_gpu *gpu) {
    if (sequence->on_device != NULL) {
        ld_cuda_sequence_free(gpu->cuda, sequence->on_device);
    }
    ld_shared_plan_release(sequence->plan);
    ld_shared_mask_release(sequence->mask);
}
