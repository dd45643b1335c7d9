/* The answers to rows, as columns. Both functions return NULL when memory runs out. */
#pragma once

#include "service/batch/operation.h"
#include "service/wire/encoder.h"

struct ld_row_entry {
    uint32_t index;
    const struct ld_error *error; /* NULL for a row that got a token */
    const struct ld_answer *answer;
    const struct ld_vocabulary *vocabulary;
};

struct ld_row_entries {
    struct ld_row_entry *items;
    size_t count;
};

static inline struct ld_row_entry ld_row_entry_of(const struct ld_operation *row) {
    return (struct ld_row_entry){row->index, ld_operation_failed(row) ? &row->error : NULL,
                                 &row->answer, row->vocabulary};
}

Logitd__V1__Spans *ld_encode_spans(struct ld_encoder *encoder, const struct ld_answer_spans *spans);
Logitd__V1__RowResults *ld_encode_rows(struct ld_encoder *encoder, struct ld_row_entries rows);
Logitd__V1__BeamResults *ld_encode_beams(struct ld_encoder *encoder,
                                         const struct ld_operation *row);
