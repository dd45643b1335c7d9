/* Turns Lark's two levels, lexemes and rules, into the rules of a scannerless parser:
 *
 *     start: NAME "=" NAME    with    %ignore " "    becomes    NAME " "* "=" " "* NAME " "*
 *
 * A lexer takes the longest match, so NAME also bars the characters that would lengthen any match
 * of it (grammar/lexemes.h). It does so only if some ignored text, a separator, can stand between
 * it and whatever comes next; otherwise the bar could leave no way to go on. */
#include "mask/lark/reader.h"

enum {
    /* A lexeme with more states than this bars nothing. */
    MOST_STATES = 128
};

struct lowering {
    struct ld_lexer *lexer;
    struct ld_grammar *grammar;
    const struct ld_expression *skip; /* what may be ignored after a lexeme */
    ld_term separators;               /* the ignored texts after which anything may come */
    struct ld_table bars;             /* by the hash of a term */
};

static ld_term starting_outside(struct ld_pool *pool, ld_term term, ld_term characters) {
    ld_term others = ld_set_complement(pool, characters);
    return ld_term_and(pool, term, ld_term_concat(pool, others, LD_TERM_ANYTHING));
}

/* Lists the states that the edges lead to, and returns the characters that lead to a match. */
static ld_term follow_edges(struct ld_pool *pool, ld_term state, ld_term *states, size_t *count) {
    struct ld_edges edges = ld_term_edges(pool, state);
    ld_range_array matching = {0};
    for (uint32_t i = 0; i < edges.count && *count < MOST_STATES; i++) {
        struct ld_edge edge = edges.items[i];
        size_t known = 0;
        while (known < *count && states[known] != edge.next) {
            known++;
        }
        states[known] = edge.next;
        *count += known == *count;
        if (ld_term_is_nullable(pool, edge.next)) {
            ld_meter_allocated(pool->meter,
                               LD_ARRAY_PUSH(&matching, (struct ld_range){edge.first, edge.last}));
        }
    }
    ld_meter_work(pool->meter, edges.count);
    ld_term characters = ld_term_set(pool, matching.items, matching.count);
    free(matching.items);
    return characters;
}

/* The characters that make a longer match of every match. */
static ld_term lengtheners(struct ld_pool *pool, ld_term term) {
    ld_term states[MOST_STATES] = {term};
    size_t count = 1;
    ld_term common =
        ld_term_is_within(pool, term, UINT32_MAX) ? LD_TERM_EMPTY : LD_TERM_ANY_CHARACTER;
    for (size_t i = 0; i < count && count < MOST_STATES && common != LD_TERM_EMPTY; i++) {
        ld_term characters = follow_edges(pool, states[i], states, &count);
        if (ld_term_is_nullable(pool, states[i])) {
            common = ld_term_and(pool, common, characters);
        }
    }
    return count < MOST_STATES ? common : LD_TERM_EMPTY;
}

static bool can_be_separated(const struct lowering *lowering, ld_term barred) {
    struct ld_pool *pool = lowering->grammar->pool;
    return !ld_term_is_empty(pool, starting_outside(pool, lowering->separators, barred));
}

static ld_term bar_of(struct lowering *lowering, uint32_t label) {
    struct ld_pool *pool = lowering->grammar->pool;
    if (lowering->separators == LD_TERM_EMPTY || !ld_label_is_term(label) ||
        ld_term_is_within(pool, label, UINT32_MAX)) {
        return LD_TERM_EMPTY;
    }
    uint64_t hash = ld_term_hash(pool, label).low;
    struct ld_probe probe = ld_table_probe(&lowering->bars, hash);
    while (ld_table_next(&lowering->bars, &probe)) {
        if (probe.value >> 32 == label) {
            return (ld_term)probe.value;
        }
    }
    ld_term barred = lengtheners(pool, label);
    barred = can_be_separated(lowering, barred) ? barred : LD_TERM_EMPTY;
    ld_meter_allocated(pool->meter,
                       ld_table_insert(&lowering->bars, hash, (uint64_t)label << 32 | barred));
    return barred;
}

