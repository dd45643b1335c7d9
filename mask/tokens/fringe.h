/* Builds a mask a lexeme at a time, for languages whose tokens can cross several lexemes.
 *
 * A fringe is a set of branches of the token trie: the ways in which tokens go on after some start
 * of them has been read. Fringes are valid until the mask is finished. */
#pragma once

#include "mask/tokens/classes.h"

struct ld_fringe {
    struct ld_key key;        /* equal for equal fringes */
    struct ld_byte_set bytes; /* that its branches start with */
    const uint32_t *nodes;    /* ascending by their byte; NULL stands for the root's children */
    uint32_t count;
    uint32_t token_count; /* in all of its branches, but for the first fringe */
};

struct ld_lexeme_reader {
    struct ld_recogniser base; /* of which only step and is_match are used */
    /* Optional. Whether the state accepts every run of up to `most` characters of some class. */
    bool (*find_run)(struct ld_recogniser *lexeme, ld_state state,
                     struct ld_character_class *characters, uint32_t *most);
};

/* Where nothing has been read. */
struct ld_fringe ld_mask_first_fringe(const struct ld_mask_builder *builder);

static inline uint32_t ld_fringe_node(const struct ld_fringe *fringe, uint32_t branch) {
    return fringe->nodes == NULL ? LD_TRIE_ROOT + 1 + branch : fringe->nodes[branch];
}

struct ld_fringe_span {
    uint32_t first;
    uint32_t end;
};

/* The branches that start with the byte. */
struct ld_fringe_span ld_fringe_starting_with(const struct ld_mask_builder *builder,
                                              const struct ld_fringe *fringe, uint8_t byte);

/* Whether every branch of `inner` is one of `outer`. Neither is the first fringe. */
bool ld_fringe_includes(struct ld_mask_builder *builder, const struct ld_fringe *outer,
                        const struct ld_fringe *inner);

/* Adds the tokens in the branches that the recogniser accepts from the state. */
void ld_mask_walk_fringe(struct ld_mask_builder *builder, const struct ld_fringe *fringe,
                         struct ld_recogniser *recogniser, ld_state state);

/* Reads on from the fringe with a lexeme in the state, which the key names for every constraint.
 * Adds the tokens that end inside the lexeme, and returns a fringe that has every way in which the
 * others go on after a match of at least one byte; or NULL if there is none. */
const struct ld_fringe *ld_mask_advance(struct ld_mask_builder *builder,
                                        const struct ld_fringe *fringe, struct ld_key key,
                                        struct ld_lexeme_reader *lexeme, ld_state state);
