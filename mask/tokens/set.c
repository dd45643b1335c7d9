#include "mask/tokens/set.h"

#include "base/bitset.h"

/* Up to this many ids are sorted in place, without a pass over a whole bitset. */
enum {
    LONGEST_INSERTION_SORT = 64
};

/* A longer list takes more time to scatter into a caller's bitmask than a bitset takes to copy. */
static uint32_t longest_list(const struct ld_index *index) {
    return 8 + index->size / 256;
}

static struct ld_token_set *allocate(struct ld_key key, size_t words, bool is_list) {
    size_t size = sizeof(struct ld_token_set) + words * sizeof(uint32_t);
    struct ld_token_set *set = malloc(size);
    if (set != NULL) {
        set->entry = (struct ld_entry){.key = key, .size = size, .destroy = free};
        set->count = 0;
        set->word_count = (uint32_t)words;
        set->is_list = is_list;
    }
    return set;
}

static struct ld_token_set *publish(const struct ld_index *index, struct ld_token_set *set) {
    return set == NULL ? NULL : ld_cache_add(index->entry.cache, &set->entry);
}

/* Takes a bitset, and returns it or the list that replaces it. */
static struct ld_token_set *shrink(const struct ld_index *index, struct ld_token_set *bitset) {
    if (bitset->count > longest_list(index)) {
        return bitset;
    }
    struct ld_token_set *list = allocate(bitset->entry.key, bitset->count, true);
    for (uint32_t word = 0; list != NULL && list->count < bitset->count; word++) {
        for (uint32_t bits = bitset->words[word]; bits != 0; bits &= bits - 1) {
            list->words[list->count++] = word * 32 + (uint32_t)__builtin_ctz(bits);
        }
    }
    free(bitset);
    return list;
}

static void add_bits(struct ld_token_set *bitset, const uint32_t *restrict bits, size_t words) {
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++) {
        bitset->words[word] |= bits[word];
        count += ld_count_bits(bitset->words[word]);
    }
    bitset->count = count;
}

static void add_ids(struct ld_token_set *bitset, const uint32_t *ids, size_t id_count) {
    uint32_t count = bitset->count;
    for (size_t i = 0; i < id_count; i++) {
        count += !ld_bitset_has(bitset->words, ids[i]);
        ld_bitset_add(bitset->words, ids[i]);
    }
    bitset->count = count;
}

static void remove_ids(struct ld_token_set *bitset, const uint32_t *ids, size_t id_count) {
    uint32_t count = bitset->count;
    for (size_t i = 0; i < id_count; i++) {
        count -= ld_bitset_has(bitset->words, ids[i]);
        ld_bitset_remove(bitset->words, ids[i]);
    }
    bitset->count = count;
}

static struct ld_token_set *make_bitset(const struct ld_index *index, struct ld_key key,
                                        const struct ld_set_recipe *recipe) {
    size_t words = ld_bitset_words(index->size);
    struct ld_token_set *bitset = allocate(key, words, false);
    if (bitset == NULL) {
        return NULL;
    }
    size_t first = 0;
    if (recipe->sets.count > 0 && !recipe->sets.items[0]->is_list) {
        const struct ld_token_set *base = recipe->sets.items[first++];
        memcpy(bitset->words, base->words, words * sizeof(uint32_t));
        bitset->count = base->count;
    } else {
        memset(bitset->words, 0, words * sizeof(uint32_t));
    }
    for (size_t i = first; i < recipe->sets.count; i++) {
        const struct ld_token_set *part = recipe->sets.items[i];
        if (part->is_list) {
            add_ids(bitset, part->words, part->count);
        } else {
            add_bits(bitset, part->words, words);
        }
    }
    add_ids(bitset, recipe->added.items, recipe->added.count);
    remove_ids(bitset, recipe->removed.items, recipe->removed.count);
    return shrink(index, bitset);
}

