/* What a running server shares with its calls. */
#pragma once

#include "service/metrics/monitor.h"
#include "service/security/access.h"
#include "service/server/call.h"
#include "service/server/catalog_folder.h"
#include "service/server/engine.h"
#include "service/server/intake.h"
#include "service/server/listen.h"
#include "service/server/region_socket.h"
#include "service/server/server.h"

struct ld_server {
    const struct ld_server_settings *settings;
    uv_loop_t loop;
    struct ld_poller poller;
    struct ld_engine engine;
    struct ld_intake intake;
    grpc_server *handle;
    struct ld_listener listeners[LD_MAX_LISTENERS];
    struct ld_tls tls;
    struct ld_access access;
    uv_timer_t access_timer;
    struct ld_monitor monitor;
    struct ld_catalog_folder catalog_folder;

    struct ld_region_pool regions;
    struct ld_region_socket region_sockets[LD_MAX_LISTENERS + 1];
    size_t region_socket_count;

    struct ld_call_callbacks call_callbacks;
    struct ld_calls calls; /* those that have been accepted */
    size_t call_count;     /* with the one that is awaited */
    size_t admitted_count; /* without probes */
    size_t probe_count;

    uv_signal_t signals[2];
    uv_timer_t timer; /* to await a call again, or for the end of the grace period */
    uv_timer_t delay; /* from the signal to the drain */
    struct ld_event shut_down;
    bool ready; /* until the signal */
    bool draining;
    bool connections_closed;
};
