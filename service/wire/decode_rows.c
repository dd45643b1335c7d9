#include "service/wire/decode_rows.h"

#include "service/wire/columns.h"
#include "service/wire/decode_drawn.h"

static bool decode_format(const Logitd__V1__Layout *layout, enum ld_format *format,
                          struct ld_error *error) {
    switch (layout == NULL ? 0 : layout->format) {
    case LOGITD__V1__FORMAT__FORMAT_F32:
        *format = LD_F32;
        return true;
    case LOGITD__V1__FORMAT__FORMAT_F16:
        *format = LD_F16;
        return true;
    case LOGITD__V1__FORMAT__FORMAT_BF16:
        *format = LD_BF16;
        return true;
    default:
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT,
            "the layout has no format; it must be FORMAT_F32, FORMAT_F16 or FORMAT_BF16");
    }
}

static bool check_shape(uint32_t width, uint32_t stride, struct ld_error *error) {
    if (width == 0 || width > LD_MAX_WIDTH) {
        return LD_FAIL(error, width == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the rows' width is %u; it must be from 1 to %u", width, LD_MAX_WIDTH);
    }
    return stride >= width ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the rows' stride is %u; it must be at least their width, %u, or 0", stride,
                   width);
}

static bool decode_layout(const Logitd__V1__Layout *layout, struct ld_row_reader *rows,
                          struct ld_error *error) {
    enum ld_format format;
    if (!decode_format(layout, &format, error)) {
        return false;
    }
    uint32_t stride = layout->stride == 0 ? layout->width : layout->stride;
    *rows = (struct ld_row_reader){.next = {.format = format,
                                            .width = layout->width,
                                            .assumed_token = LD_NO_TOKEN,
                                            .stride = stride * ld_format_size(format)}};
    return check_shape(layout->width, stride, error);
}

/* The bytes from the start of the first row to the end of the last. */
static size_t extent_of(const struct ld_row_reader *rows, size_t count) {
    return (count - 1) * rows->next.stride + rows->next.width * ld_format_size(rows->next.format);
}

bool ld_decode_inline_rows(const Logitd__V1__Layout *layout, size_t count, struct ld_span logits,
                           struct ld_row_reader *rows, struct ld_error *error) {
    if (count == 0) {
        return logits.size == 0 ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logits has %zu bytes, but no sequence is named for any row", logits.size);
    }
    if (!decode_layout(layout, rows, error)) {
        return false;
    }
    rows->next.logits = logits.slices;
    rows->next.offset = logits.offset;
    size_t value_size = ld_format_size(rows->next.format);
    return logits.size == extent_of(rows, count) || logits.size == count * rows->next.stride ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "logits has %zu bytes; %zu rows of %u %zu-byte values with stride %zu take %zu",
                   logits.size, count, layout->width, value_size, rows->next.stride / value_size,
                   extent_of(rows, count));
}

static bool decode_shared(const Logitd__V1__Step *step, size_t count, struct ld_span logits,
                          struct ld_request *request, struct ld_row_reader *rows,
                          struct ld_error *error) {
    if (logits.size > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logits has %zu bytes; it must be empty when the rows are in shared memory",
                       logits.size);
    }
    request->shared = LD_ARENA_NEW(&request->arena, struct ld_shared_rows, 1);
    if (request->shared == NULL) {
        return ld_out_of_memory(error);
    }
    request->shared->region_id = step->shared->region;
    request->shared->offset = step->shared->offset;
    request->shared->size = extent_of(rows, count);
    rows->next.logits = (struct ld_slices){&request->shared->bytes, 1};
    return true;
}

static bool check_sparse_sizes(const Logitd__V1__Step *step, size_t logits_size, size_t value_size,
                               struct ld_error *error) {
    const Logitd__V1__SparseRows *sparse = step->sparse;
    if (!ld_check_column("counts", sparse->n_counts, step->n_sequences, true, error) ||
        !ld_check_column("bounds", sparse->n_bounds, step->n_sequences, true, error) ||
        !ld_check_column("log_sum_exps", sparse->n_log_sum_exps, step->n_sequences, true, error) ||
        !ld_check_column("adjusted_bounds", sparse->n_adjusted_bounds, step->n_sequences, false,
                         error)) {
        return false;
    }
    size_t total = 0;
    for (size_t i = 0; i < sparse->n_counts; i++) {
        total += sparse->counts[i];
    }
    if (step->layout->stride != 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "sparse rows have no stride; leave it 0");
    }
    return (sparse->n_tokens == total && logits_size == total * value_size) ||
           LD_FAIL(
               error, LD_INVALID_ARGUMENT,
               "the sparse rows' counts add up to %zu, but there are %zu tokens and %zu bytes of "
               "%zu-byte logits",
               total, sparse->n_tokens, logits_size, value_size);
}

