#include "mask/json/string.h"

#define LISTED (UINT32_C(1) << LD_TERM_BITS)

/* The record of LD_PHASE_COUNTED_STRING. */
struct counted {
    uint32_t flagged_term; /* like the id of LD_PHASE_STRING: a term, and perhaps LISTED */
    uint32_t min_length;
    uint32_t max_length;

    /* The last step taken from here. Most characters lead to the same term. */
    ld_term last_term;
    ld_continuation last_state;
};

static bool is_counted(const struct ld_strings *strings) {
    return strings->min_length > 0 || strings->max_length != LD_UNBOUNDED;
}

ld_state ld_string_start(struct ld_json_machine *machine, const struct ld_strings *strings) {
    uint32_t id = strings->term | (strings->listed ? LISTED : 0);
    if (!is_counted(strings)) {
        return ld_json_state(LD_PHASE_STRING, id);
    }
    struct counted counted = {id, strings->min_length, .max_length = strings->max_length};
    id = ld_json_intern(machine, LD_RECORD_STRINGS, &counted, offsetof(struct counted, last_term),
                        sizeof counted);
    return ld_json_state(LD_PHASE_COUNTED_STRING, id);
}

struct ld_strings ld_string_rest(const struct ld_json_machine *machine, ld_state state) {
    struct counted counted = {ld_json_id(state), .max_length = LD_UNBOUNDED};
    if (ld_json_phase(state) == LD_PHASE_COUNTED_STRING) {
        counted = *(const struct counted *)ld_json_record(machine, state);
    }
    return (struct ld_strings){.term = counted.flagged_term & ~LISTED,
                               .min_length = counted.min_length,
                               .max_length = counted.max_length,
                               .listed = counted.flagged_term & LISTED};
}

/* Moves on by one character, which leads to `term`. False when no string goes on so. */
static bool advance(struct ld_pool *pool, struct ld_strings *rest, ld_term term) {
    if (term == LD_TERM_EMPTY || rest->max_length == 0) {
        return false;
    }
    rest->term = term;
    rest->min_length -= rest->min_length > 0;
    rest->max_length -= rest->max_length != LD_UNBOUNDED;
    return term == LD_TERM_ANYTHING || !is_counted(rest) ||
           ld_term_has_length(pool, term, rest->min_length, rest->max_length);
}

static ld_state append_counted(struct ld_json_machine *machine, ld_state state,
                               uint32_t character) {
    struct counted *counted = ld_json_record(machine, state);
    ld_term term = ld_term_step(machine->pool, counted->flagged_term & ~LISTED, character);
    if (term == LD_TERM_EMPTY) {
        return LD_DEAD;
    }
    if (term != counted->last_term || counted->last_state == LD_JSON_UNKNOWN) {
        struct ld_strings rest = ld_string_rest(machine, state);
        bool alive = advance(machine->pool, &rest, term);
        counted->last_term = term;
        counted->last_state = (ld_continuation)ld_json_remember(
            machine, alive ? ld_string_start(machine, &rest) : LD_DEAD);
    }
    return ld_json_with_extra(ld_json_recall(counted->last_state), ld_json_extra(state));
}

static ld_state append(struct ld_json_machine *machine, ld_state state, uint32_t character) {
    uint32_t id = ld_json_id(state);
    if (ld_json_phase(state) == LD_PHASE_COUNTED_STRING) {
        return append_counted(machine, state, character);
    }
    if (id == LD_TERM_ANYTHING) {
        return state;
    }
    ld_term term = ld_term_step(machine->pool, id & ~LISTED, character);
    return term == LD_TERM_EMPTY
               ? LD_DEAD
               : ld_json_with_extra(ld_json_state(LD_PHASE_STRING, term | (id & LISTED)),
                                    ld_json_extra(state));
}

static bool takes_any(struct ld_json_machine *machine, ld_state state, uint32_t first,
                      uint32_t last) {
    struct ld_strings rest = ld_string_rest(machine, state);
    if (rest.term == LD_TERM_ANYTHING) {
        return rest.max_length > 0;
    }
    struct ld_bounded_term strings = {rest.term, rest.min_length, rest.max_length};
    return ld_term_next_character(machine->pool, strings, (struct ld_range){first, last}) !=
           LD_NO_CHARACTER;
}

static void first_bytes(struct ld_json_machine *machine, ld_state state,
                        struct ld_byte_set *bytes) {
    struct ld_strings rest = ld_string_rest(machine, state);
    if (rest.max_length > 0) {
        ld_term_next_bytes(machine->pool, rest.term, bytes->bits);
    }
}

static ld_state close_string(struct ld_json_machine *machine, ld_state state) {
    struct ld_strings rest = ld_string_rest(machine, state);
    bool complete = rest.min_length == 0 && ld_term_is_nullable(machine->pool, rest.term);
    return complete ? ld_json_extra(state) : LD_DEAD;
}

static bool is_listed(struct ld_json_machine *machine, ld_state state) {
    return ld_string_rest(machine, state).listed;
}

const struct ld_content ld_string_content = {append, takes_any, first_bytes, close_string,
                                             is_listed};
