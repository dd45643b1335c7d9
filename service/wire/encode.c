#include "service/wire/encode.h"

#include "service/wire/unpack.h"

/* Allocates for one reply, and remembers whether anything failed. */
struct encoder {
    struct ld_arena *arena;
    bool failed;
};

struct operations {
    const struct ld_operation **items;
    size_t count;
};

static void *allocate(struct encoder *encoder, size_t count, size_t item_size) {
    void *memory = ld_arena_allocate(encoder->arena, count, item_size);
    encoder->failed |= memory == NULL;
    return memory;
}

#define ALLOCATE(encoder, pointer, count) ((pointer) = allocate(encoder, count, sizeof *(pointer)))

static void *new_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type) {
    void *message = allocate(encoder, 1, type->sizeof_message);
    if (message != NULL) {
        protobuf_c_message_init(type, message);
    }
    return message;
}

static Logitd__V1__Error *encode_error(struct encoder *encoder, const struct ld_error *error) {
    Logitd__V1__Error *encoded = new_message(encoder, &logitd__v1__error__descriptor);
    if (encoded != NULL) {
        encoded->code = (Logitd__V1__ErrorCode)error->code;
        encoded->message = (char *)error->message;
    }
    return encoded;
}

static Logitd__V1__VocabularyInfo *encode_vocabulary(struct encoder *encoder,
                                                     const struct ld_vocabulary *vocabulary) {
    Logitd__V1__VocabularyInfo *info =
        new_message(encoder, &logitd__v1__vocabulary_info__descriptor);
    if (info != NULL) {
        struct ld_token_list ends = ld_vocabulary_end_tokens(vocabulary);
        info->hash = ld_bytes_to_wire(ld_vocabulary_hash(vocabulary), LD_VOCABULARY_HASH_SIZE);
        info->size = ld_vocabulary_size(vocabulary);
        info->end_tokens = (int32_t *)ends.ids;
        info->n_end_tokens = ends.count;
    }
    return info;
}

Logitd__V1__VocabularyInfo *ld_encode_vocabulary(const struct ld_vocabulary *vocabulary,
                                                 struct ld_arena *arena) {
    return encode_vocabulary(&(struct encoder){.arena = arena}, vocabulary);
}

static Logitd__V1__Region *encode_region(struct encoder *encoder,
                                         const struct ld_region_terms *terms) {
    Logitd__V1__Region *region = new_message(encoder, &logitd__v1__region__descriptor);
    if (region != NULL) {
        region->id = terms->id;
        region->ticket = ld_bytes_to_wire(terms->ticket, LD_TICKET_SIZE);
        region->socket = ld_bytes_to_wire((const uint8_t *)terms->socket, strlen(terms->socket));
    }
    return region;
}

static Logitd__V1__CommandResult *encode_command(struct encoder *encoder,
                                                 const struct ld_operation *command) {
    Logitd__V1__CommandResult *result =
        new_message(encoder, &logitd__v1__command_result__descriptor);
    if (result == NULL) {
        return NULL;
    }
    result->index = command->index;
    if (ld_operation_failed(command)) {
        result->error = encode_error(encoder, &command->error);
        return result;
    }
    if (command->vocabulary != NULL) {
        result->vocabulary = encode_vocabulary(encoder, command->vocabulary);
    }
    if (command->action == LD_ACTION_CREATE_REGION) {
        result->region = encode_region(encoder, &command->region);
    }
    const struct ld_answer *answer = &command->answer;
    result->wanted_tokens = (int32_t *)answer->wanted.items;
    result->n_wanted_tokens = answer->wanted.count;
    result->position = answer->length;
    result->finish = (Logitd__V1__Finish)answer->finish;
    result->matches = answer->matches;
    result->text = ld_bytes_to_wire(answer->text.items, answer->text.count);
    result->mask = ld_bytes_to_wire((const uint8_t *)answer->mask.items,
                                    answer->mask.count * sizeof *answer->mask.items);
    result->forced_text = ld_bytes_to_wire(answer->forced_text.items, answer->forced_text.count);
    return result;
}

/* Sets the size of every column, so that they can be allocated and then filled. */
static void measure_rows(struct operations rows, Logitd__V1__RowResults *results) {
    for (size_t i = 0; i < rows.count; i++) {
        const struct ld_operation *row = rows.items[i];
        if (ld_operation_failed(row)) {
            results->n_errors++;
            continue;
        }
        results->n_rows++;
        results->pieces.len += ld_vocabulary_piece(row->vocabulary, row->answer.token).size;
        results->texts.len += row->answer.text.count;
        results->n_wanted_tokens += row->answer.wanted.count;
        results->n_top_tokens += row->answer.top.count;
        for (size_t k = 0; k < row->answer.top.count; k++) {
            results->top_pieces.len +=
                ld_vocabulary_piece(row->vocabulary, row->answer.top.items[k].token).size;
        }
    }
}

