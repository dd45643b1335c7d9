#include "mask/state_history.h"

#include <assert.h>
#include <stdlib.h>

struct ld_state_history_block {
    atomic_size_t references;
    struct ld_state_history_block *earlier;
    struct ld_history_entry entries[LD_HISTORY_BLOCK];
};

static struct ld_state_history_block *retain(struct ld_state_history_block *block) {
    if (block != NULL) {
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    }
    return block;
}

static void release(struct ld_state_history_block *block) {
    while (block != NULL && atomic_fetch_sub(&block->references, 1) == 1) {
        struct ld_state_history_block *earlier = block->earlier;
        free(block);
        block = earlier;
    }
}

void ld_state_history_start(struct ld_state_history *history, struct ld_history_entry start) {
    history->length = 0;
    history->earlier = NULL;
    history->latest[0] = start;
}

void ld_state_history_fork(struct ld_state_history *copy, const struct ld_state_history *history) {
    *copy = *history;
    retain(copy->earlier);
}

void ld_state_history_free(struct ld_state_history *history) {
    release(history->earlier);
}

/* NULL when the entry is among the latest. */
static const struct ld_state_history_block *block_of(const struct ld_state_history *history,
                                                     size_t position) {
    const struct ld_state_history_block *block = NULL;
    for (size_t i = position / LD_HISTORY_BLOCK; i < history->length / LD_HISTORY_BLOCK; i++) {
        block = block == NULL ? history->earlier : block->earlier;
    }
    return block;
}

struct ld_history_entry ld_state_history_back(const struct ld_state_history *history,
                                              size_t tokens_back) {
    assert(tokens_back <= history->length);
    size_t position = history->length - tokens_back;
    const struct ld_state_history_block *block = block_of(history, position);
    return (block == NULL ? history->latest : block->entries)[position % LD_HISTORY_BLOCK];
}

bool ld_state_history_push(struct ld_state_history *history, struct ld_history_entry entry) {
    size_t slot = (history->length + 1) % LD_HISTORY_BLOCK;
    if (slot == 0) {
        struct ld_state_history_block *block = malloc(sizeof *block);
        if (block == NULL) {
            return false;
        }
        atomic_init(&block->references, 1);
        block->earlier = history->earlier;
        memcpy(block->entries, history->latest, sizeof history->latest);
        history->earlier = block;
    }
    history->latest[slot] = entry;
    history->length++;
    return true;
}

void ld_state_history_rewind(struct ld_state_history *history, size_t count) {
    assert(count <= history->length);
    const struct ld_state_history_block *block = block_of(history, history->length - count);
    if (block != NULL) {
        memcpy(history->latest, block->entries, sizeof history->latest);
        struct ld_state_history_block *earlier = retain(block->earlier);
        release(history->earlier);
        history->earlier = earlier;
    }
    history->length -= count;
}

void ld_state_history_tokens(const struct ld_state_history *history, uint32_t *tokens) {
    const struct ld_history_entry *entries = history->latest;
    const struct ld_state_history_block *earlier = history->earlier;
    for (size_t position = history->length; position > 0; position--) {
        tokens[position - 1] = entries[position % LD_HISTORY_BLOCK].token;
        if (position % LD_HISTORY_BLOCK == 0) {
            entries = earlier->entries;
            earlier = earlier->earlier;
        }
    }
}
