/* Whether anything matches a term.
 *
 * A plain term always has a match. Intersections, complements and loops need a search through their
 * derivatives. It takes first the one that seems nearest to a match, and so heads straight for
 * one past any minimum count. The verdict is kept on every term that it settles. */
#include "base/utf8.h"
#include "mask/regex/completion.h"
#include "mask/regex/limited.h"
#include "mask/regex/weighted.h"

enum {
    MOST_GUESSES = 16,
    SHORT_SEARCH = 64,
    VISITS_PER_COMPLETION = 128, /* since one may cost as much */
    RELAXED_SEARCH = 2048,
    LONG_SEARCH = 16384,
};

struct term_visit {
    ld_term term;
    uint32_t parent; /* an index among the visits; the first visit has none */
};

struct waiting {
    uint64_t distance;
    uint32_t visit;
};

struct match_search {
    struct ld_pool *pool;
    uint32_t number; /* a completion may start another search inside this one */
    LD_ARRAY(struct term_visit) visits;
    LD_ARRAY(struct waiting) heap;
    uint32_t completed; /* visits */
};

static bool comes_first(struct waiting a, struct waiting b) {
    return a.distance != b.distance ? a.distance < b.distance : a.visit < b.visit;
}

/* A guess at how far a match is. It is a sum, so that progress in any operand counts. */
static uint64_t distance_of(const struct ld_pool *pool, const struct ld_term_node *node) {
    uint64_t sum = node->shortest;
    for (uint32_t i = 0; node->kind == LD_KIND_AND && i < node->list.count; i++) {
        sum = ld_lesser(sum + ld_node_of(pool, node->list.items[i])->shortest, LD_INFINITE_LENGTH);
    }
    return sum;
}

static void enqueue(struct match_search *search, ld_term term, uint32_t parent) {
    struct ld_term_node *node = ld_node_of(search->pool, term);
    struct waiting entry = {distance_of(search->pool, node), (uint32_t)search->visits.count};
    if (!LD_ARRAY_PUSH(&search->visits, (struct term_visit){term, parent}) ||
        !LD_ARRAY_PUSH(&search->heap, entry)) {
        ld_meter_allocated(search->pool->meter, false);
        return;
    }
    node->visit = search->number;
    struct waiting *heap = search->heap.items;
    size_t at = search->heap.count - 1;
    for (; at > 0 && comes_first(entry, heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    heap[at] = entry;
}

static uint32_t dequeue(struct match_search *search) {
    struct waiting *heap = search->heap.items;
    uint32_t first = heap[0].visit;
    size_t count = --search->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], heap[count])) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static void mark_live(struct ld_term_node *node, uint64_t witness) {
    node->liveness = LD_LIVENESS_LIVE;
    node->witness = ld_lesser(witness, LD_INFINITE_LENGTH);
}

static void mark_path_live(struct match_search *search, uint32_t visit, uint64_t witness) {
    for (;; visit = search->visits.items[visit].parent) {
        mark_live(ld_node_of(search->pool, search->visits.items[visit].term), ++witness);
        if (visit == 0) {
            return;
        }
    }
}

/* Queues a visit's derivatives, and is true when one is known to be live. */
static bool expand(struct match_search *search, uint32_t visit) {
    struct ld_pool *pool = search->pool;
    struct ld_edges edges = ld_derive_all(pool, search->visits.items[visit].term);
    ld_meter_work(pool->meter, 1 + edges.count / 4);
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct ld_term_node *next = ld_node_of(pool, edges.items[i].next);
        if (next->liveness == LD_LIVENESS_LIVE) {
            mark_path_live(search, visit, next->witness);
            return true;
        }
        if (next->liveness == LD_LIVENESS_UNKNOWN && next->visit != search->number) {
            enqueue(search, edges.items[i].next, visit);
        }
    }
    return false;
}

/* The edges of captured text leave out what only a completion can show. This tries that for the
 * next visit that has such text. */
