/* Line breaks are space like any other: a rule ends where the next one's head begins. That takes
 * the layouts of both llama.cpp and XGrammar. */
#include "mask/grammar/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

#define MAX_COUNT 1000000000

void ld_lexer_fail(struct ld_lexer *lexer, const uint8_t *place, enum ld_code code,
                   const char *format, ...) {
    struct ld_meter *meter = lexer->pool->meter;
    if (ld_meter_ok(meter)) {
        char cause[LD_MESSAGE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        struct ld_place at = ld_utf8_place(lexer->text, (size_t)(place - lexer->text.data));
        ld_error_set(&meter->error, code, "line %u, column %u: %s", at.line, at.column, cause);
    }
    lexer->at = lexer->text.data + lexer->text.size;
    lexer->lexeme.kind = LD_LEXEME_END;
}

bool ld_lexer_take(struct ld_lexer *lexer, const char *string) {
    size_t size = 0;
    for (; string[size] != '\0'; size++) {
        if (ld_lexer_peek(lexer, size) != (uint8_t)string[size]) {
            return false;
        }
    }
    lexer->at += size;
    return true;
}

static void skip_space(struct ld_lexer *lexer) {
    bool in_comment = false;
    for (int byte; (byte = ld_lexer_peek(lexer, 0)) >= 0; lexer->at++) {
        in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
        if (!in_comment && !isspace(byte)) {
            return;
        }
        lexer->lines_end_in_crlf |= byte == '\r' && ld_lexer_peek(lexer, 1) == '\n';
    }
}

static bool is_name_byte(int byte) {
    return byte == '-' || byte == '_' || (byte > 0 && byte < 0x80 && isalnum(byte));
}

static bool is_macro(struct ld_bytes name) {
    static const char *const macros[] = {"TagDispatch", "TokenTagDispatch", "Token", "ExcludeToken",
                                         "Regex",       "Substring"};
    for (size_t i = 0; i < LD_COUNT_OF(macros); i++) {
        if (ld_bytes_is(name, macros[i])) {
            return true;
        }
    }
    return false;
}

static void read_name(struct ld_lexer *lexer, struct ld_lexeme *lexeme) {
    while (is_name_byte(ld_lexer_peek(lexer, ld_lexer_peek(lexer, 0) == '.'))) {
        lexer->at++;
    }
    lexeme->text.size = (size_t)(lexer->at - lexeme->text.data);
    if (ld_lexer_peek(lexer, 0) == '(' && is_macro(lexeme->text)) {
        ld_lexer_fail(lexer, lexeme->text.data, LD_UNSUPPORTED,
                      "XGrammar's macro %s is not supported; write it as rules, or use a tags or "
                      "regex constraint",
                      ld_quote(lexeme->text).text);
    }
    skip_space(lexer);
    lexeme->kind = ld_lexer_take(lexer, "::=") ? LD_LEXEME_HEAD : LD_LEXEME_NAME;
}

/* Leaves `count` as it is, and is false, when there are no digits. */
static bool read_count(struct ld_lexer *lexer, uint32_t *count) {
    skip_space(lexer);
    const uint8_t *start = lexer->at;
    for (uint64_t value = 0; isdigit(ld_lexer_peek(lexer, 0));) {
        value = value * 10 + (uint64_t)(*lexer->at++ - '0');
        *count = (uint32_t)value;
        if (value > MAX_COUNT) {
            ld_lexer_fail(lexer, start, LD_LIMIT_EXCEEDED, "the count is over the limit of %d",
                          MAX_COUNT);
        }
    }
    bool found = lexer->at != start;
    skip_space(lexer);
    return found;
}

static struct ld_counts read_counts(struct ld_lexer *lexer) {
    const uint8_t *brace = lexer->at++;
    struct ld_counts counts = {0, LD_UNBOUNDED};
    bool has_count = read_count(lexer, &counts.min);
    if (!ld_lexer_take(lexer, ",")) {
        counts.max = counts.min;
    } else if (read_count(lexer, &counts.max)) {
        has_count = true;
    } else if (ld_lexer_take(lexer, "-1")) { /* as XGrammar prints "no bound" */
        skip_space(lexer);
    }
    if (!has_count || !ld_lexer_take(lexer, "}")) {
        ld_lexer_fail(lexer, brace, LD_INVALID_ARGUMENT,
                      "braces hold counts, as in {2}, {2,} or {2,5}; write (...)* to repeat "
                      "freely, and \"{\" for the character");
    } else if (counts.min > counts.max) {
        ld_lexer_fail(lexer, brace, LD_INVALID_ARGUMENT,
                      "the least count, %u, is above the greatest, %u", counts.min, counts.max);
    }
    return counts;
}

/* Most strange characters come from some other notation. */
static void refuse_character(struct ld_lexer *lexer) {
    static const char comments[] = "a comment of this kind is not supported; start it with #";
    static const char lark[] = "Lark syntax is not supported; write GBNF, as in root ::= \"a\"+";
    static const char tokens[] = "a <token> is not supported; write a rule's name without angle "
                                 "brackets, text in quotes, and special tokens in tags";
    static const char *const notations[][2] = {
        {"//", comments},
        {"/*", comments},
        {"/", "a /regex/ is not supported; write it with literals, [classes] and repeats"},
        {":=", "a rule is defined with ::="},
        {"=", "a rule is defined with ::="},
        {":", lark},
        {"%", lark},
        {"<", tokens},
        {"!<", tokens},
        {";", "a semicolon is not supported; a rule ends where the next begins"},
        {",", "a comma is not supported; write the parts of a sequence side by side"},
        {"```", "a Markdown fence is not supported; give only the grammar inside it"},
    };
    const uint8_t *place = lexer->at;
    for (size_t i = 0; i < LD_COUNT_OF(notations); i++) {
        if (ld_lexer_take(lexer, notations[i][0])) {
            ld_lexer_fail(lexer, place, LD_UNSUPPORTED, "%s", notations[i][1]);
            return;
        }
    }
    struct ld_utf8 next =
        ld_utf8_decode(place, (size_t)(lexer->text.data + lexer->text.size - place));
    ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                  "unexpected character %s (U+%04X); expected a name, a \"literal\", a [class] or "
                  "an operator",
                  ld_quote((struct ld_bytes){place, next.size}).text, next.character);
}

