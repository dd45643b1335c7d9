/* Memory for the rows of one step that travel to a CPU. It is pinned, and for a client on a
 * service's host it is a shared region. Rows that go sparse are kept on the device instead, at the
 * same offsets, and are fetched only if they have to be sent whole. */
#pragma once

#include "library/backend.h"

struct ld_row_buffer {
    uint8_t *on_host;
    uint8_t *on_device; /* NULL unless the sampler sends sparse rows */
    size_t size;
    bool is_taken; /* its step clears this when it is freed */
    struct ld_row_buffer *next;
};

struct ld_row_buffer *ld_row_buffer_take(logitd_sampler *sampler, size_t size,
                                         struct ld_error *error);
/* Waits for the GPU. */
void ld_row_buffers_free(logitd_sampler *sampler);

/* For a backend, before it reads a row's logits. It does not wait for the caller's stream. */
bool ld_row_fetch_logits(struct ld_pending_row *row, struct ld_error *error);
