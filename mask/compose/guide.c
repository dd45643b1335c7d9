/* A thread is as far from a match as its leaf is, and then the shortest matches of the elements
 * that its frames still owe. A part's budget may run out anywhere along an ending, so that is
 * sought as if each had run out already. */
#include "mask/compose/guide.h"

#include "mask/compose/marker.h"
#include "mask/compose/network.h"

static uint32_t shortest_match(struct ld_network *network, uint32_t index, struct ld_memo *memo);

static uint64_t shortest_children(struct ld_network *network, const struct ld_element *element,
                                  uint32_t first, struct ld_memo *memo) {
    bool takes_one = element->kind == LD_NODE_ONE_OF;
    uint64_t total = takes_one ? LD_FAR : 0;
    for (uint32_t i = first; i < element->child_count && ld_meter_work(memo->meter, 1); i++) {
        uint32_t own = shortest_match(network, element->children[i], memo);
        total = !takes_one ? total + own : own < total ? own : total;
    }
    return total;
}

static uint64_t measure(struct ld_network *network, const struct ld_element *element,
                        struct ld_memo *memo) {
    switch (element->kind) {
    case LD_NODE_LITERAL:
        return element->literal->marker.size;
    case LD_NODE_SEQUENCE:
    case LD_NODE_ONE_OF:
    case LD_NODE_DISPATCH:
        return shortest_children(network, element, 0, memo);
    case LD_NODE_REPEAT:
        return (uint64_t)element->min * shortest_match(network, element->children[0], memo);
    default: {
        struct ld_recogniser *leaf = ld_leaf_recogniser(network, element->leaf);
        return leaf == NULL ? LD_FAR : ld_guide_estimate(leaf, leaf->start, memo).distance;
    }
    }
}

static uint32_t shortest_match(struct ld_network *network, uint32_t index, struct ld_memo *memo) {
    const struct ld_element *element = &network->elements.items[index];
    uint64_t size = 0;
    if (!element->is_nullable && !ld_memo_find(memo, &network->elements, index, &size)) {
        size = ld_distance_of(measure(network, element, memo));
        ld_memo_put(memo, &network->elements, index, size);
    }
    return (uint32_t)size;
}

/* Once the frame's element has ended. */
static uint32_t after_frame(struct ld_network *network, uint32_t frame, struct ld_memo *memo) {
    uint32_t parent = ld_frame_at(network, frame)->key.parent;
    uint64_t owed = 0;
    if (parent == LD_ROOT_FRAME || ld_memo_find(memo, &network->frames, parent, &owed)) {
        return (uint32_t)owed;
    }
    const struct ld_element *element = ld_element_of(network, parent);
    uint32_t position = ld_frame_at(network, parent)->key.position;
    if (element->kind == LD_NODE_SEQUENCE) {
        owed = shortest_children(network, element, position + 1, memo);
    } else if (element->kind == LD_NODE_REPEAT && position + 1 < element->min) {
        owed = (uint64_t)(element->min - position - 1) *
               shortest_match(network, element->children[0], memo);
    } else if (element->kind == LD_NODE_DISPATCH && element->is_required &&
               position == LD_FIRST_TEXT) {
        owed = shortest_match(network, element->children[1], memo);
    }
    owed = ld_distance_of(owed + after_frame(network, parent, memo));
    return (uint32_t)ld_memo_put(memo, &network->frames, parent, owed);
}

