/* Bias, penalties and DRY. They touch few tokens, so they are patches over the row. */
#pragma once

#include "sampling/cpu/view.h"

/* The tokens that the penalties count, where they have a window. */
struct ld_recent ld_penalised_window(const struct ld_draw *draw);

bool ld_adjusts(const struct ld_draw *draw);
/* Whether there are penalties, and neither they nor a bias after them can raise a logit. */
bool ld_penalties_only_lower(const struct ld_draw *draw);

/* Fills `patches` and lays them over `view`, which had none. Peaks that they raise are brought up
 * to date, and those that they may lower become unknown. */
void ld_adjust(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw);
/* The same, but logits below the finite `floor` go without their penalties. */
void ld_adjust_from(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw,
                    float floor);
