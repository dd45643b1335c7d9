#include "clients/c/client/rebuild.h"

#include "clients/c/client/buffers.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/placement.h"
#include "clients/c/client/rows.h"
#include "clients/c/client/stream.h"
#include "clients/c/client/uploads.h"

/* What this replica will never take becomes the sequence's refusal; only the rest is a failure. */
static enum ld_upload_progress reopen(struct ld_client *client, struct ld_client_sequence *sequence,
                                      struct ld_error *error) {
    enum ld_upload_progress progress = ld_stream_provide(client, &sequence->base, error);
    if (progress == LD_PROGRESS_WAITING ||
        (progress == LD_PROGRESS_DONE && ld_sequence_queue_open(client, sequence, error))) {
        return progress;
    }
    ld_sequence_withdraw(client, sequence);
    sequence->stream = client->stream;
    sequence->refusal = *error;
    ld_error_prefix(&sequence->refusal, "reopening the sequence");
    return error->code == LD_EXHAUSTED ? LD_PROGRESS_FAILED : LD_PROGRESS_DONE;
}

static bool reopen_more(struct ld_client *client, struct ld_error *error) {
    enum ld_upload_progress progress = LD_PROGRESS_DONE;
    for (logitd_sequence *each = LIST_FIRST(&client->base.sequences);
         each != NULL && progress == LD_PROGRESS_DONE; each = LIST_NEXT(each, link)) {
        if (ld_client_sequence_of(each)->stream != client->stream) {
            progress = reopen(client, ld_client_sequence_of(each), error);
        }
    }
    client->reopening = progress == LD_PROGRESS_WAITING;
    return progress != LD_PROGRESS_FAILED;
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

static bool send_rows_again(struct ld_client *client, bool last_resort, struct ld_error *error) {
    struct ld_client_buffer *staging = ld_buffers_first_staging(client);
    size_t staged = 0;
    for (struct ld_client_row *row = TAILQ_FIRST(&client->unanswered), *next; row; row = next) {
        next = TAILQ_NEXT(row, in_client);
        /* A GPU's rows may have come since the room was asked for. */
        bool has_room = staging != NULL && ld_row_size(row->row) <= staging->size - staged;
        if (has_room && ld_row_draw(row->row) == NULL) {
            ld_row_put_in(row, staging, &staged);
        }
        if (has_room || ld_row_check_fit(client, row, error)) {
            ld_outbox_add_row(client, row);
        } else if (last_resort) {
            ld_row_fail(client, row, error);
        } else {
            return false;
        }
    }
    return true;
}

static bool finish(struct ld_client *client, struct ld_error *error) {
    bool last_resort = is_last_resort(client);
    *error = client->first_region_error;
    if (error->code != LD_OK || !(last_resort || check_reopened(client, error)) ||
        !send_rows_again(client, last_resort, error)) {
        return false;
    }
    client->moving = false;
    client->moved_at = client->started ? ld_client_now(client) : 0;
    client->statistics.moves += client->started;
    client->started = true;
    return true;
}

bool ld_move_continue(struct ld_client *client) {
    if (!client->moving || client->upload.busy) {
        return false;
    }
    struct ld_error cause;
    bool sound = !client->reopening || reopen_more(client, &cause);
    bool waits = client->reopening || client->rebuilding > 0 || ld_buffers_are_starting(client);
    if (!sound || (!waits && !finish(client, &cause))) {
        ld_stream_lose(client, &cause);
    }
    return !client->moving;
}

void ld_move_start(struct ld_client *client, struct ld_connection connection) {
    ld_stream_start(client, connection);
    ld_rows_unplace(client);
    client->moving = client->reopening = true;
    size_t size = 0;
    const struct ld_client_row *row;
    TAILQ_FOREACH(row, &client->unanswered, in_client) {
        size += ld_row_size(row->row);
    }
    struct ld_error cause;
    if (ld_buffers_start(client, size, &cause)) {
        ld_move_continue(client);
    } else {
        ld_stream_lose(client, &cause);
    }
}
