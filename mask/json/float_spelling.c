/* Under uniqueItems, 1e+21 repeats an item that has its 22 digits, and must then be masked.
 *
 * A text is alive if a depth-first search finds a new item that starts with it. The automata have
 * no dead ends, so the search turns back only from the few spellings of each earlier item. */
#include "mask/json/float_spelling.h"

#include "mask/json/branches.h"
#include "mask/json/number.h"
#include "mask/json/number_rules.h"

enum {
    LONGEST_TEXT = 32,
    LONGEST_NUMERAL = sizeof "-" - 1 + 309, /* of a double */
};

struct spelling {
    const struct ld_name_rules *rules;
    ld_state numbers; /* of the automata, before the end of the output */
    uint32_t size;
    uint8_t text[LONGEST_TEXT];
};

struct float_item {
    struct ld_name_cursor cursor;
    struct spelling spelling;
    struct ld_estimate estimate;
};

struct numeral {
    uint32_t class_index;
    uint32_t size;
    uint8_t text[LONGEST_NUMERAL];
};

/* False unless the text is a valid item. */
static bool find_numeral(struct ld_json_machine *machine, const struct spelling *spelling,
                         struct numeral *numeral) {
    struct ld_states members = ld_branches_of(machine, &spelling->numbers);
    bool is_complete = false;
    for (size_t i = 0; i < members.count && spelling->numbers != LD_DEAD; i++) {
        is_complete |= ld_number_end(machine, members.states[i]) != LD_DEAD;
    }
    uint8_t digits[LONGEST_TEXT];
    struct ld_decimal value;
    if (!is_complete ||
        !ld_decimal_parse((struct ld_bytes){spelling->text, spelling->size}, digits, &value)) {
        return false;
    }
    numeral->text[0] = '-';
    numeral->size = value.negative;
    for (int32_t place = value.count == 0 ? 1 : ld_decimal_magnitude(value); place-- > 0;) {
        numeral->text[numeral->size++] = (uint8_t)('0' + ld_decimal_digit(value, place));
    }
    ld_meter_work(ld_json_meter(machine), numeral->size / 8);
    numeral->class_index = ld_term_matches(machine->pool, spelling->rules->term,
                                           (struct ld_bytes){numeral->text, numeral->size})
                               ? LD_CLASS_NUMERAL
                               : LD_CLASS_LONG_NUMERAL;
    return true;
}

static bool is_new_item(struct ld_json_machine *machine, const struct spelling *spelling) {
    struct numeral numeral;
    if (!find_numeral(machine, spelling, &numeral)) {
        return false;
    }
    struct ld_seen_place place = {.node = spelling->rules->frame->seen};
    place = ld_seen_step(place, numeral.class_index);
    for (uint32_t i = 0; i < numeral.size && place.node != NULL; i++) {
        place = ld_seen_step(place, numeral.text[i]);
    }
    return !ld_seen_has(place);
}

static bool is_zero(const struct spelling *spelling) {
    bool is_zero = true;
    for (uint32_t i = 0; i < spelling->size; i++) {
        is_zero &= ld_byte_is_among(spelling->text[i], "-0.");
    }
    return is_zero;
}

/* Zero takes no exponent here, which would give it thousands of spellings. */
static struct spelling extended(struct ld_json_machine *machine, struct spelling spelling,
                                uint8_t byte) {
    if (spelling.size == LONGEST_TEXT || (ld_byte_is_among(byte, "eE") && is_zero(&spelling)) ||
        !ld_meter_work(ld_json_meter(machine), 1)) {
        spelling.numbers = LD_DEAD;
        return spelling;
    }
    spelling.numbers = ld_json_step(machine, spelling.numbers, byte);
    spelling.text[spelling.size++] = byte;
    return spelling;
}

/* A sign in the exponent gives no further value, so none is tried. */
static struct ld_estimate find_estimate(struct ld_json_machine *machine,
                                        const struct spelling *spelling) {
    static const char bytes[] = "e1234567890.";
    struct ld_estimate estimate = {.distance = is_new_item(machine, spelling) ? 0 : LD_FAR};
    for (int pass = 0; pass < 2 && spelling->numbers != LD_DEAD; pass++) {
        for (const char *byte = bytes; *byte != '\0' && estimate.distance == LD_FAR; byte++) {
            struct spelling longer = extended(machine, *spelling, (uint8_t)*byte);
            uint32_t rest = pass > 0 ? find_estimate(machine, &longer).distance
                            : is_new_item(machine, &longer) ? 0
                                                            : LD_FAR;
            estimate = ld_estimate_plus((struct ld_estimate){rest, LD_BYTE_MOVE(*byte)}, 1);
        }
    }
    return estimate;
}