/* Sorts into `sorted`, drops repeats, and returns how many are left. */
static uint32_t sort_ids(const ld_ids *ids, uint32_t *sorted) {
    uint32_t count = 0;
    for (size_t i = 0; i < ids->count; i++) {
        uint32_t *place = sorted + count;
        while (place > sorted && place[-1] > ids->items[i]) {
            place--;
        }
        if (place == sorted || place[-1] != ids->items[i]) {
            memmove(place + 1, place, (size_t)(sorted + count - place) * sizeof *place);
            *place = ids->items[i];
            count++;
        }
    }
    return count;
}

/* Merges from the end, where the list has room for the others, and then closes the gap. */
static void merge_into(struct ld_token_set *list, const struct ld_token_set *other) {
    uint32_t *words = list->words;
    uint32_t own = list->count;
    uint32_t end = own + other->count;
    uint32_t first = end;
    for (uint32_t left = other->count; left > 0;) {
        uint32_t id = other->words[left - 1];
        if (own > 0 && words[own - 1] >= id) {
            left -= words[own - 1] == id;
            words[--first] = words[--own];
        } else {
            words[--first] = id;
            left--;
        }
    }
    memmove(words + own, words + first, (end - first) * sizeof *words);
    list->count = own + end - first;
}

static struct ld_token_set *make_list(struct ld_key key, const struct ld_set_recipe *recipe,
                                      size_t most) {
    struct ld_token_set *list = allocate(key, most, true);
    if (list != NULL) {
        list->count = sort_ids(&recipe->added, list->words);
        for (size_t i = 0; i < recipe->sets.count; i++) {
            merge_into(list, recipe->sets.items[i]);
        }
    }
    return list;
}

