/* Reads the lines of a grammar: definitions and directives. */
#include "mask/lark/lark.h"
#include "mask/lark/reader.h"

static void define(struct ld_lark_reader *reader, struct ld_bytes name,
                   const struct ld_expression *body, struct ld_attributes attributes) {
    struct ld_lexer *lexer = &reader->lexer;
    uint32_t number = ld_lexer_rule(lexer, name);
    if (!ld_meter_ok(lexer->pool->meter)) {
        return;
    }
    struct ld_rule *rule = &lexer->grammar->rules.items[number];
    if (rule->body != NULL) {
        ld_lexer_fail(lexer, name.data, LD_INVALID_ARGUMENT,
                      "%s is defined twice; join its alternatives with |", ld_quote(name).text);
    }
    *rule = (struct ld_rule){name, body, .attributes = attributes};
    if (!ld_lark_is_terminal(name)) {
        ld_meter_allocated(lexer->pool->meter, LD_ARRAY_PUSH(&reader->scope->rules, number));
    }
}

/* The marks ! and ? and a priority choose among parse trees, and change no text. */
static void read_definition(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    ld_lark_take(reader, "!");
    ld_lark_take(reader, "?");
    struct ld_bytes name = ld_lark_read_name(reader);
    if (name.size == 0) {
        ld_lark_expected(reader, "a rule, such as start: \"yes\" | \"no\"");
    }
    reader->in_terminal = ld_lark_is_terminal(name);
    struct ld_attributes attributes = {0};
    if (ld_lark_peek(reader) == '[' && !reader->in_terminal) {
        attributes = ld_lexer_read_attributes(lexer, ld_lark_read_value);
    }
    if (ld_lark_take(reader, ".")) {
        ld_lark_take(reader, "-");
        if (!ld_lexer_read_count(lexer, &(uint32_t){0})) {
            ld_lark_expected(reader, "a priority");
        }
    }
    if (ld_lark_peek(reader) != ':' || ld_lexer_peek(lexer, 1) == ':') {
        ld_lark_expected(reader, "a colon after the name");
    }
    ld_lark_take(reader, ":");
    define(reader, name, ld_lark_read_choice(reader), attributes);
}

static void import(struct ld_lark_reader *reader, struct ld_bytes name, struct ld_bytes alias) {
    struct ld_lexer *lexer = &reader->lexer;
    const char *pattern = ld_lark_common_pattern(name);
    if (pattern == NULL) {
        ld_lexer_fail(lexer, name.data, LD_INVALID_ARGUMENT, "common has no terminal %s",
                      ld_quote(name).text);
        return;
    }
    struct ld_terminal terminal = {
        ld_lexer_regex(lexer, name.data, ld_bytes_of(pattern), (struct ld_bytes){0}), .size = 1};
    define(reader, alias, ld_grammar_terminal(lexer->grammar, terminal), (struct ld_attributes){0});
}

static void read_import(struct ld_lark_reader *reader) {
    struct ld_bytes library = ld_lark_read_name(reader);
    if (!ld_bytes_is(library, "common")) {
        ld_lexer_fail(&reader->lexer, library.data, LD_UNSUPPORTED,
                      "%%import is not supported for anything but common; define the terminal");
    } else if (ld_lark_take(reader, ".")) {
        struct ld_bytes name = ld_lark_read_name(reader);
        struct ld_bytes alias = ld_lark_take(reader, "->") ? ld_lark_read_name(reader) : name;
        if (alias.size == 0) {
            ld_lark_expected(reader, "a name");
        }
        import(reader, name, alias);
    } else if (ld_lark_take(reader, "(")) {
        reader->open_groups++;
        do {
            struct ld_bytes name = ld_lark_read_name(reader);
            import(reader, name, name);
        } while (ld_lark_take(reader, ","));
        if (!ld_lark_take(reader, ")")) {
            ld_lark_expected(reader, "a comma or )");
        }
        reader->open_groups--;
    } else {
        ld_lark_expected(reader, "common.NAME or common (NAME, ...)");
    }
}

