/* The tokens that bias or penalties can raise. A sparse row that lists them has a tight bound. */
#pragma once

#include "sampling/cpu/sampler.h"

/* Lists them, ascending, and returns how many. `room` holds a bit for each token of the row. */
uint32_t ld_list_raised(const struct ld_draw *draw, uint32_t *room, uint32_t *tokens);
