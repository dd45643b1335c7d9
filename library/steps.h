/* The life of a step, for the public functions that submit one. */
#pragma once

#include "library/backend.h"

/* Checks a batch, and numbers its rows. Returns NULL on failure. */
logitd_pending *ld_pending_of(logitd_sampler *sampler, const logitd_batch *batch,
                              struct ld_error *error);
/* Undoes that, for a call that has failed as a whole. */
void ld_pending_withdraw(logitd_pending *pending);
