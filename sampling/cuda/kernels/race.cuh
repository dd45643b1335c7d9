/* The Gumbel-max draw of docs/reference/sampling.md, by branch and bound.
 *
 * Each block's likeliest token runs first, which sets a high score to beat. A block's peak and its
 * leader's noise bound every score in it, so few blocks are then read, and few of their tokens need
 * noise. Scores are float32. Only when two lie too close to call is the race run again, and those
 * get the float64 score that defines the winner, by the arithmetic that the CPU uses. */
#pragma once

#include "sampling/cuda/kernels/view.cuh"

/* Some fifty times the error of a float32 score that can win. */
constexpr float SCORE_MARGIN = 1e-3F;

/* The highest float32 score so far, as `ordered` gives it. */
__shared__ uint32_t best_score;

struct Group {
    float first_arrival;
    uint32_t leader;
};

/* What one thread has seen of the race. */
struct Heat {
    float peak;
    float coldness; /* 1 over the temperature */
    bool decides;   /* it is the second run */
    Key best;
    float score;
    float runner_up;
    double exact_score;
};

/* Short waits win races, and come from uniform numbers near 1, where float32 is coarse. So those
 * are taken by their distance from 1. */
__device__ inline float rough_wait(philox4x32_ctr_t words) {
    uint32_t flip = words.v[0] >> 31 ? UINT32_MAX : 0;
    float distance = (float)(words.v[0] ^ flip) * 0x1p-32F +
                     ((float)((words.v[1] ^ flip) >> 12) + 0.5F) * 0x1p-52F;
    return flip != 0 ? -log1pf(-distance) : -__logf(distance);
}

__device__ inline Group group_of(uint32_t block) {
    philox4x32_ctr_t words = ld_random_words(job.noise, LD_STREAM_GROUPS, block);
    return {rough_wait(words) / LD_GROUP, block * LD_GROUP + words.v[2] % LD_GROUP};
}

__device__ __noinline__ double exact_score_of(Key key) {
    uint32_t token = token_of(key);
    struct ld_random group = ld_random(job.noise, LD_STREAM_GROUPS, token / LD_GROUP);
    double arrival = ld_wait(group.uniform) / LD_GROUP;
    if (token % LD_GROUP != group.word % LD_GROUP) {
        arrival += ld_wait(ld_random(job.noise, LD_STREAM_TOKENS, token).uniform);
    }
    return ((double)logit_of(key) - view_peak()) / job.plan.temperature + ld_noise_of(arrival);
}

/* Adds the warp's scores. Other warps raise it meanwhile, and any value that it has had is safe to
 * prune by. */
__device__ inline float score_to_beat(const Heat &heat) {
    uint32_t own = __reduce_max_sync(ALL_LANES, ordered(heat.score));
    uint32_t best = lane_index() == 0 ? max(own, atomicMax(&best_score, own)) : 0;
    return unordered(__shfl_sync(ALL_LANES, best, 0)) - SCORE_MARGIN;
}

__device__ inline float score_with(const Heat &heat, float logit, float noise) {
    return (logit - heat.peak) * heat.coldness + noise;
}

__device__ inline void run_token(Heat &heat, Key key, Group group) {
    uint32_t token = token_of(key);
    float wait = rough_wait(ld_random_words(job.noise, LD_STREAM_TOKENS, token));
    float arrival = group.first_arrival + (token == group.leader ? 0 : wait);
    float score = score_with(heat, logit_of(key), -__logf(arrival));
    if (!heat.decides) {
        heat.runner_up = fmaxf(heat.runner_up, fminf(score, heat.score));
        heat.best = score > heat.score ? key : heat.best;
        heat.score = fmaxf(score, heat.score);
    } else if (score >= heat.score - SCORE_MARGIN) {
        double exact = exact_score_of(key);
        if (exact > heat.exact_score ||
            (exact == heat.exact_score && token < token_of(heat.best))) {
            heat.exact_score = exact;
            heat.best = key;
        }
    }
}

/* Takes a block for each thread, from `first` on. */
__device__ inline void run_blocks(Heat &heat, Key floor, uint32_t first) {
    uint32_t block = block_of_lane(first, lane_index());
    Key likeliest = block < block_count(view.source) ? key_of(view.summaries[block]) : 0;
    Group own = {1, 0};
    if (likeliest >= floor) {
        own = group_of(block);
        run_token(heat, likeliest, own);
    }
    score_to_beat(heat);
    __syncthreads();
    float most_noise = -__logf(own.first_arrival);
    auto least = [&] {
        return fmaxf(heat.peak + (score_to_beat(heat) - most_noise) / heat.coldness,
                     logit_of(floor));
    };
    bool contends = logit_of(likeliest) >= least() && likeliest >= floor;
    sift_blocks(view.source, first, contends, least, [&](Sifted sifted) {
        each_sifted(view.source, sifted, floor, [&](Key key) {
            uint32_t its_block = token_of(key) / LD_BLOCK;
            if (token_of(key) != view.summaries[its_block].token) {
                run_token(heat, key, group_of(its_block));
            }
        });
    });
}

__device__ inline void run_all(Heat &heat, Key floor) {
    if (is_shortlisted(floor)) {
        each_shortlisted(
            floor, [&](Key key) { run_token(heat, key, group_of(token_of(key) / LD_GROUP)); });
        return;
    }
    for (uint32_t first = 0; first < block_count(view.source); first += THREADS) {
        run_blocks(heat, floor, first);
    }
}

/* Of equal scores, the lower id wins. */
__device__ inline Key exact_winner(const Heat &heat) {
    Key bits = ld_double_bits(heat.exact_score + 0.0);
    Key order = bits >> 63 ? ~bits : bits | 1ULL << 63;
    bool leads = order == row_max(order);
    Key lateness = row_max(leads ? heat.best & LAST_TOKEN : 0);
    return row_max(leads && (heat.best & LAST_TOKEN) == lateness ? heat.best : 0);
}

__device__ inline Key find_winner(Key floor) {
    __syncthreads();
    if (threadIdx.x == 0) {
        best_score = ordered(-INFINITY);
    }
    __syncthreads();
    float coldness = job.weighing.scale * (float)LD_LN_2;
    Heat heat = {view_peak(), coldness, false, 0, -INFINITY, -INFINITY, -INFINITY};
    for (;; heat.decides = true) {
        run_all(heat, floor);
        if (heat.decides) {
            return exact_winner(heat);
        }
        float best = logit_of(row_max(floor_at(heat.score)));
        bool is_close = heat.score >= best - SCORE_MARGIN;
        if (__syncthreads_count(is_close) == 1 &&
            __syncthreads_count(heat.runner_up >= best - SCORE_MARGIN) == 0) {
            return row_max(is_close ? heat.best : 0);
        }
        heat.score = best;
    }
}

/* The winner among the tokens from `floor` up. There is none only if the row has changed since its
 * summary, which must not lead to an endless loop or an id outside the row. */
__device__ __noinline__ Key race(Key floor) {
    Key winner = find_winner(floor);
    return winner >= floor ? winner : view.top;
}
