/* How a tokenizer writes bytes as the names of its tokens, such as "Ġthe", "▁the" or "<0x0A>". */
#pragma once

#include "base/json.h"
#include "mask/vocabulary/vocabulary.h"

#define LD_MAX_SPELLING_RULES 32

enum ld_spelling_action {
    LD_SPELLING_REPLACE,       /* every `from` becomes `to` */
    LD_SPELLING_BYTE_LEVEL,    /* every character stands for one byte, as in GPT-2 */
    LD_SPELLING_BYTE_FALLBACK, /* a name like <0x0A> is that byte */
    LD_SPELLING_WORDS,         /* a name starts a word, unless it has the prefix `from` */
};

struct ld_spelling_rule {
    enum ld_spelling_action action;
    struct ld_bytes from;
    struct ld_bytes to;
};

/* The rules apply in order. With none, a name is its own piece. */
struct ld_spelling_rules {
    struct ld_spelling_rule rules[LD_MAX_SPELLING_RULES];
    size_t count;
    bool drops_first_space; /* from a whole text; the piece keeps it */
};

struct ld_piece_buffer {
    uint8_t data[2 * LD_MAX_PIECE_SIZE]; /* a byte-level name is up to twice its piece's size */
    size_t size;
};

static inline struct ld_bytes ld_piece_buffer_bytes(const struct ld_piece_buffer *buffer) {
    return (struct ld_bytes){buffer->data, buffer->size};
}

/* Reads the decoder of a tokenizer.json. The rules point into that tree. */
bool ld_spelling_read(struct ld_spelling_rules *spelling, const struct ld_json *tokenizer,
                      struct ld_error *error);

bool ld_spelling_has(const struct ld_spelling_rules *spelling, enum ld_spelling_action action);

/* Writes the bytes that a token of this name adds in the middle of a text. */
bool ld_spelling_decode(const struct ld_spelling_rules *spelling, struct ld_bytes name,
                        struct ld_piece_buffer *piece, struct ld_error *error);

/* Whether the name is like <0x0A>, and if so which byte it stands for. */
bool ld_spelling_names_byte(struct ld_bytes name, uint8_t *byte);
