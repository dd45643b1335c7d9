#include "sampling/cpu/kept.h"

#include <math.h>

struct ld_kept ld_kept_all(struct ld_sampler *sampler, const struct ld_view *whole, float ceiling) {
    return (struct ld_kept){sampler, whole, *whole, false, ceiling};
}

bool ld_kept_narrow(struct ld_kept *kept, float floor) {
    struct ld_sampler *sampler = kept->sampler;
    const struct ld_candidates *list = &sampler->candidates;
    if (list->count == 0 || floor <= kept->ceiling) {
        return false;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t place = list->tokens[i];
        sampler->kept_tokens[i] = kept->is_short ? sampler->kept_tokens[place] : place;
    }
    memcpy(sampler->kept_logits, list->logits, list->count * sizeof *list->logits);
    struct ld_row row = {sampler->kept_logits, LD_F32, list->count, NULL};
    kept->view = ld_view_of(sampler->kernels, row, NULL, sampler->kept_peaks);
    kept->is_short = true;
    kept->ceiling = -INFINITY;
    ld_view_scan(&kept->view);
    return isfinite(kept->view.peak);
}

/* Gives the view bits and peaks that may be changed. */
static void take_over(struct ld_view *view, struct ld_sampler *sampler) {
    size_t words = (view->row.width + 31) / 32;
    if (view->allowed == NULL) {
        memset(sampler->kept_bits, 0xFF, words * sizeof *view->allowed);
        sampler->kept_bits[words - 1] >>= words * 32 - view->row.width;
    } else {
        memmove(sampler->kept_bits, view->allowed, words * sizeof *view->allowed);
    }
    size_t peak_count = (size_t)ld_blocks_for(view->block_count) * LD_BLOCK;
    view->peaks = memmove(sampler->kept_peaks, view->peaks, peak_count * sizeof *view->peaks);
    view->allowed = sampler->kept_bits;
}

bool ld_kept_drop(struct ld_kept *kept) {
    const struct ld_candidates *list = &kept->sampler->candidates;
    take_over(&kept->view, kept->sampler);
    for (uint32_t i = 0; i < list->count; i++) {
        ld_clear_bit(kept->sampler->kept_bits, list->tokens[i]);
        kept->view.peaks[list->tokens[i] / LD_BLOCK] = NAN;
    }
    kept->view.peak = NAN;
    ld_view_scan(&kept->view);
    return isfinite(kept->view.peak);
}

struct ld_view ld_kept_by_token(const struct ld_kept *kept) {
    if (!kept->is_short) {
        return kept->view;
    }
    struct ld_sampler *sampler = kept->sampler;
    struct ld_candidates *list = &sampler->candidates;
    ld_candidates_gather(list, &kept->view, ld_cut_at(-FLT_MAX));

    struct ld_view view = *kept->whole;
    view.allowed = memset(sampler->kept_bits, 0, (view.row.width + 31) / 32 * sizeof(uint32_t));
    view.peaks = sampler->kept_peaks;
    view.peak = kept->view.peak;
    for (uint32_t block = 0; block < ld_blocks_for(view.block_count) * LD_BLOCK; block++) {
        view.peaks[block] = -INFINITY;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t token = sampler->kept_tokens[list->tokens[i]];
        float *peak = &view.peaks[token / LD_BLOCK];
        ld_set_bit(sampler->kept_bits, token);
        *peak = list->logits[i] > *peak ? list->logits[i] : *peak;
    }
    return view;
}
