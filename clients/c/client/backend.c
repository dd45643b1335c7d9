/* The backend whose sequences live in a service: its table, and its steps. */
#include <inttypes.h>

#include "clients/c/client/buffers.h"
#include "clients/c/client/commands.h"
#include "clients/c/client/outbox.h"

/* Finds the buffer in which the step's rows lie, or into which they will be copied. */
static bool place(struct ld_client *client, const logitd_pending *pending,
                  struct ld_client_buffer **buffer, struct ld_error *error) {
    size_t total = 0;
    size_t largest = 0;
    for (size_t i = 0; i < pending->count; i++) {
        size_t size = ld_row_size(&pending->rows[i]);
        total += size;
        largest = size > largest ? size : largest;
    }
    const uint8_t *start = pending->rows[0].logits;
    const struct ld_pending_row *last = &pending->rows[pending->count - 1];
    *buffer = ld_buffer_around(client, start, (size_t)(last->logits - start) + ld_row_extent(last));
    if (*buffer == NULL && !ld_buffer_for_staging(client, total, buffer, error)) {
        return false;
    }
    return (*buffer != NULL && (*buffer)->region != 0) ||
           largest + LD_REQUEST_OVERHEAD <= client->limits.message_size ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "a row, or a search's rows, take a request of %zu bytes; the service's "
                   "--max-message-size is %" PRIu64,
                   largest + LD_REQUEST_OVERHEAD, client->limits.message_size);
}

static bool submit(logitd_pending *pending, struct ld_error *error) {
    struct ld_client *client = ld_client_of(pending->sampler);
    struct ld_client_row *rows =
        LD_ARENA_NEW(&pending->arena, struct ld_client_row, pending->count);
    struct ld_client_buffer *buffer;
    if (rows == NULL) {
        return ld_out_of_memory(error);
    }
    if (!place(client, pending, &buffer, error) || !ld_client_check(client, error)) {
        return false;
    }
    for (size_t i = 0, staged = 0; i < pending->count; i++) {
        struct ld_client_row *row = &rows[i];
        row->row = &pending->rows[i];
        row->buffer = buffer;
        if (buffer != NULL) {
            row->offset = buffer->staging ? staged : (size_t)(row->row->logits - buffer->memory);
            staged += ld_row_size(row->row);
            buffer->rows++;
        }
        TAILQ_INSERT_TAIL(&ld_client_sequence_of(row->row->sequence)->unanswered, row, in_sequence);
        ld_outbox_add_row(client, row);
    }
    /* Nothing is written between calls, so the step must be on its way before this returns. */
    ld_client_flush(client);
    return true;
}

static void wait_for(logitd_pending *pending, double seconds) {
    double deadline = ld_link_now() + seconds;
    while (pending->unanswered > 0 && ld_client_turn(ld_client_of(pending->sampler), seconds)) {
        double now = ld_link_now();
        seconds = deadline > now ? deadline - now : 0;
    }
}

static void stop(logitd_sampler *sampler) {
    ld_client_fail(ld_client_of(sampler),
                   &(struct ld_error){LD_UNAVAILABLE, "the client is closed"});
}

static void free_client(logitd_sampler *sampler) {
    struct ld_client *client = ld_client_of(sampler);
    ld_link_free(client->link);
    for (struct ld_client_buffer *each = LIST_FIRST(&client->buffers), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        ld_buffer_free(client, each);
    }
    ld_summariser_free(&client->summariser);
    ld_arena_free(&client->reply);
    free(client->vocabularies.items);
    free(client->address);
    free(client);
}

const struct ld_backend ld_client_backend = {
    .sequence_size = sizeof(struct ld_client_sequence),
    .open = ld_client_open,
    .fork = ld_client_fork,
    .close = ld_client_close,
    .edit = ld_client_edit,
    .masks = ld_client_masks,
    .submit = submit,
    .wait = wait_for,
    .stop = stop,
    .free = free_client,
};
