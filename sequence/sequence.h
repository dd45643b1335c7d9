/* One generation: rows of logits go in, and tokens and text come out. There is no I/O here.
 *
 * One thread uses a sequence at a time. A call that fails leaves it as it was. */
#pragma once

#include "sequence/step.h"

struct ld_sequence;

/* Both return NULL on failure. */
struct ld_sequence *ld_sequence_open(const struct ld_sequence_options *options,
                                     struct ld_compiler *compiler, const atomic_bool *cancelled,
                                     struct ld_error *error);
struct ld_sequence *ld_sequence_fork(const struct ld_sequence *sequence, uint64_t seed,
                                     struct ld_answer *answer, struct ld_error *error);
/* Takes NULL too. */
void ld_sequence_free(struct ld_sequence *sequence);

struct ld_vocabulary *ld_sequence_vocabulary(const struct ld_sequence *sequence);
/* It lasts until the sequence changes. */
struct ld_token_list ld_sequence_output(const struct ld_sequence *sequence);

/* Plans a draw, has a back end make it, and commits the token; or repeats the answer for the last
 * position. This is all that a beam search does: it refuses to be forked, appended to, rewound or
 * asked for a mask. */
bool ld_sequence_step(struct ld_sequence *sequence, const struct ld_step *step,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error);

/* Commits all of the tokens or none, with any checkpoints from when they were drawn. Gives up soon
 * after `*cancelled` (may be NULL) is set. */
bool ld_sequence_append(struct ld_sequence *sequence, struct ld_token_list tokens,
                        struct ld_bytes checkpoints, const atomic_bool *cancelled,
                        struct ld_answer *answer, struct ld_error *error);

/* Answers with all of the text that has been shown. */
bool ld_sequence_text(const struct ld_sequence *sequence, struct ld_answer *answer,
                      struct ld_error *error);
bool ld_sequence_rewind(struct ld_sequence *sequence, uint32_t count, struct ld_answer *answer,
                        struct ld_error *error);

/* The allowed set of the next step, which lasts as that of ld_allowed_next does. */
bool ld_sequence_allowed(struct ld_sequence *sequence, struct ld_workspace *workspace,
                         struct ld_allowed *allowed, struct ld_answer *answer,
                         struct ld_error *error);
/* Reports the allowed set of the next step, and the text that the constraint forces. */
bool ld_sequence_mask(struct ld_sequence *sequence, bool as_list, struct ld_workspace *workspace,
                      struct ld_answer *answer, struct ld_error *error);

/* Reports the output as a chat message. */
bool ld_sequence_message(const struct ld_sequence *sequence, struct ld_answer *answer,
                         struct ld_error *error);

struct ld_plan_request {
    struct ld_token_list draft;
    bool masks_only;
};

/* Reports the plan, and the next masks if those follow the tokens. See plan.h. */
bool ld_sequence_plan(struct ld_sequence *sequence, struct ld_plan_request request,
                      struct ld_workspace *workspace, struct ld_answer *answer,
                      struct ld_error *error);

/* Reports the tokens whose logits the next sparse row should list, if the options ask for that. */
void ld_sequence_want(struct ld_sequence *sequence, struct ld_workspace *workspace,
                      struct ld_answer *answer);
/* Whether that takes the next mask. */
bool ld_sequence_wants_by_mask(const struct ld_sequence *sequence);

/* Whether it has a constraint or banned strings, so that taking a token is work of unknown size. */
bool ld_sequence_is_constrained(const struct ld_sequence *sequence);
/* Whether the next step would have a mask to compute. */
bool ld_sequence_needs_preparing(const struct ld_sequence *sequence);
/* Computes that mask now. If this fails, the step tries again and reports why. */
void ld_sequence_prepare(struct ld_sequence *sequence);
