#include "service/wire/encode.h"

#include "service/wire/encode_plan.h"
#include "service/wire/encode_rows.h"
#include "service/wire/unpack.h"

static Logitd__V1__VocabularyInfo *encode_vocabulary(struct ld_encoder *encoder,
                                                     const struct ld_vocabulary *vocabulary) {
    Logitd__V1__VocabularyInfo *info =
        ld_new_message(encoder, &logitd__v1__vocabulary_info__descriptor);
    if (info != NULL) {
        struct ld_token_list ends = ld_vocabulary_end_tokens(vocabulary);
        info->hash = ld_bytes_to_wire(ld_vocabulary_hash(vocabulary), LD_VOCABULARY_HASH_SIZE);
        info->size = ld_vocabulary_size(vocabulary);
        info->end_tokens = (int32_t *)ends.ids;
        info->n_end_tokens = ends.count;
    }
    return info;
}

Logitd__V1__VocabularyInfo *ld_encode_vocabulary(const struct ld_vocabulary *vocabulary,
                                                 struct ld_arena *arena) {
    return encode_vocabulary(&(struct ld_encoder){.arena = arena}, vocabulary);
}

static Logitd__V1__CatalogInfo *encode_catalog(struct ld_encoder *encoder,
                                               const struct ld_catalog *catalog) {
    Logitd__V1__CatalogInfo *info = ld_new_message(encoder, &logitd__v1__catalog_info__descriptor);
    if (info != NULL) {
        const struct ld_catalog_facts *facts = ld_catalog_facts(catalog);
        info->hash = ld_bytes_to_wire(facts->hash, sizeof facts->hash);
        info->item_count = facts->item_count;
        info->longest = facts->longest;
    }
    return info;
}

bool ld_encode_named_catalogs(const struct ld_catalogs *catalogs,
                              Logitd__V1__GetInfoResponse *response, struct ld_arena *arena) {
    struct ld_encoder encoder = {.arena = arena};
    LD_ALLOCATE(&encoder, response->catalogs, catalogs->entries.count);
    for (size_t i = 0; !encoder.failed && i < catalogs->entries.count; i++) {
        const struct ld_catalog_entry *entry = &catalogs->entries.items[i];
        Logitd__V1__CatalogInfo *info =
            entry->state == LD_CATALOG_NAMED ? encode_catalog(&encoder, entry->catalog) : NULL;
        if (info != NULL) {
            info->name = (char *)entry->name;
            response->catalogs[response->n_catalogs++] = info;
        }
    }
    return !encoder.failed;
}

static Logitd__V1__Region *encode_region(struct ld_encoder *encoder,
                                         const struct ld_region_info *info) {
    Logitd__V1__Region *region = ld_new_message(encoder, &logitd__v1__region__descriptor);
    if (region != NULL) {
        region->id = info->id;
        region->ticket = ld_bytes_to_wire(info->ticket, LD_TICKET_SIZE);
        region->socket = ld_bytes_to_wire((const uint8_t *)info->socket, strlen(info->socket));
    }
    return region;
}

static uint64_t seed_of(const struct ld_operation *command) {
    return command->action == LD_ACTION_FORK ? command->fork.seed
                                             : command->open->options.parameters.seed;
}

static Logitd__V1__Message *encode_message(struct ld_encoder *encoder,
                                           const struct ld_message *message) {
    Logitd__V1__Message *encoded = ld_new_message(encoder, &logitd__v1__message__descriptor);
    if (encoded == NULL ||
        LD_ALLOCATE(encoder, encoded->tool_calls, message->calls.count) == NULL) {
        return NULL;
    }
    encoded->reasoning = ld_bytes_to_wire(message->reasoning.items, message->reasoning.count);
    encoded->content = ld_bytes_to_wire(message->content.items, message->content.count);
    for (size_t i = 0; i < message->calls.count; i++) {
        const struct ld_tool_call *given = &message->calls.items[i];
        Logitd__V1__ToolCall *call = ld_new_message(encoder, &logitd__v1__tool_call__descriptor);
        if (call == NULL) {
            return NULL;
        }
        call->name = ld_bytes_to_wire(given->name.items, given->name.count);
        call->arguments = ld_bytes_to_wire(given->arguments.items, given->arguments.count);
        encoded->tool_calls[encoded->n_tool_calls++] = call;
    }
    return encoded;
}

