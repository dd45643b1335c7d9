/* Sparse rows: checking one for the sampler, and choosing what the next should list. */
#pragma once

#include "sampling/cpu/sparse.h"
#include "sequence/step.h"

/* Checks a sparse step, and writes the logits that it lists below `size` at their ids in the
 * workspace's row, as f32. The rest of that row is left as it was. The listing uses the workspace's
 * `other_bits`. */
bool ld_sparse_unpack(const struct ld_step *step, uint32_t size, struct ld_workspace *workspace,
                      struct ld_listing *listing, struct ld_error *error);

/* The whole allowed set if it is small; otherwise those of it that bias and penalties can raise.
 * They only make a proof likelier, so where they cannot be found there are none. */
void ld_sparse_want(struct ld_output *output, struct ld_workspace *workspace,
                    struct ld_answer *answer);
