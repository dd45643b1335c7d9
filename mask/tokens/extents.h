/* Which branches of the token trie a run of characters takes whole. */
#pragma once

#include "mask/tokens/classes.h"

#define LD_NO_EXTENT UINT8_MAX

/* For each node of the trie of all tokens, the size in bytes of the longest token at or below it;
 * or LD_NO_EXTENT if one is that long, or is no run of the class. A class of so few tokens that
 * they are quick to walk has no extents at all. The result is valid until the mask is
 * finished, and NULL when the meter has failed. */
const uint8_t *ld_mask_extents(struct ld_mask_builder *builder,
                               struct ld_character_class characters);
