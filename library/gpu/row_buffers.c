#include "library/gpu/row_buffers.h"

/* Unpinning waits for the GPU. So a buffer that is too small is kept, and sizes are powers of two,
 * which bounds what such buffers waste. */
enum {
    PAGE = 4096,
    SMALLEST_BUFFER = 1 << 20,
};

/* Sparse rows are not sent from shared memory, so they do not ask for it. */
static bool shares_rows(const logitd_sampler *sampler) {
    return sampler->backend->new_buffer != NULL && sampler->top_n == 0;
}

static void free_host_memory(logitd_sampler *sampler, void *memory) {
    if (shares_rows(sampler)) {
        sampler->backend->free_buffer(sampler, memory);
    } else {
        free(memory);
    }
}

static void *new_pinned_memory(logitd_sampler *sampler, size_t size, struct ld_error *error) {
    ld_out_of_memory(error);
    void *memory = shares_rows(sampler) ? sampler->backend->new_buffer(sampler, size, error)
                                        : aligned_alloc(PAGE, size);
    if (memory != NULL && !ld_cuda_pin(sampler->gpu->cuda, memory, size, error)) {
        free_host_memory(sampler, memory);
        return NULL;
    }
    return memory;
}

static void free_buffer(logitd_sampler *sampler, struct ld_row_buffer *buffer) {
    if (buffer->on_host != NULL) {
        ld_cuda_unpin(sampler->gpu->cuda, buffer->on_host);
        free_host_memory(sampler, buffer->on_host);
    }
    if (buffer->on_device != NULL) {
        ld_cuda_free(sampler->gpu->cuda, buffer->on_device);
    }
    free(buffer);
}

static struct ld_row_buffer *add_buffer(logitd_sampler *sampler, size_t size,
                                        struct ld_error *error) {
    struct ld_gpu *gpu = sampler->gpu;
    struct ld_row_buffer *buffer = malloc(sizeof *buffer);
    if (buffer == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *buffer = (struct ld_row_buffer){.size = SMALLEST_BUFFER, .next = gpu->row_buffers};
    while (buffer->size < size) {
        buffer->size *= 2;
    }
    buffer->on_host = new_pinned_memory(sampler, buffer->size, error);
    if (buffer->on_host == NULL ||
        (sampler->top_n > 0 &&
         (buffer->on_device = ld_cuda_allocate(gpu->cuda, buffer->size, error)) == NULL)) {
        free_buffer(sampler, buffer);
        return NULL;
    }
    return gpu->row_buffers = buffer;
}

struct ld_row_buffer *ld_row_buffer_take(logitd_sampler *sampler, size_t size,
                                         struct ld_error *error) {
    struct ld_row_buffer *buffer = sampler->gpu->row_buffers;
    while (buffer != NULL && (buffer->is_taken || buffer->size < size)) {
        buffer = buffer->next;
    }
    buffer = buffer != NULL ? buffer : add_buffer(sampler, size, error);
    if (buffer != NULL) {
        buffer->is_taken = true;
    }
    return buffer;
}

void ld_row_buffers_free(logitd_sampler *sampler) {
    for (struct ld_row_buffer *buffer; (buffer = sampler->gpu->row_buffers) != NULL;) {
        sampler->gpu->row_buffers = buffer->next;
        free_buffer(sampler, buffer);
    }
}

bool ld_row_fetch_logits(struct ld_pending_row *row, struct ld_error *error) {
    if (row->is_on_device) {
        const struct ld_row_buffer *buffer = row->pending->row_buffer;
        size_t offset = (size_t)(row->logits - buffer->on_host);
        row->is_on_device =
            !ld_cuda_fetch(row->pending->sampler->gpu->cuda, buffer->on_host + offset,
                           buffer->on_device + offset, ld_row_size(row), error);
    }
    return !row->is_on_device;
}
