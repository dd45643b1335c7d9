#include "clients/c/client/stream.h"

#include "clients/c/client/decode.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/replies.h"

#define MOST_PATIENCE 8 /* times the option */

void ld_stream_start(struct ld_client *client, struct ld_connection connection) {
    client->connection = connection;
    client->upload = (struct ld_upload_state){0};
    client->silence = 0;
    client->pinged = client->crowded = false;
    client->open_sequences = client->rebuilding = client->provided.count = 0;
    connection.link->call(connection.link, "/logitd.v1.SamplerService/Stream");
}

void ld_stream_end(struct ld_client *client) {
    ld_connection_close(&client->connection);
    if (client->first_claim.region != 0) {
        client->platform->end_claim(client->first_claim.handle);
        client->first_claim.region = 0;
    }
    ld_outbox_clear(client);
    ld_stream_masks_clear(&client->masks);
    client->moving = false;
    client->stream++;
}

void ld_stream_lose(struct ld_client *client, const struct ld_error *cause) {
    struct ld_outage *outage = &client->outage;
    const struct ld_replica *replica = &client->connection.replica;
    outage->cause = *cause;
    if (cause->code == LD_EXHAUSTED) {
        outage->refusal = outage->cause;
    }
    if (replica->name != NULL) {
        ld_error_prefix(&outage->cause, "logitd at %s",
                        ld_quote(ld_bytes_of(ld_replica_address(replica))).text);
    }
    if (cause->code == LD_TIMEOUT) {
        client->patience = fmin(2 * client->patience, MOST_PATIENCE * client->options.patience);
    }
    ld_replicas_mark_failed(&client->replicas, replica, ld_client_now(client));
    ld_stream_end(client);
    if (++outage->failures >= client->replicas.count) {
        outage->failures = 0;
        outage->retry_at = ld_client_now(client) + ld_client_backoff(client, ++outage->rounds);
    }
}

/* A replica that is only busy, say with a long compile, still answers an empty request at once. */
static double silence_allowed(const struct ld_client *client) {
    return client->pinged ? client->patience : client->patience / 2;
}

static void check_silence(struct ld_client *client) {
    struct ld_error cause = client->outage.refusal;
    if (ld_client_time_left(client) <= 0) {
        if (cause.code == LD_OK) {
            ld_error_set(&cause, LD_TIMEOUT, "no answer within %g s", client->options.timeout);
        }
        ld_stream_lose(client, &cause);
    } else if (client->silence >= silence_allowed(client) && client->pinged) {
        ld_error_set(&cause, LD_TIMEOUT, "no answer within %.3g s", client->patience);
        ld_stream_lose(client, &cause);
    } else if (client->silence >= silence_allowed(client)) {
        ld_outbox_add_empty(client, &cause);
        client->pinged = true;
        client->silence = client->patience / 2;
    }
}

static void receive(struct ld_client *client, struct ld_bytes message) {
    struct ld_error cause;
    if (!ld_reply_take(client, message, &cause)) {
        ld_stream_lose(client, &cause);
    } else if (client->crowded && client->replicas.count > 1) {
        ld_stream_lose(client, &client->outage.refusal);
    }
    client->crowded = false;
    client->silence = 0;
    client->pinged = false;
}

static void send_next(struct ld_client *client) {
    struct ld_error cause;
    if (!ld_outbox_send(client, &cause)) {
        ld_stream_lose(client, &cause);
    }
}

bool ld_stream_turn(struct ld_client *client, double seconds) {
    double start = ld_client_now(client);
    send_next(client);
    if (!ld_client_has_stream(client)) {
        return true;
    }
    seconds = fmin(seconds, silence_allowed(client) - client->silence);
    seconds = fmin(seconds, ld_client_time_left(client));
    if (!TAILQ_EMPTY(&client->held_rows)) {
        seconds = fmin(seconds, client->release_at - start);
    }
    struct ld_link *link = client->connection.link;
    struct ld_bytes message;
    struct ld_error cause;
    enum ld_link_event event = link->wait(link, seconds, &message, &cause);
    ld_client_waited(client, ld_client_now(client) - start);
    if (event == LD_LINK_MESSAGE) {
        receive(client, message);
    } else if (event == LD_LINK_SILENT) {
        check_silence(client);
    } else if (event == LD_LINK_ENDED) {
        if (cause.code == LD_OK) {
            ld_error_set(&cause, LD_UNAVAILABLE, "the service ended the stream");
        } else if (cause.code == LD_UNAUTHENTICATED) {
            /* The files may hold a newer credential by now. The next dial tells. */
            cause.code = LD_UNAVAILABLE;
        }
        ld_stream_lose(client, &cause);
    }
    send_next(client);
    return event != LD_LINK_SILENT;
}

bool ld_stream_advance(struct ld_client *client) {
    ld_stream_turn(client, INFINITY);
    return ld_client_has_stream(client);
}

void ld_stream_flush(struct ld_client *client) {
    send_next(client);
    while (ld_client_has_stream(client) &&
           client->connection.link->is_writing(client->connection.link)) {
        ld_stream_advance(client);
    }
}

static void keep_result(void *context, const Logitd__V1__CommandResult *result) {
    *(const Logitd__V1__CommandResult **)context = result;
}

const Logitd__V1__CommandResult *
ld_stream_ask(struct ld_client *client, Logitd__V1__Command *command, struct ld_error *error) {
    const Logitd__V1__CommandResult *result = NULL;
    if (!ld_outbox_add_command(client, command,
                               (struct ld_callback){.take = keep_result, .context = &result},
                               error)) {
        return NULL;
    }
    while (result == NULL && ld_stream_advance(client)) {
    }
    if (!ld_stream_check(client, error) || result == NULL) {
        return NULL;
    }
    if (result->error != NULL) {
        ld_reply_error(result->error, error);
        return NULL;
    }
    return result;
}
