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
