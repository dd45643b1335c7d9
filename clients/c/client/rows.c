#include "clients/c/client/rows.h"

#include "clients/c/client/outbox.h"

enum {
    REFUSALS_BEFORE_MOVING = 3,
    REFUSALS_BEFORE_MOVING_AGAIN = 10,
};

void ld_rows_add(struct ld_client *client, struct ld_client_row *rows, size_t count) {
    for (struct ld_client_row *row = rows; row < rows + count; row++) {
        TAILQ_INSERT_TAIL(&client->unanswered, row, in_client);
        TAILQ_INSERT_TAIL(&ld_client_sequence_of(row->row->sequence)->unanswered, row, in_sequence);
        /* Otherwise it is queued with all the others, at the end of the move. */
        if (ld_client_is_ready(client)) {
            ld_outbox_add_row(client, row);
        }
    }
}

void ld_row_replay(struct ld_client *client, struct ld_client_row *row) {
    for (; row != NULL; row = TAILQ_NEXT(row, in_sequence)) {
        ld_outbox_add_row(client, row);
    }
}

bool ld_row_refused(struct ld_client *client, struct ld_client_row *row, struct ld_error *cause) {
    double pause = ld_client_backoff(client, ++row->refusals);
    if (client->waited + pause >= row->row->pending->deadline) {
        ld_error_prefix(cause, "no room within %g s", client->options.timeout);
        ld_row_fail(client, row, cause);
        return false;
    }
    ld_outbox_hold_row(client, row, ld_client_now(client) + pause);
    ld_row_replay(client, TAILQ_NEXT(row, in_sequence));
    client->crowded |=
        row->refusals >=
        (ld_client_moved_lately(client) ? REFUSALS_BEFORE_MOVING_AGAIN : REFUSALS_BEFORE_MOVING);
    client->outage.refusal = *cause;
    client->statistics.retried_rows++;
    return true;
}

static void leave(struct ld_client_buffer **buffer) {
    if (*buffer != NULL) {
        (*buffer)->rows--;
        *buffer = NULL;
    }
}

void ld_row_finish(struct ld_client *client, struct ld_client_row *row) {
    TAILQ_REMOVE(&client->unanswered, row, in_client);
    TAILQ_REMOVE(&ld_client_sequence_of(row->row->sequence)->unanswered, row, in_sequence);
    leave(&row->buffer);
    leave(&row->region);
    ld_copy_release(&client->copies, row->copy);
    row->logits = (struct ld_row_logits){0};
    /* Patience that has grown stays only while the answers are really that slow. */
    client->patience = fmax(client->options.patience, fmin(client->patience, 4 * client->silence));
    ld_client_progressed(client);
}

void ld_row_fail(struct ld_client *client, struct ld_client_row *row,
                 const struct ld_error *cause) {
    ld_row_finish(client, row);
    ld_row_failed(row->row, cause);
}

void ld_rows_unplace(struct ld_client *client) {
    struct ld_client_row *row;
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        leave(&row->region);
        row->awaited = row->refusals = 0;
    }
}

void ld_rows_fail(struct ld_client *client, const struct ld_error *cause) {
    while (!TAILQ_EMPTY(&client->unanswered)) {
        ld_row_fail(client, TAILQ_FIRST(&client->unanswered), cause);
    }
}

/* The later rows of a sequence could only be stale, and so they share the cause. */
static void fail_sequence(struct ld_client *client, struct ld_client_sequence *sequence,
                          const struct ld_error *cause) {
    while (!TAILQ_EMPTY(&sequence->unanswered)) {
        ld_row_fail(client, TAILQ_FIRST(&sequence->unanswered), cause);
    }
}

void ld_rows_fail_overdue(struct ld_client *client, const struct ld_error *cause) {
    const struct ld_client_row *oldest;
    while ((oldest = TAILQ_FIRST(&client->unanswered)) != NULL &&
           oldest->row->pending->deadline <= client->waited) {
        fail_sequence(client, ld_client_sequence_of(oldest->row->sequence), cause);
    }
}
