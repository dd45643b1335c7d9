/* The tokens that start inside one of a grammar's schemas. */
#pragma once

#include "mask/grammar/masks.h"

/* Adds those that stay inside the schema, in its own fast way, and walks the few that can leave it.
 * The items all have one label. */
void ld_parser_read_schema(struct ld_parser *parser, const struct ld_item *items, size_t count,
                           struct ld_mask_builder *builder);
