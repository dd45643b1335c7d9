/* Recursive descent over the right side of a definition:
 *
 *     choice   ::= both ("->" name)? ("|" both ("->" name)?)*
 *     both     ::= sequence ("&" sequence)*
 *     sequence ::= ("~"? atom repeat*)*
 *     atom     ::= "(" choice ")" | "[" choice "]" | name | literal | token | directive */
#include <ctype.h>

#include "base/utf8.h"
#include "mask/lark/reader.h"

static void skip_blanks(struct ld_lexer *lexer, bool and_line_breaks) {
    for (;;) {
        int byte = ld_lexer_peek(lexer, 0);
        if (byte == '#' || (byte == '/' && ld_lexer_peek(lexer, 1) == '/')) {
            while (ld_lexer_peek(lexer, 0) >= 0 && !ld_byte_is_among(*lexer->at, "\r\n")) {
                lexer->at++;
            }
        } else if (ld_byte_is_among(byte, and_line_breaks ? " \t\r\n" : " \t")) {
            lexer->at++;
        } else if (!ld_lexer_take(lexer, "\\\n") && !ld_lexer_take(lexer, "\\\r\n")) {
            return;
        }
    }
}

int ld_lark_peek(struct ld_lark_reader *reader) {
    skip_blanks(&reader->lexer, reader->open_groups > 0);
    return ld_meter_ok(reader->lexer.pool->meter) ? ld_lexer_peek(&reader->lexer, 0) : -1;
}

bool ld_lark_take(struct ld_lark_reader *reader, const char *text) {
    return ld_lark_peek(reader) == text[0] && ld_lexer_take(&reader->lexer, text);
}

void ld_lark_expected(struct ld_lark_reader *reader, const char *what) {
    static const char *const notations[][2] = {
        {"::=", "::= is not supported in Lark; write \":\", or give GBNF as a Grammar constraint"},
        {"::", "parametric rules are not supported"},
        {"%if", "parametric rules are not supported"},
        {"%int_ranges", "%int_ranges is not supported"},
        {"%declare", "%declare is not supported; define the terminal"},
        {"%override", "%override is not supported; define the name once"},
        {"%extend", "%extend is not supported; define the name once"},
        {"@", "a reference to another grammar is not supported; write it in %lark { } or %json"},
        {"{", "templates are not supported; write out each use as a rule"},
        {"```", "a Markdown fence is not supported; give only the grammar inside it"},
    };
    struct ld_lexer *lexer = &reader->lexer;
    int byte = ld_lark_peek(reader);
    const uint8_t *place = lexer->at;
    for (size_t i = 0; i < LD_COUNT_OF(notations); i++) {
        if (ld_lexer_take(lexer, notations[i][0])) {
            ld_lexer_fail(lexer, place, LD_UNSUPPORTED, "%s", notations[i][1]);
        }
    }
    if (byte < 0) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "expected %s, but the grammar ends", what);
        return;
    }
    size_t left = (size_t)(lexer->text.data + lexer->text.size - place);
    struct ld_bytes found = {place, ld_utf8_decode(place, left).size};
    found.size += ld_lexer_take(lexer, "%") ? ld_lexer_read_word(lexer).size : 0;
    ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "expected %s, but found %s", what,
                  ld_quote(found).text);
}

struct ld_bytes ld_lark_read_name(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    int first = ld_lark_peek(reader);
    if (first != '_' && (first < 0 || first >= 0x80 || !isalpha(first))) {
        return (struct ld_bytes){lexer->at, 0};
    }
    struct ld_bytes name = ld_lexer_read_word(lexer);
    if (lexer->at[-1] == '-' && ld_lexer_peek(lexer, 0) == '>') {
        lexer->at--;
        name.size--;
    }
    ld_meter_work(lexer->pool->meter, 1 + name.size / 8);
    return name;
}

