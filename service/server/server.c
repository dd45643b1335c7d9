/* Starting and stopping. On a signal the server stops listening, answers what it has read, and ends
 * each call with UNAVAILABLE. Calls that outlast the grace period, or a second signal, are cut. */
#include <signal.h>
#include <stdio.h>

#include "service/server/listen.h"
#include "service/server/state.h"

enum {
    GRACE_MILLISECONDS = 5000,
    RETRY_MILLISECONDS = 100,
    SHORTEST_PING_MILLISECONDS = 1000,
};

static void await_again(uv_timer_t *timer) {
    ld_server_await_calls(timer->data);
}

void ld_server_await_calls(struct ld_server *server) {
    if (server->draining) {
        return;
    }
    if (ld_call_await(server)) {
        server->call_count++;
    } else {
        uv_timer_start(&server->timer, await_again, RETRY_MILLISECONDS, 0);
    }
}

bool ld_server_has_room(const struct ld_server *server, struct ld_error *error) {
    return server->call_count <= LD_MAX_CALLS + 1 ||
           LD_FAIL(error, LD_EXHAUSTED, "the service has its limit of %d open calls", LD_MAX_CALLS);
}

static void cut_connections(uv_timer_t *timer) {
    struct ld_server *server = timer->data;
    grpc_server_cancel_all_calls(server->handle);
}

static void stop_if_drained(struct ld_server *server) {
    if (!server->draining || server->call_count > 0) {
        return;
    }
    if (server->connections_closed) {
        uv_stop(&server->loop);
    } else {
        /* gRPC would wait for idle clients to acknowledge that it is going away. */
        uv_timer_start(&server->timer, cut_connections, RETRY_MILLISECONDS, 0);
    }
}

void ld_server_forget_call(struct ld_server *server) {
    server->call_count--;
    stop_if_drained(server);
}

static void on_shut_down(void *context, bool succeeded) {
    struct ld_server *server = context;
    (void)succeeded;
    server->connections_closed = true;
    stop_if_drained(server);
}

static void drain(struct ld_server *server) {
    server->draining = true;
    server->shut_down = (struct ld_event){.handle = on_shut_down, .context = server};
    uv_timer_start(&server->timer, cut_connections, GRACE_MILLISECONDS, 0);
    grpc_server_shutdown_and_notify(server->handle, server->poller.queue,
                                    ld_event_arm(&server->shut_down));
    for (size_t i = 0; i < server->office_count; i++) {
        ld_ticket_office_close(&server->offices[i]);
    }
    ld_calls_drain(&server->calls);
}

static void on_signal(uv_signal_t *signal, int number) {
    struct ld_server *server = signal->data;
    (void)number;
    if (server->draining) {
        cut_connections(&server->timer);
    } else {
        fputs("logitd: shutting down\n", stderr);
        drain(server);
    }
}

static bool watch_signals(struct ld_server *server, struct ld_error *error) {
    static const int numbers[] = {SIGTERM, SIGINT};
    signal(SIGPIPE, SIG_IGN);
    int status = 0;
    for (size_t i = 0; status == 0 && i < LD_COUNT_OF(numbers); i++) {
        server->signals[i].data = server;
        status = uv_signal_init(&server->loop, &server->signals[i]);
        status = status != 0 ? status : uv_signal_start(&server->signals[i], on_signal, numbers[i]);
    }
    return status == 0 ||
           LD_FAIL(error, LD_EXHAUSTED, "cannot watch for signals: %s", uv_strerror(status));
}

static grpc_arg integer_argument(const char *key, int value) {
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)key, .value.integer = value};
}

static grpc_server *create_handle(const struct ld_server_settings *settings) {
    grpc_arg arguments[] = {
        integer_argument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, (int)settings->max_message_size),
        /* Otherwise a second server would share the port in silence. */
        integer_argument(GRPC_ARG_ALLOW_REUSEPORT, 0),
        /* gRPC inflates a message before it checks the size. */
        integer_argument(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET,
                         1 << GRPC_COMPRESS_NONE),
        /* Clients may ping a quiet connection to see that the service is alive. */
        integer_argument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1),
        integer_argument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                         SHORTEST_PING_MILLISECONDS),
        integer_argument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0),
    };
    return grpc_server_create(&(grpc_channel_args){LD_COUNT_OF(arguments), arguments}, NULL);
}

static bool open_office(struct ld_server *server, const char *path, const char *suffix,
                        struct ld_error *error) {
    struct ld_ticket_office *office = &server->offices[server->office_count++];
    char whole[sizeof office->path];
    snprintf(whole, sizeof whole, "%s%s", path, suffix);
    server->regions.socket = server->offices[0].path;
    return ld_ticket_office_open(office, &server->loop, whole, &server->regions, error);
}

static bool offer_shared_memory(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    server->regions.quota = settings->shared_memory;
    if (settings->shared_memory == 0) {
        return true;
    }
    bool offered = settings->shared_memory_socket == NULL ||
                   open_office(server, settings->shared_memory_socket, "", error);
    for (size_t i = 0; offered && i < settings->address_count; i++) {
        const char *path = ld_socket_path(settings->addresses[i]);
        offered = path == NULL || open_office(server, path, LD_TICKET_OFFICE_SUFFIX, error);
    }
    return offered;
}

static bool run(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    struct ld_listener listeners[LD_MAX_LISTENERS];
    server->handle = create_handle(settings);
    grpc_server_register_completion_queue(server->handle, server->poller.queue, NULL);
    bool listening = true;
    for (size_t i = 0; listening && i < settings->address_count; i++) {
        listening = ld_listen(server->handle, settings->addresses[i], &listeners[i], error);
    }
    listening = listening && offer_shared_memory(server, error);
    /* gRPC releases its ports only by starting and shutting down. */
    grpc_server_start(server->handle);
    if (listening) {
        ld_server_await_calls(server);
        for (size_t i = 0; i < settings->address_count; i++) {
            fprintf(stderr, "logitd: listening on %s\n", listeners[i].address);
        }
    } else {
        drain(server);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    grpc_server_destroy(server->handle);
    return listening;
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

bool ld_serve(const struct ld_server_settings *settings, struct ld_error *error) {
    struct ld_server server = {.settings = settings, .timer.data = &server};
    int status = uv_loop_init(&server.loop);
    if (status != 0) {
        return LD_FAIL(error, LD_EXHAUSTED, "cannot make the event loop: %s", uv_strerror(status));
    }
    uv_timer_init(&server.loop, &server.timer);
    grpc_init();
    bool served = ld_engine_start(&server.engine, &server.loop, settings->registry,
                                  settings->threads, settings->simd, error) &&
                  ld_poller_start(&server.poller, &server.loop, error) &&
                  watch_signals(&server, error) && run(&server, error);
    ld_poller_stop(&server.poller);
    ld_engine_stop(&server.engine);
    grpc_shutdown_blocking();
    uv_walk(&server.loop, close_handle, NULL);
    uv_run(&server.loop, UV_RUN_DEFAULT);
    uv_loop_close(&server.loop);
    return served;
}
