/* Finding the tokens of a state that allows most of them takes a step for each node of the token
 * trie, and a walk that decides at each node where to go next spends its time on wrong guesses.
 *
 * The trie is numbered level by level, so the children of neighbours are neighbours. A sweep goes
 * breadth first, reading memory in order, and steps every node from its parent's state, dead or
 * not:
 *
 *     states[child] = transitions[states[parent of child]][byte of child]
 *
 * That loop has no branch to guess and no step that waits for another. Only long stretches of dead
 * nodes are dropped, which is enough to make a narrow state cheap too. */
#include "mask/regex/sweep.h"

#include "base/utf8.h"
#include "mask/regex/node.h"

enum {
    BLOCK = 256, /* the index keeps only the low bytes of nodes' numbers */
    SHORTEST_GAP = 32,
    /* Once this many nodes of a level wait, what is below them is swept first. The states then fit
     * in the processor's cache, and in memory that the allocator has at hand. */
    MOST_WAITING = 768,
    VERDICTS = 2048,
};

/* Neighbours on one level, of which the first and the last are alive. */
struct stretch {
    uint32_t first; /* node */
    uint32_t count;
    uint32_t offset; /* of their states */
};

/* Where the nodes of one level start on a sweep's stacks. */
struct mark {
    size_t stretches;
    size_t states;
};

struct sweep {
    struct ld_pool *pool;
    struct ld_bounded_term strings;
    const struct ld_index *index;
    uint32_t *tokens;
    LD_ARRAY(struct stretch) stretches;
    LD_ARRAY(ld_term) states;
    /* Under bounds, recent answers: a state and a length, and in the lowest bit the verdict. */
    uint64_t *verdicts;
    /* The bounds allow any token whose length is from `strings.min` up to, but not, this. */
    uint32_t roomy_end;
    bool bounds_refused;
    ld_term block[BLOCK]; /* the states of the nodes in hand, by the low bytes of their numbers */
};

/* Takes up to BLOCK nodes. */
static void load_block(struct sweep *sweep, struct stretch nodes) {
    const ld_term *states = sweep->states.items + nodes.offset;
    size_t start = nodes.first % BLOCK;
    size_t before_end = ld_lesser(nodes.count, BLOCK - start);
    memcpy(sweep->block + start, states, before_end * sizeof *states);
    memcpy(sweep->block, states + before_end, (nodes.count - before_end) * sizeof *states);
}

static void add_tokens(struct sweep *sweep, struct stretch block) {
    const struct ld_trie *trie = &sweep->index->text;
    const struct ld_token_place *places = sweep->index->places;
    const uint32_t *ids = trie->ids;
    uint32_t *tokens = sweep->tokens;
    size_t end = trie->nodes[block.first + block.count].first_id;
    for (size_t i = trie->nodes[block.first].first_id; i < end; i++) {
        uint32_t allowed = sweep->block[places[i].node] != LD_TERM_EMPTY;
        tokens[ids[i] / 32] |= allowed << ids[i] % 32;
    }
}

static bool fits(struct sweep *sweep, ld_term state, uint32_t length, uint32_t token) {
    if (length == UINT8_MAX) {
        length = (uint32_t)ld_utf8_length(ld_index_piece(sweep->index, token));
    }
    uint64_t question = (uint64_t)state << 32 | length;
    uint64_t *verdict = &sweep->verdicts[(state * 33 + length) % VERDICTS];
    if (*verdict >> 1 != question) {
        *verdict = question << 1 | ld_bounds_allow(sweep->pool, sweep->strings, state, length);
        sweep->bounds_refused |= state != LD_TERM_EMPTY && (*verdict & 1) == 0;
    }
    return *verdict & 1;
}

static void add_tokens_that_fit(struct sweep *sweep, struct stretch block) {
    const struct ld_trie *trie = &sweep->index->text;
    const struct ld_token_place *places = sweep->index->places;
    const uint32_t *ids = trie->ids;
    uint32_t *tokens = sweep->tokens;
    uint32_t min = sweep->strings.min;
    uint32_t roomy = sweep->roomy_end > min ? sweep->roomy_end - min : 0;
    size_t end = trie->nodes[block.first + block.count].first_id;
    for (size_t i = trie->nodes[block.first].first_id; i < end; i++) {
        ld_term state = sweep->block[places[i].node];
        uint32_t length = places[i].length;
        uint32_t allowed =
            length - min < roomy ? state != LD_TERM_EMPTY : fits(sweep, state, length, ids[i]);
        tokens[ids[i] / 32] |= allowed << ids[i] % 32;
    }
}

/* Takes nodes that follow the level's last stretch, and keeps those from the first that is alive
 * to the last. */
