#include "mask/tokens/index.h"

#include "base/bitset.h"
#include "base/utf8.h"

static void destroy(void *object) {
    struct ld_index *index = object;
    free(index->roles);
    free(index->offsets);
    free(index->pieces);
    free(index->text_tokens);
    ld_trie_free(&index->text);
    ld_trie_free(&index->names);
    free(index->specials.items);
    free(index->length_planes);
    free(index->content_planes);
    free(index->parents);
    free(index->places);
    free(index);
}

static bool copy_pieces(struct ld_index *index, const struct ld_vocabulary *vocabulary,
                        struct ld_meter *meter) {
    size_t total = 0;
    for (uint32_t token = 0; token < index->size; token++) {
        total += ld_vocabulary_piece(vocabulary, token).size;
    }
    if (total > LD_MAX_INDEXED_SIZE) {
        return LD_METER_FAIL(meter, LD_LIMIT_EXCEEDED,
                             "the vocabulary's pieces hold %zu bytes; constraints take up to %u",
                             total, LD_MAX_INDEXED_SIZE);
    }
    index->offsets = calloc(index->size + 1, sizeof *index->offsets);
    index->pieces = malloc(total + 1);
    if (index->offsets == NULL || index->pieces == NULL) {
        return ld_out_of_memory(&meter->error);
    }
    for (uint32_t token = 0; token < index->size; token++) {
        struct ld_bytes piece = ld_vocabulary_piece(vocabulary, token);
        if (piece.size > 0) {
            memcpy(index->pieces + index->offsets[token], piece.data, piece.size);
        }
        index->offsets[token + 1] = index->offsets[token] + (uint32_t)piece.size;
    }
    index->entry.size += total + index->size * sizeof *index->offsets;
    return true;
}

static bool assign_roles(struct ld_index *index, const struct ld_vocabulary *vocabulary) {
    index->roles = calloc(index->size + 1, sizeof *index->roles);
    index->text_tokens = calloc(ld_bitset_words(index->size) + 1, sizeof(uint32_t));
    if (index->roles == NULL || index->text_tokens == NULL) {
        return false;
    }
    struct ld_token_list ends = ld_vocabulary_end_tokens(vocabulary);
    for (size_t i = 0; i < ends.count; i++) {
        index->roles[ends.ids[i]] = LD_ROLE_END;
    }
    for (uint32_t token = 0; token < index->size; token++) {
        enum ld_token_kind kind = ld_vocabulary_kind(vocabulary, token);
        uint32_t size = ld_index_spelling(index, token).size;
        if (kind == LD_TOKEN_TEXT && size > 0) {
            index->roles[token] = LD_ROLE_TEXT;
            ld_bitset_add(index->text_tokens, token);
            index->longest_piece = size > index->longest_piece ? size : index->longest_piece;
        } else if (kind == LD_TOKEN_SPECIAL && index->roles[token] != LD_ROLE_END) {
            index->roles[token] = LD_ROLE_SPECIAL;
            if (!LD_ARRAY_PUSH(&index->specials, token)) {
                return false;
            }
        }
    }
    index->entry.size +=
        index->size + index->size / 8 + index->specials.capacity * sizeof(uint32_t);
    return true;
}

static bool record_lengths(struct ld_index *index) {
    size_t words = ld_bitset_words(index->size);
    index->plane_count = 32 - (uint32_t)__builtin_clz(index->longest_piece | 1);
    index->length_planes = calloc(index->plane_count * words + 1, sizeof(uint32_t));
    if (index->length_planes == NULL) {
        return false;
    }
    for (uint32_t token = 0; token < index->size; token++) {
        bool text = index->roles[token] == LD_ROLE_TEXT;
        uint32_t bits = text ? (uint32_t)ld_utf8_length(ld_index_piece(index, token)) : 0;
        for (; bits != 0; bits &= bits - 1) {
            ld_bitset_add(index->length_planes + (size_t)__builtin_ctz(bits) * words, token);
        }
    }
    index->entry.size += index->plane_count * words * sizeof(uint32_t);
    return true;
}

/* Compares the lengths of 32 tokens at a time with `most`, from the lowest bit up. */
void ld_index_keep_short(const struct ld_index *index, uint32_t most, uint32_t *tokens) {
    size_t words = ld_bitset_words(index->size);
    for (size_t word = 0; word < words && most < index->longest_piece; word++) {
        uint32_t longer = 0;
        for (uint32_t bit = 0; bit < index->plane_count && tokens[word] != 0; bit++) {
            uint32_t plane = index->length_planes[bit * words + word];
            longer = (most >> bit) & 1 ? longer & plane : longer | plane;
        }
        tokens[word] &= ~longer;
    }
}

