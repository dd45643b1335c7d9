#include "mask/json/array.h"

#include "mask/json/name.h"
#include "mask/json/numeral.h"
#include "mask/json/value.h"

static struct ld_frame with_one_more(const struct ld_frame *frame) {
    const struct ld_arrays *arrays = &frame->shape->arrays;
    struct ld_frame next = *frame;
    next.count += arrays->max_count != LD_UNBOUNDED || frame->count < arrays->min_count ||
                  frame->count < arrays->prefix_count;
    return next;
}

static ld_continuation after_bracket(const struct ld_frame *frame) {
    bool complete = frame->count >= frame->shape->arrays.min_count && frame->unmet == 0;
    return complete ? frame->continuation : LD_DEAD;
}

/* ---- Unique items ---- */

/* The strings of all of an item's shapes, as one term. */
struct unique_strings {
    ld_term term;
    bool listed;
    bool is_free_text;
};

enum {
    SHORT_LENGTH = 16,
    LENGTH_TO_DIFFER = 4,
};

static bool is_free_text(const struct ld_strings *strings) {
    return strings->term == LD_TERM_ANYTHING && strings->min_length <= SHORT_LENGTH &&
           strings->max_length >= strings->min_length + LENGTH_TO_DIFFER;
}

static const struct unique_strings *plan_strings(struct ld_json_machine *machine,
                                                 const struct ld_shape *array) {
    if (machine->plans[array->id] != NULL) {
        return machine->plans[array->id];
    }
    struct ld_pool *pool = machine->pool;
    const struct ld_schema_node *item = array->arrays.rest[0];
    struct unique_strings strings = {LD_TERM_EMPTY, .listed = true};
    for (uint32_t i = 0; i < item->shape_count; i++) {
        if (item->shapes[i]->type == LD_JSON_STRING) {
            const struct ld_strings *some = &item->shapes[i]->strings;
            ld_term lengths =
                ld_term_repeat(pool, LD_TERM_ANY_CHARACTER, some->min_length, some->max_length);
            strings.is_free_text = strings.term == LD_TERM_EMPTY && is_free_text(some);
            strings.term = ld_term_or(pool, strings.term, ld_term_and(pool, some->term, lengths));
            strings.listed &= some->listed;
        }
    }
    struct unique_strings *plan = ld_json_allocate(machine, sizeof *plan);
    if (plan != NULL) {
        *plan = strings;
        machine->plans[array->id] = plan;
    }
    return plan;
}

ld_state ld_array_unique_string(struct ld_json_machine *machine, ld_continuation array) {
    struct ld_frame *frame = ld_json_record(machine, array);
    if (frame->after_quote == LD_JSON_UNKNOWN) {
        const struct unique_strings *strings = plan_strings(machine, frame->shape);
        if (strings == NULL) {
            return LD_DEAD;
        }
        struct ld_name_rules rules = {frame, .term = strings->term, .listed = strings->listed,
                                      .is_free_text = strings->is_free_text};
        frame->after_quote =
            (ld_continuation)ld_json_remember(machine, ld_name_start(machine, &rules));
    }
    return ld_json_recall(frame->after_quote);
}

ld_continuation ld_array_after_string(struct ld_json_machine *machine, const struct ld_frame *frame,
                                      const struct ld_seen_texts *seen) {
    struct ld_frame next = with_one_more(frame);
    next.seen = seen;
    return ld_frame_state(machine, &next);
}

ld_continuation ld_array_after_constant(struct ld_json_machine *machine, ld_continuation array,
                                        uint32_t shape_index) {
    const struct ld_frame *frame = ld_json_record(machine, array);
    if (ld_marks_have(machine, frame->passed, shape_index)) {
        return LD_DEAD;
    }
    struct ld_frame next = with_one_more(frame);
    next.passed = ld_marks_with(machine, frame->passed, shape_index,
                                frame->shape->arrays.rest[0]->shape_count);
    return ld_frame_state(machine, &next);
}

static bool has_unused_item(struct ld_json_machine *machine, ld_continuation array) {
    const struct ld_frame *frame = ld_json_record(machine, array);
    const struct ld_schema_node *item = frame->shape->arrays.rest[0];
    for (uint32_t i = 0; i < item->shape_count; i++) {
        enum ld_json_type type = item->shapes[i]->type;
        bool is_numeral = type == LD_JSON_NUMBER && frame->shape->arrays.numerals != LD_TERM_EMPTY;
        if (type != LD_JSON_STRING && !is_numeral && !ld_marks_have(machine, frame->passed, i)) {
            return true;
        }
    }
    return ld_array_unique_string(machine, array) != LD_DEAD ||
           ld_numeral_start(machine, array) != LD_DEAD;
}

/* ---- Any array ---- */

static ld_continuation before_item(struct ld_json_machine *machine, const struct ld_frame *frame,
                                   ld_continuation if_empty) {
    const struct ld_arrays *arrays = &frame->shape->arrays;
    if (frame->count == arrays->max_count) {
        return LD_DEAD;
    }
    struct ld_slot slot = {frame->depth, .if_empty = if_empty};
    struct ld_frame done = with_one_more(frame);
    if (arrays->unique) {
        slot.node = arrays->rest[0];
        slot.unique_in = ld_frame_state(machine, frame);
        bool possible = slot.unique_in != LD_DEAD && has_unused_item(machine, slot.unique_in);
        return possible ? ld_slot_state(machine, LD_PHASE_VALUE, slot) : LD_DEAD;
    }
    if (frame->count < arrays->prefix_count) {
        slot.node = arrays->prefix[frame->count];
        slot.continuation = ld_frame_state(machine, &done);
        return ld_slot_state(machine, LD_PHASE_VALUE, slot);
    }
    return ld_slot_state_meeting(machine, &done, arrays->rest, if_empty);
}

ld_state ld_array_open(struct ld_json_machine *machine, struct ld_frame frame) {
    frame.unmet = (1U << frame.shape->arrays.witness_count) - 1;
    ld_continuation item = before_item(machine, &frame, after_bracket(&frame));
    if (item != LD_DEAD) {
        return item;
    }
    /* A slot without shapes, so that this is the same kind of gap as in any other array. */
    static const struct ld_schema_node nothing = {0};
    struct ld_slot slot = {frame.depth, .node = &nothing, .if_empty = frame.continuation};
    return ld_slot_state(machine, LD_PHASE_VALUE, slot);
}

ld_state ld_array_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    struct ld_frame *frame = ld_json_record(machine, state);
    if (byte != ',') {
        return byte == ']' ? after_bracket(frame) : LD_DEAD;
    }
    if (frame->after_comma == LD_JSON_UNKNOWN) {
        ld_continuation item = before_item(machine, frame, LD_DEAD);
        frame->after_comma = (ld_continuation)ld_json_remember(machine, item);
    }
    return ld_json_recall(frame->after_comma);
}

void ld_array_next_bytes(struct ld_json_machine *machine, ld_state state,
                         struct ld_byte_set *bytes) {
    (void)machine;
    (void)state;
    ld_byte_set_add(bytes, ',');
    ld_byte_set_add(bytes, ']');
}
