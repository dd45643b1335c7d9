/* A set of tokens that never changes, in the cache: a list when it is small and else a bitset. */
#pragma once

#include "mask/tokens/index.h"

struct ld_token_set {
    struct ld_entry entry;
    uint32_t count;
    uint32_t word_count;
    bool is_list;
    uint32_t words[]; /* ascending ids, or bits */
};

/* The union of `sets` and `added`, less `removed`. The lists may repeat an id. */
struct ld_set_recipe {
    LD_ARRAY(struct ld_token_set *) sets;
    ld_ids added;
    ld_ids removed;
};

bool ld_token_set_has(const struct ld_token_set *set, uint32_t token);

/* These change a bitset over the set's vocabulary. They take NULL for the empty set. */
void ld_token_set_add_to(const struct ld_token_set *set, uint32_t *bits);
void ld_token_set_remove_from(const struct ld_token_set *set, uint32_t *bits);

/* Appends its tokens, ascending. Returns false when memory runs out. */
bool ld_token_set_list(const struct ld_token_set *set, ld_ids *tokens);

/* Equal recipes have equal keys. */
struct ld_key ld_set_recipe_key(const struct ld_index *index, const struct ld_set_recipe *recipe);

/* These put a set in the index's cache and return a reference, or NULL when memory runs out. */
struct ld_token_set *ld_token_set_from_recipe(const struct ld_index *index, struct ld_key key,
                                              const struct ld_set_recipe *recipe);
/* A copy of `bits`, without the tokens of more than `most` characters. */
struct ld_token_set *ld_token_set_from_bits(const struct ld_index *index, struct ld_key key,
                                            const uint32_t *bits, uint32_t most);
/* Those tokens of `set` that are in `other`, or those that are not. `other` may be NULL. */
struct ld_token_set *ld_token_set_select(const struct ld_index *index, struct ld_token_set *set,
                                         const struct ld_token_set *other, bool are_in);
struct ld_token_set *ld_token_set_of_text(const struct ld_index *index);
