/* Ids that are strings, by dictionary encoding: a catalog keeps each string once, in ascending
 * order, and an item holds its string's rank there in place of an integer id. Items with the ids
 * "b", "a" and "b" hold 1, 0 and 1, and the text is "a\0b\0". Ranks sort as their strings do, so
 * only the way in and the way out need to know of strings. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#define LD_MAX_STRING_ID_SIZE 1024
#define LD_MAX_STRING_IDS_SIZE UINT32_MAX /* of all together, with their NULs */

/* All zeros has none. */
struct ld_string_ids {
    char *text; /* borrowed */
    size_t size;
    LD_ARRAY(uint32_t) starts; /* by rank */
};

bool ld_string_id_check(struct ld_bytes id, struct ld_error *error);

/* Each of `ids` is where a string starts in `given`, and becomes that string's rank. Appends the
 * text of those ranks to `text`. False when memory runs out. */
bool ld_string_ids_rank(const char *given, int64_t *ids, size_t count, ld_buffer *text);

/* Finds the starts, and fails unless the text is as ld_string_ids_rank would write it. */
bool ld_string_ids_index(struct ld_string_ids *strings, struct ld_error *error);

static inline char *ld_string_id_at(const struct ld_string_ids *strings, int64_t rank) {
    return strings->text + strings->starts.items[rank];
}

/* The rank, or -1. */
int64_t ld_string_ids_find(const struct ld_string_ids *strings, struct ld_bytes id);