static void record_content(struct ld_index *index, uint32_t token) {
    struct ld_bytes piece = ld_index_piece(index, token);
    size_t words = ld_bitset_words(index->size);
    for (size_t i = 0, size; i < piece.size; i += size) {
        size_t content = piece.data[i];
        size = 1;
        if (content >= LD_CONTAINS_WIDE) {
            struct ld_utf8 next = ld_utf8_decode(piece.data + i, piece.size - i);
            bool is_whole = next.status == LD_UTF8_WHOLE;
            bool is_wide = is_whole ? ld_count_wide_spaces(next.character, next.character) == 0
                                    : next.status == LD_UTF8_PARTIAL;
            content = is_wide ? LD_CONTAINS_WIDE : LD_CONTAINS_ODD;
            size = is_whole ? next.size : is_wide ? piece.size - i : 1;
        }
        uint32_t *plane = index->content_planes + content * words;
        index->content_counts[content] += !ld_bitset_has(plane, token);
        ld_bitset_add(plane, token);
    }
}

static bool record_contents(struct ld_index *index) {
    size_t words = LD_CONTENT_COUNT * ld_bitset_words(index->size);
    index->content_planes = calloc(words + 1, sizeof(uint32_t));
    for (uint32_t token = 0; index->content_planes != NULL && token < index->size; token++) {
        if (index->roles[token] == LD_ROLE_TEXT) {
            record_content(index, token);
        }
    }
    index->entry.size += words * sizeof(uint32_t);
    return index->content_planes != NULL;
}

static bool record_places(struct ld_index *index) {
    const struct ld_trie *trie = &index->text;
    index->parents = calloc(trie->node_count, sizeof *index->parents);
    index->places = calloc(index->size + 1, sizeof *index->places);
    if (index->parents == NULL || index->places == NULL) {
        return false;
    }
    for (uint32_t node = 0; node < trie->node_count; node++) {
        const struct ld_trie_node *ranges = &trie->nodes[node];
        for (uint32_t child = ranges[0].first_child; child < ranges[1].first_child; child++) {
            index->parents[child] = (uint8_t)node;
        }
        for (uint32_t i = ranges[0].first_id; i < ranges[1].first_id; i++) {
            size_t length = ld_utf8_length(ld_index_piece(index, trie->ids[i]));
            index->places[i] = (struct ld_token_place){
                (uint8_t)node, length < UINT8_MAX ? (uint8_t)length : UINT8_MAX};
        }
    }
    index->entry.size += trie->node_count + index->size * sizeof *index->places;
    return true;
}

static bool build_trie(struct ld_index *index, struct ld_trie *trie, enum ld_token_role first,
                       enum ld_token_role last, struct ld_meter *meter) {
    struct ld_spelling *spellings = reallocarray(NULL, index->size + 1, sizeof *spellings);
    if (spellings == NULL) {
        return ld_out_of_memory(&meter->error);
    }
    size_t count = 0;
    for (uint32_t token = 0; token < index->size; token++) {
        if (index->roles[token] >= first && index->roles[token] <= last) {
            spellings[count++] = ld_index_spelling(index, token);
        }
    }
    bool built = ld_trie_build(trie, spellings, count, meter);
    free(spellings);
    index->entry.size += trie->memory;
    return built;
}

static bool build(struct ld_index *index, const struct ld_vocabulary *vocabulary,
                  struct ld_meter *meter) {
    return copy_pieces(index, vocabulary, meter) &&
           ld_meter_allocated(meter, assign_roles(index, vocabulary) && record_lengths(index)) &&
           build_trie(index, &index->text, LD_ROLE_TEXT, LD_ROLE_TEXT, meter) &&
           ld_meter_allocated(meter, record_contents(index) && record_places(index)) &&
           build_trie(index, &index->names, LD_ROLE_SPECIAL, LD_ROLE_END, meter);
}

struct ld_index *ld_index_get(struct ld_cache *cache, const struct ld_vocabulary *vocabulary,
                              const atomic_bool *cancelled, struct ld_error *error) {
    struct ld_key key = ld_key_of(ld_vocabulary_hash(vocabulary), LD_VOCABULARY_HASH_SIZE);
    struct ld_index *index = ld_cache_find(cache, key);
    if (index != NULL) {
        return index;
    }
    index = malloc(sizeof *index);
    if (index == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    *index = (struct ld_index){
        .entry = {.key = key, .size = sizeof *index, .destroy = destroy},
        .size = ld_vocabulary_size(vocabulary),
        .drops_first_space = ld_vocabulary_drops_first_space(vocabulary),
    };
    struct ld_meter meter = {
        .job = "indexing the vocabulary",
        .work_limit = UINT64_MAX,
        .cancelled = cancelled,
    };
    if (!build(index, vocabulary, &meter)) {
        *error = meter.error;
        destroy(index);
        return NULL;
    }
    index = ld_cache_add(cache, &index->entry);
    if (index == NULL) {
        ld_out_of_memory(error);
    }
    return index;
}
