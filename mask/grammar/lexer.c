/* Line breaks are space like any other: a rule ends where the next one's head begins. That takes
 * the layouts of both llama.cpp and XGrammar. */
#include "mask/grammar/lexer.h"

#include "base/utf8.h"

static const struct ld_expression *terminal_of(struct ld_lexer *lexer, ld_term term) {
    return ld_grammar_terminal(lexer->grammar, (struct ld_terminal){term, .size = 1});
}

static const struct ld_expression *read_literal(struct ld_lexer *lexer) {
    if (!ld_byte_is_among(ld_lexer_peek(lexer, 0), "\"'")) {
        ld_lexer_fail(lexer, lexer->at, LD_INVALID_ARGUMENT, "expected a string in quotes");
        return &ld_no_text;
    }
    return terminal_of(lexer, ld_term_literal(lexer->pool, ld_lexer_read_string(lexer)));
}

/* A bracket after a name opens a class, unless "::=" follows the closing one. Only in attributes
 * does a quote follow "=". */
static bool has_attributes(struct ld_lexer *lexer) {
    const uint8_t *start = lexer->at;
    bool in_string = false;
    bool found = ld_lexer_take(lexer, "[");
    while (found && (in_string || !ld_lexer_take(lexer, "]"))) {
        int byte = ld_lexer_peek(lexer, 0);
        found = byte != '\n' && ld_lexer_peek(lexer, 1) >= 0;
        in_string ^= byte == '"' && (in_string || lexer->at[-1] == '=');
        lexer->at += found + (found && byte == '\\');
    }
    ld_meter_work(lexer->pool->meter, (size_t)(lexer->at - start) / 8);
    if (found) {
        ld_lexer_skip_space(lexer);
        found = ld_lexer_take(lexer, "::=");
    }
    lexer->at = start;
    return found;
}

static void read_name(struct ld_lexer *lexer, struct ld_lexeme *lexeme) {
    lexeme->atom = ld_lexer_peek(lexer, 0) == '(' ? ld_lexer_read_macro(lexer, lexeme->text) : NULL;
    if (lexeme->atom != NULL) {
        lexeme->kind = LD_LEXEME_ATOM;
        return;
    }
    if (has_attributes(lexer)) {
        lexeme->attributes = ld_lexer_read_attributes(lexer, read_literal);
    }
    ld_lexer_skip_space(lexer);
    lexeme->kind = ld_lexer_take(lexer, "::=") ? LD_LEXEME_HEAD : LD_LEXEME_NAME;
}

/* Most strange characters come from some other notation. */
static void refuse_character(struct ld_lexer *lexer) {
    static const char comments[] = "a comment of this kind is not supported; start it with #";
    static const char lark[] = "Lark syntax is not GBNF; give it as a Lark constraint, or write "
                               "root ::= \"a\"+";
    static const char *const notations[][2] = {
        {"//", comments},
        {"/*", comments},
        {"/", "a /regex/ is not supported; write it with literals, [classes] and repeats"},
        {":=", "a rule is defined with ::="},
        {"=", "a rule is defined with ::="},
        {":", lark},
        {"%", lark},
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

/* NULL when none comes next. */
static const struct ld_expression *read_terminal(struct ld_lexer *lexer) {
    int byte = ld_lexer_peek(lexer, 0);
    if (byte == '"' || byte == '\'') {
        return read_literal(lexer);
    }
    if (byte == '[') {
        return terminal_of(lexer, ld_lexer_read_class(lexer));
    }
    if (byte == '<' || (byte == '!' && ld_lexer_peek(lexer, 1) == '<')) {
        return ld_lexer_read_tokens(lexer, ld_lexer_take(lexer, "!"));
    }
    return ld_lexer_take(lexer, ".") ? terminal_of(lexer, LD_TERM_ANY_CHARACTER) : NULL;
}

void ld_lexer_advance(struct ld_lexer *lexer) {
    ld_lexer_skip_space(lexer);
    struct ld_lexeme lexeme = {.kind = LD_LEXEME_END, .text = {lexer->at, 1}};
    int byte = ld_lexer_peek(lexer, 0);
    struct ld_bytes name = ld_lexer_read_name(lexer);
    lexeme.atom = name.size == 0 ? read_terminal(lexer) : NULL;
    if (name.size > 0) {
        lexeme.text = name;
        read_name(lexer, &lexeme);
    } else if (lexeme.atom != NULL) {
        lexeme.kind = LD_LEXEME_ATOM;
    } else if (byte == '{') {
        lexeme.kind = LD_LEXEME_REPEAT;
        lexeme.counts = ld_lexer_read_counts(lexer);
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
