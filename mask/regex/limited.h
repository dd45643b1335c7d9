/* Whether a term with an octet limit can go on (octet_limit.h). It is read here without a term
 * being made for each text, since a mask asks about thousands of them. */
#pragma once

#include "mask/regex/octet_limit.h"

/* The strings, after some characters. */
struct ld_limited {
    struct ld_bounded_term narrow;
    struct ld_bounded_term wide;
    struct ld_octet_limits limits;
};

void ld_limited_start(struct ld_pool *pool, struct ld_bounded_term strings,
                      struct ld_limited *reading);

/* Reads a character that is no separator, and says whether a match can go on so. A separator gives
 * the narrow term new room, which only a step of the term itself shows. */
bool ld_limited_step(struct ld_pool *pool, struct ld_limited *reading, uint32_t character);

/* These are ld_term_has_length and ld_term_next_character. `witness` is the length of a match. */
bool ld_limited_has_match(struct ld_pool *pool, struct ld_bounded_term strings, uint64_t *witness);
uint32_t ld_limited_next_character(struct ld_pool *pool, struct ld_bounded_term strings,
                                   struct ld_range range);
