/* The tokens that may end one item of a list and go on into the text of the next, as `","#` does.
 * An abstraction forgets the first item, and so cannot see that the second is about to repeat it.
 * There are few such tokens, and each is judged from the state itself. */
#pragma once

#include "base/bytes.h"

bool ld_piece_reopens(struct ld_bytes piece);
