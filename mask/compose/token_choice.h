/* One whole token of a set. */
#pragma once

#include "mask/compose/composer.h"

/* Takes an LD_NODE_TOKENS. Without a vocabulary, pieces are read as text and no text has an id.
 * Returns NULL with the cause in the meter's error. */
struct ld_recogniser *ld_token_choice_new(struct ld_composer *composer, const struct ld_node *node);

/* The tokens whose piece is the text: the special ones if there are any, and else the text ones. */
struct ld_token_list ld_tokens_with_piece(const struct ld_index *index, struct ld_bytes piece);
