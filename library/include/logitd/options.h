/* The options of a sequence. <logitd/logitd.h> includes this. */
#ifndef LOGITD_OPTIONS_H
#define LOGITD_OPTIONS_H

#include <logitd/values.h>

/* One kind of span in free text, such as a tool call. */
typedef struct logitd_tag {
    logitd_text begin;
    const struct logitd_constraint *content; /* any constraint; NULL for free text */
    logitd_text end;
} logitd_tag;

/* A marker is text in which the piece of a special token stands for that token. */
typedef enum logitd_node_kind {
    /* `constraint`. If it is reasoning alone, the answer is its child, if any. */
    LOGITD_NODE_CONSTRAINT = 1,
    LOGITD_NODE_LITERAL, /* the marker `text` */
    /* One token of `tokens`, or with a piece among `strings`. With `complement`, any other. */
    LOGITD_NODE_TOKENS,
    LOGITD_NODE_TEXT,     /* any text without the markers `strings`, of up to `max` characters */
    LOGITD_NODE_SEQUENCE, /* each child in turn */
    LOGITD_NODE_ONE_OF,   /* any one child */
    LOGITD_NODE_REPEAT,   /* its child, from `min` to `max` times */
    /* The first child, a LOGITD_NODE_TEXT, until it shows one of the markers `strings`; and then
     * the second, from that marker's first byte. */
    LOGITD_NODE_DISPATCH
} logitd_node_kind;

/* One part of a composed constraint. What its kind does not use is left zero. */
typedef struct logitd_node {
    logitd_node_kind kind;
    const uint32_t *children; /* the indexes of earlier nodes */
    size_t child_count;
    const struct logitd_constraint *constraint;
    logitd_text text;
    logitd_texts strings;
    logitd_tokens tokens;
    uint32_t min, max;
    bool has_max;
    bool complement;
    bool any_special; /* free text, or a complement, may have special tokens */
    bool required;    /* a dispatch's text cannot end before a marker has come */
    bool loops;       /* a dispatch's text comes again after its second child */

    /* For any kind. */
    bool thought; /* stop strings sleep inside it */
    bool has_budget;
    uint32_t budget;  /* after this many tokens, each piece of it ends as soon as it can */
    logitd_text name; /* results report the part by it; it holds no "/" */
} logitd_node;

/* What the text must be: one kind of constraint, or reasoning, or reasoning and then one kind. */
typedef struct logitd_constraint {
    size_t struct_size;
    logitd_texts choice;
    logitd_text regex;
    logitd_text grammar;
    logitd_text json_schema;
    const logitd_tag *tags;
    size_t tag_count;

    /* With json_schema. */
    bool any_key_order;
    bool compact; /* no whitespace */

    /* With tags. */
    bool at_least_one;     /* the output starts with a tag */
    bool stop_after_first; /* the output ends with its first tag */
    logitd_texts triggers; /* each starts some tag's begin; with none, the begins do */

    logitd_text reasoning_begin; /* empty when the prompt has opened the reasoning */
    logitd_text reasoning_end;
    int64_t reasoning_budget; /* output tokens after which the end is forced, or -1 */

    /* With json_schema, a model's style of arguments, such as "qwen_xml". With a grammar, that or
     * "json" makes its text a call's one argument, "input". */
    logitd_text style;

    bool reasoning_optional; /* the answer may come without a thought */

    /* With json_schema. */
    bool schema_key_order; /* optional keys keep the schema's order too */
    bool closed; /* an object with "properties" has no keys that the schema is silent on */
    bool narrow; /* no exponent under a bound, integers in digits alone, and indents of at most four
                  */

    const logitd_node *nodes; /* a kind of its own: the text matches the last of these */
    size_t node_count;

    logitd_text structural_tag; /* another kind: XGrammar's JSON */
    logitd_text lark;           /* and another: a grammar in Lark, where `grammar` is in GBNF */
} logitd_constraint;

static inline logitd_constraint logitd_constraint_default(void) {
    logitd_constraint constraint;
    memset(&constraint, 0, sizeof constraint);
    constraint.struct_size = sizeof constraint;
    constraint.reasoning_budget = -1;
    return constraint;
}

typedef struct logitd_bias {
    logitd_token token;
    float value;
} logitd_bias;

typedef enum logitd_logprobs_at {
    LOGITD_LOGPROBS_AT_RAW,      /* the logits as given */
    LOGITD_LOGPROBS_AT_ADJUSTED, /* after bias, penalties, the allowed set and the temperature */
    LOGITD_LOGPROBS_AT_FINAL     /* what the draw used */
} logitd_logprobs_at;

/* An engine whose order of stages, tie rule and penalty scope to match. */
typedef enum logitd_preset {
    LOGITD_PRESET_NONE,
    LOGITD_PRESET_TRANSFORMERS,
    LOGITD_PRESET_VLLM,
    LOGITD_PRESET_SGLANG,
    LOGITD_PRESET_LLAMA_CPP
} logitd_preset;

