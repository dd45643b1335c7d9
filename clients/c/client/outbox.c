#include "clients/c/client/outbox.h"

#include <inttypes.h>

#include "clients/c/client/encode_step.h"

enum {
    /* Of logits in one request. The service samples these while the next are on their way. */
    CHUNK_SIZE = 4 << 20,
    /* The most that a row adds to the columns of its step. */
    ROW_OVERHEAD = 64,
};

static struct ld_client_request *add_request(struct ld_client *client) {
    struct ld_client_request *request = calloc(1, sizeof *request);
    if (request != NULL) {
        request->id = ++client->last_request;
        TAILQ_INSERT_TAIL(&client->unsent, request, link);
    }
    return request;
}

static void free_request(struct ld_client_request *request) {
    free(request->commands.items);
    free(request->callbacks.items);
    free(request->rows.items);
    free(request);
}

static size_t room_in(const struct ld_client *client, const struct ld_client_request *request) {
    size_t used = request == NULL ? 0 : request->commands.count;
    return client->connection.limits.message_size - LD_REQUEST_OVERHEAD - used;
}

bool ld_outbox_add_command(struct ld_client *client, Logitd__V1__Command *command,
                           struct ld_callback callback, struct ld_error *error) {
    Logitd__V1__StreamRequest holder = LOGITD__V1__STREAM_REQUEST__INIT;
    holder.n_commands = 1;
    holder.commands = &command;
    if (!ld_stream_check(client, error)) {
        return false;
    }
    size_t size = logitd__v1__stream_request__get_packed_size(&holder);
    if (size > room_in(client, NULL)) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the request has %zu bytes; the service's --max-message-size is %" PRIu64,
                       size + LD_REQUEST_OVERHEAD, client->connection.limits.message_size);
    }
    struct ld_client_request *request = TAILQ_LAST(&client->unsent, ld_client_requests);
    if (request == NULL || size > room_in(client, request) ||
        request->callbacks.count == client->connection.limits.rows) {
        request = add_request(client);
    }
    if (request == NULL || !LD_ARRAY_RESERVE(&request->commands, size) ||
        !LD_ARRAY_PUSH(&request->callbacks, callback)) {
        return ld_out_of_memory(error);
    }
    request->commands.count += logitd__v1__stream_request__pack(
        &holder, request->commands.items + request->commands.count);
    return true;
}

static void move_row(struct ld_client_row *row, struct ld_client_rows *queue) {
    if (row->queue != NULL) {
        TAILQ_REMOVE(row->queue, row, in_outbox);
    }
    row->queue = queue;
    if (queue != NULL) {
        TAILQ_INSERT_TAIL(queue, row, in_outbox);
    }
}

static void move_rows(struct ld_client_rows *from, struct ld_client_rows *to) {
    while (!TAILQ_EMPTY(from)) {
        struct ld_client_row *row = TAILQ_FIRST(from);
        TAILQ_REMOVE(from, row, in_outbox);
        row->queue = NULL;
        move_row(row, to);
    }
}

void ld_outbox_add_row(struct ld_client *client, struct ld_client_row *row) {
    const struct ld_client_row *before = TAILQ_PREV(row, ld_client_rows, in_sequence);
    bool held = before != NULL && before->queue == &client->held_rows;
    move_row(row, held ? &client->held_rows : &client->unsent_rows);
}

void ld_outbox_hold_row(struct ld_client *client, struct ld_client_row *row, double until) {
    client->release_at = TAILQ_EMPTY(&client->held_rows) ? until : fmin(client->release_at, until);
    move_row(row, &client->held_rows);
}

bool ld_outbox_add_empty(struct ld_client *client, struct ld_error *error) {
    return ld_stream_check(client, error) &&
           (add_request(client) != NULL || ld_out_of_memory(error));
}

/* Moves as many queued rows to the request as fit it and can be one step. */
static bool take_rows(struct ld_client *client, struct ld_client_request *request,
                      struct ld_error *error) {
    size_t room = room_in(client, request);
    size_t moved = 0;
    size_t height = 0;
    const struct ld_client_row *last = NULL;
    struct ld_client_row *row;
    while ((row = TAILQ_FIRST(&client->unsent_rows)) != NULL && moved < CHUNK_SIZE &&
           (height == 0 || height + row->row->height <= client->connection.limits.rows)) {
        if (!ld_row_make_ready(client, row, error)) {
            return false;
        }
        struct ld_row_cost cost = ld_row_cost(client, row);
        bool fits = cost.in_message + ROW_OVERHEAD <= room;
        /* A row alone always fits: its size was checked against the room to spare. */
        if (last == NULL ? !fits && request->commands.count > 0
                         : !fits || !ld_row_can_follow(client, last, row)) {
            break;
        }
        if (!LD_ARRAY_PUSH(&request->rows, row)) {
            return ld_out_of_memory(error);
        }
        move_row(row, NULL);
        room = fits ? room - cost.in_message - ROW_OVERHEAD : 0;
        moved += cost.moved;
        height += row->row->height;
        last = row;
    }
    return true;
}

static bool send_request(struct ld_client *client, struct ld_error *error) {
    if (TAILQ_EMPTY(&client->unsent) && add_request(client) == NULL) {
        return ld_out_of_memory(error);
    }
    struct ld_client_request *request = TAILQ_FIRST(&client->unsent);
    TAILQ_REMOVE(&client->unsent, request, link);
    TAILQ_INSERT_TAIL(&client->sent, request, link);
    if (TAILQ_EMPTY(&client->unsent) && !take_rows(client, request, error)) {
        return false;
    }
    if (!ld_request_write(client, request)) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < request->rows.count; i++) {
        request->rows.items[i]->sendings++;
        request->rows.items[i]->awaited++;
    }
    request->unanswered = request->callbacks.count + request->rows.count;
    return true;
}

bool ld_outbox_send(struct ld_client *client, struct ld_error *error) {
    if (!TAILQ_EMPTY(&client->held_rows) && ld_client_now(client) >= client->release_at) {
        move_rows(&client->held_rows, &client->unsent_rows);
    }
    const struct ld_link *link = client->connection.link;
    return (TAILQ_EMPTY(&client->unsent) && TAILQ_EMPTY(&client->unsent_rows)) ||
           link->is_writing(link) || send_request(client, error);
}

struct ld_client_request *ld_outbox_find(const struct ld_client *client, uint64_t id) {
    struct ld_client_request *request = TAILQ_FIRST(&client->sent);
    while (request != NULL && request->id != id) {
        request = TAILQ_NEXT(request, link);
    }
    return request;
}

void ld_outbox_retire(struct ld_client *client, struct ld_client_request *request) {
    TAILQ_REMOVE(&client->sent, request, link);
    free_request(request);
}

void ld_outbox_clear(struct ld_client *client) {
    TAILQ_CONCAT(&client->sent, &client->unsent, link);
    for (struct ld_client_request *each = TAILQ_FIRST(&client->sent), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        free_request(each);
    }
    TAILQ_INIT(&client->sent);
    move_rows(&client->unsent_rows, NULL);
    move_rows(&client->held_rows, NULL);
}