/* Notes, for each state along a marker, the way through a part that starts with it. */
static void note_marker(struct ld_recogniser *reader, struct ld_bytes marker, uint32_t part_size,
                        struct ld_memo *memo) {
    ld_state state = reader->start;
    for (size_t at = 0; state != LD_DEAD;) {
        bool is_token = at < marker.size && marker.data[at] == LD_CODE_LEAD;
        uint32_t token = is_token ? ld_code_token(marker.data + at) : 0;
        struct ld_estimate estimate = {part_size > at ? part_size - (uint32_t)at : 0,
                                       at == marker.size ? LD_NO_MOVE
                                       : is_token        ? LD_TOKEN_MOVE(token)
                                                         : LD_BYTE_MOVE(marker.data[at])};
        uint64_t known = LD_FAR;
        ld_memo_find(memo, reader, state, &known);
        if (at < marker.size) {
            ld_memo_put(memo, reader, state,
                        ld_estimate_pack(ld_estimate_shorter(estimate, ld_estimate_unpack(known))));
        }
        state = at == marker.size ? LD_DEAD
                : is_token        ? reader->type->step_special(reader, state, token)
                                  : reader->type->step(reader, state, marker.data[at]);
        at += is_token ? LD_CODE_SIZE : 1;
    }
}

/* In a literal, or in the gate of a choice. */
static struct ld_estimate in_marker(struct ld_network *network, struct ld_thread thread,
                                    struct ld_memo *memo) {
    const struct ld_element *element = ld_element_of(network, thread.frame);
    struct ld_recogniser *reader = ld_frame_at(network, thread.frame)->recogniser;
    uint64_t estimate = LD_FAR;
    uint64_t is_noted = false;
    if (!ld_memo_find(memo, reader, LD_DEAD, &is_noted)) {
        if (element->kind == LD_NODE_LITERAL) {
            struct ld_bytes marker = element->literal->marker;
            note_marker(reader, marker, (uint32_t)marker.size, memo);
        }
        for (uint32_t i = 0; i < element->child_count; i++) {
            note_marker(reader, element->gate->leads[i],
                        shortest_match(network, element->children[i], memo), memo);
        }
        ld_memo_put(memo, reader, LD_DEAD, true);
    }
    ld_memo_find(memo, reader, thread.state, &estimate);
    return ld_estimate_unpack(estimate);
}

static struct ld_estimate estimate_of_thread(struct ld_network *network, struct ld_thread thread,
                                             struct ld_memo *memo) {
    const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
    struct ld_estimate own = {0};
    if (thread.frame == LD_ROOT_FRAME) {
        return own;
    }
    if (frame->role == LD_FRAME_LITERAL || frame->role == LD_FRAME_GATE) {
        own = in_marker(network, thread, memo);
    } else if (frame->role != LD_FRAME_DISPATCH_TEXT) {
        own = ld_guide_estimate(frame->recogniser, thread.state, memo);
    }
    return ld_estimate_plus(own, after_frame(network, thread.frame, memo));
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    struct ld_network *network = (struct ld_network *)recogniser;
    struct ld_estimate best = {.distance = LD_FAR};
    for (uint32_t i = 0; i < ld_thread_count(network, state) && ld_meter_work(memo->meter, 1);
         i++) {
        best = ld_estimate_shorter(
            best, estimate_of_thread(network, ld_threads_of(network, state)[i], memo));
    }
    return best;
}

static ld_state loosen_thread(struct ld_network *network, struct ld_thread thread,
                              struct ld_abstraction_limits limits, struct ld_memo *memo) {
    const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
    if (frame->role != LD_FRAME_OTHER_LEAF) {
        return thread.state;
    }
    /* Any other leaf may end where it could also go on, which starts a second reading. */
    limits.is_alone &=
        ld_element_of(network, thread.frame)->leaf->language.kind == LD_LANGUAGE_JSON_SCHEMA;
    return ld_guide_abstract(frame->recogniser, thread.state, limits, memo);
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    struct ld_network *network = (struct ld_network *)recogniser;
    struct ld_front *front = &network->fronts[0];
    uint32_t count = ld_thread_count(network, state);
    limits.is_alone &= count == 1;
    ld_front_reset(front, 0, false);
    bool changes = false;
    for (uint32_t i = 0; i < count; i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        ld_state loose = loosen_thread(network, thread, limits, memo);
        uint32_t frame =
            limits.only_ends ? ld_frame_when_spent(network, thread.frame) : thread.frame;
        changes |= loose != thread.state || frame != thread.frame;
        thread.state = loose;
        thread.frame = frame;
        ld_meter_allocated(memo->meter, LD_ARRAY_PUSH(&front->threads, thread));
    }
    return changes ? ld_network_number(front) : state;
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_network *network = (struct ld_network *)recogniser;
    bool is_blind = true;
    for (uint32_t i = 0; i < ld_thread_count(network, state) && is_blind; i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        is_blind = thread.frame == LD_ROOT_FRAME ||
                   ld_guide_is_blind_past_ascii(ld_frame_at(network, thread.frame)->recogniser,
                                                thread.state);
    }
    return is_blind;
}

