/* Typical-p, the one cut that is not a run of the likeliest tokens. */
#pragma once

#include "sampling/cpu/cut.h"

struct ld_typical {
    double share; /* of the mass that the kept tokens must reach */
    uint32_t fewest;
    bool keeps_ties;
};

/* Lists the tokens whose surprise is nearest to the entropy. `room` is as long as the lists. */
void ld_typical_gather(const struct ld_distribution *distribution, struct ld_typical typical,
                       struct ld_candidates *list, float *room);
