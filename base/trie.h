/* A fixed trie of byte strings, each with an id. Nodes are numbered level by level, so a node's
 * children are neighbours, their bytes ascend, and its ranges end where the next node's begin. */
#pragma once

#include "base/meter.h"

#define LD_TRIE_ROOT 0

struct ld_trie_node {
    uint32_t first_child;
    uint32_t first_id; /* of the strings that end here */
};

struct ld_trie {
    struct ld_trie_node *nodes; /* with one more at the end, which closes the last ranges */
    uint8_t *bytes;             /* the one that leads to each node */
    uint32_t *ids; /* with one more at the end, so that an empty range can be read from */
    uint32_t node_count;
    size_t memory;
};

struct ld_spelling {
    const uint8_t *data;
    uint32_t size;
    uint32_t id;
};

/* Reorders the spellings and keeps no pointer to them. They hold under 4 GiB together. The meter is
 * charged for work alone. After a failure there is nothing to free. */
bool ld_trie_build(struct ld_trie *trie, struct ld_spelling *spellings, size_t count,
                   struct ld_meter *meter);
void ld_trie_free(struct ld_trie *trie);

/* The first of the siblings from `node` up to `end` whose byte is not less, or else `end`. */
static inline uint32_t ld_trie_seek(const struct ld_trie *trie, uint32_t node, uint32_t end,
                                    uint8_t byte) {
    uint32_t count = end - node;
    for (; count > 1; count -= count / 2) {
        node += trie->bytes[node + count / 2 - 1] < byte ? count / 2 : 0;
    }
    return node + (count == 1 && trie->bytes[node] < byte);
}

/* LD_TRIE_ROOT when there is no such child. */
static inline uint32_t ld_trie_child(const struct ld_trie *trie, uint32_t node, uint8_t byte) {
    uint32_t end = trie->nodes[node + 1].first_child;
    uint32_t child = ld_trie_seek(trie, trie->nodes[node].first_child, end, byte);
    return child < end && trie->bytes[child] == byte ? child : LD_TRIE_ROOT;
}

static inline uint32_t ld_trie_child_count(const struct ld_trie *trie, uint32_t node) {
    return trie->nodes[node + 1].first_child - trie->nodes[node].first_child;
}

/* Of the strings that end at the node, in the order in which they were given. */
static inline const uint32_t *ld_trie_ids(const struct ld_trie *trie, uint32_t node) {
    return trie->ids + trie->nodes[node].first_id;
}

static inline uint32_t ld_trie_id_count(const struct ld_trie *trie, uint32_t node) {
    return trie->nodes[node + 1].first_id - trie->nodes[node].first_id;
}

/* Adds the bytes that lead on from the node to a bitset. */
void ld_trie_next_bytes(const struct ld_trie *trie, uint32_t node, uint32_t *bytes);
