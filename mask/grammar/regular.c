#include "mask/grammar/regular.h"

enum {
    /* Of rules within rules, and their parentheses. */
    DEEPEST_TERMINAL = 2 * LD_GRAMMAR_MAX_DEPTH,
    /* A match that is longer comes from a loop, or costs as much as one. */
    LONG_MATCH = 32,
};

struct resolver {
    struct ld_lexer *lexer;
    const uint8_t *place; /* the name of the innermost rule */
    unsigned depth;
};

static ld_term resolve(struct resolver resolver, const struct ld_expression *expression);

ld_term ld_term_shortest(struct ld_pool *pool, ld_term term) {
    if (ld_term_is_nullable(pool, term)) {
        return LD_TERM_EPSILON;
    }
    ld_term more = ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, 1, LD_UNBOUNDED);
    return ld_term_and(pool, term, ld_term_not(pool, ld_term_concat(pool, term, more)));
}

static ld_term resolve_rule(struct resolver resolver, uint32_t number) {
    struct ld_pool *pool = resolver.lexer->pool;
    struct ld_rule *rule = &resolver.lexer->grammar->rules.items[number];
    if (rule->progress == LD_TERM_BEGUN) {
        ld_lexer_fail(resolver.lexer, rule->name.data, LD_UNSUPPORTED,
                      "%s is recursive, which neither a terminal nor a rule with lazy, stop, "
                      "suffix, max_tokens or max_chars may be; use * or +",
                      ld_quote(rule->name).text);
    } else if (rule->progress == LD_TERM_UNKNOWN) {
        struct ld_attributes attributes = rule->attributes;
        rule->progress = LD_TERM_BEGUN;
        resolver.place = rule->name.data;
        ld_term term = resolve(resolver, rule->body);
        if (attributes.has_max_chars) {
            ld_term few = ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, 0, attributes.max_chars);
            term = ld_term_and(pool, term, few);
        }
        if (attributes.suffix != NULL) {
            term = ld_term_concat(pool, term, resolve(resolver, attributes.suffix));
        }
        rule->term = attributes.is_lazy ? ld_term_shortest(pool, term) : term;
        rule->progress = LD_TERM_KNOWN;
    }
    return rule->term;
}

static ld_term resolve_choice(struct resolver resolver, const struct ld_expression *choice) {
    struct ld_pool *pool = resolver.lexer->pool;
    LD_ARRAY(ld_term) terms = {0};
    for (uint32_t i = 0; i < choice->part_count; i++) {
        ld_term term = resolve(resolver, choice->parts[i]);
        ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&terms, term));
    }
    ld_term any = ld_term_or_all(pool, terms.items, terms.count);
    free(terms.items);
    return any;
}

static ld_term refuse(struct resolver resolver, const char *what) {
    ld_lexer_fail(resolver.lexer, resolver.place, LD_UNSUPPORTED,
                  "%s cannot be part of a terminal, nor of a rule with lazy, stop, suffix, "
                  "max_tokens or max_chars; put it beside one",
                  what);
    return LD_TERM_EMPTY;
}

static ld_term resolve(struct resolver resolver, const struct ld_expression *expression) {
    struct ld_pool *pool = resolver.lexer->pool;
    if (++resolver.depth > DEEPEST_TERMINAL) {
        ld_lexer_fail(resolver.lexer, resolver.place, LD_LIMIT_EXCEEDED,
                      "the terminal is nested deeper than the limit of %d", DEEPEST_TERMINAL);
    }
    if (!ld_meter_work(pool->meter, 1)) {
        return LD_TERM_EMPTY;
    }
    ld_term term = LD_TERM_EPSILON;
    switch (expression->kind) {
    case LD_EXPRESSION_TERMINAL:
        return ld_label_is_term(expression->terminal.term)
                   ? expression->terminal.term
                   : refuse(resolver, "a token or a schema");
    case LD_EXPRESSION_RULE:
        return resolver.lexer->grammar->rules.items[expression->rule].attributes.max_tokens > 0
                   ? refuse(resolver, "a rule with max_tokens")
                   : resolve_rule(resolver, expression->rule);
    case LD_EXPRESSION_SEQUENCE:
        for (uint32_t i = expression->part_count; i-- > 0;) {
            term = ld_term_concat(pool, resolve(resolver, expression->parts[i]), term);
        }
        return term;
    case LD_EXPRESSION_CHOICE:
        return resolve_choice(resolver, expression);
    case LD_EXPRESSION_REPEAT:
        return ld_term_repeat(pool, resolve(resolver, expression->parts[0]), expression->counts.min,
                              expression->counts.max);
    case LD_EXPRESSION_BOTH:
        term = resolve(resolver, expression->parts[0]);
        return ld_term_and(pool, term, resolve(resolver, expression->parts[1]));
    default:
        return ld_term_not(pool, resolve(resolver, expression->parts[0]));
    }
}

ld_term ld_expression_term(struct ld_lexer *lexer, const struct ld_expression *expression) {
    return resolve((struct resolver){lexer, .place = lexer->text.data}, expression);
}

ld_term ld_rule_term(struct ld_lexer *lexer, uint32_t rule) {
    return resolve_rule((struct resolver){lexer, .place = lexer->text.data}, rule);
}

const struct ld_expression *ld_grammar_whole(struct ld_grammar *grammar, uint32_t label,
                                             struct ld_ending ending) {
    struct ld_pool *pool = grammar->pool;
    struct ld_terminal terminal = {label, .size = 1, .ending = ending};
    if (ld_label_is_term(label)) {
        terminal.term = ld_term_determinise(pool, label, false);
        terminal.ends_in_loop = ld_term_has_counts(pool, terminal.term) ||
                                !ld_term_is_within(pool, terminal.term, LONG_MATCH);
    }
    return ld_grammar_terminal(grammar, terminal);
}

const struct ld_expression *ld_rule_terminal(struct ld_lexer *lexer, uint32_t rule,
                                             struct ld_ending ending) {
    ending.budget = lexer->grammar->rules.items[rule].attributes.max_tokens;
    return ld_grammar_whole(lexer->grammar, ld_rule_term(lexer, rule), ending);
}
