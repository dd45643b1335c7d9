/* Cuts the text of a grammar into lexemes. A failure goes to the meter, and then the text ends. */
#pragma once

#include "mask/grammar/syntax.h"

enum ld_lexeme_kind {
    LD_LEXEME_END,
    LD_LEXEME_HEAD, /* a name and "::=" */
    LD_LEXEME_NAME,
    LD_LEXEME_TERMINAL,
    LD_LEXEME_REPEAT,
    LD_LEXEME_BAR,
    LD_LEXEME_OPEN,
    LD_LEXEME_OPEN_HINT, /* "(=" */
    LD_LEXEME_CLOSE,
};

struct ld_lexeme {
    enum ld_lexeme_kind kind;
    struct ld_bytes text; /* of a head, its name */
    ld_term term;
    struct ld_counts counts;
};

struct ld_lexer {
    struct ld_bytes text; /* valid UTF-8 */
    const uint8_t *at;
    struct ld_pool *pool;
    struct ld_lexeme lexeme; /* the one before `at` */
    LD_ARRAY(uint8_t) literal;
    LD_ARRAY(struct ld_range) ranges;
    const uint8_t *quoted_crlf; /* one that stands unescaped in a literal or class */
    bool lines_end_in_crlf;
};

/* Also reads the first lexeme. */
struct ld_lexer ld_lexer_start(struct ld_bytes text, struct ld_pool *pool);
void ld_lexer_advance(struct ld_lexer *lexer);
void ld_lexer_free(struct ld_lexer *lexer);

/* Fails the meter, unless it has failed, with the line and column of a place in the text. */
__attribute__((format(printf, 4, 5))) void ld_lexer_fail(struct ld_lexer *lexer,
                                                         const uint8_t *place, enum ld_code code,
                                                         const char *format, ...);

/* The byte that many places on, or -1 past the end. */
static inline int ld_lexer_peek(const struct ld_lexer *lexer, size_t ahead) {
    return (size_t)(lexer->text.data + lexer->text.size - lexer->at) > ahead ? lexer->at[ahead]
                                                                             : -1;
}

/* Steps over the string, if it comes next. */
bool ld_lexer_take(struct ld_lexer *lexer, const char *string);

/* These start at the opening quote or bracket. */
ld_term ld_lexer_read_literal(struct ld_lexer *lexer);
ld_term ld_lexer_read_class(struct ld_lexer *lexer);
