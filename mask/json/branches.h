/* Unions of states. JSON is split into tokens the same way under every schema, so the members of a
 * union are all at the same depth, and all inside a string or all outside. */
#pragma once

#include "mask/json/machine.h"

struct ld_branches {
    uint64_t count;
    ld_state members[]; /* ascending; none is a union */
};

struct ld_states {
    const ld_state *states;
    size_t count;
};

/* The members of a union, or else the state itself. */
static inline struct ld_states ld_branches_of(const struct ld_json_machine *machine,
                                              const ld_state *state) {
    if (ld_json_phase(*state) != LD_PHASE_UNION) {
        return (struct ld_states){state, 1};
    }
    const struct ld_branches *branches = ld_json_record(machine, *state);
    return (struct ld_states){branches->members, branches->count};
}

/* To make a union, begin, add states (LD_DEAD and unions too) and end. Unions that are being made
 * nest like brackets. */
static inline size_t ld_branches_begin(const struct ld_json_machine *machine) {
    return machine->branches.count;
}

void ld_branches_add(struct ld_json_machine *machine, ld_state state);
ld_state ld_branches_end(struct ld_json_machine *machine, size_t begin);

ld_state ld_branches_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_branches_next_bytes(struct ld_json_machine *machine, ld_state state,
                            struct ld_byte_set *bytes);
