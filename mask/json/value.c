#include "mask/json/value.h"

#include "mask/json/array.h"
#include "mask/json/branches.h"
#include "mask/json/number.h"
#include "mask/json/numeral.h"
#include "mask/json/object.h"
#include "mask/json/string.h"

/* The id of a literal's state is the place here of its next letter. */
static const char literals[] = "\0null\0false\0true";
static const uint32_t literal_starts[] = {
    [LD_JSON_NULL] = 1,
    [LD_JSON_FALSE] = 6,
    [LD_JSON_TRUE] = 12,
};

/* A number may also start with a digit. */
static const uint8_t first_bytes[] = {
    [LD_JSON_NULL] = 'n',   [LD_JSON_FALSE] = 'f', [LD_JSON_TRUE] = 't',   [LD_JSON_NUMBER] = '-',
    [LD_JSON_STRING] = '"', [LD_JSON_ARRAY] = '[', [LD_JSON_OBJECT] = '{',
};

ld_continuation ld_slot_state(struct ld_json_machine *machine, enum ld_json_phase phase,
                              struct ld_slot slot) {
    uint32_t id = ld_json_intern(machine, LD_RECORD_SLOT, &slot, offsetof(struct ld_slot, types),
                                 sizeof slot);
    struct ld_slot *stored = machine->records.items[id];
    if (id != 0 && stored->types == 0) {
        ld_meter_work(ld_json_meter(machine), slot.node->shape_count / 8);
        for (uint32_t i = 0; i < slot.node->shape_count; i++) {
            stored->types |= 1U << slot.node->shapes[i]->type;
        }
    }
    return ld_json_state(phase, id);
}

ld_continuation ld_slot_state_meeting(struct ld_json_machine *machine, const struct ld_frame *done,
                                      const struct ld_schema_node *const *nodes,
                                      ld_continuation if_empty) {
    enum ld_json_phase phase = done->shape->type == LD_JSON_ARRAY ? LD_PHASE_VALUE : LD_PHASE_COLON;
    size_t begin = ld_branches_begin(machine);
    for (uint32_t met = 0; met <= done->unmet; met++) {
        if ((met & ~done->unmet) == 0 && nodes[met] != NULL) {
            struct ld_frame frame = *done;
            frame.unmet &= ~met;
            struct ld_slot slot = {done->depth, ld_frame_state(machine, &frame), nodes[met],
                                   .if_empty = if_empty};
            ld_branches_add(machine, ld_slot_state(machine, phase, slot));
        }
    }
    return (ld_continuation)ld_branches_end(machine, begin);
}

/* ---- Containers ---- */

struct opening {
    const struct ld_shape *shape;
    ld_continuation continuation;
};

static ld_state open_shape(struct ld_json_machine *machine, struct opening opening,
                           uint32_t depth) {
    if (depth > LD_JSON_MAX_OUTPUT_DEPTH) {
        return LD_METER_FAIL(ld_json_meter(machine), LD_LIMIT_EXCEEDED,
                             "the output nests deeper than the limit of %d levels",
                             LD_JSON_MAX_OUTPUT_DEPTH);
    }
    struct ld_frame frame = {depth, opening.continuation, .shape = opening.shape};
    return opening.shape->type == LD_JSON_ARRAY ? ld_array_open(machine, frame)
                                                : ld_object_open(machine, frame);
}

static int compare_openings(const void *a, const void *b) {
    const struct opening *first = a;
    const struct opening *second = b;
    return (first->shape->id > second->shape->id) - (first->shape->id < second->shape->id);
}

/* Opens each shape once, with the union of its continuations. Otherwise the branches of a recursive
 * schema could double at every level. */
static ld_state open_merged(struct ld_json_machine *machine, struct opening *openings, size_t count,
                            uint32_t depth) {
    qsort(openings, count, sizeof *openings, compare_openings);
    size_t opened = ld_branches_begin(machine);
    for (size_t i = 0; i < count;) {
        struct opening merged = {.shape = openings[i].shape};
        size_t continuations = ld_branches_begin(machine);
        for (; i < count && openings[i].shape == merged.shape; i++) {
            ld_branches_add(machine, openings[i].continuation);
        }
        merged.continuation = (ld_continuation)ld_branches_end(machine, continuations);
        ld_branches_add(machine, open_shape(machine, merged, depth));
    }
    return ld_branches_end(machine, opened);
}

ld_state ld_value_open(struct ld_json_machine *machine, const ld_state *states, size_t count,
                       uint8_t bracket) {
    struct ld_meter *meter = ld_json_meter(machine);
    enum ld_json_type type = bracket == '[' ? LD_JSON_ARRAY : LD_JSON_OBJECT;
    LD_ARRAY(struct opening) openings = {0};
    uint32_t depth = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ld_slot *slot = ld_json_record(machine, states[i]);
        depth = slot->depth + 1;
        for (uint32_t j = 0; j < slot->node->shape_count && ld_meter_work(meter, 1); j++) {
            struct opening opening = {slot->node->shapes[j], slot->continuation};
            if (opening.shape->type == type) {
                ld_meter_allocated(meter, LD_ARRAY_PUSH(&openings, opening));
            }
        }
    }
    ld_state opened =
        openings.count == 0 ? LD_DEAD : open_merged(machine, openings.items, openings.count, depth);
    free(openings.items);
    return opened;
}

