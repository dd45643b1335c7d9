/* The tokens of a state with a tally that its narrow term lacks (tally.h). */
#pragma once

#include "mask/regex/tokens.h"

/* Takes the arguments of ld_term_add_tokens, and passes over the tokens that the builder has. */
void ld_add_tallied_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                           struct ld_character_class characters, struct ld_mask_builder *builder);
