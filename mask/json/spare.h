/* Under uniqueItems with minItems, or minProperties, an ending must avoid whatever the open item
 * turns out to be. Each token would then need a search of its own through all the later items.
 *
 * So where many are needed, the open item is made *uncounted*: when it ends, it is neither counted
 * nor remembered, and all tokens share one ending with a spare item. After ["b under a minItems of
 * 4, that is ","a","b","c","d"]. One item at most is a repeat, and finish/splice.h cuts it out. */
#pragma once

#include "mask/json/frame.h"
#include "mask/memo.h"

/* For a name or a numeral. It is the state itself where no spare item is called for. */
ld_state ld_spare_after_name(struct ld_json_machine *machine, ld_state state, struct ld_memo *memo);

/* Whether one is called for in the array that is `depth` levels out, whose items are compared. */
bool ld_spare_suits_array(const struct ld_json_machine *machine, ld_state state, uint32_t depth,
                          struct ld_memo *memo);
/* From the state after an item of such an array, the one that has not counted it. */
ld_state ld_spare_after_item(struct ld_json_machine *machine, ld_state state);
