#include "clients/c/client/failover.h"

#include "clients/c/client/buffers.h"
#include "clients/c/client/credentials.h"
#include "clients/c/client/rebuild.h"
#include "clients/c/client/rows.h"
#include "clients/c/client/stream.h"

static bool may_pass(const struct ld_error *cause) {
    return cause->code == LD_UNAVAILABLE || cause->code == LD_TIMEOUT ||
           cause->code == LD_EXHAUSTED;
}

static bool has_ended_round(const struct ld_outage *outage) {
    return outage->rounds > 0 && outage->failures == 0;
}

/* Works on the next replica for up to `seconds`, and is true once that has an outcome. */
static bool dial(struct ld_client *client, double seconds) {
    struct ld_dialer *dialer = &client->dialer;
    struct ld_connection connection;
    double start = ld_client_now(client);
    if (!dialer->busy) {
        ld_dialer_start(dialer, &client->replicas, client->patience);
    }
    bool ended = ld_dialer_finish(dialer, fmin(seconds, ld_client_time_left(client)), &connection);
    ld_client_waited(client, ld_client_now(client) - start);
    if (ended && connection.link != NULL) {
        ld_move_start(client, connection);
    } else if (ended && !dialer->cancelled) {
        client->connection = connection;
        ld_stream_lose(client, &dialer->error);
    }
    return ended;
}

static void sleep_for(struct ld_client *client, double seconds) {
    double start = ld_client_now(client);
    client->platform->sleep(seconds);
    ld_client_waited(client, ld_client_now(client) - start);
}

/* Fails the rows that the cause concerns. The next call starts afresh, and may find a replica
 * again. */
static void give_up(struct ld_client *client, struct ld_error *error) {
    *error = client->outage.cause;
    if (may_pass(error)) {
        ld_error_prefix(error, "gave up after %g s", client->options.timeout);
        ld_rows_fail_overdue(client, error);
    } else {
        ld_rows_fail(client, error);
    }
    ld_client_progressed(client);
    client->dialer.cancelled = true;
    client->patience = client->options.patience;
    client->outage.retry_at = 0;
}

/* For a client without a stream. False if it gives up. */
static bool reconnect(struct ld_client *client, double seconds, struct ld_error *error) {
    const struct ld_outage *outage = &client->outage;
    double left = ld_client_time_left(client);
    double pause = outage->retry_at - ld_client_now(client);
    if (left <= 0 || (has_ended_round(outage) && !may_pass(&outage->cause))) {
        give_up(client, error);
        return false;
    }
    if (pause > 0) {
        sleep_for(client, fmin(seconds, fmin(pause, left)));
    } else {
        dial(client, seconds);
    }
    return true;
}

/* Other calls take turns too, and may have brought the answer that a move waits for. */
static bool turn_stream(struct ld_client *client, double seconds) {
    bool happened = ld_move_continue(client) ||
                    (client->first_claim.region != 0 ? ld_buffers_await_first(client, seconds)
                                                     : ld_stream_turn(client, seconds));
    ld_move_continue(client);
    return happened;
}

static bool make_first_stream(struct ld_client *client, struct ld_error *error) {
    const struct ld_outage *outage = &client->outage;
    bool slow = false;
    error->code = LD_UNAVAILABLE;
    while (ld_client_time_left(client) > 0) {
        if (!dial(client, INFINITY)) {
            continue;
        }
        while (client->moving) {
            turn_stream(client, INFINITY);
        }
        if (ld_client_has_stream(client)) {
            return true;
        }
        /* A replica that is not there has the least to tell. */
        if (error->code == LD_UNAVAILABLE || outage->cause.code != LD_UNAVAILABLE) {
            *error = outage->cause;
        }
        slow |= outage->cause.code == LD_TIMEOUT;
        if (has_ended_round(outage) && !slow) {
            return false;
        }
        slow &= !has_ended_round(outage);
    }
    if (error->code == LD_UNAVAILABLE) {
        ld_error_set(error, LD_TIMEOUT, "no replica answered within %g s", client->options.timeout);
    }
    return false;
}

bool ld_client_start(struct ld_client *client, struct ld_error *error) {
    bool started = ld_client_enter(client, error) && make_first_stream(client, error);
    /* A mistake should show now, and not at a failover. */
    for (size_t i = 0; !client->dialer.busy && i < client->replicas.count; i++) {
        if (!ld_credentials_check_replica(&client->options, &client->replicas.items[i], error)) {
            return false;
        }
    }
    ld_client_progressed(client);
    client->outage.retry_at = 0;
    return started;
}

bool ld_client_enter(struct ld_client *client, struct ld_error *error) {
    client->deadline = client->waited + client->options.timeout;
    if (client->platform->check_process(error)) {
        return true;
    }
    client->connection.link = NULL;
    ld_stream_end(client);
    ld_rows_fail(client, error);
    return false;
}

bool ld_client_turn(struct ld_client *client, double seconds) {
    if (ld_client_has_stream(client)) {
        return turn_stream(client, seconds);
    }
    struct ld_error unreported;
    reconnect(client, seconds, &unreported);
    return ld_client_has_stream(client);
}

static bool await_ready(struct ld_client *client, struct ld_error *error) {
    while (!ld_client_is_ready(client)) {
        if (ld_client_has_stream(client)) {
            turn_stream(client, INFINITY);
        } else if (!reconnect(client, INFINITY, error)) {
            return false;
        }
    }
    return true;
}

bool ld_client_retry(struct ld_client *client, ld_attempt *attempt, void *context,
                     struct ld_error *error) {
    while (await_ready(client, error)) {
        client->full = false;
        bool done = attempt(client, context, error);
        if (!done && ld_client_has_stream(client) && client->full && error->code == LD_EXHAUSTED &&
            client->replicas.count > 1 && !ld_client_moved_lately(client)) {
            ld_stream_lose(client, error);
        }
        if (done || ld_client_has_stream(client)) {
            ld_client_progressed(client);
            return done;
        }
    }
    return false;
}

bool ld_client_call(struct ld_client *client, ld_attempt *attempt, void *context,
                    struct ld_error *error) {
    return ld_client_enter(client, error) && ld_client_retry(client, attempt, context, error);
}
