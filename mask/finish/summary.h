/* Which bytes lie below each node of a vocabulary's trie, so that a walk can pass over a branch
 * whose bytes all lead a state back to itself. */
#pragma once

#include "mask/guide.h"
#include "mask/tokens/index.h"

/* A set of classes of bytes, a bit for each. Punctuation has a class for each character, and
 * letters and digits share theirs. */
typedef uint64_t ld_byte_classes;

#define LD_CLASS_WIDE (UINT64_C(1) << 62) /* the bytes past ASCII */
#define LD_CLASS_BROKEN                                                                            \
    (UINT64_C(1) << 63) /* no byte's: some token here is not whole characters                      \
                         */

struct ld_trie_summary {
    struct ld_entry entry;
    ld_byte_classes of_byte[256];
    /* The bytes that some token has, in the order in which an ending tries them.
     */
    uint8_t order[256];
    uint32_t order_count;
    bool has_byte[256];
    struct ld_reach reach;
    bool has_every_byte;     /* of UTF-8, as a token by itself */
    ld_byte_classes below[]; /* by node, with its own byte */
};

/* Returns a reference to the cache's summary, which it makes if need be; or NULL, when memory runs
 * out. */
struct ld_trie_summary *ld_trie_summary_get(const struct ld_index *index);
