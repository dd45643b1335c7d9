/* Protobuf messages can be joined end to end. So a request is its packed commands, its packed step,
 * the tag and length of `logits`, and then the rows themselves, from where they lie. */
#include "clients/c/client/encode_step.h"

#include "clients/c/client/encode_drawn.h"
#include "library/gpu/row_buffers.h"

enum route {
    INLINE,
    SHARED,
    SPARSE,
    SPARSE_FROM_GPU,
    DRAWN,
};

/* The parts of a request that come before its logits. */
enum {
    STEP_PART,
    COMMANDS_PART,
    PREFIX_PART,
    HEAD_PARTS
};

enum {
    LOGITS_TAG = 15 << 3 | 2,
    MAX_PREFIX_SIZE = 11,
    MAX_TOKEN_SIZE = 3, /* as a varint */
    /* Each resend replays the rows behind it. Past this many sendings a row goes whole, so that a
     * long queue is not replayed once for each of its rows. */
    MAX_SPARSE_SENDINGS = 2,
};

static const Logitd__V1__Format formats[] = {
    [LD_F32] = LOGITD__V1__FORMAT__FORMAT_F32,
    [LD_F16] = LOGITD__V1__FORMAT__FORMAT_F16,
    [LD_BF16] = LOGITD__V1__FORMAT__FORMAT_BF16,
};

struct step_encoder {
    struct ld_client *client;
    struct ld_client_row *const *rows;
    size_t count;
    size_t height; /* of them all */
    const logitd_pending *layout_of;
    struct ld_arena arena;
    Logitd__V1__Step step;
    Logitd__V1__Layout layout;
    Logitd__V1__SharedRows shared;
    Logitd__V1__SparseRows sparse;
    struct ld_bytes *parts;
    size_t part_count;
    size_t logits_size;
};

static size_t whole_size(const logitd_pending *pending) {
    return pending->width * ld_format_size(pending->format);
}

static bool has_sparse_row(const struct ld_pending_row *row) {
    return row->outcome != NULL && row->outcome->status == LD_SAMPLE_OK;
}

static size_t most_listed(const struct ld_client *client, const struct ld_client_row *row) {
    return has_sparse_row(row->row)
               ? row->row->outcome->top_count
               : client->options.top_n + ld_client_sequence_of(row->row->sequence)->wanted.count;
}

/* A GPU lists its logits as f32. */
static enum ld_format listed_format(const struct ld_pending_row *row) {
    return has_sparse_row(row) ? LD_F32 : row->pending->format;
}

static size_t sparse_size(const struct ld_client *client, const struct ld_client_row *row) {
    return most_listed(client, row) * (MAX_TOKEN_SIZE + ld_format_size(listed_format(row->row)));
}

static enum route route_of(const struct ld_client *client, const struct ld_client_row *row) {
    const logitd_pending *pending = row->row->pending;
    if (ld_row_draw(row->row) != NULL) {
        return DRAWN;
    }
    if (row->region != NULL) {
        return SHARED;
    }
    /* An uncommitted row does not hold up those behind it, which would commit before its resend. */
    bool sparse = client->options.top_n > 0 && !row->needed_whole && !row->row->uncommitted &&
                  row->row->given_token == LD_NO_TOKEN && row->row->sequence->beams == NULL &&
                  !ld_client_sequence_of(row->row->sequence)->wants_details &&
                  row->sendings < MAX_SPARSE_SENDINGS &&
                  pending->width >= row->row->sequence->vocabulary->size &&
                  sparse_size(client, row) < whole_size(pending);
    return !sparse ? INLINE : has_sparse_row(row->row) ? SPARSE_FROM_GPU : SPARSE;
}

bool ld_row_make_ready(const struct ld_client *client, const struct ld_client_row *row,
                       struct ld_error *error) {
    return route_of(client, row) == SPARSE_FROM_GPU || ld_row_fetch_logits(row->row, error);
}

struct ld_row_cost ld_row_cost(const struct ld_client *client, const struct ld_client_row *row) {
    size_t size = ld_row_size(row->row);
    switch (route_of(client, row)) {
    case SHARED:
        return (struct ld_row_cost){.moved = row->region->staging ? size : 0};
    case SPARSE:
        return (struct ld_row_cost){sparse_size(client, row), size};
    case SPARSE_FROM_GPU:
        return (struct ld_row_cost){sparse_size(client, row), sparse_size(client, row)};
    case DRAWN:
        size = ld_drawn_size(ld_row_draw(row->row));
        return (struct ld_row_cost){size, size};
    default:
        return (struct ld_row_cost){size, size};
    }
}

