/* Masks for the states of a chart, a terminal at a time. */
#pragma once

#include "mask/grammar/masks.h"
#include "mask/tokens/fringe.h"

/* Adds the tokens that the state accepts. False if it gave up, having added only some, because
 * they can be cut into terminals in more than about `most_tasks` ways. */
bool ld_parser_read_fringes(struct ld_parser *parser, uint32_t state, size_t most_tasks,
                            struct ld_mask_builder *builder);