bool ld_token_set_has(const struct ld_token_set *set, uint32_t token) {
    if (!set->is_list) {
        return ld_bitset_has(set->words, token);
    }
    uint32_t low = 0;
    for (uint32_t high = set->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (set->words[middle] < token) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < set->count && set->words[low] == token;
}

void ld_token_set_add_to(const struct ld_token_set *set, uint32_t *bits) {
    if (set != NULL && set->is_list) {
        for (uint32_t i = 0; i < set->count; i++) {
            ld_bitset_add(bits, set->words[i]);
        }
    } else if (set != NULL) {
        for (size_t word = 0, words = set->word_count; word < words; word++) {
            bits[word] |= set->words[word];
        }
    }
}

void ld_token_set_remove_from(const struct ld_token_set *set, uint32_t *bits) {
    if (set != NULL && set->is_list) {
        for (uint32_t i = 0; i < set->count; i++) {
            ld_bitset_remove(bits, set->words[i]);
        }
    } else if (set != NULL) {
        for (size_t word = 0, words = set->word_count; word < words; word++) {
            bits[word] &= ~set->words[word];
        }
    }
}

bool ld_token_set_list(const struct ld_token_set *set, ld_ids *tokens) {
    if (set->is_list) {
        return LD_ARRAY_APPEND(tokens, set->words, set->count);
    }
    if (!LD_ARRAY_RESERVE(tokens, set->count)) {
        return false;
    }
    for (uint32_t word = 0; word < set->word_count; word++) {
        for (uint32_t bits = set->words[word]; bits != 0; bits &= bits - 1) {
            tokens->items[tokens->count++] = word * 32 + (uint32_t)__builtin_ctz(bits);
        }
    }
    return true;
}

struct ld_key ld_set_recipe_key(const struct ld_index *index, const struct ld_set_recipe *recipe) {
    const ld_ids *added = &recipe->added;
    const ld_ids *removed = &recipe->removed;
    struct ld_key key =
        ld_key_with_bytes(index->entry.key, added->items, added->count * sizeof(uint32_t));
    for (size_t i = 0; i < recipe->sets.count; i++) {
        struct ld_key pair[] = {key, recipe->sets.items[i]->entry.key};
        key = ld_key_of(pair, sizeof pair);
    }
    if (removed->count > 0) {
        key = ld_key_with_bytes(key, removed->items, removed->count * sizeof(uint32_t));
    }
    return key;
}

struct ld_token_set *ld_token_set_from_recipe(const struct ld_index *index, struct ld_key key,
                                              const struct ld_set_recipe *recipe) {
    size_t most = recipe->added.count; /* a bitset has more than any list */
    for (size_t i = 0; i < recipe->sets.count; i++) {
        most += recipe->sets.items[i]->count;
    }
    bool few = recipe->removed.count == 0 && recipe->added.count <= LONGEST_INSERTION_SORT &&
               most <= longest_list(index);
    return publish(index, few ? make_list(key, recipe, most) : make_bitset(index, key, recipe));
}

struct ld_token_set *ld_token_set_from_bits(const struct ld_index *index, struct ld_key key,
                                            const uint32_t *bits, uint32_t most) {
    size_t words = ld_bitset_words(index->size);
    struct ld_token_set *bitset = allocate(key, words, false);
    if (bitset == NULL) {
        return NULL;
    }
    memcpy(bitset->words, bits, words * sizeof *bits);
    ld_index_keep_short(index, most, bitset->words);
    bitset->count = ld_bitset_count(bitset->words, words);
    return publish(index, shrink(index, bitset));
}

static struct ld_token_set *filter_list(struct ld_key key, const struct ld_token_set *list,
                                        const struct ld_token_set *other, bool are_in) {
    struct ld_token_set *kept = allocate(key, list->count, true);
    for (uint32_t i = 0; kept != NULL && i < list->count; i++) {
        kept->words[kept->count] = list->words[i];
        kept->count += ld_token_set_has(other, list->words[i]) == are_in;
    }
    return kept;
}

/* `other` may be a list only if its tokens are to be left out. */
static struct ld_token_set *filter_bitset(const struct ld_index *index, struct ld_key key,
                                          const struct ld_token_set *bitset,
                                          const struct ld_token_set *other, bool are_in) {
    size_t words = bitset->word_count;
    struct ld_token_set *kept = allocate(key, words, false);
    if (kept == NULL) {
        return NULL;
    }
    if (other->is_list) {
        memcpy(kept->words, bitset->words, words * sizeof(uint32_t));
        kept->count = bitset->count;
        remove_ids(kept, other->words, other->count);
    } else {
        uint32_t flip = are_in ? 0 : UINT32_MAX;
        for (size_t word = 0; word < words; word++) {
            kept->words[word] = bitset->words[word] & (other->words[word] ^ flip);
        }
        kept->count = ld_bitset_count(kept->words, words);
    }
    return shrink(index, kept);
}

struct ld_token_set *ld_token_set_select(const struct ld_index *index, struct ld_token_set *set,
                                         const struct ld_token_set *other, bool are_in) {
    if (other == NULL && !are_in) {
        ld_entry_retain(&set->entry);
        return set;
    }
    if (other == NULL) {
        const struct ld_set_recipe nothing = {0};
        return ld_token_set_from_recipe(index, ld_set_recipe_key(index, &nothing), &nothing);
    }
    struct ld_key keys[] = {set->entry.key, other->entry.key, {{are_in}}};
    struct ld_key key = ld_key_of(keys, sizeof keys);
    struct ld_token_set *known = ld_cache_find(index->entry.cache, key);
    return known != NULL
               ? known
               : publish(index, are_in && other->is_list ? filter_list(key, other, set, true)
                                : set->is_list           ? filter_list(key, set, other, are_in)
                                               : filter_bitset(index, key, set, other, are_in));
}

struct ld_token_set *ld_token_set_of_text(const struct ld_index *index) {
    struct ld_key key = ld_key_with(index->entry.key, LD_ROLE_TEXT);
    struct ld_token_set *set = ld_cache_find(index->entry.cache, key);
    return set != NULL ? set : ld_token_set_from_bits(index, key, index->text_tokens, UINT32_MAX);
}
