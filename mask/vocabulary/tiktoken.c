/* Reads a tiktoken file: on each line, a piece in base64 and its id. */
#include <ctype.h>
#include <openssl/evp.h>

#include "base/utf8.h"
#include "mask/vocabulary/field.h"
#include "mask/vocabulary/reading.h"

enum {
    MAX_BASE64_SIZE = (LD_MAX_PIECE_SIZE + 2) / 3 * 4
};

static struct ld_bytes take(struct ld_bytes *text, size_t size) {
    struct ld_bytes front = {text->data, size};
    *text = (struct ld_bytes){text->data + size, text->size - size};
    return front;
}

static struct ld_bytes take_line(struct ld_bytes *text) {
    size_t size = 0;
    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r') {
        size++;
    }
    struct ld_bytes line = take(text, size);
    bool is_pair = text->size >= 2 && memcmp(text->data, "\r\n", 2) == 0;
    take(text, is_pair ? 2 : text->size > 0);
    return line;
}

static struct ld_bytes take_word(struct ld_bytes *line) {
    while (line->size > 0 && isspace(line->data[0])) {
        take(line, 1);
    }
    size_t size = 0;
    while (size < line->size && !isspace(line->data[size])) {
        size++;
    }
    return take(line, size);
}

/* OpenSSL counts padding as bytes and takes it anywhere, so the result is encoded again. */
static bool decode_base64(struct ld_bytes text, struct ld_piece_buffer *piece) {
    piece->size = 0;
    if (ld_bytes_is(text, "=")) { /* how Whisper writes its empty token */
        return true;
    }
    int size = EVP_DecodeBlock(piece->data, text.data, (int)text.size);
    if (size <= 0) {
        return false;
    }
    size -= (text.data[text.size - 1] == '=') + (text.data[text.size - 2] == '=');
    piece->size = (size_t)size;
    uint8_t again[MAX_BASE64_SIZE + 1];
    size_t again_size = (size_t)EVP_EncodeBlock(again, piece->data, size);
    return ld_bytes_equal(text, (struct ld_bytes){again, again_size});
}

static bool read_line(struct ld_tokenizer_reading *reading, struct ld_bytes line) {
    struct ld_bytes rest = line;
    struct ld_bytes base64 = take_word(&rest);
    struct ld_bytes digits = take_word(&rest);
    if (base64.size == 0) {
        return true;
    }
    if (base64.size > MAX_BASE64_SIZE && digits.size > 0) {
        return LD_FAIL(reading->error, LD_LIMIT_EXCEEDED, "the piece is over the limit of %d bytes",
                       LD_MAX_PIECE_SIZE);
    }
    struct ld_piece_buffer piece;
    if (digits.size == 0 || take_word(&rest).size > 0 || !decode_base64(base64, &piece)) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "expected a piece in base64, a space and an id, but found %s",
                       ld_quote(line).text);
    }
    uint32_t id;
    return ld_field_digits(digits, "the id", &id, reading->error) &&
           ld_listing_add(&reading->listing, id, ld_piece_buffer_bytes(&piece), LD_TOKEN_TEXT,
                          reading->error);
}

bool ld_read_tiktoken(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    reading->listing.omits_special_tokens = true;
    struct ld_bytes rest = ld_utf8_skip_mark(file);
    for (size_t number = 1; rest.size > 0; number++) {
        struct ld_bytes line = take_line(&rest);
        if (read_line(reading, line)) {
            continue;
        }
        bool is_unfinished = line.data + line.size == file.data + file.size;
        if (reading->listing.tokens.count == 0 && reading->error->code == LD_INVALID_ARGUMENT) {
            ld_error_prefix(reading->error,
                            "not a tokenizer.json, a SentencePiece model or a tiktoken file: "
                            "line %zu",
                            number);
        } else {
            ld_error_prefix(reading->error, "line %zu%s", number,
                            is_unfinished ? ", where the file may be cut short" : "");
        }
        return false;
    }
    return true;
}
