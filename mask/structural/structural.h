/* XGrammar's structural tags: JSON that describes an output as formats inside formats. They are
 * lowered to the algebra with XGrammar's meaning, and their parts get the names that a message is
 * made of (mask/calls.h). */
#pragma once

#include "mask/compose/composer.h"

#define LD_MAX_FORMAT_DEPTH 100

/* Returns the node of the whole, which borrows the text. A failure goes to the composer's meter,
 * and names its place. */
uint32_t ld_structural_tag_compose(struct ld_composer *composer, struct ld_bytes text);
