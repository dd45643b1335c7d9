/* The end of a lazy lexeme drops its rivals, the terminals that were being read beside it. That
 * could leave no way to finish:
 *
 *     start: (head "1")* /[a-z]*!/      head[lazy]: /.*!/
 *
 * Every "!" would end a head, and none the last terminal. So where a rival is nearer to a match
 * than the lexeme, the rivals are dropped only if a best-first search finds that the text can get
 * nearer than it was without them. From any state, the shortest way to a match then either stays
 * open or is made up for. */
#pragma once

#include "mask/memo.h"
#include "mask/recogniser.h"

/* The state after a byte at which a lazy lexeme ends: `alone`, which has no rivals, if that can
 * finish, and otherwise the state with them. */
ld_state ld_lazy_settle(struct ld_recogniser *parser, ld_state state, uint8_t byte, ld_state alone,
                        struct ld_memo *memo);
