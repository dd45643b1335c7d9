#include "mask/tokens/extents.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"

struct extents {
    struct ld_entry entry;
    uint8_t of_node[];
};

/* Children come after their parent, so going backwards each node is finished before it is read. */
static void measure(const struct ld_index *index, const struct ld_token_set *runs,
                    uint8_t *of_node) {
    const struct ld_trie *trie = &index->text;
    uint32_t level_starts[LD_NO_EXTENT + 1] = {LD_TRIE_ROOT};
    for (uint32_t depth = 1; depth <= LD_NO_EXTENT; depth++) {
        level_starts[depth] = trie->nodes[level_starts[depth - 1]].first_child;
    }
    memset(of_node, LD_NO_EXTENT, trie->node_count);
    for (uint32_t depth = LD_NO_EXTENT; !runs->is_list && depth-- > 0;) {
        for (uint32_t node = level_starts[depth]; node < level_starts[depth + 1]; node++) {
            /* The tokens at one node are spelt alike. */
            bool is_run = ld_trie_id_count(trie, node) == 0 ||
                          ld_bitset_has(runs->words, ld_trie_ids(trie, node)[0]);
            uint8_t extent = is_run ? (uint8_t)depth : LD_NO_EXTENT;
            for (uint32_t child = trie->nodes[node].first_child;
                 child < trie->nodes[node + 1].first_child; child++) {
                extent = of_node[child] > extent ? of_node[child] : extent;
            }
            of_node[node] = extent;
        }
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