bool ld_row_can_follow(const struct ld_client *client, const struct ld_client_row *row,
                       const struct ld_client_row *next) {
    enum route route = route_of(client, row);
    /* Shared rows are found from the first, so a resend can leave no gap between them. */
    return row->row->pending == next->row->pending && route == route_of(client, next) &&
           (route != SHARED || next == row + 1);
}

static bool encode_columns(struct step_encoder *encoder) {
    Logitd__V1__Step *step = &encoder->step;
    size_t count = encoder->count;
    step->n_sequences = step->n_positions = count;
    step->sequences = LD_ARENA_NEW(&encoder->arena, uint64_t, count);
    step->positions = LD_ARENA_NEW(&encoder->arena, uint32_t, count);
    step->assumed_tokens = LD_ARENA_NEW(&encoder->arena, int32_t, count);
    step->uncommitted = LD_ARENA_NEW(&encoder->arena, protobuf_c_boolean, count);
    step->given_tokens = LD_ARENA_NEW(&encoder->arena, int32_t, count);
    step->row_counts = LD_ARENA_NEW(&encoder->arena, uint32_t, count);
    if (!step->sequences || !step->positions || !step->assumed_tokens || !step->uncommitted ||
        !step->given_tokens || !step->row_counts) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        const struct ld_pending_row *row = encoder->rows[i]->row;
        step->sequences[i] = ld_client_sequence_of(row->sequence)->id;
        step->positions[i] = row->position;
        step->assumed_tokens[i] = (int32_t)row->assumed_token;
        step->uncommitted[i] = row->uncommitted;
        step->given_tokens[i] = (int32_t)row->given_token;
        step->row_counts[i] = row->height;
        step->n_given_tokens = row->given_token != LD_NO_TOKEN ? count : step->n_given_tokens;
        step->n_row_counts = row->height > 1 ? count : step->n_row_counts;
        step->n_assumed_tokens = row->assumed_token != LD_NO_TOKEN ? count : step->n_assumed_tokens;
        step->n_uncommitted = row->uncommitted ? count : step->n_uncommitted;
    }
    return true;
}

static void add_logits(struct step_encoder *encoder, struct ld_bytes logits) {
    struct ld_bytes *last = &encoder->parts[encoder->part_count - 1];
    if (encoder->part_count > HEAD_PARTS && last->data + last->size == logits.data) {
        last->size += logits.size;
    } else {
        encoder->parts[encoder->part_count++] = logits;
    }
    encoder->logits_size += logits.size;
}

static void encode_inline(struct step_encoder *encoder) {
    size_t size = whole_size(encoder->layout_of);
    for (size_t i = 0; i < encoder->count; i++) {
        struct ld_client_row *row = encoder->rows[i];
        ld_logits_keep(&row->logits, row->row);
        size_t stride = row->logits.stride * ld_format_size(encoder->layout_of->format);
        for (size_t beam = 0; beam < row->row->height; beam++) {
            add_logits(encoder, (struct ld_bytes){row->logits.start + beam * stride, size});
        }
    }
    encoder->client->statistics.inline_rows += encoder->height;
}

static void encode_shared(struct step_encoder *encoder) {
    const struct ld_client_buffer *buffer = encoder->rows[0]->region;
    for (size_t i = 0; i < encoder->count; i++) {
        struct ld_client_row *row = encoder->rows[i];
        ld_logits_keep(&row->logits, row->row);
        if (row->buffer != buffer) {
            ld_logits_pack(&row->logits, row->row, buffer->memory + row->offset);
        }
    }
    encoder->layout.stride = buffer->staging ? 0 : encoder->layout_of->stride;
    encoder->shared.region = buffer->region;
    encoder->shared.offset = encoder->rows[0]->offset;
    encoder->step.transport_case = LOGITD__V1__STEP__TRANSPORT_SHARED;
    encoder->step.shared = &encoder->shared;
    encoder->client->statistics.shared_rows += encoder->height;
}

