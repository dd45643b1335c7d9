#include "clients/c/client/vocabularies.h"

#include "clients/c/client/opening.h"
#include "clients/c/client/stream.h"

struct piece_columns {
    ld_buffer data;
    LD_ARRAY(uint32_t) sizes;
    LD_ARRAY(int32_t) special;
    LD_ARRAY(int32_t) padding;
};

bool ld_stream_knows(const struct ld_client *client, const uint8_t *hash) {
    return ld_hashes_have(&client->provided, hash);
}

bool ld_stream_remember(struct ld_client *client, const uint8_t *hash, struct ld_error *error) {
    return ld_hashes_add(&client->provided, hash) || ld_out_of_memory(error);
}

static const Logitd__V1__VocabularyInfo *info_in(const Logitd__V1__CommandResult *result,
                                                 struct ld_error *error) {
    if (result == NULL) {
        return NULL;
    }
    if (result->vocabulary == NULL || result->vocabulary->hash.len != LD_VOCABULARY_HASH_SIZE) {
        ld_error_set(error, LD_UNAVAILABLE, "the service gave the vocabulary no hash");
        return NULL;
    }
    return result->vocabulary;
}

/* Opens a sequence that is never stepped. While it is open, the service keeps the vocabulary. */
static const Logitd__V1__VocabularyInfo *hold(struct ld_client *client,
                                              Logitd__V1__VocabularyReference *reference,
                                              uint64_t *id, struct ld_error *error) {
    Logitd__V1__Open open = LOGITD__V1__OPEN__INIT;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    open.vocabulary = reference;
    command.action_case = LOGITD__V1__COMMAND__ACTION_OPEN;
    command.open = &open;
    /* With this room, a vocabulary that is held can always be remembered. */
    if (!(LD_ARRAY_RESERVE(&client->provided, 1) || ld_out_of_memory(error)) ||
        !ld_stream_take_number(client, id, error)) {
        return NULL;
    }
    command.sequence = *id;
    const Logitd__V1__VocabularyInfo *info = info_in(ld_stream_ask(client, &command, error), error);
    if (info == NULL) {
        ld_stream_give_up_number(client, *id);
    }
    return info;
}

static bool list_tokens(const struct ld_vocabulary *tokens, struct piece_columns *listing) {
    bool listed = true;
    for (uint32_t id = 0; listed && id < ld_vocabulary_size(tokens); id++) {
        struct ld_bytes piece = ld_vocabulary_piece(tokens, id);
        enum ld_token_kind kind = ld_vocabulary_kind(tokens, id);
        listed = LD_ARRAY_APPEND(&listing->data, piece.data, piece.size) &&
                 LD_ARRAY_PUSH(&listing->sizes, (uint32_t)piece.size) &&
                 (kind != LD_TOKEN_SPECIAL || LD_ARRAY_PUSH(&listing->special, (int32_t)id)) &&
                 (kind != LD_TOKEN_PADDING || LD_ARRAY_PUSH(&listing->padding, (int32_t)id));
    }
    return listed;
}

static bool send_listing(struct ld_client *client, const logitd_vocabulary *vocabulary,
                         const struct piece_columns *listing, struct ld_error *error) {
    Logitd__V1__Pieces pieces = LOGITD__V1__PIECES__INIT;
    pieces.data = (ProtobufCBinaryData){listing->data.count, listing->data.items};
    pieces.sizes = listing->sizes.items;
    pieces.n_sizes = listing->sizes.count;
    pieces.padding = listing->padding.items;
    pieces.n_padding = listing->padding.count;
    Logitd__V1__VocabularyUpload upload = LOGITD__V1__VOCABULARY_UPLOAD__INIT;
    if (ld_vocabulary_has_text(vocabulary->tokens)) {
        upload.source_case = LOGITD__V1__VOCABULARY_UPLOAD__SOURCE_PIECES;
        upload.pieces = &pieces;
    }
    upload.end_tokens = (int32_t *)ld_vocabulary_end_tokens(vocabulary->tokens).ids;
    upload.n_end_tokens = ld_vocabulary_end_tokens(vocabulary->tokens).count;
    upload.special_tokens = listing->special.items;
    upload.n_special_tokens = listing->special.count;
    upload.size = vocabulary->size;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.action_case = LOGITD__V1__COMMAND__ACTION_UPLOAD_VOCABULARY;
    command.upload_vocabulary = &upload;
    const Logitd__V1__VocabularyInfo *info = info_in(ld_stream_ask(client, &command, error), error);
    return info != NULL &&
           (memcmp(info->hash.data, vocabulary->hash, sizeof vocabulary->hash) == 0 ||
            LD_FAIL(error, LD_UNSUPPORTED, "the service read it as another vocabulary"));
}

static bool upload(struct ld_client *client, const logitd_vocabulary *vocabulary,
                   struct ld_error *error) {
    struct piece_columns listing = {0};
    bool uploaded = (list_tokens(vocabulary->tokens, &listing) || ld_out_of_memory(error)) &&
                    send_listing(client, vocabulary, &listing, error);
    free(listing.data.items);
    free(listing.sizes.items);
    free(listing.special.items);
    free(listing.padding.items);
    if (!uploaded) {
        ld_error_prefix(error, "uploading the vocabulary");
    }
    client->statistics.uploads += uploaded;
    return uploaded;
}

bool ld_stream_provide(struct ld_client *client, const logitd_vocabulary *vocabulary,
                       struct ld_error *error) {
    if (ld_stream_knows(client, vocabulary->hash)) {
        return true;
    }
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_HASH;
    reference.hash = (ProtobufCBinaryData){sizeof vocabulary->hash, (uint8_t *)vocabulary->hash};
    uint64_t holder;
    bool provided = hold(client, &reference, &holder, error) != NULL ||
                    (error->code == LD_UNKNOWN_VOCABULARY && vocabulary->tokens != NULL &&
                     upload(client, vocabulary, error));
    return provided && ld_stream_remember(client, vocabulary->hash, error);
}

logitd_vocabulary *ld_stream_resolve(struct ld_client *client, const char *name,
                                     struct ld_error *error) {
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_NAME;
    reference.name = (char *)name;
    uint64_t holder;
    const Logitd__V1__VocabularyInfo *info = hold(client, &reference, &holder, error);
    if (info == NULL) {
        return NULL;
    }
    if (ld_stream_knows(client, info->hash.data) ||
        !ld_stream_remember(client, info->hash.data, error)) {
        ld_stream_give_up_number(client, holder);
    }
    logitd_vocabulary *vocabulary = malloc(sizeof *vocabulary);
    if (vocabulary == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *vocabulary = (logitd_vocabulary){.references = 1, .size = info->size};
    memcpy(vocabulary->hash, info->hash.data, sizeof vocabulary->hash);
    return vocabulary;
}
