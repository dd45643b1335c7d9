#include "mask/tokens/nodes.h"

#include "mask/tokens/assembly.h"
#include "mask/tokens/walk.h"

const struct ld_index *ld_mask_index(const struct ld_mask_builder *builder) {
    return builder->index;
}

struct ld_meter *ld_mask_meter(const struct ld_mask_builder *builder) {
    return builder->meter;
}

void ld_mask_add_node(struct ld_mask_builder *builder, const struct ld_trie *trie, uint32_t node) {
    ld_meter_allocated(builder->meter,
                       LD_ARRAY_APPEND(&builder->recipe.added, ld_trie_ids(trie, node),
                                       ld_trie_id_count(trie, node)));
}

void ld_mask_walk_from(struct ld_mask_builder *builder, const struct ld_trie *trie, uint32_t node,
                       struct ld_recogniser *recogniser, ld_state state) {
    if (state != LD_DEAD) {
        ld_mask_add_node(builder, trie, node);
        struct ld_walk walk = {trie, recogniser, builder->meter, .reached = &builder->recipe.added};
        ld_walk_below(&walk, node, state);
    }
}

void ld_mask_list_subtree(struct ld_mask_builder *builder, const struct ld_trie *trie,
                          uint32_t node, ld_ids *tokens) {
    ld_walk_subtree(&(struct ld_walk){trie, .meter = builder->meter}, node, tokens);
}

struct ld_mask_mark ld_mask_mark(const struct ld_mask_builder *builder) {
    return (struct ld_mask_mark){builder->recipe.sets.count, builder->recipe.added.count};
}

/* Replaces the end of the recipe with the set that it makes. */
void ld_mask_take_back(struct ld_mask_builder *builder, struct ld_mask_mark mark,
                       const ld_ids *tokens) {
    struct ld_set_recipe *whole = &builder->recipe;
    if (tokens->count == 0 ||
        !ld_meter_allocated(builder->meter, LD_ARRAY_RESERVE(&whole->sets, 1)) ||
        !ld_meter_ok(builder->meter)) {
        return;
    }
    struct ld_set_recipe part = {
        .sets = {whole->sets.items + mark.sets, .count = whole->sets.count - mark.sets},
        .added = {whole->added.items + mark.tokens, .count = whole->added.count - mark.tokens},
        .removed = *tokens,
    };
    struct ld_key key = ld_set_recipe_key(builder->index, &part);
    struct ld_token_set *set = ld_cache_find(builder->index->entry.cache, key);
    if (set == NULL) {
        set = ld_token_set_from_recipe(builder->index, key, &part);
    }
    while (whole->sets.count > mark.sets) {
        ld_entry_release(&whole->sets.items[--whole->sets.count]->entry);
    }
    whole->added.count = mark.tokens;
    ld_mask_add_set(builder, set);
}
