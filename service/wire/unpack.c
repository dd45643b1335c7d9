/* The top-level fields are scanned here. The logits stay where they arrived, and the other fields
 * are put side by side for protobuf-c. */
#include "service/wire/unpack.h"

#include "base/utf8.h"
#include "service/batch/request.h"

enum {
    MAX_FIELDS = LD_MAX_ROWS + 16,
    MAX_VARINT_SIZE = 10,
    LARGE_MESSAGE = 1 << 20,
    /* Empty messages unpack to many times their size, so the arena is capped. */
    BASE_MEMORY = 64 << 20,
    MEMORY_PER_BYTE = 8,
    NEVER_IN_UTF8 = 0xFF,
};

struct field {
    uint64_t tag;
    size_t value; /* the offset of the bytes after its tag, and after its length if it has one */
    size_t end;
};

static bool read_varint(struct ld_bytes bytes, size_t *offset, uint64_t *value) {
    *value = 0;
    for (unsigned i = 0; i < MAX_VARINT_SIZE && *offset < bytes.size; i++) {
        uint8_t byte = bytes.data[(*offset)++];
        *value |= (uint64_t)(byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static bool read_field(struct ld_slices slices, size_t start, struct field *field) {
    uint8_t scratch[2 * MAX_VARINT_SIZE];
    size_t left = ld_slices_size(slices) - start;
    struct ld_bytes head = {.size = left < sizeof scratch ? left : sizeof scratch};
    head.data = ld_slices_view(slices, start, head.size, scratch);
    size_t used = 0;
    uint64_t size = 0;
    if (!read_varint(head, &used, &field->tag)) {
        return false;
    }
    unsigned wire_type = field->tag % 8;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_64BIT || wire_type == PROTOBUF_C_WIRE_TYPE_32BIT) {
        size = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    } else if (wire_type > PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
               !read_varint(head, &used, &size)) {
        return false;
    }
    size = wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : size;
    field->value = start + used;
    field->end = field->value + size;
    return size <= left - used;
}

static bool malformed(const ProtobufCMessageDescriptor *type, struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "the message is not a valid %s", type->name);
}

/* UINT64_MAX, which no field can have, if the type has no logits. */
static uint64_t logits_tag(const ProtobufCMessageDescriptor *type) {
    const ProtobufCFieldDescriptor *logits =
        protobuf_c_message_descriptor_get_field_by_name(type, "logits");
    return logits == NULL ? UINT64_MAX : logits->id * 8 + PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

size_t ld_size_without_logits(const ProtobufCMessageDescriptor *type, struct ld_slices bytes) {
    uint64_t logits = logits_tag(type);
    size_t size = 0;
    struct field field = {0};
    for (size_t count = 0; field.end < ld_slices_size(bytes) && count < MAX_FIELDS; count++) {
        size_t start = field.end;
        if (!read_field(bytes, start, &field)) {
            break;
        }
        size += field.tag == logits ? 0 : field.end - start;
    }
    return size;
}

static bool split(const ProtobufCMessageDescriptor *type, struct ld_slices slices, ld_buffer *rest,
                  struct ld_unpacked *unpacked, struct ld_error *error) {
    uint64_t logits = logits_tag(type);
    /* Grown by doubling, a large copy would need up to twice its size. */
    if (ld_slices_size(slices) > LARGE_MESSAGE &&
        !LD_ARRAY_RESERVE(rest, ld_size_without_logits(type, slices))) {
        return ld_out_of_memory(error);
    }
    size_t offset = 0;
    for (size_t count = 0; offset < ld_slices_size(slices) && count < MAX_FIELDS; count++) {
        struct field field;
        if (!read_field(slices, offset, &field)) {
            return malformed(type, error);
        }
        size_t size = field.end - offset;
        if (field.tag == logits) {
            unpacked->logits = (struct ld_span){slices, field.value, field.end - field.value};
        } else if (LD_ARRAY_RESERVE(rest, size)) {
            ld_slices_copy(slices, offset, size, rest->items + rest->count);
            rest->count += size;
        } else {
            return ld_out_of_memory(error);
        }
        offset = field.end;
    }
    unpacked->cut_short = offset < ld_slices_size(slices);
    return true;
}

/* protobuf-c gives a string no length, so a zero byte would cut it short and make it another name.
 * Each becomes a byte that ld_check_strings refuses, which fails only the command that holds it. */
static bool mark_zero_bytes(const ProtobufCMessageDescriptor *type, uint8_t *bytes, size_t size) {
    struct ld_slices_part whole = {bytes, size};
    for (struct field field = {0}; field.end < size;) {
        if (!read_field((struct ld_slices){&whole, 1}, field.end, &field)) {
            return false;
        }
        const ProtobufCFieldDescriptor *known =
            field.tag % 8 == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
                ? protobuf_c_message_descriptor_get_field(type, (unsigned)(field.tag / 8))
                : NULL;
        if (known != NULL && known->type == PROTOBUF_C_TYPE_STRING) {
            for (size_t i = field.value; i < field.end; i++) {
                bytes[i] = bytes[i] == '\0' ? NEVER_IN_UTF8 : bytes[i];
            }
        } else if (known != NULL && known->type == PROTOBUF_C_TYPE_MESSAGE &&
                   !mark_zero_bytes(known->descriptor, bytes + field.value,
                                    field.end - field.value)) {
            return false;
        }
    }
    return true;
}

struct allocation {
    struct ld_arena *arena;
    bool refused;
};

static void *allocate(void *context, size_t size) {
    struct allocation *allocation = context;
    void *memory = ld_arena_allocate(allocation->arena, size, 1);
    allocation->refused |= memory == NULL;
    return memory;
}

static void leave_to_arena(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static void *unpack_rest(const ProtobufCMessageDescriptor *type, const ld_buffer *rest,
                         struct ld_arena *arena, struct ld_error *error) {
    struct allocation allocation = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &allocation};
    arena->limit = arena->size + BASE_MEMORY + MEMORY_PER_BYTE * rest->count;
    void *message = protobuf_c_message_unpack(type, &allocator, rest->count, rest->items);
    if (allocation.refused && arena->starved) {
        ld_out_of_memory(error);
        message = NULL;
    } else if (allocation.refused) {
        ld_error_set(error, LD_LIMIT_EXCEEDED,
                     "the message has so many parts that it unpacks to over %zu MiB; split it",
                     arena->limit >> 20);
        message = NULL;
    } else if (message == NULL) {
        malformed(type, error);
    }
    arena->limit = 0;
    return message;
}

bool ld_unpack(const ProtobufCMessageDescriptor *type, struct ld_slices bytes,
               struct ld_arena *arena, struct ld_unpacked *unpacked, struct ld_error *error) {
    *unpacked = (struct ld_unpacked){0};
    ld_buffer rest = {0};
    if (split(type, bytes, &rest, unpacked, error) &&
        (mark_zero_bytes(type, rest.items, rest.count) || malformed(type, error))) {
        unpacked->message = unpack_rest(type, &rest, arena, error);
    }
    free(rest.items);
    return unpacked->message != NULL;
}

bool ld_check_own_fields(const void *message, struct ld_error *error) {
    const ProtobufCMessage *base = message;
    return base == NULL || base->n_unknown_fields == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "%s has field %u, which this version of the service does not know",
                   base->descriptor->short_name, base->unknown_fields[0].tag);
}

/* The messages or strings that a field holds, if they are of that type. */
static size_t members_of(const char *message, const ProtobufCFieldDescriptor *field,
                         ProtobufCType type, const void *const **members) {
    const void *value = message + field->offset;
    const void *quantifier = message + field->quantifier_offset;
    *members = value;
    if (field->type != type) {
        return 0;
    }
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *members = *(const void *const *const *)value;
        return *(const size_t *)quantifier;
    }
    return !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) ||
           *(const uint32_t *)quantifier == field->id;
}

