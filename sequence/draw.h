/* The middle of a step. Between its plan and its commit, one of three back ends finds the token:
 * the CPU from a whole row, the CPU from a sparse one, or a GPU that has drawn it already. */
#pragma once

#include "sequence/step.h"

/* `plan` is from ld_plan_next. The sample lasts until the workspace's next use. */
bool ld_draw_step(struct ld_draw *plan, const struct ld_step *step, const struct ld_output *output,
                  struct ld_workspace *workspace, struct ld_sample *sample, struct ld_error *error);
