/* The mask builder, for a recogniser that sorts tokens into tries of its own and knows its way
 * around their nodes. */
#pragma once

#include "mask/tokens/builder.h"
#include "mask/tokens/index.h"

typedef LD_ARRAY(struct ld_spelling) ld_spellings;

typedef void ld_trie_lister(struct ld_mask_builder *builder, const void *context,
                            ld_spellings *list);

const struct ld_index *ld_mask_index(const struct ld_mask_builder *builder);
struct ld_meter *ld_mask_meter(const struct ld_mask_builder *builder);

/* The trie of what `lister` lists. It is called only if no constraint has done so lately for the
 * key. */
const struct ld_trie *ld_mask_shared_trie(struct ld_mask_builder *builder, struct ld_key key,
                                          ld_trie_lister *lister, const void *context);

/* Adds the tokens that end at the node, and those below it whose further bytes the recogniser
 * accepts. With LD_DEAD it adds none. */
void ld_mask_walk_from(struct ld_mask_builder *builder, const struct ld_trie *trie, uint32_t node,
                       struct ld_recogniser *recogniser, ld_state state);

/* Adds the tokens that end at the node. */
void ld_mask_add_node(struct ld_mask_builder *builder, const struct ld_trie *trie, uint32_t node);

/* Appends the tokens of the node and of all below it. */
void ld_mask_list_subtree(struct ld_mask_builder *builder, const struct ld_trie *trie,
                          uint32_t node, ld_ids *tokens);

/* How much has been added so far. */
struct ld_mask_mark {
    size_t sets;
    size_t tokens;
};

struct ld_mask_mark ld_mask_mark(const struct ld_mask_builder *builder);

/* Takes tokens out of what has been added since the mark, and out of nothing else. */
void ld_mask_take_back(struct ld_mask_builder *builder, struct ld_mask_mark mark,
                       const ld_ids *tokens);
