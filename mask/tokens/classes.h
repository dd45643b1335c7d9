/* The tokens that are spelt with one class of characters. */
#pragma once

#include "mask/tokens/builder.h"
#include "mask/tokens/set.h"

enum ld_non_ascii {
    LD_ASCII_ONLY,
    /* As strict UTF-8. Spaces are left out so that the . and \S of a pattern are classes too. */
    LD_NON_ASCII_BUT_SPACES,
    LD_NON_ASCII_BYTES, /* any, even those that are not UTF-8 */
};

struct ld_character_class {
    uint32_t ascii[4];  /* a bitset */
    uint32_t non_ascii; /* an ld_non_ascii */
};

/* The tokens made of up to `most` characters of the class; UINT32_MAX is no bound. A partial
 * character at a token's end counts as one. The set is valid until the mask is finished, and NULL
 * when the meter has failed. */
struct ld_token_set *ld_mask_class_tokens(struct ld_mask_builder *builder,
                                          struct ld_character_class characters, uint32_t most);

/* How many tokens contain the commonest of the characters that only the wider class has. */
uint32_t ld_mask_count_commonest(const struct ld_mask_builder *builder,
                                 struct ld_character_class wide, struct ld_character_class narrow);

/* The trie of the class's tokens that a set of some of them lacks; or NULL, if they are too many to
 * walk or the set is NULL. */
const struct ld_trie *ld_mask_others(struct ld_mask_builder *builder,
                                     struct ld_character_class characters,
                                     const struct ld_token_set *set);
