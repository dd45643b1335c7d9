#include "mask/compose/marker.h"

#include "base/bitset.h"
#include "mask/compose/network.h"
#include "mask/language.h"

/* The lead is followed by continuation bytes, with which no character starts. */
struct ld_token_code ld_token_code(uint32_t token) {
    struct ld_token_code code = {{LD_CODE_LEAD}};
    for (size_t i = LD_CODE_SIZE - 1; i > 0; i--, token >>= 6) {
        code.bytes[i] = 0x80 | (token & 0x3F);
    }
    return code;
}

uint32_t ld_code_token(const uint8_t *code) {
    uint32_t token = 0;
    for (size_t i = 1; i < LD_CODE_SIZE; i++) {
        token = token << 6 | (code[i] & 0x3F);
    }
    return token;
}

size_t ld_marker_text_size(struct ld_bytes marker) {
    size_t codes = 0;
    for (size_t i = 0; i < marker.size; i++) {
        codes += marker.data[i] == LD_CODE_LEAD;
    }
    return marker.size - codes * LD_CODE_SIZE;
}

/* The size of the longest special piece that starts the text, or 0. */
static size_t find_special(const struct ld_composer *composer, struct ld_bytes text,
                           uint32_t *token) {
    const struct ld_trie *names = &composer->index->names;
    size_t longest = 0;
    uint32_t node = LD_TRIE_ROOT;
    for (size_t i = 0; i < text.size; i++) {
        node = ld_trie_child(names, node, text.data[i]);
        if (node == LD_TRIE_ROOT || !ld_meter_work(composer->meter, 1)) {
            break;
        }
        if (ld_trie_id_count(names, node) > 0) {
            *token = ld_trie_ids(names, node)[0];
            longest = i + 1;
        }
    }
    return longest;
}

/* False when memory runs out. The list ascends. */
static bool note_special(ld_ids *named, uint32_t token) {
    size_t below = 0;
    for (size_t end = named->count; below < end;) {
        size_t middle = (below + end) / 2;
        if (named->items[middle] == token) {
            return true;
        }
        below = named->items[middle] < token ? middle + 1 : below;
        end = named->items[middle] < token ? end : middle;
    }
    if (!LD_ARRAY_RESERVE(named, 1)) {
        return false;
    }
    memmove(named->items + below + 1, named->items + below,
            (named->count++ - below) * sizeof token);
    named->items[below] = token;
    return true;
}

void ld_marker_note_specials(struct ld_composer *composer, struct ld_bytes marker) {
    for (size_t at = 0; at < marker.size; at += LD_CODE_SIZE) {
        const uint8_t *code = memchr(marker.data + at, LD_CODE_LEAD, marker.size - at);
        if (code == NULL) {
            return;
        }
        ld_meter_allocated(composer->meter,
                           note_special(&composer->network->named, ld_code_token(code)));
        at = (size_t)(code - marker.data);
    }
}

bool ld_marker_overlaps_special(struct ld_composer *composer, struct ld_bytes text,
                                struct ld_bytes stretch) {
    size_t start = (size_t)(stretch.data - text.data);
    for (size_t at = 0; composer->index != NULL && at < start + stretch.size;) {
        uint32_t token = 0;
        size_t taken =
            find_special(composer, (struct ld_bytes){text.data + at, text.size - at}, &token);
        if (taken > 0 && at + taken > start) {
            return true;
        }
        at += taken > 0 ? taken : 1;
    }
    return false;
}

bool ld_marker_read(struct ld_composer *composer, struct ld_bytes text, struct ld_bytes *marker) {
    struct ld_meter *meter = composer->meter;
    if (!ld_meter_ok(meter) || !ld_language_check_utf8(text, &meter->error)) {
        return false;
    }
    ld_buffer coded = {0};
    size_t copied = 0;
    for (size_t at = 0; composer->index != NULL && at < text.size && ld_meter_ok(meter);) {
        uint32_t token = 0;
        size_t taken =
            find_special(composer, (struct ld_bytes){text.data + at, text.size - at}, &token);
        if (taken > 0) {
            ld_meter_allocated(
                meter, LD_ARRAY_APPEND(&coded, text.data + copied, at - copied) &&
                           LD_ARRAY_APPEND(&coded, ld_token_code(token).bytes, LD_CODE_SIZE));
            copied = at + taken;
        }
        at += taken > 0 ? taken : 1;
    }
    *marker = text;
    if (copied > 0 && ld_meter_allocated(
                          meter, LD_ARRAY_APPEND(&coded, text.data + copied, text.size - copied))) {
        *marker =
            (struct ld_bytes){ld_composer_copy(composer, coded.items, coded.count, 1), coded.count};
    }
    free(coded.items);
    if (copied > 0 && ld_meter_ok(meter)) {
        ld_marker_note_specials(composer, *marker);
    }
    return ld_meter_ok(meter);
}

