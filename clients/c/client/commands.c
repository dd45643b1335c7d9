#include "clients/c/client/commands.h"

#include "base/bitset.h"
#include "clients/c/client/catalogs.h"
#include "clients/c/client/decode.h"
#include "clients/c/client/encode_open.h"
#include "clients/c/client/failover.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/stream.h"
#include "clients/c/client/uploads.h"

enum {
    /* Commands that nobody waits for ride with the next step, until there are this many bytes. */
    MAX_LINGERING_SIZE = 64 << 10,
};

/* The arguments of a call, for each attempt at it. */
struct sequence_call {
    struct ld_client_sequence *sequence;
    struct ld_client_sequence *copy;
    struct ld_edit edit;
};

struct mask_call {
    logitd_pending *pending;
    struct mask_target *targets;
    size_t awaited;
    struct ld_error refusal; /* of the masks that are to be asked for again */
};

struct mask_target {
    struct mask_call *call;
    struct ld_pending_row *row;
    uint32_t *bits; /* NULL for a list */
};

static void flush_if_long(struct ld_client *client) {
    const struct ld_client_request *first = TAILQ_FIRST(&client->unsent);
    if (first != NULL &&
        (first->commands.count > MAX_LINGERING_SIZE || TAILQ_NEXT(first, link) != NULL)) {
        ld_stream_flush(client);
    }
}

bool ld_sequence_await_rows(struct ld_client *client, struct ld_client_sequence *sequence,
                            struct ld_error *error) {
    while (!TAILQ_EMPTY(&sequence->unanswered) && ld_stream_advance(client)) {
    }
    if (!ld_stream_check(client, error)) {
        return false;
    }
    ld_sequence_retry_open(client, sequence);
    return true;
}

static const Logitd__V1__CommandResult *ask_about(struct ld_client_sequence *sequence,
                                                  Logitd__V1__Command *command,
                                                  struct ld_error *error) {
    command->sequence = sequence->id;
    const Logitd__V1__CommandResult *result =
        ld_stream_ask(ld_client_of(sequence->base.sampler), command, error);
    if (result == NULL) {
        ld_sequence_explain(sequence, error);
    }
    return result;
}

static bool provide(struct ld_client *client, const logitd_sequence *sequence,
                    struct ld_error *error) {
    enum ld_upload_progress progress;
    client->upload.error.code = LD_OK;
    while ((progress = ld_stream_provide(client, sequence, error)) == LD_PROGRESS_WAITING &&
           ld_stream_advance(client)) {
    }
    return ld_stream_check(client, error) && progress == LD_PROGRESS_DONE;
}

static bool try_open(struct ld_client *client, void *context, struct ld_error *error) {
    struct ld_client_sequence *sequence = context;
    if (!provide(client, &sequence->base, error) ||
        !ld_sequence_queue_open(client, sequence, error)) {
        return false;
    }
    if (!client->options.wait_for_open) {
        return true;
    }
    while (sequence->opening != NULL && ld_stream_advance(client)) {
    }
    *error = sequence->refusal;
    return ld_stream_check(client, error) && error->code == LD_OK;
}

/* A longer list would cost, in both directions, much of what a sparse row saves. */
static uint32_t most_wanted(const logitd_vocabulary *vocabulary) {
    return vocabulary->size / 16 < 1024 ? vocabulary->size / 16 : 1024;
}

static bool start_history(logitd_sequence *sequence, const struct ld_sequence_options *options) {
    const struct ld_client *client = ld_client_of(sequence->sampler);
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_HASH;
    reference.hash = (ProtobufCBinaryData){LD_VOCABULARY_HASH_SIZE, sequence->vocabulary->hash};
    Logitd__V1__Open open = LOGITD__V1__OPEN__INIT;
    open.vocabulary = &reference;
    open.max_wanted_tokens = client->options.top_n > 0 ? most_wanted(sequence->vocabulary) : 0;
    struct ld_arena arena = {0};
    bool started = ld_encode_open(options, &open, &arena) &&
                   ld_encode_catalog(sequence->catalog, &options->item_filter, &open, &arena) &&
                   ld_client_history_start(&ld_client_sequence_of(sequence)->history, &open);
    ld_arena_free(&arena);
    return started;
}

bool ld_client_open(logitd_sequence *sequence, const struct ld_sequence_options *options,
                    struct ld_error *error) {
    struct ld_client *client = ld_client_of(sequence->sampler);
    struct ld_client_sequence *own = ld_client_sequence_of(sequence);
    TAILQ_INIT(&own->unanswered);
    own->wants_details = ld_parameters_want_details(&options->parameters);
    if (!(start_history(sequence, options) || ld_out_of_memory(error)) ||
        !ld_client_call(client, try_open, sequence, error)) {
        ld_client_close(sequence);
        return false;
    }
    /* A compile should start now, while the model reads the prompt. */
    bool compiles = ld_options_need_compiling(options) || sequence->catalog != NULL;
    (compiles ? ld_stream_flush : flush_if_long)(client);
    return true;
}

