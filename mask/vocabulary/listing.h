/* The tokens that a reader has found so far, in any order, before they become a vocabulary. */
#pragma once

#include "mask/support/array.h"
#include "mask/vocabulary/vocabulary.h"

struct ld_listed_token {
    uint32_t offset; /* of its piece in the listing's bytes */
    uint16_t size;
    uint8_t kind; /* padding until the id is listed */
    bool is_end;
};

/* All zeros is an empty listing. */
struct ld_listing {
    LD_ARRAY(struct ld_listed_token) tokens; /* by id */
    LD_ARRAY(uint8_t) bytes;
    bool omits_special_tokens; /* so the options may name ids that are not listed */
};

/* Whether a token has this id. */
bool ld_listing_has(const struct ld_listing *listing, uint64_t id);
struct ld_bytes ld_listing_piece(const struct ld_listing *listing, uint32_t id);

/* Copies the piece. `add` refuses an id that is taken, and `replace` does not. */
bool ld_listing_add(struct ld_listing *listing, uint64_t id, struct ld_bytes piece,
                    enum ld_token_kind kind, struct ld_error *error);
bool ld_listing_replace(struct ld_listing *listing, uint64_t id, struct ld_bytes piece,
                        enum ld_token_kind kind, struct ld_error *error);

/* Each takes an id that is listed, or that the listing may omit. */
bool ld_listing_mark_special(struct ld_listing *listing, uint64_t id, struct ld_error *error);
bool ld_listing_mark_end(struct ld_listing *listing, uint64_t id, struct ld_error *error);

/* Adds padding up to a size that holds every listed id. 0 adds none. */
bool ld_listing_pad(struct ld_listing *listing, uint32_t size, struct ld_error *error);

/* Marks the options' tokens, and pads the listing to their size. */
bool ld_listing_apply(struct ld_listing *listing, const struct ld_vocabulary_options *options,
                      struct ld_error *error);

void ld_listing_free(struct ld_listing *listing);

/* Applies the options, and returns one reference or NULL. */
struct ld_vocabulary *ld_vocabulary_from_listing(struct ld_listing *listing,
                                                 const struct ld_vocabulary_options *options,
                                                 struct ld_error *error);
