/* How backends answer rows. */
#include "library/backend.h"
#include "library/gpu/row_buffers.h"

static void free_one(logitd_pending *pending) {
    if (pending != NULL && pending->row_buffer != NULL) {
        pending->row_buffer->is_taken = false;
    }
    if (pending != NULL) {
        ld_arena_free(&pending->arena);
        free(pending);
    }
}

void ld_pending_free(logitd_pending *pending) {
    if (pending != NULL && pending->gpu_step != NULL) {
        ld_cuda_release(pending->gpu_step);
    }
    free_one(pending == NULL ? NULL : pending->travelling);
    free_one(pending);
}

logitd_result ld_empty_result(void) {
    const logitd_text empty = {"", 0};
    return (logitd_result){.text = empty,
                           .token = LOGITD_NO_TOKEN,
                           .piece = empty,
                           .forced_text = empty,
                           .checkpoint = empty};
}

bool ld_keep_text(struct ld_arena *arena, struct ld_bytes bytes, logitd_text *text) {
    if (bytes.size == 0) {
        *text = (logitd_text){"", 0};
        return true;
    }
    char *copy = LD_ARENA_NEW(arena, char, bytes.size + 1);
    if (copy == NULL) {
        return false;
    }
    *text = (logitd_text){memcpy(copy, bytes.data, bytes.size), bytes.size};
    return true;
}

bool ld_keep_strings(struct ld_arena *arena, char *const *strings, size_t count,
                     logitd_texts *texts) {
    logitd_text *kept = LD_ARENA_NEW(arena, logitd_text, count);
    for (size_t i = 0; kept != NULL && i < count; i++) {
        if (!ld_keep_text(arena, ld_bytes_of(strings[i]), &kept[i])) {
            return false;
        }
    }
    *texts = (logitd_texts){kept, count};
    return kept != NULL;
}

bool ld_keep_span(struct ld_arena *arena, const char *part, size_t text_size, size_t *offset,
                  logitd_result *result) {
    if (result->spans == NULL || text_size > result->text.size - *offset) {
        return false;
    }
    logitd_span *span = (logitd_span *)&result->spans[result->span_count++];
    struct ld_bytes text = {(const uint8_t *)result->text.data + *offset, text_size};
    *offset += text_size;
    return ld_keep_text(arena, ld_bytes_of(part), &span->part) &&
           ld_keep_text(arena, text, &span->text);
}

bool ld_keep_parts(struct ld_arena *arena, logitd_result *result) {
    logitd_part *parts = LD_ARENA_NEW(arena, logitd_part, result->span_count);
    logitd_part **unclosed = LD_ARENA_NEW(arena, logitd_part *, result->span_count);
    if (parts == NULL || unclosed == NULL) {
        return false;
    }
    size_t depth = 0;
    logitd_text rest = result->text;
    for (size_t i = 1; i < result->span_count; i++) {
        const logitd_span *span = &result->spans[i];
        rest = (logitd_text){rest.data + span[-1].text.size, rest.size - span[-1].text.size};
        if (span->part.size > span[-1].part.size) {
            unclosed[depth] = &parts[result->part_count++];
            *unclosed[depth++] = (logitd_part){span->part, rest, .is_complete = false};
        } else if (depth > 0) {
            unclosed[--depth]->text.size -= rest.size;
            unclosed[depth]->is_complete = true;
        }
    }
    result->parts = parts;
    return true;
}

bool ld_keep_message(logitd_sampler *sampler, struct ld_bytes reasoning, struct ld_bytes content,
                     size_t call_count) {
    struct ld_arena *arena = &sampler->message_arena;
    logitd_message *message = &sampler->message;
    ld_arena_free(arena);
    *message = (logitd_message){.tool_calls = LD_ARENA_NEW(arena, logitd_tool_call, call_count)};
    return message->tool_calls != NULL && ld_keep_text(arena, reasoning, &message->reasoning) &&
           ld_keep_text(arena, content, &message->content);
}