static bool try_fork(struct ld_client *client, void *context, struct ld_error *error) {
    const struct sequence_call *call = context;
    if (!ld_sequence_await_rows(client, call->sequence, error) ||
        !ld_sequence_number(client, call->copy, error)) {
        return false;
    }
    Logitd__V1__Fork fork = LOGITD__V1__FORK__INIT;
    fork.sequence = call->copy->id;
    fork.seed = call->copy->base.seed;
    Logitd__V1__Command command = ld_command_for(0, LOGITD__V1__COMMAND__ACTION_FORK);
    command.fork = &fork;
    const Logitd__V1__CommandResult *result = ask_about(call->sequence, &command, error);
    if (result != NULL) {
        call->copy->accepted = true;
        ld_sequence_set_wanted(call->copy, result->wanted_tokens, result->n_wanted_tokens);
    }
    return result != NULL;
}

bool ld_client_fork(logitd_sequence *original, logitd_sequence *copy, struct ld_error *error) {
    struct sequence_call call = {.sequence = ld_client_sequence_of(original),
                                 .copy = ld_client_sequence_of(copy)};
    TAILQ_INIT(&call.copy->unanswered);
    call.copy->wants_details = call.sequence->wants_details;
    if (!ld_client_call(ld_client_of(original->sampler), try_fork, &call, error) ||
        !(ld_client_history_copy(&call.copy->history, &call.sequence->history) ||
          ld_out_of_memory(error))) {
        ld_client_close(copy);
        return false;
    }
    return true;
}

void ld_client_close(logitd_sequence *sequence) {
    struct ld_client *client = ld_client_of(sequence->sampler);
    struct ld_client_sequence *own = ld_client_sequence_of(sequence);
    struct ld_error unreported;
    ld_client_enter(client, &unreported);
    ld_sequence_withdraw(client, own);
    ld_client_history_free(&own->history);
    free(own->wanted.items);
    flush_if_long(client);
}

static bool take_edit(const struct sequence_call *call, const Logitd__V1__CommandResult *result,
                      struct ld_error *error) {
    logitd_sampler *sampler = call->sequence->base.sampler;
    struct ld_client_history *history = &call->sequence->history;
    size_t appended = call->edit.tokens == NULL ? 0 : call->edit.tokens->count;
    if (call->sequence->base.beams == NULL &&
        (size_t)result->position + call->edit.rewind_count != history->output.count + appended) {
        return LD_FAIL(error, LD_UNAVAILABLE, "the service has an output of another length");
    }
    if (call->edit.only_reads) {
        return ld_reply_state(result, &sampler->edit, &sampler->edit_arena) ||
               ld_out_of_memory(error);
    }
    ld_sequence_set_wanted(call->sequence, result->wanted_tokens, result->n_wanted_tokens);
    return (ld_reply_state(result, &sampler->edit, &sampler->edit_arena) ||
            ld_out_of_memory(error)) &&
           ld_client_history_edit(history, call->edit, error);
}

static bool try_edit(struct ld_client *client, void *context, struct ld_error *error) {
    const struct sequence_call *call = context;
    struct ld_edit edit = call->edit;
    Logitd__V1__Append append = LOGITD__V1__APPEND__INIT;
    Logitd__V1__Rewind rewind = LOGITD__V1__REWIND__INIT;
    Logitd__V1__Command command = ld_command_for(0, LOGITD__V1__COMMAND__ACTION_REWIND);
    Logitd__V1__GetOutput get_output = LOGITD__V1__GET_OUTPUT__INIT;
    if (edit.only_reads) {
        command.action_case = LOGITD__V1__COMMAND__ACTION_GET_OUTPUT;
        command.get_output = &get_output;
    } else if (edit.tokens == NULL) {
        rewind.count = edit.rewind_count;
        command.rewind = &rewind;
    } else {
        append.tokens = (int32_t *)edit.tokens->ids;
        append.n_tokens = edit.tokens->count;
        append.checkpoint =
            (ProtobufCBinaryData){edit.checkpoint.size, (uint8_t *)edit.checkpoint.data};
        command.action_case = LOGITD__V1__COMMAND__ACTION_APPEND;
        command.append = &append;
    }
    const Logitd__V1__CommandResult *result = ld_sequence_await_rows(client, call->sequence, error)
                                                  ? ask_about(call->sequence, &command, error)
                                                  : NULL;
    if (result != NULL && !take_edit(call, result, error)) {
        /* The service is ahead of the history, and a new stream starts from the history. */
        ld_stream_lose(client, error);
        return false;
    }
    return result != NULL;
}

bool ld_client_edit(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error) {
    struct sequence_call call = {.sequence = ld_client_sequence_of(sequence), .edit = edit};
    return ld_client_call(ld_client_of(sequence->sampler), try_edit, &call, error);
}

