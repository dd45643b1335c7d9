/* What a bias and the three penalties make of one logit. NaN and the infinities stay as they are,
 * unless a bias bans them. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "sampling/number.h"

struct ld_penalties {
    double repetition;
    double frequency;
    double presence;
    bool backwards; /* frequency and presence, then repetition, then the bias */
};

LD_INLINE float ld_biased(float logit, float bias) {
    if (bias == -INFINITY) {
        return bias;
    }
    return fabsf(logit) < INFINITY ? ld_saturate((double)logit + bias) : logit;
}

LD_INLINE double ld_repeated(double logit, double penalty) {
    /* Indexed, since a branch on the sign would be mispredicted half the time. */
    double outcomes[] = {logit * penalty, logit / penalty};
    return outcomes[logit > 0];
}

/* `logit` is finite, and of a token that has been seen. `count` may leave out the prompt. */
LD_INLINE float ld_penalised(float logit, uint32_t count, const struct ld_penalties *penalties) {
    double frequency = penalties->frequency * count;
    double presence = penalties->presence * (count > 0);
    return ld_saturate(penalties->backwards
                           ? ld_repeated(logit - frequency - presence, penalties->repetition)
                           : ld_repeated(logit, penalties->repetition) - frequency - presence);
}
