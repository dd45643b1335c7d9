#include "mask/finish/phrases.h"

#include "base/bitset.h"

struct ld_phrases *ld_phrases_new(const struct ld_bytes *texts, size_t count) {
    struct ld_phrases *phrases = calloc(1, sizeof *phrases);
    if (phrases == NULL || (phrases->search = ld_search_new(texts, count)) == NULL) {
        free(phrases);
        return NULL;
    }
    for (const struct ld_bytes *text = texts; text < texts + count; text++) {
        for (size_t i = 1; i < text->size; i++) {
            ld_bitset_add(phrases->before[text->data[i]].bits, text->data[i - 1]);
        }
        for (size_t i = 2; i < text->size; i++) {
            ld_bitset_add(phrases->after[text->data[i - 1]].bits, text->data[i]);
        }
        memset(&phrases->after[text->data[text->size - 1]], 0xFF, sizeof *phrases->after);
        phrases->longest = text->size > phrases->longest ? text->size : phrases->longest;
    }
    return phrases;
}

void ld_phrases_free(struct ld_phrases *phrases) {
    if (phrases != NULL) {
        ld_search_free(phrases->search);
        free(phrases);
    }
}

size_t ld_phrases_memory(const struct ld_phrases *phrases) {
    return phrases == NULL ? 0 : sizeof *phrases + ld_search_memory(phrases->search);
}

struct ld_phrase_reading ld_phrases_read(const struct ld_phrases *phrases, uint32_t state,
                                         struct ld_bytes text) {
    struct ld_phrase_reading reading = {.state = state};
    for (size_t i = 0; phrases != NULL && i < text.size; i++) {
        reading.state = ld_search_step(phrases->search, reading.state, text.data[i]);
        reading.has_phrase |= ld_search_found(phrases->search, reading.state).size > 0;
    }
    return reading;
}

static struct ld_bytes text_at(const struct ld_index *index, const struct ld_state_history *history,
                               size_t position) {
    return ld_text_of_token(index,
                            ld_state_history_back(history, history->length - position - 1).token);
}

uint32_t ld_phrases_state_at(const struct ld_phrases *phrases, const struct ld_index *index,
                             uint32_t first_state, const struct ld_state_history *history,
                             size_t length) {
    if (phrases == NULL) {
        return LD_SEARCH_START;
    }
    size_t position = length;
    for (size_t size = 0; position > 0 && size < phrases->longest;) {
        size += text_at(index, history, --position).size;
    }
    uint32_t state = position == 0 ? first_state : LD_SEARCH_START;
    for (; position < length; position++) {
        state = ld_phrases_read(phrases, state, text_at(index, history, position)).state;
    }
    return state;
}

struct ld_byte_set ld_phrases_leading_into(const struct ld_phrases *phrases,
                                           const uint8_t start[static 2]) {
    return ld_bitset_has(phrases->after[start[0]].bits, start[1]) ? phrases->before[start[0]]
                                                                  : (struct ld_byte_set){0};
}
