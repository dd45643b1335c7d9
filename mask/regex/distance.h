/* How far a term is from a match, for the guides of the recognisers that read terms. Each call also
 * takes a state inside a character. */
#pragma once

#include "mask/guide.h"
#include "mask/regex/regex.h"

/* The characters of the shortest match that has at least `min`, with the bytes that an unfinished
 * character lacks; or LD_FAR. */
uint32_t ld_term_distance(struct ld_pool *pool, ld_term term, uint32_t min);

/* How that match starts, with the first of LD_PREFERRED_CHARACTERS that will do, or else the least
 * character, where controls come last; or LD_NO_CHARACTER if it is empty. It takes no state inside
 * a character. */
uint32_t ld_term_first_character(struct ld_pool *pool, ld_term term, uint32_t min,
                                 struct ld_memo *memo);

/* No less than the distance, for the term and for all that is left of it after any text; or LD_FAR.
 * It takes no state inside a character. */
uint32_t ld_term_farthest(struct ld_pool *pool, ld_term term, uint32_t min, struct ld_memo *memo);

/* No match has more characters. It may be LD_FAR. */
uint32_t ld_term_longest(const struct ld_pool *pool, ld_term term);

/* The matches that no other is shorter than. Inside a character, it is the term itself. */
ld_term ld_term_nearest_matches(struct ld_pool *pool, ld_term term);

/* Drops the maximum of a repeat at the term's start, where the limits allow. */
ld_term ld_term_abstract(struct ld_pool *pool, ld_term term, struct ld_abstraction_limits limits);

/* Whether all characters past ASCII lead to one term, spaces aside. */
bool ld_term_is_blind_past_ascii(struct ld_pool *pool, ld_term term);
