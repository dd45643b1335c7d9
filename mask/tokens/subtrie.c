/* Tries of the few tokens that need a walk, made on first use and shared through the cache. */
#include "base/bitset.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"
#include "mask/tokens/walk.h"

enum {
    FEW_BYTES = 16
};

struct subtrie {
    struct ld_entry entry;
    struct ld_trie trie;
};

static void destroy(void *object) {
    struct subtrie *subtrie = object;
    ld_trie_free(&subtrie->trie);
    free(subtrie);
}

/* Frees the list. Returns NULL if the meter has failed or memory runs out. */
static struct subtrie *publish(struct ld_mask_builder *builder, struct ld_key key,
                               ld_spellings *list) {
    struct subtrie *subtrie = ld_meter_ok(builder->meter) ? malloc(sizeof *subtrie) : NULL;
    bool built =
        subtrie != NULL && ld_trie_build(&subtrie->trie, list->items, list->count, builder->meter);
    free(list->items);
    if (!built) {
        free(subtrie);
        return NULL;
    }
    size_t size = sizeof *subtrie + subtrie->trie.memory;
    subtrie->entry = (struct ld_entry){.key = key, .size = size, .destroy = destroy};
    return ld_cache_add(builder->index->entry.cache, &subtrie->entry);
}

/* After a failure nothing walks the trie, so any will do. */
static const struct ld_trie *lend(struct ld_mask_builder *builder, struct subtrie *subtrie) {
    bool held = ld_mask_hold(builder, subtrie == NULL ? NULL : &subtrie->entry);
    return held ? &subtrie->trie : ld_mask_all(builder);
}

const struct ld_trie *ld_mask_shared_trie(struct ld_mask_builder *builder, struct ld_key key,
                                          ld_trie_lister *lister, const void *context) {
    key = ld_mask_cache_key(builder, LD_KEY_LISTED, key);
    struct subtrie *subtrie = ld_mask_recall(builder, key);
    if (subtrie == NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter);
        ld_spellings list = {0};
        lister(builder, context, &list);
        subtrie = ld_mask_note_work(builder, publish(builder, key, &list), work);
    }
    return lend(builder, subtrie);
}

/* A bitset with every text token that contains the byte, and for one past ASCII with others. */
static const uint32_t *holders_of(const struct ld_index *index, uint8_t byte) {
    return byte < LD_CONTAINS_WIDE ? index->content_planes + byte * ld_bitset_words(index->size)
                                   : index->text_tokens;
}

static ld_spellings list_containing(struct ld_mask_builder *builder, uint8_t byte) {
    const struct ld_index *index = builder->index;
    const uint32_t *candidates = holders_of(index, byte);
    ld_spellings list = {0};
    for (uint32_t word = 0; word < ld_bitset_words(index->size) && ld_meter_work(builder->meter, 2);
         word++) {
        for (uint32_t bits = candidates[word]; bits != 0; bits &= bits - 1) {
            struct ld_spelling token =
                ld_index_spelling(index, word * 32 + (uint32_t)__builtin_ctz(bits));
            if (memchr(token.data, byte, token.size) != NULL) {
                ld_meter_allocated(builder->meter, LD_ARRAY_PUSH(&list, token));
            }
        }
    }
    return list;
}

const struct ld_trie *ld_mask_containing(struct ld_mask_builder *builder, uint8_t byte) {
    struct ld_key key = ld_mask_cache_key(builder, LD_KEY_CONTAINING, (struct ld_key){{byte}});
    struct subtrie *subtrie = ld_cache_find(builder->index->entry.cache, key);
    if (subtrie == NULL) {
        ld_spellings list = list_containing(builder, byte);
        subtrie = publish(builder, key, &list);
    }
    return lend(builder, subtrie);
}

static bool has_junction(struct ld_bytes piece, const struct ld_byte_set *before,
                         struct ld_bytes after) {
    for (size_t i = 1; i < piece.size; i++) {
        size_t shared = piece.size - i < after.size ? piece.size - i : after.size;
        if (ld_bitset_has(before->bits, piece.data[i - 1]) &&
            (shared == 0 ||
             (piece.data[i] == after.data[0] && memcmp(piece.data + i, after.data, shared) == 0))) {
            return true;
        }
    }
    return false;
}

