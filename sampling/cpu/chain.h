/* Any stages in any order, each on what the one before left; then mirostat, the draw and a redraw.
 * docs/reference/samplers.md defines them. */
#pragma once

#include "sampling/cpu/race.h"

struct ld_chain_result {
    /* The draw was from what `cut` keeps of this scanned view, which lasts until the next. */
    struct ld_view kept;
    struct ld_cut cut;
    double temperature;
    struct ld_choice choice;
    double mirostat_mu; /* for the next draw */
};

/* `view` is scanned, with a finite peak. If it lacks some tokens, none of them is above `ceiling`;
 * otherwise that is -inf. Returns false if those could matter, or if the row has changed. */
bool ld_chain_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                   const struct ld_view *view, float ceiling, struct ld_chain_result *result);
