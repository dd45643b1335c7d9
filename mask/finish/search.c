/* An ending is found by enforced hill climbing, as in Hoffmann and Nebel's planner FF. Mostly some
 * move brings the guide's distance down, and the first that does is taken. Where none does, a
 * best-first search finds the way to some state that is nearer. In ["a"," under uniqueItems, with
 * strings of one letter or more, "a" looks right but cannot be closed, and the search goes on.
 *
 * A search that avoids bans can climb into a dead end, as at "nul" with null banned. It then
 * backs up, and goes on with the best-first search that led there. */
#include "mask/finish/search.h"

#include "base/bitset.h"
#include "mask/finish/clash.h"

enum {
    MOST_VISITS = 50000,       /* in one best-first search */
    MOST_VISITS_AROUND = 4096, /* more, once a ban has stood in its way */
    ROUND_SIZE = 64, /* states at one distance, after which the other distances get a turn */
    FARTHEST_SOUGHT = 1024 * LD_MAX_ENDING_SIZE, /* since a guide may weigh its moves */
};

static const struct ld_tail match = {0};
static const struct ld_tail dead_end = {.size = LD_FAR, .token_count = LD_FAR};

static const ld_memo_kinds endings_by_abstraction;
static const ld_memo_kinds visits_by_state;

static const struct ld_tail *known_ending(struct ld_endings *endings, struct ld_origin at) {
    return ld_memo_find_memory(
        &endings->memo, ld_endings_kind(endings, &endings_by_abstraction, at.phrase), at.state);
}

static void remember_ending(struct ld_endings *endings, struct ld_origin at,
                            const struct ld_tail *tail) {
    ld_memo_put(&endings->memo, ld_endings_kind(endings, &endings_by_abstraction, at.phrase),
                at.state, (uintptr_t)tail);
}

/* ---- One descent ---- */

struct visit {
    struct ld_origin at;
    struct ld_estimate estimate;
    uint32_t parent;
    uint32_t move; /* that led here */
    uint32_t round;
    bool was_left; /* for a nearer state, before all of its moves had been tried */
};

struct step {
    struct ld_origin from; /* LD_DEAD unless a search began there */
    uint32_t move;
};

struct search {
    struct ld_endings *endings;
    struct ld_meter *meter;
    LD_ARRAY(struct visit) visits;
    LD_ARRAY(uint32_t) heap; /* of visits: by round, then distance, then age */
    struct ld_memo seen;
    size_t most_visits;
    LD_ARRAY(struct step) steps; /* of the ending so far */
};

static struct ld_estimate estimate_from(struct ld_endings *endings, ld_state state) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (recogniser->type->is_match(recogniser, state)) {
        return (struct ld_estimate){0};
    }
    struct ld_estimate estimate = ld_guide_estimate(recogniser, state, &endings->memo);
    return ld_estimate_plus(estimate, estimate.distance == 0);
}

static bool is_before(const struct search *search, uint32_t a, uint32_t b) {
    const struct visit *first = &search->visits.items[a];
    const struct visit *second = &search->visits.items[b];
    return first->round != second->round ? first->round < second->round
           : first->estimate.distance != second->estimate.distance
               ? first->estimate.distance < second->estimate.distance
               : a < b;
}

static void push(struct search *search, uint32_t visit) {
    if (!ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&search->heap, visit))) {
        return;
    }
    uint32_t *heap = search->heap.items;
    size_t place = search->heap.count - 1;
    for (; place > 0 && is_before(search, visit, heap[(place - 1) / 2]); place = (place - 1) / 2) {
        heap[place] = heap[(place - 1) / 2];
    }
    heap[place] = visit;
}

static uint32_t pop(struct search *search) {
    uint32_t *heap = search->heap.items;
    uint32_t top = heap[0];
    size_t count = --search->heap.count;
    size_t place = 0;
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && is_before(search, heap[child + 1], heap[child]);
        if (!is_before(search, heap[child], heap[count])) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
    return top;
}

/* Without rounds, the countless keys that are all as far from a match would keep the search from
 * ever closing one, if that first leads away. */
static uint32_t round_of(struct search *search, const struct visit *parent, uint32_t distance) {
    if (distance < parent->estimate.distance) {
        return distance < search->visits.items[0].estimate.distance ? 0 : parent->round;
    }
    uint64_t count = 0;
    ld_memo_find(&search->seen, &search->heap, distance, &count);
    ld_memo_put(&search->seen, &search->heap, distance, count + 1);
    return (uint32_t)(count / ROUND_SIZE);
}

static void note_obstacle(struct search *search) {
    size_t most = search->visits.count + MOST_VISITS_AROUND;
    search->most_visits = most < search->most_visits ? most : search->most_visits;
}