static ld_state state_of(struct ld_json_machine *machine, struct spelling spelling) {
    struct ld_estimate estimate = find_estimate(machine, &spelling);
    struct float_item *item =
        estimate.distance == LD_FAR ? NULL : ld_json_allocate(machine, sizeof *item);
    if (item == NULL) {
        return LD_DEAD;
    }
    *item = (struct float_item){{.rules = spelling.rules}, spelling, estimate};
    return ld_json_state(LD_PHASE_NUMERAL, ld_json_register(machine, item));
}

/* The automata of the shapes that have such spellings. The end of the output, which leads nowhere
 * itself, remembers them for each array. */
static ld_state start_numbers(struct ld_json_machine *machine, const struct ld_shape *array) {
    ld_state *start = ld_json_transition(machine, LD_JSON_END, array->id);
    if (start != NULL && *start == LD_JSON_UNKNOWN) {
        const struct ld_schema_node *item = array->arrays.rest[0];
        size_t begin = ld_branches_begin(machine);
        for (uint32_t i = 0; i < item->shape_count && ld_meter_work(ld_json_meter(machine), 1);
             i++) {
            const struct ld_shape *shape = item->shapes[i];
            if (shape->type == LD_JSON_NUMBER &&
                (ld_has_huge_numbers(&shape->numbers) ||
                 ld_numbers_contain(&shape->numbers, (struct ld_decimal){0}))) {
                ld_branches_add(machine,
                                ld_json_with_extra(ld_number_start(machine, shape), LD_JSON_END));
            }
        }
        *start = ld_json_remember(machine, ld_branches_end(machine, begin));
    }
    return start == NULL ? LD_DEAD : ld_json_recall(*start);
}

ld_state ld_float_spelling_start(struct ld_json_machine *machine, const struct ld_name_rules *rules,
                                 struct ld_bytes text) {
    if (machine->style.bare_integers) {
        return LD_DEAD;
    }
    struct spelling spelling = {rules, .numbers = start_numbers(machine, rules->frame->shape)};
    for (size_t i = 0; i < text.size; i++) {
        spelling = extended(machine, spelling, text.data[i]);
    }
    return state_of(machine, spelling);
}

ld_state ld_float_spelling_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    const struct float_item *item = ld_json_record(machine, state);
    return state_of(machine, extended(machine, item->spelling, byte));
}

/* Reads the numeral in place of the text. */
static ld_state close_numeral(struct ld_json_machine *machine, const struct spelling *spelling) {
    struct numeral numeral;
    if (!find_numeral(machine, spelling, &numeral)) {
        return LD_DEAD;
    }
    struct ld_name_rules rules = *spelling->rules;
    rules.class_index = numeral.class_index;
    rules.term = numeral.class_index == LD_CLASS_NUMERAL ? rules.term : LD_TERM_ANYTHING;
    ld_state name = ld_name_start(machine, &rules);
    for (uint32_t i = 0; i < numeral.size && name != LD_DEAD; i++) {
        name = ld_name_content.append(machine, name, numeral.text[i]);
    }
    return name == LD_DEAD ? LD_DEAD : ld_name_content.close(machine, name);
}

ld_continuation ld_float_spelling_end(struct ld_json_machine *machine, ld_state state) {
    struct float_item *item = ld_json_record(machine, state);
    if (item->estimate.distance == 0 && item->cursor.closed == LD_JSON_UNKNOWN) {
        item->cursor.closed =
            (ld_continuation)ld_json_remember(machine, close_numeral(machine, &item->spelling));
    }
    return (ld_continuation)ld_json_recall(item->cursor.closed);
}

struct ld_estimate ld_float_spelling_estimate(const struct ld_json_machine *machine,
                                              ld_state state) {
    return ((const struct float_item *)ld_json_record(machine, state))->estimate;
}
