#include "mask/json/branches.h"

#include "mask/json/value.h"

void ld_branches_add(struct ld_json_machine *machine, ld_state state) {
    struct ld_meter *meter = ld_json_meter(machine);
    if (ld_json_phase(state) == LD_PHASE_UNION) {
        const struct ld_branches *branches = ld_json_record(machine, state);
        ld_meter_work(meter, branches->count / 4);
        ld_meter_allocated(meter,
                           LD_ARRAY_APPEND(&machine->branches, branches->members, branches->count));
    } else if (state != LD_DEAD) {
        ld_meter_allocated(meter, LD_ARRAY_PUSH(&machine->branches, state));
    }
}

static int compare_states(const void *a, const void *b) {
    ld_state first = *(const ld_state *)a;
    ld_state second = *(const ld_state *)b;
    return (first > second) - (first < second);
}

ld_state ld_branches_end(struct ld_json_machine *machine, size_t begin) {
    size_t count = machine->branches.count - begin;
    machine->branches.count = begin;
    if (count <= 1) {
        return count == 0 ? LD_DEAD : machine->branches.items[begin];
    }
    ld_state *states = machine->branches.items + begin;
    struct ld_branches *branches =
        ld_json_scratch(machine, sizeof *branches + count * sizeof *states);
    if (branches == NULL || !ld_meter_work(ld_json_meter(machine), count)) {
        return LD_DEAD;
    }
    qsort(states, count, sizeof *states, compare_states);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || states[i] != states[i - 1]) {
            branches->members[branches->count++] = states[i];
        }
    }
    if (branches->count == 1) {
        return states[0];
    }
    size_t size = sizeof *branches + branches->count * sizeof *states;
    return ld_json_state(LD_PHASE_UNION,
                         ld_json_intern(machine, LD_RECORD_UNION, branches, size, size));
}

static ld_state step_each(struct ld_json_machine *machine, const struct ld_branches *branches,
                          uint8_t byte) {
    if (ld_json_phase(branches->members[0]) == LD_PHASE_VALUE && (byte == '{' || byte == '[')) {
        return ld_value_open(machine, branches->members, branches->count, byte);
    }
    size_t begin = ld_branches_begin(machine);
    for (size_t i = 0; i < branches->count && ld_meter_work(ld_json_meter(machine), 1); i++) {
        ld_branches_add(machine, ld_json_step(machine, branches->members[i], byte));
    }
    return ld_branches_end(machine, begin);
}

ld_state ld_branches_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    ld_state *next = ld_json_transition(machine, state, byte);
    if (next == NULL) {
        return LD_DEAD;
    }
    if (*next == LD_JSON_UNKNOWN) {
        *next = ld_json_remember(machine, step_each(machine, ld_json_record(machine, state), byte));
    }
    return ld_json_recall(*next);
}

void ld_branches_next_bytes(struct ld_json_machine *machine, ld_state state,
                            struct ld_byte_set *bytes) {
    const struct ld_branches *branches = ld_json_record(machine, state);
    for (size_t i = 0; i < branches->count && ld_meter_work(ld_json_meter(machine), 1); i++) {
        ld_json_next_bytes(machine, branches->members[i], bytes);
    }
}
