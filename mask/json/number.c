/* Texts with the same summary have the same future, so a summary is a state of the automaton.
 * Whether a state leads anywhere is worked out once, in exact arithmetic, from the first text that
 * reaches it: the numbers that start with a text fill intervals, and one must hold a member. */
#include "mask/json/number.h"

#include "mask/json/summary.h"

enum {
    SYMBOL_COUNT = 14
};

struct number_state {
    struct ld_summary summary;

    bool is_judged;
    bool is_alive;
    bool is_complete;
    struct ld_bytes digits; /* of the first text, without its sign, point and exponent */
    uint32_t places;        /* how many of them follow the point */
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

/* ---- Judging a state ---- */

/* Whether a member's size is from the state's digits up to `high`, both times 10^exponent. */
static bool meets(const struct number_state *state, struct ld_bytes high, int32_t exponent) {
    const struct ld_summary *summary = &state->summary;
    struct ld_bound near = {LD_BOUND_CLOSED,
                            ld_decimal_make(summary->negative, state->digits, exponent)};
    struct ld_bound far = {LD_BOUND_OPEN, ld_decimal_make(summary->negative, high, exponent)};
    const struct ld_numbers *numbers = &summary->rules->numbers;
    return summary->negative ? ld_numbers_meet(numbers, far, near)
                             : ld_numbers_meet(numbers, near, far);
}

static struct ld_bytes plus_one(struct ld_json_machine *machine, struct ld_bytes digits) {
    uint8_t *sum = ld_json_scratch(machine, digits.size + 1);
    if (sum == NULL) {
        return digits;
    }
    sum[0] = '0';
    memcpy(sum + 1, digits.data, digits.size);
    size_t place = digits.size;
    for (; sum[place] == '9'; place--) {
        sum[place] = '0';
    }
    sum[place]++;
    return (struct ld_bytes){sum, digits.size + 1};
}

/* Tries each count of further digits before the point that the bounds leave possible. */
static bool whole_part_leads_on(struct ld_json_machine *machine, const struct number_state *state) {
    const struct ld_numbers *numbers = &state->summary.rules->numbers;
    bool negative = state->summary.negative;
    struct ld_bound far = negative ? numbers->low : numbers->high;
    struct ld_bound near = negative ? numbers->high : numbers->low;
    if (far.kind == LD_BOUND_NONE) {
        return true;
    }
    int32_t size = (int32_t)state->digits.size;
    bool has_floor = near.kind != LD_BOUND_NONE && near.value.negative == negative;
    int32_t fewest = has_floor ? ld_decimal_magnitude(near.value) - size : 0;
    struct ld_bytes high = plus_one(machine, state->digits);
    for (int32_t more = ld_decimal_magnitude(far.value) - size; more >= 0 && more >= fewest;
         more--) {
        if (!ld_meter_work(ld_json_meter(machine), 4 + (uint64_t)(size + more) / 8) ||
            meets(state, high, more)) {
            return true;
        }
    }
    return false;
}

static bool leads_on(struct ld_json_machine *machine, const struct number_state *state) {
    const struct ld_number_rules *rules = state->summary.rules;
    switch (state->summary.part) {
    case LD_PART_MINUS:
        return ld_numbers_meet(&rules->numbers, (struct ld_bound){.kind = LD_BOUND_NONE},
                               (struct ld_bound){.kind = LD_BOUND_OPEN});
    case LD_PART_WHOLE:
        return whole_part_leads_on(machine, state);
    case LD_PART_ZERO:
    case LD_PART_POINT:
    case LD_PART_FRACTION:
        return meets(state, plus_one(machine, state->digits), -(int32_t)state->places);
    default:
        return true;
    }
}

static bool is_complete(const struct number_state *state) {
    const struct ld_summary *summary = &state->summary;
    struct ld_decimal value =
        ld_decimal_make(summary->negative, state->digits, -(int32_t)state->places);
    return ld_summary_may_end(summary) && ld_numbers_contain(&summary->rules->numbers, value);
}

static void judge(struct ld_json_machine *machine, struct number_state *state,
                  const struct number_state *before, uint8_t byte) {
    enum ld_number_part part = state->summary.part;
    state->digits = before->digits;
    state->places = before->places + (part == LD_PART_FRACTION);
    if (part == LD_PART_ZERO || part == LD_PART_WHOLE || part == LD_PART_FRACTION) {
        uint8_t *digits = ld_json_allocate(machine, before->digits.size + 1);
        if (digits == NULL) {
            return;
        }
        memcpy(digits, before->digits.data, before->digits.size);
        digits[before->digits.size] = byte;
        state->digits = (struct ld_bytes){digits, before->digits.size + 1};
    }
    state->is_complete = is_complete(state);
    state->is_alive = state->is_complete || leads_on(machine, state);
    state->is_judged = ld_meter_ok(ld_json_meter(machine));
}

/* ---- The automaton ---- */

static uint32_t intern(struct ld_json_machine *machine, const struct ld_summary *summary) {
    return ld_json_intern(machine, LD_RECORD_NUMBER, summary, sizeof *summary,
                          sizeof(struct number_state));
}

static ld_state follow(struct ld_json_machine *machine, const struct number_state *from,
                       uint8_t byte) {
    struct ld_summary summary = from->summary;
    if (!ld_summary_read(&summary, byte) || (summary.part == LD_PART_E && !from->is_complete)) {
        return LD_DEAD;
    }
    uint32_t id = intern(machine, &summary);
    if (id == 0) {
        return LD_DEAD;
    }
    struct number_state *state = machine->records.items[id];
    if (!state->is_judged) {
        judge(machine, state, from, byte);
    }
    return state->is_alive ? ld_json_state(LD_PHASE_NUMBER, id) : LD_DEAD;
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
    plan->rules = ld_number_rules_of(&shape->numbers);
    plan->rules.has_fraction |= shape->takes_zero_fraction;
    plan->key = ld_number_rules_key(&plan->rules);
    uint32_t id = intern(machine, &(struct ld_summary){.rules = &plan->rules});
    if (id == 0) {
        return LD_DEAD;
    }
    ((struct number_state *)machine->records.items[id])->digits = ld_bytes_of("");
    machine->plans[shape->id] = plan;
    return plan->start = ld_json_state(LD_PHASE_NUMBER, id);
}

ld_continuation ld_number_end(const struct ld_json_machine *machine, ld_state state) {
    const struct number_state *number = ld_json_record(machine, state);
    return number->is_complete ? ld_json_extra(state) : LD_DEAD;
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
    ld_summary_next_bytes(&number->summary, bytes);
    ld_json_next_bytes(machine, ld_number_end(machine, state), bytes);
}

struct ld_key ld_number_key(const struct ld_json_machine *machine, ld_state state) {
    const struct number_state *number = ld_json_record(machine, state);
    struct ld_summary summary = number->summary;
    const struct number_plan *plan = (const struct number_plan *)summary.rules;
    summary.rules = NULL;
    return ld_key_with_bytes(plan->key, &summary, sizeof summary);
}
