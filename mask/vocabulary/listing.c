/* Collects tokens by id, and holds every source of them to the same limits. */
#include "mask/vocabulary/listing.h"

#include <inttypes.h>

enum {
    MAX_PIECE_BYTES = 256 << 20
};

bool ld_listing_has(const struct ld_piece_listing *listing, uint64_t id) {
    return id < listing->tokens.count && listing->tokens.items[id].kind != LD_TOKEN_PADDING;
}

struct ld_bytes ld_listing_piece(const struct ld_piece_listing *listing, uint32_t id) {
    struct ld_listed_token token = listing->tokens.items[id];
    return token.size == 0 ? ld_bytes_of("")
                           : (struct ld_bytes){listing->bytes.items + token.offset, token.size};
}

bool ld_listing_find(const struct ld_piece_listing *listing, struct ld_bytes piece,
                     enum ld_token_kind kind, uint32_t *id) {
    for (*id = (uint32_t)listing->tokens.count; (*id)-- > 0;) {
        if (listing->tokens.items[*id].kind == kind &&
            ld_bytes_equal(ld_listing_piece(listing, *id), piece)) {
            return true;
        }
    }
    return false;
}

static bool pad(struct ld_piece_listing *listing, size_t size, struct ld_error *error) {
    size_t id = listing->tokens.count;
    if (id >= size) {
        return true;
    }
    if (!LD_ARRAY_RESERVE(&listing->tokens, size - id)) {
        return ld_out_of_memory(error);
    }
    for (struct ld_listed_token *tokens = listing->tokens.items; id < size; id++) {
        tokens[id] = (struct ld_listed_token){.kind = LD_TOKEN_PADDING};
    }
    listing->tokens.count = size;
    return true;
}

bool ld_listing_replace(struct ld_piece_listing *listing, uint64_t id, struct ld_bytes piece,
                        enum ld_token_kind kind, struct ld_error *error) {
    if (id >= LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "token id %" PRIu64 " is too large; a vocabulary has at most %u ids", id,
                       LD_MAX_VOCABULARY_SIZE);
    }
    if (piece.size > LD_MAX_PIECE_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the piece of token %" PRIu64 " has %zu bytes; the limit is %d", id,
                       piece.size, LD_MAX_PIECE_SIZE);
    }
    if (listing->bytes.count + piece.size > MAX_PIECE_BYTES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the pieces take more than the limit of %d bytes in all", MAX_PIECE_BYTES);
    }
    if (!pad(listing, id + 1, error)) {
        return false;
    }
    struct ld_listed_token *token = &listing->tokens.items[id];
    token->offset = (uint32_t)listing->bytes.count;
    token->size = (uint16_t)piece.size;
    token->kind = kind;
    return LD_ARRAY_APPEND(&listing->bytes, piece.data, piece.size) || ld_out_of_memory(error);
}

bool ld_listing_add(struct ld_piece_listing *listing, uint64_t id, struct ld_bytes piece,
                    enum ld_token_kind kind, struct ld_error *error) {
    if (ld_listing_has(listing, id)) {
        return LD_FAIL(
            error, LD_INVALID_ARGUMENT, "token id %" PRIu64 " is given twice, to %s and to %s", id,
            ld_quote(ld_listing_piece(listing, (uint32_t)id)).text, ld_quote(piece).text);
    }
    return ld_listing_replace(listing, id, piece, kind, error);
}

static bool make_special(struct ld_piece_listing *listing, uint64_t id, const char *role,
                         struct ld_error *error) {
    if (ld_listing_has(listing, id)) {
        listing->tokens.items[id].kind = LD_TOKEN_SPECIAL;
        return true;
    }
    if (listing->omits_special_tokens) {
        return ld_listing_add(listing, id, ld_bytes_of(""), LD_TOKEN_SPECIAL, error);
    }
    if (id < listing->tokens.count) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "%s token %" PRIu64 " is padding; it must be an id that a token has", role,
                       id);
    }
    return LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "%s token %" PRIu64 " is out of range; the tokens' ids are below %zu", role, id,
                   listing->tokens.count);
}

bool ld_listing_mark_end(struct ld_piece_listing *listing, uint64_t id, struct ld_error *error) {
    if (!make_special(listing, id, "end", error)) {
        return false;
    }
    listing->tokens.items[id].is_end = true;
    return true;
}

void ld_listing_clear_ends(struct ld_piece_listing *listing) {
    for (size_t id = 0; id < listing->tokens.count; id++) {
        listing->tokens.items[id].is_end = false;
    }
}

bool ld_listing_check_size(const struct ld_piece_listing *listing, uint32_t size,
                           struct ld_error *error) {
    if (size > LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "size %u is too large; a vocabulary has at most %u ids", size,
                       LD_MAX_VOCABULARY_SIZE);
    }
    for (size_t needed = listing->tokens.count; size != 0 && needed > size; needed--) {
        struct ld_listed_token last = listing->tokens.items[needed - 1];
        if (last.kind != LD_TOKEN_PADDING && (!last.is_added || last.is_end)) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "size %u is too small for token %zu; it must be at least %zu", size,
                           needed - 1, needed);
        }
    }
    return true;
}

bool ld_listing_resize(struct ld_piece_listing *listing, uint32_t size, struct ld_error *error) {
    if (!ld_listing_check_size(listing, size, error) || !pad(listing, size, error)) {
        return false;
    }
    listing->tokens.count = size != 0 ? size : listing->tokens.count;
    return true;
}

bool ld_listing_apply(struct ld_piece_listing *listing, const struct ld_vocabulary_options *options,
                      struct ld_error *error) {
    if (listing->tokens.count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "a vocabulary needs at least one token");
    }
    if (options->first_space != LD_FIRST_SPACE_AS_IN_FILE) {
        listing->drops_first_space = options->first_space == LD_FIRST_SPACE_DROPPED;
    }
    if (options->end_tokens.count > 0) {
        ld_listing_clear_ends(listing);
    }
    for (size_t i = 0; i < options->end_tokens.count; i++) {
        if (!ld_listing_mark_end(listing, options->end_tokens.ids[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < options->special_tokens.count; i++) {
        if (!make_special(listing, options->special_tokens.ids[i], "special", error)) {
            return false;
        }
    }
    return ld_listing_resize(listing, options->size, error);
}

void ld_listing_free(struct ld_piece_listing *listing) {
    free(listing->tokens.items);
    free(listing->bytes.items);
    *listing = (struct ld_piece_listing){0};
}