static Logitd__V1__CommandResult *encode_command(const struct ld_reply_masks *masks,
                                                 const struct ld_operation *command) {
    struct ld_encoder *encoder = masks->encoder;
    Logitd__V1__CommandResult *result =
        ld_new_message(encoder, &logitd__v1__command_result__descriptor);
    if (result == NULL) {
        return NULL;
    }
    result->index = command->index;
    if (ld_operation_failed(command)) {
        result->error = ld_encode_error(encoder, &command->error);
        return result;
    }
    if (command->vocabulary != NULL) {
        result->vocabulary = encode_vocabulary(encoder, command->vocabulary);
    }
    if (command->catalog != NULL) {
        result->catalog = encode_catalog(encoder, command->catalog);
    }
    if (command->action == LD_ACTION_CREATE_REGION) {
        result->region = encode_region(encoder, &command->region);
    }
    if (command->picked_seed) {
        result->seed_option_case = LOGITD__V1__COMMAND_RESULT__SEED_OPTION_SEED;
        result->seed = seed_of(command);
    }
    const struct ld_answer *answer = &command->answer;
    if (command->action == LD_ACTION_REWIND) {
        result->dropped_characters_option_case =
            LOGITD__V1__COMMAND_RESULT__DROPPED_CHARACTERS_OPTION_DROPPED_CHARACTERS;
        result->dropped_characters = answer->dropped_characters;
        result->boundary_count = answer->spans.boundary_count;
    }
    if (command->action == LD_ACTION_MESSAGE) {
        result->message = encode_message(encoder, &answer->message);
    }
    result->wanted_tokens = (int32_t *)answer->wanted.items;
    result->n_wanted_tokens = answer->wanted.count;
    result->allowed_tokens = (int32_t *)answer->allowed.items;
    result->n_allowed_tokens = answer->allowed.count;
    result->items = answer->items.integers.items;
    result->n_items = answer->items.integers.count;
    result->item_strings = answer->items.strings.items;
    result->n_item_strings = answer->items.strings.count;
    result->position = answer->length;
    result->finish = (Logitd__V1__Finish)answer->finish;
    result->matches = answer->matches;
    result->text = ld_bytes_to_wire(answer->text.items, answer->text.count);
    result->spans = answer->spans.list.count > 0 ? ld_encode_spans(encoder, &answer->spans) : NULL;
    result->mask = ld_bytes_to_wire((const uint8_t *)answer->mask.items,
                                    answer->mask.count * sizeof *answer->mask.items);
    result->forced_text = ld_bytes_to_wire(answer->forced_text.items, answer->forced_text.count);
    ld_encode_plan(masks, answer, result);
    return result;
}

static size_t count_masks(const struct ld_reply *reply) {
    size_t count = 0;
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        count += ld_count_masks(&operation->answer);
    }
    return count;
}

static void add_next_masks(const struct ld_reply_masks *masks, struct ld_row_entries rows,
                           Logitd__V1__RowResults *results) {
    size_t count = 0;
    bool any = false;
    LD_ALLOCATE(masks->encoder, results->next_masks, results->n_rows);
    for (size_t i = 0; results->next_masks != NULL && i < rows.count; i++) {
        const ld_keyed_masks *next = &rows.items[i].answer->plan_masks;
        if (rows.items[i].error == NULL) {
            results->next_masks[count++] =
                next->count == 0 ? 0 : ld_encode_mask(masks, next->items);
            any |= next->count > 0;
        }
    }
    results->n_next_masks = any ? count : 0;
}

