/* Memory that is handed out piece by piece and freed all at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ld_arena_block;

/* All zeros is an empty arena without a limit. */
struct ld_arena {
    struct ld_arena_block *blocks;
    char *next;
    size_t room;
    size_t size;  /* bytes taken from the system */
    size_t limit; /* on `size`, unless 0 */
    bool starved; /* memory ran out, as opposed to the limit being reached */
};

/* Zeroed memory for `count` items, aligned for pointers and 64-bit numbers. Returns NULL only when
 * the limit is reached or memory runs out. */
void *ld_arena_allocate(struct ld_arena *arena, size_t count, size_t item_size);
void *ld_arena_copy(struct ld_arena *arena, const void *items, size_t count, size_t item_size);

/* Frees everything; the arena keeps its limit and can be used again. */
void ld_arena_free(struct ld_arena *arena);

#define LD_ARENA_NEW(arena, type, count) ((type *)ld_arena_allocate(arena, count, sizeof(type)))
