/* A language as a deterministic machine over bytes, which may build its states as they are reached.
 * Every kind of constraint is one of these, and knows nothing of sequences or threads.
 *
 * States are values that stay valid for the recogniser's life, so fork and rewind copy a number and
 * masks are cached by it. A recogniser is exact: from every state but LD_DEAD, some bytes lead to
 * a match. */
#pragma once

#include "base/bitset.h"
#include "base/key.h"
#include "base/meter.h"
#include "mask/vocabulary/vocabulary.h"

/* Its meaning is the recogniser's own. The more often equal futures get equal states, the more
 * masks come from the cache. */
typedef uint64_t ld_state;

#define LD_DEAD ((ld_state)0)

struct ld_byte_set {
    uint32_t bits[8];
};

static inline uint32_t ld_byte_set_count(const struct ld_byte_set *bytes) {
    return ld_bitset_count(bytes->bits, 8);
}

static inline void ld_byte_set_unite(struct ld_byte_set *bytes, struct ld_byte_set more) {
    for (size_t word = 0; word < 8; word++) {
        bytes->bits[word] |= more.bits[word];
    }
}

/* The least member from `byte` on, or 256. */
static inline uint32_t ld_byte_set_next(const struct ld_byte_set *bytes, uint32_t byte) {
    uint32_t passed = byte % 32;
    for (uint32_t word = byte / 32; word < 8; word++, passed = 0) {
        uint32_t bits = bytes->bits[word] >> passed << passed;
        if (bits != 0) {
            return word * 32 + (uint32_t)__builtin_ctz(bits);
        }
    }
    return 256;
}

struct ld_guide;
struct ld_recogniser;
struct ld_mask_builder;
struct ld_fringe;

/* A state that takes fewer tokens than another, but all those that go on past a match from it. */
struct ld_near_end {
    ld_state state; /* may be LD_DEAD */
    bool has_key;
    struct ld_key key; /* equal where every token passes through matches at the same bytes */
};

/* Once the meter has failed, these may return anything harmless, but must remember none of it: the
 * recogniser is used again with a fresh meter. */
struct ld_recogniser_type {
    /* None of these is given LD_DEAD. */
    ld_state (*step)(struct ld_recogniser *recogniser, ld_state state, uint8_t byte);
    bool (*is_match)(struct ld_recogniser *recogniser, ld_state state);

    /* Optional. Adds every byte that `step` accepts, and perhaps others. */
    void (*next_bytes)(struct ld_recogniser *recogniser, ld_state state, struct ld_byte_set *bytes);
    /* Optional. Without it, no special token is allowed. */
    ld_state (*step_special)(struct ld_recogniser *recogniser, ld_state state, uint32_t token);
    /* Optional. Narrows `all` to a list that still has every token that `step_special` accepts. */
    struct ld_token_list (*next_specials)(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all);
    /* Optional. Adds exactly the text tokens that stepping through their bytes would accept, faster
     * than a walk of the whole token trie. */
    void (*add_tokens)(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder);
    /* Optional, for a language that names text tokens by their ids: `step_special` is then handed
     * text tokens too, and takes them only as wholes, never by their bytes. This adds the text
     * tokens that it takes, and says whether there are any; `builder` may be NULL. */
    bool (*add_whole_tokens)(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder);
    /* Optional, with `add_whole_tokens`. Whether the state takes the token as a whole and in no
     * other way, although it might take its bytes. */
    bool (*reserves)(struct ld_recogniser *recogniser, ld_state state, uint32_t token);
    /* Optional, for a language that counts tokens. What the state becomes where the bytes of a
     * token end, which is never LD_DEAD. */
    ld_state (*end_token)(struct ld_recogniser *recogniser, ld_state state);
    /* Optional. What ld_mask_advance gives from the first fringe, shared by all constraints. */
    const struct ld_fringe *(*fringe)(struct ld_recogniser *recogniser, ld_state state,
                                      struct ld_mask_builder *builder);
    /* Optional. Spares a composition the walk of tokens that cannot leave the language. */
    struct ld_near_end (*near_end)(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_mask_builder *builder);
    /* Optional. Without it, a way to a match is sought breadth first. */
    const struct ld_guide *guide;

    void (*free)(struct ld_recogniser *recogniser);
};

/* The first member of each kind's own struct. */
struct ld_recogniser {
    const struct ld_recogniser_type *type;
    struct ld_meter *meter; /* its constraint's; charged for all work and memory */
    ld_state start;
};

/* Steps through the text, from any state. */
static inline ld_state ld_recogniser_read(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_bytes text) {
    for (size_t i = 0; i < text.size && state != LD_DEAD && ld_meter_ok(recogniser->meter); i++) {
        state = recogniser->type->step(recogniser, state, text.data[i]);
    }
    return state;
}

static inline ld_state ld_recogniser_end_token(struct ld_recogniser *recogniser, ld_state state) {
    bool counts = state != LD_DEAD && recogniser->type->end_token != NULL;
    return counts ? recogniser->type->end_token(recogniser, state) : state;
}

/* These two call the optional function, or stand in for it. */
struct ld_byte_set ld_recogniser_next_bytes(struct ld_recogniser *recogniser, ld_state state);
struct ld_token_list ld_recogniser_next_specials(struct ld_recogniser *recogniser, ld_state state,
                                                 struct ld_token_list all);

/* Writes the bytes with which every match goes on, up to `capacity`, and returns how many. */
size_t ld_recogniser_forced_text(struct ld_recogniser *recogniser, ld_state state,
                                 struct ld_token_list specials, uint8_t *text, size_t capacity);

/* Takes NULL too. */
void ld_recogniser_free(struct ld_recogniser *recogniser);
