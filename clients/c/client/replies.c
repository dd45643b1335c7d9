#include "clients/c/client/replies.h"

#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/rows.h"

/* How far the columns that run on from row to row have been read. */
struct cursor {
    size_t pieces;
    size_t texts;
    size_t top;
    size_t top_pieces;
    size_t wanted;
    size_t items;
    size_t item_strings;
};

static void *allocate(void *arena, size_t size) {
    return ld_arena_allocate(arena, 1, size);
}

static void keep(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

void *ld_unpack_into(struct ld_arena *arena, const ProtobufCMessageDescriptor *type,
                     struct ld_bytes message) {
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, message.size, message.data);
}

static bool malformed(const char *fault, struct ld_error *error) {
    return LD_FAIL(error, LD_UNAVAILABLE, "the service sent %s", fault);
}

void ld_reply_error(const Logitd__V1__Error *reply, struct ld_error *error) {
    ld_error_set(error, reply->code == 0 ? LD_UNAVAILABLE : (enum ld_code)reply->code, "%s",
                 reply->message);
}

/* A cause that only a later service knows still ends the sequence. */
static logitd_finish finish_of(Logitd__V1__Finish finish) {
    switch (finish) {
    case LOGITD__V1__FINISH__FINISH_UNSPECIFIED:
        return LOGITD_FINISH_NONE;
    case LOGITD__V1__FINISH__FINISH_LENGTH:
        return LOGITD_FINISH_LENGTH;
    default:
        return LOGITD_FINISH_STOP;
    }
}

bool ld_reply_state(const Logitd__V1__CommandResult *reply, logitd_result *result,
                    struct ld_arena *arena) {
    result->length = reply->position;
    result->finish = finish_of(reply->finish);
    result->matches = reply->matches;
    return ld_keep_text(arena, (struct ld_bytes){reply->text.data, reply->text.len},
                        &result->text) &&
           ld_keep_items(arena, reply->items, reply->n_items, &result->items) &&
           ld_keep_strings(arena, reply->item_strings, reply->n_item_strings,
                           &result->item_strings) &&
           ld_keep_tokens(arena, reply->allowed_tokens, reply->n_allowed_tokens,
                          &result->allowed) &&
           ld_keep_text(arena, (struct ld_bytes){reply->forced_text.data, reply->forced_text.len},
                        &result->forced_text);
}

void ld_reply_wanted(struct ld_client_sequence *sequence, const int32_t *tokens, size_t count) {
    sequence->wanted.count = 0;
    /* Without them, a row is only likelier to be needed whole. */
    if (!LD_ARRAY_RESERVE(&sequence->wanted, count)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if ((uint32_t)tokens[i] < sequence->base.vocabulary->size) {
            sequence->wanted.items[sequence->wanted.count++] = tokens[i];
        }
    }
}

static bool adds_up(const uint32_t *sizes, size_t count, size_t total) {
    for (size_t i = 0; i < count; i++) {
        total -= sizes[i];
    }
    return total == 0;
}

static bool columns_agree(const Logitd__V1__RowResults *rows) {
    size_t count = rows->n_rows;
    size_t top = rows->n_top_tokens;
    return rows->n_tokens == count && rows->n_logprobs == count && rows->n_ranks == count &&
           rows->n_finishes == count && rows->n_matches == count && rows->n_piece_sizes == count &&
           rows->n_text_sizes == count && rows->n_top_counts == count &&
           (rows->n_wanted_counts == count || rows->n_wanted_counts == 0) &&
           (rows->n_details == count || rows->n_details == 0) &&
           (rows->n_item_counts == count || rows->n_item_counts == 0) &&
           adds_up(rows->item_counts, rows->n_item_counts, rows->n_items) &&
           (rows->n_item_string_counts == count || rows->n_item_string_counts == 0) &&
           adds_up(rows->item_string_counts, rows->n_item_string_counts, rows->n_item_strings) &&
           rows->n_top_logprobs == top && rows->n_top_piece_sizes == top &&
           adds_up(rows->piece_sizes, count, rows->pieces.len) &&
           adds_up(rows->text_sizes, count, rows->texts.len) &&
           adds_up(rows->top_counts, count, top) &&
           adds_up(rows->top_piece_sizes, top, rows->top_pieces.len) &&
           adds_up(rows->wanted_counts, rows->n_wanted_counts, rows->n_wanted_tokens);
}

