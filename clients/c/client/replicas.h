/* The replicas behind a client's addresses, in the order that this client prefers them.
 *
 * The order is by rendezvous hashing under the client's own random key. So clients spread evenly
 * without knowing of each other, and a new replica takes only its share from the others. */
#pragma once

#include "base/arena.h"
#include "clients/c/client/platform.h"

#define LD_MAX_ADDRESSES 1024

/* As the caller gave them, but for a scheme of dns. */
struct ld_addresses {
    LD_ARRAY(char *) names;
    struct ld_arena text;
    uint64_t key;
};

bool ld_addresses_take(struct ld_addresses *addresses, const char *const *given, size_t count,
                       struct ld_error *error);
void ld_addresses_free(struct ld_addresses *addresses);

/* Looks the names up again, which may block, and keeps what is known of failures. A name that does
 * not resolve keeps the replicas that it had. Fails if there are then none. */
bool ld_replicas_resolve(ld_replicas *replicas, const struct ld_addresses *addresses,
                         const struct ld_platform *platform, struct ld_error *error);

/* The first that has not failed lately, or else the one that failed longest ago. */
const struct ld_replica *ld_replicas_choose(const ld_replicas *replicas, double now);
void ld_replicas_mark_failed(ld_replicas *replicas, const struct ld_replica *replica, double now);

/* As HOST:PORT or unix:PATH. */
const char *ld_replica_address(const struct ld_replica *replica);
/* The path of its unix socket, or NULL if it is reached by TCP. */
const char *ld_replica_socket(const struct ld_replica *replica);
