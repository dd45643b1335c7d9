/* Makes a catalog of items that come in any order. An item that is given twice counts once. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "mask/catalog/catalog.h"
#include "mask/vocabulary/vocabulary.h"

/* All zeros is empty. */
struct ld_catalog_builder {
    LD_ARRAY(int64_t) ids;
    LD_ARRAY(uint32_t) ends; /* of each tuple, among the tokens */
    LD_ARRAY(uint32_t) tokens;
    uint32_t highest_token;
};

bool ld_catalog_builder_add(struct ld_catalog_builder *builder, int64_t id,
                            struct ld_token_list tuple, struct ld_error *error);
/* Returns one reference, or NULL. */
struct ld_catalog *ld_catalog_builder_finish(const struct ld_catalog_builder *builder,
                                             struct ld_error *error);
void ld_catalog_builder_free(struct ld_catalog_builder *builder);

/* Items as columns. */
struct ld_catalog_columns {
    struct ld_token_list tokens; /* the tuples, end to end */
    const uint32_t *lengths;
    const int64_t *ids; /* NULL numbers the items from 0 */
    size_t count;
};

/* The three steps above in one. */
struct ld_catalog *ld_catalog_from_columns(const struct ld_catalog_columns *columns,
                                           struct ld_error *error);
/* The reverse. The columns borrow from the catalog and the arena. False when memory runs out. */
bool ld_catalog_to_columns(const struct ld_catalog *catalog, struct ld_catalog_columns *columns,
                           struct ld_arena *arena);
