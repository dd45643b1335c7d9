/* Free text that ends where it first completes one of some markers. A special token is allowed only
 * where it starts a marker or goes on with one. */
#pragma once

#include "base/search.h"
#include "mask/tokens/builder.h"

/* Takes at least one marker, and none that is empty. Returns NULL with the cause in the meter. */
struct ld_recogniser *ld_until_new(const struct ld_bytes *markers, size_t count,
                                   struct ld_meter *meter);

/* At a match, the longest marker that the text ends with. */
struct ld_found ld_until_found(const struct ld_recogniser *until, ld_state state);
/* How many bytes of some marker the text ends with. */
uint32_t ld_until_progress(const struct ld_recogniser *until, ld_state state);

/* The first of its markers that another marker completes, and how many bytes of it that takes. */
struct ld_found ld_until_first(const struct ld_recogniser *until, struct ld_bytes marker,
                               size_t *read);

/* The tokens that go on past the end of a marker. It allows every other text token. */
const struct ld_trie *ld_until_leavers(struct ld_recogniser *until, ld_state state,
                                       struct ld_mask_builder *builder);