/* The state is LD_DEAD if the move is refused, or completes a phrase that is to be avoided. */
static struct ld_origin after_move(struct search *search, struct ld_origin from, uint32_t move) {
    struct ld_endings *endings = search->endings;
    struct ld_phrase_reading reading = {.state = LD_SEARCH_START};
    if (ld_endings_avoid_bans(endings)) {
        reading = ld_phrases_read(endings->alphabet->phrases, from.phrase,
                                  ld_text_of_move(endings, move, &(uint8_t){0}));
    }
    if (reading.has_phrase) {
        note_obstacle(search);
        return (struct ld_origin){.state = LD_DEAD};
    }
    return (struct ld_origin){ld_endings_move_to_end(endings, from.state, move), reading.state};
}

/* Visits where the move leads, and says whether the parent should be left for that. */
static bool try_move(struct search *search, uint32_t parent, uint32_t move) {
    struct ld_endings *endings = search->endings;
    struct visit from = search->visits.items[parent];
    struct ld_origin at = after_move(search, from.at, move);
    const void *kind = ld_endings_kind(endings, &visits_by_state, at.phrase);
    if (at.state == LD_DEAD || (at.state == from.at.state && at.phrase == from.at.phrase) ||
        !ld_meter_ok(search->meter) ||
        ld_memo_find(&search->seen, kind, at.state, &(uint64_t){0})) {
        return false;
    }
    struct visit next = {at, estimate_from(endings, at.state), parent, .move = move};
    next.round = round_of(search, &from, next.estimate.distance);
    if (!ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&search->visits, next))) {
        return false;
    }
    bool is_over = next.estimate.distance < search->visits.items[0].estimate.distance &&
                   !ld_endings_avoid_bans(endings);
    if (!is_over) {
        ld_memo_put(&search->seen, kind, at.state, 0);
    }
    push(search, (uint32_t)search->visits.count - 1);
    return next.estimate.distance <
           (from.was_left ? search->visits.items[0] : from).estimate.distance;
}

/* Takes the guide's move, and the rest of a character that starts with it. Says whether the parent
 * should be left. */
static bool follow_guide(struct search *search, uint32_t parent) {
    struct visit from = search->visits.items[parent];
    uint32_t goal = (from.was_left ? search->visits.items[0] : from).estimate.distance;
    uint32_t before = LD_FAR;
    for (uint32_t at = parent;;) {
        uint32_t move = search->visits.items[at].estimate.move;
        size_t count = search->visits.count;
        if (move != LD_NO_MOVE && ld_endings_can_make(search->endings, move)) {
            try_move(search, at, move);
        }
        if (search->visits.count == count) {
            return false;
        }
        at = (uint32_t)count;
        uint32_t distance = search->visits.items[at].estimate.distance;
        if (distance < goal || distance >= before ||
            !ld_move_starts_long_character(from.estimate.move)) {
            return distance < goal;
        }
        before = distance;
    }
}

/* Says whether it stopped early, at a nearer state. */
static bool try_moves(struct search *search, uint32_t parent) {
    struct ld_endings *endings = search->endings;
    struct visit from = search->visits.items[parent];
    if (follow_guide(search, parent)) {
        return true;
    }
    struct ld_byte_set next = ld_recogniser_next_bytes(endings->machine->recogniser, from.at.state);
    for (uint32_t i = 0; i < endings->alphabet->order_count; i++) {
        uint8_t byte = endings->alphabet->order[i];
        if (!ld_bitset_has(next.bits, byte)) {
            continue;
        }
        if (!ld_endings_can_make(endings, LD_BYTE_MOVE(byte))) {
            note_obstacle(search);
        } else if (try_move(search, parent, LD_BYTE_MOVE(byte))) {
            return true;
        }
    }
    ld_ids tokens = {0};
    const ld_ids *stand_ins = &endings->alphabet->stand_ins;
    for (size_t i = 0; ld_endings_avoid_bans(endings) && i < stand_ins->count; i++) {
        uint32_t token = stand_ins->items[i];
        if (ld_bitset_has(next.bits, ld_index_piece(endings->machine->index, token).data[0])) {
            ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&tokens, token));
        }
    }
    ld_endings_list_wholes(endings, from.at.state, &tokens);
    bool stopped = false;
    for (size_t i = 0; i < tokens.count && ld_meter_ok(search->meter) && !stopped; i++) {
        uint32_t move = LD_TOKEN_MOVE(tokens.items[i]);
        stopped = ld_endings_can_make(endings, move) && try_move(search, parent, move);
    }
    free(tokens.items);
    return stopped;
}

static void add_steps(struct search *search, uint32_t last) {
    const struct visit *visits = search->visits.items;
    size_t count = 0;
    for (uint32_t at = last; at != 0; at = visits[at].parent) {
        count++;
    }
    if (ld_meter_allocated(search->meter, LD_ARRAY_RESERVE(&search->steps, count))) {
        size_t place = search->steps.count += count;
        for (uint32_t at = last; at != 0; at = visits[at].parent) {
            search->steps.items[--place] = (struct step){
                visits[at].parent == 0 ? visits[0].at : (struct ld_origin){.state = LD_DEAD},
                visits[at].move};
        }
    }
}

