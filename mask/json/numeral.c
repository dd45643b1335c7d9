#include "mask/json/numeral.h"

#include "mask/json/name.h"
#include "mask/json/number.h"

/* Keeps an array's numerals apart from its strings, which are of class 0. */
enum {
    NUMERAL_CLASS = 1
};

static ld_state as_numeral(ld_state name) {
    return ld_json_state(LD_PHASE_NUMERAL, ld_json_id(name));
}

static ld_state as_name(ld_state numeral) {
    return ld_json_state(LD_PHASE_NAME, ld_json_id(numeral));
}

ld_state ld_numeral_start(struct ld_json_machine *machine, ld_continuation array) {
    const struct ld_frame *frame = ld_json_record(machine, array);
    struct ld_name_rules rules = {frame, .class_index = NUMERAL_CLASS,
                                  .term = frame->shape->arrays.numerals};
    ld_state *start = rules.term == LD_TERM_EMPTY ? NULL : ld_json_transition(machine, array, '0');
    if (start == NULL) {
        return LD_DEAD;
    }
    if (*start == LD_JSON_UNKNOWN) {
        *start = ld_json_remember(machine, ld_name_start(machine, &rules));
    }
    return as_numeral(ld_json_recall(*start));
}

ld_state ld_numeral_end(struct ld_json_machine *machine, ld_state state) {
    return ld_name_content.close(machine, as_name(state));
}

/* The ".0" of a whole float is no part of its numeral, so 2.0 repeats 2. */
static ld_state after_point(struct ld_json_machine *machine, ld_state state) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    uint32_t digits = 0;
    for (const struct ld_letter *at = &cursor->text; at->previous != NULL; at = at->previous) {
        if (at->character == '.') {
            return LD_DEAD;
        }
        digits += at->character != '-';
    }
    ld_continuation continuation = (ld_continuation)ld_numeral_end(machine, state);
    if (continuation == LD_DEAD) {
        return LD_DEAD;
    }
    const struct ld_shape *const *shape = cursor->rules->frame->shape->arrays.rest[0]->shapes;
    while ((*shape)->type != LD_JSON_NUMBER) {
        shape++;
    }
    return ld_json_with_extra(ld_number_after_integer(machine, *shape, digits), continuation);
}

ld_state ld_numeral_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    if (!ld_number_has_byte(byte)) {
        return ld_json_step(machine, ld_numeral_end(machine, state), byte);
    }
    ld_state longer = as_numeral(ld_name_content.append(machine, as_name(state), byte));
    return longer == LD_DEAD && byte == '.' ? after_point(machine, state) : longer;
}

void ld_numeral_next_bytes(struct ld_json_machine *machine, ld_state state,
                           struct ld_byte_set *bytes) {
    ld_state name = as_name(state);
    ld_name_content.first_bytes(machine, name, bytes);
    ld_byte_set_add(bytes, '.');
    ld_json_next_bytes(machine, ld_numeral_end(machine, state), bytes);
}
