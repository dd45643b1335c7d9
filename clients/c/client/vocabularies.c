#include "clients/c/client/vocabularies.h"

#include "clients/c/client/opening.h"
#include "clients/c/client/outbox.h"

struct piece_columns {
    ld_buffer data;
    LD_ARRAY(uint32_t) sizes;
    LD_ARRAY(int32_t) special;
    LD_ARRAY(int32_t) padding;
};

bool ld_vocabulary_queue_hold(struct ld_client *client, Logitd__V1__VocabularyReference *reference,
                              struct ld_callback callback, uint64_t *holder,
                              struct ld_error *error) {
    if (!ld_stream_take_number(client, holder, error)) {
        return false;
    }
    Logitd__V1__Open open = LOGITD__V1__OPEN__INIT;
    Logitd__V1__Command command = ld_command_for(*holder, LOGITD__V1__COMMAND__ACTION_OPEN);
    open.vocabulary = reference;
    command.open = &open;
    bool queued = ld_outbox_add_command(client, &command, callback, error);
    client->open_sequences -= !queued;
    return queued;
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

static bool queue_listing(struct ld_client *client, const logitd_vocabulary *vocabulary,
                          const struct piece_columns *listing, struct ld_callback callback,
                          struct ld_error *error) {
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
    if (ld_vocabulary_drops_first_space(vocabulary->tokens)) {
        upload.first_space = LOGITD__V1__FIRST_SPACE__FIRST_SPACE_DROPPED;
    }
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.action_case = LOGITD__V1__COMMAND__ACTION_UPLOAD_VOCABULARY;
    command.upload_vocabulary = &upload;
    return ld_outbox_add_command(client, &command, callback, error);
}

bool ld_vocabulary_queue_upload(struct ld_client *client, const logitd_vocabulary *vocabulary,
                                struct ld_callback callback, struct ld_error *error) {
    struct piece_columns listing = {0};
    bool queued = (list_tokens(vocabulary->tokens, &listing) || ld_out_of_memory(error)) &&
                  queue_listing(client, vocabulary, &listing, callback, error);
    free(listing.data.items);
    free(listing.sizes.items);
    free(listing.special.items);
    free(listing.padding.items);
    return queued;
}
