/* Runs a term's DFA over the whole token trie. */
#pragma once

#include "mask/regex/regex.h"
#include "mask/tokens/index.h"

/* What is left of the strings after that many characters, at most their maximum. */
static inline struct ld_bounded_term ld_bounds_after(struct ld_bounded_term strings, ld_term state,
                                                     uint32_t length) {
    return (struct ld_bounded_term){state, strings.min > length ? strings.min - length : 0,
                                    strings.max == LD_UNBOUNDED ? LD_UNBOUNDED
                                                                : strings.max - length};
}

/* Whether a token of that many characters, which has led to the state, can still be completed. */
static inline bool ld_bounds_allow(struct ld_pool *pool, struct ld_bounded_term strings,
                                   ld_term state, uint32_t length) {
    struct ld_bounded_term rest = ld_bounds_after(strings, state, length);
    return length <= strings.max && ld_term_has_length(pool, state, rest.min, rest.max);
}

/* Whether one token's bytes can start one of the strings. */
bool ld_strings_take(struct ld_pool *pool, struct ld_bounded_term strings, struct ld_bytes piece);

/* Adds to a bitset the text tokens that can start one of the strings. Is true if the bounds refused
 * one that the term allows. */
bool ld_sweep(struct ld_pool *pool, struct ld_bounded_term strings, const struct ld_index *index,
              uint32_t *tokens);
