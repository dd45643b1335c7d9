/* Texts with the same summary have the same future, so a summary is a state of the automaton.
 * Whether a state leads anywhere is worked out once, from the first text that reaches it
 * (number_prefix.h). */
#include "mask/json/number.h"

#include "mask/json/number_prefix.h"

enum {
    SYMBOL_COUNT = 14
};

struct number_state {
    struct ld_number_prefix prefix; /* first, so that the record is one */
    bool is_judged;
    ld_continuation next[SYMBOL_COUNT];
};

struct number_plan {
    struct ld_number_rules rules; /* first, so that a summary leads back here */
    struct ld_key key;
    ld_continuation start;
};

/* The index of a byte in `next`, or SYMBOL_COUNT. */
static unsigned symbol_of(uint8_t byte) {
    if (byte >= '0' && byte <= '9') {
        return byte - '0';
    }
    return byte == '-'                  ? 10
           : byte == '.'                ? 11
           : byte == '+'                ? 12
           : byte == 'e' || byte == 'E' ? 13
                                        : SYMBOL_COUNT;
}

bool ld_number_has_byte(uint8_t byte) {
    return symbol_of(byte) < SYMBOL_COUNT;
}

static uint32_t intern(struct ld_json_machine *machine, const struct ld_summary *summary) {
    return ld_json_intern(machine, LD_RECORD_NUMBER, summary, sizeof *summary,
                          sizeof(struct number_state));
}

static ld_state follow(struct ld_json_machine *machine, const struct number_state *from,
                       uint8_t byte) {
    struct ld_summary summary = from->prefix.summary;
    if (!ld_summary_read(&summary, byte) ||
        (summary.part == LD_PART_INTEGER_POINT &&
         !ld_number_prefix_stays_valid_as_float(&from->prefix))) {
        return LD_DEAD;
    }
    if (summary.part == LD_PART_E) {
        summary.endings[0] = ld_number_prefix_exponents(machine, &from->prefix);
    }
    uint32_t id = intern(machine, &summary);
    if (id == 0) {
        return LD_DEAD;
    }
    struct number_state *state = machine->records.items[id];
    if (!state->is_judged) {
        ld_number_prefix_judge(machine, &state->prefix, &from->prefix, byte);
        state->is_judged = ld_meter_ok(ld_json_meter(machine));
    }
    return state->prefix.is_alive ? ld_json_state(LD_PHASE_NUMBER, id) : LD_DEAD;
}

ld_state ld_number_start(struct ld_json_machine *machine, const struct ld_shape *shape) {
    struct number_plan *plan = machine->plans[shape->id];
    if (plan != NULL) {
        return plan->start;
    }
    plan = ld_json_allocate(machine, sizeof *plan);
    if (plan == NULL) {
        return LD_DEAD;
    }
    ld_number_rules_init(&plan->rules, shape, machine);
    plan->key = ld_number_rules_key(&plan->rules);
    uint32_t id = intern(machine, &(struct ld_summary){.rules = &plan->rules});
    if (id == 0) {
        return LD_DEAD;
    }
    ((struct number_state *)machine->records.items[id])->prefix.digits = ld_bytes_of("");
    machine->plans[shape->id] = plan;
    return plan->start = ld_json_state(LD_PHASE_NUMBER, id);
}

ld_state ld_number_after_integer(struct ld_json_machine *machine, const struct ld_shape *shape,
                                 uint32_t digits) {
    if (ld_number_start(machine, shape) == LD_DEAD) {
        return LD_DEAD;
    }
    const struct number_plan *plan = machine->plans[shape->id];
    struct ld_summary summary = {&plan->rules, .part = LD_PART_INTEGER_POINT};
    return ld_takes_point_zero(&plan->rules, digits)
               ? ld_json_state(LD_PHASE_NUMBER, intern(machine, &summary))
               : LD_DEAD;
}

const struct ld_numbers *ld_number_members(const struct ld_json_machine *machine, ld_state state) {
    return &((const struct number_state *)ld_json_record(machine, state))
                ->prefix.summary.rules->members;
}

bool ld_number_is_before_digits(const struct ld_json_machine *machine, ld_state state) {
    return ((const struct number_state *)ld_json_record(machine, state))->prefix.summary.part <=
           LD_PART_MINUS;
}

ld_continuation ld_number_end(const struct ld_json_machine *machine, ld_state state) {
    const struct number_state *number = ld_json_record(machine, state);
    return number->prefix.is_complete ? ld_json_extra(state) : LD_DEAD;
}

ld_state ld_number_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    unsigned symbol = symbol_of(byte);
    if (symbol == SYMBOL_COUNT) {
        return ld_json_step(machine, ld_number_end(machine, state), byte);
    }
    struct number_state *number = ld_json_record(machine, state);
    ld_continuation *next = &number->next[symbol];
    if (*next == LD_JSON_UNKNOWN) {
        *next = (ld_continuation)ld_json_remember(machine, follow(machine, number, byte));
    }
    return ld_json_with_extra(ld_json_recall(*next), ld_json_extra(state));
}

void ld_number_next_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes) {
    const struct number_state *number = ld_json_record(machine, state);
    ld_summary_next_bytes(&number->prefix.summary, bytes);
    ld_json_next_bytes(machine, ld_number_end(machine, state), bytes);
}

struct ld_key ld_number_key(const struct ld_json_machine *machine, ld_state state) {
    const struct number_state *number = ld_json_record(machine, state);
    struct ld_summary summary = number->prefix.summary;
    const struct number_plan *plan = (const struct number_plan *)summary.rules;
    summary.rules = NULL;
    return ld_key_with_bytes(plan->key, &summary, sizeof summary);
}
