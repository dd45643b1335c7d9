#include "clients/c/client/commands.h"

#include "clients/c/client/catalogs.h"
#include "clients/c/client/encode_open.h"
#include "clients/c/client/outbox.h"
#include "clients/c/client/replies.h"
#include "clients/c/client/vocabularies.h"
#include "mask/support/bitset.h"

enum {
    /* Commands that nobody waits for ride with the next step, until there are this many bytes. */
    MAX_LINGERING_SIZE = 64 << 10,
};

struct mask_target {
    struct ld_pending_row *row;
    uint32_t *bits; /* NULL for a list */
};

static Logitd__V1__Command command_for(uint64_t id, Logitd__V1__Command__ActionCase action) {
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.sequence = id;
    command.action_case = action;
    return command;
}

bool ld_client_take_number(struct ld_client *client, uint64_t *id, struct ld_error *error) {
    if (client->open_sequences >= client->limits.sequences) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the client has %zu sequences open, which is the limit; close some",
                       client->open_sequences);
    }
    client->open_sequences++;
    *id = ++client->last_sequence;
    return true;
}

void ld_client_give_up_number(struct ld_client *client, uint64_t id) {
    Logitd__V1__Close close = LOGITD__V1__CLOSE__INIT;
    Logitd__V1__Command command = command_for(id, LOGITD__V1__COMMAND__ACTION_CLOSE);
    command.close = &close;
    /* If this fails, the service keeps the sequence until the stream ends. */
    struct ld_error unreported;
    client->open_sequences -=
        ld_outbox_add_command(client, &command, (struct ld_recipient){0}, &unreported);
}

static void flush_if_long(struct ld_client *client) {
    const struct ld_client_request *first = TAILQ_FIRST(&client->unsent);
    if (first != NULL &&
        (first->commands.count > MAX_LINGERING_SIZE || TAILQ_NEXT(first, link) != NULL)) {
        ld_client_flush(client);
    }
}

/* A command must not overtake a row that is yet to be sent, or sent again. */
static bool await_rows(struct ld_client *client, logitd_sequence *sequence,
                       struct ld_error *error) {
    const struct ld_client_rows *rows = &ld_client_sequence_of(sequence)->unanswered;
    while (!TAILQ_EMPTY(rows) && ld_client_advance(client)) {
    }
    return ld_client_check(client, error);
}

static const Logitd__V1__CommandResult *
ask_for(logitd_sequence *sequence, Logitd__V1__Command *command, struct ld_error *error) {
    const Logitd__V1__CommandResult *result =
        ld_client_ask(ld_client_of(sequence->sampler), command, error);
    if (result != NULL) {
        ld_reply_wanted(ld_client_sequence_of(sequence), result->wanted_tokens,
                        result->n_wanted_tokens);
    }
    return result;
}

static bool send_open(logitd_sequence *sequence, Logitd__V1__Open *open, bool compiles,
                      struct ld_error *error) {
    struct ld_client *client = ld_client_of(sequence->sampler);
    Logitd__V1__Command command =
        command_for(ld_client_sequence_of(sequence)->id, LOGITD__V1__COMMAND__ACTION_OPEN);
    command.open = open;
    if (client->options.wait_for_open) {
        return ask_for(sequence, &command, error) != NULL;
    }
    if (!ld_outbox_add_command(client, &command, (struct ld_recipient){0}, error)) {
        return false;
    }
    /* A compile should start now, while the model reads the prompt. */
    (compiles ? ld_client_flush : flush_if_long)(client);
    return true;
}

static bool number(logitd_sequence *sequence, struct ld_error *error) {
    struct ld_client_sequence *own = ld_client_sequence_of(sequence);
    TAILQ_INIT(&own->unanswered);
    return ld_client_take_number(ld_client_of(sequence->sampler), &own->id, error);
}

/* A longer list would cost, in both directions, much of what a sparse row saves. */
static uint32_t most_wanted(const logitd_vocabulary *vocabulary) {
    return vocabulary->size / 16 < 1024 ? vocabulary->size / 16 : 1024;
}