bool ld_marker_check_sought(struct ld_bytes text, struct ld_meter *meter) {
    if (text.size == 0) {
        return LD_METER_FAIL(meter, LD_INVALID_ARGUMENT, "it is empty");
    }
    return text.size <= LD_MAX_SOUGHT_SIZE ||
           LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "it has %zu bytes; the limit is %d", text.size,
                         LD_MAX_SOUGHT_SIZE);
}

struct ld_bytes *ld_markers_read(struct ld_composer *composer, const char *what,
                                 const struct ld_bytes *texts, size_t count) {
    struct ld_meter *meter = composer->meter;
    if (count > LD_MAX_SOUGHT_COUNT) {
        (void)LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED, "there are %zu %ss; the limit is %d", count,
                            what, LD_MAX_SOUGHT_COUNT);
    }
    struct ld_bytes *markers = ld_composer_allocate(composer, count, sizeof *markers);
    for (size_t i = 0; markers != NULL && i < count; i++) {
        if (!ld_marker_check_sought(texts[i], meter) ||
            !ld_marker_read(composer, texts[i], &markers[i])) {
            ld_error_prefix(&meter->error, "%s %zu", what, i);
            return NULL;
        }
    }
    return markers;
}

/* A literal's state is the count of bytes read, plus one. */

static struct ld_bytes rest_of(const struct ld_recogniser *literal, ld_state state) {
    struct ld_bytes marker = ((const struct ld_literal *)literal)->marker;
    return (struct ld_bytes){marker.data + state - 1, marker.size - (state - 1)};
}

static ld_state step_literal(struct ld_recogniser *literal, ld_state state, uint8_t byte) {
    struct ld_bytes rest = rest_of(literal, state);
    return rest.size > 0 && rest.data[0] == byte && byte != LD_CODE_LEAD ? state + 1 : LD_DEAD;
}

static ld_state step_literal_special(struct ld_recogniser *literal, ld_state state,
                                     uint32_t token) {
    struct ld_bytes rest = rest_of(literal, state);
    bool is_next =
        rest.size > 0 && rest.data[0] == LD_CODE_LEAD && ld_code_token(rest.data) == token;
    return is_next ? state + LD_CODE_SIZE : LD_DEAD;
}

static bool is_whole_literal(struct ld_recogniser *literal, ld_state state) {
    return rest_of(literal, state).size == 0;
}

static void next_literal_bytes(struct ld_recogniser *literal, ld_state state,
                               struct ld_byte_set *bytes) {
    struct ld_bytes rest = rest_of(literal, state);
    if (rest.size > 0) {
        ld_bitset_add(bytes->bits, rest.data[0]);
    }
}

struct ld_literal ld_literal_of(struct ld_bytes marker, struct ld_meter *meter) {
    static const struct ld_recogniser_type type = {
        .step = step_literal,
        .is_match = is_whole_literal,
        .next_bytes = next_literal_bytes,
        .step_special = step_literal_special,
    };
    return (struct ld_literal){{&type, meter, .start = 1}, marker};
}

/* The trie is implicit: its markers are sorted, and a node is the range of those that start alike.
 */

struct marker_trie {
    struct ld_recogniser recogniser;
    uint32_t *ids; /* in the same order */
    struct ld_spelling markers[];
};

struct marker_range {
    uint32_t first;
    uint32_t end;
    uint32_t depth;
};

static ld_state state_of(struct marker_range range) {
    return (ld_state)range.first << 37 | (ld_state)range.end << 10 | range.depth;
}

static struct marker_range range_of(ld_state state) {
    return (struct marker_range){(uint32_t)(state >> 37), (state >> 10) % (1 << 27), state % 1024};
}

static const struct marker_trie *trie_of(const struct ld_recogniser *recogniser) {
    return (const struct marker_trie *)recogniser;
}

