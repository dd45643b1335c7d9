/* The logits that a run sends: made up, or read from a NumPy file. */
#pragma once

#include <logitd/logitd.h>

#include "base/error.h"

/* The caller sets `format`, and frees `bytes`. */
struct ld_rows {
    logitd_format format;
    size_t width;
    size_t count;
    uint8_t *bytes;
};

static inline size_t ld_rows_row_size(const struct ld_rows *rows) {
    return rows->width * (rows->format == LOGITD_F32 ? 4 : 2);
}

static inline const uint8_t *ld_rows_at(const struct ld_rows *rows, size_t index) {
    return rows->bytes + index * ld_rows_row_size(rows);
}

/* Rows in which about `nucleus` tokens hold 95% of the mass. */
bool ld_rows_invent(struct ld_rows *rows, uint32_t width, uint32_t nucleus, uint64_t seed,
                    struct ld_error *error);
bool ld_rows_read(struct ld_rows *rows, const char *path, struct ld_error *error);
