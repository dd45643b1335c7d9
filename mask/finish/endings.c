/* An ending is found by enforced hill climbing, as in Hoffmann and Nebel's planner FF. Mostly some
 * move brings the guide's distance down, and the first that does is taken. Where none does, a
 * best-first search finds the way to some state that is nearer. In ["a"," under uniqueItems, with
 * strings of one letter or more, "a" looks right but cannot be closed, and the search goes on.
 *
 * The text is then cut into tokens by dynamic programming, from its end. */
#include "mask/finish/endings.h"

#include "base/bitset.h"
#include "mask/finish/moves.h"

enum {
    MOST_VISITS = 50000, /* in one best-first search */
    ROUND_SIZE = 64,     /* states at one distance, after which the other distances get a turn */
    FARTHEST_SOUGHT = 1024 * LD_MAX_ENDING_SIZE, /* since a guide may weigh its moves */
};

static const struct ld_tail match = {0};
const struct ld_tail ld_no_ending = {.size = LD_FAR, .token_count = LD_FAR};

static struct ld_endings *make_endings(struct ld_machine *machine, struct ld_alphabet *alphabet) {
    struct ld_trie_summary *summary = ld_trie_summary_get(machine->index);
    bool has_phrases = alphabet->phrases != NULL;
    struct ld_endings *endings = summary == NULL ? NULL : calloc(1 + has_phrases, sizeof *endings);
    if (endings != NULL) {
        ld_entry_retain(&alphabet->entry);
        ld_meter_memory(&machine->meter, alphabet->entry.size);
        *endings = (struct ld_endings){machine, alphabet, summary, .memo.meter = &machine->meter};
        if (has_phrases) {
            endings[1] = *endings;
            endings[1].repairs = true;
            endings->repairing = &endings[1];
        }
    } else if (summary != NULL) {
        ld_entry_release(&summary->entry);
    }
    return endings;
}

struct ld_endings *ld_endings_of(struct ld_machine *machine, struct ld_alphabet *alphabet) {
    struct ld_endings **link = &machine->endings;
    while (*link != NULL && !ld_key_equal((*link)->alphabet->entry.key, alphabet->entry.key)) {
        link = &(*link)->next;
    }
    struct ld_endings *endings = *link != NULL ? *link : make_endings(machine, alphabet);
    if (endings != NULL) {
        *link = endings->next;
        endings->next = machine->endings;
        machine->endings = endings;
    }
    ld_meter_allocated(&machine->meter, endings != NULL);
    return ld_meter_ok(&machine->meter) ? endings : NULL;
}

static void forget(struct ld_endings *endings) {
    for (size_t i = 0; i < endings->sets.count; i++) {
        ld_entry_release(&endings->sets.items[i]->entry);
    }
    free(endings->sets.items);
    ld_memo_free(&endings->memo);
}

void ld_endings_free(struct ld_endings *endings) {
    while (endings != NULL) {
        struct ld_endings *next = endings->next;
        forget(endings);
        if (endings->repairing != NULL) {
            forget(endings->repairing);
        }
        ld_entry_release(&endings->alphabet->entry);
        ld_entry_release(&endings->summary->entry);
        free(endings);
        endings = next;
    }
}

const void *ld_endings_kind(struct ld_endings *endings, const ld_memo_kinds *kinds,
                            uint32_t phrase) {
    if (phrase == LD_SEARCH_START) {
        return &kinds->at_start;
    }
    void *kind = ld_memo_find_memory(&endings->memo, &kinds->by_phrase, phrase);
    if (kind == NULL) {
        kind = ld_memo_allocate(&endings->memo, 1, 1);
        ld_memo_put(&endings->memo, &kinds->by_phrase, phrase, (uintptr_t)kind);
    }
    return kind;
}

/* ---- The search ---- */

struct visit {
    ld_state state;
    struct ld_estimate estimate;
    uint32_t parent;
    uint32_t move; /* that led here */
    uint32_t round;
    bool was_left; /* for a nearer state, before all of its moves had been tried */
};

