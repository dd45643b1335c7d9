#include "sampling/cuda/jobs.h"

#define ALIGNMENT 16

void *ld_carve(struct ld_carver *carver, size_t count, size_t item_size) {
    uint64_t start = carver->next;
    carver->next += (count * item_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return ld_device_pointer(start);
}

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static bool covers(const struct ld_cuda_mask *mask, uint32_t width) {
    return mask == NULL || mask->word_count == (width + 31) / 32;
}

/* A row that does not fit is left for its commit to explain. */
static enum ld_job_kind kind_of(const struct ld_cuda_batch *batch, const struct ld_cuda_row *row) {
    const struct ld_plan *plan = &row->sequence->job.plan;
    if (row->action == LD_CUDA_SKIP || batch->width < plan->width ||
        !covers(row->allowed, plan->width) || !covers(row->real_tokens, plan->width)) {
        return LD_JOB_BLANK;
    }
    if (row->action == LD_CUDA_SPARSE) {
        return LD_JOB_SPARSE;
    }
    bool can_score = row->given_token == LD_NO_TOKEN || row->given_token < plan->width;
    return can_score && !plan->needs_cpu ? LD_JOB_DRAW : LD_JOB_BLANK;
}

struct ld_job ld_job_of(const struct ld_cuda_batch *batch, uint32_t index, bool is_ready) {
    const struct ld_cuda_row *row = &batch->rows[index];
    struct ld_job job = {.kind = LD_JOB_BLANK};
    if (row->sequence != NULL && is_ready) {
        job = row->sequence->job;
        job.kind = kind_of(batch, row);
        ld_cuda_sequence_fill(row->sequence, row, &job);
    }
    job.format = batch->format;
    job.logits =
        (const char *)batch->logits + index * batch->stride * ld_format_size(batch->format);
    job.noise.position = row->position;
    job.given_token = row->given_token;
    job.top_n = smaller(batch->top_n, job.plan.width);
    if (batch->tokens != NULL && batch->token_size == sizeof(int32_t)) {
        job.token32 = (int32_t *)batch->tokens + index;
    } else if (batch->tokens != NULL) {
        job.token64 = (int64_t *)batch->tokens + index;
    }
    return job;
}

#define CARVE(carver, array, count) ((array) = ld_carve(carver, count, sizeof *(array)))

void ld_job_carve(struct ld_job *job, struct ld_carver *scratch, struct ld_carver *pinned) {
    const struct ld_plan *plan = &job->plan;
    uint32_t blocks = (plan->width + LD_BLOCK - 1) / LD_BLOCK;
    if (job->kind == LD_JOB_BLANK) {
        return;
    }
    CARVE(scratch, job->summaries, blocks);
    if (job->kind == LD_JOB_SPARSE || plan->logprobs_at == LD_LOGPROBS_RAW) {
        CARVE(scratch, job->raw_summaries, blocks);
    }
    if (job->seen_count + job->bias_count > 0) {
        CARVE(scratch, job->patch_words, (plan->width + 31) / 32);
        /* In powers of two, so that a growing history seldom asks for more memory. */
        uint32_t room = 1024;
        while (room < job->seen_count + job->bias_count) {
            room *= 2;
        }
        CARVE(scratch, job->patches, smaller(room, plan->width));
    }
    CARVE(pinned, job->top, job->kind == LD_JOB_SPARSE ? 2 * job->top_n : plan->top_logprobs);
    CARVE(pinned, job->token_logprobs, job->logprob_token_count);
    CARVE(pinned, job->kept, smaller(plan->max_kept, plan->width));
}
