/* Numbers, as an automaton for each shape that is built as it is visited. */
#pragma once

#include "base/key.h"
#include "mask/json/machine.h"

/* The state before the first byte. It has no continuation yet, so nothing may follow the number. */
ld_state ld_number_start(struct ld_json_machine *machine, const struct ld_shape *shape);

/* The state after the point of "2.0", for an integer that was read and judged elsewhere. */
ld_state ld_number_after_integer(struct ld_json_machine *machine, const struct ld_shape *shape,
                                 uint32_t digits);

/* A byte that is no part of a number goes to the continuation, if the number is complete. */
ld_state ld_number_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_number_next_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes);

/* That of its shape. */
const struct ld_numbers *ld_number_members(const struct ld_json_machine *machine, ld_state state);
/* Whether it has no digit yet. */
bool ld_number_is_before_digits(const struct ld_json_machine *machine, ld_state state);

/* The continuation if the number may end here, and otherwise LD_DEAD. */
ld_continuation ld_number_end(const struct ld_json_machine *machine, ld_state state);

/* Names the ways in which the number may go on, for any schema. */
struct ld_key ld_number_key(const struct ld_json_machine *machine, ld_state state);

bool ld_number_has_byte(uint8_t byte);
