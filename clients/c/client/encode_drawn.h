/* Rows that a GPU has drawn, as the protocol's columns. */
#pragma once

#include "base/arena.h"
#include "logitd/v1/sampler.pb-c.h"
#include "sampling/outcome.h"

/* The most that an outcome's lists add to a request. */
size_t ld_drawn_size(const struct ld_row_outcome *outcome);

/* It borrows from the outcomes and the arena. NULL when memory runs out. */
Logitd__V1__DrawnRows *ld_encode_drawn(const struct ld_row_outcome *const *outcomes, size_t count,
                                       struct ld_arena *arena);
