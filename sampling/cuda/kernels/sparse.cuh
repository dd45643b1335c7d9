/* A sparse row, for samplers that only the CPU has: the N largest logits as sent, and those of the
 * N tokens that are likeliest after the mask, bias and penalties, each list with a bound on the
 * rest. */
#pragma once

#include "sampling/cuda/kernels/report.cuh"
#include "sampling/cuda/kernels/summarise.cuh"

/* Appends the view's top N to the list, and returns the next logit. */
__device__ __noinline__ float list_top_n(uint32_t &count) {
    if (!(fabsf(view_peak()) < INFINITY)) {
        return view_peak();
    }
    Key next = cut_at_top(job.top_n + 1, LOWEST_KEY);
    bool lists_all = count_from(next) <= job.top_n;
    ld_logprob *list = job.top + count;
    count += list_from(next + !lists_all, job.top_n, [&](uint32_t place, Key key) {
        list[place] = {token_of(key), logit_as_sent(view.source, token_of(key))};
    });
    return lists_all ? -INFINITY : logit_of(next);
}

__device__ inline void make_sparse_row() {
    uint32_t count = 0;
    look_at({raw_source(job), job.raw_summaries, top_of(job.raw_summaries)});
    float peak = view_peak();
    float mass = fast_mass(LOG2_E);
    float bound = list_top_n(count);
    float adjusted_bound = bound;
    if (job.allowed != nullptr || job.patch_words != nullptr) {
        look_at({adjusted_source(job), job.summaries, top_of(job.summaries)});
        adjusted_bound = list_top_n(count);
    }
    if (threadIdx.x == 0) {
        job.outcome->status = LD_SAMPLE_OK;
        job.outcome->top_count = count;
        job.outcome->bound = bound;
        job.outcome->adjusted_bound = adjusted_bound;
        job.outcome->log_sum_exp = fabsf(peak) < INFINITY ? peak + ld_log(mass) : peak;
    }
}
