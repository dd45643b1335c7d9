/* The memory that a step needs in proportion to the vocabulary. It belongs to a thread, so that no
 * sequence pays for it. */
#pragma once

#include "base/error.h"
#include "sampling/cpu/sampler.h"

struct ld_workspace {
    enum ld_simd simd;
    struct ld_sampler *sampler;
    uint32_t width;         /* that the rest has room for */
    uint32_t *bits;         /* the allowed set, while it is put together */
    uint32_t *other_bits;   /* a set that it is intersected with */
    uint32_t *list;         /* the allowed set while it is a list no longer than a bitset */
    uint32_t *catalog_mask; /* room for ld_cursor_mask */
    uint8_t *row;           /* a sparse row, or the blocks of a row that arrived cut in two */
    const void **blocks;    /* the address of each block of a row that arrived in parts */
};

/* Returns false when memory runs out. The workspace can be freed either way. */
bool ld_workspace_init(struct ld_workspace *workspace, enum ld_simd simd);
void ld_workspace_free(struct ld_workspace *workspace);

/* Gives up the room that it has reserved. */
void ld_workspace_shrink(struct ld_workspace *workspace);

/* For all but the sampler, which only a draw needs. Costs nothing when there is room already. */
bool ld_workspace_reserve(struct ld_workspace *workspace, uint32_t width, struct ld_error *error);
