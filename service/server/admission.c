#include "service/server/admission.h"

#include "service/process/heap.h"
#include "service/server/methods.h"

/* Probes must get through to a full service. They bring no token, so they are counted apart: a
 * stranger's must not keep a client out. Each client may watch the service's health as well. */
#define SPARE_CALLS_FOR_PROBES 64

/* A full heap must not make the files look empty. Their sizes are limited. */
static void read_credentials(struct ld_server *server, void (*read)(struct ld_access *access)) {
    ld_heap_set_ceiling(SIZE_MAX);
    read(&server->access);
    ld_heap_set_ceiling(server->settings->budget.heap);
}

static void poll_credentials(uv_timer_t *timer) {
    struct ld_server *server = timer->data;
    read_credentials(server, ld_access_poll);
    ld_calls_check_access(&server->calls);
}

bool ld_admission_start(struct ld_server *server, struct ld_error *error) {
    const char *tokens = server->settings->token_file;
    const char *authorities = server->settings->tls_files[LD_TLS_CLIENT_CA];
    if (tokens != NULL || authorities != NULL) {
        server->access_timer.data = server;
        uv_timer_init(&server->loop, &server->access_timer);
        uv_timer_start(&server->access_timer, poll_credentials, LD_ACCESS_POLL_MILLISECONDS,
                       LD_ACCESS_POLL_MILLISECONDS);
    }
    return ld_access_open(&server->access, tokens, authorities, error);
}

struct ld_caller ld_identify(struct ld_server *server, const struct ld_method *method,
                             grpc_call *call, const grpc_metadata_array *metadata) {
    read_credentials(server, ld_access_catch_up);
    return (struct ld_caller){
        .call = call, .metadata = metadata, .needs_token = !ld_method_is_probe(method)};
}

static size_t *count_of(struct ld_server *server, const struct ld_method *method) {
    return ld_method_is_probe(method) ? &server->probe_count : &server->admitted_count;
}

bool ld_admit(struct ld_server *server, const struct ld_method *method, struct ld_error *error) {
    bool is_probe = ld_method_is_probe(method);
    size_t limit = server->settings->max_streams + (is_probe ? SPARE_CALLS_FOR_PROBES : 0);
    size_t *count = count_of(server, method);
    if (*count >= limit) {
        return LD_FAIL(error, LD_EXHAUSTED, "the service has its limit of %zu open calls", limit);
    }
    ++*count;
    return true;
}

void ld_admission_release(struct ld_server *server, const struct ld_method *method) {
    --*count_of(server, method);
}
