#include "clients/c/client/opening.h"

#include "clients/c/client/decode.h"
#include "clients/c/client/outbox.h"

Logitd__V1__Command ld_command_for(uint64_t id, Logitd__V1__Command__ActionCase action) {
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.sequence = id;
    command.action_case = action;
    return command;
}

bool ld_stream_take_number(struct ld_client *client, uint64_t *id, struct ld_error *error) {
    if (client->open_sequences >= client->connection.limits.sequences) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the client has %zu sequences open, which is the limit; close some",
                       client->open_sequences);
    }
    client->open_sequences++;
    *id = ++client->last_sequence;
    return true;
}

void ld_stream_give_up_number(struct ld_client *client, uint64_t id) {
    Logitd__V1__Close close = LOGITD__V1__CLOSE__INIT;
    Logitd__V1__Command command = ld_command_for(id, LOGITD__V1__COMMAND__ACTION_CLOSE);
    command.close = &close;
    /* If this fails, the service keeps the sequence until the stream ends. */
    struct ld_error unreported;
    client->open_sequences -=
        ld_outbox_add_command(client, &command, (struct ld_callback){0}, &unreported);
}

bool ld_sequence_number(struct ld_client *client, struct ld_client_sequence *sequence,
                        struct ld_error *error) {
    ld_sequence_withdraw(client, sequence);
    if (!ld_stream_take_number(client, &sequence->id, error)) {
        return false;
    }
    sequence->stream = client->stream;
    sequence->refusal.code = LD_OK;
    return true;
}

static void end_opening(struct ld_client *client, struct ld_client_sequence *sequence) {
    sequence->opening->callbacks.items[sequence->opening_index].take = NULL;
    sequence->opening = NULL;
    client->rebuilding -= sequence->accepted;
}

void ld_sequence_withdraw(struct ld_client *client, struct ld_client_sequence *sequence) {
    if (sequence->id != 0 && sequence->stream == client->stream) {
        if (sequence->opening != NULL) {
            end_opening(client, sequence);
        }
        ld_stream_give_up_number(client, sequence->id);
    }
    sequence->id = 0;
    sequence->opening = NULL;
}

void ld_sequence_set_wanted(struct ld_client_sequence *sequence, const int32_t *tokens,
                            size_t count) {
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

static void take_result(void *context, const Logitd__V1__CommandResult *result) {
    struct ld_client_sequence *sequence = context;
    end_opening(ld_client_of(sequence->base.sampler), sequence);
    if (result->error != NULL) {
        ld_reply_error(result->error, &sequence->refusal);
    } else {
        sequence->accepted = true;
        ld_client_history_pin(&sequence->history, result->catalog);
        ld_sequence_set_wanted(sequence, result->wanted_tokens, result->n_wanted_tokens);
    }
}

static bool add_open(struct ld_client *client, struct ld_client_sequence *sequence,
                     struct ld_error *error) {
    struct ld_arena arena = {0};
    struct ld_callback callback = {.take = take_result, .context = sequence};
    Logitd__V1__Command command = ld_command_for(sequence->id, LOGITD__V1__COMMAND__ACTION_OPEN);
    command.open = ld_client_history_open(&sequence->history, &sequence->base, &arena);
    bool added = (command.open != NULL || ld_out_of_memory(error)) &&
                 ld_outbox_add_command(client, &command, callback, error);
    ld_arena_free(&arena);
    return added;
}

bool ld_sequence_queue_open(struct ld_client *client, struct ld_client_sequence *sequence,
                            struct ld_error *error) {
    if (!ld_sequence_number(client, sequence, error) || !add_open(client, sequence, error)) {
        ld_sequence_withdraw(client, sequence);
        return false;
    }
    sequence->opening = TAILQ_LAST(&client->unsent, ld_client_requests);
    sequence->opening_index = sequence->opening->callbacks.count - 1;
    client->rebuilding += sequence->accepted;
    return true;
}

void ld_sequence_retry_open(struct ld_client *client, struct ld_client_sequence *sequence) {
    struct ld_error cause;
    if (sequence->refusal.code == LD_EXHAUSTED &&
        !ld_sequence_queue_open(client, sequence, &cause)) {
        sequence->refusal = cause;
    }
}

void ld_sequence_explain(const struct ld_client_sequence *sequence, struct ld_error *error) {
    if (sequence->refusal.code != LD_OK) {
        *error = sequence->refusal;
    }
}
