/* xLLM's records, which are little-endian and have nothing around them. A plain one is an int64 id
 * and three int32 tokens. An extended one has two strings between those, a did and a type, each
 * after its size as a uint32. A file does not say which it holds, so its start is tried both ways.
 */
#include <inttypes.h>

#include "cli/catalog/import.h"

enum {
    TUPLE_LENGTH = 3,
    MAX_STRING_SIZE = 1 << 20,
};

struct record {
    int64_t id;
    struct ld_bytes did;
    uint32_t tokens[TUPLE_LENGTH];
};

enum status {
    WHOLE,
    CUT,
    INVALID,
};

static bool take(struct ld_bytes *bytes, void *value, size_t size) {
    if (bytes->size < size) {
        return false;
    }
    if (value != NULL) {
        memcpy(value, bytes->data, size);
    }
    *bytes = (struct ld_bytes){bytes->data + size, bytes->size - size};
    return true;
}

/* Takes it from `bytes` only if it is whole. */
static enum status take_record(struct ld_bytes *bytes, bool extended, struct record *record) {
    struct ld_bytes rest = *bytes;
    bool whole = take(&rest, &record->id, sizeof record->id);
    for (int field = 0; extended && whole && field < 2; field++) {
        uint32_t size = 0;
        whole = take(&rest, &size, sizeof size);
        struct ld_bytes string = {rest.data, size};
        whole = whole && take(&rest, NULL, size);
        if (size > MAX_STRING_SIZE || (whole && memchr(string.data, 0, size) != NULL)) {
            return INVALID;
        }
        record->did = field == 0 ? string : record->did;
    }
    if (!whole || !take(&rest, record->tokens, sizeof record->tokens)) {
        return CUT;
    }
    for (size_t i = 0; i < TUPLE_LENGTH; i++) {
        if (record->tokens[i] >= LD_MAX_VOCABULARY_SIZE) {
            return INVALID;
        }
    }
    *bytes = rest;
    return WHOLE;
}

static bool add_record(struct ld_import *import, const struct record *record) {
    struct ld_token_list tuple = {record->tokens, TUPLE_LENGTH};
    if (import->id_name != NULL) {
        return ld_catalog_builder_add_string(&import->builder, record->did, tuple, import->error);
    }
    if (import->id_type != LD_IDS_STRINGS) {
        return ld_catalog_builder_add(&import->builder, record->id, tuple, import->error);
    }
    char digits[sizeof "-9223372036854775808"];
    snprintf(digits, sizeof digits, "%" PRId64, record->id);
    return ld_catalog_builder_add_string(&import->builder, ld_bytes_of(digits), tuple,
                                         import->error);
}

struct record_reader {
    struct ld_import *import;
    bool extended;
    ld_buffer unread; /* the start of a record that goes on in the next chunk */
};

static bool add_records(void *context, struct ld_bytes chunk, bool is_last) {
    struct record_reader *reader = context;
    struct ld_import *import = reader->import;
    ld_buffer *unread = &reader->unread;
    if (!LD_ARRAY_APPEND(unread, chunk.data, chunk.size)) {
        return ld_out_of_memory(import->error);
    }
    struct ld_bytes rest = {unread->items, unread->count};
    struct record record = {0};
    enum status status;
    while ((status = take_record(&rest, reader->extended, &record)) == WHOLE) {
        if (!add_record(import, &record)) {
            return false;
        }
    }
    if (status == INVALID) {
        return LD_FAIL(import->error, LD_INVALID_ARGUMENT,
                       "it is not an int64 id%s and three int32 tokens from 0 to %u",
                       reader->extended ? ", two strings" : "", LD_MAX_VOCABULARY_SIZE - 1);
    }
    unread->count = rest.size;
    if (rest.size > 0) {
        memmove(unread->items, rest.data, rest.size);
    }
    return rest.size == 0 || !is_last ||
           LD_FAIL(import->error, LD_INVALID_ARGUMENT, "the file ends after %zu of its bytes",
                   rest.size);
}

static bool read_records(struct ld_import *import, bool extended) {
    if (import->numbers_items || import->token_name_count > 0 ||
        (import->id_name != NULL && (!extended || strcmp(import->id_name, "did") != 0 ||
                                     import->id_type == LD_IDS_INTEGERS))) {
        return LD_FAIL(
            import->error, LD_INVALID_ARGUMENT,
            "xLLM's records take no --tokens, and no --id but an extended record's string, did");
    }
    struct record_reader reader = {import, .extended = extended};
    bool added = ld_import_parse(import, add_records, &reader);
    free(reader.unread.items);
    if (!added) {
        ld_error_prefix(import->error, "%s record %zu", extended ? "extended" : "plain",
                        import->builder.ids.count + 1);
    }
    return added;
}

bool ld_read_xllm_plain(struct ld_import *import) {
    return read_records(import, false);
}

bool ld_read_xllm_extended(struct ld_import *import) {
    return read_records(import, true);
}

/* How many bytes of the first chunk are such records; or SIZE_MAX if all of it fits. */
static size_t measure_fit(const struct ld_import *import, bool extended) {
    struct ld_bytes rest = import->chunk;
    struct record record = {0};
    enum status status;
    while ((status = take_record(&rest, extended, &record)) == WHOLE) {
    }
    size_t used = import->chunk.size - rest.size;
    return status == CUT && used > 0 && (rest.size == 0 || !feof(import->file)) ? SIZE_MAX : used;
}

bool ld_read_xllm(struct ld_import *import) {
    size_t plain = measure_fit(import, false);
    size_t extended = measure_fit(import, true);
    if (plain == SIZE_MAX && extended == SIZE_MAX) {
        return LD_FAIL(
            import->error, LD_INVALID_ARGUMENT,
            "its records may be plain or extended; give --format xllm-plain or xllm-extended");
    }
    return read_records(import, extended > plain);
}
