/* What a running server shares with its calls. */
#pragma once

#include "service/server/call.h"
#include "service/server/engine.h"
#include "service/server/server.h"
#include "service/server/ticket_office.h"

#define LD_MAX_CALLS 16384

struct ld_server {
    const struct ld_server_settings *settings;
    uv_loop_t loop;
    struct ld_poller poller;
    struct ld_engine engine;
    grpc_server *handle;

    struct ld_region_pool regions;
    struct ld_ticket_office offices[LD_MAX_LISTENERS + 1];
    size_t office_count;

    struct ld_calls calls; /* those that have been accepted */
    size_t call_count;     /* with the one that is awaited */

    uv_signal_t signals[2];
    uv_timer_t timer; /* to await a call again, or for the end of the grace period */
    struct ld_event shut_down;
    bool draining;
    bool connections_closed;
};

/* Awaits another call, now or as soon as there is memory for one. */
void ld_server_await_calls(struct ld_server *server);
/* Fails with LD_EXHAUSTED when the call just accepted is one too many. */
bool ld_server_has_room(const struct ld_server *server, struct ld_error *error);
/* A call has been freed. */
void ld_server_forget_call(struct ld_server *server);
