/* Steps a recogniser down a trie of tokens, into the branches that it accepts. */
#pragma once

#include "mask/recogniser.h"
#include "mask/tokens/index.h"

struct ld_walk {
    const struct ld_trie *trie;
    struct ld_recogniser *recogniser;
    struct ld_meter *meter;
    /* Either this gets the tokens of each node that is reached, */
    ld_ids *reached;
    /* or this is told of each node that is reached with a match. */
    void (*on_match)(const struct ld_walk *walk, uint32_t node);
    void *context;
};

/* Walks what lies below the node, where the recogniser is in the state. */
void ld_walk_below(const struct ld_walk *walk, uint32_t node, ld_state state);

/* The same from the root, for the tokens whose first byte is one of `first`. */
void ld_walk_starting_with(const struct ld_walk *walk, struct ld_byte_set first, ld_state state);

/* Gives `reached` the tokens below the node that the recogniser rejects, instead. */
void ld_walk_rejected(const struct ld_walk *walk, uint32_t node, ld_state state);

/* Appends the tokens of the node and of all below it. */
void ld_walk_subtree(const struct ld_walk *walk, uint32_t node, ld_ids *tokens);
