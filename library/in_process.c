/* The backend that samples in the calling thread, with the code that the service runs. */
#include "library/backend.h"
#include "library/gpu/local_plans.h"

struct local_sampler {
    logitd_sampler base;
    struct ld_workspace workspace;
    struct ld_local_masks masks;
};

struct local_sequence {
    logitd_sequence base;
    struct ld_sequence *state;
};

/* An answer, and what its `deliver` needs. */
struct delivery {
    struct ld_answer answer;
    logitd_sampler *sampler;
    struct ld_pending_row *row;
};

static struct ld_sequence **state_of(logitd_sequence *sequence) {
    return &((struct local_sequence *)sequence)->state;
}

static struct ld_workspace *workspace_of(logitd_sampler *sampler) {
    return &((struct local_sampler *)sampler)->workspace;
}

static struct ld_local_masks *masks_of(logitd_sampler *sampler) {
    return &((struct local_sampler *)sampler)->masks;
}

static bool open_sequence(logitd_sequence *sequence, const struct ld_sequence_options *options,
                          struct ld_error *error) {
    if (options->vocabulary == NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "only a service has this vocabulary; load it from a file to use it here");
    }
    if (sequence->catalog != NULL && options->catalog == NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "only a service has this catalog; load it from a file to use it here");
    }
    *state_of(sequence) = ld_sequence_open(options, sequence->vocabulary->compiler, NULL, error);
    return *state_of(sequence) != NULL;
}

static bool fork_sequence(logitd_sequence *original, logitd_sequence *copy,
                          struct ld_error *error) {
    struct ld_answer answer = {0};
    *state_of(copy) = ld_sequence_fork(*state_of(original), copy->seed, &answer, error);
    ld_answer_free(&answer);
    return *state_of(copy) != NULL;
}

static void close_sequence(logitd_sequence *sequence) {
    ld_sequence_free(*state_of(sequence));
}

static void prepare(logitd_sequence *sequence) {
    if (ld_sequence_needs_preparing(*state_of(sequence))) {
        ld_sequence_prepare(*state_of(sequence));
    }
}

static struct ld_bytes bytes_in(ld_buffer buffer) {
    return (struct ld_bytes){buffer.items, buffer.count};
}

static void copy_state(const struct ld_answer *answer, logitd_result *result) {
    static const logitd_finish finishes[] = {
        [LD_UNFINISHED] = LOGITD_FINISH_NONE,
        [LD_FINISH_STOP] = LOGITD_FINISH_STOP,
        [LD_FINISH_LENGTH] = LOGITD_FINISH_LENGTH,
        [LD_FINISH_BUDGET] = LOGITD_FINISH_BUDGET,
    };
    result->length = answer->length;
    result->finish = finishes[answer->finish];
    result->matches = answer->matches;
}

static bool keep_spans(const struct ld_answer_spans *spans, logitd_result *result,
                       struct ld_arena *arena) {
    result->spans =
        spans->list.count == 0 ? NULL : LD_ARENA_NEW(arena, logitd_span, spans->list.count);
    size_t offset = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        struct ld_answer_span span = spans->list.items[i];
        if (!ld_keep_span(arena, (const char *)spans->paths.items + span.path, span.text_size,
                          &offset, result)) {
            return false;
        }
    }
    return true;
}

static bool keep_state(const struct ld_answer *answer, logitd_result *result,
                       struct ld_arena *arena) {
    copy_state(answer, result);
    return ld_keep_text(arena, bytes_in(answer->text), &result->text) &&
           keep_spans(&answer->spans, result, arena) &&
           ld_keep_items(arena, answer->items.integers.items, answer->items.integers.count,
                         &result->items) &&
           ld_keep_strings(arena, answer->items.strings.items, answer->items.strings.count,
                           &result->item_strings) &&
           ld_keep_tokens(arena, (const logitd_token *)answer->allowed.items, answer->allowed.count,
                          &result->allowed) &&
           ld_keep_text(arena, bytes_in(answer->forced_text), &result->forced_text);
}

