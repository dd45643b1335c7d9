/* Finds what a sparse row tells of a whole one, with the sampler's own kernels. */
#pragma once

#include "sampling/cpu/candidates.h"
#include "sequence/sequence.h"

/* Scratch memory. All zeros is a new one. */
struct ld_summariser {
    const struct ld_kernels *kernels;
    struct ld_candidates candidates;
    float *peaks;
    uint32_t width; /* that there is room for */
};

void ld_summariser_free(struct ld_summariser *summariser);

/* Lists the `top_n` largest logits but -inf; `top_n` is below the row's width. The tokens last
 * until the next call. False when memory runs out. */
bool ld_summarise(struct ld_summariser *summariser, struct ld_row row, uint32_t top_n,
                  struct ld_sparse_row *summary);