/* -1 where the marker has ended. */
static int byte_at(const struct marker_trie *trie, uint32_t marker, uint32_t depth) {
    return depth < trie->markers[marker].size ? trie->markers[marker].data[depth] : -1;
}

/* The first marker of the range whose next byte is greater, or else its end. */
static uint32_t first_above(const struct marker_trie *trie, struct marker_range range, int byte) {
    if (byte_at(trie, range.first, range.depth) > byte) {
        return range.first;
    }
    if (byte_at(trie, range.end - 1, range.depth) <= byte) {
        return range.end;
    }
    while (range.end - range.first > 1) {
        uint32_t middle = (range.first + range.end) / 2;
        if (byte_at(trie, middle, range.depth) > byte) {
            range.end = middle;
        } else {
            range.first = middle;
        }
    }
    return range.end;
}

static ld_state descend(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    struct marker_range range = range_of(state);
    struct marker_range child = {first_above(trie_of(recogniser), range, byte - 1),
                                 first_above(trie_of(recogniser), range, byte), range.depth + 1};
    return child.first == child.end ? LD_DEAD : state_of(child);
}

static ld_state step_trie(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    return byte == LD_CODE_LEAD ? LD_DEAD : descend(recogniser, state, byte);
}

static ld_state step_trie_special(struct ld_recogniser *recogniser, ld_state state,
                                  uint32_t token) {
    struct ld_token_code code = ld_token_code(token);
    for (size_t i = 0; i < LD_CODE_SIZE && state != LD_DEAD; i++) {
        state = descend(recogniser, state, code.bytes[i]);
    }
    return state;
}

struct ld_token_list ld_marker_trie_matched(const struct ld_recogniser *trie, ld_state state) {
    struct marker_range range = range_of(state);
    return (struct ld_token_list){trie_of(trie)->ids + range.first,
                                  first_above(trie_of(trie), range, -1) - range.first};
}

uint32_t ld_marker_trie_progress(const struct ld_recogniser *trie, ld_state state) {
    struct marker_range range = range_of(state);
    return (uint32_t)ld_marker_text_size(
        (struct ld_bytes){trie_of(trie)->markers[range.first].data, range.depth});
}

static bool is_whole_marker(struct ld_recogniser *recogniser, ld_state state) {
    return ld_marker_trie_matched(recogniser, state).count > 0;
}

static void next_trie_bytes(struct ld_recogniser *recogniser, ld_state state,
                            struct ld_byte_set *bytes) {
    const struct marker_trie *trie = trie_of(recogniser);
    struct marker_range range = range_of(state);
    for (int byte = -1; (range.first = first_above(trie, range, byte)) < range.end;) {
        byte = byte_at(trie, range.first, range.depth);
        ld_bitset_add(bytes->bits, (uint32_t)byte);
    }
}

static void free_trie(struct ld_recogniser *recogniser) {
    free(recogniser);
}

static int compare_markers(const void *left, const void *right) {
    const struct ld_spelling *a = left;
    const struct ld_spelling *b = right;
    int order =
        ld_bytes_compare((struct ld_bytes){a->data, a->size}, (struct ld_bytes){b->data, b->size});
    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

struct ld_recogniser *ld_marker_trie_new(const struct ld_spelling *markers, size_t count,
                                         struct ld_meter *meter) {
    static const struct ld_recogniser_type type = {
        .step = step_trie,
        .is_match = is_whole_marker,
        .next_bytes = next_trie_bytes,
        .step_special = step_trie_special,
        .free = free_trie,
    };
    size_t size = sizeof(struct marker_trie) + count * (sizeof *markers + sizeof markers->id);
    struct marker_trie *trie =
        ld_meter_work(meter, 16 * count) && ld_meter_memory(meter, size) ? malloc(size) : NULL;
    if (trie == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    struct marker_range all = {.end = (uint32_t)count};
    *trie =
        (struct marker_trie){{&type, meter, state_of(all)}, (uint32_t *)(trie->markers + count)};
    qsort(memcpy(trie->markers, markers, count * sizeof *markers), count, sizeof *markers,
          compare_markers);
    for (size_t i = 0; i < count; i++) {
        trie->ids[i] = trie->markers[i].id;
    }
    return &trie->recogniser;
}
