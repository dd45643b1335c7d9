/* A number that must differ from the others in its array. It is read as a name without quotes, in
 * the one plain spelling that its value has, unless it turns out to be float_spelling. */
#pragma once

#include "mask/json/name.h"

/* The state before the first byte, or LD_DEAD if no number is left. `array` is the state of the
 * frame before the item. */
ld_state ld_numeral_start(struct ld_json_machine *machine, ld_continuation array);

/* The continuation if the number may end here, and otherwise LD_DEAD. */
ld_state ld_numeral_end(struct ld_json_machine *machine, ld_state state);

/* Whether the byte may take the text from its plain spelling. */
bool ld_numeral_may_turn(const struct ld_name_cursor *cursor, uint8_t byte);

ld_state ld_numeral_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_numeral_next_bytes(struct ld_json_machine *machine, ld_state state,
                           struct ld_byte_set *bytes);
