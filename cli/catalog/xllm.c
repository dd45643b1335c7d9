/* xLLM's records: an int64 id and three int32 tokens, little-endian, with nothing around them. */
#include "cli/catalog/import.h"

enum {
    TUPLE_LENGTH = 3,
    RECORD_SIZE = sizeof(int64_t) + TUPLE_LENGTH * sizeof(int32_t),
};

_Static_assert(LD_IMPORT_CHUNK % RECORD_SIZE == 0, "no record spans chunks");

static bool feed(void *state, struct ld_import *import, struct ld_bytes chunk, bool is_last) {
    (void)state;
    if (is_last && chunk.size % RECORD_SIZE != 0) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "its last record has %zu bytes; xLLM's records have %d",
                       chunk.size % RECORD_SIZE, RECORD_SIZE);
    }
    for (size_t offset = 0; offset < chunk.size; offset += RECORD_SIZE) {
        int64_t id;
        uint32_t tokens[TUPLE_LENGTH];
        memcpy(&id, chunk.data + offset, sizeof id);
        memcpy(tokens, chunk.data + offset + sizeof id, sizeof tokens);
        if (!ld_catalog_builder_add(&import->builder, id,
                                    (struct ld_token_list){tokens, TUPLE_LENGTH}, import->error)) {
            ld_error_prefix(import->error, "record %zu", import->builder.ids.count + 1);
            return false;
        }
    }
    return true;
}

const struct ld_reader ld_xllm_reader = {.size = 1, .feed = feed};
