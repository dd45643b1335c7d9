/* A unix socket on which a client trades a region's ticket for its descriptor. */
#pragma once

#include <uv.h>

#include "service/server/regions.h"

/* Beside a unix: listener, the socket is at its path followed by this. */
#define LD_REGION_SOCKET_SUFFIX ".shm"

struct ld_region_peer;

struct ld_region_socket {
    struct ld_region_pool *pool;
    uv_pipe_t listener;
    uv_timer_t retry; /* runs while there is no memory for the next peer */
    char path[128];
    TAILQ_HEAD(, ld_region_peer) peers; /* the oldest first */
    size_t peer_count;
};

bool ld_region_socket_open(struct ld_region_socket *server, uv_loop_t *loop, const char *path,
                           struct ld_region_pool *pool, struct ld_error *error);
/* Call it whether or not the socket opened. Its memory must last until the loop has run again. */
void ld_region_socket_close(struct ld_region_socket *server);
