/* Reads the text of a grammar. GBNF is cut into lexemes; Lark shares the cursor, the names, and the
 * notations for tokens and attributes. A failure goes to the meter, and then the text ends. */
#pragma once

#include "mask/grammar/syntax.h"

enum ld_lexeme_kind {
    LD_LEXEME_END,
    LD_LEXEME_HEAD, /* a name, any attributes and "::=" */
    LD_LEXEME_NAME,
    LD_LEXEME_ATOM, /* a terminal or a macro */
    LD_LEXEME_REPEAT,
    LD_LEXEME_BAR,
    LD_LEXEME_OPEN,
    LD_LEXEME_OPEN_HINT, /* "(=" */
    LD_LEXEME_CLOSE,
};

struct ld_lexeme {
    enum ld_lexeme_kind kind;
    struct ld_bytes text; /* of a head, its name */
    const struct ld_expression *atom;
    struct ld_attributes attributes;
    struct ld_counts counts;
};

struct ld_lexer {
    struct ld_bytes text; /* valid UTF-8 */
    const uint8_t *at;
    struct ld_grammar *grammar;
    struct ld_pool *pool;
    struct ld_table rules_by_name;
    struct ld_lexeme lexeme; /* the one before `at` */
    LD_ARRAY(uint8_t) literal;
    LD_ARRAY(struct ld_range) ranges;
    const uint8_t *quoted_crlf; /* one that stands unescaped in a literal or class */
    bool lines_end_in_crlf;
};

struct ld_lexer ld_lexer_start(struct ld_bytes text, struct ld_grammar *grammar);
void ld_lexer_advance(struct ld_lexer *lexer);
void ld_lexer_free(struct ld_lexer *lexer);

/* Fails the meter, unless it has failed, with the line and column of a place in the text. */
__attribute__((format(printf, 4, 5))) void ld_lexer_fail(struct ld_lexer *lexer,
                                                         const uint8_t *place, enum ld_code code,
                                                         const char *format, ...);

/* If the meter has failed, puts the line and column of the place before its message. */
void ld_lexer_locate_failure(struct ld_lexer *lexer, const uint8_t *place);

/* The byte that many places on, or -1 past the end. */
static inline int ld_lexer_peek(const struct ld_lexer *lexer, size_t ahead) {
    return (size_t)(lexer->text.data + lexer->text.size - lexer->at) > ahead ? lexer->at[ahead]
                                                                             : -1;
}

/* Steps over the string, if it comes next. */
bool ld_lexer_take(struct ld_lexer *lexer, const char *string);

/* The first keeps to its line, and the second also passes line breaks and comments. */
void ld_lexer_skip_blanks(struct ld_lexer *lexer);
void ld_lexer_skip_space(struct ld_lexer *lexer);

/* Letters, digits, "_" and "-"; a name may also have dots inside. Either may be empty. */
struct ld_bytes ld_lexer_read_word(struct ld_lexer *lexer);
struct ld_bytes ld_lexer_read_name(struct ld_lexer *lexer);
/* Leaves `count` as it is, and is false, when there are no digits. */
bool ld_lexer_read_count(struct ld_lexer *lexer, uint32_t *count);

/* The character that an escape gives in so many digits, which come next. */
uint32_t ld_lexer_read_hex(struct ld_lexer *lexer, const uint8_t *escape, int digits);

/* The rule with the name, which is added if it is new. */
uint32_t ld_lexer_rule(struct ld_lexer *lexer, struct ld_bytes name);
/* Fails if a rule from `first` on is not defined. */
void ld_lexer_check_defined(struct ld_lexer *lexer, uint32_t first);
/* Fails if that is deeper than LD_GRAMMAR_MAX_DEPTH. */
void ld_lexer_check_depth(struct ld_lexer *lexer, unsigned depth, const uint8_t *place);

/* The term of a pattern that stands at the place. */
ld_term ld_lexer_regex(struct ld_lexer *lexer, const uint8_t *place, struct ld_bytes pattern,
                       struct ld_bytes flags);
/* One token among the ids, or any other. */
const struct ld_expression *ld_lexer_tokens(struct ld_lexer *lexer, const uint8_t *place,
                                            const ld_range_array *ids, bool is_complement);

typedef const struct ld_expression *ld_value_reader(struct ld_lexer *lexer);

/* These start at the opening quote, bracket, brace or parenthesis. A string lasts until the next.
 * A macro is NULL, with nothing read, if there is none of that name. */
struct ld_bytes ld_lexer_read_string(struct ld_lexer *lexer);
ld_term ld_lexer_read_class(struct ld_lexer *lexer);
struct ld_counts ld_lexer_read_counts(struct ld_lexer *lexer);
const struct ld_expression *ld_lexer_read_tokens(struct ld_lexer *lexer, bool is_complement);
struct ld_attributes ld_lexer_read_attributes(struct ld_lexer *lexer, ld_value_reader *read_value);
const struct ld_expression *ld_lexer_read_macro(struct ld_lexer *lexer, struct ld_bytes name);
