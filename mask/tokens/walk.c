#include "mask/tokens/walk.h"

#include "mask/support/bitset.h"

/* With more children than this, asking which bytes may come is quicker than trying each. */
enum {
    MOST_CHILDREN_TRIED = 4
};

static void walk_children(const struct ld_walk *walk, uint32_t node, uint32_t depth,
                          ld_state state);

static inline void enter(const struct ld_walk *walk, uint32_t node, uint32_t depth,
                         ld_state parent) {
    struct ld_recogniser *recogniser = walk->recogniser;
    ld_state state = recogniser->type->step(recogniser, parent, walk->trie->bytes[node]);
    if (state == LD_DEAD) {
        return;
    }
    const struct ld_trie_node *here = &walk->trie->nodes[node];
    if (walk->reached != NULL) {
        for (uint32_t i = here[0].first_id; i < here[1].first_id; i++) {
            ld_meter_allocated(walk->meter, LD_ARRAY_PUSH(walk->reached, walk->trie->ids[i]));
        }
    }
    if (walk->on_match != NULL && recogniser->type->is_match(recogniser, state)) {
        walk->on_match(walk, node, depth, state);
    }
    if (here[0].first_child != here[1].first_child) {
        walk_children(walk, node, depth, state);
    }
}

/* The least member from `byte` on, or 256. */
static uint32_t next_member(const struct ld_byte_set *bytes, uint32_t byte) {
    uint32_t word = byte / 32;
    uint32_t bits = bytes->bits[word] & (UINT32_MAX << byte % 32);
    while (bits == 0) {
        if (++word == LD_COUNT_OF(bytes->bits)) {
            return 256;
        }
        bits = bytes->bits[word];
    }
    return word * 32 + (uint32_t)__builtin_ctz(bits);
}

/* Leaps over the children that are not among `bytes`, so a narrow state costs little at a wide
 * node. */
static void enter_each(const struct ld_walk *walk, uint32_t node, uint32_t depth, ld_state state,
                       const struct ld_byte_set *bytes) {
    const struct ld_trie *trie = walk->trie;
    uint32_t child = trie->nodes[node].first_child;
    uint32_t end = trie->nodes[node + 1].first_child;
    while (child < end && ld_meter_work(walk->meter, 1)) {
        if (ld_bitset_has(bytes->bits, trie->bytes[child])) {
            enter(walk, child++, depth + 1, state);
        } else {
            uint32_t wanted = next_member(bytes, trie->bytes[child]);
            child = wanted > UINT8_MAX ? end : ld_trie_seek(trie, child + 1, end, (uint8_t)wanted);
        }
    }
}

static void walk_children(const struct ld_walk *walk, uint32_t node, uint32_t depth,
                          ld_state state) {
    struct ld_recogniser *recogniser = walk->recogniser;
    uint32_t first = walk->trie->nodes[node].first_child;
    uint32_t count = ld_trie_child_count(walk->trie, node);
    if (count > MOST_CHILDREN_TRIED && recogniser->type->next_bytes != NULL) {
        struct ld_byte_set bytes = {0};
        recogniser->type->next_bytes(recogniser, state, &bytes);
        enter_each(walk, node, depth, state, &bytes);
        return;
    }
    for (uint32_t i = 0; i < count && ld_meter_work(walk->meter, 1); i++) {
        enter(walk, first + i, depth + 1, state);
    }
}

void ld_walk_below(const struct ld_walk *walk, uint32_t node, ld_state state) {
    if (state != LD_DEAD && ld_meter_ok(walk->meter)) {
        walk_children(walk, node, 0, state);
    }
}

void ld_walk_starting_with(const struct ld_walk *walk, struct ld_byte_set first, ld_state state) {
    struct ld_byte_set next = ld_recogniser_next_bytes(walk->recogniser, state);
    for (size_t i = 0; i < LD_COUNT_OF(first.bits); i++) {
        first.bits[i] &= next.bits[i];
    }
    enter_each(walk, LD_TRIE_ROOT, 0, state, &first);
}

/* On each level, the nodes below one node are neighbours, and so are their tokens. */
void ld_walk_subtree(const struct ld_walk *walk, uint32_t node, ld_ids *tokens) {
    const struct ld_trie_node *nodes = walk->trie->nodes;
    for (uint32_t end = node + 1; node < end && ld_meter_ok(walk->meter);) {
        uint32_t count = nodes[end].first_id - nodes[node].first_id;
        ld_meter_work(walk->meter, 1 + count / 8);
        ld_meter_allocated(walk->meter,
                           LD_ARRAY_APPEND(tokens, ld_trie_ids(walk->trie, node), count));
        node = nodes[node].first_child;
        end = nodes[end].first_child;
    }
}