typedef enum logitd_stage {
    LOGITD_STAGE_TEMPERATURE = 1,
    LOGITD_STAGE_TOP_N_SIGMA,
    LOGITD_STAGE_TOP_K,
    LOGITD_STAGE_TOP_P,
    LOGITD_STAGE_MIN_P,
    LOGITD_STAGE_TYPICAL_P,
    LOGITD_STAGE_EPSILON_CUTOFF,
    LOGITD_STAGE_ETA_CUTOFF,
    LOGITD_STAGE_XTC
} logitd_stage;

#define LOGITD_WINDOW_WHOLE (-1)
#define LOGITD_WINDOW_PRESET (-2)

/* Has a seed picked, which logitd_seed tells. Every other value is a seed, and `exact_seed` takes
 * this one as a seed too. */
#define LOGITD_ANY_SEED UINT64_MAX

/* By default the temperature is 1, the seed is picked, and all else is off. */
typedef struct logitd_options {
    size_t struct_size;
    uint64_t seed;
    logitd_tokens prompt; /* for the penalties and bans */
    const logitd_constraint *constraint;
    struct logitd_catalog *catalog; /* in its place: the output is one item's tuple */
    logitd_items excluded_items;

    double temperature; /* 0 takes the largest logit */
    int32_t top_k;
    double top_p;
    double min_p;

    double repetition_penalty;
    double frequency_penalty;
    double presence_penalty;
    const logitd_bias *logit_bias;
    size_t logit_bias_count;

    logitd_tokens allowed_token_ids; /* off while `items` is NULL */
    const logitd_tokens *bad_words_ids;
    size_t bad_words_count;
    logitd_texts banned_strings;

    uint32_t min_tokens;
    uint32_t max_tokens; /* 0 for no maximum */
    logitd_texts stop;
    logitd_tokens stop_token_ids;
    bool ignore_eos;

    logitd_logprobs_at logprobs_at; /* counts only while `logprobs` is 0 or more */
    int64_t logprobs; /* alternatives to list; 0 for the token's own logprob alone, -1 for none */
    logitd_tokens logprob_token_ids;
    bool entropy;
    uint32_t max_kept;

    /* docs/reference/samplers.md describes the rest. */
    logitd_preset preset;
    const logitd_stage *order;
    size_t order_count;
    int32_t penalty_window;
    uint32_t no_repeat_ngram_size;
    double dry_multiplier, dry_base;
    uint32_t dry_allowed_length;
    int32_t dry_window;
    logitd_texts dry_sequence_breakers; /* the usual four while `items` is NULL */
    double dynatemp_range, dynatemp_exponent;
    double top_n_sigma, typical_p, epsilon_cutoff, eta_cutoff;
    double xtc_probability, xtc_threshold;
    uint32_t min_keep;
    double mirostat_tau, mirostat_eta;
    uint32_t redraw_window, redraw_repeats;
    int32_t redraw_top_k;
    bool redraw_excludes;
    double redraw_temperature, redraw_top_p;

    const uint64_t *exact_seed; /* unless NULL, in place of `seed`: any of the 2^64 values */

    /* With `catalog`. Its ids are all integers or all strings, and lists must be of its kind. */
    logitd_texts excluded_item_strings;
    const logitd_items *included_items; /* unless NULL, the output is one of these */
    const logitd_texts *included_item_strings;

    /* Unless 0, the constraint or catalog is matched within `max_tokens`. */
    uint64_t must_finish;
} logitd_options;

static inline logitd_options logitd_options_default(void) {
    logitd_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.seed = LOGITD_ANY_SEED;
    options.temperature = 1;
    options.top_p = 1;
    options.repetition_penalty = 1;
    options.logprobs = -1;
    options.penalty_window = LOGITD_WINDOW_PRESET;
    options.dry_base = 1.75;
    options.dry_allowed_length = 2;
    options.dry_window = LOGITD_WINDOW_WHOLE;
    options.xtc_threshold = options.mirostat_eta = 0.1;
    options.dynatemp_exponent = options.typical_p = 1;
    options.redraw_temperature = options.redraw_top_p = 1;
    options.redraw_repeats = 1;
    return options;
}

/* When a search that has `width` finished beams ends. It always does when none runs on. */
typedef enum logitd_early_stopping {
    LOGITD_EARLY_STOPPING_UNLIKELY, /* when the best running beam would beat none now */
    LOGITD_EARLY_STOPPING_AT_ONCE,
    LOGITD_EARLY_STOPPING_NEVER /* when it would beat none at any length */
} logitd_early_stopping;

/* When a beam's row becomes logprobs. */
typedef enum logitd_normalise {
    LOGITD_NORMALISE_BEFORE_MASK,
    LOGITD_NORMALISE_AFTER_MASK
} logitd_normalise;

typedef struct logitd_beam_options {
    size_t struct_size;
    uint32_t width; /* the most beams that run, and the most finished ones that are kept */
    logitd_early_stopping early_stopping;
    logitd_normalise normalise;
    double length_penalty; /* a finished beam's score is divided by its length to this power */
} logitd_beam_options;

static inline logitd_beam_options logitd_beam_options_of(uint32_t width) {
    logitd_beam_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.width = width;
    options.length_penalty = 1;
    return options;
}

#endif
