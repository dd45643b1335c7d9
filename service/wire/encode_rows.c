#include "service/wire/encode_rows.h"

/* An appended row may have no token. */
static struct ld_bytes piece_of(const struct ld_row_entry *row) {
    uint32_t token = row->answer->token;
    return token == LD_NO_TOKEN ? ld_bytes_of("") : ld_vocabulary_piece(row->vocabulary, token);
}

/* Sets the size of every column, so that they can be allocated and then filled. */
static void measure_rows(struct ld_row_entries rows, Logitd__V1__RowResults *results) {
    for (size_t i = 0; i < rows.count; i++) {
        const struct ld_row_entry *row = &rows.items[i];
        if (row->error != NULL) {
            results->n_errors++;
            continue;
        }
        results->n_rows++;
        results->n_details += row->answer->details.present;
        results->n_spans += row->answer->spans.list.count;
        results->pieces.len += piece_of(row).size;
        results->texts.len += row->answer->text.count;
        results->n_wanted_tokens += row->answer->wanted.count;
        results->n_items += row->answer->items.integers.count;
        results->n_item_strings += row->answer->items.strings.count;
        results->n_top_tokens += row->answer->top.count;
        for (size_t k = 0; k < row->answer->top.count; k++) {
            results->top_pieces.len +=
                ld_vocabulary_piece(row->vocabulary, row->answer->top.items[k].token).size;
        }
    }
}