/* ---- Any value ---- */

ld_state ld_value_start(struct ld_json_machine *machine, const struct ld_slot *slot,
                        uint32_t shape_index) {
    const struct ld_shape *shape = slot->node->shapes[shape_index];
    ld_continuation continuation =
        slot->unique_in == LD_DEAD ? slot->continuation
                                   : ld_array_after_constant(machine, slot->unique_in, shape_index);
    if (continuation == LD_DEAD) {
        return LD_DEAD;
    }
    switch (shape->type) {
    case LD_JSON_NUMBER:
        return ld_json_with_extra(ld_number_start(machine, shape), continuation);
    case LD_JSON_STRING:
        return ld_json_with_extra(ld_string_start(machine, &shape->strings), continuation);
    default:
        return ld_json_with_extra(ld_json_state(LD_PHASE_LITERAL, literal_starts[shape->type]),
                                  continuation);
    }
}

static ld_state begin_shape(struct ld_json_machine *machine, const struct ld_slot *slot,
                            uint32_t index, uint8_t byte) {
    const struct ld_shape *shape = slot->node->shapes[index];
    switch (shape->type) {
    case LD_JSON_ARRAY:
    case LD_JSON_OBJECT:
        return open_shape(machine, (struct opening){shape, slot->continuation}, slot->depth + 1);
    case LD_JSON_STRING:
        return ld_value_start(machine, slot, index);
    default:
        return ld_json_step(machine, ld_value_start(machine, slot, index), byte);
    }
}

static bool starts_type(uint8_t byte, enum ld_json_type *type) {
    for (*type = LD_JSON_NULL; *type <= LD_JSON_OBJECT; ++*type) {
        if (byte == first_bytes[*type]) {
            return true;
        }
    }
    *type = LD_JSON_NUMBER;
    return byte >= '0' && byte <= '9';
}

ld_state ld_value_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    const struct ld_slot *slot = ld_json_record(machine, state);
    enum ld_json_type type;
    if (!starts_type(byte, &type) || (slot->types & 1U << type) == 0) {
        return byte == ']' ? slot->if_empty : LD_DEAD;
    }
    if (slot->unique_in != LD_DEAD && type == LD_JSON_STRING) {
        return ld_array_unique_string(machine, slot->unique_in);
    }
    if (slot->unique_in != LD_DEAD && type == LD_JSON_NUMBER) {
        const struct ld_frame *array = ld_json_record(machine, slot->unique_in);
        if (array->shape->arrays.numerals != LD_TERM_EMPTY) {
            return ld_json_step(machine, ld_numeral_start(machine, slot->unique_in), byte);
        }
    }
    size_t begin = ld_branches_begin(machine);
    for (uint32_t i = 0; i < slot->node->shape_count; i++) {
        if (slot->node->shapes[i]->type == type && ld_meter_work(ld_json_meter(machine), 1)) {
            ld_branches_add(machine, begin_shape(machine, slot, i, byte));
        }
    }
    return ld_branches_end(machine, begin);
}

void ld_value_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes) {
    const struct ld_slot *slot = ld_json_record(machine, state);
    for (enum ld_json_type type = LD_JSON_NULL; type <= LD_JSON_OBJECT; type++) {
        if (slot->types & 1U << type) {
            ld_byte_set_add(bytes, first_bytes[type]);
        }
    }
    if (slot->types & 1U << LD_JSON_NUMBER) {
        ld_byte_set_add_range(bytes, '0', '9');
    }
    if (slot->if_empty != LD_DEAD) {
        ld_byte_set_add(bytes, ']');
    }
}

ld_state ld_colon_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    (void)machine;
    return byte == ':' ? ld_json_state(LD_PHASE_VALUE, ld_json_id(state)) : LD_DEAD;
}

void ld_colon_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes) {
    (void)machine;
    (void)state;
    ld_byte_set_add(bytes, ':');
}

ld_state ld_literal_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    (void)machine;
    uint32_t place = ld_json_id(state);
    if (byte != (uint8_t)literals[place]) {
        return LD_DEAD;
    }
    ld_continuation continuation = ld_json_extra(state);
    return literals[place + 1] == '\0'
               ? continuation
               : ld_json_with_extra(ld_json_state(LD_PHASE_LITERAL, place + 1), continuation);
}

void ld_literal_next_bytes(struct ld_json_machine *machine, ld_state state,
                           struct ld_byte_set *bytes) {
    (void)machine;
    ld_byte_set_add(bytes, (uint8_t)literals[ld_json_id(state)]);
}
