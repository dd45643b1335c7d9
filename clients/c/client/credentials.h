/* What a client proves itself with, and whom it trusts. */
#pragma once

#include <logitd/client.h>

#include "base/arena.h"
#include "base/error.h"
#include "clients/c/client/replicas.h"

/* Each is NULL where there is none. */
struct ld_credentials {
    bool tls;
    const char *authorities; /* these three are PEM */
    const char *certificate;
    const char *key;
    const char *server_name;
    const char *authorization; /* the header's value */
};

/* Checks the options' strings, and points them at copies in the arena. */
bool ld_credentials_keep(logitd_client_options *options, struct ld_arena *arena,
                         struct ld_error *error);

/* Reads the files afresh, so that a renewed one needs no restart. */
bool ld_credentials_read(const logitd_client_options *options, struct ld_credentials *credentials,
                         struct ld_arena *arena, struct ld_error *error);

/* Refuses a replica that the token would reach over the network, unencrypted. */
bool ld_credentials_check_replica(const logitd_client_options *options,
                                  const struct ld_replica *replica, struct ld_error *error);

/* Adds the likely cause to the error of a dial that the replica hung up on. A gRPC server that
 * dislikes a client's TLS closes the connection without sending an alert. */
void ld_credentials_explain_hang_up(const logitd_client_options *options,
                                    const struct ld_replica *replica, struct ld_error *error);
