#include "clients/c/client/placement.h"

#include <inttypes.h>

#include "clients/c/client/buffers.h"

static size_t total_size(const struct ld_client_row *rows, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += ld_row_size(rows[i].row);
    }
    return total;
}

bool ld_row_check_fit(const struct ld_client *client, const struct ld_client_row *row,
                      struct ld_error *error) {
    uint64_t limit = client->connection.limits.message_size;
    size_t size = ld_row_size(row->row) + LD_REQUEST_OVERHEAD;
    return size <= limit ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "a row, or a search's rows, take a request of %zu bytes; the service's "
                   "--max-message-size is %" PRIu64,
                   size, limit);
}

void ld_row_put_in(struct ld_client_row *row, struct ld_client_buffer *region, size_t *staged) {
    row->region = region;
    row->offset = region->staging ? *staged : (size_t)(row->logits.start - region->memory);
    *staged += ld_row_size(row->row);
    region->rows++;
}

/* Finds shared memory for rows that lie in `buffer`, or else sees that they fit requests. */
static bool place(struct ld_client *client, struct ld_client_row *rows, size_t count,
                  struct ld_client_buffer *buffer, struct ld_error *error) {
    if ((buffer == NULL || buffer->region == 0) &&
        !ld_buffer_for_staging(client, total_size(rows, count), &buffer, error)) {
        return false;
    }
    for (size_t i = 0, staged = 0; i < count; i++) {
        if (buffer != NULL) {
            ld_row_put_in(&rows[i], buffer, &staged);
        } else if (!ld_row_check_fit(client, &rows[i], error)) {
            return false;
        }
    }
    return true;
}

static void keep_in_buffer(struct ld_client_buffer *buffer, struct ld_client_row *rows,
                           size_t count) {
    buffer->rows += count;
    for (struct ld_client_row *row = rows; row < rows + count; row++) {
        row->buffer = buffer;
        row->logits.due_copy = buffer->staging ? buffer->memory + row->offset : NULL;
    }
}

static bool keep_in_copy(struct ld_client *client, struct ld_client_row *rows, size_t count) {
    struct ld_copy *copy = ld_copy_take(&client->copies, total_size(rows, count));
    if (copy == NULL) {
        return false;
    }
    copy->rows = count;
    for (size_t i = 0, offset = 0; i < count; offset += ld_row_size(rows[i++].row)) {
        rows[i].copy = copy;
        rows[i].logits.due_copy = copy->bytes + offset;
    }
    return true;
}

void ld_rows_borrow(struct ld_client_row *rows, size_t count) {
    for (struct ld_client_row *row = rows; row < rows + count; row++) {
        row->logits = (struct ld_row_logits){row->row->logits, row->row->pending->stride, NULL};
    }
}

bool ld_rows_place(struct ld_client *client, struct ld_client_row *rows, size_t count,
                   struct ld_error *error) {
    const logitd_pending *pending = rows->row->pending;
    ld_rows_borrow(rows, count);
    const struct ld_pending_row *last = rows[count - 1].row;
    size_t extent = (size_t)(last->logits - rows->row->logits) + ld_row_extent(last);
    struct ld_client_buffer *buffer = ld_buffer_around(client, rows->row->logits, extent);
    if (!ld_buffers_await_staging(client, error) || !place(client, rows, count, buffer, error)) {
        return false;
    }
    /* Shared memory outlasts its replica, so the copy that the service reads is the client's too.
     */
    buffer = buffer != NULL || pending->borrowed ? buffer : rows->region;
    if (buffer != NULL) {
        keep_in_buffer(buffer, rows, count);
    }
    return buffer != NULL || pending->borrowed || keep_in_copy(client, rows, count) ||
           ld_out_of_memory(error);
}
