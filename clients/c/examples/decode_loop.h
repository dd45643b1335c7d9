#pragma once

#include <logitd/cuda.h>

/* What the loop needs of an engine. */
struct engine {
    void *stream;
    logitd_token *tokens; /* on the device, as are the logits */
    void *logits;
    size_t width;
    void (*forward)(const struct engine *engine);
    void (*show)(size_t sequence, const logitd_result *result);
};

/* Runs until every sequence has finished or failed. The sampler has had logitd_cuda_attach. */
bool decode(const struct engine *engine, logitd_sampler *sampler, logitd_sequence *const *sequences,
            size_t count, logitd_error *error);
