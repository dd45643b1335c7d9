#include "clients/c/client/stream.h"

#include <math.h>

#include "clients/c/client/outbox.h"
#include "clients/c/client/replies.h"

#define FIRST_PAUSE 0.02
#define LONGEST_PAUSE 2.0
#define REFUSALS_BEFORE_MOVING 3

/* Doubles with each count from 1, less up to a quarter that keeps clients out of step. */
static void pause_for(struct ld_client *client, unsigned count) {
    double seconds = fmin(FIRST_PAUSE * pow(2, count - 1), LONGEST_PAUSE);
    client->resume_at = ld_link_now() + seconds * (1 - (double)client->addresses.key * 0x1p-66);
}

void ld_stream_start(struct ld_client *client, struct ld_connection connection) {
    client->connection = connection;
    client->silence = client->resume_at = 0;
    client->pinged = false;
    client->open_sequences = client->rebuilding = client->vocabularies.count = 0;
    ld_link_call(connection.link, "/logitd.v1.SamplerService/Stream");
}

void ld_stream_end(struct ld_client *client) {
    ld_connection_close(&client->connection);
    ld_outbox_clear(client);
    client->stream++;
}

void ld_stream_lose(struct ld_client *client, const struct ld_error *cause) {
    struct ld_trouble *trouble = &client->trouble;
    const struct ld_replica *replica = &client->connection.replica;
    trouble->cause = *cause;
    if (client->replicas.count > 0) {
        ld_error_prefix(&trouble->cause, "logitd at %s",
                        ld_quote(ld_bytes_of(ld_replica_address(replica))).text);
    }
    if (cause->code == LD_TIMEOUT) {
        client->patience = fmin(2 * client->patience, client->options.timeout);
    }
    ld_replicas_blame(&client->replicas, replica, ld_link_now());
    ld_stream_end(client);
    client->resume_at = 0;
    if (++trouble->failures >= client->replicas.count) {
        trouble->failures = 0;
        pause_for(client, ++trouble->rounds);
    }
}

bool ld_stream_check(const struct ld_client *client, struct ld_error *error) {
    if (!ld_client_has_stream(client)) {
        *error = client->trouble.cause;
    }
    return ld_client_has_stream(client);
}

void ld_stream_refused(struct ld_client *client, unsigned count, const struct ld_error *cause) {
    client->trouble.refusal = *cause;
    if (count % REFUSALS_BEFORE_MOVING == 0 && client->replicas.count > 1) {
        ld_stream_lose(client, cause);
    }
    pause_for(client, count);
}

/* A replica that is only busy, say with a long compile, still answers an empty request at once. */
static double silence_allowed(const struct ld_client *client) {
    return client->pinged ? client->patience : client->patience / 2;
}

static void mind_silence(struct ld_client *client) {
    struct ld_error cause = client->trouble.refusal;
    if (client->trouble.seconds >= client->options.timeout) {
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

static void hear(struct ld_client *client, struct ld_bytes message) {
    struct ld_error cause;
    if (!ld_reply_take(client, message, &cause)) {
        ld_stream_lose(client, &cause);
    } else if (client->refusals > 0) {
        ld_stream_refused(client, client->refusals, &client->trouble.refusal);
    }
    client->refusals = 0;
    client->silence = 0;
    client->pinged = false;
}

bool ld_stream_turn(struct ld_client *client, double seconds) {
    double start = ld_link_now();
    ld_outbox_send(client);
    if (!ld_client_has_stream(client)) {
        return true;
    }
    seconds = fmin(seconds, silence_allowed(client) - client->silence);
    seconds = fmin(seconds, client->options.timeout - client->trouble.seconds);
    seconds = client->resume_at > start ? fmin(seconds, client->resume_at - start) : seconds;
    struct ld_bytes message;
    struct ld_error cause;
    enum ld_link_event event = ld_link_wait(client->connection.link, seconds, &message, &cause);
    ld_client_waited(client, ld_link_now() - start);
    if (event == LD_LINK_MESSAGE) {
        hear(client, message);
    } else if (event == LD_LINK_SILENT) {
        mind_silence(client);
    } else if (event == LD_LINK_ENDED) {
        if (cause.code == LD_OK) {
            ld_error_set(&cause, LD_UNAVAILABLE, "the service ended the stream");
        } else if (cause.code == LD_UNAUTHENTICATED) {
            /* The files may hold a newer credential by now. The next dial tells. */
            cause.code = LD_UNAVAILABLE;
        }
        ld_stream_lose(client, &cause);
    }
    ld_outbox_send(client);
    return event != LD_LINK_SILENT;
}

bool ld_stream_advance(struct ld_client *client) {
    ld_stream_turn(client, INFINITY);
    return ld_client_has_stream(client);
}

void ld_stream_flush(struct ld_client *client) {
    ld_outbox_send(client);
    while (ld_client_has_stream(client) && ld_link_is_writing(client->connection.link)) {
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
                               (struct ld_recipient){.take = keep_result, .context = &result},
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
