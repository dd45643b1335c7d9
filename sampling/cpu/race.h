/* Choosing one token. Both ways return false only if the row has changed since its scan. */
#pragma once

#include "sampling/cpu/cut.h"
#include "sampling/noise.h"

struct ld_choice {
    uint32_t token;
    float logit;
};

bool ld_choose_likeliest(const struct ld_view *view, struct ld_choice *choice);

/* The kept token with the highest (logit - peak) / temperature + noise. */
bool ld_race(const struct ld_distribution *distribution, struct ld_cut cut, struct ld_noise noise,
             struct ld_choice *choice);

/* The same among the candidates, which were gathered from the view and are not none. Their ids are
 * what keys the noise, and need not be their places in the view. */
struct ld_choice ld_race_candidates(const struct ld_distribution *distribution,
                                    const struct ld_candidates *list, struct ld_noise noise);
