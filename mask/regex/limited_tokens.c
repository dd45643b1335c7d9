/* Each token that the mask lacks so far is read by itself, if the wide term takes it. One that is
 * ASCII is stepped from the state, since all of one length lead to the same octet limit. Any other
 * would make new terms, and is read without them. */
#include "mask/regex/limited_tokens.h"

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/regex/limited.h"
#include "mask/regex/sweep.h"
#include "mask/tokens/assembly.h"

/* The tokens of the class and of the term's alphabet that the builder lacks. Returns a bitset for
 * the caller to free, or NULL. */
static uint32_t *list_lacking(const struct ld_pool *pool, ld_term term,
                              struct ld_character_class characters,
                              struct ld_mask_builder *builder) {
    uint32_t alphabet[LD_COUNT_OF(characters.ascii)] = {0};
    ld_term_alphabet(pool, term, alphabet);
    for (size_t word = 0; word < LD_COUNT_OF(alphabet); word++) {
        characters.ascii[word] &= alphabet[word];
    }
    uint32_t *tokens = ld_mask_new_bits(builder);
    if (tokens == NULL) {
        return NULL;
    }
    ld_token_set_add_to(ld_mask_class_tokens(builder, characters, UINT32_MAX), tokens);
    for (size_t i = 0; i < builder->recipe.sets.count; i++) {
        ld_token_set_remove_from(builder->recipe.sets.items[i], tokens);
    }
    for (size_t i = 0; i < builder->recipe.added.count; i++) {
        ld_bitset_remove(tokens, builder->recipe.added.items[i]);
    }
    return tokens;
}

/* Whether the piece has only whole characters, of which some are wide and none is a separator. */
static bool is_wide_word(struct ld_bytes piece) {
    bool has_wide = false;
    for (size_t at = 0; at < piece.size;) {
        struct ld_utf8 next = ld_utf8_decode(piece.data + at, piece.size - at);
        if (next.status != LD_UTF8_WHOLE || ld_octets_is_separator(next.character)) {
            return false;
        }
        has_wide |= next.size > 1;
        at += next.size;
    }
    return has_wide;
}

static bool takes_word(struct ld_pool *pool, struct ld_limited reading, struct ld_bytes piece) {
    bool takes = true;
    for (size_t at = 0; at < piece.size && takes;) {
        struct ld_utf8 next = ld_utf8_decode(piece.data + at, piece.size - at);
        takes = ld_limited_step(pool, &reading, next.character);
        at += next.size;
    }
    return takes;
}

void ld_add_limited_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                           struct ld_character_class characters, struct ld_mask_builder *builder) {
    struct ld_limited start;
    ld_limited_start(pool, strings, &start);
    uint32_t *tokens = ld_term_has_captured(pool, start.wide.term)
                           ? NULL
                           : list_lacking(pool, start.wide.term, characters, builder);
    if (tokens == NULL) {
        return;
    }
    for (uint32_t word = 0; word < ld_bitset_words(builder->index->size); word++) {
        for (uint32_t bits = tokens[word]; bits != 0 && ld_meter_ok(pool->meter);
             bits &= bits - 1) {
            uint32_t token = word * 32 + (uint32_t)__builtin_ctz(bits);
            struct ld_bytes piece = ld_index_piece(builder->index, token);
            if (!ld_strings_take(pool, start.wide, piece) ||
                !(is_wide_word(piece) ? takes_word(pool, start, piece)
                                      : ld_strings_take(pool, strings, piece))) {
                ld_bitset_remove(tokens, token);
            }
        }
    }
    ld_mask_add_bits(builder, tokens);
    free(tokens);
}
