#include "service/server/methods.h"

#include "service/wire/unpack.h"

const struct ld_method *ld_method_find(struct ld_bytes path, struct ld_error *error) {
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

bool ld_method_is_probe(const struct ld_method *method) {
    const struct ld_method *probe = ld_health_methods;
    while (probe->path != NULL && probe != method) {
        probe++;
    }
    return probe == method;
}

void *ld_method_unpack(struct ld_call *call, struct ld_request *request,
                       const ProtobufCMessageDescriptor *type) {
    struct ld_unpacked unpacked;
    struct ld_error error;
    if (!ld_unpack(type, request->message, &request->arena, &unpacked, &error) ||
        !ld_check_strings(unpacked.message, &error)) {
        ld_call_fail(call, &error);
        return NULL;
    }
    return unpacked.message;
}
