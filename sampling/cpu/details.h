/* What a sequence can ask for besides logprobs: the entropy and the kept set. */
#pragma once

#include "sampling/cpu/cut.h"

/* Of what the cut keeps. */
float ld_entropy_within(const struct ld_distribution *distribution, struct ld_cut cut,
                        struct ld_candidates *scratch);

/* Counts what the cut keeps, and lists up to `most` of the likeliest in `list`. */
void ld_list_kept(const struct ld_view *view, struct ld_cut cut, uint32_t most,
                  struct ld_candidates *list, struct ld_sample *sample);
