/* Between gRPC's byte buffers and the service's messages. */
#pragma once

#include <grpc/grpc.h>
#include <protobuf-c/protobuf-c.h>

#include "service/batch/request.h"

/* Takes the buffer, whose bytes stay where they are. Returns NULL when memory runs out. */
struct ld_request *ld_request_from_buffer(grpc_byte_buffer *buffer);

grpc_byte_buffer *ld_buffer_from_message(const ProtobufCMessage *message);

static inline struct ld_bytes ld_slice_bytes(const grpc_slice *slice) {
    return (struct ld_bytes){GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}
