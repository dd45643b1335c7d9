#include "clients/c/client/client.h"

#include <math.h>

#include "clients/c/client/outbox.h"
#include "clients/c/client/replies.h"

bool ld_client_check(const struct ld_client *client, struct ld_error *error) {
    if (!ld_client_is_alive(client)) {
        *error = client->failure;
    }
    return ld_client_is_alive(client);
}

void ld_client_fail(struct ld_client *client, const struct ld_error *cause) {
    if (!ld_client_is_alive(client)) {
        return;
    }
    client->failure = *cause;
    ld_error_prefix(&client->failure, "logitd at %s", ld_quote(ld_bytes_of(client->address)).text);
    ld_link_cancel(client->link);
    ld_outbox_clear(client);
    logitd_pending *pending;
    LIST_FOREACH(pending, &client->base.pending, link) {
        for (size_t i = 0; i < pending->count; i++) {
            if (!pending->rows[i].answered) {
                ld_row_failed(&pending->rows[i], &client->failure);
            }
        }
    }
}

/* Waits on the link, and turns too long a silence into its end. */
static enum ld_link_event listen_for(struct ld_client *client, double seconds,
                                     struct ld_bytes *message, struct ld_error *status) {
    double patience = client->options.timeout - client->silence;
    enum ld_link_event event = ld_link_wait(client->link, fmin(seconds, patience), message, status);
    client->silence = event == LD_LINK_SILENT ? client->silence + seconds : 0;
    if (event == LD_LINK_SILENT && seconds >= patience) {
        ld_error_set(status, LD_TIMEOUT, "no answer within %g s", client->options.timeout);
        return LD_LINK_ENDED;
    }
    return event;
}

static bool learn_limits(struct ld_client *client, struct ld_error *error) {
    grpc_slice empty = grpc_empty_slice();
    ld_link_call(client->link, "/logitd.v1.SamplerService/GetInfo");
    ld_link_write(client->link, &empty, 1, true);
    struct ld_bytes message;
    enum ld_link_event event;
    while ((event = listen_for(client, INFINITY, &message, error)) != LD_LINK_ENDED) {
        const Logitd__V1__GetInfoResponse *info =
            event == LD_LINK_MESSAGE
                ? ld_reply_unpack(client, &logitd__v1__get_info_response__descriptor, message)
                : NULL;
        if (info != NULL && info->limits != NULL) {
            client->limits = *info->limits;
        }
    }
    return error->code == LD_OK &&
           ((client->limits.message_size > LD_REQUEST_OVERHEAD && client->limits.rows > 0) ||
            LD_FAIL(error, LD_UNAVAILABLE, "the service does not state its limits"));
}

bool ld_client_start(struct ld_client *client, struct ld_error *error) {
    struct ld_error cause;
    if (learn_limits(client, &cause)) {
        ld_link_call(client->link, "/logitd.v1.SamplerService/Stream");
    } else {
        ld_client_fail(client, &cause);
    }
    return ld_client_check(client, error);
}

bool ld_client_turn(struct ld_client *client, double seconds) {
    ld_outbox_send(client);
    if (!ld_client_is_alive(client)) {
        return false;
    }
    struct ld_bytes message;
    struct ld_error cause;
    enum ld_link_event event = listen_for(client, seconds, &message, &cause);
    if (event == LD_LINK_ENDED && cause.code == LD_OK) {
        ld_error_set(&cause, LD_UNAVAILABLE, "the service ended the stream");
    }
    if (event == LD_LINK_ENDED ||
        (event == LD_LINK_MESSAGE && !ld_reply_take(client, message, &cause))) {
        ld_client_fail(client, &cause);
    }
    ld_outbox_send(client);
    return event != LD_LINK_SILENT && ld_client_is_alive(client);
}

bool ld_client_advance(struct ld_client *client) {
    return ld_client_turn(client, INFINITY);
}

void ld_client_flush(struct ld_client *client) {
    ld_outbox_send(client);
    while (ld_link_is_writing(client->link) && ld_client_advance(client)) {
    }
}

static void keep_result(void *context, const Logitd__V1__CommandResult *result) {
    *(const Logitd__V1__CommandResult **)context = result;
}

const Logitd__V1__CommandResult *
ld_client_ask(struct ld_client *client, Logitd__V1__Command *command, struct ld_error *error) {
    const Logitd__V1__CommandResult *result = NULL;
    if (!ld_outbox_add_command(client, command,
                               (struct ld_recipient){.take = keep_result, .context = &result},
                               error)) {
        return NULL;
    }
    while (result == NULL && ld_client_advance(client)) {
    }
    if (result == NULL) {
        *error = client->failure;
    } else if (result->error != NULL) {
        ld_reply_error(result->error, error);
        return NULL;
    }
    return result;
}