static void allocate_columns(struct encoder *encoder, const Logitd__V1__RowResults *sizes,
                             Logitd__V1__RowResults *results) {
    ALLOCATE(encoder, results->errors, sizes->n_errors);
    ALLOCATE(encoder, results->rows, sizes->n_rows);
    ALLOCATE(encoder, results->tokens, sizes->n_rows);
    ALLOCATE(encoder, results->logprobs, sizes->n_rows);
    ALLOCATE(encoder, results->ranks, sizes->n_rows);
    ALLOCATE(encoder, results->finishes, sizes->n_rows);
    ALLOCATE(encoder, results->matches, sizes->n_rows);
    ALLOCATE(encoder, results->piece_sizes, sizes->n_rows);
    ALLOCATE(encoder, results->pieces.data, sizes->pieces.len);
    ALLOCATE(encoder, results->text_sizes, sizes->n_rows);
    ALLOCATE(encoder, results->texts.data, sizes->texts.len);
    ALLOCATE(encoder, results->top_counts, sizes->n_rows);
    ALLOCATE(encoder, results->top_tokens, sizes->n_top_tokens);
    ALLOCATE(encoder, results->top_logprobs, sizes->n_top_tokens);
    ALLOCATE(encoder, results->top_piece_sizes, sizes->n_top_tokens);
    ALLOCATE(encoder, results->top_pieces.data, sizes->top_pieces.len);
    if (sizes->n_wanted_tokens > 0) {
        ALLOCATE(encoder, results->wanted_counts, sizes->n_rows);
        ALLOCATE(encoder, results->wanted_tokens, sizes->n_wanted_tokens);
    }
}

/* Returns the size of what it adds. */
static uint32_t append(ProtobufCBinaryData *column, struct ld_bytes bytes) {
    if (bytes.size > 0) {
        memcpy(column->data + column->len, bytes.data, bytes.size);
        column->len += bytes.size;
    }
    return (uint32_t)bytes.size;
}

static void add_token(Logitd__V1__RowResults *results, const struct ld_operation *row) {
    const struct ld_answer *answer = &row->answer;
    results->rows[results->n_rows++] = row->index;
    results->tokens[results->n_tokens++] = (int32_t)answer->token;
    results->logprobs[results->n_logprobs++] = answer->logprob;
    results->ranks[results->n_ranks++] = answer->rank;
    results->finishes[results->n_finishes++] = (Logitd__V1__Finish)answer->finish;
    results->matches[results->n_matches++] = answer->matches;
    results->piece_sizes[results->n_piece_sizes++] =
        append(&results->pieces, ld_vocabulary_piece(row->vocabulary, answer->token));
    results->text_sizes[results->n_text_sizes++] =
        append(&results->texts, (struct ld_bytes){answer->text.items, answer->text.count});
    results->top_counts[results->n_top_counts++] = (uint32_t)answer->top.count;
    for (size_t k = 0; k < answer->top.count; k++) {
        struct ld_logprob top = answer->top.items[k];
        results->top_tokens[results->n_top_tokens++] = (int32_t)top.token;
        results->top_logprobs[results->n_top_logprobs++] = top.logprob;
        results->top_piece_sizes[results->n_top_piece_sizes++] =
            append(&results->top_pieces, ld_vocabulary_piece(row->vocabulary, top.token));
    }
    if (results->wanted_counts != NULL) {
        results->wanted_counts[results->n_wanted_counts++] = (uint32_t)answer->wanted.count;
        for (size_t k = 0; k < answer->wanted.count; k++) {
            results->wanted_tokens[results->n_wanted_tokens++] = (int32_t)answer->wanted.items[k];
        }
    }
}

static void add_error(struct encoder *encoder, Logitd__V1__RowResults *results,
                      const struct ld_operation *row) {
    Logitd__V1__RowError *error = new_message(encoder, &logitd__v1__row_error__descriptor);
    if (error != NULL) {
        error->row = row->index;
        error->error = encode_error(encoder, &row->error);
        results->errors[results->n_errors++] = error;
    }
}

static Logitd__V1__RowResults *encode_rows(struct encoder *encoder, struct operations rows) {
    Logitd__V1__RowResults *results = new_message(encoder, &logitd__v1__row_results__descriptor);
    if (results == NULL) {
        return NULL;
    }
    Logitd__V1__RowResults sizes = LOGITD__V1__ROW_RESULTS__INIT;
    measure_rows(rows, &sizes);
    allocate_columns(encoder, &sizes, results);
    for (size_t i = 0; i < rows.count && !encoder->failed; i++) {
        if (ld_operation_failed(rows.items[i])) {
            add_error(encoder, results, rows.items[i]);
        } else {
            add_token(results, rows.items[i]);
        }
    }
    return results;
}

const ProtobufCMessage *ld_encode_stream_response(const struct ld_reply *reply,
                                                  struct ld_arena *arena) {
    struct encoder encoder = {.arena = arena};
    Logitd__V1__StreamResponse *response =
        new_message(&encoder, &logitd__v1__stream_response__descriptor);
    struct operations rows = {0};
    if (response == NULL || ALLOCATE(&encoder, response->commands, reply->count) == NULL ||
        ALLOCATE(&encoder, rows.items, reply->count) == NULL) {
        return NULL;
    }
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        if (operation->action == LD_ACTION_ROW) {
            rows.items[rows.count++] = operation;
        } else {
            response->commands[response->n_commands++] = encode_command(&encoder, operation);
        }
    }
    response->request_id = reply->request->id;
    response->done = reply->done;
    if (rows.count > 0) {
        response->rows = encode_rows(&encoder, rows);
    }
    if (reply->done && reply->request->error.code != LD_OK) {
        response->error = encode_error(&encoder, &reply->request->error);
    }
    return encoder.failed ? NULL : &response->base;
}

const ProtobufCMessage *ld_encode_sample_response(const struct ld_request *request,
                                                  struct ld_arena *arena) {
    struct encoder encoder = {.arena = arena};
    Logitd__V1__SampleResponse *response =
        new_message(&encoder, &logitd__v1__sample_response__descriptor);
    struct operations rows = {0};
    if (response == NULL || ALLOCATE(&encoder, rows.items, request->operation_count) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < request->operation_count; i++) {
        if (request->operations[i].action == LD_ACTION_ROW) {
            rows.items[rows.count++] = &request->operations[i];
        }
    }
    response->rows = encode_rows(&encoder, rows);
    return encoder.failed ? NULL : &response->base;
}
