/* Reads a SentencePiece model: a protocol buffer that lists the pieces in the order of their ids,
 * and then how they were trained. */
#include "base/utf8.h"
#include "mask/vocabulary/reading.h"

/* Field numbers and values from sentencepiece_model.proto. */
enum {
    MODEL_PIECE = 1,
    MODEL_TRAINER = 2,
    MODEL_NORMALIZER = 3,
    MODEL_DENORMALIZER = 5,
    PIECE_NAME = 1,
    PIECE_TYPE = 3,
    TRAINER_END_PIECE = 47,
    NORMALIZER_RULES = 2,
    NORMALIZER_ADDS_SPACE = 3,
    NORMALIZER_TRIMS_SPACES = 4,
};

enum piece_type {
    NORMAL = 1,
    UNKNOWN,
    CONTROL,
    USER_DEFINED,
    UNUSED,
    BYTE,
};

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

struct protobuf_field {
    uint64_t number;
    uint64_t value;        /* of a varint */
    struct ld_bytes bytes; /* of any other type */
};

static bool take_varint(struct ld_bytes *message, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && message->size > 0; shift += 7) {
        uint8_t byte = *message->data++;
        message->size--;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static bool take_field(struct ld_bytes *message, struct protobuf_field *field) {
    uint64_t tag;
    if (!take_varint(message, &tag) || tag >> 3 == 0) {
        return false;
    }
    *field = (struct protobuf_field){.number = tag >> 3, .bytes = {message->data, 0}};
    uint64_t type = tag & 7;
    if (type == WIRE_VARINT) {
        return take_varint(message, &field->value);
    }
    uint64_t size = type == WIRE_FIXED64 ? 8 : type == WIRE_FIXED32 ? 4 : UINT64_MAX;
    if ((type == WIRE_BYTES && !take_varint(message, &size)) || size > message->size) {
        return false;
    }
    field->bytes = (struct ld_bytes){message->data, size};
    *message = (struct ld_bytes){message->data + size, message->size - size};
    return true;
}

/* Sets `found` to the last field with its number, and leaves it as it is when there is none. */
static bool find_field(struct ld_tokenizer_reading *reading, struct ld_bytes message,
                       struct protobuf_field *found) {
    while (message.size > 0) {
        struct protobuf_field field;
        if (!take_field(&message, &field)) {
            return LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "a field is damaged");
        }
        if (field.number == found->number) {
            *found = field;
        }
    }
    return true;
}

static bool read_piece(struct ld_tokenizer_reading *reading, struct ld_bytes message) {
    struct protobuf_field name = {.number = PIECE_NAME};
    struct protobuf_field type = {.number = PIECE_TYPE, .value = NORMAL};
    if (!find_field(reading, message, &name) || !find_field(reading, message, &type)) {
        return false;
    }
    struct ld_piece_listing *listing = &reading->listing;
    size_t id = listing->tokens.count;
    if (name.bytes.size == 0 || ld_utf8_valid_prefix(name.bytes) != name.bytes.size) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "piece %zu must be UTF-8 and not empty, but is %s", id,
                       ld_quote(name.bytes).text);
    }
    if (type.value == UNKNOWN) {
        reading->unknown_id = (uint32_t)id;
    }
    if (type.value == UNKNOWN || type.value == CONTROL || type.value == UNUSED) {
        return ld_listing_add(listing, id, name.bytes, LD_TOKEN_SPECIAL, reading->error);
    }
    struct ld_piece_buffer piece;
    if (type.value == BYTE && ld_spelling_names_byte(name.bytes, piece.data)) {
        piece.size = 1;
    } else if (type.value != NORMAL && type.value != USER_DEFINED) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "the piece %s cannot have type %llu",
                       ld_quote(name.bytes).text, (unsigned long long)type.value);
    } else if (!ld_spelling_decode(&reading->spelling, name.bytes, &piece, reading->error)) {
        return false;
    }
    return ld_listing_add(listing, id, ld_piece_buffer_bytes(&piece), LD_TOKEN_TEXT,
                          reading->error);
}

static bool read_trainer(struct ld_tokenizer_reading *reading, struct ld_bytes trainer) {
    struct protobuf_field end = {.number = TRAINER_END_PIECE, .bytes = ld_bytes_of("</s>")};
    uint32_t id;
    return find_field(reading, trainer, &end) &&
           (!ld_listing_find(&reading->listing, end.bytes, LD_TOKEN_SPECIAL, &id) ||
            ld_listing_mark_end(&reading->listing, id, reading->error));
}

/* Its decoder drops the space if either of these is on, as both are by default. */
static bool read_normalizer(struct ld_tokenizer_reading *reading, struct ld_bytes normalizer) {
    struct protobuf_field adds = {.number = NORMALIZER_ADDS_SPACE, .value = true};
    struct protobuf_field trims = {.number = NORMALIZER_TRIMS_SPACES, .value = true};
    bool read = find_field(reading, normalizer, &adds) && find_field(reading, normalizer, &trims);
    reading->listing.drops_first_space = adds.value != 0 || trims.value != 0;
    return read;
}

static bool check_denormalizer(struct ld_tokenizer_reading *reading, struct ld_bytes denormalizer) {
    struct protobuf_field rules = {.number = NORMALIZER_RULES};
    return find_field(reading, denormalizer, &rules) &&
           (rules.bytes.size == 0 ||
            LD_FAIL(
                reading->error, LD_UNSUPPORTED,
                "it has denormalization rules, so its tokens have no exact bytes of their own"));
}

static bool read_model(struct ld_tokenizer_reading *reading, struct ld_bytes *rest) {
    struct ld_bytes trainer = {0};
    struct ld_bytes normalizer = {0};
    while (rest->size > 0) {
        struct protobuf_field field;
        if (!take_field(rest, &field)) {
            return LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "the file is cut short or damaged");
        }
        if ((field.number == MODEL_PIECE && !read_piece(reading, field.bytes)) ||
            (field.number == MODEL_DENORMALIZER && !check_denormalizer(reading, field.bytes))) {
            return false;
        }
        trainer = field.number == MODEL_TRAINER ? field.bytes : trainer;
        normalizer = field.number == MODEL_NORMALIZER ? field.bytes : normalizer;
    }
    if (trainer.data == NULL) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "the file is cut short: no trainer_spec follows its pieces");
    }
    return read_trainer(reading, trainer) && read_normalizer(reading, normalizer);
}

bool ld_read_sentencepiece(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    reading->spelling = (struct ld_spelling_rules){
        .rules = {{LD_SPELLING_REPLACE, ld_bytes_of("▁"), ld_bytes_of(" ")}},
        .count = 1,
    };
    reading->is_sentencepiece = true;
    reading->unknown_id = UINT32_MAX;
    struct ld_bytes rest = file;
    if (!read_model(reading, &rest)) {
        ld_error_prefix(reading->error, "SentencePiece model, byte %zu", file.size - rest.size);
        return false;
    }
    return true;
}
