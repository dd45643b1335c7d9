/* A key is offered only if the object can still be finished after it: there must be room left for
 * the required keys, and keys enough left for the minimum count. In the schema's order, a key gives
 * up the properties before it, and one that no property names gives up them all. In the
 * other orders a key gives up nothing, though one that keeps its order must wait for its turn. */
#include "mask/json/object.h"

#include "mask/json/branches.h"
#include "mask/json/name.h"
#include "mask/json/value.h"

struct object_plan {
    uint32_t required_count;
    uint32_t other_count;   /* of the keys that no property names, up to the minimum count */
    uint32_t *allowed_from; /* by property: how many from it on are not forbidden */
    const struct ld_property *sorted[];
};

static int compare_names(const void *a, const void *b) {
    return ld_bytes_compare((*(const struct ld_property *const *)a)->name,
                            (*(const struct ld_property *const *)b)->name);
}

static uint32_t count_other_keys(struct ld_json_machine *machine,
                                 const struct ld_objects *objects) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < objects->class_count && count < objects->min_count; i++) {
        ld_term keys = objects->classes[i].keys;
        count += ld_term_count(machine->pool, keys,
                               (uint64_t)objects->min_count + objects->property_count);
        for (uint32_t j = 0; j < objects->property_count; j++) {
            count -= ld_term_matches(machine->pool, keys, objects->properties[j].name);
        }
    }
    return count < objects->min_count ? (uint32_t)count : objects->min_count;
}

static const struct object_plan *plan_object(struct ld_json_machine *machine,
                                             const struct ld_shape *shape) {
    if (machine->plans[shape->id] != NULL) {
        return machine->plans[shape->id];
    }
    const struct ld_objects *objects = &shape->objects;
    size_t count = objects->property_count;
    uint32_t other_count = count_other_keys(machine, objects);
    struct object_plan *plan =
        ld_json_allocate(machine, sizeof *plan + count * sizeof *plan->sorted +
                                      (count + 1) * sizeof *plan->allowed_from);
    if (plan == NULL) {
        return NULL;
    }
    plan->other_count = other_count;
    plan->allowed_from = (uint32_t *)(plan->sorted + count);
    for (size_t i = count; i-- > 0;) {
        plan->sorted[i] = &objects->properties[i];
        plan->required_count += objects->properties[i].required;
        plan->allowed_from[i] = plan->allowed_from[i + 1] + (objects->properties[i].value != NULL);
    }
    qsort(plan->sorted, count, sizeof *plan->sorted, compare_names);
    machine->plans[shape->id] = plan;
    return plan;
}

/* ---- Which keys may come ---- */

static bool is_in_schema_order(const struct ld_json_machine *machine) {
    return machine->style.key_order == LD_KEY_ORDER_SCHEMA;
}

/* The first property that keeps its order and has not come. */
static uint32_t next_in_order(const struct ld_json_machine *machine, const struct ld_frame *frame) {
    const struct ld_objects *objects = &frame->shape->objects;
    uint32_t index = frame->required == 0 ? objects->property_count : 0;
    while (index < objects->property_count && (!objects->properties[index].keeps_order ||
                                               ld_marks_have(machine, frame->passed, index))) {
        index++;
    }
    return index;
}

static bool has_room_for_optional(const struct ld_frame *frame) {
    return (uint64_t)frame->count + frame->required < frame->shape->objects.max_count;
}

/* Whether the minimum count can be reached without the properties before `first`. */
static bool has_keys_enough(const struct ld_frame *frame, const struct object_plan *plan,
                            uint32_t first) {
    return (uint64_t)frame->count + plan->allowed_from[first] + plan->other_count >=
           frame->shape->objects.min_count;
}

/* In the schema's order, the first property that is too far on to be the next key. */
static uint32_t first_out_of_reach(const struct ld_frame *frame, const struct object_plan *plan) {
    const struct ld_objects *objects = &frame->shape->objects;
    uint32_t end = frame->passed;
    while (end < objects->property_count && has_keys_enough(frame, plan, end)) {
        if (objects->properties[end++].required) {
            break;
        }
    }
    return end;
}

bool ld_object_offers(const struct ld_json_machine *machine, const struct ld_name_rules *rules,
                      const struct ld_property *written) {
    const struct ld_frame *frame = rules->frame;
    const struct ld_property *property = ld_property_meant(written);
    uint32_t index = (uint32_t)(property - frame->shape->objects.properties);
    return index < rules->reach && (index <= rules->turn || !property->keeps_order) &&
           (is_in_schema_order(machine) ? index >= frame->passed
                                        : !ld_marks_have(machine, frame->passed, index)) &&
           property->value != NULL && (property->required || has_room_for_optional(frame));
}

