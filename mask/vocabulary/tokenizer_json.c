/* Reads Hugging Face's tokenizer.json: the model's tokens, spelt out by the decoder, and then the
 * added tokens. Merges and scores matter only for encoding. */
#include "mask/vocabulary/field.h"
#include "mask/vocabulary/reading.h"

static bool add_token(struct ld_tokenizer_reading *reading, uint32_t id, struct ld_bytes name,
                      bool is_unknown) {
    if (is_unknown) {
        return ld_listing_add(&reading->listing, id, name, LD_TOKEN_SPECIAL, reading->error);
    }
    struct ld_piece_buffer piece;
    return ld_spelling_decode(&reading->spelling, name, &piece, reading->error) &&
           ld_listing_add(&reading->listing, id, ld_piece_buffer_bytes(&piece), LD_TOKEN_TEXT,
                          reading->error);
}

/* BPE, WordPiece and WordLevel models map names to ids. */
static bool read_map(struct ld_tokenizer_reading *reading, const struct ld_json *model,
                     const struct ld_json *tokens) {
    struct ld_bytes unknown = {0};
    if (ld_field(model, "unk_token") != NULL &&
        !ld_field_string(model, "unk_token", &unknown, reading->error)) {
        return false;
    }
    for (size_t i = 0; i < tokens->count; i++) {
        const struct ld_json_member *token = &tokens->members[i];
        bool is_unknown = unknown.size > 0 && ld_bytes_equal(token->key, unknown);
        uint32_t id;
        if (!ld_field_number(&token->value, "the id", &id, reading->error) ||
            !add_token(reading, id, token->key, is_unknown)) {
            ld_error_prefix(reading->error, "model.vocab[%s]", ld_quote(token->key).text);
            return false;
        }
    }
    return true;
}

/* A Unigram model lists [name, score] in the order of the ids. */
static bool read_list(struct ld_tokenizer_reading *reading, const struct ld_json *model,
                      const struct ld_json *tokens) {
    const struct ld_json *unknown = ld_field(model, "unk_id");
    uint32_t unknown_id = UINT32_MAX;
    if (unknown != NULL && !ld_field_number(unknown, "unk_id", &unknown_id, reading->error)) {
        return false;
    }
    for (uint32_t id = 0; id < tokens->count; id++) {
        const struct ld_json *pair = &tokens->items[id];
        if (pair->type != LD_JSON_ARRAY || pair->count != 2 ||
            pair->items[0].type != LD_JSON_STRING) {
            return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                           "model.vocab[%u] must be a pair of a string and a score", id);
        }
        if (!add_token(reading, id, ld_json_text(&pair->items[0]), id == unknown_id)) {
            return false;
        }
    }
    return true;
}

bool ld_read_added_token(struct ld_tokenizer_reading *reading, uint32_t id,
                         const struct ld_json *token) {
    struct ld_piece_listing *listing = &reading->listing;
    struct ld_bytes content;
    struct ld_piece_buffer decoded;
    bool is_special;
    if (!ld_field_string(token, "content", &content, reading->error) ||
        !ld_field_flag(token, "special", &is_special, reading->error) ||
        !ld_spelling_decode(&reading->spelling, content, &decoded, reading->error)) {
        return false;
    }
    struct ld_bytes piece = ld_piece_buffer_bytes(&decoded);
    bool is_listed = ld_listing_has(listing, id);
    /* Added tokens are matched before the text is mapped to the byte-level alphabet, so a new one
     * is not written in it. */
    if (is_special || (ld_spelling_has(&reading->spelling, LD_SPELLING_BYTE_LEVEL) &&
                       !(is_listed && ld_bytes_equal(piece, ld_listing_piece(listing, id))))) {
        piece = content;
    }
    /* One file's silence does not undo another's word that a token is special. */
    if (is_listed && listing->tokens.items[id].kind == LD_TOKEN_SPECIAL &&
        (listing->tokens.items[id].is_end ||
         ld_bytes_equal(content, ld_listing_piece(listing, id)))) {
        is_special = true;
        piece = content;
    }
    if (!ld_listing_replace(listing, id, piece, is_special ? LD_TOKEN_SPECIAL : LD_TOKEN_TEXT,
                            reading->error)) {
        return false;
    }
    listing->tokens.items[id].is_added = true;
    return true;
}

static bool read_added_token(struct ld_tokenizer_reading *reading, const struct ld_json *token) {
    uint32_t id;
    if (!ld_field_number(ld_field(token, "id"), "the id", &id, reading->error)) {
        return false;
    }
    if (ld_listing_has(&reading->listing, id) && reading->listing.tokens.items[id].is_added) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "token id %u is given twice, first to %s", id,
                       ld_quote(ld_listing_piece(&reading->listing, id)).text);
    }
    return ld_read_added_token(reading, id, token);
}

static bool read_added_tokens(struct ld_tokenizer_reading *reading, const struct ld_json *tokens) {
    if (tokens != NULL && tokens->type != LD_JSON_ARRAY) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT, "\"added_tokens\" must be an array");
    }
    for (size_t i = 0; tokens != NULL && i < tokens->count; i++) {
        if (!read_added_token(reading, &tokens->items[i])) {
            ld_error_prefix(reading->error, "added_tokens[%zu]", i);
            return false;
        }
    }
    return true;
}

bool ld_read_tokenizer_json(struct ld_tokenizer_reading *reading, struct ld_bytes file) {
    const struct ld_json *root = ld_read_object(reading, file);
    if (root == NULL) {
        return false;
    }
    const struct ld_json *model = ld_field(root, "model");
    const struct ld_json *tokens = ld_field(model, "vocab");
    if (tokens == NULL || (tokens->type != LD_JSON_OBJECT && tokens->type != LD_JSON_ARRAY)) {
        return LD_FAIL(reading->error, LD_INVALID_ARGUMENT,
                       "the file is JSON but not a tokenizer.json: it has no tokens at "
                       "model.vocab; transformers can save one from a vocab.json");
    }
    if (!ld_spelling_read(&reading->spelling, root, reading->error)) {
        return false;
    }
    reading->listing.drops_first_space = reading->spelling.drops_first_space;
    return (tokens->type == LD_JSON_OBJECT ? read_map : read_list)(reading, model, tokens) &&
           read_added_tokens(reading, ld_field(root, "added_tokens"));
}
