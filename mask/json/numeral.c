#include "mask/json/numeral.h"

#include "mask/json/branches.h"
#include "mask/json/float_spelling.h"
#include "mask/json/number.h"
#include "mask/json/number_rules.h"

enum {
    LONGEST_WHOLE_FLOAT = LD_HUGE_MAGNITUDE /* in bytes before its point, with a sign */
};

static ld_state as_numeral(ld_state name) {
    return ld_json_state(LD_PHASE_NUMERAL, ld_json_id(name));
}

static ld_state as_name(ld_state numeral) {
    return ld_json_state(LD_PHASE_NAME, ld_json_id(numeral));
}

ld_state ld_numeral_start(struct ld_json_machine *machine, ld_continuation array) {
    const struct ld_frame *frame = ld_json_record(machine, array);
    struct ld_name_rules rules = {frame, .class_index = LD_CLASS_NUMERAL,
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
    return ld_is_float_spelling(machine, state) ? ld_float_spelling_end(machine, state)
                                                : ld_name_content.close(machine, as_name(state));
}

static uint32_t size_of(const struct ld_name_cursor *cursor) {
    return cursor->text.length - 1; /* its first letter is the class */
}

/* Whether the text is one digit, with or without a sign. */
static bool is_one_digit(const struct ld_name_cursor *cursor) {
    return size_of(cursor) == 1 ? cursor->text.character != '-'
                                : size_of(cursor) == 2 && cursor->text.previous->character == '-';
}

bool ld_numeral_may_turn(const struct ld_name_cursor *cursor, uint8_t byte) {
    switch (byte) {
    case '-':
        return size_of(cursor) == 0;
    case '0':
        return cursor->text.character == '-';
    case '.':
        return size_of(cursor) <= LONGEST_WHOLE_FLOAT;
    default:
        return (byte == 'e' || byte == 'E') && is_one_digit(cursor);
    }
}

/* The ".0" of a whole float is no part of its numeral, so 2.0 repeats 2. */
static ld_state after_point(struct ld_json_machine *machine, ld_state state, struct ld_bytes text) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    ld_continuation continuation = (ld_continuation)ld_numeral_end(machine, state);
    if (continuation == LD_DEAD) {
        return LD_DEAD;
    }
    size_t sign = text.data[0] == '-';
    struct ld_bytes digits = {text.data + sign, text.size - sign};
    if (!ld_is_exact_as_double(ld_decimal_make(false, digits, 0))) {
        return LD_DEAD;
    }
    const struct ld_shape *const *shape = cursor->rules->frame->shape->arrays.rest[0]->shapes;
    while ((*shape)->type != LD_JSON_NUMBER) {
        shape++;
    }
    return ld_json_with_extra(ld_number_after_integer(machine, *shape, (uint32_t)digits.size),
                              continuation);
}

static ld_state turn(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    uint8_t text[LONGEST_WHOLE_FLOAT + 1] = {0};
    uint32_t size = size_of(cursor);
    for (const struct ld_letter *at = &cursor->text; at->previous != NULL; at = at->previous) {
        text[at->length - 2] = (uint8_t)at->character;
    }
    text[size] = byte;
    size_t begin = ld_branches_begin(machine);
    if (byte == '.') {
        ld_branches_add(machine, after_point(machine, state, (struct ld_bytes){text, size}));
    }
    size_t sign = text[0] == '-';
    if (byte != '.' || (size == sign + 1 && text[sign] != '0')) {
        ld_branches_add(machine, ld_float_spelling_start(machine, cursor->rules,
                                                         (struct ld_bytes){text, size + 1}));
    }
    return ld_branches_end(machine, begin);
}

ld_state ld_numeral_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    if (!ld_number_has_byte(byte)) {
        return ld_json_step(machine, ld_numeral_end(machine, state), byte);
    }
    bool is_float = ld_is_float_spelling(machine, state);
    if (!is_float) {
        ld_state longer = as_numeral(ld_name_content.append(machine, as_name(state), byte));
        if (longer != LD_DEAD || !ld_numeral_may_turn(ld_json_record(machine, state), byte)) {
            return longer;
        }
    }
    ld_state *next = ld_json_transition(machine, state, byte);
    if (next != NULL && *next == LD_JSON_UNKNOWN) {
        *next = ld_json_remember(machine, is_float ? ld_float_spelling_step(machine, state, byte)
                                                   : turn(machine, state, byte));
    }
    return next == NULL ? LD_DEAD : ld_json_recall(*next);
}

void ld_numeral_next_bytes(struct ld_json_machine *machine, ld_state state,
                           struct ld_byte_set *bytes) {
    ld_byte_set_add_range(bytes, '0', '9');
    for (const char *byte = "+-.Ee"; *byte != '\0'; byte++) {
        ld_byte_set_add(bytes, (uint8_t)*byte);
    }
    ld_json_next_bytes(machine, ld_numeral_end(machine, state), bytes);
}
