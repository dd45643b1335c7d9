#include "mask/finish/summary.h"

#include "base/utf8.h"
#include "mask/finish/reopening.h"

static bool shares_class_with_last(uint32_t byte) {
    uint32_t letter = byte | ('a' - 'A');
    if (letter >= 'a' && letter <= 'z') {
        return (letter - 'a') % 3 != 0;
    }
    return (byte > '1' && byte <= '9') || byte < '\t' || (byte > '\r' + 1 && byte < ' ');
}

static void classify(struct ld_trie_summary *summary) {
    ld_byte_classes class = 1;
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        class <<= byte > 0 && byte <= INT8_MAX && !shares_class_with_last(byte);
        summary->of_byte[byte] = byte > INT8_MAX ? LD_CLASS_WIDE : class;
    }
}

static ld_byte_classes classes_of_characters(struct ld_bytes piece) {
    ld_byte_classes classes = 0;
    for (size_t at = 0; at < piece.size;) {
        struct ld_utf8 next = ld_utf8_decode(piece.data + at, piece.size - at);
        if (next.status != LD_UTF8_WHOLE) {
            classes |= LD_CLASS_BROKEN;
        } else if (ld_count_wide_spaces(next.character, next.character) > 0) {
            classes |= LD_CLASS_WIDE_SPACE;
        }
        at += next.size;
    }
    return classes;
}

static void widen_reach(struct ld_reach *reach, struct ld_bytes piece) {
    struct ld_reach own = {.bytes = (uint32_t)piece.size};
    for (size_t i = 0; i < piece.size; i++) {
        own.brackets += piece.data[i] == '[' || piece.data[i] == '{';
        own.commas += piece.data[i] == ',';
    }
    reach->bytes = own.bytes > reach->bytes ? own.bytes : reach->bytes;
    reach->brackets = own.brackets > reach->brackets ? own.brackets : reach->brackets;
    reach->commas = own.commas > reach->commas ? own.commas : reach->commas;
}

/* Children come after their parents, so one pass from the end serves. */
static void summarise(struct ld_trie_summary *summary, const struct ld_index *index) {
    const struct ld_trie *trie = &index->text;
    for (uint32_t node = trie->node_count; node-- > 1;) {
        ld_byte_classes classes = summary->of_byte[trie->bytes[node]];
        if (ld_trie_id_count(trie, node) > 0) {
            struct ld_bytes piece = ld_index_piece(index, ld_trie_ids(trie, node)[0]);
            classes |= classes_of_characters(piece);
            widen_reach(&summary->reach, piece);
        }
        for (uint32_t i = 0; i < ld_trie_child_count(trie, node); i++) {
            classes |= summary->below[trie->nodes[node].first_child + i];
        }
        summary->below[node] = classes;
    }
}

static bool list_reopening(const struct ld_index *index, ld_ids *tokens) {
    bool listed = true;
    for (uint32_t id = 0; id < index->size && listed; id++) {
        if (index->roles[id] == LD_ROLE_TEXT) {
            listed = !ld_piece_reopens(ld_index_piece(index, id)) || LD_ARRAY_PUSH(tokens, id);
        }
    }
    return listed;
}

static void destroy(void *object) {
    struct ld_trie_summary *summary = object;
    free(summary->reopening.items);
    free(summary);
}

struct ld_trie_summary *ld_trie_summary_get(const struct ld_index *index) {
    struct ld_key key = ld_key_with_bytes(index->entry.key, "summary", sizeof "summary");
    struct ld_trie_summary *summary = ld_cache_find(index->entry.cache, key);
    if (summary != NULL) {
        return summary;
    }
    size_t size = sizeof *summary + index->text.node_count * sizeof *summary->below;
    summary = calloc(1, size);
    if (summary == NULL) {
        return NULL;
    }
    if (!list_reopening(index, &summary->reopening)) {
        destroy(summary);
        return NULL;
    }
    size += summary->reopening.capacity * sizeof *summary->reopening.items;
    summary->entry = (struct ld_entry){key, size, .destroy = destroy};
    classify(summary);
    summarise(summary, index);
    return ld_cache_add(index->entry.cache, &summary->entry);
}
