/* A constraint as its user wrote it. Everything here is borrowed. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/key.h"

enum ld_language_kind {
    LD_LANGUAGE_ANY,     /* any text, and any special token */
    LD_LANGUAGE_WITHOUT, /* the same, but the text never holds one of `strings` */
    LD_LANGUAGE_CHOICE,  /* exactly one of `strings` */
    LD_LANGUAGE_REGEX,
    LD_LANGUAGE_GRAMMAR,
    LD_LANGUAGE_JSON_SCHEMA,
    LD_LANGUAGE_TAGS,           /* free text with constrained spans in it */
    LD_LANGUAGE_STRUCTURAL_TAG, /* XGrammar's JSON */
    LD_LANGUAGE_COMPOSITION,    /* what the last of `nodes` matches */
};

/* How a model writes a call's arguments; mask/arguments/styles.c has the rules of each. */
enum ld_argument_style {
    LD_ARGUMENTS_JSON,
    LD_ARGUMENTS_QWEN_XML,
    LD_ARGUMENTS_MINIMAX_XML,
    LD_ARGUMENTS_GLM_XML,
    LD_ARGUMENTS_DEEPSEEK_XML,
    LD_ARGUMENTS_DEEPSEEK_V4_1_XML,
    LD_ARGUMENTS_KIMI_K3_XML,
    LD_ARGUMENTS_COHERE_XML,
    LD_ARGUMENTS_MINIMAX_M3_XML,
    LD_ARGUMENTS_GEMMA,
};

enum ld_key_order {
    LD_KEY_ORDER_REQUIRED, /* required keys in the schema's order, and the others anywhere */
    LD_KEY_ORDER_SCHEMA,
    LD_KEY_ORDER_ANY,
};

struct ld_json_style {
    enum ld_key_order key_order;
    bool compact; /* no whitespace, instead of a bounded amount */
    bool closed; /* an object that lists its keys has no others, unless the schema speaks of them */
    bool narrow; /* no exponent under a bound, no 2.0 for 2, and indents of at most four */
    enum ld_argument_style arguments;
    uint32_t most_whitespace; /* unless 0, a tighter bound on each run of it */
    bool bare_integers;       /* no 2.0 for 2; it follows from the rest of the language */
};

struct ld_node;
struct ld_tag;

/* In triggers and in the begin and end of a tag or of reasoning, the piece of a special token
 * stands for that token. */
struct ld_tags {
    const struct ld_tag *tags;
    size_t tag_count;
    const struct ld_bytes *triggers; /* each starts some tag's begin; with none, the begins do */
    size_t trigger_count;
    bool at_least_one;     /* the output starts with a tag */
    bool stop_after_first; /* the output ends with its first tag */
};

struct ld_language {
    enum ld_language_kind kind;
    struct ld_bytes text;           /* of a regex, grammar or schema */
    const struct ld_bytes *strings; /* for a schema, what its strings and keys may not hold */
    size_t string_count;
    bool is_lark;     /* a grammar is written in Lark, instead of GBNF */
    bool is_input;    /* a grammar's text is the argument "input", in the style of `json_style` */
    bool is_xgrammar; /* a schema has the meaning that XGrammar gives it */
    struct ld_json_style json_style;
    struct ld_tags tags;
    const struct ld_node *nodes;
    size_t node_count;
};

struct ld_tag {
    struct ld_bytes begin;
    struct ld_language content; /* not tags again */
    struct ld_bytes end;
    bool has_node; /* in a composition: the content is that earlier node instead */
    uint32_t node;
};

/* Free text before the answer. It is off when `end` is empty. */
struct ld_reasoning {
    struct ld_bytes begin; /* empty when the prompt has opened the reasoning already */
    struct ld_bytes end;
    bool has_budget;
    uint32_t budget;  /* tokens after which `end` is forced */
    bool is_optional; /* the answer may come without a thought; it needs a `begin` */
};

/* A marker is text in which the piece of a special token, or of an end token, stands for that
 * token. An end token that is named so ends the output if the text then matches. */
enum ld_node_kind {
    LD_NODE_LANGUAGE, /* `language`, which is not a composition */
    LD_NODE_LITERAL,  /* the marker `text`, which may be empty */
    /* One whole token, among `ids` or with one of `strings` as its piece. With `is_complement`, any
     * other but an end token, and a special one only with `any_special`. */
    LD_NODE_TOKENS,
    /* Any bytes that hold none of the markers `strings`, up to `max` characters if `has_max`. With
     * `any_special`, special tokens may come among them. */
    LD_NODE_TEXT,
    LD_NODE_SEQUENCE, /* each child in turn; with none, the empty text */
    LD_NODE_ONE_OF,   /* any one child */
    LD_NODE_REPEAT,   /* its one child, at least `min` times, and at most `max` if `has_max` */
    /* Its first child, an LD_NODE_TEXT, goes on until it shows one of the markers `strings`, the
     * triggers. The second child then matches from that trigger's first byte, so it must be able to
     * start with each. Unless `is_required`, the text may end with no trigger. With `loops`, the
     * text comes again after the second child. */
    LD_NODE_DISPATCH,
    LD_NODE_REASONING, /* a thought as `reasoning` says, and then its child, if it has one */
};

/* One part of a composition. A kind reads only the fields that it names above, and the last four.
 */
struct ld_node {
    enum ld_node_kind kind;
    struct ld_language language;
    struct ld_reasoning reasoning;
    struct ld_bytes text;
    const struct ld_bytes *strings;
    size_t string_count;
    const uint32_t *ids;
    size_t id_count;
    const uint32_t *children; /* the indexes of earlier nodes, which may have several parents */
    size_t child_count;
    uint32_t min;
    uint32_t max;
    bool has_max;
    bool is_complement;
    bool any_special;
    bool is_required;
    bool loops;

    struct ld_bytes name; /* unless empty, results report the part by it; it holds no "/" */
    bool is_thought;      /* stop strings sleep inside it */
    bool has_budget;
    uint32_t budget; /* after this many tokens, each piece of it ends as soon as it can */
};

struct ld_constraint_source {
    struct ld_language language;
    struct ld_reasoning reasoning;
};

#define LD_MAX_GIVEN_NODES (1 << 17)

/* For whoever reads a list of nodes, before making room for it. */
bool ld_check_node_count(size_t count, struct ld_error *error);

/* The bytes of all of its text, and one more for each string of a list. */
size_t ld_source_size(const struct ld_constraint_source *source);
struct ld_key ld_source_key(const struct ld_constraint_source *source);
/* Of all but its children, and what any kind can have. */
struct ld_key ld_node_content_key(const struct ld_node *node);
/* Makes the source point at copies in the arena. False when memory runs out. */
bool ld_source_detach(struct ld_constraint_source *source, struct ld_arena *arena);
