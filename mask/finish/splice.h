/* Makes an ending that has a spare item (json/spare.h) into one that the state itself takes. */
#pragma once

#include "mask/finish/moves.h"

/* The ending, less the shortest run of moves that keeps it from a match. That has no more tokens.
 * It is the ending itself if no run does, or if there is none such to cut. */
const struct ld_tail *ld_ending_spliced(struct ld_endings *endings, ld_state state,
                                        const struct ld_tail *ending);
