/* Reads a rule's attributes, such as [stop="\n", max_tokens=20], which both notations have. */
#include "mask/grammar/lexer.h"

struct attribute_reader {
    struct ld_lexer *lexer;
    ld_value_reader *read_value;
    struct ld_attributes attributes;
};

static void read_suffix(struct attribute_reader *reader, const uint8_t *place) {
    if (reader->attributes.suffix != NULL) {
        ld_lexer_fail(reader->lexer, place, LD_INVALID_ARGUMENT,
                      "a rule has one stop or suffix; write a regex for several");
    }
    reader->attributes.suffix = reader->read_value(reader->lexer);
    reader->attributes.is_lazy |= reader->attributes.suffix != &ld_empty_text;
}

static uint32_t read_number(struct ld_lexer *lexer, uint32_t least) {
    const uint8_t *place = lexer->at;
    uint32_t number = 0;
    if (!ld_lexer_read_count(lexer, &number) || number < least) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "expected a whole number from %u on",
                      least);
    }
    return number;
}

/* A capture names a part of the text for the caller's own use, and changes no mask. */
static void read_attribute(struct attribute_reader *reader) {
    struct ld_lexer *lexer = reader->lexer;
    struct ld_bytes key = ld_lexer_read_word(lexer);
    ld_lexer_skip_blanks(lexer);
    bool has_value = ld_lexer_take(lexer, "=");
    ld_lexer_skip_blanks(lexer);
    if (!has_value && (ld_bytes_is(key, "lazy") || ld_bytes_is(key, "capture"))) {
        reader->attributes.is_lazy |= ld_bytes_is(key, "lazy");
    } else if (has_value && (ld_bytes_is(key, "stop") || ld_bytes_is(key, "suffix"))) {
        read_suffix(reader, key.data);
    } else if (has_value && ld_bytes_is(key, "max_tokens")) {
        reader->attributes.max_tokens = read_number(lexer, 1);
    } else if (has_value && ld_bytes_is(key, "max_chars")) {
        reader->attributes.has_max_chars = true;
        reader->attributes.max_chars = read_number(lexer, 0);
    } else if (has_value && (ld_bytes_is(key, "capture") || ld_bytes_is(key, "stop_capture"))) {
        reader->read_value(lexer);
    } else if (has_value && key.size > strlen("capture_hidden_") &&
               memcmp(key.data, "capture_hidden_", strlen("capture_hidden_")) == 0) {
        read_number(lexer, 0);
    } else if (ld_bytes_is(key, "temperature")) {
        ld_lexer_fail(lexer, key.data, LD_UNSUPPORTED,
                      "the attribute temperature is not supported; set it for the sequence");
    } else {
        ld_lexer_fail(lexer, key.data, LD_INVALID_ARGUMENT,
                      "%s is no attribute as written; there are lazy, stop=, suffix=, max_tokens=, "
                      "max_chars=, capture and stop_capture=",
                      ld_quote(key).text);
    }
}

struct ld_attributes ld_lexer_read_attributes(struct ld_lexer *lexer, ld_value_reader *read_value) {
    struct attribute_reader reader = {lexer, read_value, {0}};
    const uint8_t *bracket = lexer->at++;
    do {
        ld_lexer_skip_blanks(lexer);
        if (ld_lexer_peek(lexer, 0) != ']') {
            read_attribute(&reader);
            ld_lexer_skip_blanks(lexer);
        }
    } while (ld_lexer_take(lexer, ","));
    if (!ld_lexer_take(lexer, "]")) {
        ld_lexer_fail(lexer, bracket, LD_INVALID_ARGUMENT,
                      "these attributes have no closing ], or no comma between them");
    }
    return reader.attributes;
}
