/* Turns a rule that starts or ends with itself into a loop (Arden's rule), so that it can be folded
 * into a terminal:
 *
 *     a ::= a x | y    becomes    a ::= y x*
 *     a ::= x a | y    becomes    a ::= x* y
 *
 * That holds even where x and y mention the rule again. The parser takes any recursion left over.
 */
#include "mask/grammar/syntax.h"

enum side {
    LEFT,
    RIGHT,
};

struct peeler {
    struct ld_grammar *grammar;
    uint32_t rule;
    enum side side;
};

/* An expression's texts: the rule with `beside` next to it, or `others`. */
struct peeled {
    const struct ld_expression *beside;
    const struct ld_expression *others;
};

static uint32_t edge_of(const struct peeler *peeler, const struct ld_expression *sequence) {
    return peeler->side == LEFT ? 0 : sequence->part_count - 1;
}

static const struct ld_expression *replace_edge(const struct peeler *peeler,
                                                const struct ld_expression *sequence,
                                                const struct ld_expression *edge) {
    size_t mark = peeler->grammar->stack.count;
    for (uint32_t i = 0; i < sequence->part_count; i++) {
        ld_grammar_push(peeler->grammar,
                        i == edge_of(peeler, sequence) ? edge : sequence->parts[i]);
    }
    return ld_grammar_pop(peeler->grammar, mark, LD_EXPRESSION_SEQUENCE);
}

static struct peeled peel(const struct peeler *peeler, const struct ld_expression *expression);

static struct peeled peel_choice(const struct peeler *peeler, const struct ld_expression *choice) {
    struct ld_grammar *grammar = peeler->grammar;
    struct peeled *parts = calloc(choice->part_count, sizeof *parts);
    if (parts == NULL) {
        ld_meter_allocated(grammar->meter, false);
        return (struct peeled){&ld_no_text, choice};
    }
    size_t mark = grammar->stack.count;
    for (uint32_t i = 0; i < choice->part_count; i++) {
        parts[i] = peel(peeler, choice->parts[i]);
        ld_grammar_push(grammar, parts[i].beside);
    }
    struct peeled peeled = {ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE), choice};
    if (peeled.beside != &ld_no_text) {
        for (uint32_t i = 0; i < choice->part_count; i++) {
            ld_grammar_push(grammar, parts[i].others);
        }
        peeled.others = ld_grammar_pop(grammar, mark, LD_EXPRESSION_CHOICE);
    }
    free(parts);
    return peeled;
}

static struct peeled peel(const struct peeler *peeler, const struct ld_expression *expression) {
    if (expression->kind == LD_EXPRESSION_RULE && expression->rule == peeler->rule) {
        return (struct peeled){&ld_empty_text, &ld_no_text};
    }
    if (expression->kind == LD_EXPRESSION_CHOICE) {
        return peel_choice(peeler, expression);
    }
    bool is_optional = expression->kind == LD_EXPRESSION_REPEAT && expression->counts.max == 1;
    struct peeled edge = {&ld_no_text, expression};
    if (is_optional || expression->kind == LD_EXPRESSION_SEQUENCE) {
        edge = peel(peeler, expression->parts[edge_of(peeler, expression)]);
    }
    if (edge.beside == &ld_no_text) {
        return (struct peeled){&ld_no_text, expression};
    }
    if (is_optional) {
        return (struct peeled){edge.beside,
                               ld_grammar_repeat(peeler->grammar, edge.others, expression->counts)};
    }
    return (struct peeled){replace_edge(peeler, expression, edge.beside),
                           replace_edge(peeler, expression, edge.others)};
}

static bool make_loop(struct ld_grammar *grammar, uint32_t rule, enum side side) {
    const struct ld_expression **body = &grammar->rules.items[rule].body;
    struct peeled peeled = peel(&(struct peeler){grammar, rule, side}, *body);
    if (peeled.beside == &ld_no_text) {
        return false;
    }
    const struct ld_expression *loop =
        ld_grammar_repeat(grammar, peeled.beside, (struct ld_counts){0, LD_UNBOUNDED});
    *body = side == LEFT ? ld_grammar_join(grammar, peeled.others, loop)
                         : ld_grammar_join(grammar, loop, peeled.others);
    return true;
}

bool ld_grammar_make_loops(struct ld_grammar *grammar) {
    for (uint32_t rule = 0; rule < grammar->rules.count && ld_meter_work(grammar->meter, 1);
         rule++) {
        if (!make_loop(grammar, rule, LEFT)) {
            make_loop(grammar, rule, RIGHT);
        }
    }
    return ld_meter_ok(grammar->meter);
}
