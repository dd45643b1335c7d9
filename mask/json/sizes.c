/* A schema may refer to itself, so sizes are a least fixed point, found by Bellman and Ford's
 * method: each node starts as infinite, and is lowered until none changes. Only the nodes that a
 * shortest value needs are visited. Under {"required": ["a"]} that gives {"a":0}, of 7 bytes. */
#include "mask/json/sizes.h"

#include "mask/json/number.h"
#include "mask/json/number_prefix.h"
#include "mask/regex/distance.h"

enum {
    AROUND_KEY = sizeof ",\"\":" - 1,
    LARGEST_SEARCHED_STEP = 10,
    MOST_SEARCHED_DIGITS = 20,
    WORK_OF_A_STATE = 16,
};

/* The nodes whose sizes are being found. */
struct ld_sizing {
    LD_ARRAY(const struct ld_schema_node *) nodes;
    struct ld_memo so_far;
};

struct number_step {
    ld_state state;
    struct ld_estimate from_start;
};

/* False where the search must go on from the state. */
static bool is_plain_to_see(struct ld_json_machine *machine, ld_state state,
                            struct ld_estimate *estimate) {
    *estimate = (struct ld_estimate){0};
    return ld_number_end(machine, state) != LD_DEAD ||
           ld_number_estimate_scaled(machine, state, estimate);
}

/* A breadth-first search, over states whose continuation is the end of the text. */
static struct ld_estimate search_number(struct ld_json_machine *machine, ld_state start) {
    struct ld_meter *meter = ld_json_meter(machine);
    struct ld_memo seen = {.meter = meter};
    LD_ARRAY(struct number_step) queue = {0};
    struct ld_estimate found = {.distance = LD_FAR};
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&queue, (struct number_step){.state = start}));
    for (size_t i = 0; i < queue.count && queue.items[i].from_start.distance + 1 < found.distance &&
                       ld_meter_work(meter, WORK_OF_A_STATE);
         i++) {
        struct ld_estimate way = ld_estimate_plus(queue.items[i].from_start, 1);
        for (const char *byte = "0123456789-.e+"; *byte != '\0' && way.distance < found.distance;
             byte++) {
            ld_state next = ld_number_step(machine, queue.items[i].state, (uint8_t)*byte);
            way.move = i == 0 ? LD_BYTE_MOVE(*byte) : way.move;
            uint64_t unused;
            if (next == LD_DEAD || ld_memo_find(&seen, machine, next, &unused)) {
                continue;
            }
            ld_memo_put(&seen, machine, next, 0);
            struct ld_estimate rest;
            if (!is_plain_to_see(machine, next, &rest)) {
                ld_meter_allocated(meter, LD_ARRAY_PUSH(&queue, (struct number_step){next, way}));
            } else if (way.distance + rest.distance < found.distance) {
                found = ld_estimate_plus(way, rest.distance);
            }
        }
    }
    ld_memo_free(&seen);
    free(queue.items);
    return found;
}

/* Each remainder by a step is a state, so for any but small ones arithmetic replaces the search. */
static struct ld_estimate find_number_estimate(struct ld_sizes sizes, ld_state state) {
    struct ld_json_machine *machine = sizes.machine;
    const struct ld_numbers *members = ld_number_members(machine, state);
    struct ld_estimate scaled;
    if (ld_number_estimate_scaled(machine, state, &scaled)) {
        return scaled;
    }
    bool has_remainders = members->step.factor > 1 || members->avoided_count > 0;
    int32_t digits = has_remainders ? ld_number_whole_digits_left(machine, state) : 0;
    if (members->step.factor <= LARGEST_SEARCHED_STEP && members->avoided_count == 0 &&
        digits <= MOST_SEARCHED_DIGITS) {
        return search_number(machine, state);
    }
    if (ld_number_is_before_digits(machine, state)) {
        struct ld_estimate best = {.distance = LD_FAR};
        for (const char *byte = "0123456789-"; *byte != '\0' && best.distance > 1; byte++) {
            ld_state next = ld_number_step(machine, state, (uint8_t)*byte);
            uint32_t distance =
                next == LD_DEAD ? LD_FAR : 1 + ld_number_estimate(sizes, next).distance;
            best = distance < best.distance ? (struct ld_estimate){distance, LD_BYTE_MOVE(*byte)}
                                            : best;
        }
        return best;
    }
    int32_t bytes = ld_number_bytes_to_multiple(machine, state);
    struct ld_estimate other = {.distance = bytes < 0 ? LD_FAR : (uint32_t)bytes};
    if (digits < 0) {
        return bytes < 0 ? search_number(machine, state) : other;
    }
    uint32_t fraction = members->step.factor == 0    ? sizeof ".1" - 1
                        : members->step.exponent < 0 ? 1 + (uint32_t)-members->step.exponent
                                                     : 0;
    uint32_t move = digits > 0 && members->step.factor != 0
                        ? LD_BYTE_MOVE(ld_number_next_whole_digit(machine, state, digits))
                        : LD_NO_MOVE;
    return ld_estimate_shorter((struct ld_estimate){(uint32_t)digits + fraction, move}, other);
}