bool ld_keep_tool_call(logitd_sampler *sampler, struct ld_bytes name, struct ld_bytes arguments) {
    logitd_message *message = &sampler->message;
    logitd_tool_call *call = (logitd_tool_call *)&message->tool_calls[message->tool_call_count++];
    return ld_keep_text(&sampler->message_arena, name, &call->name) &&
           ld_keep_text(&sampler->message_arena, arguments, &call->arguments);
}

bool ld_keep_items(struct ld_arena *arena, const int64_t *ids, size_t count, logitd_items *items) {
    *items = (logitd_items){ld_arena_copy(arena, ids, count, sizeof *ids), count};
    return items->items != NULL;
}

bool ld_keep_tokens(struct ld_arena *arena, const logitd_token *ids, size_t count,
                    logitd_tokens *tokens) {
    *tokens = (logitd_tokens){ld_arena_copy(arena, ids, count, sizeof *ids), count};
    return tokens->items != NULL;
}

bool ld_keep_details(struct ld_arena *arena, const struct ld_details *details,
                     logitd_result *result) {
    result->entropy = details->entropy;
    result->token_logprobs = ld_arena_copy(arena, details->token_logprobs.items,
                                           details->token_logprobs.count, sizeof(float));
    result->kept.items =
        ld_arena_copy(arena, details->kept.items, details->kept.count, sizeof(logitd_token));
    result->kept.count = details->kept.count;
    result->kept_count = details->kept_total;
    struct ld_bytes checkpoint = {details->checkpoint.items, details->checkpoint.count};
    return result->token_logprobs != NULL && result->kept.items != NULL &&
           ld_keep_text(arena, checkpoint, &result->checkpoint);
}

void ld_row_answered(struct ld_pending_row *row) {
    row->answered = true;
    row->pending->unanswered--;
}

void ld_row_drawn(struct ld_pending_row *row) {
    row->result.length = row->position + 1;
    if (!row->uncommitted) {
        row->sequence->length = row->position + 1;
        ld_gpu_sequence_set_mask(&row->sequence->gpu, row->result.finish != LOGITD_FINISH_NONE,
                                 NULL);
    }
    ld_row_answered(row);
}

void ld_row_failed(struct ld_pending_row *row, const struct ld_error *cause) {
    static const logitd_error out_of_memory = {LOGITD_EXHAUSTED, "out of memory"};
    /* Callers name no positions, so a wrong one always comes of an earlier failure in the run. */
    static const logitd_error stale = {LOGITD_STALE,
                                       "an earlier row of the sequence gave no token"};
    row->result = ld_empty_result();
    if (cause->code == LD_BAD_POSITION) {
        row->result.error = &stale;
    } else {
        logitd_error *error = LD_ARENA_NEW(&row->pending->arena, logitd_error, 1);
        ld_report(cause, error);
        row->result.error = error != NULL ? error : &out_of_memory;
    }
    ld_row_answered(row);
}

void ld_pending_fail(logitd_pending *pending, const struct ld_error *cause) {
    for (size_t i = 0; i < pending->count; i++) {
        ld_row_failed(&pending->rows[i], cause);
    }
}

/* Returns NULL when memory runs out. */
static const logitd_result **pick_beams(logitd_result *beams, size_t count, bool running,
                                        size_t *picked, struct ld_arena *arena) {
    const logitd_result **list = LD_ARENA_NEW(arena, const logitd_result *, count);
    for (size_t i = 0; list != NULL && i < count; i++) {
        if ((beams[i].finish == LOGITD_FINISH_NONE) == running) {
            list[(*picked)++] = &beams[i];
        }
    }
    return list;
}

bool ld_keep_beams(struct ld_pending_row *row, logitd_result *beams, size_t count) {
    struct ld_arena *arena = &row->pending->arena;
    logitd_result *result = &row->result;
    for (size_t i = 0; i < count; i++) {
        beams[i].length = row->position + 1;
    }
    *result = ld_empty_result();
    result->running = pick_beams(beams, count, true, &result->running_count, arena);
    result->finished = pick_beams(beams, count, false, &result->finished_count, arena);
    result->finish = result->running_count > 0 ? LOGITD_FINISH_NONE : LOGITD_FINISH_STOP;
    return result->running != NULL && result->finished != NULL &&
           ld_beam_history_add(row->sequence->beams, result);
}
