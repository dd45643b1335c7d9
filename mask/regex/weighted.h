/* A weighted length bounds a text's size in some encoding, such as UTF-8 or percent escapes.
 *
 * Each character weighs one, plus the weight of every pattern that matches the text up to and with
 * it. With the weight 2 for ".* ", a space counts as "%20" does, and "a b" weighs 5. A negative
 * weight counts only at its first match, and no character weighs less than nothing. A derivative
 * steps each pattern, and takes the character's weight off the bounds.
 *
 * So each text of another weight has other states. Far from the bounds a plain length stands in,
 * which is counted apart from the states. */
#pragma once

#include "mask/regex/node.h"

#define LD_MOST_WEIGHTS 32
#define LD_GREATEST_WEIGHT 1000

/* The patterns are plain. `max` may be LD_UNBOUNDED. */
ld_term ld_term_weighted(struct ld_pool *pool, struct ld_weighted weighted);

/* What is left after a character, given the patterns' derivatives by it. */
ld_term ld_weighted_after(struct ld_pool *pool, struct ld_weighted weighted,
                          const ld_term *derivatives);

/* The strings without the weighted lengths that their term is an intersection of. */
struct ld_unweighted {
    struct ld_bounded_term sure; /* within the lengths that are sure to fit those */
    uint32_t stretch; /* a text that is lighter than another is at most this many times as long */
};

/* The term stays the same if it has none. */
struct ld_unweighted ld_split_weights(struct ld_pool *pool, struct ld_bounded_term strings);

/* Whether such a term has a match, as far as a known match of its other operands shows. If it
 * has, `witness` is the length of one. */
enum ld_liveness ld_judge_weights(struct ld_pool *pool, ld_term term, uint64_t *witness);
