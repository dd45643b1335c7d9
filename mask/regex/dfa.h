/* A DFA that is built whole, with the distance from each state to a match. */
#pragma once

#include "mask/regex/node.h"

/* Stands for a distance that is infinite. */
#define LD_NO_DISTANCE UINT32_MAX
/* State 0 is dead. */
#define LD_DFA_START 1

/* The characters up to `last`, from the one after the span before. */
struct ld_dfa_span {
    uint32_t last;
    uint32_t class;
};

struct ld_distances {
    uint32_t shortest;
    uint32_t padded; /* the shortest by way of a state that some character leads back to */
};

/* It lives in its pool. Characters that no state tells apart are one class. */
struct ld_dfa {
    struct ld_term_hash hash; /* of its tables */
    uint32_t state_count;
    uint32_t class_count;
    const struct ld_dfa_span *spans; /* ascending; each ASCII character is a span by itself */
    uint32_t span_count;
    const ld_ascii *members; /* of each class */
    uint32_t *next;          /* a row of classes for each state */
    struct ld_distances *distances;
    struct ld_distances farthest; /* the greatest of each, among the states that are not dead */
    uint32_t anything;            /* the state that every text matches, or 0 */
};

/* The most transitions that one may have, and states that one of its patterns may. */
#define LD_DFA_MAX_TRANSITIONS (1 << 23)
#define LD_DFA_MAX_PATTERN_STATES 8192

/* The DFA of the texts that all the terms match. NULL if it is too large, or the meter has failed.
 */
const struct ld_dfa *ld_dfa_of_product(struct ld_pool *pool, const ld_term *terms, size_t count,
                                       size_t most_transitions);