static bool offers_other_keys(const struct ld_json_machine *machine, const struct ld_frame *frame,
                              const struct object_plan *plan) {
    const struct ld_objects *objects = &frame->shape->objects;
    return objects->class_count > 0 && has_room_for_optional(frame) &&
           (!is_in_schema_order(machine) ||
            (frame->required == 0 && has_keys_enough(frame, plan, objects->property_count)));
}

/* Each class is read by a branch of its own, and the first reads the properties too. */
static ld_state start_key(struct ld_json_machine *machine, const struct ld_frame *frame) {
    const struct ld_objects *objects = &frame->shape->objects;
    const struct object_plan *plan = machine->plans[frame->shape->id];
    struct ld_name_rules rules = {frame, plan->sorted, .property_count = objects->property_count};
    rules.reach =
        is_in_schema_order(machine) ? first_out_of_reach(frame, plan) : objects->property_count;
    rules.turn = machine->style.key_order == LD_KEY_ORDER_REQUIRED ? next_in_order(machine, frame)
                                                                   : objects->property_count;
    if (!offers_other_keys(machine, frame, plan)) {
        rules.listed = true;
        return ld_name_start(machine, &rules);
    }
    size_t begin = ld_branches_begin(machine);
    for (; rules.class_index < objects->class_count; rules.class_index++) {
        rules.term = objects->classes[rules.class_index].keys;
        rules.is_free_text = ld_name_term_is_free(machine->pool, rules.term);
        ld_branches_add(machine, ld_name_start(machine, &rules));
        rules.reach = 0;
    }
    return ld_branches_end(machine, begin);
}

static ld_state after_quote(struct ld_json_machine *machine, struct ld_frame *frame) {
    if (frame->after_quote == LD_JSON_UNKNOWN) {
        frame->after_quote = (ld_continuation)ld_json_remember(machine, start_key(machine, frame));
    }
    return ld_json_recall(frame->after_quote);
}

/* ---- After a key ---- */

static struct ld_frame with_one_more(const struct ld_frame *frame) {
    const struct ld_objects *objects = &frame->shape->objects;
    struct ld_frame next = *frame;
    next.count += objects->max_count != LD_UNBOUNDED || frame->count < objects->min_count;
    return next;
}

ld_continuation ld_object_after_property(struct ld_json_machine *machine,
                                         const struct ld_frame *frame,
                                         const struct ld_property *written) {
    const struct ld_objects *objects = &frame->shape->objects;
    const struct ld_property *property = ld_property_meant(written);
    uint32_t index = (uint32_t)(property - objects->properties);
    struct ld_frame done = with_one_more(frame);
    done.required -= property->required;
    done.passed = is_in_schema_order(machine)
                      ? index + 1
                      : ld_marks_with(machine, frame->passed, index, objects->property_count);
    struct ld_slot slot = {frame->depth, ld_frame_state(machine, &done), .node = property->value};
    return ld_slot_state(machine, LD_PHASE_COLON, slot);
}

ld_continuation ld_object_after_other(struct ld_json_machine *machine,
                                      const struct ld_name_rules *rules,
                                      const struct ld_seen_texts *seen) {
    const struct ld_objects *objects = &rules->frame->shape->objects;
    struct ld_frame done = *rules->frame;
    if (!rules->is_uncounted) {
        done = with_one_more(&done);
        done.seen = seen;
    }
    if (is_in_schema_order(machine)) {
        done.passed = objects->property_count;
    }
    return ld_slot_state_meeting(machine, &done, objects->classes[rules->class_index].values,
                                 LD_DEAD);
}

/* ---- Between members ---- */

ld_state ld_object_open(struct ld_json_machine *machine, struct ld_frame frame) {
    const struct object_plan *plan = plan_object(machine, frame.shape);
    if (plan == NULL) {
        return LD_DEAD;
    }
    frame.required = plan->required_count;
    frame.unmet = (1U << frame.shape->objects.witness_count) - 1;
    return ld_json_state(LD_PHASE_FIRST_KEY, ld_json_id(ld_frame_state(machine, &frame)));
}

ld_state ld_object_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    struct ld_frame *frame = ld_json_record(machine, state);
    enum ld_json_phase phase = ld_json_phase(state);
    if (byte == '"' && phase != LD_PHASE_MEMBER_DONE) {
        return after_quote(machine, frame);
    }
    if (byte == ',' && phase == LD_PHASE_MEMBER_DONE && after_quote(machine, frame) != LD_DEAD) {
        return ld_json_state(LD_PHASE_NEXT_KEY, ld_json_id(state));
    }
    bool closes = byte == '}' && phase != LD_PHASE_NEXT_KEY && frame->required == 0 &&
                  frame->unmet == 0 && frame->count >= frame->shape->objects.min_count;
    return closes ? frame->continuation : LD_DEAD;
}

void ld_object_next_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes) {
    (void)machine;
    ld_byte_set_add(bytes, ld_json_phase(state) == LD_PHASE_MEMBER_DONE ? ',' : '"');
    ld_byte_set_add(bytes, '}');
}
