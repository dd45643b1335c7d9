/* What the caller's side knows of a beam search: each beam's tokens, and the best finished ones. */
#pragma once

#include "base/array.h"
#include "library/arguments.h"
#include "sequence/rules.h"

/* One token of a beam. Beams with a common start share its nodes. */
struct ld_beam_node {
    uint32_t parent;
    logitd_token token;
    size_t text_end; /* in `texts`; it starts where that of the node before ends */
};

struct ld_beam_tip {
    uint32_t node;
    double score;
};

struct ld_beam_history {
    uint32_t width;
    uint32_t length;
    bool stepping;                       /* a step has been submitted and not collected */
    LD_ARRAY(struct ld_beam_node) nodes; /* the first is the root, which has no token */
    ld_buffer texts;
    LD_ARRAY(struct ld_beam_tip) running;
    LD_ARRAY(const logitd_hypothesis *) finished; /* best first */
};

bool ld_take_beam_options(const logitd_beam_options *given, struct ld_beam_options *taken,
                          struct ld_error *error);

/* With one empty beam. Returns NULL when memory runs out. */
struct ld_beam_history *ld_beam_history_new(uint32_t width);
/* Takes NULL too. */
void ld_beam_history_free(struct ld_beam_history *history);

/* Adds a step whose parents are running beams. False, with nothing changed, when memory runs out.
 */
bool ld_beam_history_add(struct ld_beam_history *history, const logitd_result *step);

/* Writes the `length` tokens of a running beam. */
void ld_beam_history_spell(const struct ld_beam_history *history, size_t beam,
                           logitd_token *tokens);