static bool keep_draw(const struct ld_answer *answer, const struct ld_pending_row *row,
                      logitd_result *result) {
    const struct ld_vocabulary *vocabulary = row->sequence->vocabulary->tokens;
    struct ld_arena *arena = &row->pending->arena;
    logitd_alternative *top = LD_ARENA_NEW(arena, logitd_alternative, answer->top.count);
    for (size_t i = 0; top != NULL && i < answer->top.count; i++) {
        struct ld_logprob item = answer->top.items[i];
        top[i] = (logitd_alternative){.token = (logitd_token)item.token, .logprob = item.logprob};
        if (!ld_keep_text(arena, ld_vocabulary_piece(vocabulary, item.token), &top[i].piece)) {
            return false;
        }
    }
    result->token = (logitd_token)answer->token;
    result->logprob = answer->logprob;
    result->rank = answer->rank;
    result->top = top;
    result->top_count = answer->top.count;
    return top != NULL && keep_state(answer, result, arena) &&
           (!answer->details.present || ld_keep_details(arena, &answer->details, result)) &&
           ld_keep_text(arena, ld_vocabulary_piece(vocabulary, answer->token), &result->piece);
}

static bool deliver_append(const struct ld_answer *answer, struct ld_error *error) {
    logitd_sampler *sampler = ((const struct delivery *)answer)->sampler;
    return keep_state(answer, &sampler->edit, &sampler->edit_arena) || ld_out_of_memory(error);
}

static bool edit_sequence(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error) {
    struct ld_sequence *state = *state_of(sequence);
    struct delivery delivery = {.answer.deliver = deliver_append, .sampler = sequence->sampler};
    struct ld_answer *answer = &delivery.answer;
    bool edited =
        edit.only_reads ? ld_sequence_text(state, answer, error)
        : edit.tokens != NULL
            ? ld_sequence_append(state, *edit.tokens, edit.checkpoint, NULL, answer, error)
            : ld_sequence_rewind(state, edit.rewind_count, answer, error);
    copy_state(answer, &sequence->sampler->edit);
    ld_answer_free(answer);
    return edited;
}

static bool get_message(logitd_sequence *sequence, struct ld_error *error) {
    struct ld_answer answer = {0};
    const struct ld_message *message = &answer.message;
    bool found = ld_sequence_message(*state_of(sequence), &answer, error);
    bool kept = found && ld_keep_message(sequence->sampler, bytes_in(message->reasoning),
                                         bytes_in(message->content), message->calls.count);
    for (size_t i = 0; kept && i < message->calls.count; i++) {
        const struct ld_tool_call *call = &message->calls.items[i];
        kept =
            ld_keep_tool_call(sequence->sampler, bytes_in(call->name), bytes_in(call->arguments));
    }
    ld_answer_free(&answer);
    return found && (kept || ld_out_of_memory(error));
}

static void answer_mask(struct ld_pending_row *row, uint32_t *bits) {
    struct ld_answer answer = {0};
    struct ld_error error;
    if (ld_sequence_mask(*state_of(row->sequence), bits == NULL,
                         workspace_of(row->pending->sampler), &answer, &error) &&
        (keep_state(&answer, &row->result, &row->pending->arena) || ld_out_of_memory(&error))) {
        if (bits != NULL) {
            memcpy(bits, answer.mask.items, answer.mask.count * sizeof *bits);
        }
        ld_row_answered(row);
    } else {
        ld_row_failed(row, &error);
    }
    ld_answer_free(&answer);
}

static bool masks(logitd_pending *pending, uint32_t *bits, size_t stride, struct ld_error *error) {
    (void)error;
    for (size_t i = 0; i < pending->count; i++) {
        answer_mask(&pending->rows[i], bits == NULL ? NULL : bits + i * stride);
    }
    return true;
}

static bool deliver_beams(const struct ld_answer *answer, struct ld_error *error) {
    struct ld_pending_row *row = ((const struct delivery *)answer)->row;
    logitd_result *beams = LD_ARENA_NEW(&row->pending->arena, logitd_result, answer->beams.count);
    bool kept = beams != NULL;
    for (size_t i = 0; kept && i < answer->beams.count; i++) {
        beams[i] = ld_empty_result();
        beams[i].parent = answer->beams.items[i].parent;
        beams[i].score = answer->beams.items[i].score;
        kept = keep_draw(&answer->beams.items[i], row, &beams[i]);
    }
    return (kept && ld_keep_beams(row, beams, answer->beams.count)) || ld_out_of_memory(error);
}