/* ---- Ignored text ---- */

/* Spaces need no bar, since the next one is ignored anyway. A comment needs one, or it could end
 * in the middle of its line. */
static ld_term bar_of_ignored(struct ld_pool *pool, ld_term term) {
    ld_term barred = lengtheners(pool, term);
    bool is_split_harmlessly =
        ld_term_is_empty(pool, ld_term_and(pool, barred, ld_term_not(pool, term)));
    return is_split_harmlessly ? LD_TERM_EMPTY : barred;
}

/* Leaves the comments on the stack, and the rest in `separators`. */
static void sort_ignored(struct lowering *lowering, const struct ld_expression *ignored) {
    struct ld_grammar *grammar = lowering->grammar;
    if (ignored->kind == LD_EXPRESSION_CHOICE) {
        for (uint32_t i = 0; i < ignored->part_count; i++) {
            sort_ignored(lowering, ignored->parts[i]);
        }
        return;
    }
    ld_term term = ld_expression_term(lowering->lexer, ignored);
    ld_term barred = bar_of_ignored(grammar->pool, term);
    if (barred == LD_TERM_EMPTY) {
        lowering->separators = ld_term_or(grammar->pool, lowering->separators, term);
    } else {
        ld_grammar_push(grammar,
                        ld_grammar_whole(grammar, term, (struct ld_ending){.barred = barred}));
    }
}

static const struct ld_expression *make_skip(struct lowering *lowering,
                                             const struct ld_lark_scope *scope) {
    struct ld_grammar *grammar = lowering->grammar;
    size_t mark = grammar->stack.count;
    for (size_t i = 0; i < scope->ignored.count; i++) {
        sort_ignored(lowering, scope->ignored.items[i]);
    }
    bool has_comments = grammar->stack.count > mark;
    for (size_t i = mark; i < grammar->stack.count; i++) {
        struct ld_terminal comment = grammar->stack.items[i]->terminal;
        comment.ending.is_ignored = true;
        comment.ending.needs_successor =
            scope->ignores_once || !can_be_separated(lowering, comment.ending.barred);
        grammar->stack.items[i] = ld_grammar_terminal(grammar, comment);
    }
    struct ld_counts counts = {0, scope->ignores_once ? 1 : LD_UNBOUNDED};
    ld_term separators =
        ld_term_repeat(grammar->pool, lowering->separators, has_comments, counts.max);
    ld_grammar_push(grammar,
                    ld_grammar_whole(grammar, separators, (struct ld_ending){.is_ignored = true}));
    const struct ld_expression *any = ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
    if (!has_comments) {
        return any;
    }
    struct ld_rule skip = {.body = ld_grammar_repeat(grammar, any, counts)};
    return ld_grammar_reference(grammar, ld_grammar_add_rule(grammar, skip));
}

/* ---- Rules ---- */

static bool is_lexeme(const struct lowering *lowering, const struct ld_expression *expression) {
    if (expression->kind == LD_EXPRESSION_RULE) {
        return ld_lark_is_terminal(lowering->grammar->rules.items[expression->rule].name);
    }
    return expression->kind == LD_EXPRESSION_BOTH || expression->kind == LD_EXPRESSION_NOT ||
           (expression->kind == LD_EXPRESSION_TERMINAL && expression != &ld_empty_text);
}

static const struct ld_expression *terminal_of(struct lowering *lowering,
                                               const struct ld_expression *lexeme) {
    uint32_t label = lexeme->kind == LD_EXPRESSION_TERMINAL
                         ? lexeme->terminal.term
                         : ld_expression_term(lowering->lexer, lexeme);
    return ld_grammar_whole(lowering->grammar, label,
                            (struct ld_ending){.barred = bar_of(lowering, label)});
}

static const struct ld_expression *lower(struct lowering *lowering,
                                         const struct ld_expression *expression);

