/* What both notations read in the same way. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "mask/grammar/lexer.h"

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

void ld_lexer_locate_failure(struct ld_lexer *lexer, const uint8_t *place) {
    struct ld_meter *meter = lexer->pool->meter;
    if (!ld_meter_ok(meter)) {
        struct ld_place at = ld_utf8_place(lexer->text, (size_t)(place - lexer->text.data));
        ld_error_prefix(&meter->error, "line %u, column %u", at.line, at.column);
        lexer->at = lexer->text.data + lexer->text.size;
    }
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

void ld_lexer_skip_blanks(struct ld_lexer *lexer) {
    while (ld_byte_is_among(ld_lexer_peek(lexer, 0), " \t")) {
        lexer->at++;
    }
}

void ld_lexer_skip_space(struct ld_lexer *lexer) {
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

struct ld_bytes ld_lexer_read_word(struct ld_lexer *lexer) {
    const uint8_t *start = lexer->at;
    while (is_name_byte(ld_lexer_peek(lexer, 0))) {
        lexer->at++;
    }
    return (struct ld_bytes){start, (size_t)(lexer->at - start)};
}

struct ld_bytes ld_lexer_read_name(struct ld_lexer *lexer) {
    struct ld_bytes name = ld_lexer_read_word(lexer);
    while (name.size > 0 && ld_lexer_peek(lexer, 0) == '.' &&
           is_name_byte(ld_lexer_peek(lexer, 1))) {
        lexer->at++;
        name.size += 1 + ld_lexer_read_word(lexer).size;
    }
    return name;
}

bool ld_lexer_read_count(struct ld_lexer *lexer, uint32_t *count) {
    ld_lexer_skip_space(lexer);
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
    ld_lexer_skip_blanks(lexer);
    return found;
}

struct ld_counts ld_lexer_read_counts(struct ld_lexer *lexer) {
    const uint8_t *brace = lexer->at++;
    struct ld_counts counts = {0, LD_UNBOUNDED};
    bool has_count = ld_lexer_read_count(lexer, &counts.min);
    ld_lexer_skip_space(lexer);
    if (!ld_lexer_take(lexer, ",")) {
        counts.max = counts.min;
    } else if (ld_lexer_read_count(lexer, &counts.max)) {
        has_count = true;
    } else {
        ld_lexer_take(lexer, "-1"); /* as XGrammar prints "no bound" */
    }
    ld_lexer_skip_space(lexer);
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

uint32_t ld_lexer_rule(struct ld_lexer *lexer, struct ld_bytes name) {
    struct ld_grammar *grammar = lexer->grammar;
    uint64_t hash = ld_hash(name.data, name.size);
    struct ld_probe probe = ld_table_probe(&lexer->rules_by_name, hash);
    while (ld_table_next(&lexer->rules_by_name, &probe)) {
        if (ld_bytes_equal(grammar->rules.items[probe.value].name, name)) {
            return (uint32_t)probe.value;
        }
    }
    uint32_t rule = ld_grammar_add_rule(grammar, (struct ld_rule){.name = name});
    if (ld_meter_ok(grammar->meter)) {
        ld_meter_allocated(grammar->meter, ld_table_insert(&lexer->rules_by_name, hash, rule));
    }
    return rule;
}

void ld_lexer_check_defined(struct ld_lexer *lexer, uint32_t first) {
    const struct ld_grammar *grammar = lexer->grammar;
    for (size_t i = first; i < grammar->rules.count && ld_meter_work(grammar->meter, 1); i++) {
        struct ld_bytes name = grammar->rules.items[i].name;
        if (grammar->rules.items[i].body == NULL) {
            ld_lexer_fail(lexer, name.data, LD_INVALID_ARGUMENT,
                          "the rule %s is not defined; define it, or write text in quotes",
                          ld_quote(name).text);
        }
    }
}

void ld_lexer_check_depth(struct ld_lexer *lexer, unsigned depth, const uint8_t *place) {
    if (depth > LD_GRAMMAR_MAX_DEPTH) {
        ld_lexer_fail(lexer, place, LD_LIMIT_EXCEEDED,
                      "the rule is nested deeper than the limit of %d", LD_GRAMMAR_MAX_DEPTH);
    }
}

ld_term ld_lexer_regex(struct ld_lexer *lexer, const uint8_t *place, struct ld_bytes pattern,
                       struct ld_bytes flags) {
    struct ld_error error;
    ld_term term;
    if (!ld_regex_parse_with(lexer->pool, pattern, flags, &term, &error)) {
        ld_lexer_fail(lexer, place, error.code, "%s", error.message);
        return LD_TERM_EMPTY;
    }
    return term;
}

struct ld_lexer ld_lexer_start(struct ld_bytes text, struct ld_grammar *grammar) {
    text = text.size == 0 ? ld_bytes_of("") : ld_utf8_skip_mark(text);
    struct ld_lexer lexer = {
        .text = text, .at = text.data, .grammar = grammar, .pool = grammar->pool};
    size_t valid = ld_utf8_valid_prefix(text);
    if (valid < text.size) {
        ld_lexer_fail(&lexer, text.data + valid, LD_INVALID_ARGUMENT,
                      "the grammar is not UTF-8; save it in that encoding");
    }
    return lexer;
}

void ld_lexer_free(struct ld_lexer *lexer) {
    ld_table_free(&lexer->rules_by_name);
    free(lexer->literal.items);
    free(lexer->ranges.items);
}
