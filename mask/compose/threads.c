/* Moves threads through the elements.
 *
 * `enter` adds the threads that are inside an element and never goes past its end: its caller knows
 * whether it is nullable, and goes on itself. So no walk here can loop, and a repeat never counts
 * an empty round.
 *
 * A gate, and the text of a dispatch, learn only afterwards that some bytes began another part.
 * They then enter that part and read those bytes again.
 *
 * A frame under a budget that is spent is hurried: whatever can end there, or be left out, does,
 * and a language makes for its nearest match (early_close.h). */
#include "mask/compose/early_close.h"
#include "mask/compose/free_text.h"
#include "mask/compose/marker.h"
#include "mask/compose/network.h"

enum {
    MOST_SCANNED = 16 /* a longer list of threads gets a hash table */
};

static struct ld_meter *meter_of(const struct ld_front *front) {
    return front->network->recogniser.meter;
}

void ld_front_reset(struct ld_front *front, int64_t offset, bool keeps_history) {
    if (front->seen.capacity > 0) {
        ld_table_free(&front->seen);
    }
    front->threads.count = 0;
    front->offset = offset;
    front->keeps_history = keeps_history;
    front->met_thought = false;
}

void ld_front_close(struct ld_front *front) {
    size_t kept = 0;
    for (size_t i = 0; i < front->threads.count && ld_meter_ok(meter_of(front)); i++) {
        front->threads.items[kept] = front->threads.items[i];
        kept += front->threads.items[i].state != LD_DEAD;
    }
    front->threads.count = kept;
}

void ld_front_free(struct ld_front *front) {
    ld_table_free(&front->seen);
    free(front->threads.items);
}

static uint64_t hash_of(struct ld_thread thread) {
    thread.history = 0;
    return ld_hash(&thread, sizeof thread);
}

static bool is_same(struct ld_thread a, struct ld_thread b) {
    return a.frame == b.frame && a.state == b.state;
}

static bool has_thread(struct ld_front *front, struct ld_thread thread) {
    const ld_threads *threads = &front->threads;
    if (threads->count <= MOST_SCANNED) {
        for (size_t i = 0; i < threads->count; i++) {
            if (is_same(threads->items[i], thread)) {
                return true;
            }
        }
        return false;
    }
    for (size_t i = front->seen.count; i < threads->count && ld_meter_ok(meter_of(front)); i++) {
        ld_meter_allocated(meter_of(front),
                           ld_table_insert(&front->seen, hash_of(threads->items[i]), i));
    }
    struct ld_probe probe = ld_table_probe(&front->seen, hash_of(thread));
    while (ld_table_next(&front->seen, &probe)) {
        if (is_same(threads->items[probe.value], thread)) {
            return true;
        }
    }
    return false;
}

/* Of two readings that meet, the earlier is kept. Returns whether this one is new. */
static bool add(struct ld_front *front, struct ld_thread thread) {
    return ld_meter_work(meter_of(front), 1) && !has_thread(front, thread) &&
           ld_meter_allocated(meter_of(front), LD_ARRAY_PUSH(&front->threads, thread));
}

static uint32_t add_event(struct ld_front *front, uint32_t history, const struct ld_bytes *name,
                          int64_t offset) {
    struct ld_network *network = front->network;
    bool is_added =
        ld_meter_work(meter_of(front), 8) &&
        ld_meter_allocated(
            meter_of(front),
            LD_ARRAY_PUSH(&network->events, (struct ld_part_event){name, history, offset}));
    return is_added ? (uint32_t)network->events.count : 0;
}

static uint32_t open_part(struct ld_front *front, const struct ld_element *element,
                          uint32_t history) {
    bool is_noted = front->keeps_history && element->name != NULL;
    return is_noted ? add_event(front, history, element->name, front->offset) : history;
}

static uint32_t close_part(struct ld_front *front, const struct ld_element *element,
                           uint32_t history, size_t bytes_ago) {
    bool is_noted = front->keeps_history && element->name != NULL;
    return is_noted ? add_event(front, history, NULL, front->offset - (int64_t)bytes_ago) : history;
}