struct step {
    ld_state from; /* LD_DEAD unless a search began there */
    uint32_t move;
};

struct search {
    struct ld_endings *endings;
    struct ld_meter *meter;
    LD_ARRAY(struct visit) visits;
    LD_ARRAY(uint32_t) heap; /* of visits: by round, then distance, then age */
    struct ld_memo seen;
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

/* Visits where the move leads, and says whether the parent should be left for that. */
static bool try_move(struct search *search, uint32_t parent, uint32_t move) {
    struct ld_endings *endings = search->endings;
    struct visit from = search->visits.items[parent];
    ld_state state = ld_endings_move_to_end(endings, from.state, move);
    uint64_t unused;
    if (state == LD_DEAD || state == from.state || !ld_meter_ok(search->meter) ||
        ld_memo_find(&search->seen, search, state, &unused)) {
        return false;
    }
    struct visit next = {state, estimate_from(endings, state), parent, .move = move};
    next.round = round_of(search, &from, next.estimate.distance);
    if (!ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&search->visits, next))) {
        return false;
    }
    if (next.estimate.distance >=
        search->visits.items[0].estimate.distance) { /* or the search is over */
        ld_memo_put(&search->seen, search, state, 0);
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
    struct ld_byte_set next = ld_recogniser_next_bytes(endings->machine->recogniser, from.state);
    for (uint32_t i = 0; i < endings->alphabet->order_count; i++) {
        uint8_t byte = endings->alphabet->order[i];
        if (ld_bitset_has(next.bits, byte) && try_move(search, parent, LD_BYTE_MOVE(byte))) {
            return true;
        }
    }
    ld_ids tokens = {0};
    ld_endings_list_wholes(endings, from.state, &tokens);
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
            search->steps.items[--place] =
                (struct step){visits[at].parent == 0 ? visits[0].state : LD_DEAD, visits[at].move};
        }
    }
}

/* Adds the steps to a nearer state, and returns it. Its state is LD_DEAD if none is found. */
static struct visit descend(struct search *search, struct visit start) {
    search->visits.count = search->heap.count = 0;
    ld_memo_free(&search->seen);
    if (ld_meter_allocated(search->meter, LD_ARRAY_PUSH(&search->visits, start))) {
        push(search, 0);
    }
    while (search->heap.count > 0 && search->visits.count < MOST_VISITS &&
           ld_meter_ok(search->meter)) {
        uint32_t top = pop(search);
        struct visit visit = search->visits.items[top];
        if (visit.estimate.distance < start.estimate.distance) {
            add_steps(search, top);
            return (struct visit){visit.state, .estimate = visit.estimate};
        }
        if (try_moves(search, top)) {
            search->visits.items[top].was_left = true;
            push(search, top);
        }
    }
    return (struct visit){.state = LD_DEAD};
}

/* ---- Tokens ---- */

static void offer_token(struct ld_tail *tail, uint32_t token, const struct ld_tail *after) {
    if (token != LD_NO_TOKEN && after->token_count < tail->token_count) {
        tail->token_count = after->token_count + 1;
        tail->first_token = token;
        tail->after_first_token = after;
    }
}

/* Whether a phrase starts in its first move. */
static bool starts_phrase(const struct ld_endings *endings, const struct ld_tail *tail) {
    const struct ld_phrases *phrases = endings->alphabet->phrases;
    struct ld_phrase_reading reading = ld_phrases_read(
        phrases, LD_SEARCH_START, ld_text_of_move(endings, tail->move, &(uint8_t){0}));
    size_t read = 0;
    while (reading.found.size == 0 && (tail = tail->next)->next != NULL &&
           ld_search_depth(phrases->search, reading.state) > read) {
        struct ld_bytes text = ld_text_of_move(endings, tail->move, &(uint8_t){0});
        reading = ld_phrases_read(phrases, reading.state, text);
        read += text.size;
    }
    return reading.found.size > 0;
}

