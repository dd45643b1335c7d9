/* Arrays: how many items there may be, and which. */
#pragma once

#include "mask/json/frame.h"

/* The state after '[', given the frame's depth, continuation and shape. */
ld_state ld_array_open(struct ld_json_machine *machine, struct ld_frame frame);

ld_state ld_array_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_array_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes);

/* ---- Where items are unique. `array` is the state of the frame before the item. ---- */

/* The state after the null, boolean or number of one of the item's shapes, or LD_DEAD if the array
 * has it already. */
ld_continuation ld_array_after_constant(struct ld_json_machine *machine, ld_continuation array,
                                        uint32_t shape_index);
/* The state inside an item's opening quote, or LD_DEAD if no string is left. */
ld_state ld_array_unique_string(struct ld_json_machine *machine, ld_continuation array);
/* The state after the string that made `seen` of the frame's own set. */
ld_continuation ld_array_after_string(struct ld_json_machine *machine, const struct ld_frame *frame,
                                      const struct ld_seen_texts *seen);
