/* What an ending may use: the tokens that its sequence could draw, and the bytes that they have, in
 * any order that spells no banned phrase. */
#pragma once

#include "mask/finish/phrases.h"
#include "mask/matcher.h"
#include "mask/tokens/set.h"

struct ld_alphabet {
    struct ld_entry entry;
    uint8_t order[256]; /* the bytes that some token has, as an ending tries them */
    uint32_t order_count;
    bool has_byte[256];
    bool is_token[256]; /* by itself */
    bool has_bans;
    /* A byte whose own token is banned can still come in a longer one. These are the short ones. */
    bool is_banned_alone[256];
    ld_ids stand_ins;
    bool spells_any_text; /* no phrase is banned, and each byte of UTF-8 is a token by itself */
    struct ld_phrases *phrases; /* NULL for none */
    uint32_t tokens[];          /* a bitset */
};

/* Returns a reference to the cache's alphabet, which it makes if need be; or NULL, when memory runs
 * out. */
struct ld_alphabet *ld_alphabet_get(const struct ld_index *index, struct ld_bans bans);

#define LD_NO_TOKEN UINT32_MAX

/* The first of those that a node of the text's trie spells, or LD_NO_TOKEN. */
uint32_t ld_alphabet_token_at(const struct ld_alphabet *alphabet, const struct ld_trie *trie,
                              uint32_t node);

/* Whether the set has one of its tokens that completes no phrase from that state. */
bool ld_alphabet_has_any(const struct ld_alphabet *alphabet, const struct ld_index *index,
                         const struct ld_token_set *set, uint32_t phrase);
