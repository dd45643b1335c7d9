/* Reads a pattern's characters and numbers, and says where it went wrong. */
#include "base/utf8.h"
#include "mask/regex/syntax/syntax.h"

uint32_t ld_syntax_take_character(struct ld_syntax_parser *parser) {
    struct ld_utf8 next =
        ld_utf8_decode(parser->pattern.data + parser->at, parser->pattern.size - parser->at);
    parser->at += next.size;
    return next.character;
}

size_t ld_syntax_take_number(struct ld_syntax_parser *parser, unsigned base, size_t most,
                             uint32_t *value) {
    *value = 0;
    size_t count = 0;
    for (; count < most; count++, parser->at++) {
        int digit = ld_hex_value(ld_syntax_peek(parser, 0));
        if (digit < 0 || (unsigned)digit >= base) {
            break;
        }
        *value = (uint32_t)ld_lesser((uint64_t)*value * base + (unsigned)digit, UINT32_MAX);
    }
    return count;
}

bool ld_syntax_take_until(struct ld_syntax_parser *parser, char end, struct ld_bytes *text) {
    const uint8_t *start = parser->pattern.data + parser->at;
    const uint8_t *found = memchr(start, end, parser->pattern.size - parser->at);
    if (found == NULL) {
        return false;
    }
    *text = (struct ld_bytes){start, (size_t)(found - start)};
    parser->at += text->size + 1;
    return true;
}

void ld_syntax_report(struct ld_syntax_parser *parser, size_t start, enum ld_code code,
                      const char *problem) {
    struct ld_place place = ld_utf8_place(parser->pattern, start);
    struct ld_bytes read = {parser->pattern.data + start, parser->at - start};
    ld_error_set(parser->error, code, "line %u, column %u of the pattern, at %s: %s", place.line,
                 place.column, ld_quote(read).text, problem);
}
