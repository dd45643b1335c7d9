/* A grammar as a tree for each rule. Failures go to the meter, and leave harmless trees. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "mask/grammar/embedded.h"

/* Of parentheses, and of repeats; so it bounds all recursion over a tree. */
#define LD_GRAMMAR_MAX_DEPTH 500

#define LD_ROOT_RULE 0

enum ld_expression_kind {
    LD_EXPRESSION_TERMINAL,
    LD_EXPRESSION_RULE,
    LD_EXPRESSION_SEQUENCE,
    LD_EXPRESSION_CHOICE,
    LD_EXPRESSION_REPEAT, /* of its one part */
    /* These two last only until a front end has made terms of them. */
    LD_EXPRESSION_BOTH,
    LD_EXPRESSION_NOT,
};

/* How a terminal ends, as lexemes.h describes. All zeros is anywhere, with no consequence. */
struct ld_ending {
    ld_term barred;       /* the characters that may not come next */
    uint32_t budget;      /* unless 0, it ends as soon as it can after this many tokens */
    bool preempts;        /* its end is the end of all that is being read beside it */
    bool is_ignored;      /* it stands only before another terminal */
    bool needs_successor; /* no other ignored text can follow it */
};

static inline bool ld_ending_is_plain(struct ld_ending ending) {
    return ending.barred == LD_TERM_EMPTY && ending.budget == 0 && !ending.preempts &&
           !ending.is_ignored;
}

struct ld_terminal {
    ld_term term;      /* or a label of something embedded */
    uint32_t size;     /* how many literals and classes went into it */
    bool ends_in_loop; /* there is no loop anywhere else in it */
    bool is_star;
    struct ld_ending ending;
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
    uint32_t depth; /* of the repeats and operations in it */
    uint32_t part_count;
    const struct ld_expression *parts[];
};

struct ld_attributes {
    const struct ld_expression *suffix; /* or NULL */
    uint32_t max_tokens;                /* or 0 */
    uint32_t max_chars;
    bool has_max_chars;
    bool is_lazy;
};

/* Whether they make their rule one terminal. */
static inline bool ld_attributes_are_set(struct ld_attributes attributes) {
    return attributes.is_lazy || attributes.max_tokens > 0 || attributes.has_max_chars;
}

enum ld_term_progress {
    LD_TERM_UNKNOWN,
    LD_TERM_BEGUN,
    LD_TERM_KNOWN,
};

struct ld_rule {
    struct ld_bytes name;             /* at its first mention in the text */
    const struct ld_expression *body; /* NULL until it is defined */
    struct ld_attributes attributes;
    enum ld_term_progress progress;
    ld_term term; /* of a rule that is part of a terminal */
};

struct ld_grammar {
    struct ld_pool *pool;
    struct ld_meter *meter;
    struct ld_embeddings *embeddings;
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

/* The second part is NULL for LD_EXPRESSION_NOT. */
const struct ld_expression *ld_grammar_operation(struct ld_grammar *grammar,
                                                 enum ld_expression_kind kind,
                                                 const struct ld_expression *first,
                                                 const struct ld_expression *second);
const struct ld_expression *ld_grammar_join(struct ld_grammar *grammar,
                                            const struct ld_expression *first,
                                            const struct ld_expression *second);

void ld_grammar_push(struct ld_grammar *grammar, const struct ld_expression *part);
/* Makes a sequence or choice of the parts pushed since the stack's count was `mark`. */
const struct ld_expression *ld_grammar_pop(struct ld_grammar *grammar, size_t mark,
                                           enum ld_expression_kind kind);

/* A new rule. After a failure the root stands in for it. */
uint32_t ld_grammar_add_rule(struct ld_grammar *grammar, struct ld_rule rule);
/* A copy that lasts as long as the trees. */
struct ld_bytes ld_grammar_keep(struct ld_grammar *grammar, struct ld_bytes text);

void ld_grammar_free(struct ld_grammar *grammar);

/* Reads a notation. After it every rule is defined, and their names point into the text. */
typedef bool ld_front_end(struct ld_grammar *grammar, struct ld_bytes text);

/* The passes, in order. Lark has a front end of its own. */
bool ld_gbnf_parse(struct ld_grammar *grammar, struct ld_bytes text);
bool ld_grammar_make_loops(struct ld_grammar *grammar);
bool ld_grammar_fold(struct ld_grammar *grammar);