/* The history after a nullable element has matched nothing. */
static uint32_t skip(struct ld_front *front, uint32_t index, uint32_t history) {
    const struct ld_element *elements = front->network->elements.items;
    const struct ld_element *element = &elements[index];
    if (!front->keeps_history || !element->has_names || !ld_meter_work(meter_of(front), 1)) {
        return history;
    }
    history = open_part(front, element, history);
    for (uint32_t i = 0; i < element->child_count && element->kind != LD_NODE_REPEAT; i++) {
        if (elements[element->children[i]].is_nullable) {
            history = skip(front, element->children[i], history);
            if (element->kind != LD_NODE_SEQUENCE) {
                break;
            }
        }
    }
    return close_part(front, element, history, 0);
}

static bool is_hurried(const struct ld_front *front, uint32_t frame) {
    return front->floor == LD_ROOT_FRAME && ld_frame_at(front->network, frame)->is_spent;
}

static uint32_t moved_to(struct ld_front *front, uint32_t frame, uint32_t position) {
    struct ld_frame_key key = ld_frame_at(front->network, frame)->key;
    if (key.position == position) {
        return frame;
    }
    key.position = position;
    return ld_frame_get(front->network, key);
}

static void enter(struct ld_front *front, uint32_t parent, uint32_t index, uint32_t history);

/* Enters a child as it was before the marker, and reads that. */
static void enter_after(struct ld_front *front, uint32_t parent, uint32_t child,
                        struct ld_bytes marker, uint32_t history) {
    if (marker.size == 0) {
        enter(front, parent, child, history);
        return;
    }
    struct ld_front fronts[2] = {{front->network, .floor = parent},
                                 {front->network, .floor = parent}};
    int64_t offset = front->offset - (int64_t)ld_marker_text_size(marker);
    struct ld_front *from = &fronts[0];
    ld_front_reset(from, offset, front->keeps_history);
    enter(from, parent, child, history);
    for (size_t at = 0; at < marker.size;) {
        ld_front_close(from);
        size_t inside =
            ld_front_take_inside(from, (struct ld_bytes){marker.data + at, marker.size - at - 1});
        at += inside;
        offset += (int64_t)inside;
        struct ld_symbol symbol = {marker.data[at], .is_whole = marker.data[at] == LD_CODE_LEAD};
        symbol.value = symbol.is_whole ? ld_code_token(marker.data + at) : symbol.value;
        at += symbol.is_whole ? LD_CODE_SIZE : 1;
        offset += !symbol.is_whole;
        struct ld_front *to = at == marker.size ? front : &fronts[from == &fronts[0]];
        if (to != front) {
            ld_front_reset(to, offset, front->keeps_history);
        }
        ld_front_step(to, from->threads.items, from->threads.count, symbol);
        from = to;
    }
    ld_front_free(&fronts[0]);
    ld_front_free(&fronts[1]);
}

static bool may_end_untriggered(const struct ld_network *network, uint32_t dispatch) {
    return !ld_element_of(network, dispatch)->is_required ||
           ld_frame_at(network, dispatch)->key.position == LD_LATER_TEXT;
}

/* Ends the text of a dispatch before a trigger, or before as much of one as it has. */
static void trigger(struct ld_front *front, struct ld_thread thread, struct ld_bytes marker) {
    const struct ld_network *network = front->network;
    uint32_t dispatch = ld_frame_at(network, thread.frame)->key.parent;
    uint32_t child = ld_element_of(network, dispatch)->children[1];
    uint32_t history = close_part(front, ld_element_of(network, thread.frame), thread.history,
                                  ld_marker_text_size(marker));
    enter_after(front, moved_to(front, dispatch, LD_TRIGGERED), child, marker, history);
}

static void stay_in_text(struct ld_front *front, struct ld_thread thread) {
    struct ld_part_frame frame = *ld_frame_at(front->network, thread.frame);
    if (!is_hurried(front, thread.frame)) {
        add(front, thread);
    } else if (!is_hurried(front, frame.key.parent) ||
               !may_end_untriggered(front->network, frame.key.parent)) {
        trigger(front, thread, ld_free_text_begun(frame.recogniser, thread.state));
    }
}

