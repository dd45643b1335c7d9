#include "mask/finish/summary.h"

#include "base/utf8.h"

static const char preferred[] = "\"" LD_PREFERRED_CHARACTERS "}],:";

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

static bool is_token(const struct ld_trie *trie, uint8_t byte) {
    uint32_t node = ld_trie_child(trie, LD_TRIE_ROOT, byte);
    return node != LD_TRIE_ROOT && ld_trie_id_count(trie, node) > 0;
}

/* After the preferred ones, printable characters come before the controls. */
static void add_to_order(struct ld_trie_summary *summary, const struct ld_trie *trie,
                         bool are_tokens) {
    const uint32_t preferred_count = sizeof preferred - 1;
    for (uint32_t i = 0; i < preferred_count + 256; i++) {
        uint8_t byte =
            i < preferred_count ? (uint8_t)preferred[i] : (uint8_t)(i - preferred_count + ' ');
        if (summary->has_byte[byte] && is_token(trie, byte) == are_tokens &&
            memchr(summary->order, byte, summary->order_count) == NULL) {
            summary->order[summary->order_count++] = byte;
        }
    }
}

static void order_bytes(struct ld_trie_summary *summary, const struct ld_trie *trie) {
    for (uint32_t node = 1; node < trie->node_count; node++) {
        summary->has_byte[trie->bytes[node]] = true;
    }
    add_to_order(summary, trie, true);
    add_to_order(summary, trie, false);
    summary->has_every_byte = true;
    for (uint32_t byte = 0; byte <= 0xF4; byte += byte == 0xBF ? 3 : 1) {
        summary->has_every_byte &= is_token(trie, (uint8_t)byte);
    }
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
            classes |= ld_utf8_valid_prefix(piece) < piece.size ? LD_CLASS_BROKEN : 0;
            widen_reach(&summary->reach, piece);
        }
        for (uint32_t i = 0; i < ld_trie_child_count(trie, node); i++) {
            classes |= summary->below[trie->nodes[node].first_child + i];
        }
        summary->below[node] = classes;
    }
}

struct ld_trie_summary *ld_trie_summary_get(const struct ld_index *index) {
    struct ld_key key = ld_key_with_bytes(index->entry.key, preferred, sizeof preferred);
    struct ld_trie_summary *summary = ld_cache_find(index->entry.cache, key);
    if (summary != NULL) {
        return summary;
    }
    size_t size = sizeof *summary + index->text.node_count * sizeof *summary->below;
    summary = calloc(1, size);
    if (summary == NULL) {
        return NULL;
    }
    summary->entry = (struct ld_entry){key, size, .destroy = free};
    classify(summary);
    order_bytes(summary, &index->text);
    summarise(summary, index);
    return ld_cache_add(index->entry.cache, &summary->entry);
}
