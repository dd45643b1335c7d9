/* Allocates the parts of one reply, and remembers whether anything failed. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "logitd/v1/sampler.pb-c.h"

struct ld_encoder {
    struct ld_arena *arena;
    bool failed;
};

static inline void *ld_encoder_allocate(struct ld_encoder *encoder, size_t count,
                                        size_t item_size) {
    void *memory = ld_arena_allocate(encoder->arena, count, item_size);
    encoder->failed |= memory == NULL;
    return memory;
}

#define LD_ALLOCATE(encoder, pointer, count)                                                       \
    ((pointer) = ld_encoder_allocate(encoder, count, sizeof *(pointer)))

static inline void *ld_new_message(struct ld_encoder *encoder,
                                   const ProtobufCMessageDescriptor *type) {
    void *message = ld_encoder_allocate(encoder, 1, type->sizeof_message);
    if (message != NULL) {
        protobuf_c_message_init(type, message);
    }
    return message;
}

static inline Logitd__V1__Error *ld_encode_error(struct ld_encoder *encoder,
                                                 const struct ld_error *error) {
    Logitd__V1__Error *encoded = ld_new_message(encoder, &logitd__v1__error__descriptor);
    if (encoded != NULL) {
        encoded->code = (Logitd__V1__ErrorCode)error->code;
        encoded->message = (char *)error->message;
    }
    return encoded;
}
