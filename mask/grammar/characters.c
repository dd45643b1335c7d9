/* Reads literals and character classes, which have the same escapes. */
#include <ctype.h>

#include "base/utf8.h"
#include "mask/grammar/lexer.h"

static uint32_t read_plain(struct ld_lexer *lexer) {
    if (lexer->at[0] == '\r' && ld_lexer_peek(lexer, 1) == '\n' && lexer->quoted_crlf == NULL) {
        lexer->quoted_crlf = lexer->at;
    }
    size_t left = (size_t)(lexer->text.data + lexer->text.size - lexer->at);
    struct ld_utf8 next = ld_utf8_decode(lexer->at, left);
    lexer->at += next.size;
    return next.character;
}

uint32_t ld_lexer_read_hex(struct ld_lexer *lexer, const uint8_t *escape, int digits) {
    uint32_t character = 0;
    for (int i = 0; i < digits; i++, lexer->at++) {
        int digit = ld_hex_value(ld_lexer_peek(lexer, 0));
        if (digit < 0) {
            ld_lexer_fail(lexer, escape, LD_INVALID_ARGUMENT, "\\%c needs %d hexadecimal digits",
                          escape[1], digits);
            return 0;
        }
        character = character * 16 + (uint32_t)digit;
    }
    if (character > LD_MAX_CHARACTER) {
        ld_lexer_fail(lexer, escape, LD_INVALID_ARGUMENT, "the last character is \\U0010FFFF");
        return 0;
    }
    return character;
}

/* There is at least one more byte. */
static uint32_t read_character(struct ld_lexer *lexer) {
    static const char names[] = "nrtabfve0";
    static const char named[] = "\n\r\t\a\b\f\v\x1B";
    const uint8_t *escape = lexer->at;
    if (ld_lexer_peek(lexer, 1) < 0 || !ld_lexer_take(lexer, "\\")) {
        return read_plain(lexer);
    }
    uint32_t letter = read_plain(lexer);
    if (letter == 'x' || letter == 'u' || letter == 'U') {
        return ld_lexer_read_hex(lexer, escape, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    }
    const char *name = letter > 0 && letter < 0x80 ? strchr(names, (int)letter) : NULL;
    if (name != NULL) {
        return (uint8_t)named[name - names];
    }
    if (letter >= 0x80 || (letter != ' ' && !ispunct((int)letter))) {
        ld_lexer_fail(
            lexer, escape, LD_INVALID_ARGUMENT,
            "a backslash before %s is no escape; write \\\\ for a backslash, and a class "
            "in full, such as [0-9] for \\d",
            ld_quote((struct ld_bytes){escape + 1, (size_t)(lexer->at - escape - 1)}).text);
    }
    return letter;
}

/* Steps over the closing byte, or fails at the end of the text. */
static bool is_closed(struct ld_lexer *lexer, const uint8_t *opening) {
    char closing[] = {(char)(*opening == '[' ? ']' : *opening), '\0'};
    if (ld_lexer_peek(lexer, 0) < 0) {
        ld_lexer_fail(lexer, opening, LD_INVALID_ARGUMENT, "this %s has no closing %s",
                      *opening == '[' ? "class" : "literal", closing);
    }
    return !ld_meter_ok(lexer->pool->meter) || ld_lexer_take(lexer, closing);
}

struct ld_bytes ld_lexer_read_string(struct ld_lexer *lexer) {
    lexer->literal.count = 0;
    for (const uint8_t *quote = lexer->at++; !is_closed(lexer, quote);) {
        const uint8_t *place = lexer->at;
        uint32_t character = read_character(lexer);
        if (character >= 0xD800 && character <= 0xDFFF) {
            ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                          "a surrogate is no character; write one past \\uFFFF as \\UXXXXXXXX");
        }
        uint8_t bytes[4];
        size_t size = ld_utf8_encode(character, bytes);
        ld_meter_allocated(lexer->pool->meter, LD_ARRAY_APPEND(&lexer->literal, bytes, size));
    }
    return (struct ld_bytes){lexer->literal.items, lexer->literal.count};
}

ld_term ld_lexer_read_class(struct ld_lexer *lexer) {
    const uint8_t *bracket = lexer->at++;
    bool negated = ld_lexer_take(lexer, "^");
    lexer->ranges.count = 0;
    while (!is_closed(lexer, bracket)) {
        const uint8_t *place = lexer->at;
        uint32_t first = read_character(lexer);
        int after_dash = ld_lexer_peek(lexer, 1);
        bool is_range = after_dash >= 0 && after_dash != ']' && ld_lexer_take(lexer, "-");
        struct ld_range range = {first, is_range ? read_character(lexer) : first};
        if (range.first > range.last) {
            ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                          "the range %s runs backwards; write \\- for a hyphen",
                          ld_quote((struct ld_bytes){place, (size_t)(lexer->at - place)}).text);
        } else if (ld_meter_work(lexer->pool->meter, 1)) {
            ld_meter_allocated(lexer->pool->meter, LD_ARRAY_PUSH(&lexer->ranges, range));
        }
    }
    ld_term set = ld_term_set(lexer->pool, lexer->ranges.items, lexer->ranges.count);
    return negated ? ld_set_complement(lexer->pool, set) : set;
}
