/* Looks now and then for a replica that the client prefers to its own. A slow name server or a hung
 * replica must not hold up a step, so a look runs on a thread of its own. */
#pragma once

#include <pthread.h>

#include "clients/c/client/connection.h"

/* All zeros but the first two is a new one. What those point at must not change. */
struct ld_scout {
    const struct ld_addresses *addresses;
    const logitd_client_options *options;
    double due_at;
    uint64_t looks;
    bool away;
    pthread_t thread;
    atomic_bool back;
    atomic_bool cancelled;
    /* The thread's own while it is away. */
    uint64_t current_rank;
    ld_replicas replicas;
    struct ld_connection found;
};

/* Starts a look if one is due, and never waits. True if one has ended with a better replica than
 * `current`: its connection is then the caller's. */
bool ld_scout_poll(struct ld_scout *scout, const struct ld_replica *current,
                   struct ld_connection *better);
void ld_scout_free(struct ld_scout *scout);
