#include "sequence/workspace.h"

#include <stdlib.h>

#include "base/bitset.h"
#include "mask/catalog/selection.h"

enum {
    CACHE_LINE = 64
};

bool ld_workspace_init(struct ld_workspace *workspace, enum ld_simd simd) {
    *workspace = (struct ld_workspace){.simd = simd, .sampler = ld_sampler_new(simd)};
    return workspace->sampler != NULL;
}

void ld_workspace_free(struct ld_workspace *workspace) {
    if (workspace->sampler != NULL) {
        ld_sampler_free(workspace->sampler);
    }
    free(workspace->row);
}

void ld_workspace_shrink(struct ld_workspace *workspace) {
    struct ld_workspace empty;
    if (ld_workspace_init(&empty, workspace->simd)) {
        ld_workspace_free(workspace);
        *workspace = empty;
    }
}

static size_t whole_lines(size_t size) {
    return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

bool ld_workspace_reserve(struct ld_workspace *workspace, uint32_t width, struct ld_error *error) {
    if (width <= workspace->width) {
        return true;
    }
    size_t row_size = whole_lines(width * sizeof(float));
    size_t set_size = whole_lines((ld_bitset_words(width) + LD_SHORT_RUN) * sizeof(uint32_t));
    size_t table_size = whole_lines((width / LD_BLOCK + 1) * sizeof *workspace->blocks);
    uint8_t *memory = aligned_alloc(CACHE_LINE, row_size + 4 * set_size + table_size);
    if (memory == NULL) {
        return ld_out_of_memory(error);
    }
    free(workspace->row);
    workspace->width = width;
    workspace->row = memory;
    workspace->bits = (void *)(memory + row_size);
    workspace->other_bits = (void *)(memory + row_size + set_size);
    workspace->list = (void *)(memory + row_size + 2 * set_size);
    workspace->catalog_mask = (void *)(memory + row_size + 3 * set_size);
    workspace->blocks = (void *)(memory + row_size + 4 * set_size);
    return true;
}