static void allocate_columns(struct ld_encoder *encoder, const Logitd__V1__RowResults *sizes,
                             Logitd__V1__RowResults *results) {
    LD_ALLOCATE(encoder, results->errors, sizes->n_errors);
    LD_ALLOCATE(encoder, results->rows, sizes->n_rows);
    LD_ALLOCATE(encoder, results->tokens, sizes->n_rows);
    LD_ALLOCATE(encoder, results->logprobs, sizes->n_rows);
    LD_ALLOCATE(encoder, results->ranks, sizes->n_rows);
    LD_ALLOCATE(encoder, results->finishes, sizes->n_rows);
    LD_ALLOCATE(encoder, results->matches, sizes->n_rows);
    LD_ALLOCATE(encoder, results->piece_sizes, sizes->n_rows);
    LD_ALLOCATE(encoder, results->pieces.data, sizes->pieces.len);
    LD_ALLOCATE(encoder, results->text_sizes, sizes->n_rows);
    LD_ALLOCATE(encoder, results->texts.data, sizes->texts.len);
    LD_ALLOCATE(encoder, results->top_counts, sizes->n_rows);
    LD_ALLOCATE(encoder, results->top_tokens, sizes->n_top_tokens);
    LD_ALLOCATE(encoder, results->top_logprobs, sizes->n_top_tokens);
    LD_ALLOCATE(encoder, results->top_piece_sizes, sizes->n_top_tokens);
    LD_ALLOCATE(encoder, results->top_pieces.data, sizes->top_pieces.len);
    if (sizes->n_items > 0) {
        LD_ALLOCATE(encoder, results->item_counts, sizes->n_rows);
        LD_ALLOCATE(encoder, results->items, sizes->n_items);
    }
    if (sizes->n_item_strings > 0) {
        LD_ALLOCATE(encoder, results->item_string_counts, sizes->n_rows);
        LD_ALLOCATE(encoder, results->item_strings, sizes->n_item_strings);
    }
    if (sizes->n_details > 0) {
        LD_ALLOCATE(encoder, results->details, sizes->n_rows);
    }
    if (sizes->n_spans > 0) {
        LD_ALLOCATE(encoder, results->spans, sizes->n_rows);
    }
    if (sizes->n_wanted_tokens > 0) {
        LD_ALLOCATE(encoder, results->wanted_counts, sizes->n_rows);
        LD_ALLOCATE(encoder, results->wanted_tokens, sizes->n_wanted_tokens);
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

static void add_items(Logitd__V1__RowResults *results, const struct ld_item_ids *ids) {
    if (results->item_counts != NULL) {
        results->item_counts[results->n_item_counts++] = (uint32_t)ids->integers.count;
        for (size_t k = 0; k < ids->integers.count; k++) {
            results->items[results->n_items++] = ids->integers.items[k];
        }
    }
    if (results->item_string_counts != NULL) {
        results->item_string_counts[results->n_item_string_counts++] = (uint32_t)ids->strings.count;
        for (size_t k = 0; k < ids->strings.count; k++) {
            results->item_strings[results->n_item_strings++] = ids->strings.items[k];
        }
    }
}

static void add_token(Logitd__V1__RowResults *results, const struct ld_row_entry *row) {
    const struct ld_answer *answer = row->answer;
    results->rows[results->n_rows++] = row->index;
    results->tokens[results->n_tokens++] = (int32_t)answer->token;
    results->logprobs[results->n_logprobs++] = answer->logprob;
    results->ranks[results->n_ranks++] = answer->rank;
    results->finishes[results->n_finishes++] = (Logitd__V1__Finish)answer->finish;
    results->matches[results->n_matches++] = answer->matches;
    results->piece_sizes[results->n_piece_sizes++] = append(&results->pieces, piece_of(row));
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
    add_items(results, &answer->items);
    if (results->wanted_counts != NULL) {
        results->wanted_counts[results->n_wanted_counts++] = (uint32_t)answer->wanted.count;
        for (size_t k = 0; k < answer->wanted.count; k++) {
            results->wanted_tokens[results->n_wanted_tokens++] = (int32_t)answer->wanted.items[k];
        }
    }
}

static void add_details(struct ld_encoder *encoder, Logitd__V1__RowResults *results,
                        const struct ld_details *details) {
    Logitd__V1__Details *encoded =
        results->details == NULL ? NULL : ld_new_message(encoder, &logitd__v1__details__descriptor);
    if (encoded == NULL) {
        return;
    }
    if (details->has_entropy) {
        encoded->entropy_option_case = LOGITD__V1__DETAILS__ENTROPY_OPTION_ENTROPY;
        encoded->entropy = details->entropy;
    }
    encoded->token_logprobs = details->token_logprobs.items;
    encoded->n_token_logprobs = details->token_logprobs.count;
    encoded->kept = (int32_t *)details->kept.items;
    encoded->n_kept = details->kept.count;
    encoded->kept_count = details->kept_total;
    encoded->checkpoint =
        (ProtobufCBinaryData){details->checkpoint.count, details->checkpoint.items};
    results->details[results->n_details++] = encoded;
}

Logitd__V1__Spans *ld_encode_spans(struct ld_encoder *encoder,
                                   const struct ld_answer_spans *spans) {
    Logitd__V1__Spans *encoded = ld_new_message(encoder, &logitd__v1__spans__descriptor);
    if (encoded == NULL || LD_ALLOCATE(encoder, encoded->spans, spans->list.count) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < spans->list.count; i++) {
        Logitd__V1__Span *span = ld_new_message(encoder, &logitd__v1__span__descriptor);
        if (span != NULL) {
            span->part = (char *)spans->paths.items + spans->list.items[i].path;
            span->text_size = spans->list.items[i].text_size;
            encoded->spans[encoded->n_spans++] = span;
        }
    }
    return encoded;
}

static void add_error(struct ld_encoder *encoder, Logitd__V1__RowResults *results,
                      const struct ld_row_entry *row) {
    Logitd__V1__RowError *error = ld_new_message(encoder, &logitd__v1__row_error__descriptor);
    if (error != NULL) {
        error->row = row->index;
        error->error = ld_encode_error(encoder, row->error);
        results->errors[results->n_errors++] = error;
    }
}

Logitd__V1__RowResults *ld_encode_rows(struct ld_encoder *encoder, struct ld_row_entries rows) {
    Logitd__V1__RowResults *results = ld_new_message(encoder, &logitd__v1__row_results__descriptor);
    if (results == NULL) {
        return NULL;
    }
    Logitd__V1__RowResults sizes = LOGITD__V1__ROW_RESULTS__INIT;
    measure_rows(rows, &sizes);
    allocate_columns(encoder, &sizes, results);
    for (size_t i = 0; i < rows.count && !encoder->failed; i++) {
        if (rows.items[i].error != NULL) {
            add_error(encoder, results, &rows.items[i]);
        } else {
            add_token(results, &rows.items[i]);
            add_details(encoder, results, &rows.items[i].answer->details);
            if (results->spans != NULL) {
                results->spans[results->n_spans++] =
                    ld_encode_spans(encoder, &rows.items[i].answer->spans);
            }
        }
    }
    return results;
}

Logitd__V1__BeamResults *ld_encode_beams(struct ld_encoder *encoder,
                                         const struct ld_operation *row) {
    Logitd__V1__BeamResults *results =
        ld_new_message(encoder, &logitd__v1__beam_results__descriptor);
    struct ld_row_entries beams = {.count = row->answer.beams.count};
    if (results == NULL || LD_ALLOCATE(encoder, beams.items, beams.count) == NULL ||
        LD_ALLOCATE(encoder, results->scores, beams.count) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < beams.count; i++) {
        const struct ld_answer *beam = &row->answer.beams.items[i];
        beams.items[i] = (struct ld_row_entry){beam->parent, NULL, beam, row->vocabulary};
        results->scores[results->n_scores++] = beam->score;
    }
    results->row = row->index;
    results->beams = ld_encode_rows(encoder, beams);
    return results;
}
