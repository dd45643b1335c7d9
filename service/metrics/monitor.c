#include "service/metrics/monitor.h"

#include <microhttpd.h>

enum {
    /* A loop that does not answer in this time is stuck. */
    PATIENCE_SECONDS = 3,
    MAX_CONNECTIONS = 256,
    MAX_CONNECTIONS_OF_PEER = 32,
    IDLE_SECONDS = 10,
};

static void answer_question(uv_async_t *question) {
    struct ld_monitor *monitor = question->data;
    pthread_mutex_lock(&monitor->lock);
    monitor->observe(monitor->context, &monitor->metrics, &monitor->gauges);
    monitor->answers++;
    pthread_mutex_unlock(&monitor->lock);
    pthread_cond_broadcast(&monitor->answered);
}

static bool ask_loop(struct ld_monitor *monitor, struct ld_metrics *metrics,
                     struct ld_gauges *gauges) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    pthread_mutex_lock(&monitor->lock);
    uint64_t before = monitor->answers;
    uv_async_send(&monitor->question);
    while (monitor->answers == before && !monitor->closing &&
           pthread_cond_timedwait(&monitor->answered, &monitor->lock, &deadline) == 0) {
    }
    bool answered = monitor->answers != before;
    *metrics = monitor->metrics;
    *gauges = monitor->gauges;
    pthread_mutex_unlock(&monitor->lock);
    return answered;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               const char *text) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result respond_with_metrics(struct MHD_Connection *connection,
                                            const struct ld_metrics *metrics,
                                            const struct ld_gauges *gauges) {
    static char page[64 << 10]; /* one thread answers every request */
    FILE *out = fmemopen(page, sizeof page, "w");
    if (out == NULL) {
        return MHD_NO;
    }
    ld_metrics_write(metrics, gauges, out);
    return fclose(out) == 0 ? respond(connection, MHD_HTTP_OK, page) : MHD_NO;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                              void **request) {
    (void)version, (void)body, (void)body_size, (void)request;
    bool wants_metrics = strcmp(path, "/metrics") == 0;
    bool wants_readiness = strcmp(path, "/readyz") == 0;
    if (!wants_metrics && !wants_readiness && strcmp(path, "/livez") != 0) {
        return respond(connection, MHD_HTTP_NOT_FOUND, "ask for /metrics, /livez or /readyz\n");
    }
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    }
    struct ld_metrics metrics;
    struct ld_gauges gauges;
    if (!ask_loop(context, &metrics, &gauges)) {
        return respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the loop is stuck\n");
    }
    if (wants_metrics) {
        return respond_with_metrics(connection, &metrics, &gauges);
    }
    return wants_readiness && !gauges.ready
               ? respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "draining\n")
               : respond(connection, MHD_HTTP_OK, "ok\n");
}

static struct MHD_Daemon *start_daemon(struct ld_monitor *monitor, const struct addrinfo *place) {
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC |
                     (place->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
    return MHD_start_daemon(flags, 0, NULL, NULL, handle, monitor, MHD_OPTION_SOCK_ADDR,
                            place->ai_addr, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                            MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS_OF_PEER,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
}

static struct addrinfo *resolve(const char *address) {
    const char *port = strrchr(address, ':') + 1;
    int brackets = address[0] == '[';
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)(port - 1 - address) - 2 * brackets,
             address + brackets);
    struct addrinfo *places;
    return getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) == 0
               ? places
               : NULL;
}

bool ld_monitor_start(struct ld_monitor *monitor, uv_loop_t *loop, const char *address,
                      struct ld_error *error) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->answered, &monotonic);
    pthread_mutex_init(&monitor->lock, NULL);
    monitor->question.data = monitor;
    if (uv_async_init(loop, &monitor->question, answer_question) != 0) {
        return ld_out_of_memory(error);
    }
    struct addrinfo *places = resolve(address);
    for (const struct addrinfo *place = places; place != NULL && monitor->daemon == NULL;
         place = place->ai_next) {
        monitor->daemon = start_daemon(monitor, place);
    }
    if (places != NULL) {
        freeaddrinfo(places);
    }
    if (monitor->daemon == NULL) {
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT,
            "cannot serve metrics on %s: it is in use, or is not an address of this machine",
            ld_quote(ld_bytes_of(address)).text);
    }
    monitor->port = MHD_get_daemon_info(monitor->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return true;
}

void ld_monitor_stop(struct ld_monitor *monitor) {
    if (monitor->daemon != NULL) {
        pthread_mutex_lock(&monitor->lock);
        monitor->closing = true;
        pthread_mutex_unlock(&monitor->lock);
        pthread_cond_broadcast(&monitor->answered);
        MHD_stop_daemon(monitor->daemon);
    }
}
