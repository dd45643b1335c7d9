/* The tokens that a reader has found so far, in any order, before they become a vocabulary. */
#pragma once

#include "base/array.h"
#include "mask/vocabulary/vocabulary.h"

struct ld_listed_token {
    uint32_t offset; /* of its piece in the listing's bytes */
    uint16_t size;
    uint8_t kind; /* padding until the id is listed */
    bool is_end : 1;
    bool is_added : 1; /* to the tokenizer after its training, so the model may lack it */
};

/* All zeros is an empty listing. */
struct ld_piece_listing {
    LD_ARRAY(struct ld_listed_token) tokens; /* by id */
    LD_ARRAY(uint8_t) bytes;
    bool drops_first_space;
    bool omits_special_tokens; /* so the options may name ids that are not listed */
};

/* Whether a token has this id. */
bool ld_listing_has(const struct ld_piece_listing *listing, uint64_t id);
struct ld_bytes ld_listing_piece(const struct ld_piece_listing *listing, uint32_t id);
/* Sets `id` to the last token of that kind with that piece, if there is one. */
bool ld_listing_find(const struct ld_piece_listing *listing, struct ld_bytes piece,
                     enum ld_token_kind kind, uint32_t *id);

/* Copies the piece. `add` refuses an id that is taken, and `replace` does not. */
bool ld_listing_add(struct ld_piece_listing *listing, uint64_t id, struct ld_bytes piece,
                    enum ld_token_kind kind, struct ld_error *error);
bool ld_listing_replace(struct ld_piece_listing *listing, uint64_t id, struct ld_bytes piece,
                        enum ld_token_kind kind, struct ld_error *error);

/* Takes an id that is listed, or that the listing may omit. */
bool ld_listing_mark_end(struct ld_piece_listing *listing, uint64_t id, struct ld_error *error);
void ld_listing_clear_ends(struct ld_piece_listing *listing);

/* A size must hold every token but the added ones that are no end tokens. 0 stands for the size
 * that the listing has. */
bool ld_listing_check_size(const struct ld_piece_listing *listing, uint32_t size,
                           struct ld_error *error);
bool ld_listing_resize(struct ld_piece_listing *listing, uint32_t size, struct ld_error *error);

/* Marks the options' tokens, and pads the listing to their size. */
bool ld_listing_apply(struct ld_piece_listing *listing, const struct ld_vocabulary_options *options,
                      struct ld_error *error);

void ld_listing_free(struct ld_piece_listing *listing);

/* Applies the options, and returns one reference or NULL. */
struct ld_vocabulary *ld_vocabulary_from_listing(struct ld_piece_listing *listing,
                                                 const struct ld_vocabulary_options *options,
                                                 struct ld_error *error);
