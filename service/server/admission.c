#include "service/server/admission.h"

#include "service/process/heap.h"

/* Probes must get through to a full service. They bring no token, so they are counted apart: a
 * stranger's must not keep a client out. Each client may watch the service's health as well. */
#define SPARE_CALLS_FOR_PROBES 64

/* A full heap must not make the files look empty. Their sizes are limited. */
static void read_credentials(struct ld_server *server, void (*read)(struct ld_access *access)) {
    ld_heap_set_ceiling(SIZE_MAX);
    read(&server->access);
    ld_heap_set_ceiling(server->settings->budget.heap);
}

void ld_admission_poll(struct ld_server *server) {
    read_credentials(server, ld_access_poll);
}

struct ld_caller ld_identify(struct ld_server *server, const struct ld_method *method,
                             grpc_call *call, const grpc_metadata_array *metadata) {
    read_credentials(server, ld_access_catch_up);
    return (struct ld_caller){.call = call, .metadata = metadata, .needs_token = !method->is_probe};
}

static size_t *count_of(struct ld_server *server, const struct ld_method *method) {
    return method->is_probe ? &server->probe_count : &server->admitted_count;
}

bool ld_admit(struct ld_server *server, const struct ld_method *method, struct ld_error *error) {
    size_t limit = server->settings->max_streams + (method->is_probe ? SPARE_CALLS_FOR_PROBES : 0);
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
