/* The ids of the items that an output has come to. A catalog's ids are all integers or all strings,
 * so one of the lists is empty. */
#pragma once

#include "base/array.h"
#include "mask/catalog/catalog.h"

/* All zeros is empty. */
struct ld_item_ids {
    LD_ARRAY(int64_t) integers;
    LD_ARRAY(char *) strings;
    struct ld_catalog *catalog; /* a reference, where there are strings, since they lie in it */
};

/* `copy` starts empty, and must be freed either way. False when memory runs out. */
bool ld_item_ids_copy(struct ld_item_ids *copy, const struct ld_item_ids *ids);
void ld_item_ids_free(struct ld_item_ids *ids);
/* The most bytes that they take in a message. */
size_t ld_item_ids_size(const struct ld_item_ids *ids);
