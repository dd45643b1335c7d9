/* Looks up a client's names and connects to a replica, in the background. So neither a slow name
 * server nor a hung replica can hold a call for longer than the caller allows. */
#pragma once

#include "clients/c/client/connection.h"

/* All zeros but the first three is a new one. What those point at must not change. */
struct ld_dialer {
    const struct ld_platform *platform;
    const struct ld_addresses *addresses;
    const logitd_client_options *options;
    bool busy; /* from a start until its outcome is taken */
    struct ld_background_job *job;
    atomic_bool cancelled;

    /* The job's own while it is busy. */
    ld_replicas *replicas;
    double patience;
    bool improves;
    uint64_t current_rank;
    struct ld_connection connection;
    struct ld_error error;
};

/* Both renew `replicas`, which the caller leaves alone until the outcome is taken. The first tries
 * the replica whose turn it is. The second tries, in order, those that rank above `current`. */
void ld_dialer_start(struct ld_dialer *dialer, ld_replicas *replicas, double patience);
void ld_dialer_start_above(struct ld_dialer *dialer, ld_replicas *replicas,
                           const struct ld_replica *current);

/* Waits for up to `seconds`, and is true if the dial has ended. The connection is then the
 * caller's. If it is not open, the dialer's `error` says why. */
bool ld_dialer_finish(struct ld_dialer *dialer, double seconds, struct ld_connection *connection);

/* Cancels any dial, and waits for its end. */
void ld_dialer_stop(struct ld_dialer *dialer);
