/* Reaching one replica. Any thread may do it, and hand the connection to another. */
#pragma once

#include <stdatomic.h>

#include "clients/c/client/link.h"
#include "clients/c/client/replicas.h"
#include "logitd/v1/sampler.pb-c.h"

/* What a request holds beside its commands and rows, with room to spare. */
#define LD_REQUEST_OVERHEAD 256

struct ld_connection {
    struct ld_replica replica;
    struct ld_link *link; /* NULL unless it is open */
    Logitd__V1__Limits limits;
};

/* Connects to the connection's replica, and learns its limits. Gives up after `seconds`, or soon
 * after `*cancelled` (may be NULL) is set. */
bool ld_connection_open(struct ld_connection *connection, const logitd_client_options *options,
                        double seconds, const atomic_bool *cancelled, struct ld_error *error);
void ld_connection_close(struct ld_connection *connection);
