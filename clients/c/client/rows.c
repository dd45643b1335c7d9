#include "clients/c/client/rows.h"

#include <inttypes.h>
#include <math.h>

#include "clients/c/client/buffers.h"
#include "clients/c/client/outbox.h"

static bool check_fit(const struct ld_client *client, size_t size, struct ld_error *error) {
    uint64_t limit = client->connection.limits.message_size;
    return size + LD_REQUEST_OVERHEAD <= limit ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "a row, or a search's rows, take a request of %zu bytes; the service's "
                   "--max-message-size is %" PRIu64,
                   size + LD_REQUEST_OVERHEAD, limit);
}

static void put_in(struct ld_client_buffer *buffer, struct ld_client_row *rows, size_t count) {
    size_t staged = 0;
    for (struct ld_client_row *row = rows; row < rows + count; row++) {
        if (!row->row->answered) {
            row->region = buffer;
            row->offset = buffer->staging ? staged : (size_t)(row->row->logits - buffer->memory);
            staged += ld_row_size(row->row);
            buffer->rows++;
        }
    }
}

static struct ld_client_buffer *home_of(const struct ld_client *client,
                                        const struct ld_client_row *rows, size_t count) {
    const uint8_t *start = rows[0].row->logits;
    const struct ld_pending_row *last = rows[count - 1].row;
    return ld_buffer_around(client, start, (size_t)(last->logits - start) + ld_row_extent(last));
}

bool ld_rows_place(struct ld_client *client, struct ld_client_row *rows, size_t count,
                   struct ld_error *error) {
    size_t total = 0;
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = rows[i].row->answered ? 0 : ld_row_size(rows[i].row);
        total += size;
        largest = size > largest ? size : largest;
    }
    struct ld_client_buffer *buffer = home_of(client, rows, count);
    if ((buffer == NULL || buffer->region == 0) &&
        !ld_buffer_for_staging(client, total, &buffer, error)) {
        return false;
    }
    if (buffer != NULL) {
        put_in(buffer, rows, count);
    }
    return buffer != NULL || check_fit(client, largest, error);
}

void ld_rows_add(struct ld_client *client, struct ld_client_row *rows, size_t count) {
    struct ld_client_buffer *home = home_of(client, rows, count);
    for (struct ld_client_row *row = rows; row < rows + count; row++) {
        row->home = home;
        if (home != NULL) {
            home->rows++;
        }
        TAILQ_INSERT_TAIL(&client->unanswered, row, in_client);
        TAILQ_INSERT_TAIL(&ld_client_sequence_of(row->row->sequence)->unanswered, row, in_sequence);
        ld_outbox_add_row(client, row);
    }
}

void ld_row_replay(struct ld_client *client, struct ld_client_row *row) {
    for (; row != NULL; row = TAILQ_NEXT(row, in_sequence)) {
        ld_outbox_add_row(client, row);
    }
}

static void leave(struct ld_client_buffer **buffer) {
    if (*buffer != NULL) {
        (*buffer)->rows--;
        *buffer = NULL;
    }
}

void ld_row_settle(struct ld_client *client, struct ld_client_row *row) {
    TAILQ_REMOVE(&client->unanswered, row, in_client);
    TAILQ_REMOVE(&ld_client_sequence_of(row->row->sequence)->unanswered, row, in_sequence);
    leave(&row->home);
    leave(&row->region);
    /* Patience that has grown stays only while the answers are really that slow. */
    client->patience = fmax(client->options.patience, fmin(client->patience, 4 * client->silence));
    ld_client_progressed(client);
}

void ld_rows_unplace(struct ld_client *client) {
    struct ld_client_row *row;
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        leave(&row->region);
        row->queued = false;
        row->awaited = 0;
    }
}

bool ld_rows_send_again(struct ld_client *client, struct ld_error *error) {
    const logitd_pending *placed = NULL;
    struct ld_client_row *row;
    /* Placing may wait for the stream, so nothing may be answered until it is over. */
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        const logitd_pending *pending = row->row->pending;
        size_t rest = pending->count - (size_t)(row->row - pending->rows);
        if (pending != placed && !ld_rows_place(client, row, rest, error)) {
            return false;
        }
        placed = pending;
    }
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        ld_outbox_add_row(client, row);
    }
    return true;
}

void ld_rows_fail(struct ld_client *client, const struct ld_error *cause) {
    for (struct ld_client_row *row; (row = TAILQ_FIRST(&client->unanswered)) != NULL;) {
        ld_row_settle(client, row);
        ld_row_failed(row->row, cause);
    }
}