bool ld_lark_is_terminal(struct ld_bytes name) {
    size_t first = 0;
    while (first < name.size && name.data[first] == '_') {
        first++;
    }
    return first < name.size && isupper(name.data[first]);
}

static const struct ld_expression *leaf(struct ld_lark_reader *reader, uint32_t label) {
    return ld_grammar_terminal(reader->lexer.grammar, (struct ld_terminal){label, .size = 1});
}

static const struct ld_expression *read_group(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *opening = lexer->at++;
    ld_lexer_check_depth(lexer, ++reader->depth, opening);
    reader->open_groups++;
    const struct ld_expression *inside = ld_lark_read_choice(reader);
    const char *closing = *opening == '(' ? ")" : "]";
    if (ld_lark_peek(reader) < 0 || ld_lark_peek(reader) == ':') {
        ld_lexer_fail(lexer, opening, LD_INVALID_ARGUMENT, "this %c has no closing %s", *opening,
                      closing);
    } else if (!ld_lark_take(reader, closing)) {
        ld_lark_expected(reader, closing);
    }
    reader->open_groups--;
    reader->depth--;
    reader->awaits_delimiter = false;
    return *opening == '(' ? inside
                           : ld_grammar_repeat(lexer->grammar, inside, (struct ld_counts){0, 1});
}

static const struct ld_expression *read_nested(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *place = lexer->at;
    if (reader->in_terminal) {
        ld_lexer_fail(lexer, place, LD_UNSUPPORTED, "%%lark cannot be part of a terminal");
    } else if (!ld_lark_take(reader, "{")) {
        ld_lark_expected(reader, "{ after %lark");
    }
    ld_lexer_check_depth(lexer, ++reader->depth, place);
    uint32_t start = ld_meter_ok(lexer->pool->meter) ? ld_lark_read_grammar(reader) : LD_ROOT_RULE;
    reader->depth--;
    if (!ld_lark_take(reader, "}")) {
        ld_lark_expected(reader, "} after the grammar in %lark");
    }
    return ld_grammar_reference(lexer->grammar, start);
}

/* NULL when none comes next. */
static const struct ld_expression *read_atom(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    reader->awaits_delimiter = false;
    switch (ld_lark_peek(reader)) {
    case '(':
    case '[':
        return read_group(reader);
    case '"':
    case '\'':
        return leaf(reader, ld_lark_read_string(reader));
    case '/':
        return leaf(reader, ld_lark_read_regex(reader));
    case '<':
        return ld_lexer_read_tokens(lexer, false);
    case '%':
        return ld_lexer_take(lexer, "%json")    ? leaf(reader, ld_lark_read_schema(reader))
               : ld_lexer_take(lexer, "%regex") ? leaf(reader, ld_lark_read_substrings(reader))
               : ld_lexer_take(lexer, "%lark")  ? read_nested(reader)
                                                : NULL;
    default:
        break;
    }
    struct ld_bytes name = ld_lark_read_name(reader);
    if (name.size > 0 && reader->in_terminal && !ld_lark_is_terminal(name)) {
        ld_lexer_fail(lexer, name.data, LD_INVALID_ARGUMENT,
                      "the rule %s cannot be part of a terminal; name it in capitals",
                      ld_quote(name).text);
    }
    return name.size == 0 ? NULL : ld_grammar_reference(lexer->grammar, ld_lexer_rule(lexer, name));
}

const struct ld_expression *ld_lark_read_value(struct ld_lexer *lexer) {
    struct ld_lark_reader *reader = (struct ld_lark_reader *)lexer;
    const struct ld_expression *value = read_atom(reader);
    if (value == NULL) {
        ld_lark_expected(reader, "a string, a regex or a terminal");
    }
    return value == NULL ? &ld_no_text : value;
}

/* Whether a count follows the next byte, rather than a template's arguments or an operand. */
static bool opens_count(const struct ld_lexer *lexer) {
    size_t ahead = 1;
    while (ld_byte_is_among(ld_lexer_peek(lexer, ahead), " \t")) {
        ahead++;
    }
    return ld_byte_is_among(ld_lexer_peek(lexer, ahead), "0123456789,");
}