static bool keep_next(ProtobufCBinaryData column, size_t *offset, size_t size, logitd_text *text,
                      struct ld_arena *arena) {
    struct ld_bytes bytes = {size == 0 ? NULL : column.data + *offset, size};
    *offset += size;
    return ld_keep_text(arena, bytes, text);
}

static bool keep_details(const Logitd__V1__Details *reply, logitd_result *result,
                         struct ld_arena *arena) {
    struct ld_details details = {
        .entropy = reply->entropy,
        .token_logprobs = {.items = reply->token_logprobs, .count = reply->n_token_logprobs},
        .kept = {.items = (uint32_t *)reply->kept, .count = reply->n_kept},
        .kept_total = reply->kept_count,
        .checkpoint = {.items = reply->checkpoint.data, .count = reply->checkpoint.len},
    };
    return ld_keep_details(arena, &details, result);
}

static bool keep_items(const Logitd__V1__RowResults *rows, size_t index, struct cursor *cursor,
                       logitd_result *result, struct ld_arena *arena) {
    size_t count = rows->n_item_counts == 0 ? 0 : rows->item_counts[index];
    size_t string_count = rows->n_item_string_counts == 0 ? 0 : rows->item_string_counts[index];
    const int64_t *items = count == 0 ? NULL : rows->items + cursor->items;
    char *const *strings = string_count == 0 ? NULL : rows->item_strings + cursor->item_strings;
    cursor->items += count;
    cursor->item_strings += string_count;
    return ld_keep_items(arena, items, count, &result->items) &&
           ld_keep_strings(arena, strings, string_count, &result->item_strings);
}

static bool keep_draw(const Logitd__V1__RowResults *rows, size_t index, struct cursor *cursor,
                      logitd_result *result, struct ld_arena *arena) {
    logitd_alternative *top = LD_ARENA_NEW(arena, logitd_alternative, rows->top_counts[index]);
    for (size_t i = 0; top != NULL && i < rows->top_counts[index]; i++, cursor->top++) {
        top[i].token = rows->top_tokens[cursor->top];
        top[i].logprob = rows->top_logprobs[cursor->top];
        if (!keep_next(rows->top_pieces, &cursor->top_pieces, rows->top_piece_sizes[cursor->top],
                       &top[i].piece, arena)) {
            return false;
        }
    }
    result->token = rows->tokens[index];
    result->logprob = rows->logprobs[index];
    result->rank = rows->ranks[index];
    result->finish = finish_of(rows->finishes[index]);
    result->matches = rows->matches[index];
    result->top = top;
    result->top_count = rows->top_counts[index];
    return top != NULL && keep_items(rows, index, cursor, result, arena) &&
           (rows->n_details == 0 || keep_details(rows->details[index], result, arena)) &&
           keep_next(rows->pieces, &cursor->pieces, rows->piece_sizes[index], &result->piece,
                     arena) &&
           keep_next(rows->texts, &cursor->texts, rows->text_sizes[index], &result->text, arena);
}

/* Returns NULL unless the request has such a row, and it is still to be answered. */
static struct ld_client_row *claim_row(struct ld_client_request *request, uint32_t index) {
    struct ld_client_row *row = index < request->rows.count ? request->rows.items[index] : NULL;
    if (row != NULL) {
        request->rows.items[index] = NULL;
        request->unanswered--;
        row->awaited--;
    }
    return row;
}

static bool is_sent_again(const struct ld_client_row *row) {
    return row->queued || row->awaited > 0;
}

