/* Starting and stopping. On a signal the server says that it is not ready. After the drain delay it
 * stops listening, answers what it has read, and ends each call with UNAVAILABLE, which tells a
 * client to move. Calls that outlast the grace period are cut. Each further signal skips a wait. */
#include <signal.h>
#include <stdio.h>

#include "service/process/heap.h"
#include "service/process/journal.h"
#include "service/server/admission.h"
#include "service/server/channel.h"
#include "service/server/descriptors.h"
#include "service/server/listen.h"
#include "service/server/methods.h"
#include "service/server/state.h"

#define RETRY_MILLISECONDS 100

static const struct ld_method *find_method(struct ld_bytes path, struct ld_error *error) {
    const struct ld_method *services[] = {ld_sampler_methods, ld_health_methods,
                                          ld_reflection_methods};
    for (size_t i = 0; i < LD_COUNT_OF(services); i++) {
        for (const struct ld_method *method = services[i]; method->path != NULL; method++) {
            if (ld_bytes_is(path, method->path)) {
                return method;
            }
        }
    }
    ld_error_set(error, LD_UNSUPPORTED, "the service has no method %s", ld_quote(path).text);
    return NULL;
}

static void await_calls(struct ld_server *server);

static void await_again(uv_timer_t *timer) {
    await_calls(timer->data);
}

