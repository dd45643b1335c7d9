#include "sampling/cpu/members.h"

#include <string.h>

/* Bits are read 64 at a time, and passed over a cache line at a time where that is empty. */
enum {
    LINE = 8,
    LINE_TOKENS = 64 * LINE
};

static uint64_t word_at(const uint32_t *line, size_t i) {
    uint64_t word;
    memcpy(&word, line + 2 * i, sizeof word);
    return word;
}

static inline uint32_t *list_line(const uint32_t *line, uint32_t first, uint32_t *tokens) {
    uint64_t any = 0;
    for (uint32_t i = 0; i < LINE; i++) {
        any |= word_at(line, i);
    }
    if (any == 0) {
        return tokens;
    }
    /* The words in use are found first, since a branch on each would often be mispredicted. */
    uint32_t used = 0;
    for (uint32_t i = 0; i < LINE; i++) {
        used |= (uint32_t)(word_at(line, i) != 0) << i;
    }
    for (; used != 0; used &= used - 1) {
        uint32_t i = (uint32_t)__builtin_ctz(used);
        for (uint64_t word = word_at(line, i); word != 0; word &= word - 1) {
            *tokens++ = first + 64 * i + (uint32_t)__builtin_ctzll(word);
        }
    }
    return tokens;
}

uint32_t ld_list_members(const uint32_t *bits, uint32_t width, uint32_t *tokens) {
    uint32_t *end = tokens;
    uint32_t first = 0;
    for (; first + LINE_TOKENS <= width; first += LINE_TOKENS) {
        end = list_line(bits + first / 32, first, end);
    }
    uint32_t last[2 * LINE] = {0};
    memcpy(last, bits + first / 32, (width - first + 31) / 32 * sizeof *bits);
    return (uint32_t)(list_line(last, first, end) - tokens);
}