static bool is_token(int32_t token, const struct ld_pending_row *row) {
    return (uint32_t)token < row->sequence->vocabulary->size;
}

static bool commit(const struct ld_pending_row *row, struct ld_error *error) {
    struct ld_client_history *history = &ld_client_sequence_of(row->sequence)->history;
    struct ld_token_list token = {(const uint32_t *)&row->result.token, 1};
    logitd_text checkpoint = row->result.checkpoint;
    struct ld_edit edit = {.tokens = &token,
                           .checkpoint = {(const uint8_t *)checkpoint.data, checkpoint.size}};
    return row->position == history->output.count
               ? ld_client_history_edit(history, edit, error)
               : malformed("a token for another position than the next", error);
}

static bool take_draws(struct ld_client *client, const Logitd__V1__RowResults *rows,
                       struct ld_client_request *request, struct ld_error *error) {
    struct cursor cursor = {0};
    for (size_t i = 0; i < rows->n_rows; i++) {
        struct ld_client_row *row = claim_row(request, rows->rows[i]);
        if (row == NULL || row->row->sequence->beams != NULL ||
            !is_token(rows->tokens[i], row->row)) {
            return malformed("a token that does not fit its row", error);
        }
        /* An uncommitted row holds up nothing, so those behind it may pass while it finds no room.
         */
        if (is_sent_again(row)) {
            return LD_FAIL(error, LD_EXHAUSTED, "a row passed one for which there was no room");
        }
        if (!keep_draw(rows, i, &cursor, &row->row->result, &row->row->pending->arena)) {
            return ld_out_of_memory(error);
        }
        if (!row->row->uncommitted && !commit(row->row, error)) {
            return false;
        }
        size_t wanted = rows->n_wanted_counts == 0 ? 0 : rows->wanted_counts[i];
        if (!row->row->uncommitted) {
            ld_reply_wanted(ld_client_sequence_of(row->row->sequence),
                            wanted == 0 ? NULL : rows->wanted_tokens + cursor.wanted, wanted);
        }
        cursor.wanted += wanted;
        ld_row_settle(client, row);
        ld_row_drawn(row->row);
    }
    return true;
}

static bool beams_fit(const Logitd__V1__BeamResults *results, const struct ld_pending_row *row) {
    const Logitd__V1__RowResults *beams = results->beams;
    if (row->sequence->beams == NULL || beams == NULL || !columns_agree(beams) ||
        results->n_scores != beams->n_rows) {
        return false;
    }
    size_t running = 0;
    for (size_t i = 0; i < beams->n_rows; i++) {
        running += beams->finishes[i] == LOGITD__V1__FINISH__FINISH_UNSPECIFIED;
        if (beams->rows[i] >= row->height || !is_token(beams->tokens[i], row)) {
            return false;
        }
    }
    return running <= row->sequence->beams->width;
}

static bool take_beams(struct ld_client *client, const Logitd__V1__BeamResults *results,
                       struct ld_client_request *request, struct ld_error *error) {
    struct ld_client_row *row = claim_row(request, results->row);
    if (row == NULL || is_sent_again(row) || !beams_fit(results, row->row)) {
        return malformed("beams that do not fit their search", error);
    }
    struct ld_arena *arena = &row->row->pending->arena;
    logitd_result *beams = LD_ARENA_NEW(arena, logitd_result, results->n_scores);
    struct cursor cursor = {0};
    bool kept = beams != NULL;
    for (size_t i = 0; kept && i < results->n_scores; i++) {
        beams[i] = ld_empty_result();
        beams[i].parent = results->beams->rows[i];
        beams[i].score = results->scores[i];
        kept = keep_draw(results->beams, i, &cursor, &beams[i], arena);
    }
    if (!kept || !ld_keep_beams(row->row, beams, results->n_scores)) {
        return ld_out_of_memory(error);
    }
    ld_row_settle(client, row);
    ld_row_drawn(row->row);
    return true;
}