static void enter_text(struct ld_front *front, uint32_t dispatch, uint32_t history) {
    struct ld_network *network = front->network;
    const struct ld_element *element = ld_element_of(network, dispatch);
    uint32_t frame =
        ld_frame_get(network, (struct ld_frame_key){dispatch, .element = element->children[0]});
    if (frame != LD_ROOT_FRAME) {
        history = open_part(front, ld_element_of(network, frame), history);
        stay_in_text(front, (struct ld_thread){frame, history, element->text->start});
    }
}

/* Enters a sequence's children from one on, and says whether all of those can be skipped. */
static bool enter_rest(struct ld_front *front, uint32_t frame, uint32_t first, uint32_t *history) {
    const struct ld_network *network = front->network;
    const struct ld_element *element = ld_element_of(network, frame);
    for (uint32_t i = first; i < element->child_count; i++) {
        uint32_t child = element->children[i];
        enter(front, moved_to(front, frame, i), child, *history);
        if (!network->elements.items[child].is_nullable || !ld_meter_ok(meter_of(front))) {
            return false;
        }
        *history = skip(front, child, *history);
    }
    return true;
}

static void enter_alternatives(struct ld_front *front, uint32_t frame, uint32_t history) {
    const struct ld_element *element = ld_element_of(front->network, frame);
    struct ld_recogniser *trie = ld_frame_at(front->network, frame)->recogniser;
    uint32_t count = trie == NULL ? element->child_count : element->gate->entry_count;
    for (uint32_t i = 0; i < count && ld_meter_ok(meter_of(front)); i++) {
        if (trie != NULL && element->gate->entries[i] == LD_UNBOUNDED) {
            add(front, (struct ld_thread){frame, history, trie->start});
        } else {
            enter(front, frame, element->children[trie == NULL ? i : element->gate->entries[i]],
                  history);
        }
    }
}

static void enter(struct ld_front *front, uint32_t parent, uint32_t index, uint32_t history) {
    struct ld_network *network = front->network;
    const struct ld_element *element = &network->elements.items[index];
    uint32_t frame = ld_frame_get(network, (struct ld_frame_key){parent, .element = index});
    if (frame == LD_ROOT_FRAME || (element->is_nullable && is_hurried(front, frame))) {
        return;
    }
    history = open_part(front, element, history);
    switch (element->kind) {
    case LD_NODE_SEQUENCE:
        enter_rest(front, frame, 0, &history);
        break;
    case LD_NODE_ONE_OF:
        enter_alternatives(front, frame, history);
        break;
    case LD_NODE_REPEAT:
        if (element->max > 0) {
            enter(front, frame, element->children[0], history);
        }
        break;
    case LD_NODE_DISPATCH:
        enter_text(front, frame, history);
        break;
    default:
        if (element->kind != LD_NODE_LITERAL || !element->is_nullable) {
            add(front,
                (struct ld_thread){frame, history, ld_frame_at(network, frame)->recogniser->start});
        }
    }
}

/* Goes on in a frame whose child has ended, and says whether the frame can end there too. */
static bool go_on(struct ld_front *front, uint32_t frame, uint32_t *history) {
    const struct ld_element *element = ld_element_of(front->network, frame);
    uint32_t position = ld_frame_at(front->network, frame)->key.position;
    if (element->kind == LD_NODE_SEQUENCE) {
        return enter_rest(front, frame, position + 1, history);
    }
    if (element->kind == LD_NODE_REPEAT) {
        uint32_t done = position + 1;
        bool is_owed = done < element->min;
        if (is_owed || (done < element->max && !is_hurried(front, frame))) {
            /* Without a max, all rounds from the last that is owed are alike. */
            bool is_counted = is_owed || element->max != LD_UNBOUNDED;
            enter(front, is_counted ? moved_to(front, frame, done) : frame, element->children[0],
                  *history);
        }
        return !is_owed;
    }
    if (element->kind == LD_NODE_DISPATCH && position == LD_TRIGGERED && element->loops) {
        frame = moved_to(front, frame, element->is_required ? LD_LATER_TEXT : LD_FIRST_TEXT);
        if (frame != LD_ROOT_FRAME) {
            enter_text(front, frame, *history);
        }
        *history = skip(front, element->children[0], *history);
    }
    return true;
}

