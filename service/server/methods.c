#include "service/server/methods.h"

#include "service/wire/unpack.h"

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
