/* Where the rows of a step lie: in the message, in shared memory, listed sparsely, or with a worker
 * that has drawn them. */
#pragma once

#include "logitd/v1/sampler.pb-c.h"
#include "service/batch/request.h"
#include "service/wire/unpack.h"

/* Rows whose layout is known to fit their bytes. */
struct ld_row_reader {
    struct ld_step next;
    const uint32_t *counts; /* how many each step takes, or NULL for one */
    struct ld_sparse_row *sparse;
    const struct ld_row_outcome *drawn;
};

/* `count` whole rows in `logits`. */
bool ld_decode_inline_rows(const Logitd__V1__Layout *layout, size_t count, struct ld_span logits,
                           struct ld_row_reader *rows, struct ld_error *error);
/* A step's rows, by any transport. Those in shared memory set `request->shared`. */
bool ld_decode_rows(const Logitd__V1__Step *step, struct ld_span logits, struct ld_request *request,
                    struct ld_row_reader *rows, struct ld_error *error);

/* The next row, with its logits set and the rest at its defaults. */
struct ld_step ld_rows_take(struct ld_row_reader *rows);
