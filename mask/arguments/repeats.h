/* Masks in an array whose items are compared (mask/json/unique), where the style writes the array
 * in its own way. The shared sets of tokens know nothing of earlier items, so some of their tokens
 * lead only to a repeat. */
#pragma once

#include "mask/arguments/states.h"
#include "mask/tokens/nodes.h"

/* Takes those out of what has been added for the state since the mark. */
void ld_arguments_take_back_repeats(struct ld_arguments_machine *machine, ld_state state,
                                    struct ld_mask_mark mark, struct ld_mask_builder *builder);
