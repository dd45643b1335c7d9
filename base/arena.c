#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 1024 * 1024,
};

struct ld_arena_block {
    struct ld_arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static bool add_block(struct ld_arena *arena, size_t needed) {
    size_t size = arena->size < SMALLEST_BLOCK  ? SMALLEST_BLOCK
                  : arena->size < LARGEST_BLOCK ? arena->size
                                                : LARGEST_BLOCK;
    size_t allowed = arena->limit == 0            ? SIZE_MAX / 2
                     : arena->limit > arena->size ? arena->limit - arena->size
                                                  : 0;
    if (needed > allowed) {
        return false;
    }
    size = size < needed ? needed : size > allowed ? allowed : size;
    struct ld_arena_block *block = malloc(sizeof *block + size);
    arena->starved = block == NULL;
    if (block == NULL) {
        return false;
    }
    block->older = arena->blocks;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->room = size;
    arena->size += size;
    return true;
}

static void *take(struct ld_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2) {
        return NULL;
    }
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((arena->next == NULL || size > arena->room) && !add_block(arena, size)) {
        return NULL;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *ld_arena_allocate(struct ld_arena *arena, size_t count, size_t item_size) {
    void *memory = take(arena, count, item_size);
    return memory == NULL ? NULL : memset(memory, 0, count * item_size);
}

void *ld_arena_copy(struct ld_arena *arena, const void *items, size_t count, size_t item_size) {
    void *memory = take(arena, count, item_size);
    return memory == NULL || count == 0 ? memory : memcpy(memory, items, count * item_size);
}

void ld_arena_free(struct ld_arena *arena) {
    while (arena->blocks != NULL) {
        struct ld_arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct ld_arena){.limit = arena->limit};
}
