/* A catalog's items as columns, the form in which they travel. */
#pragma once

#include "base/arena.h"
#include "mask/catalog/builder.h"

struct ld_catalog_columns {
    struct ld_token_list tokens; /* the tuples, end to end */
    const uint32_t *lengths;
    const int64_t *ids; /* NULL numbers the items from 0 */
    size_t count;
    const struct ld_bytes *string_ids; /* in place of `ids`, unless NULL */
    struct ld_level_offsets offsets;
};

/* Returns one reference, or NULL. */
struct ld_catalog *ld_catalog_from_columns(const struct ld_catalog_columns *columns,
                                           struct ld_error *error);
/* The reverse. The columns borrow from the catalog and the arena. False when memory runs out. */
bool ld_catalog_to_columns(const struct ld_catalog *catalog, struct ld_catalog_columns *columns,
                           struct ld_arena *arena);