static void read_operator(struct ld_lexer *lexer, struct ld_lexeme *lexeme) {
    static const struct {
        const char *text;
        struct ld_lexeme lexeme;
    } operators[] = {
        {"|", {.kind = LD_LEXEME_BAR}},
        {"(=", {.kind = LD_LEXEME_OPEN_HINT}},
        {"(", {.kind = LD_LEXEME_OPEN}},
        {")", {.kind = LD_LEXEME_CLOSE}},
        {"*", {LD_LEXEME_REPEAT, .counts = {0, LD_UNBOUNDED}}},
        {"+", {LD_LEXEME_REPEAT, .counts = {1, LD_UNBOUNDED}}},
        {"?", {LD_LEXEME_REPEAT, .counts = {0, 1}}},
        {".", {LD_LEXEME_TERMINAL, .term = LD_TERM_ANY_CHARACTER}},
    };
    const uint8_t *place = lexer->at;
    for (size_t i = 0; i < LD_COUNT_OF(operators); i++) {
        if (ld_lexer_take(lexer, operators[i].text)) {
            *lexeme = operators[i].lexeme;
            lexeme->text = (struct ld_bytes){place, (size_t)(lexer->at - place)};
            return;
        }
    }
    if (ld_lexer_take(lexer, "::=")) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "::= must follow the name of a rule");
    } else {
        refuse_character(lexer);
    }
}

void ld_lexer_advance(struct ld_lexer *lexer) {
    skip_space(lexer);
    struct ld_lexeme lexeme = {.kind = LD_LEXEME_END, .text = {lexer->at, 1}};
    int byte = ld_lexer_peek(lexer, 0);
    if (is_name_byte(byte)) {
        read_name(lexer, &lexeme);
    } else if (byte == '"' || byte == '\'' || byte == '[') {
        lexeme.kind = LD_LEXEME_TERMINAL;
        lexeme.term = byte == '[' ? ld_lexer_read_class(lexer) : ld_lexer_read_literal(lexer);
    } else if (byte == '{') {
        lexeme.kind = LD_LEXEME_REPEAT;
        lexeme.counts = read_counts(lexer);
    } else if (byte >= 0) {
        read_operator(lexer, &lexeme);
    } else if (lexer->quoted_crlf != NULL && lexer->lines_end_in_crlf) {
        ld_lexer_fail(lexer, lexer->quoted_crlf, LD_INVALID_ARGUMENT,
                      "lines end in CRLF here, so a line break in a literal or class could mean "
                      "\\n or \\r\\n; write one of those");
    }
    bool ok = ld_meter_work(lexer->pool->meter, 1 + (size_t)(lexer->at - lexeme.text.data) / 8);
    lexer->lexeme = lexeme;
    lexer->lexeme.kind = ok ? lexeme.kind : LD_LEXEME_END;
}

struct ld_lexer ld_lexer_start(struct ld_bytes text, struct ld_pool *pool) {
    text = text.size == 0 ? ld_bytes_of("") : ld_utf8_skip_mark(text);
    struct ld_lexer lexer = {.text = text, .at = text.data, .pool = pool};
    size_t valid = ld_utf8_valid_prefix(text);
    if (valid < text.size) {
        ld_lexer_fail(&lexer, text.data + valid, LD_INVALID_ARGUMENT,
                      "the grammar is not UTF-8; save it in that encoding");
    }
    ld_lexer_advance(&lexer);
    return lexer;
}

void ld_lexer_free(struct ld_lexer *lexer) {
    free(lexer->literal.items);
    free(lexer->ranges.items);
}