static bool decode_sparse(const Logitd__V1__Step *step, struct ld_span logits,
                          struct ld_arena *arena, struct ld_row_reader *rows,
                          struct ld_error *error) {
    const Logitd__V1__SparseRows *sparse = step->sparse;
    if (!check_sparse_sizes(step, logits.size, ld_format_size(rows->next.format), error)) {
        return false;
    }
    rows->sparse = LD_ARENA_NEW(arena, struct ld_sparse_row, sparse->n_counts);
    if (rows->sparse == NULL) {
        return ld_out_of_memory(error);
    }
    size_t first = 0;
    for (size_t i = 0; i < sparse->n_counts; first += sparse->counts[i++]) {
        rows->sparse[i] = (struct ld_sparse_row){
            .tokens = sparse->counts[i] == 0 ? NULL : (const uint32_t *)sparse->tokens + first,
            .count = sparse->counts[i],
            .bound = sparse->bounds[i],
            .log_sum_exp = sparse->log_sum_exps[i],
            .has_adjusted_bound = sparse->n_adjusted_bounds > 0,
            .adjusted_bound = sparse->n_adjusted_bounds > 0 ? sparse->adjusted_bounds[i] : 0};
    }
    rows->next.logits = logits.slices;
    rows->next.offset = logits.offset;
    return true;
}

static bool count_rows(const Logitd__V1__Step *step, size_t *count, struct ld_error *error) {
    *count = step->n_sequences;
    for (size_t i = 0; i < step->n_row_counts; i++) {
        if (step->row_counts[i] == 0) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT, "row_counts[%zu] is 0; it must be 1 or more",
                           i);
        }
        *count += step->row_counts[i] - 1;
    }
    if (*count > LD_MAX_ROWS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "row_counts add up to %zu; the limit is %d",
                       *count, LD_MAX_ROWS);
    }
    return *count == step->n_sequences || step->transport_case == 0 ||
           step->transport_case == LOGITD__V1__STEP__TRANSPORT_SHARED ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "row_counts must be 1 when the rows are sparse, drawn or appended");
}

static bool decode_drawn(const Logitd__V1__Step *step, struct ld_span logits,
                         struct ld_arena *arena, struct ld_row_reader *rows,
                         struct ld_error *error) {
    if (logits.size > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "logits has %zu bytes; it must be empty when the rows are drawn",
                       logits.size);
    }
    rows->drawn = ld_decode_drawn(step, arena, error);
    return rows->drawn != NULL;
}

static bool decode_appended(const Logitd__V1__Step *step, struct ld_span logits,
                            struct ld_row_reader *rows, struct ld_error *error) {
    *rows = (struct ld_row_reader){.next = {.appended = true, .assumed_token = LD_NO_TOKEN}};
    return (logits.size == 0 && step->layout == NULL && step->n_assumed_tokens == 0 &&
            step->n_uncommitted == 0) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "appended rows have no logits, layout, assumed_tokens or uncommitted");
}

static bool decode_transport(const Logitd__V1__Step *step, size_t count, struct ld_span logits,
                             struct ld_request *request, struct ld_row_reader *rows,
                             struct ld_error *error) {
    if (step->transport_case == LOGITD__V1__STEP__TRANSPORT_APPENDED) {
        return decode_appended(step, logits, rows, error);
    }
    if (step->transport_case == 0 || count == 0) {
        return ld_decode_inline_rows(step->layout, count, logits, rows, error);
    }
    if (!decode_layout(step->layout, rows, error)) {
        return false;
    }
    switch (step->transport_case) {
    case LOGITD__V1__STEP__TRANSPORT_SHARED:
        return decode_shared(step, count, logits, request, rows, error);
    case LOGITD__V1__STEP__TRANSPORT_DRAWN:
        return decode_drawn(step, logits, &request->arena, rows, error);
    default:
        return decode_sparse(step, logits, &request->arena, rows, error);
    }
}

bool ld_decode_rows(const Logitd__V1__Step *step, struct ld_span logits, struct ld_request *request,
                    struct ld_row_reader *rows, struct ld_error *error) {
    size_t count;
    if (!count_rows(step, &count, error) ||
        !decode_transport(step, count, logits, request, rows, error)) {
        return false;
    }
    rows->counts = step->n_row_counts == 0 ? NULL : step->row_counts;
    return true;
}

struct ld_step ld_rows_take(struct ld_row_reader *rows) {
    struct ld_step row = rows->next;
    if (rows->drawn != NULL) {
        row.drawn = rows->drawn++;
    } else if (rows->sparse == NULL) {
        row.further_rows = rows->counts == NULL ? 0 : *rows->counts++ - 1;
        rows->next.offset += (row.further_rows + (size_t)1) * row.stride;
    } else {
        row.sparse = rows->sparse++;
        rows->next.offset += row.sparse->count * ld_format_size(row.format);
    }
    return row;
}
