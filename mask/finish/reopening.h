/* The tokens that an abstraction may misjudge. There are few, and each is judged from the state
 * itself. */
#pragma once

#include "base/bytes.h"

/* Whether it may end one item of a list and go on into the text of the next, as `","#` does. An
 * abstraction forgets the first item, and so cannot see that the second is about to repeat it. */
bool ld_piece_reopens(struct ld_bytes piece);
