/* Folds regular parts of the rules into terminals, which run as DFAs.
 *
 * A terminal stops after its first loop, even where more could be folded. Inside a loop such as
 * [^"]* most tokens are allowed, and finding them takes a walk of the vocabulary. When nothing
 * follows the loop in its term, every use of it in every grammar shares that one walk. */
#include "mask/grammar/graph.h"
#include "mask/grammar/syntax.h"

enum {
    /* Rules that mention each other twice could otherwise double a term at each level. */
    LARGEST_PART = 256,
    /* A repeat of up to this many, as in hex{4}, is not a loop. */
    FEW = 8,
};

static bool is_foldable(const struct ld_expression *expression) {
    return expression->kind == LD_EXPRESSION_TERMINAL &&
           expression->terminal.size <= LARGEST_PART &&
           ld_label_is_term(expression->terminal.term) &&
           ld_ending_is_plain(expression->terminal.ending);
}

static bool is_loopless(const struct ld_expression *expression) {
    return is_foldable(expression) && !expression->terminal.ends_in_loop;
}

static const struct ld_expression *fold(struct ld_grammar *grammar,
                                        const struct ld_expression *expression);

/* Goes backwards, as terms are best built from their end. Joined parts leave the empty text. */
static const struct ld_expression *join_sequence(struct ld_grammar *grammar, size_t mark) {
    const struct ld_expression **stack = grammar->stack.items;
    for (size_t i = grammar->stack.count; i > mark + 1; i--) {
        const struct ld_expression *first = stack[i - 2];
        const struct ld_expression *rest = stack[i - 1];
        if (is_loopless(first) && is_foldable(rest)) {
            struct ld_terminal both = {
                ld_term_concat(grammar->pool, first->terminal.term, rest->terminal.term),
                first->terminal.size + rest->terminal.size,
                .ends_in_loop = rest->terminal.ends_in_loop,
            };
            stack[i - 2] = ld_grammar_terminal(grammar, both);
            stack[i - 1] = &ld_empty_text;
        }
    }
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_SEQUENCE);
}

/* The terminal that joins alternatives comes last. */
static const struct ld_expression *join_choice(struct ld_grammar *grammar, size_t mark) {
    LD_ARRAY(ld_term) terms = {0};
    uint64_t size = 1;
    for (size_t i = mark; i < grammar->stack.count; i++) {
        const struct ld_expression *part = grammar->stack.items[i];
        if (is_loopless(part)) {
            ld_meter_allocated(grammar->meter, LD_ARRAY_PUSH(&terms, part->terminal.term));
            size += part->terminal.size;
            grammar->stack.items[i] = &ld_no_text;
        }
    }
    struct ld_terminal any = {
        .term = ld_term_or_all(grammar->pool, terms.items, terms.count),
        .size = size > LARGEST_PART ? LARGEST_PART + 1 : (uint32_t)size,
    };
    free(terms.items);
    ld_grammar_push(grammar, ld_grammar_terminal(grammar, any));
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
}

static const struct ld_expression *
repeat_terminal(struct ld_grammar *grammar, struct ld_terminal part, struct ld_counts counts) {
    return ld_grammar_terminal(
        grammar, (struct ld_terminal){
                     .term = ld_term_repeat(grammar->pool, part.term, counts.min, counts.max),
                     .size = 1 + part.size * (counts.max > FEW ? 1 : counts.max),
                     .ends_in_loop = part.ends_in_loop || counts.max > FEW,
                     .is_star = counts.min == 0 && counts.max == LD_UNBOUNDED,
                 });
}

/* (x | y)* is (x+ | y)*, in which a token made of many x stays in one terminal. */
static const struct ld_expression *loop_inside(struct ld_grammar *grammar,
                                               const struct ld_expression *choice) {
    size_t mark = grammar->stack.count;
    for (uint32_t i = 0; i < choice->part_count; i++) {
        const struct ld_expression *part = choice->parts[i];
        struct ld_counts some = {1, LD_UNBOUNDED};
        ld_grammar_push(grammar,
                        is_loopless(part) ? repeat_terminal(grammar, part->terminal, some) : part);
    }
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
}

