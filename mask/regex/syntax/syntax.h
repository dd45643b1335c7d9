/* What the files that read a pattern share. */
#pragma once

#include "mask/regex/node.h"

enum ld_syntax_kind {
    LD_SYNTAX_CHARACTER, /* only until its sequence has been read */
    LD_SYNTAX_TERM,
    LD_SYNTAX_SEQUENCE,
    LD_SYNTAX_CHOICE,
    LD_SYNTAX_REPEAT,
    LD_SYNTAX_AHEAD,  /* whether its one part matches from here on */
    LD_SYNTAX_BEHIND, /* whether the character before is in `term` */
};

/* A part without assertions becomes a term as soon as it is read, so most trees are one node. */
struct ld_syntax {
    enum ld_syntax_kind kind;
    bool negated;
    union {
        uint32_t character;
        ld_term term;
    };
    uint32_t min;
    uint32_t max;
    uint32_t count;
    const struct ld_syntax *parts;
};

enum ld_syntax_flag {
    LD_FLAG_IGNORE_CASE = 1 << 0,
    LD_FLAG_MULTILINE = 1 << 1,
    LD_FLAG_DOT_ALL = 1 << 2,
    LD_FLAG_VERBOSE = 1 << 3,
    LD_FLAG_UNICODE = 1 << 4,
    LD_FLAG_ASCII = 1 << 5,
    LD_FLAG_UNGREEDY = 1 << 6, /* changes which match is found, and not whether one is */
};

#define LD_MAX_CONTEXTS 16

/* What assertions can tell of the character before a place. Context 0 is the start of the text, and
 * the others are sets that share out all characters. */
struct ld_contexts {
    ld_term sets[LD_MAX_CONTEXTS];
    size_t count;
};

struct ld_syntax_parser {
    struct ld_pool *pool;
    struct ld_bytes pattern;
    enum ld_regex_mode mode;
    struct ld_error *error;
    bool in_format;

    size_t at;
    unsigned flags;
    unsigned depth;
    struct ld_contexts contexts;
    struct ld_arena arena;             /* for the tree */
    LD_ARRAY(struct ld_syntax) parts;  /* of the sequences and choices that are open */
    LD_ARRAY(struct ld_range) members; /* of the class that is open */
    LD_ARRAY(uint8_t) text;            /* of one run of characters */
};

static inline struct ld_syntax ld_syntax_of(ld_term term) {
    return (struct ld_syntax){.kind = LD_SYNTAX_TERM, .term = term};
}

/* ---- parse.c ---- */

/* As ld_regex_parse, for a parser with its first group of members set and the rest zero. */
bool ld_syntax_parse(struct ld_syntax_parser *parser, ld_term *term);

/* Reads the rest of the group that starts there, past its ")", and then puts back the flags. */
bool ld_syntax_read_content(struct ld_syntax_parser *parser, size_t start, unsigned flags,
                            struct ld_syntax *content);

/* ---- weights.c ---- */

/* Starts after "(?&weighted{". */
bool ld_syntax_read_weighted(struct ld_syntax_parser *parser, size_t start, ld_term *term);

/* ---- cursor.c ---- */

#define LD_PATTERN_END (-1)

/* The byte that far ahead, or LD_PATTERN_END. */
static inline int ld_syntax_peek(const struct ld_syntax_parser *parser, size_t ahead) {
    size_t at = parser->at + ahead;
    return at < parser->pattern.size ? parser->pattern.data[at] : LD_PATTERN_END;
}

/* Moves past the text if it comes next. */
static inline bool ld_syntax_take(struct ld_syntax_parser *parser, const char *text) {
    size_t size = 0;
    for (; text[size] != '\0'; size++) {
        if (ld_syntax_peek(parser, size) != text[size]) {
            return false;
        }
    }
    parser->at += size;
    return true;
}

/* There must be one. */
uint32_t ld_syntax_take_character(struct ld_syntax_parser *parser);
/* Moves past up to `most` digits and returns how many. The value stops growing at UINT32_MAX. */
size_t ld_syntax_take_number(struct ld_syntax_parser *parser, unsigned base, size_t most,
                             uint32_t *value);
/* Moves past the next `end`, if there is one, and gives what came before it. */
bool ld_syntax_take_until(struct ld_syntax_parser *parser, char end, struct ld_bytes *text);

/* Each sets the error, with the place of `start` and the text read since. */
void ld_syntax_report(struct ld_syntax_parser *parser, size_t start, enum ld_code code,
                      const char *problem);

static inline bool ld_syntax_invalid(struct ld_syntax_parser *parser, size_t start,
                                     const char *problem) {
    ld_syntax_report(parser, start, LD_INVALID_ARGUMENT, problem);
    return false;
}

static inline bool ld_syntax_unsupported(struct ld_syntax_parser *parser, size_t start,
                                         const char *problem) {
    ld_syntax_report(parser, start, LD_UNSUPPORTED, problem);
    return false;
}

/* ---- tree.c. When these fail, so has the meter. ---- */

void ld_syntax_push(struct ld_syntax_parser *parser, struct ld_syntax part);
/* Each pops the parts above a mark. */
struct ld_syntax ld_syntax_sequence(struct ld_syntax_parser *parser, size_t mark);
struct ld_syntax ld_syntax_choice(struct ld_syntax_parser *parser, size_t mark);
struct ld_syntax ld_syntax_repeat(struct ld_syntax_parser *parser, struct ld_syntax part,
                                  uint32_t min, uint32_t max);
struct ld_syntax ld_syntax_ahead(struct ld_syntax_parser *parser, struct ld_syntax part,
                                 bool negated);
struct ld_syntax ld_syntax_behind(struct ld_syntax_parser *parser, ld_term set, bool negated);

/* ---- classes.c ---- */

/* Each starts at the backslash or bracket. An escape gives a character or a set. */
bool ld_syntax_read_escape(struct ld_syntax_parser *parser, struct ld_syntax *escape);
bool ld_syntax_read_class(struct ld_syntax_parser *parser, ld_term *set);

/* These follow the flags in force. */
ld_term ld_syntax_fold(struct ld_syntax_parser *parser, ld_term set);
ld_term ld_syntax_word_characters(struct ld_syntax_parser *parser);
ld_term ld_syntax_line_characters(struct ld_syntax_parser *parser);

/* ---- assertions.c ---- */

/* The texts that a tree matches from end to end. */
ld_term ld_syntax_resolve(struct ld_syntax_parser *parser, const struct ld_syntax *tree);
