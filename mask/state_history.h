/* Where a matcher has been, token by token. The latest places lie in the history itself, and
 * earlier ones in blocks that forks share, so a fork costs the same at any length and a rewind
 * never allocates. */
#pragma once

#include "mask/part_marks.h"
#include "mask/recogniser.h"

#define LD_HISTORY_BLOCK 32

struct ld_history_entry {
    ld_state state;
    uint32_t token; /* the one that led here */
    bool is_match;
    bool dropped_space;               /* the token was read without its first byte */
    const struct ld_reading *reading; /* NULL when the constraint has no names and no thought */
};

struct ld_state_history_block;

struct ld_state_history {
    size_t length; /* in tokens; entry 0 is the start */
    struct ld_state_history_block *earlier;
    struct ld_history_entry latest[LD_HISTORY_BLOCK];
};

void ld_state_history_start(struct ld_state_history *history, struct ld_history_entry start);
void ld_state_history_fork(struct ld_state_history *copy, const struct ld_state_history *history);
void ld_state_history_free(struct ld_state_history *history);

static inline struct ld_history_entry
ld_state_history_last(const struct ld_state_history *history) {
    return history->latest[history->length % LD_HISTORY_BLOCK];
}

struct ld_history_entry ld_state_history_back(const struct ld_state_history *history,
                                              size_t tokens_back);

/* Returns false, having changed nothing, when memory runs out. */
bool ld_state_history_push(struct ld_state_history *history, struct ld_history_entry entry);
void ld_state_history_rewind(struct ld_state_history *history, size_t count);

/* Writes all `length` tokens, in order. */
void ld_state_history_tokens(const struct ld_state_history *history, uint32_t *tokens);