/* Adds the steps to a nearer state, and returns it. Its state is LD_DEAD if none is found. */
static struct visit descend(struct search *search, struct visit start) {
    search->visits.count = search->heap.count = 0;
    search->most_visits = MOST_VISITS;
    ld_memo_free(&search->seen);
    if (ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&search->visits, start))) {
        push(search, 0);
    }
    while (search->heap.count > 0 && search->visits.count < search->most_visits &&
           ld_meter_ok(search->meter)) {
        uint32_t top = pop(search);
        struct visit visit = search->visits.items[top];
        if (visit.estimate.distance >= start.estimate.distance) {
            if (try_moves(search, top)) {
                search->visits.items[top].was_left = true;
                push(search, top);
            }
        } else if (ld_endings_avoid_bans(search->endings) &&
                   known_ending(search->endings, visit.at) == &dead_end) {
            note_obstacle(search);
        } else {
            add_steps(search, top);
            return (struct visit){visit.at, .estimate = visit.estimate};
        }
    }
    return (struct visit){.at.state = LD_DEAD};
}

/* ---- The climb ---- */

/* Takes back the last descent, and returns where it began; or LD_DEAD, if there was none. */
static struct ld_origin back_up(struct search *search) {
    struct ld_origin from = {LD_DEAD, LD_SEARCH_START};
    while (from.state == LD_DEAD && search->steps.count > 0) {
        from = search->steps.items[--search->steps.count].from;
    }
    return from;
}

/* Adds steps until the rest of the ending is known, and returns that; or NULL, for the size. */
static const struct ld_tail *climb(struct search *search, struct ld_origin start) {
    struct ld_endings *endings = search->endings;
    struct visit at = {start, .estimate = estimate_from(endings, start.state)};
    const struct ld_tail *tail = at.estimate.distance > FARTHEST_SOUGHT ? &ld_no_ending : NULL;
    while (tail == NULL && search->steps.count <= LD_MAX_ENDING_SIZE) {
        struct visit next = at.estimate.distance == 0 ? at : descend(search, at);
        if (next.at.state != LD_DEAD) {
            tail = next.estimate.distance == 0 ? &match : known_ending(endings, next.at);
            at = next;
        } else if (ld_endings_avoid_bans(endings) && ld_meter_ok(search->meter)) {
            remember_ending(endings, at.at, &dead_end);
            at.at = back_up(search);
            if (at.at.state == LD_DEAD) {
                return &dead_end;
            }
            at.estimate = estimate_from(endings, at.at.state);
        } else {
            tail = &ld_no_ending;
        }
    }
    return tail;
}

static const struct ld_tail *find_ending(struct ld_endings *endings, struct ld_origin start) {
    struct ld_meter *meter = &endings->machine->meter;
    struct search search = {endings, meter, .seen.meter = meter};
    const struct ld_tail *tail = climb(&search, start);
    /* If it gave up for the size, the later states may yet have endings that are short enough. */
    for (size_t i = tail == NULL ? 0 : search.steps.count; i-- > 0;) {
        struct step step = search.steps.items[i];
        tail = ld_ending_prepend(endings, step.move, tail);
        if (step.from.state != LD_DEAD) {
            remember_ending(endings, step.from, tail);
        }
    }
    ld_memo_free(&search.seen);
    free(search.visits.items);
    free(search.heap.items);
    free(search.steps.items);
    return tail == NULL ? &ld_no_ending : tail;
}

static const struct ld_tail *own_ending(struct ld_endings *endings, struct ld_origin at) {
    static const ld_memo_kinds endings_by_start;
    const void *kind = ld_endings_kind(endings, &endings_by_start, at.phrase);
    const struct ld_tail *tail = ld_memo_find_memory(&endings->memo, kind, at.state);
    if (tail != NULL) {
        return tail;
    }
    struct ld_origin loose = {ld_endings_abstract_to_end(endings, at.state, true), at.phrase};
    if (loose.state == LD_DEAD || !ld_meter_ok(&endings->machine->meter)) {
        return &ld_no_ending;
    }
    tail = known_ending(endings, loose);
    tail = tail != NULL ? tail : find_ending(endings, loose);
    ld_memo_put(&endings->memo, kind, at.state, (uintptr_t)tail);
    return tail;
}

const struct ld_tail *ld_ending_from(struct ld_endings *endings, struct ld_origin at) {
    /* Most phrases that a text has begun come to nothing, so those origins share one ending. */
    struct ld_origin shared = {.state = at.state};
    bool avoids_bans = ld_endings_avoid_bans(endings);
    const struct ld_tail *tail = own_ending(avoids_bans ? endings->heedless : endings, shared);
    bool is_banned = tail->token_count == LD_FAR && tail->size < LD_FAR;
    if (!avoids_bans) {
        return endings->avoiding != NULL &&
                       (is_banned || ld_ending_completes_phrase(endings, at.phrase, tail))
                   ? NULL
                   : tail;
    }
    tail = is_banned ? own_ending(endings, shared) : tail;
    return ld_ending_completes_phrase(endings, at.phrase, tail) ? own_ending(endings, at) : tail;
}