static void offer_tokens(const struct ld_endings *endings, struct ld_tail *tail) {
    if (tail->move >= LD_TOKEN_MOVE(0)) {
        offer_token(tail, tail->move - LD_TOKEN_MOVE(0), tail->next);
    }
    const struct ld_trie *trie = &endings->machine->index->text;
    uint32_t node = LD_TRIE_ROOT;
    for (const struct ld_tail *at = tail; at->next != NULL && at->move < LD_TOKEN_MOVE(0);
         at = at->next) {
        node = ld_trie_child(trie, node, (uint8_t)(at->move - LD_BYTE_MOVE(0)));
        if (node == LD_TRIE_ROOT) {
            break;
        }
        offer_token(tail, ld_alphabet_token_at(endings->alphabet, trie, node), at->next);
    }
}

const struct ld_tail *ld_ending_prepend(struct ld_endings *endings, uint32_t move,
                                        const struct ld_tail *next) {
    if (next->size >= LD_MAX_ENDING_SIZE) {
        return &ld_no_ending;
    }
    struct ld_tail *tail = ld_memo_find_memory(&endings->memo, next, move);
    if (tail != NULL) {
        return tail;
    }
    tail = ld_memo_allocate(&endings->memo, 1, sizeof *tail);
    if (tail == NULL) {
        return &ld_no_ending;
    }
    *tail = (struct ld_tail){next, move, .size = next->size + 1, .token_count = LD_FAR};
    tail->has_phrase =
        endings->alphabet->phrases != NULL && (next->has_phrase || starts_phrase(endings, tail));
    if (!tail->has_phrase) {
        offer_tokens(endings, tail);
    }
    ld_memo_put(&endings->memo, next, move, (uintptr_t)tail);
    return tail;
}

static const struct ld_tail *find_ending(struct ld_endings *endings, ld_state state) {
    struct ld_meter *meter = &endings->machine->meter;
    struct search search = {endings, meter, .seen.meter = meter};
    struct visit at = {state, .estimate = estimate_from(endings, state)};
    const struct ld_tail *tail = at.estimate.distance > FARTHEST_SOUGHT ? &ld_no_ending : NULL;
    while (tail == NULL && search.steps.count <= LD_MAX_ENDING_SIZE) {
        if (at.estimate.distance == 0) {
            tail = &match;
        } else {
            at = descend(&search, at);
            tail = at.state == LD_DEAD ? &ld_no_ending
                                       : ld_memo_find_memory(&endings->memo, endings, at.state);
        }
    }
    /* If it gave up for the size, the later states may yet have endings that are short enough. */
    for (size_t i = tail == NULL ? 0 : search.steps.count; i-- > 0;) {
        struct step step = search.steps.items[i];
        tail = ld_ending_prepend(endings, step.move, tail);
        if (step.from != LD_DEAD) {
            ld_memo_put(&endings->memo, endings, step.from, (uintptr_t)tail);
        }
    }
    ld_memo_free(&search.seen);
    free(search.visits.items);
    free(search.heap.items);
    free(search.steps.items);
    return tail == NULL ? &ld_no_ending : tail;
}

const struct ld_tail *ld_ending_from(struct ld_endings *endings, ld_state state) {
    static const char endings_by_start; /* its address stands for a kind of memo entry */
    const struct ld_tail *tail = ld_memo_find_memory(&endings->memo, &endings_by_start, state);
    if (tail != NULL) {
        return tail;
    }
    ld_state loose = ld_endings_abstract_to_end(endings, state, true);
    if (loose == LD_DEAD || !ld_meter_ok(&endings->machine->meter)) {
        return &ld_no_ending;
    }
    tail = ld_memo_find_memory(&endings->memo, endings, loose);
    tail = tail != NULL ? tail : find_ending(endings, loose);
    ld_memo_put(&endings->memo, &endings_by_start, state, (uintptr_t)tail);
    return tail;
}
