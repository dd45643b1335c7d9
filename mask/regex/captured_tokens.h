/* The tokens of a state with captured text that its narrow term lacks (capture.h). */
#pragma once

#include "mask/regex/tokens.h"

/* Takes the arguments of ld_term_add_tokens. It may add some of the other tokens too. */
void ld_add_captured_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                            struct ld_character_class characters, struct ld_mask_builder *builder);
