/* Recursive descent over this grammar:
 *
 *     grammar  ::= (HEAD choice ("(=" choice ")")?)*
 *     choice   ::= sequence ("|" sequence)*
 *     sequence ::= ((NAME | ATOM | "(" choice ")") REPEAT*)* */
#include "mask/grammar/regular.h"

struct parser {
    struct ld_grammar *grammar;
    struct ld_lexer lexer;
    unsigned depth;
    bool has_attributes;
};

static bool take(struct parser *parser, enum ld_lexeme_kind kind) {
    bool is_next = parser->lexer.lexeme.kind == kind;
    if (is_next) {
        ld_lexer_advance(&parser->lexer);
    }
    return is_next;
}

static const struct ld_expression *parse_choice(struct parser *parser);

static const struct ld_expression *parse_group(struct parser *parser, const uint8_t *opening) {
    ld_lexer_check_depth(&parser->lexer, ++parser->depth, opening);
    const struct ld_expression *inside = parse_choice(parser);
    parser->depth--;
    if (!take(parser, LD_LEXEME_CLOSE)) {
        ld_lexer_fail(&parser->lexer, opening, LD_INVALID_ARGUMENT, "this ( has no closing )");
    }
    return inside;
}

/* NULL when none comes next. */
static const struct ld_expression *parse_atom(struct parser *parser) {
    struct ld_lexeme lexeme = parser->lexer.lexeme;
    if (take(parser, LD_LEXEME_NAME)) {
        return ld_grammar_reference(parser->grammar, ld_lexer_rule(&parser->lexer, lexeme.text));
    }
    if (take(parser, LD_LEXEME_ATOM)) {
        return lexeme.atom;
    }
    if (take(parser, LD_LEXEME_REPEAT)) {
        ld_lexer_fail(&parser->lexer, lexeme.text.data, LD_INVALID_ARGUMENT,
                      "%s has nothing before it to repeat; write the character in quotes",
                      ld_quote(lexeme.text).text);
    }
    return take(parser, LD_LEXEME_OPEN) ? parse_group(parser, lexeme.text.data) : NULL;
}

static const struct ld_expression *parse_sequence(struct parser *parser) {
    size_t mark = parser->grammar->stack.count;
    for (const struct ld_expression *part; (part = parse_atom(parser)) != NULL;) {
        for (struct ld_lexeme repeat = parser->lexer.lexeme; take(parser, LD_LEXEME_REPEAT);
             repeat = parser->lexer.lexeme) {
            part = ld_grammar_repeat(parser->grammar, part, repeat.counts);
            ld_lexer_check_depth(&parser->lexer, part->depth, repeat.text.data);
        }
        ld_grammar_push(parser->grammar, part);
    }
    return ld_grammar_pop(parser->grammar, mark, LD_EXPRESSION_SEQUENCE);
}

static const struct ld_expression *parse_choice(struct parser *parser) {
    size_t mark = parser->grammar->stack.count;
    do {
        ld_grammar_push(parser->grammar, parse_sequence(parser));
    } while (take(parser, LD_LEXEME_BAR));
    return ld_grammar_pop(parser->grammar, mark, LD_EXPRESSION_CHOICE);
}

static void parse_rule(struct parser *parser, struct ld_lexeme head) {
    struct ld_bytes name = head.text;
    uint32_t rule = ld_lexer_rule(&parser->lexer, name);
    if (parser->grammar->rules.items[rule].body != NULL) {
        ld_lexer_fail(&parser->lexer, name.data, LD_INVALID_ARGUMENT,
                      "the rule %s is defined twice; join its alternatives with |",
                      ld_quote(name).text);
    }
    const struct ld_expression *body = parse_choice(parser);
    parser->grammar->rules.items[rule].body = body;
    parser->grammar->rules.items[rule].attributes = head.attributes;
    parser->has_attributes |= ld_attributes_are_set(head.attributes);
    /* A lookahead tells XGrammar what follows the rule anyway, and is no part of the language. */
    const uint8_t *opening = parser->lexer.lexeme.text.data;
    if (take(parser, LD_LEXEME_OPEN_HINT)) {
        parse_group(parser, opening);
    }
}

static void refuse_leftover(struct parser *parser) {
    struct ld_lexeme stray = parser->lexer.lexeme;
    if (stray.kind == LD_LEXEME_CLOSE) {
        ld_lexer_fail(&parser->lexer, stray.text.data, LD_INVALID_ARGUMENT,
                      "this ) has no opening (");
    } else if (stray.kind != LD_LEXEME_END) {
        /* If the rule is in another notation, what follows says so more clearly. */
        ld_lexer_advance(&parser->lexer);
        take(parser, LD_LEXEME_NAME);
        ld_lexer_fail(&parser->lexer, stray.text.data, LD_INVALID_ARGUMENT,
                      "expected a rule, such as root ::= \"yes\" | \"no\", but found %s",
                      ld_quote(stray.text).text);
    }
}

static void check_definitions(struct parser *parser) {
    struct ld_grammar *grammar = parser->grammar;
    if (grammar->rules.items[LD_ROOT_RULE].body == NULL) {
        (void)LD_METER_FAIL(grammar->meter, LD_INVALID_ARGUMENT,
                            "the grammar has no rule named root, which the whole text must match");
    }
    ld_lexer_check_defined(&parser->lexer, LD_ROOT_RULE);
}

/* XGrammar prints a repeat as a recursion, which must be a loop again to be part of a terminal. */
static void apply_attributes(struct parser *parser) {
    struct ld_grammar *grammar = parser->grammar;
    ld_grammar_make_loops(grammar);
    for (uint32_t i = 0; i < grammar->rules.count && ld_meter_ok(grammar->meter); i++) {
        if (ld_attributes_are_set(grammar->rules.items[i].attributes)) {
            grammar->rules.items[i].body =
                ld_rule_terminal(&parser->lexer, i, (struct ld_ending){0});
        }
    }
}

bool ld_gbnf_parse(struct ld_grammar *grammar, struct ld_bytes text) {
    struct parser parser = {.grammar = grammar, .lexer = ld_lexer_start(text, grammar)};
    ld_lexer_rule(&parser.lexer, ld_bytes_of("root"));
    ld_lexer_advance(&parser.lexer);
    if (ld_meter_ok(grammar->meter)) {
        for (struct ld_lexeme head = parser.lexer.lexeme; take(&parser, LD_LEXEME_HEAD);
             head = parser.lexer.lexeme) {
            parse_rule(&parser, head);
        }
        refuse_leftover(&parser);
        check_definitions(&parser);
    }
    if (parser.has_attributes) {
        apply_attributes(&parser);
    }
    ld_lexer_free(&parser.lexer);
    return ld_meter_ok(grammar->meter);
}
