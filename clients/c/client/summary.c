#include "clients/c/client/summary.h"

#include <math.h>
#include <stdlib.h>

void ld_summariser_free(struct ld_summariser *summariser) {
    free(summariser->peaks);
}

static bool reserve(struct ld_summariser *summariser, uint32_t width) {
    if (width <= summariser->width) {
        return true;
    }
    size_t peaks = (size_t)ld_blocks_for(ld_blocks_for(width)) * LD_BLOCK;
    size_t tokens = (size_t)ld_blocks_for(width) * LD_BLOCK;
    void *memory = aligned_alloc(64, (peaks + 2 * tokens) * sizeof(float));
    if (memory == NULL) {
        return false;
    }
    ld_summariser_free(summariser);
    summariser->kernels = ld_kernels_for(ld_simd_best());
    summariser->width = width;
    summariser->peaks = memory;
    summariser->candidates.logits = summariser->peaks + peaks;
    summariser->candidates.tokens = (uint32_t *)memory + peaks + tokens;
    return true;
}

/* Takes out the least of the list, and returns its logit. */
static float drop_least(struct ld_candidates *list) {
    uint32_t least = 0;
    for (uint32_t i = 1; i < list->count; i++) {
        least = list->logits[i] <= list->logits[least] ? i : least;
    }
    list->tokens[least] = list->tokens[--list->count];
    return list->logits[least];
}

bool ld_summarise(struct ld_summariser *summariser, struct ld_row row, uint32_t top_n,
                  struct ld_sparse_row *summary) {
    if (!reserve(summariser, row.width)) {
        return false;
    }
    struct ld_view view = ld_view_of(summariser->kernels, row, NULL, summariser->peaks);
    double mass = ld_view_scan_mass(&view, 1);
    if (!isfinite(view.peak)) {
        *summary = (struct ld_sparse_row){.bound = view.peak < 0 ? -INFINITY : INFINITY,
                                          .log_sum_exp = view.peak};
        return true;
    }
    struct ld_candidates *list = &summariser->candidates;
    ld_candidates_gather_top(list, &view, top_n + 1);
    summary->bound = list->count > top_n ? drop_least(list) : -INFINITY;
    summary->tokens = list->tokens;
    summary->count = list->count;
    summary->log_sum_exp = view.peak + log(mass);
    return true;
}
