/* Reaching one replica. Any thread may do it, and hand the connection to another. */
#pragma once

#include <stdatomic.h>

#include "clients/c/client/replicas.h"
#include "logitd/v1/sampler.pb-c.h"
#include "mask/vocabulary/vocabulary.h"

/* What a request holds beside its commands and rows, with room to spare. */
#define LD_REQUEST_OVERHEAD 256

/* Of a vocabulary or a catalog. */
struct ld_content_hash {
    uint8_t bytes[LD_VOCABULARY_HASH_SIZE];
};

typedef LD_ARRAY(struct ld_content_hash) ld_hashes;

bool ld_hashes_have(const ld_hashes *hashes, const uint8_t *hash);
/* False when memory runs out. */
bool ld_hashes_add(ld_hashes *hashes, const uint8_t *hash);

struct ld_connection {
    struct ld_replica replica;
    struct ld_link *link; /* NULL unless it is open */
    Logitd__V1__Limits limits;
    ld_hashes named; /* what the replica loaded itself */
};

/* Connects to the connection's replica, and learns its limits. Gives up after `seconds`, or soon
 * after `*cancelled` is set. */
bool ld_connection_open(struct ld_connection *connection, const struct ld_platform *platform,
                        const logitd_client_options *options, double seconds,
                        const atomic_bool *cancelled, struct ld_error *error);
void ld_connection_close(struct ld_connection *connection);