static struct ld_bytes bytes_from(ProtobufCBinaryData data) {
    return (struct ld_bytes){data.data, data.len};
}

static bool try_message(struct ld_client *client, void *context, struct ld_error *error) {
    struct ld_client_sequence *sequence = context;
    Logitd__V1__GetMessage get_message = LOGITD__V1__GET_MESSAGE__INIT;
    Logitd__V1__Command command = ld_command_for(0, LOGITD__V1__COMMAND__ACTION_GET_MESSAGE);
    command.get_message = &get_message;
    const Logitd__V1__CommandResult *result = ld_sequence_await_rows(client, sequence, error)
                                                  ? ask_about(sequence, &command, error)
                                                  : NULL;
    if (result == NULL || result->message == NULL) {
        return result != NULL && LD_FAIL(error, LD_UNAVAILABLE, "the service sent no message");
    }
    const Logitd__V1__Message *message = result->message;
    logitd_sampler *sampler = sequence->base.sampler;
    bool kept = ld_keep_message(sampler, bytes_from(message->reasoning),
                                bytes_from(message->content), message->n_tool_calls);
    for (size_t i = 0; kept && i < message->n_tool_calls; i++) {
        const Logitd__V1__ToolCall *call = message->tool_calls[i];
        kept = ld_keep_tool_call(sampler, bytes_from(call->name), bytes_from(call->arguments));
    }
    return kept || ld_out_of_memory(error);
}

bool ld_client_message(logitd_sequence *sequence, struct ld_error *error) {
    return ld_client_call(ld_client_of(sequence->sampler), try_message,
                          ld_client_sequence_of(sequence), error);
}

static void take_mask(void *context, const Logitd__V1__CommandResult *result) {
    const struct mask_target *target = context;
    struct ld_pending_row *row = target->row;
    size_t size = target->bits == NULL
                      ? 0
                      : ld_bitset_words(row->sequence->vocabulary->size) * sizeof(uint32_t);
    struct ld_error cause;
    target->call->awaited--;
    if (result->error != NULL) {
        ld_reply_error(result->error, &cause);
        ld_sequence_explain(ld_client_sequence_of(row->sequence), &cause);
    } else if (result->mask.len != size) {
        ld_error_set(&cause, LD_UNAVAILABLE, "the service sent a mask of %zu bytes, not %zu",
                     result->mask.len, size);
    } else if (ld_reply_state(result, &row->result, &row->pending->arena) ||
               ld_out_of_memory(&cause)) {
        if (size > 0) {
            memcpy(target->bits, result->mask.data, size);
        }
        ld_row_answered(row);
        return;
    }
    if (cause.code == LD_EXHAUSTED) {
        target->call->refusal = cause;
    } else {
        ld_row_failed(row, &cause);
    }
}

static void ask_for_mask(struct ld_client *client, struct mask_target *target) {
    Logitd__V1__GetMask get_mask = LOGITD__V1__GET_MASK__INIT;
    Logitd__V1__Command command = ld_command_for(ld_client_sequence_of(target->row->sequence)->id,
                                                 LOGITD__V1__COMMAND__ACTION_GET_MASK);
    get_mask.as_list = target->bits == NULL;
    command.get_mask = &get_mask;
    struct ld_callback callback = {.take = take_mask, .context = target};
    target->call->awaited +=
        ld_outbox_add_command(client, &command, callback, &target->call->refusal);
}

static bool try_masks(struct ld_client *client, void *context, struct ld_error *error) {
    struct mask_call *call = context;
    const logitd_pending *pending = call->pending;
    for (size_t i = 0; i < pending->count; i++) {
        if (!ld_sequence_await_rows(client, ld_client_sequence_of(pending->rows[i].sequence),
                                    error)) {
            return false;
        }
    }
    call->awaited = 0;
    for (size_t i = 0; i < pending->count; i++) {
        if (!pending->rows[i].answered) {
            ask_for_mask(client, &call->targets[i]);
        }
    }
    while (call->awaited > 0 && ld_stream_advance(client)) {
    }
    *error = call->refusal;
    return pending->unanswered == 0;
}

bool ld_client_masks(logitd_pending *pending, uint32_t *bits, size_t stride,
                     struct ld_error *error) {
    struct mask_call call = {.pending = pending};
    call.targets = LD_ARENA_NEW(&pending->arena, struct mask_target, pending->count);
    if (call.targets == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < pending->count; i++) {
        call.targets[i] =
            (struct mask_target){&call, &pending->rows[i], bits == NULL ? NULL : bits + i * stride};
    }
    if (ld_client_call(ld_client_of(pending->sampler), try_masks, &call, error)) {
        return true;
    }
    bool some_answered = pending->unanswered < pending->count;
    for (size_t i = 0; some_answered && i < pending->count; i++) {
        if (!pending->rows[i].answered) {
            ld_row_failed(&pending->rows[i], error);
        }
    }
    return some_answered;
}
