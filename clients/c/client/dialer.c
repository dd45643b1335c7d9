#include "clients/c/client/dialer.h"

#include <math.h>

static bool try_replica(struct ld_dialer *dialer, const struct ld_replica *replica) {
    dialer->connection.replica = *replica;
    return ld_connection_open(&dialer->connection, dialer->platform, dialer->options,
                              dialer->patience, &dialer->cancelled, &dialer->error);
}

static void dial(void *context) {
    struct ld_dialer *dialer = context;
    ld_replicas *replicas = dialer->replicas;
    if (!ld_replicas_resolve(replicas, dialer->addresses, dialer->platform, &dialer->error)) {
        return;
    }
    if (!dialer->improves) {
        try_replica(dialer, ld_replicas_choose(replicas, dialer->platform->now()));
        return;
    }
    for (size_t i = 0; i < replicas->count && !dialer->cancelled; i++) {
        const struct ld_replica *replica = &replicas->items[i];
        if (replica->rank == dialer->current_rank || try_replica(dialer, replica)) {
            break;
        }
    }
}

static void start(struct ld_dialer *dialer, ld_replicas *replicas, double patience) {
    dialer->busy = true;
    dialer->cancelled = false;
    dialer->replicas = replicas;
    dialer->patience = patience;
    dialer->job = dialer->platform->start_job(dial, dialer);
}

void ld_dialer_start(struct ld_dialer *dialer, ld_replicas *replicas, double patience) {
    dialer->improves = false;
    start(dialer, replicas, patience);
}

void ld_dialer_start_above(struct ld_dialer *dialer, ld_replicas *replicas,
                           const struct ld_replica *current) {
    dialer->improves = true;
    dialer->current_rank = current->rank;
    start(dialer, replicas, dialer->options->patience);
}

bool ld_dialer_finish(struct ld_dialer *dialer, double seconds, struct ld_connection *connection) {
    if (dialer->job != NULL && !dialer->job->join(dialer->job, seconds)) {
        return false;
    }
    *connection = dialer->connection;
    dialer->connection = (struct ld_connection){0};
    dialer->job = NULL;
    dialer->busy = false;
    return true;
}

void ld_dialer_stop(struct ld_dialer *dialer) {
    struct ld_connection unwanted;
    dialer->cancelled = true;
    while (!ld_dialer_finish(dialer, INFINITY, &unwanted)) {
    }
    ld_connection_close(&unwanted);
}
