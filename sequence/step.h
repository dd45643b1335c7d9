/* What goes into one step of a sequence, and what any call on a sequence reports. */
#pragma once

#include "sampling/outcome.h"
#include "sequence/byte_slices.h"
#include "sequence/message.h"
#include "sequence/plan.h"
#include "sequence/workspace.h"

/* What is known of a row of which only some logits were sent. */
struct ld_sparse_row {
    const uint32_t *tokens; /* whose logits those are: unchecked, in any order, perhaps repeated */
    uint32_t count;
    float bound;        /* no other logit exceeds it */
    double log_sum_exp; /* of the whole row */
    bool has_adjusted_bound;
    float adjusted_bound; /* no other allowed logit exceeds it, after bias and the penalties */
};

/* Takes a set of `size` members, which lasts only for the call. */
struct ld_mask_sink {
    void (*take)(const struct ld_mask_sink *sink, struct ld_allowed allowed, uint32_t size);
};

/* A row of logits, and the place in a sequence that it is for. */
struct ld_step {
    struct ld_slices logits;
    size_t offset; /* of the row, which lies within the slices */
    enum ld_format format;
    uint32_t width;
    const struct ld_sparse_row *sparse; /* NULL for a whole row; else the slices hold its values */
    const struct ld_row_outcome
        *drawn; /* unless NULL, a GPU has the logits, and made this of them */
    uint32_t position;
    uint32_t assumed_token; /* at the position before, or LD_NO_TOKEN */
    bool uncommitted;
    bool appended;        /* it has no logits, and is for ld_sequence_advance */
    bool has_given_token; /* to score and take, in place of a drawn one */
    uint32_t given_token;
    uint32_t further_rows;           /* a beam search has one row for each running beam */
    size_t stride;                   /* between those, in bytes */
    const struct ld_mask_sink *sink; /* unless NULL, an appended row's mask goes there */
};

/* What few sequences ask for. */
struct ld_details {
    bool present;
    bool has_entropy;
    float entropy;
    LD_ARRAY(float) token_logprobs;
    LD_ARRAY(uint32_t) kept;
    uint32_t kept_total;
    ld_buffer checkpoint;
};

/* It owns its arrays, so it outlasts later calls. Pass one of all zeros, and free it whether or not
 * the call succeeds. */
struct ld_answer {
    uint32_t length; /* of the output */
    enum ld_finish finish;
    bool matches;
    ld_buffer text;
    struct ld_answer_spans spans; /* with `text` */
    struct ld_item_ids items;     /* with `text`, if the output has finished on a catalog's tuple */

    uint32_t dropped_characters; /* from a rewind: code points of the text that had been shown */

    /* From a step. */
    uint32_t token;
    float logprob;
    uint32_t rank;
    LD_ARRAY(struct ld_logprob) top;
    struct ld_details details;

    /* A step of a beam search has these instead, best first, each with a parent and a score. */
    bool is_of_beams;
    LD_ARRAY(struct ld_answer) beams;
    uint32_t parent;
    double score;

    /* From ld_sequence_want. */
    LD_ARRAY(uint32_t) wanted;

    /* From ld_sequence_plan. A drawn row may have the next mask too. */
    struct ld_sequence_plan *plan;
    ld_keyed_masks plan_masks;

    /* From ld_sequence_mask. */
    LD_ARRAY(uint32_t) mask;
    ld_token_array allowed; /* in its place, as a list */
    ld_buffer forced_text;

    struct ld_message message; /* from ld_sequence_message */

    /* May be NULL. An append and a step of a beam search cannot be undone, so they call this once
     * nothing else can fail, and change nothing if it does. */
    bool (*deliver)(const struct ld_answer *answer, struct ld_error *error);
};

static inline bool ld_answer_deliver(const struct ld_answer *answer, struct ld_error *error) {
    return answer->deliver == NULL || answer->deliver(answer, error);
}

void ld_answer_free(struct ld_answer *answer);
/* Of a step's answer, into one of all zeros. */
bool ld_answer_copy(struct ld_answer *copy, const struct ld_answer *answer, struct ld_error *error);

void ld_answer_state(struct ld_answer *answer, const struct ld_output *output);
/* The same, with the text that has become safe to show since the output had `length` tokens. */
bool ld_answer_text_since(struct ld_answer *answer, const struct ld_output *output, uint32_t length,
                          struct ld_error *error);
/* The same, for an output whose last token is the sample's. */
bool ld_answer_sample(struct ld_answer *answer, const struct ld_output *output,
                      const struct ld_sample *sample, struct ld_error *error);

/* Plans the draw of an output's next token: all of it but the logits. The plan borrows from the
 * output and the workspace. */
bool ld_plan_next(struct ld_output *output, const struct ld_parameters *parameters,
                  struct ld_workspace *workspace, struct ld_draw *draw, struct ld_error *error);
/* Gives a draw one of the step's whole rows. It lasts until the workspace's next use. */
void ld_draw_take_row(struct ld_draw *draw, const struct ld_step *step, uint32_t row,
                      struct ld_workspace *workspace);
/* Samples a whole row, and explains a failure. */
bool ld_draw_sample(const struct ld_draw *draw, const struct ld_output *output,
                    struct ld_workspace *workspace, struct ld_sample *sample,
                    struct ld_error *error);
/* Whether a status is LD_SAMPLE_OK. Otherwise the error explains it. */
bool ld_check_sample(enum ld_sample_status status, uint32_t token, const struct ld_output *output,
                     struct ld_error *error);
/* Sets LD_BAD_LOGITS, and is false. */
bool ld_refuse_logit(uint32_t token, struct ld_error *error);
