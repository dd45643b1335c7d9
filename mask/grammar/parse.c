/* Recursive descent over this grammar:
 *
 *     grammar  ::= (HEAD choice ("(=" choice ")")?)*
 *     choice   ::= sequence ("|" sequence)*
 *     sequence ::= ((NAME | TERMINAL | "(" choice ")") REPEAT*)* */
#include "base/table.h"
#include "mask/grammar/lexer.h"

struct parser {
    struct ld_grammar *grammar;
    struct ld_lexer lexer;
    struct ld_table rules_by_name;
    unsigned depth;
};

static bool take(struct parser *parser, enum ld_lexeme_kind kind) {
    bool is_next = parser->lexer.lexeme.kind == kind;
    if (is_next) {
        ld_lexer_advance(&parser->lexer);
    }
    return is_next;
}

/* Adds the rule if it is new. After a failure the root stands in for it. */
static uint32_t find_rule(struct parser *parser, struct ld_bytes name) {
    struct ld_grammar *grammar = parser->grammar;
    uint64_t hash = ld_hash(name.data, name.size);
    struct ld_probe probe = ld_table_probe(&parser->rules_by_name, hash);
    while (ld_table_next(&parser->rules_by_name, &probe)) {
        if (ld_bytes_equal(grammar->rules.items[probe.value].name, name)) {
            return (uint32_t)probe.value;
        }
    }
    uint32_t rule = (uint32_t)grammar->rules.count;
    bool added = LD_ARRAY_PUSH(&grammar->rules, (struct ld_rule){.name = name}) &&
                 ld_table_insert(&parser->rules_by_name, hash, rule);
    return ld_meter_allocated(grammar->meter, added) ? rule : LD_ROOT_RULE;
}

static void check_depth(struct parser *parser, unsigned depth, const uint8_t *place) {
    if (depth > LD_GRAMMAR_MAX_DEPTH) {
        ld_lexer_fail(&parser->lexer, place, LD_LIMIT_EXCEEDED,
                      "the rule is nested deeper than the limit of %d", LD_GRAMMAR_MAX_DEPTH);
    }
}

static const struct ld_expression *parse_choice(struct parser *parser);

static const struct ld_expression *parse_group(struct parser *parser, const uint8_t *opening) {
    check_depth(parser, ++parser->depth, opening);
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
        return ld_grammar_reference(parser->grammar, find_rule(parser, lexeme.text));
    }
    if (take(parser, LD_LEXEME_TERMINAL)) {
        return ld_grammar_terminal(parser->grammar, (struct ld_terminal){lexeme.term, .size = 1});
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
            check_depth(parser, part->depth, repeat.text.data);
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

static void parse_rule(struct parser *parser, struct ld_bytes name) {
    uint32_t rule = find_rule(parser, name);
    if (parser->grammar->rules.items[rule].body != NULL) {
        ld_lexer_fail(&parser->lexer, name.data, LD_INVALID_ARGUMENT,
                      "the rule %s is defined twice; join its alternatives with |",
                      ld_quote(name).text);
    }
    const struct ld_expression *body = parse_choice(parser);
    parser->grammar->rules.items[rule].body = body;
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
    for (size_t i = 0; i < grammar->rules.count && ld_meter_ok(grammar->meter); i++) {
        struct ld_rule rule = grammar->rules.items[i];
        if (rule.body == NULL) {
            ld_lexer_fail(&parser->lexer, rule.name.data, LD_INVALID_ARGUMENT,
                          "the rule %s is not defined; define it, or write text in quotes",
                          ld_quote(rule.name).text);
        }
    }
}

bool ld_grammar_parse(struct ld_grammar *grammar, struct ld_bytes text) {
    struct parser parser = {.grammar = grammar, .lexer = ld_lexer_start(text, grammar->pool)};
    find_rule(&parser, ld_bytes_of("root"));
    if (ld_meter_ok(grammar->meter)) {
        for (struct ld_lexeme head = parser.lexer.lexeme; take(&parser, LD_LEXEME_HEAD);
             head = parser.lexer.lexeme) {
            parse_rule(&parser, head.text);
        }
        refuse_leftover(&parser);
        check_definitions(&parser);
    }
    ld_lexer_free(&parser.lexer);
    ld_table_free(&parser.rules_by_name);
    return ld_meter_ok(grammar->meter);
}