static bool complete_next(struct match_search *search) {
    while (search->completed < search->visits.count) {
        uint32_t visit = search->completed++;
        ld_term term = search->visits.items[visit].term;
        uint64_t witness;
        if (ld_term_has_captured(search->pool, term)) {
            bool found = ld_find_completion(search->pool, term, &witness);
            if (found) {
                mark_path_live(search, visit, witness - 1);
            }
            return found;
        }
    }
    return false;
}

static bool has_more(const struct match_search *search) {
    return search->heap.count > 0 || search->completed < search->visits.count;
}

/* False when it gave up, after about `most_visits`. */
static bool search_for_match(struct ld_pool *pool, ld_term term, size_t most_visits) {
    struct match_search search = {pool, .number = ++ld_store_of(pool)->visit};
    enqueue(&search, term, 0);
    bool found = false;
    for (size_t turn = 1; !found && has_more(&search) && search.visits.count < most_visits &&
                          ld_meter_ok(pool->meter);
         turn++) {
        found = search.heap.count == 0 || turn % VISITS_PER_COMPLETION == 0
                    ? complete_next(&search)
                    : expand(&search, dequeue(&search));
    }
    bool exhausted = !found && !has_more(&search) && ld_meter_ok(pool->meter);
    for (size_t i = 0; exhausted && i < search.visits.count; i++) {
        ld_node_of(pool, search.visits.items[i].term)->liveness = LD_LIVENESS_DEAD;
    }
    free(search.visits.items);
    free(search.heap.items);
    return found || exhausted;
}

/* Settles the intersections that need no search: of contents, and of a term and a length. */
static bool settle_at_sight(struct ld_pool *pool, ld_term term) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind != LD_KIND_AND) {
        return false;
    }
    uint64_t witness = ld_length_of_contents(pool, node);
    bool is_padded = witness != LD_INFINITE_LENGTH;
    enum ld_liveness verdict = LD_LIVENESS_LIVE;
    if (!is_padded) {
        struct ld_bounded_term split =
            ld_term_split_length(pool, (struct ld_bounded_term){term, 0, LD_UNBOUNDED});
        verdict = ld_judge_length(ld_node_of(pool, split.term), split.min, split.max, &witness);
    }
    if (ld_meter_ok(pool->meter)) {
        node->liveness = (uint8_t)verdict;
        node->is_padded = is_padded;
        node->witness = verdict == LD_LIVENESS_LIVE ? witness : 0;
    }
    return verdict != LD_LIVENESS_UNKNOWN;
}

/* Most weighted lengths are settled by the other operands, which are the same at every weight. */
static bool settle_without_weights(struct ld_pool *pool, ld_term term) {
    uint64_t witness;
    enum ld_liveness verdict = ld_judge_weights(pool, term, &witness);
    if (verdict == LD_LIVENESS_LIVE) {
        mark_live(ld_node_of(pool, term), witness);
    } else if (verdict == LD_LIVENESS_DEAD) {
        ld_node_of(pool, term)->liveness = LD_LIVENESS_DEAD;
    }
    return verdict != LD_LIVENESS_UNKNOWN;
}

/* For a node that starts with no ASCII character but perhaps 0. */
static uint32_t first_wide_of(const struct ld_term_node *node) {
    if (node->kind == LD_KIND_SET) {
        return node->set.ranges[0].first;
    }
    struct ld_word_text word = node->words.items[node->words.count - 1];
    uint32_t read = node->words.read_size;
    return ld_utf8_decode(word.data + read, word.size - read).character;
}

/* The character with which the term's shortest match seems to start. It is 0 for none, and where
 * that is not plain to see. */