struct ld_estimate ld_number_estimate(struct ld_sizes sizes, ld_state state) {
    state = ld_json_with_extra(state, LD_JSON_END);
    if (state == LD_DEAD || ld_number_end(sizes.machine, state) != LD_DEAD) {
        return (struct ld_estimate){0};
    }
    const void *record = ld_json_record(sizes.machine, state);
    uint64_t estimate;
    if (!ld_memo_find(sizes.memo, record, 0, &estimate)) {
        estimate = ld_memo_put(sizes.memo, record, 0,
                               ld_estimate_pack(find_number_estimate(sizes, state)));
    }
    return ld_estimate_unpack(estimate);
}

uint32_t ld_size_of_name(struct ld_bytes name) {
    uint64_t size = name.size;
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = name.data[i];
        if (byte < ' ' || byte == '"' || byte == '\\') {
            size += ld_byte_is_among(byte, "\"\\\b\f\n\r\t") ? 1 : sizeof "u0000" - 1;
        }
    }
    return ld_distance_of(size);
}

uint32_t ld_size_of_property(struct ld_sizes sizes, const struct ld_property *property) {
    return ld_distance_of((uint64_t)AROUND_KEY + ld_size_of_name(property->name) +
                          ld_size_of_node(sizes, property->value));
}

/* Of a member that no property names, and whose value meets those witnesses. */
static uint32_t size_of_other(struct ld_sizes sizes, const struct ld_objects *objects,
                              uint32_t witnesses) {
    uint64_t least = LD_FAR;
    for (uint32_t i = 0; i < objects->class_count; i++) {
        uint64_t size = (uint64_t)AROUND_KEY +
                        ld_term_distance(sizes.machine->pool, objects->classes[i].keys, 0) +
                        ld_size_of_node(sizes, objects->classes[i].values[witnesses]);
        least = size < least ? size : least;
    }
    return (uint32_t)least;
}

static bool is_to_come(const struct ld_json_machine *machine, const struct ld_frame *frame,
                       uint32_t index) {
    return machine->style.key_order == LD_KEY_ORDER_SCHEMA
               ? index >= frame->passed
               : !ld_marks_have(machine, frame->passed, index);
}

static uint64_t size_of_members(struct ld_sizes sizes, const struct ld_frame *frame,
                                uint32_t *optional) {
    const struct ld_objects *objects = &frame->shape->objects;
    uint64_t size = 0;
    uint64_t count = frame->count;
    ld_meter_work(ld_json_meter(sizes.machine), objects->property_count / 4);
    for (uint32_t i = 0; i < objects->property_count; i++) {
        if (objects->properties[i].required && is_to_come(sizes.machine, frame, i)) {
            size += ld_size_of_property(sizes, &objects->properties[i]);
            count++;
        }
    }
    for (uint32_t unmet = frame->unmet; unmet != 0; unmet &= unmet - 1, count++) {
        size += size_of_other(sizes, objects, unmet & -unmet);
    }
    if (count >= objects->min_count) {
        return size;
    }
    *optional = size_of_other(sizes, objects, 0);
    for (uint32_t i = 0; i < objects->property_count; i++) {
        if (!objects->properties[i].required && is_to_come(sizes.machine, frame, i)) {
            uint32_t own = ld_size_of_property(sizes, &objects->properties[i]);
            *optional = own < *optional ? own : *optional;
        }
    }
    return size + (objects->min_count - count) * *optional;
}

