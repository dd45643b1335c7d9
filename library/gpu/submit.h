/* A step whose logits are on a GPU, from its numbered rows to the stream. */
#pragma once

#include <logitd/cuda.h>

#include "library/backend.h"

/* If it fails, no sequence has changed. */
bool ld_gpu_submit(logitd_pending *pending, const logitd_cuda_options *options,
                   struct ld_error *error);

/* After the sampler's sequences and steps, and before its backend. */
void ld_gpu_detach(logitd_sampler *sampler);
/* Waits for the rows that travel, and puts their tokens on the stream. */
bool ld_gpu_await_tokens(logitd_pending *pending, struct ld_error *error);
