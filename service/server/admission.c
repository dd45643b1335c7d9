#include "service/server/admission.h"

#include "service/server/buffer.h"
#include "service/server/methods.h"

/* Probes must get through to a full service. They bring no token, so they are counted apart: a
 * stranger's must not keep a client out. Each client may watch the service's health as well. */
#define SPARE_CALLS_FOR_PROBES 64

static bool shows_token(struct ld_server *server, const grpc_metadata_array *metadata) {
    for (size_t i = 0; i < metadata->count; i++) {
        const grpc_metadata *entry = &metadata->metadata[i];
        if (ld_bytes_is(ld_slice_bytes(&entry->key), "authorization")) {
            return ld_bearer_tokens_accept(&server->tokens, ld_slice_bytes(&entry->value),
                                           uv_now(&server->loop));
        }
    }
    return false;
}

static size_t *count_of(struct ld_server *server, const struct ld_method *method) {
    return ld_method_is_probe(method) ? &server->probe_count : &server->admitted_count;
}

grpc_status_code ld_admit(struct ld_server *server, const struct ld_method *method,
                          const grpc_metadata_array *metadata, struct ld_error *error) {
    bool is_probe = ld_method_is_probe(method);
    if (server->settings->token_file != NULL && !is_probe && !shows_token(server, metadata)) {
        ld_error_set(error, LD_INVALID_ARGUMENT,
                     "the call needs the header \"authorization: Bearer TOKEN\", with a token that "
                     "the service knows");
        return GRPC_STATUS_UNAUTHENTICATED;
    }
    size_t limit = server->settings->max_streams + (is_probe ? SPARE_CALLS_FOR_PROBES : 0);
    size_t *count = count_of(server, method);
    if (*count >= limit) {
        ld_error_set(error, LD_EXHAUSTED, "the service has its limit of %zu open calls", limit);
        return GRPC_STATUS_RESOURCE_EXHAUSTED;
    }
    ++*count;
    return GRPC_STATUS_OK;
}

void ld_admission_release(struct ld_server *server, const struct ld_method *method) {
    --*count_of(server, method);
}
