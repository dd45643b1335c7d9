/* Numbers frames as they are reached. After a failure, the root's number stands in for any. */
#include "mask/compose/marker.h"
#include "mask/compose/network.h"

/* With its share of the table, and with the slack of a growing array. */
enum {
    MEMORY_PER_FRAME = 2 * sizeof(struct ld_part_frame) + 64
};

#define PASSED UINT32_MAX /* every deadline that has come */

static void find_role(struct ld_network *network, struct ld_part_frame *frame) {
    const struct ld_element *element = &network->elements.items[frame->key.element];
    uint32_t parent = frame->key.parent;
    if (parent != LD_ROOT_FRAME && ld_element_of(network, parent)->kind == LD_NODE_DISPATCH &&
        ld_frame_at(network, parent)->key.position != LD_TRIGGERED) {
        frame->role = LD_FRAME_DISPATCH_TEXT;
        frame->recogniser = ld_element_of(network, parent)->text;
    } else if (element->kind == LD_NODE_LITERAL) {
        frame->role = LD_FRAME_LITERAL;
        frame->recogniser = &element->literal->recogniser;
    } else if (element->kind == LD_NODE_ONE_OF) {
        frame->role = LD_FRAME_GATE;
        frame->recogniser = ld_element_gate(network, frame->key.element)->trie;
    } else if (element->child_count == 0 && element->kind != LD_NODE_SEQUENCE) {
        frame->role = element->kind == LD_NODE_TEXT ? LD_FRAME_TEXT : LD_FRAME_OTHER_LEAF;
        frame->recogniser = ld_leaf_recogniser(network, element->leaf);
    }
}

uint32_t ld_frame_get(struct ld_network *network, struct ld_frame_key key) {
    struct ld_meter *meter = network->recogniser.meter;
    if (!ld_meter_work(meter, 1)) {
        return LD_ROOT_FRAME;
    }
    uint64_t hash = ld_hash(&key, sizeof key);
    struct ld_probe probe = ld_table_probe(&network->frame_numbers, hash);
    while (ld_table_next(&network->frame_numbers, &probe)) {
        if (memcmp(&network->frames.items[probe.value].key, &key, sizeof key) == 0) {
            return (uint32_t)probe.value;
        }
    }
    const struct ld_part_frame *parent = ld_frame_at(network, key.parent);
    const struct ld_element *element = &network->elements.items[key.element];
    bool is_spent = element->budget == 0 || key.deadline == PASSED;
    struct ld_part_frame frame = {
        .key = key,
        .is_counting = parent->is_counting || (element->budget != LD_UNBOUNDED && !is_spent),
        .is_spent = parent->is_spent || is_spent,
        .is_thought = parent->is_thought || element->is_thought,
    };
    find_role(network, &frame);
    uint32_t number = (uint32_t)network->frames.count;
    if (!ld_meter_memory(meter, MEMORY_PER_FRAME) ||
        !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&network->frames, 1) &&
                                       ld_table_insert(&network->frame_numbers, hash, number))) {
        return LD_ROOT_FRAME;
    }
    network->frames.items[network->frames.count++] = frame;
    return number;
}

uint32_t ld_frame_after_token(struct ld_network *network, uint32_t frame, uint32_t length) {
    if (!ld_frame_at(network, frame)->is_counting) {
        return frame;
    }
    struct ld_frame_key before = ld_frame_at(network, frame)->key;
    struct ld_frame_key key = before;
    uint32_t budget = ld_element_of(network, frame)->budget;
    if (key.deadline == 0 && budget != 0 && budget != LD_UNBOUNDED) {
        key.deadline = budget < PASSED - length ? length - 1 + budget : PASSED - 1;
    }
    key.deadline = key.deadline == length ? PASSED : key.deadline;
    key.parent = ld_frame_after_token(network, key.parent, length);
    return memcmp(&key, &before, sizeof key) == 0 ? frame : ld_frame_get(network, key);
}

uint32_t ld_frame_when_spent(struct ld_network *network, uint32_t frame) {
    if (!ld_frame_at(network, frame)->is_counting) {
        return frame;
    }
    struct ld_frame_key key = ld_frame_at(network, frame)->key;
    uint32_t budget = ld_element_of(network, frame)->budget;
    key.deadline = budget != 0 && budget != LD_UNBOUNDED ? PASSED : key.deadline;
    key.parent = ld_frame_when_spent(network, key.parent);
    return ld_frame_get(network, key);
}
