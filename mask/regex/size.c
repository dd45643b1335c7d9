/* How many strings match a term: a depth-first walk of its DFA that sums paths, where meeting a
 * state that is still open means a cycle and so infinitely many.
 *
 * Edges leave out what only captured text or an octet limit can show. Where that makes the matches
 * too few, they are listed by exact steps, each of which leads to some match. */
#include "mask/regex/node.h"

enum {
    MOST_LISTED = 4096,
    LONGEST_LISTED = 512, /* characters */
};

struct match_count {
    uint64_t count; /* of the matches from a state, so far */
    bool open;
};

struct frame {
    struct ld_edges edges; /* those still to follow */
    size_t total;
    uint64_t paths; /* how many texts lead here by the edges on the stack */
};

struct counting_walk {
    struct ld_pool *pool;
    LD_ARRAY(struct frame) frames;
    LD_ARRAY(struct match_count) totals;
    struct ld_table indexes; /* by the hash of a term */
};

/* a + b * c, or UINT64_MAX if that is less. */
static uint64_t add_product(uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result;
    return __builtin_mul_overflow(b, c, &result) || __builtin_add_overflow(a, result, &result)
               ? UINT64_MAX
               : result;
}

static bool open_state(struct counting_walk *walk, ld_term term, uint64_t paths) {
    struct frame frame = {ld_term_edges(walk->pool, term), walk->totals.count, paths};
    struct match_count total = {ld_term_is_nullable(walk->pool, term), true};
    bool stored = LD_ARRAY_PUSH(&walk->totals, total) && LD_ARRAY_PUSH(&walk->frames, frame) &&
                  ld_table_insert(&walk->indexes, ld_term_hash(walk->pool, term).low,
                                  (uint64_t)frame.total << LD_TERM_BITS | term);
    ld_meter_allocated(walk->pool->meter, stored);
    return stored;
}

static bool find_count(const struct counting_walk *walk, ld_term term, struct match_count *found) {
    struct ld_probe probe = ld_table_probe(&walk->indexes, ld_term_hash(walk->pool, term).low);
    while (ld_table_next(&walk->indexes, &probe)) {
        if (probe.value % (1 << LD_TERM_BITS) == term) {
            *found = walk->totals.items[probe.value >> LD_TERM_BITS];
            return true;
        }
    }
    return false;
}

/* Follows one edge or closes one state. False once there are sure to be over `most` matches. */
static bool advance(struct counting_walk *walk, uint64_t most) {
    struct frame *frame = &walk->frames.items[walk->frames.count - 1];
    struct match_count *total = &walk->totals.items[frame->total];
    if (frame->edges.count == 0) {
        total->open = false;
        /* An edge leads to some match, even if captured text hides them all. */
        total->count += total->count == 0 && walk->frames.count > 1;
        walk->frames.count--;
        return true;
    }
    struct ld_edge edge = frame->edges.items[0];
    uint64_t width = edge.last - edge.first + 1;
    struct match_count next;
    if (!find_count(walk, edge.next, &next)) {
        uint64_t paths = add_product(0, frame->paths, width);
        return open_state(walk, edge.next, paths) && paths <= most;
    }
    total->count = add_product(total->count, width, next.count);
    frame->edges.items++;
    frame->edges.count--;
    return !next.open && total->count <= most;
}

/* False when the matches are endless, or known to be more than `most`. */
static bool count_matches(struct ld_pool *pool, ld_term term, uint64_t most, uint64_t *count) {
    const struct ld_term_node *node = ld_node_of(pool, term);
    if (node->plain && node->longest == LD_INFINITE_LENGTH) {
        return false;
    }
    struct counting_walk walk = {.pool = pool};
    bool few = open_state(&walk, term, 1);
    while (few && walk.frames.count > 0 && ld_meter_work(pool->meter, 1)) {
        few = advance(&walk, most);
    }
    *count = walk.totals.count > 0 ? walk.totals.items[0].count : 0;
    free(walk.frames.items);
    free(walk.totals.items);
    ld_table_free(&walk.indexes);
    return few && ld_meter_ok(pool->meter);
}

static uint32_t next_to_try(struct ld_pool *pool, ld_term term, uint32_t least) {
    return least < LD_FIRST_WIDE
               ? least
               : ld_term_next_character(pool, (struct ld_bounded_term){term, 0, LD_UNBOUNDED},
                                        (struct ld_range){least, LD_MAX_CHARACTER});
}

/* Up to `cap` of them. It recurses once for each character. */
static uint64_t list_matches(struct ld_pool *pool, ld_term term, uint64_t cap, uint32_t room) {
    uint64_t count = ld_term_is_nullable(pool, term);
    for (uint32_t character = 0;
         count < cap && room > 0 && character != LD_NO_CHARACTER && ld_meter_work(pool->meter, 1);
         character = count < cap ? next_to_try(pool, term, character + 1) : LD_NO_CHARACTER) {
        ld_term next = ld_term_step(pool, term, character);
        count += next == LD_TERM_EMPTY ? 0 : list_matches(pool, next, cap - count, room - 1);
    }
    return count;
}

uint64_t ld_term_count(struct ld_pool *pool, ld_term term, uint64_t cap) {
    struct ld_term_node *node = ld_node_of(pool, term);
    if (node->kind == LD_KIND_WORDS) {
        return ld_lesser(node->words.count, cap);
    }
    if (node->matches < cap && !node->is_counted_out) {
        /* A caller's cap tends to creep up, by one for each item of an array. */
        uint64_t wanted = ld_greater(cap, node->matches < UINT32_MAX ? 2 * node->matches : 0);
        uint64_t count;
        bool few = count_matches(pool, term, wanted - 1, &count);
        if (!ld_meter_ok(pool->meter)) {
            return cap;
        }
        node->matches = few ? count : wanted;
        node->is_counted_out = few;
    }
    if (node->matches < cap && cap <= MOST_LISTED && ld_term_may_capture(pool, term)) {
        uint64_t listed = list_matches(pool, term, cap, LONGEST_LISTED);
        if (!ld_meter_ok(pool->meter)) {
            return cap;
        }
        node->matches = ld_greater(node->matches, listed);
    }
    return ld_lesser(node->matches, cap);
}
