#include "clients/c/client/uploads.h"

#include "clients/c/client/catalogs.h"
#include "clients/c/client/decode.h"
#include "clients/c/client/opening.h"
#include "clients/c/client/vocabularies.h"

static bool take_vocabulary(struct ld_upload_state *upload,
                            const Logitd__V1__VocabularyInfo *info) {
    if (info == NULL || info->hash.len != sizeof upload->hash.bytes) {
        return LD_FAIL(&upload->error, LD_UNAVAILABLE, "the service gave the vocabulary no hash");
    }
    if (upload->kind == LD_SENDS_VOCABULARY &&
        memcmp(info->hash.data, upload->hash.bytes, info->hash.len) != 0) {
        return LD_FAIL(&upload->error, LD_UNSUPPORTED, "the service read it as another vocabulary");
    }
    if (upload->kind == LD_ASKS_BY_NAME) {
        memcpy(upload->hash.bytes, info->hash.data, info->hash.len);
        upload->size = info->size;
    }
    return true;
}

static bool sends(const struct ld_upload_state *upload) {
    return upload->kind == LD_SENDS_VOCABULARY || upload->kind == LD_SENDS_CATALOG;
}

static void end_upload(struct ld_upload_state *upload) {
    upload->busy = false;
    if (upload->error.code != LD_OK && sends(upload)) {
        ld_error_prefix(&upload->error, "uploading the %s",
                        upload->kind == LD_SENDS_CATALOG ? "catalog" : "vocabulary");
    }
}

static void take_result(void *context, const Logitd__V1__CommandResult *result) {
    struct ld_client *client = context;
    struct ld_upload_state *upload = &client->upload;
    if (result->error != NULL) {
        ld_reply_error(result->error, &upload->error);
    }
    bool there = result->error == NULL &&
                 (upload->kind == LD_SENDS_CATALOG || take_vocabulary(upload, result->vocabulary));
    bool kept =
        there && !ld_hashes_have(&client->provided, upload->hash.bytes) &&
        (ld_hashes_add(&client->provided, upload->hash.bytes) || ld_out_of_memory(&upload->error));
    if (!kept && !sends(upload)) {
        ld_stream_give_up_number(client, upload->holder);
    }
    client->statistics.uploads += there && sends(upload);
    end_upload(upload);
}

static struct ld_callback callback_of(struct ld_client *client) {
    return (struct ld_callback){.take = take_result, .context = client};
}

static bool queue(struct ld_client *client, const logitd_sequence *sequence) {
    struct ld_upload_state *upload = &client->upload;
    if (upload->kind == LD_SENDS_CATALOG) {
        return ld_catalog_queue_upload(client, sequence->catalog->items, callback_of(client),
                                       &upload->error);
    }
    if (upload->kind == LD_SENDS_VOCABULARY) {
        return ld_vocabulary_queue_upload(client, sequence->vocabulary, callback_of(client),
                                          &upload->error);
    }
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_HASH;
    reference.hash = (ProtobufCBinaryData){sizeof upload->hash.bytes, upload->hash.bytes};
    return ld_vocabulary_queue_hold(client, &reference, callback_of(client), &upload->holder,
                                    &upload->error);
}

/* The hash of the first thing that the stream lacks, or NULL. */
static const uint8_t *first_lacking(const struct ld_client *client, const logitd_sequence *sequence,
                                    enum ld_upload_kind *kind) {
    *kind = LD_ASKS_BY_HASH;
    if (!ld_hashes_have(&client->provided, sequence->vocabulary->hash)) {
        return sequence->vocabulary->hash;
    }
    *kind = LD_SENDS_CATALOG;
    const uint8_t *hash = ld_catalog_is_uploaded(sequence->catalog)
                              ? ld_catalog_facts(sequence->catalog->items)->hash
                              : NULL;
    return hash == NULL || ld_hashes_have(&client->provided, hash) ? NULL : hash;
}

enum ld_upload_progress ld_stream_provide(struct ld_client *client, const logitd_sequence *sequence,
                                          struct ld_error *error) {
    struct ld_upload_state *upload = &client->upload;
    enum ld_upload_kind kind;
    const uint8_t *hash = first_lacking(client, sequence, &kind);
    if (hash == NULL || upload->busy) {
        return hash == NULL ? LD_PROGRESS_DONE : LD_PROGRESS_WAITING;
    }
    bool failed = upload->error.code != LD_OK &&
                  memcmp(upload->hash.bytes, hash, sizeof upload->hash.bytes) == 0;
    bool unknown =
        failed && upload->kind == LD_ASKS_BY_HASH && upload->error.code == LD_UNKNOWN_VOCABULARY;
    if (!failed || (unknown && sequence->vocabulary->tokens != NULL)) {
        *upload =
            (struct ld_upload_state){.kind = failed ? LD_SENDS_VOCABULARY : kind, .busy = true};
        memcpy(upload->hash.bytes, hash, sizeof upload->hash.bytes);
        if (queue(client, sequence)) {
            return LD_PROGRESS_WAITING;
        }
        end_upload(upload);
    }
    *error = upload->error;
    return LD_PROGRESS_FAILED;
}

bool ld_stream_ask_by_name(struct ld_client *client, const char *name, struct ld_error *error) {
    struct ld_upload_state *upload = &client->upload;
    Logitd__V1__VocabularyReference reference = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    reference.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_NAME;
    reference.name = (char *)name;
    *upload = (struct ld_upload_state){.kind = LD_ASKS_BY_NAME};
    upload->busy =
        ld_vocabulary_queue_hold(client, &reference, callback_of(client), &upload->holder, error);
    return upload->busy;
}