/* A token that there is no memory to report is taken back, which needs none. */
static bool keep_token(const struct ld_answer *answer, struct ld_pending_row *row,
                       struct ld_error *error) {
    if (keep_draw(answer, row, &row->result)) {
        return true;
    }
    struct ld_answer unreported = {0};
    ld_sequence_rewind(*state_of(row->sequence), !row->uncommitted, &unreported, error);
    ld_answer_free(&unreported);
    return ld_out_of_memory(error);
}

static void keep_next_mask(logitd_sequence *sequence, const struct ld_answer *answer) {
    if (answer->plan_masks.count > 0) {
        struct ld_shared_mask *mask =
            ld_local_mask(masks_of(sequence->sampler), answer->plan_masks.items);
        ld_gpu_sequence_set_mask(&sequence->gpu, mask != NULL, mask);
    }
}

static void answer_row(struct ld_pending_row *row) {
    const logitd_pending *pending = row->pending;
    size_t value_size = ld_format_size(pending->format);
    struct ld_slices_part logits = {row->logits, ld_row_extent(row)};
    struct ld_step step = {.logits = {&logits, 1},
                           .format = pending->format,
                           .width = pending->width,
                           .drawn = ld_row_draw(row),
                           .position = row->position,
                           .assumed_token = row->assumed_token,
                           .uncommitted = row->uncommitted,
                           .has_given_token = row->given_token != LD_NO_TOKEN,
                           .given_token = row->given_token,
                           .further_rows = row->height - 1,
                           .stride = pending->stride * value_size};
    bool searches = row->sequence->beams != NULL;
    struct delivery delivery = {.answer.deliver = searches ? deliver_beams : NULL, .row = row};
    struct ld_error error;
    if (ld_sequence_step(*state_of(row->sequence), &step, workspace_of(pending->sampler),
                         &delivery.answer, &error) &&
        (searches || keep_token(&delivery.answer, row, &error))) {
        ld_row_drawn(row);
        keep_next_mask(row->sequence, &delivery.answer);
    } else {
        ld_row_failed(row, &error);
    }
    ld_answer_free(&delivery.answer);
}

static bool submit(logitd_pending *pending, struct ld_error *error) {
    (void)error;
    for (size_t i = 0; i < pending->count; i++) {
        answer_row(&pending->rows[i]);
    }
    return true;
}

static bool plans(logitd_sampler *sampler, struct ld_plan_query *queries, size_t count,
                  struct ld_error *error) {
    bool answered = true;
    for (struct ld_plan_query *query = queries; answered && query < queries + count; query++) {
        struct ld_answer answer = {0};
        answered = ld_sequence_plan(*state_of(query->sequence), query->request,
                                    workspace_of(sampler), &answer, error) &&
                   (ld_local_plan(masks_of(sampler), &answer, query) || ld_out_of_memory(error));
        ld_answer_free(&answer);
    }
    return answered;
}

static struct ld_token_list output_of(logitd_sequence *sequence) {
    return ld_sequence_output(*state_of(sequence));
}

static void free_sampler(logitd_sampler *sampler) {
    ld_local_masks_free(masks_of(sampler));
    ld_workspace_free(workspace_of(sampler));
    free(sampler);
}

static const struct ld_backend in_process = {
    .sequence_size = sizeof(struct local_sequence),
    .open = open_sequence,
    .fork = fork_sequence,
    .close = close_sequence,
    .edit = edit_sequence,
    .message = get_message,
    .prepare = prepare,
    .masks = masks,
    .submit = submit,
    .plans = plans,
    .output = output_of,
    .free = free_sampler,
};

logitd_sampler *logitd_sampler_new(logitd_error *error) {
    struct local_sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler == NULL || !ld_workspace_init(&sampler->workspace, ld_simd_best())) {
        struct ld_error cause;
        ld_out_of_memory(&cause);
        free(sampler);
        return ld_report(&cause, error);
    }
    sampler->base.backend = &in_process;
    return &sampler->base;
}
