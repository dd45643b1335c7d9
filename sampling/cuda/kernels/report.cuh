/* Logprobs, ranks, alternatives, the entropy and the kept set, of the current view. */
#pragma once

#include "sampling/cuda/kernels/select.cuh"

/* The tokens from `cut` up, under a temperature. */
struct Distribution {
    Source source; /* the view's, with any padding */
    Key cut;
    double temperature;
    float log_mass;
};

/* Calls write(place, key) for the tokens from `floor` up, in no order, and returns how many. There
 * are more than `room` only if the row has changed since its summary. */
template <class Write> __device__ inline uint32_t list_from(Key floor, uint32_t room, Write write) {
    __shared__ uint32_t count;
    __syncthreads();
    if (threadIdx.x == 0) {
        count = 0;
    }
    __syncthreads();
    each_from(floor, [&](Key key) {
        uint32_t place = atomicAdd(&count, 1U);
        if (place < room) {
            write(place, key);
        }
    });
    __syncthreads();
    return min(count, room);
}

__device__ __noinline__ void report_kept(Key cut) {
    uint32_t total = count_from(cut);
    uint32_t most = job.plan.max_kept;
    uint32_t count = list_from(total > most ? cut_at_top(most, cut) : cut, most,
                               [](uint32_t place, Key key) { job.kept[place] = token_of(key); });
    if (threadIdx.x == 0) {
        job.outcome->kept_count = count;
        job.outcome->kept_total = total;
    }
}

/* Adding 0 turns -0 into 0. */
__device__ inline float logprob_of(const Distribution &distribution, float logit) {
    double scaled = ((double)logit - view_peak()) / distribution.temperature;
    return logit > -INFINITY ? ld_saturate(scaled - distribution.log_mass) + 0.0F : -INFINITY;
}

__device__ inline float logit_within(const Distribution &distribution, uint32_t token) {
    float logit = logit_at(distribution.source, token);
    return key_of(logit, token) >= distribution.cut ? logit : -INFINITY;
}

/* Each finds its place in the list by counting those before it. */
__device__ __noinline__ void report_alternatives(Distribution distribution) {
    uint32_t most = job.plan.top_logprobs;
    Key floor = cut_at_top(most, distribution.cut);
    try_shortlist(floor);
    Key count = 0;
    each_from(floor, [&](Key key) {
        uint32_t place = 0;
        for (uint32_t other = 0; other < min(shortlist.count, SHORTLIST); other++) {
            place += shortlist.keys[other] > key;
        }
        if (place < most) {
            job.top[place] = {token_of(key), logprob_of(distribution, logit_of(key))};
            count = max(count, (Key)place + 1);
        }
    });
    count = row_max(count);
    if (threadIdx.x == 0) {
        job.outcome->top_count = (uint32_t)count;
    }
}

/* It looks at the distribution's own source, and leaves that as the view. */
__device__ __noinline__ void report_entropy(Distribution distribution) {
    look_at({distribution.source, view.summaries, view.top});
    ld_weighing weighing = ld_weighing_at(view_peak(), distribution.temperature);
    double moment = 0;
    each_from(distribution.cut, [&](Key key) {
        float exponent =
            fmaxf(logit_of(key) - weighing.peak, weighing.lowest_offset) * weighing.scale;
        moment += exponent * fast_exp2(exponent);
    });
    moment = row_sum(moment);
    if (threadIdx.x == 0) {
        double mean = moment < -0x1p-80 ? moment * LD_LN_2 / expf(distribution.log_mass) : 0;
        job.outcome->entropy = (float)(distribution.log_mass - mean);
    }
}

__device__ inline void report_logprobs(Distribution distribution, uint32_t token) {
    if (job.plan.top_logprobs > 0) {
        report_alternatives(distribution);
    }
    float logit = logit_within(distribution, token);
    uint32_t likelier = count_from(logit > -INFINITY ? key_of(logit, 0) + 1 : distribution.cut);
    if (threadIdx.x == 0) {
        job.outcome->logprob = logprob_of(distribution, logit);
        job.outcome->rank = 1 + likelier;
    }
    for (uint32_t i = threadIdx.x; i < job.logprob_token_count; i += THREADS) {
        job.token_logprobs[i] =
            logprob_of(distribution, logit_within(distribution, job.logprob_tokens[i]));
    }
    if (job.plan.entropy) {
        report_entropy(distribution);
    }
}
