/* The index has a bitset of the tokens that contain each character, so the tokens of a class are
 * all tokens less the bitsets of the characters outside it. No token is read. */
#include "mask/tokens/classes.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"

enum {
    WALKED_SHARE = 16 /* of the vocabulary, at most */
};

static bool is_member(const struct ld_character_class *characters, uint32_t content) {
    if (content < LD_CONTAINS_WIDE) {
        return ld_bitset_has(characters->ascii, content);
    }
    return characters->non_ascii >=
           (content == LD_CONTAINS_WIDE ? LD_NON_ASCII_BUT_SPACES : LD_NON_ASCII_BYTES);
}

uint32_t ld_mask_count_commonest(const struct ld_mask_builder *builder,
                                 struct ld_character_class wide, struct ld_character_class narrow) {
    uint32_t most = 0;
    for (uint32_t content = 0; content < LD_CONTENT_COUNT; content++) {
        uint32_t count = builder->index->content_counts[content];
        if (count > most && is_member(&wide, content) && !is_member(&narrow, content)) {
            most = count;
        }
    }
    return most;
}

static void list_members(struct ld_mask_builder *builder,
                         const struct ld_character_class *characters, uint32_t *restrict bits) {
    const struct ld_index *index = builder->index;
    size_t words = ld_bitset_words(index->size);
    memcpy(bits, index->text_tokens, words * sizeof *bits);
    for (uint32_t content = 0; content < LD_CONTENT_COUNT; content++) {
        const uint32_t *plane = index->content_planes + content * words;
        if (!is_member(characters, content) && ld_meter_work(builder->meter, words / 128)) {
            for (size_t word = 0; word < words; word++) {
                bits[word] &= ~plane[word];
            }
        }
    }
}

/* Returns a reference, or NULL. */
static struct ld_token_set *make_set(struct ld_mask_builder *builder, struct ld_key key,
                                     struct ld_character_class characters, uint32_t most) {
    uint32_t *bits = ld_mask_new_bits(builder);
    if (bits != NULL && most == UINT32_MAX) {
        list_members(builder, &characters, bits);
    } else if (bits != NULL) {
        ld_token_set_add_to(ld_mask_class_tokens(builder, characters, UINT32_MAX), bits);
    }
    struct ld_token_set *set = bits != NULL && ld_meter_ok(builder->meter)
                                   ? ld_token_set_from_bits(builder->index, key, bits, most)
                                   : NULL;
    free(bits);
    return set;
}

struct ld_token_set *ld_mask_class_tokens(struct ld_mask_builder *builder,
                                          struct ld_character_class characters, uint32_t most) {
    most = most < builder->index->longest_piece ? most : UINT32_MAX;
    struct ld_key key = ld_key_with_bytes((struct ld_key){{most}}, &characters, sizeof characters);
    key = ld_mask_cache_key(builder, LD_KEY_CLASS, key);
    struct ld_token_set *set = ld_cache_find(builder->index->entry.cache, key);
    if (set == NULL) {
        set = make_set(builder, key, characters, most);
    }
    return ld_mask_hold(builder, set == NULL ? NULL : &set->entry) ? set : NULL;
}

static void list_difference(struct ld_mask_builder *builder, const void *context,
                            ld_spellings *list) {
    const struct ld_token_set *const *sets = context;
    uint32_t *bits = ld_mask_new_bits(builder);
    if (bits == NULL) {
        return;
    }
    ld_token_set_add_to(sets[0], bits);
    ld_token_set_remove_from(sets[1], bits);
    for (uint32_t word = 0; word < ld_bitset_words(builder->index->size); word++) {
        for (uint32_t left = bits[word]; left != 0; left &= left - 1) {
            uint32_t token = word * 32 + (uint32_t)__builtin_ctz(left);
            ld_meter_allocated(builder->meter,
                               LD_ARRAY_PUSH(list, ld_index_spelling(builder->index, token)));
        }
    }
    free(bits);
}

const struct ld_trie *ld_mask_others(struct ld_mask_builder *builder,
                                     struct ld_character_class characters,
                                     const struct ld_token_set *set) {
    const struct ld_token_set *all = ld_mask_class_tokens(builder, characters, UINT32_MAX);
    if (all == NULL || set == NULL ||
        all->count > set->count + builder->index->size / WALKED_SHARE) {
        return NULL;
    }
    struct ld_key keys[] = {all->entry.key, set->entry.key};
    return ld_mask_shared_trie(builder, ld_key_of(keys, sizeof keys), list_difference,
                               (const struct ld_token_set *[]){all, set});
}
