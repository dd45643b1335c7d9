#include "clients/c/client/failover.h"

#include <math.h>
#include <time.h>

#include "clients/c/client/buffers.h"
#include "clients/c/client/credentials.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/rows.h"
#include "clients/c/client/stream.h"

static bool may_pass(const struct ld_error *cause) {
    return cause->code == LD_UNAVAILABLE || cause->code == LD_TIMEOUT ||
           cause->code == LD_EXHAUSTED;
}

/* Once each replica has been tried, a refused sequence fails alone, so that the others go on. */
static bool check_reopened(struct ld_client *client, struct ld_error *error) {
    const struct ld_trouble *trouble = &client->trouble;
    if (trouble->rounds > 0 || trouble->failures + 1 >= client->replicas.count) {
        return true;
    }
    logitd_sequence *each;
    LIST_FOREACH(each, &client->base.sequences, link) {
        const struct ld_client_sequence *sequence = ld_client_sequence_of(each);
        if (sequence->proven && sequence->refusal.code != LD_OK) {
            return LD_FAIL(error, LD_UNAVAILABLE, "it refused a sequence: %s",
                           sequence->refusal.message);
        }
    }
    return true;
}

static bool reopen_sequences(struct ld_client *client, struct ld_error *error) {
    logitd_sequence *each;
    LIST_FOREACH(each, &client->base.sequences, link) {
        if (!ld_sequence_reopen(client, ld_client_sequence_of(each), error)) {
            return false;
        }
    }
    while (client->rebuilding > 0 && ld_stream_advance(client)) {
    }
    return ld_stream_check(client, error) && check_reopened(client, error);
}

static void move_to(struct ld_client *client, struct ld_connection connection) {
    struct ld_error cause;
    ld_stream_start(client, connection);
    ld_rows_unplace(client);
    if (ld_buffers_start(client, &cause) && reopen_sequences(client, &cause) &&
        ld_rows_send_again(client, &cause)) {
        client->statistics.moves += client->started;
        client->started = true;
    } else if (ld_client_has_stream(client)) {
        ld_stream_lose(client, &cause);
    }
}

static void try_next_replica(struct ld_client *client) {
    double start = ld_link_now();
    double seconds = fmin(client->patience, client->options.timeout - client->trouble.seconds);
    struct ld_error cause;
    bool opened = ld_replicas_resolve(&client->replicas, &client->addresses, &cause);
    if (opened) {
        client->connection.replica = *ld_replicas_choose(&client->replicas, start);
        opened = ld_connection_open(&client->connection, &client->options, seconds, NULL, &cause);
    }
    ld_client_waited(client, ld_link_now() - start);
    if (opened) {
        move_to(client, client->connection);
    } else {
        ld_stream_lose(client, &cause);
    }
}

static void sleep_for(struct ld_client *client, double seconds) {
    double start = ld_link_now();
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
    ld_client_waited(client, ld_link_now() - start);
}

static bool has_ended_round(const struct ld_trouble *trouble) {
    return trouble->rounds > 0 && trouble->failures == 0;
}

/* Fails the unanswered rows. The next call starts afresh, and may find a replica again. */
static void give_up(struct ld_client *client, struct ld_error *error) {
    *error = client->trouble.cause;
    if (may_pass(error)) {
        ld_error_prefix(error, "gave up after %g s", client->options.timeout);
    }
    ld_rows_fail(client, error);
    ld_client_progressed(client);
    client->patience = client->options.patience;
    client->resume_at = 0;
}

/* For a client without a stream. False if it gives up. */
static bool mend(struct ld_client *client, double seconds, struct ld_error *error) {
    const struct ld_trouble *trouble = &client->trouble;
    double left = client->options.timeout - trouble->seconds;
    double pause = client->resume_at - ld_link_now();
    if (left <= 0 || (has_ended_round(trouble) && !may_pass(&trouble->cause))) {
        give_up(client, error);
        return false;
    }
    if (pause > 0) {
        sleep_for(client, fmin(seconds, fmin(pause, left)));
    } else {
        try_next_replica(client);
    }
    return true;
}

bool ld_client_start(struct ld_client *client, struct ld_error *error) {
    const struct ld_trouble *trouble = &client->trouble;
    bool slow = false;
    error->code = LD_UNAVAILABLE;
    struct ld_error unresolved;
    ld_replicas_resolve(&client->replicas, &client->addresses, &unresolved);
    /* A mistake should show now, and not at a failover. */
    for (size_t i = 0; i < client->replicas.count; i++) {
        if (!ld_credentials_check_replica(&client->options, &client->replicas.items[i], error)) {
            return false;
        }
    }
    for (try_next_replica(client); !ld_client_has_stream(client); try_next_replica(client)) {
        /* A replica that is not there has the least to tell. */
        if (error->code == LD_UNAVAILABLE || trouble->cause.code != LD_UNAVAILABLE) {
            *error = trouble->cause;
        }
        slow |= trouble->cause.code == LD_TIMEOUT;
        if (trouble->seconds >= client->options.timeout || (has_ended_round(trouble) && !slow)) {
            return false;
        }
        slow &= !has_ended_round(trouble);
    }
    ld_client_progressed(client);
    return true;
}

bool ld_client_turn(struct ld_client *client, double seconds) {
    if (ld_client_has_stream(client)) {
        return ld_stream_turn(client, seconds);
    }
    struct ld_error unreported;
    mend(client, seconds, &unreported);
    return ld_client_has_stream(client);
}

/* False if the timeout would be up first. */
static bool wait_for_room(struct ld_client *client, unsigned refusals,
                          const struct ld_error *cause) {
    ld_stream_refused(client, refusals, cause);
    if (client->trouble.seconds + client->resume_at - ld_link_now() >= client->options.timeout) {
        client->resume_at = 0;
        return false;
    }
    while (ld_link_now() < client->resume_at && ld_stream_advance(client)) {
    }
    return true;
}

bool ld_client_persist(struct ld_client *client, ld_attempt *attempt, void *context,
                       struct ld_error *error) {
    for (unsigned refusals = 0;;) {
        while (!ld_client_has_stream(client)) {
            if (!mend(client, INFINITY, error)) {
                return false;
            }
        }
        bool done = attempt(client, context, error);
        if (done || (ld_client_has_stream(client) &&
                     (error->code != LD_EXHAUSTED || !wait_for_room(client, ++refusals, error)))) {
            ld_client_progressed(client);
            return done;
        }
    }
}

void ld_client_rebalance(struct ld_client *client) {
    struct ld_connection better;
    /* A move would cost every later step a copy, which is more than balance is worth. */
    if (!ld_buffers_are_in_place(client) &&
        ld_scout_poll(&client->scout, &client->connection.replica, &better)) {
        /* Should the move fail, the client's list must have the new replica to blame it. */
        ld_replicas before = client->replicas;
        client->replicas = client->scout.replicas;
        client->scout.replicas = before;
        ld_stream_end(client);
        move_to(client, better);
    }
}
