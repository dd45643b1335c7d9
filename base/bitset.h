/* Sets of small integers: member i is bit i % 32 of word i / 32, as in XGrammar's token masks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t ld_bitset_words(size_t size) {
    return (size + 31) / 32;
}

static inline bool ld_bitset_has(const uint32_t *bits, uint32_t member) {
    return (bits[member / 32] >> (member % 32)) & 1;
}

static inline void ld_bitset_add(uint32_t *bits, uint32_t member) {
    bits[member / 32] |= UINT32_C(1) << (member % 32);
}

static inline void ld_bitset_remove(uint32_t *bits, uint32_t member) {
    bits[member / 32] &= ~(UINT32_C(1) << (member % 32));
}

/* Written so that it vectorises on every instruction set, which the builtin does not. */
static inline uint32_t ld_count_bits(uint32_t bits) {
    bits -= (bits >> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F;
    bits += bits >> 8;
    return (bits + (bits >> 16)) & 0x3F;
}

static inline uint32_t ld_bitset_count(const uint32_t *bits, size_t words) {
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++) {
        count += ld_count_bits(bits[word]);
    }
    return count;
}
