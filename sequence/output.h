/* A sequence's output tokens and all that follows from them: penalty counts, matchers, text, and
 * whether it has finished. Tokens go on and come off one at a time, so several at once behave
 * exactly as the same tokens taken singly. */
#pragma once

#include "mask/matcher.h"
#include "sampling/history.h"
#include "sequence/outline.h"
#include "sequence/rules.h"

/* The values are those of Finish in the protocol. */
enum ld_finish {
    LD_UNFINISHED,
    LD_FINISH_STOP,
    LD_FINISH_LENGTH,
    LD_FINISH_BUDGET,
};

/* The state after some number of tokens. */
struct ld_milestone {
    struct ld_text_mark text;
    uint8_t finish;
    bool matches;
    bool budget_bound; /* must_finish has ruled out some token, here or before */
    bool in_matchers;  /* the matchers took the last token, which they do not for an end token */
};

struct ld_output {
    struct ld_rules *rules;
    LD_ARRAY(uint32_t) tokens; /* what bans and samplers can reach of the prompt, then the output */
    LD_ARRAY(struct ld_milestone) milestones; /* one more than there are output tokens */
    LD_ARRAY(struct ld_cursor) cursors;       /* one for each milestone, if there is a catalog */
    ld_buffer text;
    struct ld_outline outline;
    struct ld_history *history;        /* NULL without penalties */
    struct ld_matcher *constraint;     /* may be NULL */
    struct ld_matcher *banned_strings; /* may be NULL */
    size_t charged;                    /* to the rules' account */
};

/* Both return false when memory runs out, and the output must be freed either way. A new one is
 * charged whatever the account's limit, so whoever opens a sequence checks the account. */
bool ld_output_init(struct ld_output *output, struct ld_rules *rules, struct ld_token_list prompt);
bool ld_output_copy(struct ld_output *copy, const struct ld_output *output);
void ld_output_free(struct ld_output *output);

static inline uint32_t ld_output_length(const struct ld_output *output) {
    return (uint32_t)output->milestones.count - 1;
}

static inline const struct ld_milestone *ld_output_state(const struct ld_output *output) {
    return &output->milestones.items[ld_output_length(output)];
}

/* NULL unless the constraint has named parts or a thought. */
static inline const struct ld_reading *ld_output_reading(const struct ld_output *output) {
    return output->constraint == NULL ? NULL : ld_matcher_reading(output->constraint);
}

/* Its place in the catalog, of which there must be one. */
static inline struct ld_cursor ld_output_cursor(const struct ld_output *output) {
    return output->cursors.items[ld_output_length(output)];
}

static inline uint32_t ld_output_token(const struct ld_output *output, uint32_t position) {
    return output->tokens.items[output->tokens.count - ld_output_length(output) + position];
}

static inline struct ld_recent ld_output_recent(const struct ld_output *output) {
    return (struct ld_recent){output->tokens.items, (uint32_t)output->tokens.count};
}

/* Fails with LD_FINISHED when no token may follow. */
bool ld_output_check_open(const struct ld_output *output, struct ld_error *error);

/* Takes any id within the vocabulary. A failure changes nothing. */
bool ld_output_push(struct ld_output *output, uint32_t token, struct ld_error *error);
/* Stops at the first that fails, or soon after `*cancelled` (may be NULL) is set. */
bool ld_output_push_all(struct ld_output *output, struct ld_token_list tokens,
                        const atomic_bool *cancelled, struct ld_error *error);
/* Drops tokens until `length` are left. */
void ld_output_truncate(struct ld_output *output, uint32_t length);
