/* A run's outcome on standard output. */
#pragma once

#include "cli/load/run.h"

void ld_report_table(const struct ld_load_outcome *outcome);
void ld_report_json(const struct ld_load_outcome *outcome);
