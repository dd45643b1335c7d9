/* The search for characters that make captured text valid (capture.h).
 *
 * It is IDA*, over the text itself, and makes no term for any text that it tries. Under
 * ^[a-z0-9-]{1,13}\.de$  the label  xn--bcher-k  has room for two more characters, and the first
 * that are valid are found at once.
 *
 * Whether a pattern has a valid text is as hard as a knapsack, so the search gives up after
 * LD_MOST_COMPLETIONS texts, or past LD_COMPLETION_SLACK. Each step along a completion leaves less
 * to search, so one that was found is found again, and no output comes to a dead end. */
#pragma once

#include "mask/regex/capture.h"

enum {
    LD_MOST_COMPLETIONS = 2048,
    LD_MOST_COMPLETED = 4, /* captures in one term; any others are taken to fail */
};

struct ld_known_length {
    struct ld_bounded_term strings;
    bool exists;
};

/* A term, and some characters after it that its captures have yet to read. */
struct ld_completion {
    struct ld_pool *pool;
    ld_term term;
    const struct ld_term_node *captures[LD_MOST_COMPLETED]; /* those that have an outline */
    uint32_t capture_count;
    bool seeks_valid;
    bool seeks_invalid; /* under a complement */
    ld_term character;  /* of their texts */
    ld_term boundary;   /* all that starts with no such character */
    /* For each set of the captures: the term, if they take the text and the others do not. Each is
     * plus one, and 0 until it is needed. */
    ld_term outcomes[1 << LD_MOST_COMPLETED];
    uint8_t added[LD_LONGEST_CAPTURE];
    struct ld_known_length lengths[64]; /* a cache, since all tries ask the same few questions */
    uint32_t tries_left;
    uint64_t witness;
};

/* Returns the wide term, for the caller to step beside the characters that it adds. */
ld_term ld_completion_start(struct ld_completion *completion, struct ld_pool *pool, ld_term term);

/* Whether a match starts with the first `count` added characters, at least one of which the
 * captures read. `wide` is what those have left of the wide term and of the lengths. */
bool ld_completion_exists(struct ld_completion *completion, uint32_t count,
                          struct ld_bounded_term wide);

/* The same for a term alone. If there is one, `witness` is the length of the match. */
bool ld_find_completion(struct ld_pool *pool, ld_term term, uint64_t *witness);
