/* Sparse rows: spreading one out for the sampler, and choosing what the next should list. */
#pragma once

#include "sampling/cpu/sparse.h"
#include "sequence/step.h"

/* Checks a sparse step, and writes its first `size` logits as f32 in the workspace's row. The
 * listing uses the workspace's `other_bits`. */
bool ld_sparse_spread(const struct ld_step *step, uint32_t size, struct ld_workspace *workspace,
                      struct ld_listing *listing, struct ld_error *error);

/* The whole allowed set if it is small; otherwise those of it that bias and penalties can raise.
 * They only make a proof likelier, so where they cannot be found there are none. */
void ld_sparse_want(struct ld_output *output, struct ld_workspace *workspace,
                    struct ld_answer *answer);