static bool read_repeat(struct ld_lark_reader *reader, struct ld_counts *counts) {
    struct ld_lexer *lexer = &reader->lexer;
    int byte = ld_lark_peek(reader);
    const uint8_t *place = lexer->at;
    if (ld_byte_is_among(byte, "?*+")) {
        lexer->at++;
        *counts = (struct ld_counts){byte == '+', byte == '?' ? 1 : LD_UNBOUNDED};
    } else if (byte == '{' && opens_count(lexer)) {
        *counts = ld_lexer_read_counts(lexer);
    } else if (byte == '~' && opens_count(lexer)) {
        lexer->at++;
        bool is_read = ld_lexer_read_count(lexer, &counts->min);
        counts->max = counts->min;
        if (!is_read || (ld_lark_take(reader, "..") && !ld_lexer_read_count(lexer, &counts->max)) ||
            counts->min > counts->max) {
            ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                          "~ takes a count, or a least and a greatest, as in ~2 or ~2..5");
        }
    }
    return lexer->at != place && ld_meter_ok(lexer->pool->meter);
}

/* NULL when none comes next. */
static const struct ld_expression *read_part(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const struct ld_expression *part = ld_lark_take(reader, "~")
                                           ? ld_grammar_operation(lexer->grammar, LD_EXPRESSION_NOT,
                                                                  ld_lark_read_value(lexer), NULL)
                                           : read_atom(reader);
    struct ld_counts counts = {0};
    while (part != NULL && read_repeat(reader, &counts)) {
        part = ld_grammar_repeat(lexer->grammar, part, counts);
        reader->awaits_delimiter = false;
        ld_lexer_check_depth(lexer, part->depth, lexer->at - 1);
    }
    return part;
}

/* In a terminal such as  "<!--" /.*?/ "-->",  the lazy repeat stops at the first delimiter. */
static const struct ld_expression *read_sequence(struct ld_lark_reader *reader) {
    struct ld_grammar *grammar = reader->lexer.grammar;
    size_t mark = grammar->stack.count;
    for (const struct ld_expression *part; (part = read_part(reader)) != NULL;) {
        if (reader->awaits_delimiter && reader->in_terminal && ld_lark_peek(reader) == '"') {
            ld_term delimited =
                ld_term_concat(grammar->pool, part->terminal.term, ld_lark_read_string(reader));
            part = leaf(reader, ld_term_shortest(grammar->pool, delimited));
        }
        ld_grammar_push(grammar, part);
    }
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_SEQUENCE);
}

static const struct ld_expression *read_both(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const struct ld_expression *all = read_sequence(reader);
    while (ld_lark_take(reader, "&")) {
        const uint8_t *place = lexer->at - 1;
        all = ld_grammar_operation(lexer->grammar, LD_EXPRESSION_BOTH, all, read_sequence(reader));
        ld_lexer_check_depth(lexer, all->depth, place);
    }
    return all;
}

/* An alternative may start on a later line. */
static bool take_bar(struct ld_lark_reader *reader) {
    const uint8_t *line_end = reader->lexer.at;
    skip_blanks(&reader->lexer, true);
    bool found = ld_lark_take(reader, "|");
    reader->lexer.at = found ? reader->lexer.at : line_end;
    return found;
}

/* An alias names a node of a parse tree, and changes no text. */
const struct ld_expression *ld_lark_read_choice(struct ld_lark_reader *reader) {
    struct ld_grammar *grammar = reader->lexer.grammar;
    size_t mark = grammar->stack.count;
    do {
        ld_grammar_push(grammar, read_both(reader));
        if (ld_lark_take(reader, "->") && ld_lark_read_name(reader).size == 0) {
            ld_lark_expected(reader, "a name after ->");
        }
    } while (take_bar(reader));
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
}
