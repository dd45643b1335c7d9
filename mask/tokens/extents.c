#include "mask/tokens/extents.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"

struct extents {
    struct ld_entry entry;
    uint8_t of_node[];
};

/* Children come after their parent, so going backwards each level is finished before it is read.
 * No loop branches on the trie's shape, which no processor can predict. */
static void measure(const struct ld_index *index, const struct ld_token_set *runs,
                    uint8_t *of_node) {
    const struct ld_trie *trie = &index->text;
    memset(of_node, LD_NO_EXTENT, trie->node_count);
    if (runs->is_list) {
        return;
    }
    for (uint32_t depth = 0, first = LD_TRIE_ROOT; depth < LD_NO_EXTENT; depth++) {
        uint32_t end = trie->nodes[first].first_child;
        for (uint32_t node = first; node < end; node++) {
            /* The tokens at one node are spelt alike. */
            bool has_token = ld_trie_id_count(trie, node) > 0;
            uint32_t token = ld_trie_ids(trie, node)[0] * has_token;
            of_node[node] =
                (uint8_t)depth | (uint8_t) - (has_token & !ld_bitset_has(runs->words, token));
        }
        first = end;
    }
    /* The index has the low byte of each parent's number, which seldom falls by 256 at once. */
    uint32_t parent = trie->node_count - 1;
    for (uint32_t node = trie->node_count - 1; node > LD_TRIE_ROOT; node--) {
        parent -= (uint8_t)(parent - index->parents[node]);
        while (trie->nodes[parent].first_child > node) {
            parent -= 256;
        }
        of_node[parent] = of_node[node] > of_node[parent] ? of_node[node] : of_node[parent];
    }
}

static struct extents *make_extents(struct ld_mask_builder *builder, struct ld_key key,
                                    struct ld_character_class characters) {
    const struct ld_trie *trie = ld_mask_all(builder);
    uint32_t count = trie->node_count;
    struct ld_token_set *runs = ld_meter_work(builder->meter, count)
                                    ? ld_mask_class_tokens(builder, characters, UINT32_MAX)
                                    : NULL;
    if (runs == NULL) {
        return NULL;
    }
    struct extents *extents = malloc(sizeof *extents + count);
    if (extents != NULL) {
        measure(builder->index, runs, extents->of_node);
        extents->entry =
            (struct ld_entry){.key = key, .size = sizeof *extents + count, .destroy = free};
        extents = ld_cache_add(builder->index->entry.cache, &extents->entry);
    }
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
