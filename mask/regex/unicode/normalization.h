/* Unicode's Normalization Form C (UAX #15). */
#pragma once

#include "base/bytes.h"

/* Whether NFC leaves the text as it is. It takes no Hangul jamo, and no character that NFC always
 * replaces. */
bool ld_unicode_is_normalized(const uint32_t *characters, size_t count);
