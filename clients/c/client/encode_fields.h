/* Pieces of protobuf-c messages, in an arena. They borrow what they are given. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "logitd/v1/constraint.pb-c.h"

/* A message with its defaults, or NULL. */
#define NEW(arena, Type, type)                                                                     \
    ((Logitd__V1__##Type *)new_message(arena, &logitd__v1__##type##__descriptor))

static inline void *new_message(struct ld_arena *arena, const ProtobufCMessageDescriptor *type) {
    void *message = ld_arena_allocate(arena, 1, type->sizeof_message);
    if (message != NULL) {
        protobuf_c_message_init(type, message);
    }
    return message;
}

static inline ProtobufCBinaryData encode_bytes(struct ld_bytes bytes) {
    return (ProtobufCBinaryData){bytes.size,
                                 bytes.size == 0 ? (uint8_t *)"" : (uint8_t *)bytes.data};
}

static inline bool encode_strings(const struct ld_bytes *strings, size_t count,
                                  ProtobufCBinaryData **items, size_t *item_count,
                                  struct ld_arena *arena) {
    *items = LD_ARENA_NEW(arena, ProtobufCBinaryData, count);
    *item_count = count;
    for (size_t i = 0; *items != NULL && i < count; i++) {
        (*items)[i] = encode_bytes(strings[i]);
    }
    return *items != NULL;
}
