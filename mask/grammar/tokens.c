/* Reads the notation for whole tokens that llama.cpp and llguidance share: <think> by its piece,
 * <[7]> and <[7,10-19]> by id, <[^7]> for any other, and <[*]> for any. */
#include "mask/compose/token_choice.h"
#include "mask/grammar/regular.h"

static void read_ids(struct ld_lexer *lexer, ld_range_array *ids) {
    do {
        const uint8_t *place = lexer->at;
        struct ld_range range = {0};
        bool is_read = ld_lexer_read_count(lexer, &range.first);
        range.last = range.first;
        if (!is_read || (ld_lexer_take(lexer, "-") && !ld_lexer_read_count(lexer, &range.last)) ||
            range.first > range.last) {
            ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                          "expected a token's id or a range of them, as in <[7]> or <[7,10-19]>");
        }
        ld_meter_allocated(lexer->pool->meter, LD_ARRAY_PUSH(ids, range));
    } while (ld_lexer_take(lexer, ","));
}

/* A special token if one has the piece, and else a token of text, as Qwen3's <think> is. */
static void find_named(struct ld_lexer *lexer, struct ld_bytes piece, ld_range_array *ids) {
    struct ld_token_list found = ld_tokens_with_piece(lexer->grammar->embeddings->index, piece);
    for (size_t i = 0; i < found.count; i++) {
        ld_meter_allocated(lexer->pool->meter,
                           LD_ARRAY_PUSH(ids, (struct ld_range){found.ids[i], found.ids[i]}));
    }
    if (ids->count == 0) {
        ld_lexer_fail(lexer, piece.data, LD_INVALID_ARGUMENT,
                      "the vocabulary has no token %s; write text in quotes, and a rule's name "
                      "without angle brackets",
                      ld_quote(piece).text);
    }
}

static struct ld_bytes read_piece(struct ld_lexer *lexer) {
    const uint8_t *opening = lexer->at++;
    for (int byte; (byte = ld_lexer_peek(lexer, 0)) > ' ' && byte != '<' && byte != '>';) {
        lexer->at++;
    }
    if (lexer->at == opening + 1 || !ld_lexer_take(lexer, ">")) {
        ld_lexer_fail(lexer, opening, LD_INVALID_ARGUMENT,
                      "a token is written as <name> or <[id]>, with no space inside");
    }
    return (struct ld_bytes){opening, (size_t)(lexer->at - opening)};
}

const struct ld_expression *ld_lexer_tokens(struct ld_lexer *lexer, const uint8_t *place,
                                            const ld_range_array *ids, bool is_complement) {
    if (!ld_meter_ok(lexer->pool->meter)) {
        return &ld_no_text;
    }
    uint32_t label =
        ld_embed_tokens(lexer->grammar->embeddings, ids->items, ids->count, is_complement);
    ld_lexer_locate_failure(lexer, place);
    return ld_grammar_whole(lexer->grammar, label, (struct ld_ending){0});
}

const struct ld_expression *ld_lexer_read_tokens(struct ld_lexer *lexer, bool is_complement) {
    const uint8_t *place = lexer->at;
    const struct ld_expression *tokens = NULL;
    ld_range_array ids = {0};
    if (ld_lexer_take(lexer, "<[*]>")) {
        is_complement = !is_complement;
    } else if (ld_lexer_take(lexer, "<[")) {
        is_complement ^= ld_lexer_take(lexer, "^");
        read_ids(lexer, &ids);
        if (!ld_lexer_take(lexer, "]>")) {
            ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "this <[ has no closing ]>");
        }
    } else if (lexer->grammar->embeddings->index != NULL) {
        find_named(lexer, read_piece(lexer), &ids);
    } else {
        /* With no vocabulary, as when a text is checked, a token is its piece. */
        ld_term piece = ld_term_literal(lexer->pool, read_piece(lexer));
        tokens = ld_grammar_whole(lexer->grammar, is_complement ? LD_TERM_ANY_CHARACTER : piece,
                                  (struct ld_ending){0});
    }
    tokens = tokens != NULL ? tokens : ld_lexer_tokens(lexer, place, &ids, is_complement);
    free(ids.items);
    return tokens;
}