static uint64_t size_of_items(struct ld_sizes sizes, const struct ld_frame *frame) {
    const struct ld_arrays *arrays = &frame->shape->arrays;
    if (arrays->is_compared && arrays->min_count > LD_MOST_COMPARED_ITEMS) {
        return LD_FAR;
    }
    uint64_t size = 0;
    uint64_t count = frame->count;
    for (; count < arrays->prefix_count && (count < arrays->min_count || frame->unmet != 0);
         count++) {
        size += 1 + ld_size_of_node(sizes, arrays->prefix[count]);
    }
    ld_meter_work(ld_json_meter(sizes.machine), (count - frame->count) / 4);
    for (uint32_t unmet = frame->unmet; unmet != 0; unmet &= unmet - 1, count++) {
        size += 1 + ld_size_of_node(sizes, arrays->rest[unmet & -unmet]);
    }
    return count >= arrays->min_count
               ? size
               : size + (arrays->min_count - count) * (1 + ld_size_of_node(sizes, arrays->rest[0]));
}

uint32_t ld_size_of_rest(struct ld_sizes sizes, const struct ld_frame *frame, uint32_t *optional) {
    *optional = 0;
    uint64_t size = frame->shape->type == LD_JSON_ARRAY ? size_of_items(sizes, frame)
                                                        : size_of_members(sizes, frame, optional);
    return size < LD_MAX_ENDING_SIZE ? 1 + (uint32_t)size : LD_FAR;
}

static uint32_t size_of_shape(struct ld_sizes sizes, const struct ld_shape *shape) {
    switch (shape->type) {
    case LD_JSON_FALSE:
        return sizeof "false" - 1;
    case LD_JSON_NUMBER:
        return ld_number_estimate(sizes, ld_number_start(sizes.machine, shape)).distance;
    case LD_JSON_STRING:
        return 2 + ld_term_distance(sizes.machine->pool, shape->strings.term,
                                    shape->strings.min_length);
    case LD_JSON_ARRAY:
    case LD_JSON_OBJECT: {
        uint32_t witnesses = shape->type == LD_JSON_ARRAY ? shape->arrays.witness_count
                                                          : shape->objects.witness_count;
        struct ld_frame frame = {.shape = shape, .unmet = (1U << witnesses) - 1};
        uint32_t optional;
        uint32_t rest = ld_size_of_rest(sizes, &frame, &optional);
        return rest > 1 ? rest : 2; /* the opening bracket takes the place of the first comma */
    }
    default:
        return sizeof "null" - 1;
    }
}

static bool lower(struct ld_sizes sizes, const struct ld_schema_node *node) {
    uint32_t before = ld_size_of_node(sizes, node);
    uint32_t least = before;
    for (uint32_t i = 0; i < node->shape_count && ld_meter_work(sizes.memo->meter, 1); i++) {
        uint32_t size = size_of_shape(sizes, node->shapes[i]);
        least = size < least ? size : least;
    }
    return ld_memo_put(&sizes.sizing->so_far, node, 0, least) < before;
}

/* The first pass lists the nodes. Later ones go backwards, so that parts come before their wholes.
 */
static uint32_t solve(struct ld_sizes sizes, const struct ld_schema_node *root) {
    struct ld_meter *meter = sizes.memo->meter;
    struct ld_sizing sizing = {.so_far.meter = meter};
    sizes.sizing = &sizing;
    ld_size_of_node(sizes, root);
    for (size_t i = 0; i < sizing.nodes.count && ld_meter_ok(meter); i++) {
        lower(sizes, sizing.nodes.items[i]);
    }
    for (bool changed = sizing.nodes.count > 1; changed && ld_meter_ok(meter);) {
        changed = false;
        for (size_t i = sizing.nodes.count; i-- > 0;) {
            changed |= lower(sizes, sizing.nodes.items[i]);
        }
    }
    for (size_t i = 0; i < sizing.nodes.count; i++) {
        const struct ld_schema_node *node = sizing.nodes.items[i];
        ld_memo_put(sizes.memo, node, 0, ld_size_of_node(sizes, node));
    }
    uint32_t size = ld_size_of_node(sizes, root);
    ld_memo_free(&sizing.so_far);
    free(sizing.nodes.items);
    return size;
}

uint32_t ld_size_of_node(struct ld_sizes sizes, const struct ld_schema_node *node) {
    uint64_t size = LD_FAR;
    if (node == NULL || ld_memo_find(sizes.memo, node, 0, &size) ||
        !ld_meter_ok(sizes.memo->meter)) {
        return (uint32_t)size;
    }
    if (sizes.sizing == NULL) {
        return solve(sizes, node);
    }
    if (!ld_memo_find(&sizes.sizing->so_far, node, 0, &size)) {
        ld_memo_put(&sizes.sizing->so_far, node, 0, size);
        ld_meter_allocated(sizes.memo->meter, LD_ARRAY_PUSH(&sizes.sizing->nodes, node));
    }
    return (uint32_t)size;
}
