/* Whole numbers, as programs and spreadsheets write them. */
#pragma once

#include "base/bytes.h"

/* Takes 12, 12.0 and 1.2e+01, but nothing that may have lost digits or may mean another number. */
bool ld_read_integer(struct ld_bytes text, int64_t *number);
/* Whether it was meant as a number, or a list of them, however badly it is written. */
bool ld_is_numeric(struct ld_bytes text);
