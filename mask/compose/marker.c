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

static void note_special(struct ld_composer *composer, uint32_t token) {
    ld_ids *named = &composer->network->named;
    for (size_t i = 0; i < named->count && ld_meter_work(composer->meter, 1); i++) {
        if (named->items[i] == token) {
            return;
        }
    }
    ld_meter_allocated(composer->meter, LD_ARRAY_PUSH(named, token));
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
            note_special(composer, token);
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

/* A trie's state is its node, plus one, under the count of the bytes of text read. */

struct marker_trie {
    struct ld_recogniser recogniser;
    struct ld_trie trie;
};

static const struct ld_trie *trie_of(const struct ld_recogniser *recogniser) {
    return &((const struct marker_trie *)recogniser)->trie;
}

static ld_state descend(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    uint32_t node = (uint32_t)state - 1;
    uint32_t child = ld_trie_child(trie_of(recogniser), node, byte);
    return child == LD_TRIE_ROOT ? LD_DEAD : state + (child - node);
}

static ld_state step_trie(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    state = byte == LD_CODE_LEAD ? LD_DEAD : descend(recogniser, state, byte);
    return state == LD_DEAD ? LD_DEAD : state + ((ld_state)1 << 32);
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
    uint32_t node = (uint32_t)state - 1;
    return (struct ld_token_list){ld_trie_ids(trie_of(trie), node),
                                  ld_trie_id_count(trie_of(trie), node)};
}

uint32_t ld_marker_trie_progress(ld_state state) {
    return (uint32_t)(state >> 32);
}

static bool is_whole_marker(struct ld_recogniser *recogniser, ld_state state) {
    return ld_marker_trie_matched(recogniser, state).count > 0;
}

static void next_trie_bytes(struct ld_recogniser *recogniser, ld_state state,
                            struct ld_byte_set *bytes) {
    ld_trie_next_bytes(trie_of(recogniser), (uint32_t)state - 1, bytes->bits);
}

static void free_trie(struct ld_recogniser *recogniser) {
    ld_trie_free(&((struct marker_trie *)recogniser)->trie);
    free(recogniser);
}

struct ld_recogniser *ld_marker_trie_new(struct ld_spelling *markers, size_t count,
                                         struct ld_meter *meter) {
    static const struct ld_recogniser_type type = {
        .step = step_trie,
        .is_match = is_whole_marker,
        .next_bytes = next_trie_bytes,
        .step_special = step_trie_special,
        .free = free_trie,
    };
    struct marker_trie *made = malloc(sizeof *made);
    if (made == NULL || !ld_trie_build(&made->trie, markers, count, meter)) {
        ld_meter_allocated(meter, false);
        free(made);
        return NULL;
    }
    made->recogniser = (struct ld_recogniser){&type, meter, LD_TRIE_ROOT + 1};
    ld_meter_memory(meter, sizeof *made + made->trie.memory);
    return &made->recogniser;
}
