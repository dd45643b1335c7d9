#include "mask/tags/marker.h"

#include "mask/language.h"
#include "mask/tags/plan.h"

/* The lead is followed by continuation bytes, with which no character starts. */
struct ld_token_code ld_token_code(uint32_t token) {
    struct ld_token_code code = {{LD_CODE_LEAD}};
    for (size_t i = LD_CODE_SIZE - 1; i > 0; i--, token >>= 6) {
        code.bytes[i] = 0x80 | (token & 0x3F);
    }
    return code;
}

/* The size of the longest special piece that starts the text, or 0. */
static size_t find_special(const struct ld_marker_reader *reader, struct ld_bytes text,
                           uint32_t *token) {
    const struct ld_trie *names = reader->index == NULL ? NULL : &reader->index->names;
    size_t longest = 0;
    uint32_t node = LD_TRIE_ROOT;
    for (size_t i = 0; names != NULL && i < text.size && ld_meter_work(reader->meter, 1); i++) {
        node = ld_trie_child(names, node, text.data[i]);
        if (node == LD_TRIE_ROOT) {
            break;
        }
        if (ld_trie_id_count(names, node) > 0) {
            *token = ld_trie_ids(names, node)[0];
            longest = i + 1;
        }
    }
    return longest;
}

static bool name_special(const struct ld_marker_reader *reader, uint32_t token) {
    if (reader->index->roles[token] == LD_ROLE_END) {
        return LD_METER_FAIL(reader->meter, LD_UNSUPPORTED,
                             "%s is an end token, which can only follow a match; leave it out",
                             ld_quote(ld_index_piece(reader->index, token)).text);
    }
    for (size_t i = 0; i < reader->named->count && ld_meter_work(reader->meter, 1); i++) {
        if (reader->named->items[i] == token) {
            return true;
        }
    }
    return ld_meter_allocated(reader->meter, LD_ARRAY_PUSH(reader->named, token));
}

bool ld_marker_read(const struct ld_marker_reader *reader, struct ld_bytes text,
                    struct ld_bytes *marker) {
    struct ld_meter *meter = reader->meter;
    if (text.size > LD_MAX_MARKER_SIZE) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "it has %zu bytes; the limit is %d",
                             text.size, LD_MAX_MARKER_SIZE);
    }
    if (!ld_meter_ok(meter) || !ld_language_check_utf8(text, &meter->error)) {
        return false;
    }
    uint8_t bytes[LD_MAX_MARKER_SIZE * LD_CODE_SIZE];
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t token = 0;
        size_t taken =
            find_special(reader, (struct ld_bytes){text.data + at, text.size - at}, &token);
        if (taken == 0) {
            bytes[size++] = text.data[at++];
        } else if (name_special(reader, token)) {
            memcpy(bytes + size, ld_token_code(token).bytes, LD_CODE_SIZE);
            size += LD_CODE_SIZE;
            at += taken;
        } else {
            return false;
        }
    }
    *marker = (struct ld_bytes){ld_arena_copy(reader->arena, bytes, size, 1), size};
    return ld_meter_allocated(meter, marker->data != NULL) && ld_meter_memory(meter, size);
}
