/* What the files that read Lark share. Failures go to the lexer, and leave harmless trees. */
#pragma once

#include "base/json.h"
#include "mask/grammar/regular.h"

/* A grammar with its own names and ignored text: the whole, or one in %lark { }. */
struct ld_lark_scope {
    uint32_t start;           /* its first rule */
    LD_ARRAY(uint32_t) rules; /* those that it defines in lower case */
    LD_ARRAY(const struct ld_expression *) ignored;
    bool ignores_first; /* before the first terminal too */
    bool ignores_once;  /* between two terminals */
};

struct ld_lark_reader {
    struct ld_lexer lexer; /* first */
    struct ld_lark_scope *scope;
    unsigned depth;
    unsigned open_groups; /* of this definition; inside one, a line break is a blank */
    bool in_terminal;
    bool awaits_delimiter; /* the last atom was a regex that ends in a lazy repeat */
};

/* ---- statements.c ---- */

/* Reads definitions up to the end of the text or a "}", and returns the rule named start. */
uint32_t ld_lark_read_grammar(struct ld_lark_reader *reader);

/* ---- expressions.c ---- */

/* Passes blanks and comments, and gives the next byte. */
int ld_lark_peek(struct ld_lark_reader *reader);
bool ld_lark_take(struct ld_lark_reader *reader, const char *text);
/* Fails, saying what stands there instead. */
void ld_lark_expected(struct ld_lark_reader *reader, const char *what);
/* It is empty if there is none. */
struct ld_bytes ld_lark_read_name(struct ld_lark_reader *reader);
bool ld_lark_is_terminal(struct ld_bytes name);

const struct ld_expression *ld_lark_read_choice(struct ld_lark_reader *reader);
/* The value of an attribute. */
const struct ld_expression *ld_lark_read_value(struct ld_lexer *lexer);

/* ---- literals.c. Each starts at the first byte of its literal. ---- */

/* A string, or a range of characters. */
ld_term ld_lark_read_string(struct ld_lark_reader *reader);
ld_term ld_lark_read_regex(struct ld_lark_reader *reader);
/* An object, or NULL. It lasts as long as the trees. */
const struct ld_json *ld_lark_read_object(struct ld_lark_reader *reader);
/* These take the object after %json and after %regex. */
uint32_t ld_lark_read_schema(struct ld_lark_reader *reader);
ld_term ld_lark_read_substrings(struct ld_lark_reader *reader);

/* ---- common.c ---- */

/* The pattern of a terminal of Lark's library "common", or NULL. */
const char *ld_lark_common_pattern(struct ld_bytes name);

/* ---- lower.c ---- */

/* Makes terminals of the lexemes in the scope's rules, once all are defined. */
void ld_lark_lower(struct ld_lark_reader *reader);
