/* Turns a token's name into its bytes, one rule at a time. */
#include "mask/vocabulary/spelling.h"

#include "base/utf8.h"

static bool append(struct ld_piece_buffer *buffer, const void *bytes, size_t size) {
    if (size > sizeof buffer->data - buffer->size) {
        return false;
    }
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

static bool replace(struct ld_bytes text, struct ld_bytes from, struct ld_bytes to,
                    struct ld_piece_buffer *result) {
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *rest = text.data;;) {
        const uint8_t *found = memmem(rest, (size_t)(end - rest), from.data, from.size);
        if (found == NULL) {
            return append(result, rest, (size_t)(end - rest));
        }
        if (!append(result, rest, (size_t)(found - rest)) || !append(result, to.data, to.size)) {
            return false;
        }
        rest = found + from.size;
    }
}

/* Visible Latin-1 characters stand for themselves, and the other 68 bytes take the characters from
 * U+0100 on, in order. Returns -1 for a character outside that alphabet. */
static int byte_of_character(uint32_t character) {
    if (character < 0x100) {
        bool visible = (character > ' ' && character < 0x7F) || character > 0xA0;
        return visible && character != 0xAD ? (int)character : -1;
    }
    int rank = (int)character - 0x100;
    return rank <= ' ' ? rank : rank < 67 ? 0x7F + (rank - ' ' - 1) : rank == 67 ? 0xAD : -1;
}

/* A name with any character outside the alphabet is plain text, as it is to Hugging Face. */
static bool unmap_bytes(struct ld_bytes text, struct ld_piece_buffer *result) {
    for (size_t offset = 0; offset < text.size;) {
        struct ld_utf8 next = ld_utf8_decode(text.data + offset, text.size - offset);
        int byte = next.status == LD_UTF8_WHOLE ? byte_of_character(next.character) : -1;
        if (byte < 0) {
            result->size = 0;
            return append(result, text.data, text.size);
        }
        result->data[result->size++] = (uint8_t)byte;
        offset += next.size;
    }
    return true;
}

static bool space_word(struct ld_bytes text, struct ld_bytes prefix,
                       struct ld_piece_buffer *result) {
    if (prefix.data != NULL && text.size >= prefix.size &&
        memcmp(text.data, prefix.data, prefix.size) == 0) {
        return append(result, text.data + prefix.size, text.size - prefix.size);
    }
    return append(result, " ", 1) && append(result, text.data, text.size);
}

bool ld_spelling_names_byte(struct ld_bytes name, uint8_t *byte) {
    const uint8_t *text = name.data;
    if (name.size != strlen("<0x00>") || memcmp(text, "<0x", 3) != 0 || ld_hex_value(text[3]) < 0 ||
        ld_hex_value(text[4]) < 0 || text[5] != '>') {
        return false;
    }
    *byte = (uint8_t)(ld_hex_value(text[3]) * 16 + ld_hex_value(text[4]));
    return true;
}

static bool apply(const struct ld_spelling_rule *rule, struct ld_piece_buffer *piece) {
    uint8_t copy[sizeof piece->data];
    struct ld_bytes text = {memcpy(copy, piece->data, piece->size), piece->size};
    uint8_t byte;
    piece->size = 0;
    switch (rule->action) {
    case LD_SPELLING_REPLACE:
        return replace(text, rule->from, rule->to, piece);
    case LD_SPELLING_BYTE_LEVEL:
        return unmap_bytes(text, piece);
    case LD_SPELLING_WORDS:
        return space_word(text, rule->from, piece);
    case LD_SPELLING_BYTE_FALLBACK:
        break;
    }
    return ld_spelling_names_byte(text, &byte) ? append(piece, &byte, 1)
                                               : append(piece, text.data, text.size);
}

bool ld_spelling_has(const struct ld_spelling_rules *spelling, enum ld_spelling_action action) {
    for (size_t i = 0; i < spelling->count; i++) {
        if (spelling->rules[i].action == action) {
            return true;
        }
    }
    return false;
}

bool ld_spelling_decode(const struct ld_spelling_rules *spelling, struct ld_bytes name,
                        struct ld_piece_buffer *piece, struct ld_error *error) {
    piece->size = 0;
    bool fits = append(piece, name.data, name.size);
    for (size_t i = 0; fits && i < spelling->count; i++) {
        fits = apply(&spelling->rules[i], piece);
    }
    return fits || LD_FAIL(error, LD_LIMIT_EXCEEDED, "the token %s is over the limit of %d bytes",
                           ld_quote(name).text, LD_MAX_PIECE_SIZE);
}
