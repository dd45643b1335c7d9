/* Where a matcher has been, token by token. The latest places lie in the trail itself, and earlier
 * ones in blocks that forks share, so a fork costs the same at any length and a rewind never
 * allocates. */
#pragma once

#include "mask/reading.h"
#include "mask/recogniser.h"

#define LD_TRAIL_BLOCK 32

struct ld_footprint {
    ld_state state;
    uint32_t token; /* the one that led here */
    bool is_match;
    bool dropped_space;               /* the token was read without its first byte */
    const struct ld_reading *reading; /* NULL when the constraint has no names and no thought */
};

struct ld_trail_block;

struct ld_trail {
    size_t length; /* in tokens; footprint 0 is the start */
    struct ld_trail_block *earlier;
    struct ld_footprint latest[LD_TRAIL_BLOCK];
};

void ld_trail_start(struct ld_trail *trail, struct ld_footprint start);
void ld_trail_fork(struct ld_trail *copy, const struct ld_trail *trail);
void ld_trail_free(struct ld_trail *trail);

static inline struct ld_footprint ld_trail_last(const struct ld_trail *trail) {
    return trail->latest[trail->length % LD_TRAIL_BLOCK];
}

struct ld_footprint ld_trail_back(const struct ld_trail *trail, size_t tokens_back);

/* Returns false, having changed nothing, when memory runs out. */
bool ld_trail_push(struct ld_trail *trail, struct ld_footprint footprint);
void ld_trail_rewind(struct ld_trail *trail, size_t count);

/* Writes all `length` tokens, in order. */
void ld_trail_tokens(const struct ld_trail *trail, uint32_t *tokens);
