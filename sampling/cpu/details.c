#include "sampling/cpu/details.h"

#include "sampling/cpu/moments.h"

float ld_entropy_within(const struct ld_distribution *distribution, struct ld_cut cut,
                        struct ld_candidates *scratch) {
    struct ld_view view = *distribution->view;
    if (cut.logit > -FLT_MAX || cut.last_tie != UINT32_MAX) {
        ld_candidates_gather(scratch, distribution->view, cut);
        view = (struct ld_view){.kernels = view.kernels,
                                .row = {scratch->logits, LD_F32, scratch->count, NULL},
                                .block_count = ld_blocks_for(scratch->count),
                                .peak = view.peak};
    }
    return (float)ld_uncertainty_of(&view, distribution->temperature).entropy;
}

void ld_list_kept(const struct ld_view *view, struct ld_cut cut, uint32_t most,
                  struct ld_candidates *list, struct ld_sample *sample) {
    ld_candidates_gather(list, view, cut);
    sample->kept_total = list->count;
    if (list->count > most) {
        ld_candidates_gather_top(list, view, most);
    }
    sample->kept = list->tokens;
    sample->kept_count = list->count;
}
