/* Top-k, top-p and min-p, and the choice among what they keep.
 *
 * Top-p seldom needs its cut. A token's noise does not depend on the other runners, so if the
 * winner of a race without top-p lies in the nucleus, it wins with top-p too. If not, it rules out
 * itself and all below it, and the rest race again. That takes about 1/p rounds. */
#pragma once

#include "sampling/cuda/kernels/race.cuh"
#include "sampling/cuda/kernels/select.cuh"

/* The nucleus is sought among the tokens that weigh at least 1/FIRST_REACH of what top-p drops,
 * then REACH_GROWTH times further down at each try. */
constexpr float FIRST_REACH = 256;
constexpr float REACH_GROWTH = 64;

struct Choice {
    Key winner;
    Key cut; /* exact only where the plan reports on the kept set */
};

/* What top-p takes its share of: the tokens from `floor` up. */
struct Pool {
    Key floor;
    double mass; /* 0 until it is needed */
    bool is_exact;
};

__device__ inline void weigh_exactly(Pool &pool) {
    if (!pool.is_exact) {
        pool = {pool.floor, mass_from(pool.floor, from_peak(job.top_p_weighing)), true};
    }
}

__device__ inline bool nucleus_keeps(Pool &pool, Key key) {
    if (key >= view.top) {
        return true;
    }
    double before = mass_from(key + 1, from_peak(job.top_p_weighing));
    if (pool.mass == 0 && pool.floor == LOWEST_KEY &&
        job.summary_weighing.scale == job.top_p_weighing.scale) {
        pool.mass = fast_mass(job.top_p_weighing.scale);
    }
    if (pool.mass == 0 ||
        fabs(before - job.plan.top_p * pool.mass) <= FAST_MASS_MARGIN * pool.mass) {
        weigh_exactly(pool);
    }
    return before < job.plan.top_p * pool.mass;
}

__device__ __noinline__ Key cut_at_nucleus(Pool pool, Key floor) {
    weigh_exactly(pool);
    ld_weighing weighing = from_peak(job.top_p_weighing);
    double target = job.plan.top_p * pool.mass;
    for (float weight = (float)(pool.mass - target) / FIRST_REACH;; weight /= REACH_GROWTH) {
        Key guess = floor;
        if (!is_shortlisted(floor) && weight * LD_UNITS_IN_ONE > 1) {
            float offset = fminf(log2f(weight), 0) / weighing.scale;
            guess = max(floor, floor_at(weighing.peak + offset));
        }
        try_shortlist(guess);
        if (guess == floor || mass_from(guess, weighing) >= target) {
            return select_key(guess, weighing, target);
        }
    }
}

__device__ inline Key cut_at_top_k() {
    if (job.plan.top_k == 0) {
        return LOWEST_KEY;
    }
    Key last = cut_at_top(job.plan.top_k, LOWEST_KEY);
    return job.plan.top_k_keeps_ties ? floor_at(logit_of(last)) : last;
}

__device__ inline Key cut_at_min_p() {
    return floor_at(ld_round_up(view_peak() + job.plan.min_p_offset));
}

__device__ inline Choice choose() {
    const ld_plan &plan = job.plan;
    if (plan.greedy) {
        return {view.top, view.top};
    }
    Key top_k = cut_at_top_k();
    Key min_p = cut_at_min_p();
    Key floor = max(top_k, min_p);
    if (plan.top_p == 0) {
        return {race(floor), floor};
    }
    Pool pool = {max(plan.top_p_after_top_k ? top_k : LOWEST_KEY,
                     plan.top_p_after_min_p ? min_p : LOWEST_KEY),
                 0, false};
    if (plan.max_kept > 0 || plan.logprobs_at == LD_LOGPROBS_FINAL) {
        floor = cut_at_nucleus(pool, floor);
        return {race(floor), floor};
    }
    Key winner = race(floor);
    while (!nucleus_keeps(pool, winner)) {
        winner = race(winner + 1);
    }
    return {winner, floor};
}
