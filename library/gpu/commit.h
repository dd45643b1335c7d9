/* A step that was drawn on a GPU goes to the backend later, once the stream has come to its end.
 * Steps are committed in the order of their submission, and before any other call on the backend.
 */
#pragma once

#include "library/backend.h"

/* These do nothing for a sampler without a GPU. */

/* Commits the steps that the GPU has finished, without waiting. */
void ld_gpu_commit_finished(logitd_sampler *sampler);
/* Waits for the GPU, and commits every step. */
void ld_gpu_commit_all(logitd_sampler *sampler);

/* Waits for up to `seconds` until the step's rows are answered, whether or not it is a GPU's. */
void ld_pending_await(logitd_pending *pending, double seconds);
