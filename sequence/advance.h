/* A row without logits, from an engine that keeps its own sampler: it appends the token that the
 * engine chose, and reports the next mask. */
#pragma once

#include "sequence/sequence.h"

/* Does both or neither. Without a sink, the mask is in the answer's `plan_masks`, or if it allows
 * few tokens in its `allowed`. A sequence that finishes on the token has no mask. */
bool ld_sequence_advance(struct ld_sequence *sequence, const struct ld_step *step,
                         struct ld_workspace *workspace, struct ld_answer *answer,
                         struct ld_error *error);
