/* Builds expressions, and simplifies away the parts that match nothing or only the empty text. */
#include "mask/grammar/syntax.h"

const struct ld_expression ld_no_text = {.terminal.term = LD_TERM_EMPTY};
const struct ld_expression ld_empty_text = {.terminal.term = LD_TERM_EPSILON};

static const struct ld_expression *make(struct ld_grammar *grammar,
                                        const struct ld_expression *head,
                                        const struct ld_expression *const *parts, size_t count) {
    struct ld_meter *meter = grammar->meter;
    size_t size = sizeof *head + count * sizeof *parts;
    grammar->charged += size;
    if (!ld_meter_memory(meter, size) || !ld_meter_work(meter, 1 + count / 8)) {
        return &ld_no_text;
    }
    struct ld_expression *expression = ld_arena_allocate(&grammar->arena, 1, size);
    if (expression == NULL) {
        ld_meter_allocated(meter, false);
        return &ld_no_text;
    }
    *expression = *head;
    for (; expression->part_count < count; expression->part_count++) {
        const struct ld_expression *part = parts[expression->part_count];
        uint32_t depth = part->depth + (head->kind != LD_EXPRESSION_SEQUENCE &&
                                        head->kind != LD_EXPRESSION_CHOICE);
        expression->parts[expression->part_count] = part;
        expression->depth = depth > expression->depth ? depth : expression->depth;
    }
    return expression;
}

const struct ld_expression *ld_grammar_terminal(struct ld_grammar *grammar,
                                                struct ld_terminal terminal) {
    if (terminal.term == LD_TERM_EMPTY || terminal.term == LD_TERM_EPSILON) {
        return terminal.term == LD_TERM_EMPTY ? &ld_no_text : &ld_empty_text;
    }
    return make(grammar, &(struct ld_expression){LD_EXPRESSION_TERMINAL, .terminal = terminal},
                NULL, 0);
}

const struct ld_expression *ld_grammar_reference(struct ld_grammar *grammar, uint32_t rule) {
    return make(grammar, &(struct ld_expression){LD_EXPRESSION_RULE, .rule = rule}, NULL, 0);
}

const struct ld_expression *ld_grammar_repeat(struct ld_grammar *grammar,
                                              const struct ld_expression *part,
                                              struct ld_counts counts) {
    if (counts.max == 0 || part == &ld_empty_text || part == &ld_no_text) {
        return counts.min == 0 ? &ld_empty_text : part;
    }
    if (counts.min == 1 && counts.max == 1) {
        return part;
    }
    return make(grammar, &(struct ld_expression){LD_EXPRESSION_REPEAT, .counts = counts}, &part, 1);
}

const struct ld_expression *ld_grammar_operation(struct ld_grammar *grammar,
                                                 enum ld_expression_kind kind,
                                                 const struct ld_expression *first,
                                                 const struct ld_expression *second) {
    const struct ld_expression *parts[] = {first, second};
    return make(grammar, &(struct ld_expression){.kind = kind}, parts, second == NULL ? 1 : 2);
}

const struct ld_expression *ld_grammar_join(struct ld_grammar *grammar,
                                            const struct ld_expression *first,
                                            const struct ld_expression *second) {
    size_t mark = grammar->stack.count;
    ld_grammar_push(grammar, first);
    ld_grammar_push(grammar, second);
    return ld_grammar_pop(grammar, mark, LD_EXPRESSION_SEQUENCE);
}

void ld_grammar_push(struct ld_grammar *grammar, const struct ld_expression *part) {
    ld_meter_allocated(grammar->meter, LD_ARRAY_PUSH(&grammar->stack, part));
}

const struct ld_expression *ld_grammar_pop(struct ld_grammar *grammar, size_t mark,
                                           enum ld_expression_kind kind) {
    const struct ld_expression *neutral =
        kind == LD_EXPRESSION_SEQUENCE ? &ld_empty_text : &ld_no_text;
    const struct ld_expression **stack = grammar->stack.items;
    size_t end = grammar->stack.count;
    size_t kept = mark;
    grammar->stack.count = mark;
    for (size_t i = mark; i < end; i++) {
        if (stack[i] == &ld_no_text && kind == LD_EXPRESSION_SEQUENCE) {
            return &ld_no_text;
        }
        if (stack[i] != neutral) {
            stack[kept++] = stack[i];
        }
    }
    if (kept - mark <= 1) {
        return kept == mark ? neutral : stack[mark];
    }
    return make(grammar, &(struct ld_expression){.kind = kind}, stack + mark, kept - mark);
}

uint32_t ld_grammar_add_rule(struct ld_grammar *grammar, struct ld_rule rule) {
    bool added = ld_meter_allocated(grammar->meter, LD_ARRAY_PUSH(&grammar->rules, rule));
    return added ? (uint32_t)grammar->rules.count - 1 : LD_ROOT_RULE;
}

struct ld_bytes ld_grammar_keep(struct ld_grammar *grammar, struct ld_bytes text) {
    const uint8_t *copy =
        text.size == 0 ? NULL : ld_arena_copy(&grammar->arena, text.data, text.size, 1);
    ld_meter_allocated(grammar->meter, copy != NULL || text.size == 0);
    return copy == NULL ? ld_bytes_of("") : (struct ld_bytes){copy, text.size};
}

void ld_grammar_free(struct ld_grammar *grammar) {
    grammar->meter->memory -= grammar->charged;
    free(grammar->rules.items);
    free(grammar->stack.items);
    ld_arena_free(&grammar->arena);
}
