/* A step travels as columns, with an entry in each for every row. */
#pragma once

#include "base/error.h"

/* Fails unless a column has an entry for each row, or is optional and empty. */
static inline bool ld_check_column(const char *name, size_t size, size_t rows, bool required,
                                   struct ld_error *error) {
    return size == rows || (size == 0 && !required) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s has %zu entries; the step has %zu rows", name,
                   size, rows);
}
