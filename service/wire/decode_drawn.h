/* Rows that a worker has drawn itself. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "logitd/v1/sampler.pb-c.h"
#include "sampling/outcome.h"

/* Returns one outcome for each row, or NULL. They borrow from the step. */
struct ld_row_outcome *ld_decode_drawn(const Logitd__V1__Step *step, struct ld_arena *arena,
                                       struct ld_error *error);
