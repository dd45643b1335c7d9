#include "clients/c/client/opening.h"

#include "clients/c/client/catalogs.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/replies.h"
#include "clients/c/client/vocabularies.h"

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
        ld_outbox_add_command(client, &command, (struct ld_recipient){0}, &unreported);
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
    sequence->opening->recipients.items[sequence->opening_index].take = NULL;
    sequence->opening = NULL;
    client->rebuilding -= sequence->proven;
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

static void take_result(void *context, const Logitd__V1__CommandResult *result) {
    struct ld_client_sequence *sequence = context;
    end_opening(ld_client_of(sequence->base.sampler), sequence);
    if (result->error != NULL) {
        ld_reply_error(result->error, &sequence->refusal);
    } else {
        sequence->proven = true;
        ld_client_history_pin(&sequence->history, result->catalog);
        ld_reply_wanted(sequence, result->wanted_tokens, result->n_wanted_tokens);
    }
}

static bool add_open(struct ld_client *client, struct ld_client_sequence *sequence,
                     struct ld_error *error) {
    struct ld_arena arena = {0};
    struct ld_recipient recipient = {.take = take_result, .context = sequence};
    Logitd__V1__Command command = ld_command_for(sequence->id, LOGITD__V1__COMMAND__ACTION_OPEN);
    command.open = ld_client_history_open(&sequence->history, &sequence->base, &arena);
    bool added = (command.open != NULL || ld_out_of_memory(error)) &&
                 ld_outbox_add_command(client, &command, recipient, error);
    ld_arena_free(&arena);
    return added;
}

static bool queue_open(struct ld_client *client, struct ld_client_sequence *sequence,
                       struct ld_error *error) {
    if (!ld_sequence_number(client, sequence, error) || !add_open(client, sequence, error)) {
        ld_sequence_withdraw(client, sequence);
        return false;
    }
    sequence->opening = TAILQ_LAST(&client->unsent, ld_client_requests);
    sequence->opening_index = sequence->opening->recipients.count - 1;
    client->rebuilding += sequence->proven;
    return true;
}

bool ld_sequence_send_open(struct ld_client *client, struct ld_client_sequence *sequence,
                           struct ld_error *error) {
    return ld_stream_provide(client, sequence->base.vocabulary, error) &&
           ld_stream_provide_catalog(client, sequence->base.catalog, error) &&
           queue_open(client, sequence, error);
}

bool ld_sequence_reopen(struct ld_client *client, struct ld_client_sequence *sequence,
                        struct ld_error *error) {
    ld_sequence_withdraw(client, sequence);
    if (ld_sequence_send_open(client, sequence, error)) {
        return true;
    }
    sequence->refusal = *error;
    ld_error_prefix(&sequence->refusal, "reopening the sequence");
    return ld_client_has_stream(client) && error->code != LD_EXHAUSTED;
}

void ld_sequence_retry_open(struct ld_client *client, struct ld_client_sequence *sequence) {
    struct ld_error cause;
    if (sequence->refusal.code == LD_EXHAUSTED && !queue_open(client, sequence, &cause)) {
        sequence->refusal = cause;
    }
}

void ld_sequence_explain(const struct ld_client_sequence *sequence, struct ld_error *error) {
    if (sequence->refusal.code != LD_OK) {
        *error = sequence->refusal;
    }
}