/* The word of a bitset with every text token that contains one of the bytes, and perhaps others. */
static uint32_t holders_of_any(const struct ld_index *index, const struct ld_byte_set *bytes,
                               uint32_t word) {
    uint32_t holders = 0;
    for (uint32_t byte = 0; (byte = ld_byte_set_next(bytes, byte)) <= UINT8_MAX; byte++) {
        holders |= holders_of(index, (uint8_t)byte)[word];
    }
    return holders;
}

static ld_spellings list_junctions(struct ld_mask_builder *builder,
                                   const struct ld_byte_set *before, struct ld_bytes after) {
    const struct ld_index *index = builder->index;
    size_t words = ld_bitset_words(index->size);
    const uint32_t *candidates =
        after.size > 0 ? holders_of(index, after.data[0]) : index->text_tokens;
    bool has_few_before = ld_byte_set_count(before) <= FEW_BYTES;
    ld_spellings list = {0};
    for (uint32_t word = 0; word < words && ld_meter_work(builder->meter, 32); word++) {
        uint32_t bits = candidates[word];
        bits &= has_few_before && bits != 0 ? holders_of_any(index, before, word) : bits;
        for (; bits != 0; bits &= bits - 1) {
            uint32_t token = word * 32 + (uint32_t)__builtin_ctz(bits);
            if (has_junction(ld_index_piece(index, token), before, after)) {
                ld_meter_allocated(builder->meter,
                                   LD_ARRAY_PUSH(&list, ld_index_spelling(index, token)));
            }
        }
    }
    return list;
}

const struct ld_trie *ld_mask_junctions(struct ld_mask_builder *builder,
                                        const struct ld_byte_set *before, struct ld_bytes after) {
    const struct ld_index *index = builder->index;
    struct ld_key key =
        ld_key_with_bytes(ld_key_of(before, sizeof *before), after.data, after.size);
    key = ld_mask_cache_key(builder, LD_KEY_JUNCTIONS, key);
    struct subtrie *subtrie = ld_cache_find(index->entry.cache, key);
    if (subtrie == NULL) {
        ld_spellings list = list_junctions(builder, before, after);
        subtrie = publish(builder, key, &list);
    }
    return lend(builder, subtrie);
}

struct leavers {
    const struct ld_index *index;
    ld_ids below;
    ld_spellings list;
};

static void list_leavers(const struct ld_walk *walk, uint32_t node) {
    struct leavers *leavers = walk->context;
    leavers->below.count = 0;
    ld_walk_subtree(walk, node, &leavers->below);
    for (size_t i = ld_trie_id_count(walk->trie, node); i < leavers->below.count; i++) {
        struct ld_spelling token = ld_index_spelling(leavers->index, leavers->below.items[i]);
        if (!ld_meter_work(walk->meter, token.size) ||
            !ld_meter_allocated(walk->meter, LD_ARRAY_PUSH(&leavers->list, token))) {
            return;
        }
    }
}

const struct ld_trie *ld_mask_leavers(struct ld_mask_builder *builder, struct ld_key key,
                                      struct ld_recogniser *lexeme, ld_state state, int last_byte) {
    key = ld_mask_cache_key(builder, LD_KEY_LEAVERS, key);
    struct subtrie *subtrie = ld_mask_recall(builder, key);
    if (subtrie == NULL) {
        uint64_t work = ld_meter_cold_work(builder->meter);
        const struct ld_trie *candidates = last_byte == LD_ANY_BYTE
                                               ? ld_mask_all(builder)
                                               : ld_mask_containing(builder, (uint8_t)last_byte);
        struct leavers leavers = {.index = builder->index};
        struct ld_walk walk = {candidates, lexeme, builder->meter, .on_match = list_leavers,
                               .context = &leavers};
        ld_walk_below(&walk, LD_TRIE_ROOT, state);
        free(leavers.below.items);
        subtrie = ld_mask_note_work(builder, publish(builder, key, &leavers.list), work);
    }
    return lend(builder, subtrie);
}