static uint32_t guess_first(const struct ld_pool *pool, const struct ld_term_node *node) {
    while (node->kind == LD_KIND_CONCAT && ld_node_of(pool, node->head)->nullable) {
        node = ld_node_of(pool, node->tail);
    }
    switch (node->kind) {
    case LD_KIND_SET:
    case LD_KIND_WORDS:
    case LD_KIND_CAPTURE:
        return node->first > 1 ? ld_ascii_lowest(node->first & ~(ld_ascii)1) : first_wide_of(node);
    case LD_KIND_CONCAT:
        return guess_first(pool, ld_node_of(pool, node->head));
    case LD_KIND_REPEAT:
        return guess_first(pool, ld_node_of(pool, node->repeat.term));
    case LD_KIND_OR:
    case LD_KIND_AND:
        for (uint32_t i = 0; i < node->list.count; i++) {
            const struct ld_term_node *item = ld_node_of(pool, node->list.items[i]);
            if (item->shortest == node->shortest && item->kind != LD_KIND_NOT) {
                return guess_first(pool, item);
            }
        }
        return 0;
    default:
        return 0;
    }
}

/* Most often the other operands have nothing against the shortest match of one. Trying that takes a
 * derivative for each character, where a search takes one for each class of characters. */
static bool settle_by_guessing(struct ld_pool *pool, ld_term term, unsigned most_steps) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->liveness != LD_LIVENESS_UNKNOWN || most_steps == 0) {
        return node->liveness == LD_LIVENESS_LIVE;
    }
    ld_term rest = ld_term_narrow_captured(pool, term);
    uint32_t character = guess_first(pool, ld_node_of(pool, rest));
    /* Where only a complement keeps the term from ending, any letter may do. */
    character = character == 0 && node->first_wide ? 'a' : character;
    rest = character == 0 ? LD_TERM_EMPTY : ld_derive(pool, rest, character, &(struct ld_alike){0});
    bool is_live = settle_by_guessing(pool, rest, most_steps - 1) && ld_meter_ok(pool->meter);
    if (is_live) {
        mark_live(node, ld_node_of(pool, rest)->witness + 1);
    }
    return is_live;
}

/* An operand that is a choice among intersections, or LD_TERM_EMPTY. */
static ld_term find_choice(const struct ld_pool *pool, const struct ld_term_node *node) {
    for (uint32_t i = 0; node->kind == LD_KIND_AND && i < node->list.count; i++) {
        if (ld_is_choice_of_intersections(pool, node->list.items[i])) {
            return node->list.items[i];
        }
    }
    return LD_TERM_EMPTY;
}

/* Searched together, the alternatives' states multiply, and one that is plainly hopeless is gone
 * through in full. So each is asked by itself, beside the other operands. */
static bool settle_by_cases(struct ld_pool *pool, ld_term term) {
    struct ld_term_node *node = ld_node_of(pool, term);
    ld_term choice = find_choice(pool, node);
    if (choice == LD_TERM_EMPTY) {
        return false;
    }
    ld_term others = LD_TERM_ANYTHING;
    for (uint32_t i = 0; i < node->list.count; i++) {
        ld_term operand = node->list.items[i];
        others = operand == choice ? others : ld_term_and(pool, others, operand);
    }
    const struct ld_term_node *cases = ld_node_of(pool, choice);
    for (uint32_t i = 0; i < cases->list.count; i++) {
        ld_term each = ld_term_and(pool, others, cases->list.items[i]);
        if (!ld_term_is_empty(pool, each)) {
            mark_live(node, ld_node_of(pool, each)->witness);
            return true;
        }
    }
    node->liveness = ld_meter_ok(pool->meter) ? LD_LIVENESS_DEAD : LD_LIVENESS_UNKNOWN;
    return true;
}

/* Settles the term if nothing matches a wider one. */
static bool settle_by_wider(struct ld_pool *pool, ld_term term, ld_term wider, size_t most_visits) {
    if (wider != term && ld_node_of(pool, wider)->liveness == LD_LIVENESS_UNKNOWN) {
        search_for_match(pool, wider, most_visits);
    }
    if (ld_node_of(pool, wider)->liveness != LD_LIVENESS_DEAD || !ld_meter_ok(pool->meter)) {
        return false;
    }
    ld_node_of(pool, term)->liveness = LD_LIVENESS_DEAD;
    return true;
}

