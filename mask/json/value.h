/* Where a value is to stand, and how one starts there. */
#pragma once

#include "mask/json/machine.h"

struct ld_slot {
    uint32_t depth; /* of the containers around it */
    ld_continuation continuation;
    const struct ld_schema_node *node;
    ld_continuation
        if_empty; /* after a ']' in place of an array's first item, where one may stand */
    /* For an item that must be unique, the array so far. It stands in for `continuation`, which
     * then depends on the value. */
    ld_continuation unique_in;

    uint32_t types; /* a bit for each ld_json_type in the node */
};

/* The state in the phase, which is LD_PHASE_VALUE or LD_PHASE_COLON. */
ld_continuation ld_slot_state(struct ld_json_machine *machine, enum ld_json_phase phase,
                              struct ld_slot slot);

/* The union of that with each node of `nodes`, which is indexed by witnesses like the rest of an
 * array. `done` is the frame that the value will complete. */
struct ld_frame;
ld_continuation ld_slot_state_meeting(struct ld_json_machine *machine, const struct ld_frame *done,
                                      const struct ld_schema_node *const *nodes,
                                      ld_continuation if_empty);

/* The state after a bracket that opens a container in any of the LD_PHASE_VALUE states. */
ld_state ld_value_open(struct ld_json_machine *machine, const ld_state *states, size_t count,
                       uint8_t bracket);

/* The state at the start of a number or inside the opening quote of a string, before any of it is
 * read; LD_DEAD when the slot does not take the shape. Not for the strings of a unique array. */
ld_state ld_value_start(struct ld_json_machine *machine, const struct ld_slot *slot,
                        uint32_t shape_index);

ld_state ld_value_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_value_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes);

ld_state ld_colon_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_colon_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes);

ld_state ld_literal_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_literal_next_bytes(struct ld_json_machine *machine, ld_state state,
                           struct ld_byte_set *bytes);
