/* Listening addresses: HOST:PORT, where port 0 picks a free one, or unix:PATH. */
#pragma once

#include <grpc/grpc.h>

#include "mask/support/error.h"

struct ld_listener {
    char address[300]; /* as a client would dial it */
};

/* Judges the form alone. */
bool ld_address_check(const char *address, struct ld_error *error);

/* Takes an address that passed the check. */
bool ld_listen(grpc_server *server, const char *address, struct ld_listener *listener,
               struct ld_error *error);