static void add_mask_words(struct ld_encoder *encoder, struct ld_row_entries rows,
                           Logitd__V1__RowResults *results) {
    struct {
        uint32_t row, index, bits;
    } * words;
    size_t most = 0;
    for (size_t i = 0; i < rows.count; i++) {
        most += rows.items[i].error == NULL ? rows.items[i].answer->allowed.count : 0;
    }
    if (most == 0 || LD_ALLOCATE(encoder, words, most) == NULL) {
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const ld_token_array *allowed = &rows.items[i].answer->allowed;
        for (size_t k = 0; rows.items[i].error == NULL && k < allowed->count; k++) {
            uint32_t token = allowed->items[k];
            count += k == 0 || token / 32 != allowed->items[k - 1] / 32;
            words[count - 1].row = rows.items[i].index;
            words[count - 1].index = token / 32;
            words[count - 1].bits |= 1U << token % 32;
        }
    }
    results->mask_words = ld_bytes_to_wire((const uint8_t *)words, count * sizeof *words);
}

const ProtobufCMessage *ld_encode_stream_response(const struct ld_reply *reply,
                                                  struct ld_arena *arena) {
    struct ld_encoder encoder = {.arena = arena};
    Logitd__V1__StreamResponse *response =
        ld_new_message(&encoder, &logitd__v1__stream_response__descriptor);
    struct ld_row_entries rows = {0};
    if (response == NULL || LD_ALLOCATE(&encoder, response->commands, reply->count) == NULL ||
        LD_ALLOCATE(&encoder, response->beams, reply->count) == NULL ||
        LD_ALLOCATE(&encoder, response->masks, count_masks(reply)) == NULL ||
        LD_ALLOCATE(&encoder, rows.items, reply->count) == NULL) {
        return NULL;
    }
    struct ld_reply_masks masks = {&encoder, reply->mask_slots, response};
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        if (operation->answer.is_of_beams && !ld_operation_failed(operation)) {
            response->beams[response->n_beams++] = ld_encode_beams(&encoder, operation);
        } else if (operation->action == LD_ACTION_ROW) {
            rows.items[rows.count++] = ld_row_entry_of(operation);
        } else {
            response->commands[response->n_commands++] = encode_command(&masks, operation);
        }
    }
    response->request_id = reply->request->id;
    response->done = reply->done;
    if (rows.count > 0) {
        response->rows = ld_encode_rows(&encoder, rows);
    }
    if (response->rows != NULL && !encoder.failed) {
        add_next_masks(&masks, rows, response->rows);
        add_mask_words(&encoder, rows, response->rows);
    }
    if (reply->done && reply->request->error.code != LD_OK) {
        response->error = ld_encode_error(&encoder, &reply->request->error);
    }
    return encoder.failed ? NULL : &response->base;
}

const ProtobufCMessage *ld_encode_sample_response(const struct ld_request *request,
                                                  struct ld_arena *arena) {
    struct ld_encoder encoder = {.arena = arena};
    Logitd__V1__SampleResponse *response =
        ld_new_message(&encoder, &logitd__v1__sample_response__descriptor);
    struct ld_row_entries rows = {0};
    if (response == NULL || LD_ALLOCATE(&encoder, rows.items, request->operation_count) == NULL ||
        LD_ALLOCATE(&encoder, response->seeds, request->operation_count) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < request->operation_count; i += 2) {
        const struct ld_operation *open = &request->operations[i];
        const struct ld_operation *row = open + 1;
        rows.items[rows.count++] = ld_row_entry_of(row);
        response->seeds[response->n_seeds++] = ld_operation_failed(row) ? 0 : seed_of(open);
    }
    response->rows = ld_encode_rows(&encoder, rows);
    return encoder.failed ? NULL : &response->base;
}
