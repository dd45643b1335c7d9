/* Strict UTF-8, a character at a time, for text that arrives cut at any byte. */
#pragma once

#include "base/bytes.h"

#define LD_MAX_CHARACTER 0x10FFFF

enum ld_utf8_status {
    LD_UTF8_WHOLE,
    LD_UTF8_PARTIAL, /* the bytes ran out inside a character that more bytes could complete */
    LD_UTF8_INVALID,
};

struct ld_utf8 {
    enum ld_utf8_status status;
    uint32_t character; /* set when whole */
    uint32_t size;      /* at least 1; when invalid, the bytes that one U+FFFD stands for */
};

/* Reads the first character of `size` bytes, at least one. */
struct ld_utf8 ld_utf8_decode(const uint8_t *bytes, size_t size);

static inline size_t ld_utf8_size(uint32_t character) {
    return 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

/* Writes a Unicode scalar value and returns its size. */
size_t ld_utf8_encode(uint32_t character, uint8_t bytes[4]);

/* The size of the longest prefix made of whole characters. */
size_t ld_utf8_valid_prefix(struct ld_bytes text);

/* How many characters start in the text. */
static inline size_t ld_utf8_length(struct ld_bytes text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        length += (text.data[i] & 0xC0) != 0x80;
    }
    return length;
}

/* The text without its leading byte order mark, if it has one. */
struct ld_bytes ld_utf8_skip_mark(struct ld_bytes text);

/* Both count from 1; columns are characters. */
struct ld_place {
    unsigned line;
    unsigned column;
};

struct ld_place ld_utf8_place(struct ld_bytes text, size_t offset);

/* The spaces and line breaks outside ASCII: the first and last of each range, ascending. */
#define LD_WIDE_SPACE_RANGES 9
extern const uint32_t ld_wide_spaces[LD_WIDE_SPACE_RANGES][2];

/* How many of those lie from `first` to `last`. */
uint32_t ld_count_wide_spaces(uint32_t first, uint32_t last);
