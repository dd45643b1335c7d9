/* Makes a catalog of items that come in any order. An item that is given twice counts once. */
#pragma once

#include "base/array.h"
#include "mask/catalog/catalog.h"
#include "mask/vocabulary/vocabulary.h"

/* What is added to a tuple's first token, to its second, and so on. There are none, or one for each
 * token of the longest tuple. */
struct ld_level_offsets {
    const int32_t *values;
    size_t count;
};

/* All zeros is empty. */
struct ld_catalog_builder {
    struct ld_level_offsets offsets; /* borrowed, and set before the first item */
    LD_ARRAY(int64_t) ids;           /* or where each starts among the strings */
    ld_buffer strings;               /* each followed by NUL */
    LD_ARRAY(uint32_t) ends;         /* of each tuple, among the tokens */
    LD_ARRAY(uint32_t) tokens;
    uint32_t highest_token;
    size_t longest;
};

/* All of a builder's items come through the same one of these two. */
bool ld_catalog_builder_add(struct ld_catalog_builder *builder, int64_t id,
                            struct ld_token_list tuple, struct ld_error *error);
bool ld_catalog_builder_add_string(struct ld_catalog_builder *builder, struct ld_bytes id,
                                   struct ld_token_list tuple, struct ld_error *error);
/* Returns one reference, or NULL. */
struct ld_catalog *ld_catalog_builder_finish(const struct ld_catalog_builder *builder,
                                             struct ld_error *error);
void ld_catalog_builder_free(struct ld_catalog_builder *builder);
