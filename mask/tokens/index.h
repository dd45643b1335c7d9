/* A vocabulary, arranged for making masks. It copies what it needs, so that constraints in the
 * cache do not keep alive a vocabulary that its owner wants to drop. */
#pragma once

#include "base/array.h"
#include "base/cache.h"
#include "base/trie.h"
#include "mask/vocabulary/vocabulary.h"

/* Of all of a vocabulary's pieces. */
#define LD_MAX_INDEXED_SIZE (64u << 20)

enum ld_token_role {
    LD_ROLE_NONE, /* padding, or text with an empty piece: no constraint allows it */
    LD_ROLE_TEXT,
    LD_ROLE_SPECIAL,
    LD_ROLE_END,
};

typedef LD_ARRAY(uint32_t) ld_ids;

/* What a token can contain: each ASCII character by its own number, and then these. */
enum {
    LD_CONTAINS_WIDE = 128, /* another character but a space, or at its end the start of one */
    LD_CONTAINS_ODD,        /* a space past ASCII, or bytes that start no character */
    LD_CONTENT_COUNT,
};

/* One of the ids in the trie of text tokens. */
struct ld_token_place {
    uint8_t node;   /* the low byte of the number of the node where it ends */
    uint8_t length; /* in characters; UINT8_MAX stands for that many or more */
};

struct ld_index {
    struct ld_entry entry;
    uint32_t size;
    uint32_t longest_piece; /* of a text token */
    bool drops_first_space;
    uint8_t *roles;
    uint32_t *offsets; /* of each piece in `pieces`, and then of their end */
    uint8_t *pieces;
    uint32_t *text_tokens; /* a bitset */
    struct ld_trie text;
    struct ld_trie names; /* the pieces of special and end tokens */
    ld_ids specials;
    /* Bitset i holds the text tokens whose count of characters has bit i set. */
    uint32_t *length_planes;
    uint32_t plane_count;
    /* Bitset i holds the text tokens that contain i. */
    uint32_t *content_planes;
    uint32_t content_counts[LD_CONTENT_COUNT];
    /* For sweeps of `text`: the low byte of each node's parent, and the place of each id. */
    uint8_t *parents;
    struct ld_token_place *places;
};

/* Returns a reference to the cache's index of the vocabulary, which it builds if need be. */
struct ld_index *ld_index_get(struct ld_cache *cache, const struct ld_vocabulary *vocabulary,
                              const atomic_bool *cancelled, struct ld_error *error);

static inline struct ld_bytes ld_index_piece(const struct ld_index *index, uint32_t token) {
    uint32_t offset = index->offsets[token];
    return (struct ld_bytes){index->pieces + offset, index->offsets[token + 1] - offset};
}

static inline struct ld_spelling ld_index_spelling(const struct ld_index *index, uint32_t token) {
    struct ld_bytes piece = ld_index_piece(index, token);
    return (struct ld_spelling){piece.data, (uint32_t)piece.size, token};
}

static inline struct ld_token_list ld_index_specials(const struct ld_index *index) {
    return (struct ld_token_list){index->specials.items, index->specials.count};
}

/* Takes out of a bitset of text tokens those of more than `most` characters. */
void ld_index_keep_short(const struct ld_index *index, uint32_t most, uint32_t *tokens);
