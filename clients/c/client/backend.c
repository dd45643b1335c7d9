/* The backend whose sequences live in a service: its table, and its steps. */
#include "clients/c/client/buffers.h"
#include "clients/c/client/commands.h"
#include "clients/c/client/failover.h"
#include "clients/c/client/placement.h"
#include "clients/c/client/plans.h"
#include "clients/c/client/rebalance.h"
#include "clients/c/client/rows.h"
#include "clients/c/client/stream.h"

/* Of the time between two polls, this much counts as waiting. The rest is the caller's own work. */
#define LONGEST_POLLING_GAP 0.1
/* A poll takes what has arrived even when its time is up, but for no longer than this. */
#define LONGEST_OVERTIME 0.001

static bool try_placing(struct ld_client *client, void *context, struct ld_error *error) {
    struct ld_client_row *rows = context;
    return ld_rows_place(client, rows, rows->row->pending->count, error);
}

/* The engine has these tokens already, so nothing here may hold it up. What cannot be written now
 * goes during a later call, on this stream or the next. */
static void add_without_waiting(struct ld_client *client, struct ld_client_row *rows,
                                size_t count) {
    ld_rows_add(client, rows, count);
    while (ld_client_turn(client, 0)) {
    }
}

/* These come from a GPU during any later call, even a poll, so they cannot wait for a stream
 * either. Without one they stay in their step's own memory, from which the next stream takes them.
 */
static bool commit_travelling(struct ld_client *client, struct ld_client_row *rows, size_t count,
                              struct ld_error *error) {
    ld_rows_borrow(rows, count);
    if (ld_client_is_ready(client) && !ld_rows_place(client, rows, count, error) &&
        ld_client_has_stream(client)) {
        return false;
    }
    add_without_waiting(client, rows, count);
    if (ld_client_is_ready(client)) {
        ld_stream_flush(client);
    }
    return true;
}

static bool submit(logitd_pending *pending, struct ld_error *error) {
    struct ld_client *client = ld_client_of(pending->sampler);
    if (!ld_client_enter(client, error)) {
        return false;
    }
    struct ld_client_row *rows =
        LD_ARENA_NEW(&pending->arena, struct ld_client_row, pending->count);
    if (rows == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < pending->count; i++) {
        rows[i].row = &pending->rows[i];
    }
    pending->deadline = client->deadline;
    ld_client_rebalance(client);
    if (ld_row_draw(pending->rows) != NULL) {
        add_without_waiting(client, rows, pending->count);
        return true;
    }
    if (pending->row_buffer != NULL) {
        return commit_travelling(client, rows, pending->count, error);
    }
    if (!ld_client_retry(client, try_placing, rows, error)) {
        return false;
    }
    ld_rows_add(client, rows, pending->count);
    /* Nothing is written between calls, so the step must be on its way before this returns. */
    for (ld_stream_flush(client); !ld_client_is_ready(client) && pending->unanswered > 0;
         ld_stream_flush(client)) {
        ld_client_turn(client, INFINITY);
    }
    for (size_t i = 0; i < pending->count; i++) {
        ld_logits_keep(&rows[i].logits, rows[i].row);
    }
    return true;
}

static void wait_for(logitd_pending *pending, double seconds) {
    struct ld_client *client = ld_client_of(pending->sampler);
    struct ld_error unreported;
    ld_client_enter(client, &unreported);
    client->deadline = pending->deadline;
    double now = ld_client_now(client);
    double end = now + seconds;
    if (client->polled_at > 0) {
        ld_client_waited(client, fmin(now - client->polled_at, LONGEST_POLLING_GAP));
    }
    for (bool busy = true;
         pending->unanswered > 0 && now < (busy ? end + LONGEST_OVERTIME : end);) {
        busy = ld_client_turn(client, fmax(end - now, 0));
        now = ld_client_now(client);
    }
    client->polled_at = pending->unanswered > 0 ? now : 0;
}

static struct ld_token_list output_of(logitd_sequence *sequence) {
    const struct ld_client_history *history = &ld_client_sequence_of(sequence)->history;
    return (struct ld_token_list){(const uint32_t *)history->output.items, history->output.count};
}

static bool try_buffer(struct ld_client *client, void *context, struct ld_error *error) {
    struct ld_client_buffer *wanted = context;
    const struct ld_client_buffer *buffer = ld_buffer_new(client, wanted->size, error);
    wanted->memory = buffer == NULL ? NULL : buffer->memory;
    return buffer != NULL;
}

static void *new_buffer(logitd_sampler *sampler, size_t size, struct ld_error *error) {
    struct ld_client_buffer wanted = {.size = size};
    bool made = (size > 0 || LD_FAIL(error, LD_INVALID_ARGUMENT, "a buffer cannot be empty")) &&
                ld_client_call(ld_client_of(sampler), try_buffer, &wanted, error);
    return made ? wanted.memory : NULL;
}

static void free_buffer(logitd_sampler *sampler, void *memory) {
    struct ld_client *client = ld_client_of(sampler);
    struct ld_client_buffer *buffer = ld_buffer_around(client, memory, 1);
    if (buffer != NULL) {
        struct ld_error unreported;
        ld_client_enter(client, &unreported);
        while (buffer->rows > 0) {
            ld_client_turn(client, INFINITY);
        }
        ld_buffer_free(client, buffer);
    }
}

static void stop(logitd_sampler *sampler) {
    struct ld_client *client = ld_client_of(sampler);
    struct ld_error unreported;
    /* In a forked child the dialers' threads are gone, and what they held is in no known state. */
    if (ld_client_enter(client, &unreported)) {
        ld_dialer_stop(&client->dialer);
        ld_dialer_stop(&client->rebalancer.dialer);
        free(client->replicas.items);
        free(client->rebalancer.replicas.items);
    }
    ld_stream_end(client);
    ld_rows_fail(client, &(struct ld_error){LD_UNAVAILABLE, "the client is closed"});
}

static void free_client(logitd_sampler *sampler) {
    struct ld_client *client = ld_client_of(sampler);
    for (struct ld_client_buffer *each = LIST_FIRST(&client->buffers), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        ld_buffer_free(client, each);
    }
    ld_summariser_free(&client->summariser);
    ld_addresses_free(&client->addresses);
    ld_arena_free(&client->reply);
    ld_arena_free(&client->strings);
    ld_copies_free(&client->copies);
    free(client->provided.items);
    free(client);
}

const struct ld_backend ld_client_backend = {
    .sequence_size = sizeof(struct ld_client_sequence),
    .open = ld_client_open,
    .fork = ld_client_fork,
    .close = ld_client_close,
    .edit = ld_client_edit,
    .message = ld_client_message,
    .masks = ld_client_masks,
    .submit = submit,
    .wait = wait_for,
    .plans = ld_client_plans,
    .output = output_of,
    .new_buffer = new_buffer,
    .free_buffer = free_buffer,
    .stop = stop,
    .free = free_client,
};
