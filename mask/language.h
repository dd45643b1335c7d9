/* Makes the recogniser of each kind of language. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"
#include "mask/tokens/index.h"

/* Whether mask/compose puts it together from other languages. */
static inline bool ld_language_is_composed(enum ld_language_kind kind) {
    return kind == LD_LANGUAGE_TAGS || kind == LD_LANGUAGE_STRUCTURAL_TAG ||
           kind == LD_LANGUAGE_COMPOSITION;
}

/* Takes any other kind. The index is NULL when there is no vocabulary. Returns NULL with the
 * cause in the meter's error. */
struct ld_recogniser *ld_language_compile(const struct ld_language *language,
                                          const struct ld_index *index, struct ld_meter *meter);

/* Every byte that a match can end with, and perhaps others. */
struct ld_byte_set ld_language_last_bytes(const struct ld_language *language,
                                          struct ld_recogniser *recogniser);

/* Fails, naming the first byte that is not UTF-8. */
bool ld_language_check_utf8(struct ld_bytes text, struct ld_error *error);