/* These two append one row to the columns, and write the logits that it lists to `values`. */

static bool summarise(struct step_encoder *encoder, size_t index, uint8_t *values) {
    const struct ld_client_row *row = encoder->rows[index];
    const struct ld_client_sequence *sequence = ld_client_sequence_of(row->row->sequence);
    struct ld_row logits = {row->logits.start, row->row->pending->format,
                            row->row->sequence->vocabulary->size, NULL};
    struct ld_sparse_row summary;
    if (!ld_summarise(&encoder->client->summariser, logits, encoder->client->options.top_n,
                      &summary)) {
        return false;
    }
    Logitd__V1__SparseRows *sparse = &encoder->sparse;
    size_t value_size = ld_format_size(logits.format);
    sparse->counts[index] = summary.count + (uint32_t)sequence->wanted.count;
    sparse->bounds[index] = summary.bound;
    sparse->log_sum_exps[index] = summary.log_sum_exp;
    for (size_t i = 0; i < sparse->counts[index]; i++) {
        int32_t token = i < summary.count ? (int32_t)summary.tokens[i]
                                          : sequence->wanted.items[i - summary.count];
        sparse->tokens[sparse->n_tokens++] = token;
        memcpy(values + i * value_size, row->logits.start + (size_t)token * value_size, value_size);
    }
    return true;
}

static void take_summary_from_gpu(struct step_encoder *encoder, size_t index, uint8_t *values) {
    const struct ld_row_outcome *summary = encoder->rows[index]->row->outcome;
    Logitd__V1__SparseRows *sparse = &encoder->sparse;
    sparse->counts[index] = summary->top_count;
    sparse->bounds[index] = summary->bound;
    sparse->log_sum_exps[index] = summary->log_sum_exp;
    sparse->adjusted_bounds[sparse->n_adjusted_bounds++] = summary->adjusted_bound;
    for (size_t i = 0; i < summary->top_count; i++) {
        sparse->tokens[sparse->n_tokens++] = (int32_t)summary->top[i].token;
        memcpy(values + i * sizeof(float), &summary->top[i].logprob, sizeof(float));
    }
}

static bool encode_sparse(struct step_encoder *encoder) {
    size_t most = 0;
    for (size_t i = 0; i < encoder->count; i++) {
        most += most_listed(encoder->client, encoder->rows[i]);
    }
    enum ld_format format = listed_format(encoder->rows[0]->row);
    size_t value_size = ld_format_size(format);
    encoder->layout.format = formats[format];
    Logitd__V1__SparseRows *sparse = &encoder->sparse;
    sparse->n_counts = sparse->n_bounds = sparse->n_log_sum_exps = encoder->count;
    sparse->counts = LD_ARENA_NEW(&encoder->arena, uint32_t, encoder->count);
    sparse->bounds = LD_ARENA_NEW(&encoder->arena, float, encoder->count);
    sparse->adjusted_bounds = LD_ARENA_NEW(&encoder->arena, float, encoder->count);
    sparse->log_sum_exps = LD_ARENA_NEW(&encoder->arena, double, encoder->count);
    sparse->tokens = LD_ARENA_NEW(&encoder->arena, int32_t, most);
    uint8_t *values = ld_arena_allocate(&encoder->arena, most, value_size);
    if (!sparse->counts || !sparse->bounds || !sparse->adjusted_bounds || !sparse->log_sum_exps ||
        !sparse->tokens || !values) {
        return false;
    }
    for (size_t i = 0; i < encoder->count; i++) {
        uint8_t *row_values = values + sparse->n_tokens * value_size;
        if (has_sparse_row(encoder->rows[i]->row)) {
            take_summary_from_gpu(encoder, i, row_values);
        } else if (!summarise(encoder, i, row_values)) {
            return false;
        }
    }
    add_logits(encoder, (struct ld_bytes){values, sparse->n_tokens * value_size});
    encoder->step.transport_case = LOGITD__V1__STEP__TRANSPORT_SPARSE;
    encoder->step.sparse = sparse;
    encoder->client->statistics.sparse_rows += encoder->count;
    return true;
}

