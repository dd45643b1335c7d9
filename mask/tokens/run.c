/* Masks for runs of characters of one class. A class slices the vocabulary in three: the tokens
 * made of it alone, which need only be short enough; those that start in it and then leave it,
 * which get a trie of their own; and those that start outside it, which the main trie has apart. */
#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/walk.h"

struct slice {
    struct ld_entry entry;
    struct ld_trie mixed;
    uint32_t pure[]; /* a bitset */
};

static struct ld_byte_set first_bytes(const struct ld_character_class *characters) {
    struct ld_byte_set bytes;
    for (size_t i = 0; i < 4; i++) {
        bytes.bits[i] = characters->ascii[i];
        bytes.bits[4 + i] = characters->non_ascii ? UINT32_MAX : 0;
    }
    return bytes;
}

static bool is_pure(const struct ld_byte_set *first, struct ld_bytes piece) {
    for (size_t i = 0; i < piece.size;) {
        if (!ld_bitset_has(first->bits, piece.data[i])) {
            return false;
        }
        if (piece.data[i] < 0x80) {
            i++;
            continue;
        }
        struct ld_utf8 next = ld_utf8_decode(piece.data + i, piece.size - i);
        if (next.status != LD_UTF8_WHOLE) {
            return next.status == LD_UTF8_PARTIAL;
        }
        if (ld_count_wide_spaces(next.character, next.character) > 0) {
            return false;
        }
        i += next.size;
    }
    return true;
}

static bool sort_tokens(struct slice *slice, struct ld_mask_builder *builder,
                        const struct ld_byte_set *first) {
    const struct ld_index *index = builder->index;
    LD_ARRAY(struct ld_spelling) mixed = {0};
    ld_ids candidates = {0};
    struct ld_walk walk = {&index->text, .meter = builder->meter};
    for (uint32_t child = 1; child <= ld_trie_child_count(&index->text, LD_TRIE_ROOT); child++) {
        if (ld_bitset_has(first->bits, index->text.bytes[child])) {
            ld_walk_subtree(&walk, child, &candidates);
        }
    }
    for (size_t i = 0; i < candidates.count; i++) {
        ld_bitset_add(slice->pure, candidates.items[i]);
    }
    free(candidates.items);
    /* In the order of ids, which is that of the pieces in memory. */
    for (uint32_t word = 0; word < ld_bitset_words(index->size); word++) {
        for (uint32_t bits = slice->pure[word]; bits != 0; bits &= bits - 1) {
            uint32_t token = word * 32 + (uint32_t)__builtin_ctz(bits);
            if (!is_pure(first, ld_index_piece(index, token))) {
                ld_bitset_remove(slice->pure, token);
                ld_meter_allocated(builder->meter,
                                   LD_ARRAY_PUSH(&mixed, ld_index_spelling(index, token)));
            }
        }
    }
    bool built = ld_meter_ok(builder->meter) &&
                 ld_trie_build(&slice->mixed, mixed.items, mixed.count, builder->meter);
    free(mixed.items);
    return built;
}

static void destroy(void *object) {
    struct slice *slice = object;
    ld_trie_free(&slice->mixed);
    free(slice);
}

static struct slice *get_slice(struct ld_mask_builder *builder, const struct ld_byte_set *first) {
    struct ld_cache *cache = builder->index->entry.cache;
    struct ld_key key = ld_mask_cache_key(builder, LD_KEY_SLICE, ld_key_of(first, sizeof *first));
    struct slice *slice = ld_cache_find(cache, key);
    if (slice != NULL) {
        return slice;
    }
    size_t size = sizeof *slice + ld_bitset_words(builder->index->size) * sizeof(uint32_t);
    slice = calloc(1, size);
    if (slice == NULL || !sort_tokens(slice, builder, first)) {
        free(slice);
        return NULL;
    }
    size += slice->mixed.memory;
    slice->entry = (struct ld_entry){.key = key, .size = size, .destroy = destroy};
    return ld_cache_add(cache, &slice->entry);
}

static struct ld_token_set *get_run(struct ld_mask_builder *builder, const struct slice *slice,
                                    uint32_t most) {
    const struct ld_index *index = builder->index;
    most = most < index->longest_piece ? most : index->longest_piece;
    struct ld_key key = ld_mask_cache_key(builder, LD_KEY_RUN, ld_key_with(slice->entry.key, most));
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    return set != NULL ? set : ld_token_set_from_bits(index, key, slice->pure, most);
}

struct ld_token_set *ld_mask_run_tokens(struct ld_mask_builder *builder,
                                        struct ld_character_class characters, uint32_t most) {
    struct ld_byte_set first = first_bytes(&characters);
    struct slice *slice = get_slice(builder, &first);
    if (!ld_mask_hold(builder, slice == NULL ? NULL : &slice->entry) || slice == NULL) {
        return NULL;
    }
    return get_run(builder, slice, most);
}

void ld_mask_add_run(struct ld_mask_builder *builder, struct ld_character_class characters,
                     uint32_t most, struct ld_recogniser *recogniser, ld_state state) {
    if (state == LD_DEAD || !ld_meter_ok(builder->meter)) {
        return;
    }
    struct ld_byte_set first = first_bytes(&characters);
    struct slice *slice = get_slice(builder, &first);
    if (!ld_mask_hold(builder, slice == NULL ? NULL : &slice->entry) || slice == NULL) {
        return;
    }
    ld_mask_add_set(builder, get_run(builder, slice, most));
    ld_mask_walk(builder, &slice->mixed, recogniser, state);
    for (size_t i = 0; i < LD_COUNT_OF(first.bits); i++) {
        first.bits[i] = ~first.bits[i];
    }
    struct ld_walk walk = {ld_mask_all(builder), recogniser, builder->meter,
                           .reached = &builder->recipe.added};
    ld_walk_starting_with(&walk, first, state);
}
