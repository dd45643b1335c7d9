/* The tokens of a state with an octet limit that its narrow term lacks (octet_limit.h). */
#pragma once

#include "mask/regex/tokens.h"

/* Takes the arguments of ld_term_add_tokens, and passes over the tokens that the builder has. */
void ld_add_limited_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                           struct ld_character_class characters, struct ld_mask_builder *builder);