bool ld_client_open(logitd_sequence *sequence, const struct ld_sequence_options *options,
                    struct ld_error *error) {
    struct ld_client *client = ld_client_of(sequence->sampler);
    if (!ld_client_provide(client, sequence->vocabulary, error) ||
        !ld_client_provide_catalog(client, sequence->catalog, error) || !number(sequence, error)) {
        return false;
    }
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_HASH;
    reference.hash = (ProtobufCBinaryData){LD_VOCABULARY_HASH_SIZE, sequence->vocabulary->hash};
    Logitd__V1__Open open = LOGITD__V1__OPEN__INIT;
    open.vocabulary = &reference;
    open.max_wanted_tokens = client->options.top_n > 0 ? most_wanted(sequence->vocabulary) : 0;
    struct ld_arena arena = {0};
    bool opened = ((ld_encode_open(options, &open, &arena) &&
                    ld_encode_catalog(sequence->catalog, options->excluded_items, &open, &arena)) ||
                   ld_out_of_memory(error)) &&
                  send_open(sequence, &open,
                            ld_options_need_compiling(options) || sequence->catalog != NULL, error);
    ld_arena_free(&arena);
    if (!opened) {
        ld_client_close(sequence);
    }
    return opened;
}

bool ld_client_fork(logitd_sequence *original, logitd_sequence *copy, struct ld_error *error) {
    if (!await_rows(ld_client_of(original->sampler), original, error) || !number(copy, error)) {
        return false;
    }
    Logitd__V1__Fork fork = LOGITD__V1__FORK__INIT;
    fork.sequence = ld_client_sequence_of(copy)->id;
    fork.seed = copy->seed;
    Logitd__V1__Command command =
        command_for(ld_client_sequence_of(original)->id, LOGITD__V1__COMMAND__ACTION_FORK);
    command.fork = &fork;
    if (ask_for(copy, &command, error) == NULL) {
        ld_client_close(copy);
        return false;
    }
    return true;
}

void ld_client_close(logitd_sequence *sequence) {
    struct ld_client *client = ld_client_of(sequence->sampler);
    free(ld_client_sequence_of(sequence)->wanted.items);
    ld_client_give_up_number(client, ld_client_sequence_of(sequence)->id);
    flush_if_long(client);
}

/* For a result that the service has committed to, and the caller cannot be told. */
static bool lose_stream(struct ld_client *client, struct ld_error *error) {
    ld_out_of_memory(error);
    ld_client_fail(client, error);
    return false;
}

bool ld_client_edit(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error) {
    logitd_sampler *sampler = sequence->sampler;
    Logitd__V1__Append append = LOGITD__V1__APPEND__INIT;
    Logitd__V1__Rewind rewind = LOGITD__V1__REWIND__INIT;
    Logitd__V1__Command command =
        command_for(ld_client_sequence_of(sequence)->id, LOGITD__V1__COMMAND__ACTION_REWIND);
    if (edit.tokens == NULL) {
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
    const Logitd__V1__CommandResult *result = await_rows(ld_client_of(sampler), sequence, error)
                                                  ? ask_for(sequence, &command, error)
                                                  : NULL;
    return result != NULL && (ld_reply_state(result, &sampler->edit, &sampler->edit_arena) ||
                              lose_stream(ld_client_of(sampler), error));
}

static void take_mask(void *context, const Logitd__V1__CommandResult *result) {
    const struct mask_target *target = context;
    struct ld_pending_row *row = target->row;
    size_t size = target->bits == NULL
                      ? 0
                      : ld_bitset_words(row->sequence->vocabulary->size) * sizeof(uint32_t);
    struct ld_error cause;
    if (result->error != NULL) {
        ld_reply_error(result->error, &cause);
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
    ld_row_failed(row, &cause);
}

static void ask_for_mask(struct ld_client *client, struct mask_target *target) {
    Logitd__V1__GetMask get_mask = LOGITD__V1__GET_MASK__INIT;
    Logitd__V1__Command command = command_for(ld_client_sequence_of(target->row->sequence)->id,
                                              LOGITD__V1__COMMAND__ACTION_GET_MASK);
    get_mask.as_list = target->bits == NULL;
    command.get_mask = &get_mask;
    struct ld_error cause;
    if (!ld_outbox_add_command(client, &command,
                               (struct ld_recipient){.take = take_mask, .context = target},
                               &cause)) {
        ld_row_failed(target->row, &cause);
    }
}

bool ld_client_masks(logitd_pending *pending, uint32_t *bits, size_t stride,
                     struct ld_error *error) {
    struct ld_client *client = ld_client_of(pending->sampler);
    struct mask_target *targets = LD_ARENA_NEW(&pending->arena, struct mask_target, pending->count);
    if (targets == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < pending->count; i++) {
        if (!await_rows(client, pending->rows[i].sequence, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < pending->count; i++) {
        targets[i] =
            (struct mask_target){&pending->rows[i], bits == NULL ? NULL : bits + i * stride};
        ask_for_mask(client, &targets[i]);
    }
    while (pending->unanswered > 0 && ld_client_advance(client)) {
    }
    return true;
}
