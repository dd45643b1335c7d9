/* Listening addresses: HOST:PORT, where port 0 picks a free one, or unix:PATH. */
#pragma once

#include "service/security/tls.h"

struct ld_listener {
    char address[300]; /* as a client would dial it */
    struct ld_tls_listener tls;
};

/* A socket's path holds 107 bytes, and another socket is named by adding to it. */
#define LD_MAX_SOCKET_PATH 103

/* NULL for a TCP address. */
const char *ld_socket_path(const char *address);
bool ld_socket_path_check(const char *path, struct ld_error *error);
bool ld_socket_is_served(const char *path);

/* Judges the form alone. */
bool ld_address_check(const char *address, struct ld_error *error);

/* Whether it is a unix socket, or its host is known to have only loopback addresses. */
bool ld_address_is_local(const char *address);

/* Takes an address that passed the check. A TCP listener uses `tls`, unless that is NULL. The
 * listener must outlast the server. */
bool ld_listen(grpc_server *server, const char *address, struct ld_tls *tls,
               struct ld_listener *listener, struct ld_error *error);
