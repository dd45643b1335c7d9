/* Takes a token, and follows the named parts through it.
 *
 * Each thread has a history of the parts that it has opened and closed. What all histories start
 * with is settled, and is reported. The rest stays with each thread as its delayed output, as in
 * Mohri's determinisation of transducers. Marks are placed by their distance from the end of the
 * text, so the same few readings come up again and again, and each is kept once. */
#include "mask/compose/compose.h"
#include "mask/compose/free_text.h"
#include "mask/compose/marker.h"
#include "mask/compose/network.h"

enum {
    MEMORY_PER_READING = 64, /* its share of the table */
    WORK_PER_MARK = 8,       /* so that the limit on work bounds the list of them too */
};

/* Gives a front the threads of a state, with the histories that they had there. */
static void resume(struct ld_front *front, struct ld_history_entry from) {
    struct ld_network *network = front->network;
    struct ld_meter *meter = network->recogniser.meter;
    ld_front_reset(front, 0, true);
    network->events.count = 0;
    ld_meter_allocated(meter, LD_ARRAY_APPEND(&front->threads, ld_threads_of(network, from.state),
                                              ld_thread_count(network, from.state)));
    size_t count = from.reading == NULL ? 0 : from.reading->mark_count;
    for (size_t i = 0; i < count && ld_meter_work(meter, 1); i++) {
        struct ld_mark mark = from.reading->marks[i];
        if (mark.thread != LD_SETTLED) {
            uint32_t *history = &front->threads.items[mark.thread].history;
            struct ld_part_event event = {mark.name, *history, -(int64_t)mark.age};
            ld_meter_allocated(meter, LD_ARRAY_PUSH(&network->events, event));
            *history = (uint32_t)network->events.count;
        }
    }
}

/* Appends a thread's history to the marks, and returns how many that was. */
static size_t list_marks(struct ld_front *front, uint32_t thread) {
    struct ld_network *network = front->network;
    const struct ld_part_event *events = network->events.items;
    uint32_t latest = front->threads.items[thread].history;
    size_t count = 0;
    for (uint32_t event = latest; event != 0; event = events[event - 1].previous) {
        count++;
    }
    if (!ld_meter_work(network->recogniser.meter, WORK_PER_MARK * count) ||
        !ld_meter_allocated(network->recogniser.meter, LD_ARRAY_RESERVE(&network->marks, count))) {
        return 0;
    }
    network->marks.count += count;
    size_t at = network->marks.count;
    for (uint32_t event = latest; event != 0; event = events[event - 1].previous) {
        uint32_t age = (uint32_t)(front->offset - events[event - 1].offset);
        network->marks.items[--at] = (struct ld_mark){events[event - 1].name, age, thread};
    }
    return count;
}

/* Lists the marks of all threads, and returns how many of its first each has in common. */
static size_t list_all_marks(struct ld_front *front) {
    struct ld_network *network = front->network;
    network->marks.count = 0;
    size_t common = list_marks(front, 0);
    for (uint32_t thread = 1; thread < front->threads.count; thread++) {
        size_t first = network->marks.count;
        size_t count = list_marks(front, thread);
        const struct ld_mark *marks = network->marks.items;
        size_t same = 0;
        while (same < common && same < count && marks[same].name == marks[first + same].name &&
               marks[same].age == marks[first + same].age) {
            same++;
        }
        common = same;
    }
    return common;
}

/* Keeps the first `common` marks of the first thread, as settled, and drops those of the others. */
static void settle(struct ld_network *network, size_t common) {
    struct ld_mark *marks = network->marks.items;
    size_t kept = 0;
    size_t place = 0;
    uint32_t thread = 0;
    for (size_t i = 0; i < network->marks.count; i++, place++) {
        struct ld_mark mark = marks[i];
        place = mark.thread == thread ? place : 0;
        thread = mark.thread;
        mark.thread = place < common ? LD_SETTLED : thread;
        marks[kept] = mark;
        kept += place >= common || thread == 0;
    }
    network->marks.count = kept;
}

/* The bytes that a thread may yet read again. */
static uint32_t undecided_size(const struct ld_network *network, struct ld_thread thread) {
    const struct ld_part_frame *frame = ld_frame_at(network, thread.frame);
    if (frame->role == LD_FRAME_GATE) {
        return ld_marker_trie_progress(frame->recogniser, thread.state);
    }
    return frame->role == LD_FRAME_DISPATCH_TEXT
               ? ld_free_text_progress(frame->recogniser, thread.state)
               : 0;
}

static const struct ld_reading *intern(struct ld_network *network, const struct ld_reading *head) {
    struct ld_meter *meter = network->recogniser.meter;
    const struct ld_mark *marks = network->marks.items;
    size_t size = head->mark_count * sizeof *marks;
    uint64_t hash = ld_hash(head, sizeof *head) + (size == 0 ? 0 : ld_hash(marks, size));
    struct ld_probe probe = ld_table_probe(&network->readings, hash);
    while (ld_table_next(&network->readings, &probe)) {
        const struct ld_reading *known = ld_probe_pointer(&probe);
        if (memcmp(known, head, sizeof *head) == 0 &&
            (size == 0 || memcmp(known->marks, marks, size) == 0)) {
            return known;
        }
    }
    ld_meter_memory(meter, MEMORY_PER_READING);
    struct ld_reading *reading = ld_network_allocate(network, 1, sizeof *head + size);
    if (reading != NULL) {
        *reading = *head;
        for (size_t i = 0; i < head->mark_count; i++) {
            reading->marks[i] = marks[i];
        }
        ld_meter_allocated(meter, ld_table_insert(&network->readings, hash, (uintptr_t)reading));
    }
    return reading;
}