void ld_front_leave(struct ld_front *front, uint32_t frame, uint32_t history) {
    const struct ld_network *network = front->network;
    for (;;) {
        history = close_part(front, ld_element_of(network, frame), history, 0);
        frame = ld_frame_at(network, frame)->key.parent;
        if (frame == LD_ROOT_FRAME) {
            add(front, (struct ld_thread){LD_ROOT_FRAME, history, .state = 1});
            return;
        }
        if (frame == front->floor || !add(front, (struct ld_thread){frame, .state = LD_DEAD}) ||
            !go_on(front, frame, &history)) {
            return;
        }
    }
}

void ld_front_start(struct ld_front *front, uint32_t element) {
    enter(front, LD_ROOT_FRAME, element, 0);
    if (front->network->elements.items[element].is_nullable) {
        add(front, (struct ld_thread){LD_ROOT_FRAME, skip(front, element, 0), .state = 1});
    }
}

/* False only if nothing can follow. Markers have their special tokens among their next bytes. */
static bool can_go_on(const struct ld_front *front, const struct ld_part_frame *frame,
                      ld_state state) {
    struct ld_recogniser *leaf = frame->recogniser;
    struct ld_byte_set next = ld_recogniser_next_bytes(leaf, state);
    if (ld_byte_set_count(&next) > 0 || frame->role != LD_FRAME_OTHER_LEAF) {
        return ld_byte_set_count(&next) > 0;
    }
    const struct ld_index *index = front->network->index;
    struct ld_token_list all = index == NULL ? (struct ld_token_list){0} : ld_index_specials(index);
    return ld_recogniser_next_specials(leaf, state, all).count > 0 ||
           (leaf->type->add_whole_tokens != NULL &&
            leaf->type->add_whole_tokens(leaf, state, NULL));
}

static void pass_gate(struct ld_front *front, struct ld_thread thread) {
    struct ld_part_frame frame = *ld_frame_at(front->network, thread.frame);
    const struct ld_element *element = ld_element_of(front->network, thread.frame);
    struct ld_token_list matched = ld_marker_trie_matched(frame.recogniser, thread.state);
    for (size_t i = 0; i < matched.count; i++) {
        enter_after(front, thread.frame, element->children[matched.ids[i]],
                    element->gate->leads[matched.ids[i]], thread.history);
    }
    if (matched.count == 0 || can_go_on(front, &frame, thread.state)) {
        add(front, thread);
    }
}

static void arrive_in_text(struct ld_front *front, struct ld_thread thread) {
    const struct ld_network *network = front->network;
    struct ld_part_frame frame = *ld_frame_at(network, thread.frame);
    struct ld_found fired = ld_free_text_fired(frame.recogniser, thread.state);
    if (fired.size > 0) {
        trigger(front, thread, ld_element_of(network, frame.key.parent)->triggers[fired.index]);
        return;
    }
    stay_in_text(front, thread);
    if (may_end_untriggered(network, frame.key.parent)) {
        ld_front_leave(front, thread.frame, thread.history);
    }
}

static void arrive(struct ld_front *front, struct ld_thread thread) {
    const struct ld_part_frame *frame = ld_frame_at(front->network, thread.frame);
    if (frame->role == LD_FRAME_GATE) {
        pass_gate(front, thread);
    } else if (frame->role == LD_FRAME_DISPATCH_TEXT) {
        arrive_in_text(front, thread);
    } else if (!frame->recogniser->type->is_match(frame->recogniser, thread.state)) {
        add(front, thread);
    } else {
        if (!is_hurried(front, thread.frame) && can_go_on(front, frame, thread.state)) {
            add(front, thread);
        }
        ld_front_leave(front, thread.frame, thread.history);
    }
}

