/* What the recognisers that look for strings in free text have in common. */
#pragma once

#include "base/key.h"
#include "base/search.h"
#include "mask/recogniser.h"

struct ld_finder {
    struct ld_recogniser recogniser; /* starts at LD_SEARCH_START + 1 */
    struct ld_search *search;
    struct ld_key key; /* of the type and the strings */
};

/* Allocates `size` bytes that start with a finder. No string may be empty. Returns NULL with the
 * cause in the meter's error. */
struct ld_recogniser *ld_finder_new(const struct ld_recogniser_type *type, size_t size,
                                    const struct ld_bytes *strings, size_t count,
                                    struct ld_meter *meter);
void ld_finder_free(struct ld_recogniser *finder);

static inline const struct ld_search *ld_finder_search(const struct ld_recogniser *finder) {
    return ((const struct ld_finder *)finder)->search;
}