static void retry(struct ld_client *client, struct ld_client_row *row,
                  const struct ld_error *cause) {
    ld_sequence_retry_open(client, ld_client_sequence_of(row->row->sequence));
    ld_row_replay(client, row);
    row->refusals++;
    client->refusals = row->refusals > client->refusals ? row->refusals : client->refusals;
    client->trouble.refusal = *cause;
    client->statistics.retried_rows++;
}

static bool take_failure(struct ld_client *client, struct ld_client_row *row,
                         const Logitd__V1__Error *reply, struct ld_error *error) {
    struct ld_error cause;
    ld_reply_error(reply, &cause);
    ld_sequence_explain(ld_client_sequence_of(row->row->sequence), &cause);
    if (cause.code == LD_EXHAUSTED) {
        retry(client, row, &cause);
    } else if (cause.code != LD_WHOLE_ROW_NEEDED) {
        ld_row_settle(client, row);
        ld_row_failed(row->row, &cause);
    } else if (row->needed_whole || client->options.top_n == 0) {
        return malformed("a request for the whole of a row that it had whole", error);
    } else {
        row->needed_whole = true;
        client->statistics.resent_rows++;
        ld_row_replay(client, row);
    }
    return true;
}

static bool take_failures(struct ld_client *client, const Logitd__V1__RowResults *rows,
                          struct ld_client_request *request, struct ld_error *error) {
    for (size_t i = 0; i < rows->n_errors; i++) {
        struct ld_client_row *row = claim_row(request, rows->errors[i]->row);
        if (row == NULL || rows->errors[i]->error == NULL) {
            return malformed("a row's error without a row or a cause", error);
        }
        if (!is_sent_again(row) && !take_failure(client, row, rows->errors[i]->error, error)) {
            return false;
        }
    }
    return true;
}

static bool take_commands(const Logitd__V1__StreamResponse *response,
                          struct ld_client_request *request, struct ld_error *error) {
    for (size_t i = 0; i < response->n_commands; i++) {
        uint32_t index = response->commands[i]->index;
        if (index >= request->recipients.count || request->recipients.items[index].answered) {
            return malformed("a result for no command", error);
        }
        struct ld_recipient *recipient = &request->recipients.items[index];
        if (recipient->take != NULL) {
            recipient->take(recipient->context, response->commands[i]);
        }
        recipient->answered = true;
        request->unanswered--;
    }
    return true;
}

/* Failures come first, so that no token is taken from a row which passed one that goes again. */
static bool take_rows(struct ld_client *client, const Logitd__V1__RowResults *rows,
                      struct ld_client_request *request, struct ld_error *error) {
    return (columns_agree(rows) || malformed("columns of different lengths", error)) &&
           take_failures(client, rows, request, error) && take_draws(client, rows, request, error);
}

bool ld_reply_take(struct ld_client *client, struct ld_bytes message, struct ld_error *error) {
    client->statistics.received_bytes += message.size;
    ld_arena_free(&client->reply);
    const Logitd__V1__StreamResponse *response =
        ld_unpack_into(&client->reply, &logitd__v1__stream_response__descriptor, message);
    struct ld_client_request *request =
        response == NULL ? NULL : ld_outbox_find(client, response->request_id);
    if (request == NULL) {
        return malformed("a message that answers no request", error);
    }
    /* Steps are checked before they are sent, so this service cannot do what the client needs. */
    if (response->error != NULL) {
        ld_reply_error(response->error, error);
        return false;
    }
    if (!take_commands(response, request, error) ||
        (response->rows != NULL && !take_rows(client, response->rows, request, error))) {
        return false;
    }
    for (size_t i = 0; i < response->n_beams; i++) {
        if (!take_beams(client, response->beams[i], request, error)) {
            return false;
        }
    }
    if (response->done && request->unanswered > 0) {
        return malformed("a last reply that leaves something unanswered", error);
    }
    if (response->done) {
        ld_outbox_retire(client, request);
    }
    return true;
}
