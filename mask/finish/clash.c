#include "mask/finish/clash.h"

#include "base/bitset.h"

bool ld_ending_completes_phrase(const struct ld_endings *endings, uint32_t phrase,
                                const struct ld_tail *tail) {
    if (phrase == LD_SEARCH_START) {
        return false;
    }
    const struct ld_phrases *phrases = endings->alphabet->phrases;
    struct ld_phrase_reading reading = {.state = phrase};
    for (size_t read = 0; !reading.has_phrase && tail->next != NULL &&
                          ld_search_depth(phrases->search, reading.state) > read;
         tail = tail->next) {
        struct ld_bytes text = ld_text_of_move(endings, tail->move, &(uint8_t){0});
        reading = ld_phrases_read(phrases, reading.state, text);
        read += text.size;
    }
    return reading.has_phrase;
}

ld_byte_classes ld_ending_exposure(const struct ld_endings *endings, const struct ld_tail *tail) {
    if (endings->alphabet->phrases == NULL || tail->next == NULL) {
        return 0;
    }
    uint8_t start[2] = {0};
    size_t size = 0;
    for (; tail->next != NULL && size < sizeof start; tail = tail->next) {
        struct ld_bytes text = ld_text_of_move(endings, tail->move, &(uint8_t){0});
        for (size_t i = 0; i < text.size && size < sizeof start; i++) {
            start[size++] = text.data[i];
        }
    }
    struct ld_byte_set leading = ld_phrases_leading_into(endings->alphabet->phrases, start);
    ld_byte_classes classes = 0;
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        classes |= ld_bitset_has(leading.bits, byte) ? endings->summary->of_byte[byte] : 0;
    }
    return classes;
}