bool ld_check_strings(const void *message, struct ld_error *error) {
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    for (unsigned f = 0; f < type->n_fields; f++) {
        const void *const *strings;
        size_t count = members_of(message, &type->fields[f], PROTOBUF_C_TYPE_STRING, &strings);
        for (size_t i = 0; i < count; i++) {
            struct ld_bytes text = ld_bytes_of(strings[i] == NULL ? "" : strings[i]);
            size_t valid = ld_utf8_valid_prefix(text);
            if (valid < text.size) {
                return LD_FAIL(error, LD_INVALID_ARGUMENT,
                               "%s.%s has a NUL or invalid UTF-8 at byte %zu; it must be text",
                               type->short_name, type->fields[f].name, valid);
            }
        }
    }
    return true;
}

static bool check_enum(const char *message, const ProtobufCFieldDescriptor *field,
                       struct ld_error *error) {
    if (field->type != PROTOBUF_C_TYPE_ENUM || field->label == PROTOBUF_C_LABEL_REPEATED) {
        return true;
    }
    int value = *(const int *)(const void *)(message + field->offset);
    return protobuf_c_enum_descriptor_get_value(field->descriptor, value) != NULL ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "%s is %d, which this version of the service does not know", field->name, value);
}

/* No message of the protocol holds its own type, so the recursion is shallow. */
bool ld_check_all_fields(const void *message, struct ld_error *error) {
    if (message == NULL) {
        return true;
    }
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    for (unsigned f = 0; f < type->n_fields; f++) {
        if (!check_enum(message, &type->fields[f], error)) {
            return false;
        }
        const void *const *members;
        size_t count = members_of(message, &type->fields[f], PROTOBUF_C_TYPE_MESSAGE, &members);
        for (size_t i = 0; i < count; i++) {
            if (!ld_check_all_fields(members[i], error)) {
                return false;
            }
        }
    }
    return ld_check_own_fields(message, error) && ld_check_strings(message, error);
}
