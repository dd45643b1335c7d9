/* Unicode's Normalization Form C (UAX #15). These take no Hangul jamo, and no character that NFC
 * always replaces. */
#pragma once

#include "base/bytes.h"

/* It is 0 for a letter, and for a mark that never changes places with another. */
uint32_t ld_unicode_combining_class(uint32_t character);

/* The mark itself, and those that it may part from their letter. */
#define LD_MOST_NORMALIZED_GROWTH 4

/* Adds a character to normalized text, normalizes that, and returns its count. */
size_t ld_unicode_append(uint32_t *characters, size_t count, uint32_t character);

#define LD_LONGEST_NORMALIZED 64

/* Whether NFC leaves the text as it is. It has at most LD_LONGEST_NORMALIZED characters. */
bool ld_unicode_is_normalized(const uint32_t *characters, size_t count);
