/* Which bytes lie below each node of a vocabulary's trie, so that a walk can pass over a branch
 * whose bytes all lead a state back to itself. */
#pragma once

#include "mask/guide.h"
#include "mask/tokens/index.h"

/* A set of classes of bytes, a bit for each. Punctuation has a class for each character, and
 * letters and digits share theirs. */
typedef uint64_t ld_byte_classes;

/* The bytes past ASCII. */
#define LD_CLASS_WIDE (UINT64_C(1) << 61)
/* These are no byte's. Some token here has a space past ASCII, or is not whole characters. */
#define LD_CLASS_WIDE_SPACE (UINT64_C(1) << 62)
#define LD_CLASS_BROKEN (UINT64_C(1) << 63)

struct ld_trie_summary {
    struct ld_entry entry;
    ld_byte_classes of_byte[256];
    struct ld_reach reach;
    ld_ids reopening;        /* the tokens of reopening.h */
    ld_byte_classes below[]; /* by node, with its own byte */
};

/* Returns a reference to the cache's summary, which it makes if need be; or NULL, when memory runs
 * out. */
struct ld_trie_summary *ld_trie_summary_get(const struct ld_index *index);
