/* A grammar as a tree for each rule. Failures go to the meter, and leave harmless trees. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "mask/regex/regex.h"

/* Of parentheses, and of repeats; so it bounds all recursion over a tree. */
#define LD_GRAMMAR_MAX_DEPTH 500

#define LD_ROOT_RULE 0

enum ld_expression_kind {
    LD_EXPRESSION_TERMINAL,
    LD_EXPRESSION_RULE,
    LD_EXPRESSION_SEQUENCE,
    LD_EXPRESSION_CHOICE,
    LD_EXPRESSION_REPEAT, /* of its one part */
};

struct ld_terminal {
    ld_term term;
    uint32_t size;     /* how many literals and classes went into it */
    bool ends_in_loop; /* there is no loop anywhere else in it */
    bool is_star;
};

struct ld_counts {
    uint32_t min;
    uint32_t max; /* may be LD_UNBOUNDED */
};

/* It never changes, so trees may share it. */
struct ld_expression {
    enum ld_expression_kind kind;
    union {
        struct ld_terminal terminal;
        uint32_t rule;
        struct ld_counts counts;
    };
    uint32_t depth; /* of the repeats in it */
    uint32_t part_count;
    const struct ld_expression *parts[];
};

struct ld_rule {
    struct ld_bytes name;             /* at its first mention in the text */
    const struct ld_expression *body; /* NULL until it is defined */
};

struct ld_grammar {
    struct ld_pool *pool;
    struct ld_meter *meter;
    LD_ARRAY(struct ld_rule) rules;
    LD_ARRAY(const struct ld_expression *) stack; /* each user pops the parts that it pushed */
    struct ld_arena arena;
    size_t charged; /* to the meter, until the trees are freed */
};

extern const struct ld_expression ld_no_text;
extern const struct ld_expression ld_empty_text;

const struct ld_expression *ld_grammar_terminal(struct ld_grammar *grammar,
                                                struct ld_terminal terminal);
const struct ld_expression *ld_grammar_reference(struct ld_grammar *grammar, uint32_t rule);
const struct ld_expression *ld_grammar_repeat(struct ld_grammar *grammar,
                                              const struct ld_expression *part,
                                              struct ld_counts counts);

void ld_grammar_push(struct ld_grammar *grammar, const struct ld_expression *part);
/* Makes a sequence or choice of the parts pushed since the stack's count was `mark`. */
const struct ld_expression *ld_grammar_pop(struct ld_grammar *grammar, size_t mark,
                                           enum ld_expression_kind kind);

void ld_grammar_free(struct ld_grammar *grammar);

/* The passes, in order. After the first, every rule is defined; the names point into the text. */
bool ld_grammar_parse(struct ld_grammar *grammar, struct ld_bytes text);
bool ld_grammar_make_loops(struct ld_grammar *grammar);
bool ld_grammar_fold(struct ld_grammar *grammar);
