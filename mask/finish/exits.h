/* The tokens that leave a loop, each from the first byte that does. Inside a string, `abc",` and
 * `x",` are both `",` here, so some hundreds of steps judge a whole vocabulary. */
#pragma once

#include "mask/finish/loops.h"

struct ld_exits {
    struct ld_entry entry;
    struct ld_trie trie;
    ld_ids broken; /* the tokens that stay in the loop, but end inside a character */
};

/* Returns a reference to the cache's, which it makes if need be; or NULL once the meter has failed.
 */
struct ld_exits *ld_exits_get(const struct ld_index *index, const struct ld_trie_summary *summary,
                              struct ld_loop loop, struct ld_meter *meter);