/* Whatever else a language takes, it takes an end token only if it names it. */
static bool names_token(struct ld_recogniser *leaf, ld_state state, uint32_t token) {
    struct ld_token_list named =
        ld_recogniser_next_specials(leaf, state, (struct ld_token_list){0});
    for (size_t i = 0; i < named.count; i++) {
        if (named.ids[i] == token) {
            return true;
        }
    }
    return false;
}

static ld_state step_whole(const struct ld_network *network, const struct ld_part_frame *frame,
                           ld_state state, uint32_t token) {
    struct ld_recogniser *leaf = frame->recogniser;
    enum ld_token_role role = network->index->roles[token];
    bool is_offered = role == LD_ROLE_TEXT ? leaf->type->add_whole_tokens != NULL
                      : role == LD_ROLE_END && frame->role == LD_FRAME_OTHER_LEAF
                          ? names_token(leaf, state, token)
                          : leaf->type->step_special != NULL;
    return is_offered ? leaf->type->step_special(leaf, state, token) : LD_DEAD;
}

void ld_front_step(struct ld_front *front, const struct ld_thread *threads, size_t count,
                   struct ld_symbol symbol) {
    struct ld_network *network = front->network;
    for (size_t i = 0; i < count && ld_meter_work(meter_of(front), 1); i++) {
        struct ld_thread thread = threads[i];
        const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
        struct ld_recogniser *leaf = frame->recogniser;
        if (thread.frame == LD_ROOT_FRAME) {
            continue;
        }
        thread.state = symbol.is_whole
                           ? step_whole(network, frame, thread.state, symbol.value)
                           : leaf->type->step(leaf, thread.state, (uint8_t)symbol.value);
        if (thread.state != LD_DEAD && frame->role == LD_FRAME_OTHER_LEAF &&
            is_hurried(front, thread.frame) &&
            !ld_early_close_allows(network, leaf, threads[i].state, symbol, thread.state)) {
            continue;
        }
        thread.state =
            symbol.length > 0 ? ld_recogniser_end_token(leaf, thread.state) : thread.state;
        if (thread.state == LD_DEAD) {
            continue;
        }
        front->met_thought |= frame->is_thought;
        thread.frame = symbol.length > 0
                           ? ld_frame_after_token(network, thread.frame, symbol.length)
                           : thread.frame;
        if (ld_meter_ok(meter_of(front))) {
            arrive(front, thread);
        }
    }
}

uint32_t ld_front_take_inside(struct ld_front *front, struct ld_bytes bytes) {
    struct ld_thread *thread = front->threads.items;
    const struct ld_part_frame *frame =
        front->threads.count == 1 ? ld_frame_at(front->network, thread->frame) : NULL;
    if (frame == NULL || frame->role == LD_FRAME_INNER || frame->role == LD_FRAME_DISPATCH_TEXT ||
        frame->is_spent) {
        return 0;
    }
    struct ld_recogniser *leaf = frame->recogniser;
    uint32_t taken = 0;
    for (; taken < bytes.size && bytes.data[taken] != LD_CODE_LEAD && ld_meter_work(leaf->meter, 1);
         taken++) {
        ld_state next = leaf->type->step(leaf, thread->state, bytes.data[taken]);
        if (next == LD_DEAD || leaf->type->is_match(leaf, next)) {
            break;
        }
        thread->state = next;
    }
    return taken;
}

bool ld_dispatch_takes(struct ld_network *network, uint32_t element, struct ld_bytes trigger) {
    struct ld_front *front = &network->fronts[0];
    uint32_t frame =
        ld_frame_get(network, (struct ld_frame_key){.element = element, .position = LD_TRIGGERED});
    ld_front_reset(front, 0, false);
    enter_after(front, frame, network->elements.items[element].children[1], trigger, 0);
    ld_front_close(front);
    return front->threads.count > 0;
}