/* no_forcing turns off a shortcut of llguidance's, which masks here never take. */
static void read_options(struct ld_lark_reader *reader) {
    const uint8_t *place = reader->lexer.at;
    const struct ld_json *options = ld_lark_read_object(reader);
    for (uint32_t i = 0; options != NULL && i < options->count; i++) {
        struct ld_bytes key = options->members[i].key;
        bool is_on = options->members[i].value.type == LD_JSON_TRUE;
        if (!is_on && options->members[i].value.type != LD_JSON_FALSE) {
            ld_lexer_fail(&reader->lexer, place, LD_INVALID_ARGUMENT,
                          "the option %s must be true or false", ld_quote(key).text);
        } else if (ld_bytes_is(key, "allow_initial_skip")) {
            reader->scope->ignores_first = is_on;
        } else if (ld_bytes_is(key, "ignore_once")) {
            reader->scope->ignores_once = is_on;
        } else if (is_on && !ld_bytes_is(key, "no_forcing")) {
            ld_lexer_fail(&reader->lexer, place, LD_UNSUPPORTED,
                          "the option %s is not supported; there are allow_initial_skip, "
                          "ignore_once and no_forcing",
                          ld_quote(key).text);
        }
    }
}

static void read_line(struct ld_lark_reader *reader) {
    if (ld_lark_take(reader, "%ignore")) {
        reader->in_terminal = true;
        const struct ld_expression *ignored = ld_lark_read_choice(reader);
        ld_meter_allocated(reader->lexer.pool->meter,
                           LD_ARRAY_PUSH(&reader->scope->ignored, ignored));
    } else if (ld_lark_take(reader, "%import")) {
        read_import(reader);
    } else if (ld_lark_take(reader, "%llguidance") || ld_lark_take(reader, "%grammar_options")) {
        read_options(reader);
    } else {
        read_definition(reader);
    }
    int next = ld_lark_peek(reader);
    if (next >= 0 && !ld_byte_is_among(next, "\r\n}")) {
        ld_lark_expected(reader, "a name, a \"string\", a /regex/, an operator or a new line");
    }
}

/* Without a rule named start the first rule is taken, as vLLM does. */
static void find_start(struct ld_lark_reader *reader, const uint8_t *place) {
    struct ld_grammar *grammar = reader->lexer.grammar;
    const struct ld_lark_scope *scope = reader->scope;
    if (!ld_meter_ok(grammar->meter) || grammar->rules.items[scope->start].body != NULL) {
        return;
    }
    if (scope->rules.count == 0) {
        ld_lexer_fail(&reader->lexer, place, LD_INVALID_ARGUMENT,
                      "the grammar has no rule named start, which the whole text must match");
    } else {
        grammar->rules.items[scope->start].body =
            ld_grammar_reference(grammar, scope->rules.items[0]);
    }
}

static void read_scope(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *place = lexer->at;
    reader->scope->start = ld_lexer_rule(lexer, ld_bytes_of("start"));
    for (int byte; (byte = ld_lark_peek(reader)) >= 0 && byte != '}';) {
        if (byte == '\r' || byte == '\n') {
            lexer->at++;
        } else {
            read_line(reader);
        }
    }
    find_start(reader, place);
    ld_lexer_check_defined(lexer, reader->scope->start);
    if (ld_meter_ok(lexer->pool->meter)) {
        ld_lark_lower(reader);
    }
}

uint32_t ld_lark_read_grammar(struct ld_lark_reader *reader) {
    struct ld_lark_reader outer = *reader;
    struct ld_lark_scope scope = {0};
    reader->scope = &scope;
    reader->open_groups = 0;
    reader->lexer.rules_by_name = (struct ld_table){0};
    read_scope(reader);
    free(scope.rules.items);
    free(scope.ignored.items);
    ld_table_free(&reader->lexer.rules_by_name);
    reader->lexer.rules_by_name = outer.lexer.rules_by_name;
    outer.lexer = reader->lexer;
    *reader = outer;
    return scope.start;
}

bool ld_lark_parse(struct ld_grammar *grammar, struct ld_bytes text) {
    struct ld_lark_reader reader = {.lexer = ld_lexer_start(text, grammar)};
    /* To llguidance Qwen3's </think> is special, so the thought before it does not take it for
     * text. */
    grammar->embeddings->reserves_markers = true;
    ld_lark_read_grammar(&reader);
    if (ld_lark_peek(&reader) >= 0) {
        ld_lexer_fail(&reader.lexer, reader.lexer.at, LD_INVALID_ARGUMENT,
                      "this } has no opening {");
    }
    ld_lexer_free(&reader.lexer);
    return ld_meter_ok(grammar->meter);
}
