#include "service/server/buffer.h"

static void release_buffer(void *buffer) {
    grpc_byte_buffer_destroy(buffer);
}

struct ld_request *ld_request_from_buffer(grpc_byte_buffer *buffer) {
    struct ld_request *request = ld_request_new();
    if (request == NULL) {
        grpc_byte_buffer_destroy(buffer);
        return NULL;
    }
    request->message_holder = (struct ld_holder){buffer, release_buffer};
    /* Compression is off, so the slices are the message itself. */
    const grpc_slice_buffer *slices = &buffer->data.raw.slice_buffer;
    struct ld_slices_part *parts =
        LD_ARENA_NEW(&request->arena, struct ld_slices_part, slices->count);
    if (parts == NULL) {
        ld_request_free(request);
        return NULL;
    }
    size_t end = 0;
    for (size_t i = 0; i < slices->count; i++) {
        end += GRPC_SLICE_LENGTH(slices->slices[i]);
        parts[i] = (struct ld_slices_part){GRPC_SLICE_START_PTR(slices->slices[i]), end};
    }
    request->message = (struct ld_slices){parts, slices->count};
    return request;
}

grpc_byte_buffer *ld_buffer_from_message(const ProtobufCMessage *message) {
    grpc_slice slice = grpc_slice_malloc(protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(slice));
    grpc_byte_buffer *buffer = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    return buffer;
}
