/* A bad word is a list of tokens, so another spelling of its text is free. The way to a match does
 * without the word's last token, and so completes it after no history. Where that token is a single
 * byte, which may have no other spelling, it does without the word's text instead. */
#include "sequence/bans.h"

#include <math.h>

#include "base/bitset.h"
#include "sampling/stages.h"
#include "sequence/allowed.h"
#include "sequence/limits.h"

/* The bans' mask has no end token, though a constraint that names one may take it. */
static bool remove_banned_pieces(struct ld_output *output, uint32_t *bits, struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = output->rules->vocabulary;
    struct ld_mask mask;
    if (!ld_matcher_mask(output->banned_strings, &mask, error)) {
        return false;
    }
    for (uint32_t token = 0, size = ld_vocabulary_size(vocabulary); token < size; token++) {
        if (!ld_allowed_has(ld_allowed_view(mask), token) &&
            !ld_tokens_contain(ld_vocabulary_end_tokens(vocabulary), token)) {
            ld_bitset_remove(bits, token);
        }
    }
    return true;
}

/* Leaves out the tokens that cannot be drawn before a match, whatever has come before them. */
static bool write_unbanned(struct ld_output *output, uint32_t *bits, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    struct ld_allowed listed = {.ids = rules->allow_list.count > 0 ? rules->allow_list.ids : NULL,
                                .id_count = (uint32_t)rules->allow_list.count};
    ld_allowed_write(listed, ld_vocabulary_size(rules->vocabulary), bits);
    for (uint32_t i = 0; i < rules->parameters.bias_count; i++) {
        if (rules->parameters.biases[i].value == -INFINITY) {
            ld_bitset_remove(bits, rules->parameters.biases[i].token);
        }
    }
    for (size_t i = 0; ld_preset_of(&rules->parameters)->holds_stops && i < rules->end_tokens.count;
         i++) {
        if (ld_vocabulary_kind(rules->vocabulary, rules->end_tokens.ids[i]) == LD_TOKEN_TEXT) {
            ld_bitset_remove(bits, rules->end_tokens.ids[i]);
        }
    }
    return output->banned_strings == NULL || remove_banned_pieces(output, bits, error);
}

struct phrases {
    struct ld_bytes *items;
    size_t count;
    size_t size; /* of them all */
};

static bool add_phrase(struct phrases *phrases, struct ld_bytes text, struct ld_error *error) {
    phrases->items[phrases->count++] = text;
    phrases->size += text.size;
    return phrases->size <= LD_MAX_FORESEEN_TEXT ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "must_finish takes up to %u bytes of banned_strings and bad_words_ids",
                   LD_MAX_FORESEEN_TEXT);
}

/* Special tokens add nothing to the text. False when memory runs out. */
static bool spell(const struct ld_bad_word *word, const struct ld_vocabulary *vocabulary,
                  struct ld_arena *arena, struct ld_bytes *text) {
    ld_buffer buffer = {0};
    bool is_whole = true;
    for (size_t i = 0; i <= word->prefix.count && is_whole; i++) {
        uint32_t token = i < word->prefix.count ? word->prefix.ids[i] : word->banned;
        struct ld_bytes piece = ld_vocabulary_piece(vocabulary, token);
        is_whole = ld_vocabulary_kind(vocabulary, token) != LD_TOKEN_TEXT ||
                   LD_ARRAY_APPEND(&buffer, piece.data, piece.size);
    }
    *text = (struct ld_bytes){ld_arena_copy(arena, buffer.items, buffer.count, 1), buffer.count};
    free(buffer.items);
    return is_whole && text->data != NULL;
}

static bool add_bad_words(const struct ld_rules *rules, uint32_t *unbanned, struct phrases *phrases,
                          struct ld_arena *arena, struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = rules->vocabulary;
    for (size_t i = 0; i < rules->bad_words.count; i++) {
        const struct ld_bad_word *word = &rules->bad_words.words[i];
        struct ld_bytes text = {0};
        if (ld_vocabulary_kind(vocabulary, word->banned) == LD_TOKEN_TEXT &&
            ld_vocabulary_piece(vocabulary, word->banned).size == 1 &&
            !spell(word, vocabulary, arena, &text)) {
            return ld_out_of_memory(error);
        }
        if (text.size <= 1) {
            ld_bitset_remove(unbanned, word->banned);
        } else if (!add_phrase(phrases, text, error)) {
            return false;
        }
    }
    return true;
}

bool ld_bans_gather(struct ld_output *output, struct ld_arena *arena, struct ld_bans *bans,
                    struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    const struct ld_language *strings =
        rules->banned_strings == NULL ? &(struct ld_language){0}
                                      : &ld_constraint_source(rules->banned_strings)->language;
    uint32_t size = ld_vocabulary_size(rules->vocabulary);
    size_t words = ld_bitset_words(size);
    uint32_t *unbanned = LD_ARENA_NEW(arena, uint32_t, words);
    struct phrases phrases = {
        .items =
            LD_ARENA_NEW(arena, struct ld_bytes, strings->string_count + rules->bad_words.count)};
    if (unbanned == NULL || phrases.items == NULL) {
        return ld_out_of_memory(error);
    }
    bool gathered = write_unbanned(output, unbanned, error) &&
                    add_bad_words(rules, unbanned, &phrases, arena, error);
    bool has_words = phrases.count > 0;
    for (size_t i = 0; i < strings->string_count && gathered; i++) {
        /* No token that is left has a banned byte. */
        gathered =
            strings->strings[i].size == 1 || add_phrase(&phrases, strings->strings[i], error);
    }
    /* Banned strings begin in the output, but bad words may begin in the prompt. */
    struct ld_token_list prompt = {output->tokens.items, has_words ? output->tokens.count : 0};
    *bans = (struct ld_bans){gathered && ld_bitset_count(unbanned, words) < size ? unbanned : NULL,
                             phrases.items, phrases.count, prompt};
    return gathered;
}
