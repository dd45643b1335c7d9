/* Each token is judged by the narrow abstraction, if that takes it. Near a maximum length it may
 * lack most of the words in the vocabulary, which are too many to find an ending for. Those are
 * given a token for each byte of the wide abstraction's ending, and for all that a completion may
 * add to that. Where a completion might be banned, they do not fit. */
#include "mask/finish/captured.h"

#include "base/utf8.h"
#include "mask/finish/moves.h"
#include "mask/finish/verdict.h"
#include "mask/regex/regex.h"

struct captured_origins {
    struct ld_origin exact;
    struct ld_origin narrow;
    struct ld_origin wide;
    bool has_text;     /* and not only an octet limit that is short of room */
    bool spells_words; /* a token at a time, and with no fear of a ban */
};

#define WORD_BYTES LD_PREFERRED_CHARACTERS "-"

static bool spells_words(const struct ld_alphabet *alphabet) {
    bool spells = alphabet->phrases == NULL;
    for (const char *byte = WORD_BYTES; *byte != '\0'; byte++) {
        spells &= alphabet->is_token[(uint8_t)*byte];
    }
    return spells;
}

static bool is_word(struct ld_bytes piece) {
    size_t size = 0;
    while (size < piece.size &&
           (piece.data[size] > INT8_MAX || ld_byte_is_among(piece.data[size], WORD_BYTES))) {
        size++;
    }
    return size == piece.size && ld_utf8_valid_prefix(piece) == size;
}

static uint32_t tokens_after(struct ld_endings *endings, const struct captured_origins *from,
                             struct ld_bytes piece) {
    const struct ld_tail *tail = ld_ending_as(endings, from->narrow, piece, LD_CAPTURED_NARROWED);
    if (tail != NULL && tail->size < LD_FAR) {
        return tail->token_count;
    }
    if (!from->has_text || !is_word(piece)) {
        tail = ld_ending_as(endings, from->exact, piece, LD_CAPTURED_KEPT);
        return tail == NULL ? LD_FAR : tail->token_count;
    }
    tail = ld_ending_as(endings, from->wide, piece, LD_CAPTURED_WIDENED);
    return tail != NULL && tail->token_count < LD_FAR && from->spells_words
               ? tail->size + LD_COMPLETION_SLACK
               : LD_FAR - 1;
}

static uint32_t tokens_after_whole(struct ld_endings *endings, struct ld_origin at,
                                   uint32_t token) {
    struct ld_bytes text = ld_text_of_token(endings->machine->index, token);
    struct ld_origin after = {ld_endings_take(endings, at.state, token),
                              ld_phrases_read(endings->alphabet->phrases, at.phrase, text).state};
    return after.state == LD_DEAD
               ? 0
               : ld_ending_after(endings, after, (struct ld_bytes){0})->token_count;
}

struct ld_token_set *ld_fitting_in_captured(struct ld_endings *endings, struct ld_origin at,
                                            struct ld_token_set *mask, uint32_t left,
                                            uint32_t *hopeless) {
    const struct ld_index *index = endings->machine->index;
    struct ld_meter *meter = &endings->machine->meter;
    struct captured_origins from = {
        at,
        {ld_endings_abstract_as(endings, at.state, LD_CAPTURED_NARROWED), at.phrase},
        {ld_endings_abstract_as(endings, at.state, LD_CAPTURED_WIDENED), at.phrase},
        ld_guide_has_captured(endings->machine->recogniser, ld_endings_abstract(endings, at.state)),
        spells_words(endings->alphabet),
    };
    ld_ids tokens = {0};
    struct ld_set_recipe late = {.sets = {&mask, .count = 1}};
    ld_meter_allocated(meter, ld_token_set_list(mask, &tokens));
    for (size_t i = 0; i < tokens.count && ld_meter_ok(meter); i++) {
        uint32_t token = tokens.items[i];
        uint32_t needed = index->roles[token] == LD_ROLE_TEXT
                              ? tokens_after(endings, &from, ld_index_piece(index, token))
                              : tokens_after_whole(endings, at, token);
        *hopeless += needed >= LD_FAR;
        ld_meter_allocated(meter, needed <= left || LD_ARRAY_PUSH(&late.removed, token));
    }
    struct ld_token_set *fitting =
        ld_token_set_from_recipe(index, ld_set_recipe_key(index, &late), &late);
    free(tokens.items);
    free(late.removed.items);
    return fitting;
}
