#include "mask/tokens/extents.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"

struct extents {
    struct ld_entry entry;
    uint8_t of_node[];
};

/* Each level of nodes ends where the children of its first node begin. */
static uint32_t count_nodes(const struct ld_trie *trie) {
    uint32_t count = 1;
    while (trie->nodes[count].first_child > count) {
        count = trie->nodes[count].first_child;
    }
    return count;
}

/* It recurses once for each byte of a token. */
static uint8_t measure(const struct ld_trie *trie, const struct ld_token_set *runs, uint32_t node,
                       uint32_t depth, uint8_t *of_node) {
    uint8_t extent = depth < LD_NO_EXTENT ? (uint8_t)depth : LD_NO_EXTENT;
    /* The tokens at one node are spelt alike. */
    if (ld_trie_id_count(trie, node) > 0 &&
        (runs->is_list || !ld_bitset_has(runs->words, ld_trie_ids(trie, node)[0]))) {
        extent = LD_NO_EXTENT;
    }
    for (uint32_t i = 0; i < ld_trie_child_count(trie, node); i++) {
        uint8_t below = measure(trie, runs, trie->nodes[node].first_child + i, depth + 1, of_node);
        extent = below > extent ? below : extent;
    }
    of_node[node] = extent;
    return extent;
}

static struct extents *make_extents(struct ld_mask_builder *builder, struct ld_key key,
                                    struct ld_character_class characters) {
    const struct ld_trie *trie = ld_mask_all(builder);
    uint32_t count = count_nodes(trie);
    struct ld_token_set *runs = ld_meter_work(builder->meter, count)
                                    ? ld_mask_run_tokens(builder, characters, UINT32_MAX)
                                    : NULL;
    if (runs == NULL) {
        return NULL;
    }
    struct extents *extents = malloc(sizeof *extents + count);
    if (extents != NULL) {
        measure(trie, runs, LD_TRIE_ROOT, 0, extents->of_node);
        extents->entry =
            (struct ld_entry){.key = key, .size = sizeof *extents + count, .destroy = free};
        extents = ld_cache_add(builder->index->entry.cache, &extents->entry);
    }
    ld_entry_release(&runs->entry);
    return extents;
}

const uint8_t *ld_mask_extents(struct ld_mask_builder *builder,
                               struct ld_character_class characters) {
    struct ld_key key =
        ld_mask_cache_key(builder, LD_KEY_EXTENTS, ld_key_of(&characters, sizeof characters));
    struct extents *extents = ld_cache_find(builder->index->entry.cache, key);
    if (extents == NULL) {
        extents = make_extents(builder, key, characters);
    }
    bool held = ld_mask_hold(builder, extents == NULL ? NULL : &extents->entry);
    return held && extents != NULL ? extents->of_node : NULL;
}
