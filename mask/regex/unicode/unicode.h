/* Sets of characters that Unicode defines. */
#pragma once

#include "mask/regex/regex.h"

/* Takes what stands in \p{...}: a general category, script or binary property, by any of its names
 * and with any case, spaces and underscores. False when there is no such property. */
bool ld_unicode_property(struct ld_pool *pool, struct ld_bytes name, ld_term *set);

/* What simple case folding makes of the character. */
uint32_t ld_unicode_fold(uint32_t character);

/* The set, with all that equals one of its members under simple case folding. Characters above
 * `last` are not folded, nor folded to. */
ld_term ld_unicode_ignore_case(struct ld_pool *pool, ld_term set, uint32_t last);
