/* One row's draw, from its summaries to its outcome. */
#pragma once

#include "sampling/cuda/kernels/choose.cuh"
#include "sampling/cuda/kernels/report.cuh"
#include "sampling/cuda/kernels/summarise.cuh"

/* A row without a token still leaves a valid id, so that the next forward pass cannot fault. */
constexpr uint32_t PLACEHOLDER_TOKEN = 0;

__device__ inline void hand_on(uint32_t token) {
    if (threadIdx.x != 0) {
        return;
    }
    if (job.token32 != nullptr) {
        *job.token32 = (int32_t)token;
    }
    if (job.token64 != nullptr) {
        *job.token64 = token;
    }
    if (job.history_slot != nullptr) {
        *job.history_slot = token;
    }
}

__device__ inline void conclude(ld_sample_status status, uint32_t token) {
    hand_on(status == LD_SAMPLE_OK ? token : PLACEHOLDER_TOKEN);
    if (threadIdx.x == 0) {
        job.outcome->token = token;
        job.outcome->status = status;
    }
}

/* Concludes the row unless it is true. */
__device__ inline bool check(Key top) {
    if (logit_of(top) == INFINITY) {
        conclude(LD_SAMPLE_BAD_LOGIT, token_of(top));
    } else if (top < LOWEST_KEY) {
        conclude(LD_SAMPLE_NOTHING_ALLOWED, 0);
    }
    return fabsf(logit_of(top)) < INFINITY;
}

/* Padding counts in the raw mass, but is neither listed nor ranked. */
__device__ inline Distribution raw_distribution(Key top) {
    Source real = raw_source(job);
    real.allowed = job.real_tokens;
    look_at({real, job.raw_summaries, top});
    return {raw_source(job), LOWEST_KEY, 1, logf(fast_mass(LOG2_E))};
}

__device__ inline Distribution adjusted_distribution(Key cut) {
    bool is_summed = cut == LOWEST_KEY && job.summary_weighing.scale == job.weighing.scale;
    float mass =
        is_summed ? fast_mass(job.weighing.scale) : (float)mass_from(cut, from_peak(job.weighing));
    return {view.source, cut, job.plan.temperature, logf(mass)};
}

__device__ inline void draw_row() {
    uint32_t logprobs_at = job.plan.logprobs_at;
    Key raw_top = logprobs_at == LD_LOGPROBS_RAW ? top_of(job.raw_summaries) : LOWEST_KEY;
    Key top = top_of(job.summaries);
    if (!check(raw_top) || !check(top)) {
        return;
    }
    look_at({adjusted_source(job), job.summaries, top});
    Choice choice = choose();
    uint32_t token = job.given_token == LD_NO_TOKEN ? token_of(choice.winner) : job.given_token;
    if (job.plan.max_kept > 0) {
        report_kept(choice.cut);
    }
    if (logprobs_at != LD_LOGPROBS_NONE) {
        Key cut = logprobs_at == LD_LOGPROBS_FINAL ? choice.cut : LOWEST_KEY;
        report_logprobs(logprobs_at == LD_LOGPROBS_RAW ? raw_distribution(raw_top)
                                                       : adjusted_distribution(cut),
                        token);
    }
    conclude(LD_SAMPLE_OK, token);
}
