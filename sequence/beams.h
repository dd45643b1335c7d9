/* A beam search: several outputs of one length under the same rules. docs/guides/beams.md states
 * them.
 *
 * A call that fails leaves the search as it was. */
#pragma once

#include "sequence/step.h"

struct ld_running_beam {
    struct ld_output output;
    double score;
};

typedef LD_ARRAY(struct ld_running_beam) ld_running_beams;
typedef LD_ARRAY(double) ld_scores;

struct ld_beams {
    struct ld_beam_settings settings;
    uint32_t length;          /* of every running beam */
    uint32_t longest;         /* that the beams may grow, between them, in memory */
    ld_running_beams running; /* none once the search has ended */
    ld_scores finished;       /* the best, highest first */
    struct ld_answer last;    /* kept for a step that is sent again */
};

/* `root` has no output yet. Returns NULL on failure. */
struct ld_beams *ld_beams_open(const struct ld_output *root, const struct ld_beam_options *options,
                               const atomic_bool *cancelled, struct ld_error *error);
/* Takes NULL too. */
void ld_beams_free(struct ld_beams *beams);
void ld_running_beams_free(ld_running_beams *running);

void ld_beams_report_state(const struct ld_beams *beams, struct ld_answer *answer);

/* Extends the search, or repeats the answer for the last position. */
bool ld_beams_step(struct ld_beams *beams, const struct ld_step *step,
                   struct ld_workspace *workspace, struct ld_answer *answer,
                   struct ld_error *error);