/* Completes `head`, which says where the thought is. Before any token, nothing is settled yet. */
static const struct ld_reading *read_front(struct ld_front *front, struct ld_reading *head,
                                           bool may_settle) {
    struct ld_network *network = front->network;
    ld_front_close(front);
    if (!network->has_reading || front->threads.count == 0) {
        return NULL;
    }
    size_t common = list_all_marks(front);
    settle(network, may_settle ? common : 0);
    head->mark_count = network->marks.count;
    for (size_t i = 0; i < head->mark_count; i++) {
        struct ld_mark mark = network->marks.items[i];
        head->held = mark.thread != LD_SETTLED && mark.age > head->held ? mark.age : head->held;
    }
    for (uint32_t i = 0; i < front->threads.count; i++) {
        uint32_t undecided = undecided_size(network, front->threads.items[i]);
        head->held = undecided > head->held ? undecided : head->held;
        head->final_thread =
            front->threads.items[i].frame == LD_ROOT_FRAME ? i : head->final_thread;
    }
    return intern(network, head);
}

void ld_network_start(struct ld_network *network, uint32_t element) {
    struct ld_front *front = &network->fronts[0];
    network->events.count = 0;
    ld_front_reset(front, 0, true);
    ld_front_start(front, element);
    network->first_reading = read_front(front, &(struct ld_reading){0}, false);
    network->recogniser.start = ld_network_number(front);
}

static struct ld_history_entry entry_of(const struct ld_network *network, ld_state state,
                                        uint32_t token, const struct ld_reading *reading) {
    bool is_match = state != LD_DEAD && network->states.items[state - 1].is_match;
    return (struct ld_history_entry){state, token, is_match, .reading = reading};
}

struct ld_history_entry ld_network_first(const struct ld_network *network) {
    return entry_of(network, network->recogniser.start, 0, network->first_reading);
}

static void note_thought(struct ld_reading *head, uint32_t start, uint32_t end) {
    head->thought_start = head->thought_end == 0 ? start : head->thought_start;
    head->thought_end = end > head->thought_end ? end : head->thought_end;
}

/* Steps the threads of the first front through the bytes, using the second by turns. Those that
 * come through join `last`. */
static void take_bytes(struct ld_front *fronts, struct ld_bytes piece, uint32_t length,
                       struct ld_front *last, struct ld_reading *head) {
    struct ld_front *from = &fronts[0];
    for (uint32_t i = 0; i < piece.size; i++) {
        ld_front_close(from);
        uint32_t inside =
            ld_front_take_inside(from, (struct ld_bytes){piece.data + i, piece.size - i - 1});
        if (inside > 0 && ld_frame_at(from->network, from->threads.items->frame)->is_thought) {
            note_thought(head, i, i + inside);
        }
        i += inside;
        struct ld_front *to = i + 1 == piece.size ? last : &fronts[from == &fronts[0]];
        if (to != last) {
            ld_front_reset(to, i + 1, true);
        }
        ld_front_step(to, from->threads.items, from->threads.count,
                      (struct ld_symbol){piece.data[i], .length = to == last ? length : 0});
        from = to;
        if (to->met_thought) {
            note_thought(head, i, i + 1);
        }
    }
}

static void drop_reserving(struct ld_front *front, uint32_t token) {
    size_t kept = 0;
    for (size_t i = 0; i < front->threads.count; i++) {
        struct ld_thread thread = front->threads.items[i];
        struct ld_recogniser *leaf = ld_frame_at(front->network, thread.frame)->recogniser;
        if (leaf == NULL || leaf->type->reserves == NULL ||
            !leaf->type->reserves(leaf, thread.state, token)) {
            front->threads.items[kept++] = thread;
        }
    }
    front->threads.count = kept;
}

struct ld_history_entry ld_network_take(struct ld_network *network,
                                        const struct ld_state_history *history, uint32_t token,
                                        struct ld_bytes piece) {
    uint32_t length = (uint32_t)history->length + 1;
    enum ld_token_role role = network->index->roles[token];
    if (role == LD_ROLE_NONE) {
        return entry_of(network, LD_DEAD, token, NULL);
    }
    piece.size = role == LD_ROLE_TEXT ? piece.size : 0;
    struct ld_front *first = &network->fronts[0];
    struct ld_front *last = &network->fronts[2];
    struct ld_reading head = {0};
    resume(first, ld_state_history_last(history));
    ld_front_reset(last, (int64_t)piece.size, true);
    ld_front_step(last, first->threads.items, first->threads.count,
                  (struct ld_symbol){token, .is_whole = true, .length = length});
    if (last->met_thought) {
        note_thought(&head, 0, piece.size > 0 ? (uint32_t)piece.size : 1);
    }
    drop_reserving(first, token);
    take_bytes(first, piece, length, last, &head);
    const struct ld_reading *reading = read_front(last, &head, true);
    return entry_of(network, ld_network_number(last), token, reading);
}
