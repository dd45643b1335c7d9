#include "mask/trail.h"

#include <assert.h>
#include <stdlib.h>

struct ld_trail_block {
    atomic_size_t references;
    struct ld_trail_block *earlier;
    struct ld_footprint footprints[LD_TRAIL_BLOCK];
};

static struct ld_trail_block *retain(struct ld_trail_block *block) {
    if (block != NULL) {
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    }
    return block;
}

static void release(struct ld_trail_block *block) {
    while (block != NULL && atomic_fetch_sub(&block->references, 1) == 1) {
        struct ld_trail_block *earlier = block->earlier;
        free(block);
        block = earlier;
    }
}

void ld_trail_start(struct ld_trail *trail, struct ld_footprint start) {
    trail->length = 0;
    trail->earlier = NULL;
    trail->latest[0] = start;
}

void ld_trail_fork(struct ld_trail *copy, const struct ld_trail *trail) {
    *copy = *trail;
    retain(copy->earlier);
}

void ld_trail_free(struct ld_trail *trail) {
    release(trail->earlier);
}

/* NULL when the footprint is among the latest. */
static const struct ld_trail_block *block_of(const struct ld_trail *trail, size_t position) {
    const struct ld_trail_block *block = NULL;
    for (size_t i = position / LD_TRAIL_BLOCK; i < trail->length / LD_TRAIL_BLOCK; i++) {
        block = block == NULL ? trail->earlier : block->earlier;
    }
    return block;
}

struct ld_footprint ld_trail_back(const struct ld_trail *trail, size_t tokens_back) {
    assert(tokens_back <= trail->length);
    size_t position = trail->length - tokens_back;
    const struct ld_trail_block *block = block_of(trail, position);
    return (block == NULL ? trail->latest : block->footprints)[position % LD_TRAIL_BLOCK];
}

bool ld_trail_push(struct ld_trail *trail, struct ld_footprint footprint) {
    size_t slot = (trail->length + 1) % LD_TRAIL_BLOCK;
    if (slot == 0) {
        struct ld_trail_block *block = malloc(sizeof *block);
        if (block == NULL) {
            return false;
        }
        atomic_init(&block->references, 1);
        block->earlier = trail->earlier;
        memcpy(block->footprints, trail->latest, sizeof trail->latest);
        trail->earlier = block;
    }
    trail->latest[slot] = footprint;
    trail->length++;
    return true;
}

void ld_trail_rewind(struct ld_trail *trail, size_t count) {
    assert(count <= trail->length);
    const struct ld_trail_block *block = block_of(trail, trail->length - count);
    if (block != NULL) {
        memcpy(trail->latest, block->footprints, sizeof trail->latest);
        struct ld_trail_block *earlier = retain(block->earlier);
        release(trail->earlier);
        trail->earlier = earlier;
    }
    trail->length -= count;
}

void ld_trail_tokens(const struct ld_trail *trail, uint32_t *tokens) {
    const struct ld_footprint *footprints = trail->latest;
    const struct ld_trail_block *earlier = trail->earlier;
    for (size_t position = trail->length; position > 0; position--) {
        tokens[position - 1] = footprints[position % LD_TRAIL_BLOCK].token;
        if (position % LD_TRAIL_BLOCK == 0) {
            footprints = earlier->footprints;
            earlier = earlier->earlier;
        }
    }
}