/* Most searches are short. One that is not may be going through the values of large counts, as for
 * a hostname that is also a URI, so the term is tried without them before it is searched in full.
 * A label that is invalid wherever it stands is ruled out only with its capture, which costs more.
 */
static void settle(struct ld_pool *pool, ld_term term) {
    if (settle_at_sight(pool, term) || settle_without_weights(pool, term) ||
        settle_by_guessing(pool, term, MOST_GUESSES) ||
        search_for_match(pool, term, SHORT_SEARCH) || settle_by_cases(pool, term) ||
        settle_by_wider(pool, term, ld_term_relax(pool, term), RELAXED_SEARCH)) {
        return;
    }
    if (!ld_node_of(pool, term)->has_capture ||
        !(search_for_match(pool, term, RELAXED_SEARCH) ||
          settle_by_wider(pool, term, ld_term_relax_around_captures(pool, term), LONG_SEARCH))) {
        search_for_match(pool, term, SIZE_MAX);
    }
}

static bool chain_is_empty(struct ld_pool *pool, struct ld_term_node *chain) {
    uint64_t witness = 0;
    for (const struct ld_term_node *link = chain;; link = ld_node_of(pool, link->tail)) {
        if (!ld_meter_work(pool->meter, 1) || ld_term_is_empty(pool, link->head)) {
            return true;
        }
        witness = ld_lesser(witness + ld_node_of(pool, link->head)->witness, LD_INFINITE_LENGTH);
        const struct ld_term_node *tail = ld_node_of(pool, link->tail);
        if (tail->kind != LD_KIND_CONCAT || tail->liveness != LD_LIVENESS_UNKNOWN) {
            if (ld_term_is_empty(pool, link->tail)) {
                return true;
            }
            mark_live(chain, witness + tail->witness);
            return false;
        }
    }
}

static bool choice_is_empty(struct ld_pool *pool, struct ld_term_node *choice) {
    for (uint32_t i = 0; i < choice->list.count; i++) {
        if (!ld_term_is_empty(pool, choice->list.items[i])) {
            mark_live(choice, ld_node_of(pool, choice->list.items[i])->witness);
            return false;
        }
    }
    return true;
}

static bool repeat_is_empty(struct ld_pool *pool, struct ld_term_node *node) {
    if (ld_term_is_empty(pool, node->repeat.term)) {
        return true;
    }
    uint64_t once = ld_node_of(pool, node->repeat.term)->witness;
    mark_live(node, once < LD_INFINITE_LENGTH / node->repeat.min ? once * node->repeat.min
                                                                 : LD_INFINITE_LENGTH);
    return false;
}

static bool limited_is_empty(struct ld_pool *pool, ld_term term) {
    uint64_t witness;
    bool is_live =
        ld_limited_has_match(pool, (struct ld_bounded_term){term, 0, LD_UNBOUNDED}, &witness);
    if (is_live) {
        mark_live(ld_node_of(pool, term), witness);
    } else if (ld_meter_ok(pool->meter)) {
        ld_node_of(pool, term)->liveness = LD_LIVENESS_DEAD;
    }
    return !is_live;
}

bool ld_term_is_empty(struct ld_pool *pool, ld_term term) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->liveness != LD_LIVENESS_UNKNOWN || !ld_meter_ok(pool->meter)) {
        return node->liveness != LD_LIVENESS_LIVE;
    }
    if (node->has_octet_limit) {
        return limited_is_empty(pool, term);
    }
    bool empty;
    switch (node->kind) {
    case LD_KIND_CONCAT:
        empty = chain_is_empty(pool, node);
        break;
    case LD_KIND_OR:
        empty = choice_is_empty(pool, node);
        break;
    case LD_KIND_REPEAT:
        empty = repeat_is_empty(pool, node);
        break;
    default:
        settle(pool, term);
        return node->liveness != LD_LIVENESS_LIVE;
    }
    if (empty && ld_meter_ok(pool->meter)) {
        node->liveness = LD_LIVENESS_DEAD;
    }
    return empty;
}
