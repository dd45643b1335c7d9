/* The tokens that an ending may use, which are those that its sequence could draw, and the bytes
 * that they have. */
#pragma once

#include "mask/tokens/set.h"

struct ld_alphabet {
    struct ld_entry entry;
    uint8_t order[256]; /* the bytes that some token has, as an ending tries them */
    uint32_t order_count;
    bool has_byte[256];
    bool has_every_byte; /* of UTF-8, as a token by itself */
    uint32_t tokens[];   /* a bitset */
};

/* `tokens` is a bitset, or NULL for all. Returns a reference to the cache's alphabet, which it
 * makes if need be; or NULL, when memory runs out. */
struct ld_alphabet *ld_alphabet_get(const struct ld_index *index, const uint32_t *tokens);

#define LD_NO_TOKEN UINT32_MAX

/* The first of those that a node of the text's trie spells, or LD_NO_TOKEN. */
uint32_t ld_alphabet_token_at(const struct ld_alphabet *alphabet, const struct ld_trie *trie,
                              uint32_t node);

bool ld_alphabet_has_any(const struct ld_alphabet *alphabet, const struct ld_token_set *set);
