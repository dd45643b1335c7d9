/* Turns the bytes of a message into protobuf-c's structs, without copying its logits. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"
#include "sequence/byte_slices.h"

/* A range of a message's bytes. */
struct ld_span {
    struct ld_slices slices;
    size_t offset;
    size_t size;
};

struct ld_unpacked {
    void *message;         /* in the arena; its `logits` field, if it has one, is left empty */
    struct ld_span logits; /* where that field's bytes lie */
    bool cut_short;        /* it has more fields than any valid request, and the rest are unread */
};

/* How many of a message's bytes ld_unpack copies and decodes. It stops at a malformed field. */
size_t ld_size_without_logits(const ProtobufCMessageDescriptor *type, struct ld_slices bytes);

bool ld_unpack(const ProtobufCMessageDescriptor *type, struct ld_slices bytes,
               struct ld_arena *arena, struct ld_unpacked *unpacked, struct ld_error *error);

/* Both fail with LD_UNSUPPORTED for a field that this version does not know, and take NULL. The
 * second also looks at enum values and strings, and into the messages inside. */
bool ld_check_own_fields(const void *message, struct ld_error *error);
bool ld_check_all_fields(const void *message, struct ld_error *error);

/* Fails if one of the message's own strings arrived with a NUL, or is not UTF-8. */
bool ld_check_strings(const void *message, struct ld_error *error);

static inline struct ld_bytes ld_bytes_from_wire(ProtobufCBinaryData data) {
    return (struct ld_bytes){data.data, data.len};
}

static inline ProtobufCBinaryData ld_bytes_to_wire(const uint8_t *data, size_t size) {
    return (ProtobufCBinaryData){size, (uint8_t *)data};
}