static void keep_living(struct sweep *sweep, struct mark level, struct stretch nodes) {
    const ld_term *states = sweep->states.items;
    while (nodes.count > 0 && states[nodes.offset + nodes.count - 1] == LD_TERM_EMPTY) {
        nodes.count--;
    }
    if (nodes.count == 0) {
        return;
    }
    while (states[nodes.offset] == LD_TERM_EMPTY) {
        nodes = (struct stretch){nodes.first + 1, nodes.count - 1, nodes.offset + 1};
    }
    if (sweep->stretches.count > level.stretches) {
        struct stretch *last = &sweep->stretches.items[sweep->stretches.count - 1];
        uint32_t distance = nodes.first - last->first;
        if (distance == nodes.offset - last->offset && distance < last->count + SHORTEST_GAP) {
            last->count = distance + nodes.count;
            return;
        }
    }
    ld_meter_allocated(sweep->pool->meter, LD_ARRAY_PUSH(&sweep->stretches, nodes));
}

static void step_children(struct sweep *sweep, struct stretch nodes, struct mark next) {
    struct ld_pool *pool = sweep->pool;
    const struct ld_trie *trie = &sweep->index->text;
    uint32_t first = trie->nodes[nodes.first].first_child;
    uint32_t count = trie->nodes[nodes.first + nodes.count].first_child - first;
    if (count == 0 || !ld_meter_work(pool->meter, 1 + count / 16) ||
        !ld_meter_allocated(pool->meter, LD_ARRAY_RESERVE(&sweep->states, count))) {
        return;
    }
    uint32_t offset = (uint32_t)sweep->states.count;
    sweep->states.count += count;
    const uint8_t *low_bytes = sweep->index->parents + first;
    const uint8_t *bytes = trie->bytes + first;
    ld_term *states = sweep->states.items + offset;
    for (size_t i = 0; i < count; i++) {
        states[i] = ld_term_step_byte(pool, sweep->block[low_bytes[i]], bytes[i]);
    }
    for (uint32_t i = 0; i < count; i += SHORTEST_GAP) {
        uint32_t some = count - i < SHORTEST_GAP ? count - i : SHORTEST_GAP;
        keep_living(sweep, next, (struct stretch){first + i, some, offset + i});
    }
}

/* Sweeps the nodes above the mark and all below them, and pops them. It recurses once for each
 * byte of a token. */
static void sweep_level(struct sweep *sweep, struct mark level) {
    struct mark next = {sweep->stretches.count, sweep->states.count};
    for (size_t i = level.stretches; i < next.stretches && ld_meter_ok(sweep->pool->meter); i++) {
        for (struct stretch rest = sweep->stretches.items[i]; rest.count > 0;) {
            struct stretch nodes = {rest.first, rest.count < BLOCK ? rest.count : BLOCK,
                                    rest.offset};
            rest =
                (struct stretch){rest.first + BLOCK, rest.count - nodes.count, rest.offset + BLOCK};
            load_block(sweep, nodes);
            (sweep->verdicts == NULL ? add_tokens : add_tokens_that_fit)(sweep, nodes);
            step_children(sweep, nodes, next);
            if (sweep->states.count - next.states > MOST_WAITING ||
                (rest.count == 0 && i + 1 == next.stretches)) {
                sweep_level(sweep, next);
            }
        }
    }
    sweep->stretches.count = level.stretches;
    sweep->states.count = level.states;
}

bool ld_strings_take(struct ld_pool *pool, struct ld_bounded_term strings, struct ld_bytes piece) {
    ld_term state = ld_meter_work(pool->meter, 1 + piece.size / 8) ? strings.term : LD_TERM_EMPTY;
    for (size_t i = 0; i < piece.size && state != LD_TERM_EMPTY; i++) {
        state = ld_term_step_byte(pool, state, piece.data[i]);
    }
    return state != LD_TERM_EMPTY &&
           ((strings.min == 0 && strings.max == LD_UNBOUNDED) ||
            ld_bounds_allow(pool, strings, state, (uint32_t)ld_utf8_length(piece)));
}

bool ld_sweep(struct ld_pool *pool, struct ld_bounded_term strings, const struct ld_index *index,
              uint32_t *tokens) {
    struct sweep sweep = {pool, strings, index, .tokens = tokens};
    if (strings.min > 0 || strings.max != LD_UNBOUNDED) {
        sweep.verdicts = calloc(VERDICTS, sizeof *sweep.verdicts);
        ld_meter_allocated(pool->meter, sweep.verdicts != NULL);
        uint64_t farthest =
            strings.max == LD_UNBOUNDED ? 0 : ld_node_of(pool, strings.term)->farthest;
        sweep.roomy_end =
            (uint32_t)ld_lesser(strings.max - ld_lesser(farthest, strings.max), UINT8_MAX);
    }
    struct stretch root = {LD_TRIE_ROOT, .count = 1};
    if (ld_meter_allocated(pool->meter, LD_ARRAY_PUSH(&sweep.states, strings.term) &&
                                            LD_ARRAY_PUSH(&sweep.stretches, root))) {
        sweep_level(&sweep, (struct mark){0});
    }
    free(sweep.stretches.items);
    free(sweep.states.items);
    free(sweep.verdicts);
    return sweep.bounds_refused;
}
