/* A copy of some of a catalog's items, with stored masks of its own. */
#pragma once

#include "mask/catalog/layout.h"

struct ld_subset {
    struct ld_items items; /* without an order by id */
    struct ld_stored_masks masks;
};

/* `indexes` ascend, and there is at least one. Returns NULL on failure. */
struct ld_subset *ld_subset_new(const struct ld_catalog *catalog, const uint64_t *indexes,
                                uint32_t count, struct ld_error *error);
/* Takes NULL too. */
void ld_subset_free(struct ld_subset *subset);