static bool encode_drawn(struct step_encoder *encoder) {
    const struct ld_row_outcome **outcomes =
        LD_ARENA_NEW(&encoder->arena, const struct ld_row_outcome *, encoder->count);
    for (size_t i = 0; outcomes != NULL && i < encoder->count; i++) {
        outcomes[i] = ld_row_draw(encoder->rows[i]->row);
    }
    encoder->step.transport_case = LOGITD__V1__STEP__TRANSPORT_DRAWN;
    encoder->step.drawn =
        outcomes == NULL ? NULL : ld_encode_drawn(outcomes, encoder->count, &encoder->arena);
    encoder->client->statistics.drawn_rows += encoder->count;
    return encoder->step.drawn != NULL;
}

static bool encode_step(struct step_encoder *encoder) {
    encoder->layout_of = encoder->rows[0]->row->pending;
    encoder->layout.format = formats[encoder->layout_of->format];
    encoder->layout.width = encoder->layout_of->width;
    encoder->step.layout = &encoder->layout;
    if (!encode_columns(encoder)) {
        return false;
    }
    switch (route_of(encoder->client, encoder->rows[0])) {
    case SHARED:
        encode_shared(encoder);
        return true;
    case SPARSE:
    case SPARSE_FROM_GPU:
        return encode_sparse(encoder);
    case DRAWN:
        return encode_drawn(encoder);
    default:
        encode_inline(encoder);
        return true;
    }
}

static size_t write_logits_prefix(size_t logits_size, uint8_t *prefix) {
    size_t size = 0;
    for (size_t rest = logits_size; rest > 0; rest >>= 7) {
        prefix[++size] = (uint8_t)((rest & 0x7F) | (rest > 0x7F ? 0x80 : 0));
    }
    prefix[0] = LOGITS_TAG;
    return size == 0 ? 0 : size + 1;
}

static bool encode_head(struct step_encoder *encoder, const struct ld_client_request *request) {
    Logitd__V1__StreamRequest message = LOGITD__V1__STREAM_REQUEST__INIT;
    message.id = request->id;
    message.step = encoder->count > 0 ? &encoder->step : NULL;
    size_t size = logitd__v1__stream_request__get_packed_size(&message);
    uint8_t *bytes = LD_ARENA_NEW(&encoder->arena, uint8_t, size + MAX_PREFIX_SIZE);
    if (bytes == NULL) {
        return false;
    }
    struct ld_bytes *parts = encoder->parts;
    parts[STEP_PART] = (struct ld_bytes){bytes, logitd__v1__stream_request__pack(&message, bytes)};
    parts[COMMANDS_PART] = (struct ld_bytes){request->commands.items, request->commands.count};
    parts[PREFIX_PART] =
        (struct ld_bytes){bytes + size, write_logits_prefix(encoder->logits_size, bytes + size)};
    return true;
}

static void write_parts(const struct step_encoder *encoder) {
    struct ld_link *link = encoder->client->connection.link;
    bool sparse = encoder->step.transport_case == LOGITD__V1__STEP__TRANSPORT_SPARSE;
    for (size_t i = 0; i < encoder->part_count; i++) {
        encoder->client->statistics.sent_bytes += encoder->parts[i].size;
    }
    link->write(link, (struct ld_outgoing){.parts = encoder->parts,
                                           .count = encoder->part_count,
                                           .copied = sparse ? encoder->part_count : HEAD_PARTS});
}

bool ld_request_write(struct ld_client *client, const struct ld_client_request *request) {
    struct step_encoder encoder = {.client = client,
                                   .rows = request->rows.items,
                                   .count = request->rows.count,
                                   .step = LOGITD__V1__STEP__INIT,
                                   .layout = LOGITD__V1__LAYOUT__INIT,
                                   .shared = LOGITD__V1__SHARED_ROWS__INIT,
                                   .sparse = LOGITD__V1__SPARSE_ROWS__INIT,
                                   .part_count = HEAD_PARTS};
    for (size_t i = 0; i < encoder.count; i++) {
        encoder.height += encoder.rows[i]->row->height;
    }
    encoder.parts = LD_ARENA_NEW(&encoder.arena, struct ld_bytes, HEAD_PARTS + encoder.height);
    bool encoded = encoder.parts != NULL && (encoder.count == 0 || encode_step(&encoder)) &&
                   encode_head(&encoder, request);
    if (encoded) {
        write_parts(&encoder);
    }
    ld_arena_free(&encoder.arena);
    return encoded;
}
