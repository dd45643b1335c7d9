#include "clients/c/client/rebuild.h"

#include "clients/c/client/buffers.h"
#include "clients/c/client/catalogs.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/placement.h"
#include "clients/c/client/rows.h"
#include "clients/c/client/stream.h"
#include "clients/c/client/vocabularies.h"

bool ld_sequence_send_open(struct ld_client *client, struct ld_client_sequence *sequence,
                           struct ld_error *error) {
    return ld_stream_provide(client, sequence->base.vocabulary, error) &&
           ld_stream_provide_catalog(client, sequence->base.catalog, error) &&
           ld_sequence_queue_open(client, sequence, error);
}

/* What this replica will never take becomes the sequence's refusal; only the rest is a failure. */
static bool reopen(struct ld_client *client, struct ld_client_sequence *sequence,
                   struct ld_error *error) {
    ld_sequence_withdraw(client, sequence);
    if (ld_sequence_send_open(client, sequence, error)) {
        return true;
    }
    sequence->refusal = *error;
    ld_error_prefix(&sequence->refusal, "reopening the sequence");
    return ld_client_has_stream(client) && error->code != LD_EXHAUSTED;
}

static bool reopen_all(struct ld_client *client, struct ld_error *error) {
    logitd_sequence *each;
    LIST_FOREACH(each, &client->base.sequences, link) {
        if (!reopen(client, ld_client_sequence_of(each), error)) {
            return false;
        }
    }
    return true;
}

/* Once each replica has been tried, what this one refuses fails alone, so that the rest goes on. */
static bool is_last_resort(const struct ld_client *client) {
    return client->outage.rounds > 0 || client->outage.failures + 1 >= client->replicas.count;
}

static bool check_reopened(struct ld_client *client, struct ld_error *error) {
    logitd_sequence *each;
    LIST_FOREACH(each, &client->base.sequences, link) {
        const struct ld_client_sequence *sequence = ld_client_sequence_of(each);
        if (sequence->accepted && sequence->refusal.code != LD_OK) {
            return LD_FAIL(error,
                           sequence->refusal.code == LD_EXHAUSTED ? LD_EXHAUSTED : LD_UNAVAILABLE,
                           "it refused a sequence: %s", sequence->refusal.message);
        }
    }
    return true;
}

/* Placing may wait for the stream, so no row is queued until all are placed. */
static bool send_rows_again(struct ld_client *client, bool last_resort, struct ld_error *error) {
    for (struct ld_client_row *row = TAILQ_FIRST(&client->unanswered); row != NULL;) {
        const logitd_pending *pending = row->row->pending;
        size_t rest = pending->count - (size_t)(row->row - pending->rows);
        bool placed = ld_rows_place_again(client, row, rest, error);
        if (!placed && !(last_resort && error->code == LD_LIMIT_EXCEEDED)) {
            return false;
        }
        for (struct ld_client_row *next; row != NULL && row->row->pending == pending; row = next) {
            next = TAILQ_NEXT(row, in_client);
            if (!placed) {
                ld_row_fail(client, row, error);
            }
        }
    }
    struct ld_client_row *row;
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        ld_outbox_add_row(client, row);
    }
    return true;
}

static void abandon(struct ld_client *client, const struct ld_error *cause) {
    if (ld_client_has_stream(client)) {
        ld_stream_lose(client, cause);
    }
}

void ld_move_continue(struct ld_client *client) {
    if (!client->moving || client->rebuilding > 0) {
        return;
    }
    struct ld_error cause;
    bool last_resort = is_last_resort(client);
    if (!(last_resort || check_reopened(client, &cause)) ||
        !send_rows_again(client, last_resort, &cause)) {
        abandon(client, &cause);
        return;
    }
    client->moving = false;
    client->moved_at = client->started ? ld_client_now(client) : 0;
    client->statistics.moves += client->started;
    client->started = true;
}

void ld_move_start(struct ld_client *client, struct ld_connection connection) {
    struct ld_error cause;
    ld_stream_start(client, connection);
    ld_rows_unplace(client);
    client->moving = true;
    if (ld_buffers_start(client, &cause) && reopen_all(client, &cause)) {
        ld_move_continue(client);
    } else {
        abandon(client, &cause);
    }
}
