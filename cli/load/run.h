/* Runs a plan, with a thread for each stream and progress on standard error. */
#pragma once

#include "cli/load/plan.h"
#include "cli/load/totals.h"

struct ld_load_outcome {
    double seconds; /* that were measured */
    struct ld_totals totals;
};

/* Takes an outcome of zeros. Fails if the streams cannot all start. SIGINT or SIGTERM ends the run
 * early, with its outcome so far. */
bool ld_load_run(const struct ld_workload *plan, struct ld_load_outcome *outcome,
                 struct ld_error *error);