/* For any state in the element that one token reaches from outside it. */
static uint32_t farthest_in(struct ld_network *network, uint32_t index, struct ld_reach reach,
                            struct ld_memo *memo) {
    const struct ld_element *element = &network->elements.items[index];
    uint64_t total = element->kind == LD_NODE_LITERAL ? element->literal->marker.size
                                                      : element->kind == LD_NODE_TOKENS;
    if (ld_memo_find(memo, &network->leaves, index, &total)) {
        return (uint32_t)total;
    }
    if (element->kind == LD_NODE_LANGUAGE) {
        struct ld_recogniser *leaf = ld_leaf_recogniser(network, element->leaf);
        total = leaf == NULL ? LD_FAR : ld_guide_farthest(leaf, leaf->start, reach, memo);
    }
    for (uint32_t i = 0; i < element->child_count && total < LD_FAR; i++) {
        uint32_t own = farthest_in(network, element->children[i], reach, memo);
        total = element->kind != LD_NODE_ONE_OF ? total + own : own > total ? own : total;
    }
    total *= element->kind == LD_NODE_REPEAT && element->min > 1 ? element->min : 1;
    return (uint32_t)ld_memo_put(memo, &network->leaves, index, ld_distance_of(total));
}

static uint32_t farthest(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo) {
    struct ld_network *network = (struct ld_network *)recogniser;
    uint32_t most = 0;
    uint32_t root = LD_ROOT_FRAME;
    for (uint32_t i = 0; i < ld_thread_count(network, state); i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        if (frame->role == LD_FRAME_OTHER_LEAF &&
            ld_element_of(network, thread.frame)->kind == LD_NODE_LANGUAGE) {
            uint32_t own = ld_guide_farthest(frame->recogniser, thread.state, reach, memo);
            most = own > most ? own : most;
            root = thread.frame;
        }
    }
    /* In free text and markers, verdicts are few and quick, and need no language compiled. */
    if (root == LD_ROOT_FRAME || most == LD_FAR) {
        return LD_FAR;
    }
    while (ld_frame_at(network, root)->key.parent != LD_ROOT_FRAME) {
        root = ld_frame_at(network, root)->key.parent;
    }
    uint32_t whole = farthest_in(network, ld_frame_at(network, root)->key.element, reach, memo);
    return ld_distance_of((uint64_t)most + whole);
}

static bool direct_bytes(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_byte_set *bytes) {
    struct ld_network *network = (struct ld_network *)recogniser;
    bool is_known = true;
    for (uint32_t i = 0; i < ld_thread_count(network, state) && is_known; i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        is_known = frame->role == LD_FRAME_OTHER_LEAF &&
                   ld_guide_direct_bytes(frame->recogniser, thread.state, bytes);
    }
    return is_known;
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_network *network = (struct ld_network *)recogniser;
    bool has = false;
    for (uint32_t i = 0; i < ld_thread_count(network, state) && !has; i++) {
        struct ld_thread thread = ld_threads_of(network, state)[i];
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        has = frame->role == LD_FRAME_OTHER_LEAF &&
              ld_guide_has_captured(frame->recogniser, thread.state);
    }
    return has;
}

const struct ld_guide ld_network_guide = {estimate, abstract,     is_blind_past_ascii,
                                          farthest, direct_bytes, has_captured};
