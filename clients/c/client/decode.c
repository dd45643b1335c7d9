#include "clients/c/client/decode.h"

#include "clients/c/client/link.h"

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
    case LOGITD__V1__FINISH__FINISH_BUDGET:
        return LOGITD_FINISH_BUDGET;
    default:
        return LOGITD_FINISH_STOP;
    }
}

static bool keep_spans(const Logitd__V1__Spans *spans, logitd_result *result,
                       struct ld_arena *arena) {
    size_t count = spans == NULL ? 0 : spans->n_spans;
    result->spans = count == 0 ? NULL : LD_ARENA_NEW(arena, logitd_span, count);
    result->span_count = 0;
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ld_keep_span(arena, spans->spans[i]->part, spans->spans[i]->text_size, &offset,
                          result)) {
            return false;
        }
    }
    return true;
}

bool ld_reply_state(const Logitd__V1__CommandResult *reply, logitd_result *result,
                    struct ld_arena *arena) {
    result->length = reply->position;
    result->finish = finish_of(reply->finish);
    result->matches = reply->matches;
    return ld_keep_text(arena, (struct ld_bytes){reply->text.data, reply->text.len},
                        &result->text) &&
           keep_spans(reply->spans, result, arena) &&
           ld_keep_items(arena, reply->items, reply->n_items, &result->items) &&
           ld_keep_strings(arena, reply->item_strings, reply->n_item_strings,
                           &result->item_strings) &&
           ld_keep_tokens(arena, reply->allowed_tokens, reply->n_allowed_tokens,
                          &result->allowed) &&
           ld_keep_text(arena, (struct ld_bytes){reply->forced_text.data, reply->forced_text.len},
                        &result->forced_text);
}

static bool adds_up(const uint32_t *sizes, size_t count, size_t total) {
    for (size_t i = 0; i < count; i++) {
        total -= sizes[i];
    }
    return total == 0;
}

bool ld_columns_agree(const Logitd__V1__RowResults *rows) {
    size_t count = rows->n_rows;
    size_t top = rows->n_top_tokens;
    return rows->n_tokens == count && rows->n_logprobs == count && rows->n_ranks == count &&
           rows->n_finishes == count && rows->n_matches == count && rows->n_piece_sizes == count &&
           rows->n_text_sizes == count && rows->n_top_counts == count &&
           (rows->n_wanted_counts == count || rows->n_wanted_counts == 0) &&
           (rows->n_details == count || rows->n_details == 0) &&
           (rows->n_spans == count || rows->n_spans == 0) &&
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

static bool keep_items(const Logitd__V1__RowResults *rows, size_t index,
                       struct ld_column_offsets *offsets, logitd_result *result,
                       struct ld_arena *arena) {
    size_t count = rows->n_item_counts == 0 ? 0 : rows->item_counts[index];
    size_t string_count = rows->n_item_string_counts == 0 ? 0 : rows->item_string_counts[index];
    const int64_t *items = count == 0 ? NULL : rows->items + offsets->items;
    char *const *strings = string_count == 0 ? NULL : rows->item_strings + offsets->item_strings;
    offsets->items += count;
    offsets->item_strings += string_count;
    return ld_keep_items(arena, items, count, &result->items) &&
           ld_keep_strings(arena, strings, string_count, &result->item_strings);
}

bool ld_reply_draw(const Logitd__V1__RowResults *rows, size_t index,
                   struct ld_column_offsets *offsets, logitd_result *result,
                   struct ld_arena *arena) {
    logitd_alternative *top = LD_ARENA_NEW(arena, logitd_alternative, rows->top_counts[index]);
    for (size_t i = 0; top != NULL && i < rows->top_counts[index]; i++, offsets->top++) {
        top[i].token = rows->top_tokens[offsets->top];
        top[i].logprob = rows->top_logprobs[offsets->top];
        if (!keep_next(rows->top_pieces, &offsets->top_pieces, rows->top_piece_sizes[offsets->top],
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
    return top != NULL && keep_items(rows, index, offsets, result, arena) &&
           (rows->n_details == 0 || keep_details(rows->details[index], result, arena)) &&
           keep_next(rows->pieces, &offsets->pieces, rows->piece_sizes[index], &result->piece,
                     arena) &&
           keep_next(rows->texts, &offsets->texts, rows->text_sizes[index], &result->text, arena) &&
           keep_spans(rows->n_spans == 0 ? NULL : rows->spans[index], result, arena);
}
