/* One sequence's progress through a constraint. A matcher is used by one thread at a time, and
 * matchers of one constraint by any threads at once.
 *
 * A call that fails changes nothing. Any call with an error can fail with LD_LIMIT_EXCEEDED or
 * LD_EXHAUSTED. */
#pragma once

#include "mask/compiler.h"
#include "mask/part_marks.h"

/* The tokens after which the text can still be completed to a match. It is either `bits`, over the
 * whole vocabulary, or, when that is NULL, ascending `ids`.
 *
 * It never holds padding, nor an end token that the constraint does not name: whether the output
 * may end is for the sequence to say, from ld_matcher_is_match. */
struct ld_mask {
    const uint32_t *bits;
    const uint32_t *ids;
    uint32_t count; /* of allowed tokens, in either form */
};

struct ld_cache;
struct ld_matcher;
struct ld_network;

/* Both return NULL when memory runs out. A matcher holds a reference to its constraint. */
struct ld_matcher *ld_matcher_new(struct ld_constraint *constraint);
struct ld_matcher *ld_matcher_fork(const struct ld_matcher *matcher);
/* Takes NULL too. */
void ld_matcher_free(struct ld_matcher *matcher);

/* What the way to a match must avoid. All zeros bans nothing. */
struct ld_bans {
    const uint32_t *unbanned;       /* a bitset of the tokens that it may have; NULL for all */
    const struct ld_bytes *phrases; /* texts that it may not complete; none is empty */
    size_t phrase_count;
    struct ld_token_list before; /* tokens ahead of the output, in which a phrase may begin */
};

/* From now on a token is allowed only if a match can be reached after it, with `max_tokens` in all.
 * The matcher must be new. Fails with LD_INVALID_ARGUMENT, and names a count that is enough, if no
 * match is within reach. */
bool ld_matcher_set_budget(struct ld_matcher *matcher, uint32_t max_tokens, struct ld_bans bans,
                           struct ld_error *error);

/* Whether the budget takes any token out of the mask that a larger one could leave in. */
bool ld_matcher_budget_binds(struct ld_matcher *matcher, bool *binds, struct ld_error *error);

/* Has a new matcher and its forks count the states that they need in that cache's size. It must
 * outlive them. */
void ld_matcher_charge_to(struct ld_matcher *matcher, struct ld_cache *account);
/* The bytes that it holds besides those. Takes NULL too. */
size_t ld_matcher_memory(const struct ld_matcher *matcher);

/* The mask is shared, and stays valid until this matcher next accepts, rewinds or is freed. Until
 * then, asking again costs nothing. */
bool ld_matcher_mask(struct ld_matcher *matcher, struct ld_mask *mask, struct ld_error *error);

/* Takes any id below the vocabulary's size, and fails with LD_TOKEN_REJECTED exactly when the mask
 * lacks it. It computes the mask only under a budget. */
bool ld_matcher_accept(struct ld_matcher *matcher, uint32_t token, struct ld_error *error);

/* Takes back the last `count` accepted tokens; there must be that many. */
void ld_matcher_rewind(struct ld_matcher *matcher, size_t count);

/* Whether the last token was the first, and its piece starts with a space that is no part of the
 * text. */
bool ld_matcher_dropped_space(const struct ld_matcher *matcher);

/* Whether the text so far is a whole match. */
bool ld_matcher_is_match(const struct ld_matcher *matcher);

/* NULL when the constraint has no names and no thought. It lasts until the matcher's next call. */
const struct ld_reading *ld_matcher_reading(const struct ld_matcher *matcher);

/* NULL unless the constraint is made of parts. It lasts as long. */
const struct ld_network *ld_matcher_network(const struct ld_matcher *matcher);

/* Whether the text as it was `tokens_back` tokens ago, followed by `more`, is a whole match. */
bool ld_matcher_matches_at(struct ld_matcher *matcher, size_t tokens_back, struct ld_bytes more,
                           bool *matches, struct ld_error *error);

/* Writes the bytes with which every match goes on from here, up to `capacity` of them. */
bool ld_matcher_forced_text(struct ld_matcher *matcher, uint8_t *text, size_t capacity,
                            size_t *size, struct ld_error *error);
