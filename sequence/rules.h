/* All that is fixed when a sequence opens, checked and made ready for use. A sequence shares its
 * rules with its forks, and their large parts with every sequence of its account. */
#pragma once

#include "mask/compiler.h"
#include "sequence/breakers.h"
#include "sequence/parts.h"

enum ld_early_stopping {
    LD_STOP_UNLIKELY,
    LD_STOP_AT_ONCE,
    LD_STOP_NEVER,
};

struct ld_beam_settings {
    uint32_t width;
    double length_penalty;
    bool normalise_after_mask;
    enum ld_early_stopping early_stopping;
};

struct ld_saved_beam {
    struct ld_token_list tokens;
    double score;
};

struct ld_beam_options {
    struct ld_beam_settings settings;
    /* The rest rebuild a search. */
    const struct ld_saved_beam *saved;
    size_t saved_count;
    const double *finished_scores;
    size_t finished_count;
};

/* A sequence as its user asked for it. Everything is borrowed, and nothing is checked yet. */
struct ld_sequence_options {
    struct ld_account *account; /* may be NULL; it must outlive the sequence and its forks */
    struct ld_vocabulary *vocabulary;
    struct ld_parameters parameters;           /* its biases may be in any order */
    const struct ld_constraint_source *source; /* NULL for free text */
    struct ld_catalog *catalog;                /* in place of a source; may be NULL */
    bool owns_catalog; /* it came with the open, so the account pays for it */
    struct ld_item_filter item_filter;
    const struct ld_token_list *allowed_tokens;    /* NULL allows all */
    const struct ld_beam_options *beams;           /* NULL unless it is a beam search */
    const struct ld_breaker_strings *dry_breakers; /* NULL for the usual ones */
    const struct ld_token_list *bad_words;
    size_t bad_word_count;
    const struct ld_bytes *banned_strings;
    size_t banned_string_count;
    const struct ld_bytes *stop_strings;
    size_t stop_string_count;
    struct ld_token_list stop_tokens;
    uint32_t min_tokens;
    uint32_t max_tokens; /* 0 for no maximum */
    bool ignore_eos;
    bool must_finish;
    uint32_t max_wanted; /* tokens that an answer may ask the next sparse row for */
    struct ld_token_list prompt;
};

struct ld_rules {
    atomic_size_t references;
    struct ld_arena arena;
    struct ld_account *account; /* may be NULL */
    size_t overhead;            /* bytes that each output is charged besides its own */
    struct ld_rule_part
        *parts[LD_RULE_PART_KINDS]; /* they own what is large below; any may be NULL */
    struct ld_vocabulary *vocabulary;
    struct ld_parameters parameters;
    struct ld_constraint *constraint;     /* may be NULL */
    struct ld_constraint *banned_strings; /* may be NULL */
    struct ld_selection selection;        /* its catalog may be NULL */
    struct ld_token_list allow_list;      /* ascending; empty when there is none */
    struct ld_bad_words bad_words;
    struct ld_breaker_set dry_breakers;
    struct ld_search *stop_strings;       /* may be NULL */
    struct ld_token_list end_tokens;      /* ascending: the vocabulary's and the stop tokens */
    struct ld_token_list stopping_tokens; /* the same, less those that ignore_eos disarms */
    uint32_t min_tokens;
    uint32_t max_tokens;
    bool must_finish;
    uint32_t max_wanted;
};

/* Whether making these rules means compiling, which can take long. */
static inline bool ld_options_need_compiling(const struct ld_sequence_options *options) {
    return options->source != NULL || options->banned_string_count > 0;
}

/* Returns one reference, or NULL with an error that names the option at fault. */
struct ld_rules *ld_rules_new(const struct ld_sequence_options *options,
                              struct ld_compiler *compiler, const atomic_bool *cancelled,
                              struct ld_error *error);
struct ld_rules *ld_rules_retain(struct ld_rules *rules);
void ld_rules_release(struct ld_rules *rules);
