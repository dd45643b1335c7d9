#include "clients/c/client/replies.h"

#include "clients/c/client/decode.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/rows.h"

static bool malformed(const char *fault, struct ld_error *error) {
    return LD_FAIL(error, LD_UNAVAILABLE, "the service sent %s", fault);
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
    return row->queue != NULL || row->awaited > 0;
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

static void take_next_mask(const struct ld_client *client, const struct ld_pending_row *row,
                           uint32_t number) {
    struct ld_shared_mask *mask = ld_reply_mask(&client->masks, number);
    if (mask != NULL && !row->uncommitted) {
        ld_gpu_sequence_set_mask(&row->sequence->gpu, true, ld_shared_mask_retain(mask));
    }
}

static bool take_draws(struct ld_client *client, const Logitd__V1__RowResults *rows,
                       struct ld_client_request *request, struct ld_error *error) {
    struct ld_column_offsets offsets = {0};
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
        if (!ld_reply_draw(rows, i, &offsets, &row->row->result, &row->row->pending->arena)) {
            return ld_out_of_memory(error);
        }
        if (!row->row->uncommitted && !commit(row->row, error)) {
            return false;
        }
        size_t wanted = rows->n_wanted_counts == 0 ? 0 : rows->wanted_counts[i];
        if (!row->row->uncommitted) {
            ld_sequence_set_wanted(ld_client_sequence_of(row->row->sequence),
                                   wanted == 0 ? NULL : rows->wanted_tokens + offsets.wanted,
                                   wanted);
        }
        offsets.wanted += wanted;
        ld_row_finish(client, row);
        ld_row_drawn(row->row);
        take_next_mask(client, row->row, i < rows->n_next_masks ? rows->next_masks[i] : 0);
    }
    return true;
}

static bool beams_fit(const Logitd__V1__BeamResults *results, const struct ld_pending_row *row) {
    const Logitd__V1__RowResults *beams = results->beams;
    if (row->sequence->beams == NULL || beams == NULL || !ld_columns_agree(beams) ||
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
    struct ld_column_offsets offsets = {0};
    bool kept = beams != NULL;
    for (size_t i = 0; kept && i < results->n_scores; i++) {
        beams[i] = ld_empty_result();
        beams[i].parent = results->beams->rows[i];
        beams[i].score = results->scores[i];
        kept = ld_reply_draw(results->beams, i, &offsets, &beams[i], arena);
    }
    if (!kept || !ld_keep_beams(row->row, beams, results->n_scores)) {
        return ld_out_of_memory(error);
    }
    ld_row_finish(client, row);
    ld_row_drawn(row->row);
    return true;
}

static bool take_failure(struct ld_client *client, struct ld_client_row *row,
                         const Logitd__V1__Error *reply, struct ld_error *error) {
    struct ld_error cause;
    ld_reply_error(reply, &cause);
    struct ld_client_sequence *sequence = ld_client_sequence_of(row->row->sequence);
    ld_sequence_explain(sequence, &cause);
    if (cause.code == LD_EXHAUSTED) {
        if (ld_row_refused(client, row, &cause)) {
            ld_sequence_retry_open(client, sequence);
        }
    } else if (cause.code != LD_WHOLE_ROW_NEEDED) {
        ld_row_fail(client, row, &cause);
    } else if (row->needed_whole || client->options.top_n == 0 || ld_row_draw(row->row) != NULL) {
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

static bool take_commands(struct ld_client *client, const Logitd__V1__StreamResponse *response,
                          struct ld_client_request *request, struct ld_error *error) {
    for (size_t i = 0; i < response->n_commands; i++) {
        uint32_t index = response->commands[i]->index;
        if (index >= request->callbacks.count || request->callbacks.items[index].answered) {
            return malformed("a result for no command", error);
        }
        const Logitd__V1__Error *refusal = response->commands[i]->error;
        client->full |=
            refusal != NULL && refusal->code == LOGITD__V1__ERROR_CODE__ERROR_CODE_EXHAUSTED;
        struct ld_callback *callback = &request->callbacks.items[index];
        if (callback->take != NULL) {
            callback->take(callback->context, response->commands[i]);
        }
        callback->answered = true;
        request->unanswered--;
    }
    return true;
}

/* Failures come first, so that no token is taken from a row which passed one that goes again. */
static bool take_rows(struct ld_client *client, const Logitd__V1__RowResults *rows,
                      struct ld_client_request *request, struct ld_error *error) {
    return (ld_columns_agree(rows) || malformed("columns of different lengths", error)) &&
           take_failures(client, rows, request, error) && take_draws(client, rows, request, error);
}

bool ld_reply_take(struct ld_client *client, struct ld_bytes message, struct ld_error *error) {
    client->statistics.received_bytes += message.size;
    ld_arena_free(&client->reply);
    const Logitd__V1__StreamResponse *response =
        ld_unpack_into(&client->reply, &logitd__v1__stream_response__descriptor, message);
    if (client->reply.starved) {
        return ld_out_of_memory(error);
    }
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
    if (!ld_stream_masks_take(&client->masks, response, error) ||
        !take_commands(client, response, request, error) ||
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