static const struct ld_expression *fold_repeat(struct ld_grammar *grammar,
                                               const struct ld_expression *repeat) {
    const struct ld_expression *part = fold(grammar, repeat->parts[0]);
    struct ld_counts counts = repeat->counts;
    if (is_loopless(part) || (is_foldable(part) && counts.max == 1)) {
        return repeat_terminal(grammar, part->terminal, counts);
    }
    if (part->kind == LD_EXPRESSION_CHOICE && counts.max == LD_UNBOUNDED) {
        part = loop_inside(grammar, part);
    }
    return ld_grammar_repeat(grammar, part, counts);
}

static const struct ld_expression *fold(struct ld_grammar *grammar,
                                        const struct ld_expression *expression) {
    if (expression->kind == LD_EXPRESSION_TERMINAL || !ld_meter_work(grammar->meter, 1)) {
        return expression;
    }
    if (expression->kind == LD_EXPRESSION_RULE) {
        const struct ld_expression *body = grammar->rules.items[expression->rule].body;
        return body->kind == LD_EXPRESSION_TERMINAL ? body : expression;
    }
    if (expression->kind == LD_EXPRESSION_REPEAT) {
        return fold_repeat(grammar, expression);
    }
    size_t mark = grammar->stack.count;
    for (uint32_t i = 0; i < expression->part_count; i++) {
        ld_grammar_push(grammar, fold(grammar, expression->parts[i]));
    }
    return expression->kind == LD_EXPRESSION_SEQUENCE ? join_sequence(grammar, mark)
                                                      : join_choice(grammar, mark);
}

static void add_mentions(struct ld_graph *mentions, uint32_t rule,
                         const struct ld_expression *expression, struct ld_meter *meter) {
    if (expression->kind == LD_EXPRESSION_RULE) {
        ld_graph_add(mentions, rule, expression->rule, meter);
    }
    for (uint32_t i = 0; i < expression->part_count; i++) {
        add_mentions(mentions, rule, expression->parts[i], meter);
    }
}

/* Marks the rules that are mentioned other than as the whole of an endless repeat. */
static void mark_single_uses(const struct ld_expression *expression, bool *is_used_singly) {
    if (expression->kind == LD_EXPRESSION_RULE) {
        is_used_singly[expression->rule] = true;
    }
    bool is_loop =
        expression->kind == LD_EXPRESSION_REPEAT && expression->counts.max == LD_UNBOUNDED;
    for (uint32_t i = 0; i < expression->part_count; i++) {
        if (!is_loop || expression->parts[i]->kind != LD_EXPRESSION_RULE) {
            mark_single_uses(expression->parts[i], is_used_singly);
        }
    }
}

/* The same goes for  a ::= x | y  where each mention of the rule is a* or a+. */
static void loop_inside_rules(struct ld_grammar *grammar) {
    bool *is_used_singly = calloc(grammar->rules.count + 1, sizeof *is_used_singly);
    if (is_used_singly == NULL) {
        ld_meter_allocated(grammar->meter, false);
        return;
    }
    is_used_singly[LD_ROOT_RULE] = true;
    for (size_t i = 0; i < grammar->rules.count; i++) {
        mark_single_uses(grammar->rules.items[i].body, is_used_singly);
    }
    for (size_t i = 0; i < grammar->rules.count; i++) {
        struct ld_rule *rule = &grammar->rules.items[i];
        if (!is_used_singly[i] && rule->body->kind == LD_EXPRESSION_CHOICE) {
            rule->body = loop_inside(grammar, rule->body);
        }
    }
    free(is_used_singly);
}

/* A rule is folded after those that it mentions, except in a cycle. */
bool ld_grammar_fold(struct ld_grammar *grammar) {
    struct ld_graph mentions = {0};
    for (uint32_t rule = 0; rule < grammar->rules.count; rule++) {
        add_mentions(&mentions, rule, grammar->rules.items[rule].body, grammar->meter);
    }
    struct ld_membership *order = ld_graph_seal(&mentions, grammar->rules.count, grammar->meter)
                                      ? ld_graph_components(&mentions, grammar->meter)
                                      : NULL;
    for (size_t i = 0; order != NULL && i < grammar->rules.count; i++) {
        struct ld_rule *rule = &grammar->rules.items[order[i].node];
        rule->body = fold(grammar, rule->body);
    }
    loop_inside_rules(grammar);
    free(order);
    ld_graph_free(&mentions);
    return ld_meter_ok(grammar->meter);
}