/* Now, or as soon as there is memory for one. */
static void await_calls(struct ld_server *server) {
    if (server->draining) {
        return;
    }
    if (ld_call_await(server)) {
        server->call_count++;
    } else {
        uv_timer_start(&server->timer, await_again, RETRY_MILLISECONDS, 0);
    }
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

static void forget_call(struct ld_server *server) {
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
    uv_timer_stop(&server->delay);
    server->shut_down = (struct ld_event){.handle = on_shut_down, .context = server};
    uv_timer_start(&server->timer, cut_connections, server->settings->grace_period * UINT64_C(1000),
                   0);
    grpc_server_shutdown_and_notify(server->handle, server->poller.queue,
                                    ld_event_arm(&server->shut_down));
    for (size_t i = 0; i < server->region_socket_count; i++) {
        ld_region_socket_close(&server->region_sockets[i]);
    }
    ld_calls_drain(&server->calls);
}

static void end_delay(uv_timer_t *delay) {
    drain(delay->data);
}

static void on_signal(uv_signal_t *signal, int number) {
    struct ld_server *server = signal->data;
    (void)number;
    if (server->draining) {
        cut_connections(&server->timer);
    } else if (server->ready) {
        ld_journal(LD_INFO, NULL, "shutting down");
        server->ready = false;
        ld_calls_warn(&server->calls);
        uv_timer_start(&server->delay, end_delay, server->settings->drain_delay * UINT64_C(1000),
                       0);
    } else {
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

static bool open_region_socket(struct ld_server *server, const char *path, const char *suffix,
                               struct ld_error *error) {
    struct ld_region_socket *region_socket = &server->region_sockets[server->region_socket_count++];
    char whole[sizeof region_socket->path];
    snprintf(whole, sizeof whole, "%s%s", path, suffix);
    server->regions.socket = server->region_sockets[0].path;
    return ld_region_socket_open(region_socket, &server->loop, whole, &server->regions, error);
}

static bool offer_shared_memory(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    server->regions.quota = settings->shared_memory;
    if (settings->shared_memory == 0) {
        return true;
    }
    bool offered = settings->shared_memory_socket == NULL ||
                   open_region_socket(server, settings->shared_memory_socket, "", error);
    for (size_t i = 0; offered && i < settings->address_count; i++) {
        const char *path = ld_socket_path(settings->addresses[i]);
        offered = path == NULL || open_region_socket(server, path, LD_REGION_SOCKET_SUFFIX, error);
    }
    return offered;
}

static void observe(void *context, struct ld_metrics *metrics, struct ld_gauges *gauges) {
    struct ld_server *server = context;
    const struct ld_server_settings *settings = server->settings;
    struct ld_engine *engine = &server->engine;
    *metrics = engine->metrics;
    *gauges = (struct ld_gauges){.version = LD_VERSION,
                                 .simd = ld_simd_name(settings->simd),
                                 .ready = server->ready,
                                 .threads = settings->threads,
                                 .calls = server->admitted_count + server->probe_count,
                                 .sequences = engine->scheduler.sequence_count,
                                 .operations = engine->scheduler.operation_count,
                                 .budget = settings->budget.total,
                                 .heap = ld_heap_used(),
                                 .heap_for_new_work = settings->budget.new_work,
                                 .cache = ld_compiler_memory(engine->compiler),
                                 .queued = engine->scheduler.queued_bytes,
                                 .shared_memory = server->regions.size,
                                 .cache_counts = ld_compiler_counts(engine->compiler)};
}

static bool offer_metrics(struct ld_server *server, struct ld_error *error) {
    const char *address = server->settings->metrics_address;
    if (address == NULL) {
        return true;
    }
    server->monitor = (struct ld_monitor){.observe = observe, .context = server};
    if (!ld_monitor_start(&server->monitor, &server->loop, address, error)) {
        return false;
    }
    ld_journal(LD_INFO, NULL, "metrics and probes on %.*s:%u",
               (int)(strrchr(address, ':') - address), address, server->monitor.port);
    return true;
}

static void poll_credentials(uv_timer_t *timer) {
    struct ld_server *server = timer->data;
    ld_admission_poll(server);
    ld_calls_check_access(&server->calls);
}

/* From then on, open calls are held to the clients' credentials. */
static bool read_secrets(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    const char *authorities = settings->tls_files[LD_TLS_CLIENT_CA];
    if (settings->token_file != NULL || authorities != NULL) {
        server->access_timer.data = server;
        uv_timer_init(&server->loop, &server->access_timer);
        uv_timer_start(&server->access_timer, poll_credentials, LD_ACCESS_POLL_MILLISECONDS,
                       LD_ACCESS_POLL_MILLISECONDS);
    }
    return (settings->tls_files[LD_TLS_KEY] == NULL ||
            ld_tls_open(&server->tls, settings->tls_files, error)) &&
           ld_access_open(&server->access, settings->token_file, authorities, error);
}

/* What is loaded at the start must leave room for a new version beside it. */
static bool load_catalogs(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    if (settings->catalog_folder == NULL) {
        return true;
    }
    bool loaded =
        ld_catalog_folder_open(&server->catalog_folder, &server->loop, settings->catalog_folder,
                               &settings->registry->catalogs, settings->budget.new_work, error);
    ld_heap_set_ceiling(settings->budget.heap);
    size_t room = settings->budget.new_work / 2;
    return loaded &&
           (ld_heap_used() <= room || LD_FAIL(error, LD_INVALID_ARGUMENT,
                                              "the catalogs and vocabularies take %zu MiB, and the "
                                              "budget has %zu MiB for them; raise --memory",
                                              ld_heap_used() >> 20, room >> 20));
}

static bool run(struct ld_server *server, struct ld_error *error) {
    const struct ld_server_settings *settings = server->settings;
    struct ld_listener *listeners = server->listeners;
    struct ld_tls *tls = settings->tls_files[LD_TLS_KEY] == NULL ? NULL : &server->tls;
    ld_intake_start(server);
    server->handle = ld_channel_create_server(settings, server->intake.quota);
    grpc_server_register_completion_queue(server->handle, server->poller.queue, NULL);
    bool listening = true;
    for (size_t i = 0; listening && i < settings->address_count; i++) {
        listening = ld_listen(server->handle, settings->addresses[i], tls, &listeners[i], error);
    }
    listening = listening && offer_shared_memory(server, error) && offer_metrics(server, error);
    /* gRPC releases its ports only by starting and shutting down. */
    grpc_server_start(server->handle);
    if (listening) {
        server->ready = true;
        await_calls(server);
        for (size_t i = 0; i < settings->address_count; i++) {
            ld_journal(LD_INFO, NULL, "listening on %s", listeners[i].address);
        }
    } else {
        drain(server);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    ld_monitor_stop(&server->monitor);
    grpc_server_destroy(server->handle);
    ld_intake_stop(&server->intake);
    return listening;
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

bool ld_serve(const struct ld_server_settings *settings, struct ld_error *error) {
    struct ld_server server = {.settings = settings,
                               .call_callbacks = {find_method, await_calls, forget_call},
                               .timer.data = &server,
                               .delay.data = &server};
    int status = uv_loop_init(&server.loop);
    if (status != 0) {
        return LD_FAIL(error, LD_EXHAUSTED, "cannot make the event loop: %s", uv_strerror(status));
    }
    uv_timer_init(&server.loop, &server.timer);
    uv_timer_init(&server.loop, &server.delay);
    ld_descriptors_prepare();
    ld_channel_take_over_log();
    grpc_init();
    ld_heap_set_ceiling(settings->budget.heap);
    bool served = read_secrets(&server, error) && load_catalogs(&server, error) &&
                  ld_engine_start(&server.engine, &server.loop, settings, error) &&
                  ld_poller_start(&server.poller, &server.loop, error) &&
                  watch_signals(&server, error) && run(&server, error);
    ld_poller_stop(&server.poller);
    ld_engine_stop(&server.engine);
    grpc_shutdown_blocking();
    ld_tls_close(&server.tls);
    ld_access_close(&server.access);
    uv_walk(&server.loop, close_handle, NULL);
    uv_run(&server.loop, UV_RUN_DEFAULT);
    ld_catalog_folder_close(&server.catalog_folder);
    uv_loop_close(&server.loop);
    return served;
}
