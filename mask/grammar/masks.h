/* Masks for the states of a chart. */
#pragma once

#include "mask/grammar/chart.h"
#include "mask/tokens/builder.h"

/* Adds the tokens that the state accepts. False if it gave up, having added only some, because a
 * walk of the vocabulary would be quicker. */
bool ld_chart_add_tokens(struct ld_chart *chart, uint32_t state, struct ld_mask_builder *builder);
