/* A unix socket on which a client trades a region's ticket for its descriptor. */
#pragma once

#include <uv.h>

#include "service/server/regions.h"

/* Beside a unix: listener, the socket is at its path followed by this. */
#define LD_TICKET_OFFICE_SUFFIX ".shm"

struct ld_visitor;

struct ld_ticket_office {
    struct ld_region_pool *pool;
    uv_pipe_t listener;
    uv_timer_t retry; /* runs while there is no memory for the next visitor */
    char path[128];
    TAILQ_HEAD(, ld_visitor) visitors; /* the oldest first */
    size_t visitor_count;
};

bool ld_ticket_office_open(struct ld_ticket_office *office, uv_loop_t *loop, const char *path,
                           struct ld_region_pool *pool, struct ld_error *error);
/* Call it whether or not the office opened. Its memory must last until the loop has run again. */
void ld_ticket_office_close(struct ld_ticket_office *office);
