#include "mask/finish/alphabet.h"

#include "base/bitset.h"
#include "mask/guide.h"

enum {
    LONGEST_STAND_IN = 4
};

static const char preferred[] = "\"" LD_PREFERRED_CHARACTERS "}],:";

uint32_t ld_alphabet_token_at(const struct ld_alphabet *alphabet, const struct ld_trie *trie,
                              uint32_t node) {
    for (uint32_t i = 0; i < ld_trie_id_count(trie, node); i++) {
        if (ld_bitset_has(alphabet->tokens, ld_trie_ids(trie, node)[i])) {
            return ld_trie_ids(trie, node)[i];
        }
    }
    return LD_NO_TOKEN;
}

static bool may_come(const struct ld_alphabet *alphabet, const struct ld_index *index,
                     uint32_t token, uint32_t phrase) {
    return ld_bitset_has(alphabet->tokens, token) &&
           !ld_phrases_read(alphabet->phrases, phrase, ld_text_of_token(index, token)).has_phrase;
}

bool ld_alphabet_has_any(const struct ld_alphabet *alphabet, const struct ld_index *index,
                         const struct ld_token_set *set, uint32_t phrase) {
    for (uint32_t i = 0; set->is_list && i < set->count; i++) {
        if (may_come(alphabet, index, set->words[i], phrase)) {
            return true;
        }
    }
    for (uint32_t i = 0; !set->is_list && i < set->word_count; i++) {
        for (uint32_t bits = set->words[i] & alphabet->tokens[i]; bits != 0; bits &= bits - 1) {
            if (may_come(alphabet, index, i * 32 + (uint32_t)__builtin_ctz(bits), phrase)) {
                return true;
            }
        }
    }
    return false;
}

/* After the preferred ones, printable characters come before the controls. */
static void add_to_order(struct ld_alphabet *alphabet, bool are_tokens) {
    const uint32_t preferred_count = sizeof preferred - 1;
    for (uint32_t i = 0; i < preferred_count + 256; i++) {
        uint8_t byte =
            i < preferred_count ? (uint8_t)preferred[i] : (uint8_t)(i - preferred_count + ' ');
        if (alphabet->has_byte[byte] && alphabet->is_token[byte] == are_tokens &&
            memchr(alphabet->order, byte, alphabet->order_count) == NULL) {
            alphabet->order[alphabet->order_count++] = byte;
        }
    }
}

static void find_bytes(struct ld_alphabet *alphabet, const struct ld_index *index) {
    for (uint32_t token = 0; token < index->size; token++) {
        if (index->roles[token] == LD_ROLE_TEXT && ld_bitset_has(alphabet->tokens, token)) {
            struct ld_bytes piece = ld_index_piece(index, token);
            for (size_t i = 0; i < piece.size; i++) {
                alphabet->has_byte[piece.data[i]] = true;
                alphabet->is_token[piece.data[i]] |= piece.size == 1;
            }
        }
    }
    add_to_order(alphabet, true);
    add_to_order(alphabet, false);
    alphabet->spells_any_text = alphabet->phrases == NULL;
    for (uint32_t byte = 0; byte <= 0xF4; byte += byte == 0xBF ? 3 : 1) {
        alphabet->spells_any_text &= alphabet->is_token[byte];
    }
}

static bool has_byte_banned_alone(const struct ld_alphabet *alphabet, struct ld_bytes piece) {
    for (size_t i = 0; i < piece.size; i++) {
        if (alphabet->is_banned_alone[piece.data[i]]) {
            return true;
        }
    }
    return false;
}

/* False when memory runs out. */
static bool find_stand_ins(struct ld_alphabet *alphabet, const struct ld_index *index) {
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        uint32_t node = ld_trie_child(&index->text, LD_TRIE_ROOT, (uint8_t)byte);
        alphabet->is_banned_alone[byte] = node != LD_TRIE_ROOT && !alphabet->is_token[byte] &&
                                          ld_trie_id_count(&index->text, node) > 0;
    }
    for (uint32_t token = 0; token < index->size && alphabet->has_bans; token++) {
        struct ld_bytes piece = ld_text_of_token(index, token);
        if (piece.size <= LONGEST_STAND_IN && ld_bitset_has(alphabet->tokens, token) &&
            has_byte_banned_alone(alphabet, piece) && !LD_ARRAY_PUSH(&alphabet->stand_ins, token)) {
            return false;
        }
    }
    return true;
}

static void destroy(void *object) {
    struct ld_alphabet *alphabet = object;
    ld_phrases_free(alphabet->phrases);
    free(alphabet->stand_ins.items);
    free(alphabet);
}

struct ld_alphabet *ld_alphabet_get(const struct ld_index *index, struct ld_bans bans) {
    const uint32_t *tokens = bans.unbanned;
    size_t size = ld_bitset_words(index->size) * sizeof *tokens;
    struct ld_key key = ld_key_with_bytes(index->entry.key, preferred, sizeof preferred);
    key = tokens == NULL ? key : ld_key_with_bytes(key, tokens, size);
    key = bans.phrase_count == 0 ? key : ld_key_with_strings(key, bans.phrases, bans.phrase_count);
    struct ld_alphabet *alphabet = ld_cache_find(index->entry.cache, key);
    if (alphabet != NULL) {
        return alphabet;
    }
    alphabet = calloc(1, sizeof *alphabet + size);
    if (alphabet == NULL) {
        return NULL;
    }
    if (tokens == NULL) {
        memset(alphabet->tokens, 0xFF, size);
    } else {
        memcpy(alphabet->tokens, tokens, size);
    }
    alphabet->has_bans = tokens != NULL || bans.phrase_count > 0;
    alphabet->phrases =
        bans.phrase_count > 0 ? ld_phrases_new(bans.phrases, bans.phrase_count) : NULL;
    find_bytes(alphabet, index);
    if ((bans.phrase_count > 0 && alphabet->phrases == NULL) || !find_stand_ins(alphabet, index)) {
        destroy(alphabet);
        return NULL;
    }
    size += ld_phrases_memory(alphabet->phrases) + alphabet->stand_ins.capacity * sizeof *tokens;
    alphabet->entry = (struct ld_entry){key, sizeof *alphabet + size, .destroy = destroy};
    return ld_cache_add(index->entry.cache, &alphabet->entry);
}
