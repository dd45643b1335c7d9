/* The tokens that leave a loop, each from the first byte that does. Inside a string, `abc",` and
 * `x",` are both `",` here, so some hundreds of steps judge a whole vocabulary. */
#pragma once

#include "mask/finish/summary.h"

/* The classes of bytes that lead a state back to itself. */
struct ld_loop {
    ld_byte_classes classes;
    /* The tokens that it may take to finish a broken character there. It is 0 where each byte past
     * ASCII loops by itself. */
    uint64_t unfinished;
};

struct ld_exits {
    struct ld_entry entry;
    struct ld_trie trie;
    ld_ids broken; /* the tokens that stay in the loop, but end inside a character */
};

/* Returns a reference to the cache's, which it makes if need be; or NULL once the meter has failed.
 */
struct ld_exits *ld_exits_get(const struct ld_index *index, const struct ld_trie_summary *summary,
                              struct ld_loop loop, struct ld_meter *meter);