/* The lexemes among the alternatives share one skip, so that they can be folded into one. */
static const struct ld_expression *lower_choice(struct lowering *lowering,
                                                const struct ld_expression *choice) {
    struct ld_grammar *grammar = lowering->grammar;
    size_t mark = grammar->stack.count;
    for (uint32_t i = 0; i < choice->part_count; i++) {
        if (is_lexeme(lowering, choice->parts[i])) {
            ld_grammar_push(grammar, terminal_of(lowering, choice->parts[i]));
        }
    }
    const struct ld_expression *lexemes = ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
    ld_grammar_push(grammar, ld_grammar_join(grammar, lexemes, lowering->skip));
    for (uint32_t i = 0; i < choice->part_count; i++) {
        if (!is_lexeme(lowering, choice->parts[i])) {
            ld_grammar_push(grammar, lower(lowering, choice->parts[i]));
        }
    }
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
}

static const struct ld_expression *lower(struct lowering *lowering,
                                         const struct ld_expression *expression) {
    struct ld_grammar *grammar = lowering->grammar;
    if (!ld_meter_work(grammar->meter, 1)) {
        return &ld_no_text;
    }
    if (is_lexeme(lowering, expression)) {
        return ld_grammar_join(grammar, terminal_of(lowering, expression), lowering->skip);
    }
    size_t mark = grammar->stack.count;
    switch (expression->kind) {
    case LD_EXPRESSION_CHOICE:
        return lower_choice(lowering, expression);
    case LD_EXPRESSION_REPEAT:
        return ld_grammar_repeat(grammar, lower(lowering, expression->parts[0]),
                                 expression->counts);
    case LD_EXPRESSION_SEQUENCE:
        for (uint32_t i = 0; i < expression->part_count; i++) {
            ld_grammar_push(grammar, lower(lowering, expression->parts[i]));
        }
        return ld_grammar_pop(grammar, mark, LD_EXPRESSION_SEQUENCE);
    case LD_EXPRESSION_RULE: /* one without a name is a nested grammar, and stands as a lexeme */
        return grammar->rules.items[expression->rule].name.size > 0
                   ? expression
                   : ld_grammar_join(grammar, expression, lowering->skip);
    default:
        return expression;
    }
}

static const struct ld_expression *lower_rule(struct lowering *lowering, uint32_t number) {
    struct ld_rule rule = lowering->grammar->rules.items[number];
    if (!ld_attributes_are_set(rule.attributes)) {
        return lower(lowering, rule.body);
    }
    struct ld_ending ending = {.preempts = rule.attributes.is_lazy};
    if (!rule.attributes.is_lazy) {
        ending.barred = bar_of(lowering, ld_rule_term(lowering->lexer, number));
    }
    return ld_grammar_join(lowering->grammar, ld_rule_terminal(lowering->lexer, number, ending),
                           lowering->skip);
}

/* A rule keeps its tree until all are lowered, since another may be made one terminal with it. */
void ld_lark_lower(struct ld_lark_reader *reader) {
    const struct ld_lark_scope *scope = reader->scope;
    struct ld_grammar *grammar = reader->lexer.grammar;
    struct lowering lowering = {&reader->lexer, .grammar = grammar};
    lowering.skip = make_skip(&lowering, scope);
    size_t mark = grammar->stack.count;
    for (size_t i = 0; i < scope->rules.count; i++) {
        ld_grammar_push(grammar, lower_rule(&lowering, scope->rules.items[i]));
    }
    for (size_t i = 0; i < scope->rules.count && ld_meter_ok(grammar->meter); i++) {
        grammar->rules.items[scope->rules.items[i]].body = grammar->stack.items[mark + i];
    }
    grammar->stack.count = mark;
    for (size_t i = scope->start; i < grammar->rules.count; i++) {
        struct ld_rule *rule = &grammar->rules.items[i];
        rule->body = ld_lark_is_terminal(rule->name) ? &ld_no_text : rule->body;
    }
    struct ld_rule *start = &grammar->rules.items[scope->start];
    start->name.size = 0;
    if (scope->ignores_first) {
        start->body = ld_grammar_join(grammar, lowering.skip, start->body);
    }
    ld_table_free(&lowering.bars);
}
