#include "service/wire/encode_info.h"

#include "sequence/limits.h"
#include "service/batch/slots.h"
#include "service/wire/encode.h"
#include "service/wire/encoder.h"

static bool list_named_vocabularies(const struct ld_registry *registry,
                                    Logitd__V1__GetInfoResponse *response, struct ld_arena *arena) {
    response->vocabularies =
        LD_ARENA_NEW(arena, Logitd__V1__VocabularyInfo *, registry->entries.count);
    for (size_t i = 0; response->vocabularies != NULL && i < registry->entries.count; i++) {
        const struct ld_registry_entry *entry = &registry->entries.items[i];
        if (entry->name == NULL) {
            continue;
        }
        Logitd__V1__VocabularyInfo *info = ld_encode_vocabulary(entry->vocabulary, arena);
        if (info == NULL) {
            return false;
        }
        info->name = (char *)entry->name;
        response->vocabularies[response->n_vocabularies++] = info;
    }
    return response->vocabularies != NULL;
}

const ProtobufCMessage *ld_encode_info(const struct ld_service_info *info, struct ld_arena *arena) {
    struct ld_encoder encoder = {.arena = arena};
    Logitd__V1__Limits *limits = ld_new_message(&encoder, &logitd__v1__limits__descriptor);
    Logitd__V1__GetInfoResponse *response =
        ld_new_message(&encoder, &logitd__v1__get_info_response__descriptor);
    if (limits == NULL || response == NULL) {
        return NULL;
    }
    limits->message_size = info->message_size;
    limits->width = LD_MAX_WIDTH;
    limits->rows = LD_MAX_ROWS;
    limits->sequences = LD_MAX_SEQUENCES;
    limits->history = LD_MAX_HISTORY;
    limits->top_logprobs = LD_MAX_TOP_LOGPROBS;
    limits->planned_draft = LD_MAX_PLANNED_DRAFT;
    response->version = LD_VERSION;
    response->simd = (char *)ld_simd_name(info->simd);
    response->threads = info->threads;
    response->limits = limits;
    bool listed = list_named_vocabularies(info->registry, response, arena) &&
                  ld_encode_named_catalogs(&info->registry->catalogs, response, arena);
    return listed ? &response->base : NULL;
}
