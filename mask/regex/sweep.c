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

enum {
    BLOCK = 256, /* the index keeps only the low bytes of nodes' numbers */
    SHORTEST_GAP = 32,
    VERDICTS = 2048,
};

/* Neighbours on one level, of which the first and the last are alive. */
struct stretch {
    uint32_t first; /* node */
    uint32_t count;
    uint32_t offset; /* of their states */
};

struct level {
    LD_ARRAY(struct stretch) stretches;
    LD_ARRAY(ld_term) states;
};

struct block {
    uint32_t first;
    uint32_t count;
    const ld_term *states;
};

struct sweep {
    struct ld_pool *pool;
    struct ld_bounded_term strings;
    const struct ld_index *index;
    uint32_t *tokens;
    /* Under bounds, recent answers: a state and a length, and in the lowest bit the verdict. */
    uint64_t *verdicts;
};

static ld_term state_at(struct block block, uint8_t low_byte) {
    return block.states[(uint8_t)(low_byte - block.first)];
}

static void add_tokens(const struct sweep *sweep, struct block block) {
    const struct ld_trie *trie = &sweep->index->text;
    const struct ld_token_place *places = sweep->index->places;
    const uint32_t *ids = trie->ids;
    uint32_t *tokens = sweep->tokens;
    size_t end = trie->nodes[block.first + block.count].first_id;
    for (size_t i = trie->nodes[block.first].first_id; i < end; i++) {
        uint32_t allowed = state_at(block, places[i].node) != LD_TERM_EMPTY;
        tokens[ids[i] / 32] |= allowed << ids[i] % 32;
    }
}

static void add_tokens_that_fit(const struct sweep *sweep, struct block block) {
    const struct ld_trie *trie = &sweep->index->text;
    const struct ld_token_place *places = sweep->index->places;
    const uint32_t *ids = trie->ids;
    uint32_t *tokens = sweep->tokens;
    uint64_t *verdicts = sweep->verdicts;
    size_t end = trie->nodes[block.first + block.count].first_id;
    for (size_t i = trie->nodes[block.first].first_id; i < end; i++) {
        ld_term state = state_at(block, places[i].node);
        uint32_t length = places[i].length;
        if (length == UINT8_MAX) {
            length = (uint32_t)ld_utf8_length(ld_index_piece(sweep->index, ids[i]));
        }
        uint64_t question = (uint64_t)state << 32 | length;
        uint64_t *verdict = &verdicts[(state * 33 + length) % VERDICTS];
        if (*verdict >> 1 != question) {
            *verdict = question << 1 | ld_bounds_allow(sweep->pool, sweep->strings, state, length);
        }
        tokens[ids[i] / 32] |= (uint32_t)(*verdict & 1) << ids[i] % 32;
    }
}

/* Takes nodes that follow the level's last stretch, and keeps those from the first that is alive
 * to the last. */
static void keep_living(struct level *level, struct stretch nodes, struct ld_meter *meter) {
    const ld_term *states = level->states.items;
    while (nodes.count > 0 && states[nodes.offset + nodes.count - 1] == LD_TERM_EMPTY) {
        nodes.count--;
    }
    if (nodes.count == 0) {
        return;
    }
    while (states[nodes.offset] == LD_TERM_EMPTY) {
        nodes = (struct stretch){nodes.first + 1, nodes.count - 1, nodes.offset + 1};
    }
    if (level->stretches.count > 0) {
        struct stretch *last = &level->stretches.items[level->stretches.count - 1];
        uint32_t distance = nodes.first - last->first;
        if (distance == nodes.offset - last->offset && distance < last->count + SHORTEST_GAP) {
            last->count = distance + nodes.count;
            return;
        }
    }
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&level->stretches, nodes));
}

static void step_children(const struct sweep *sweep, struct block parents, struct level *next) {
    struct ld_pool *pool = sweep->pool;
    const struct ld_trie *trie = &sweep->index->text;
    uint32_t first = trie->nodes[parents.first].first_child;
    uint32_t count = trie->nodes[parents.first + parents.count].first_child - first;
    if (count == 0 || !ld_meter_work(pool->meter, 1 + count / 16) ||
        !ld_meter_allocated(pool->meter, LD_ARRAY_RESERVE(&next->states, count))) {
        return;
    }
    uint32_t offset = (uint32_t)next->states.count;
    next->states.count += count;
    const uint8_t *low_bytes = sweep->index->parents + first;
    const uint8_t *bytes = trie->bytes + first;
    ld_term *states = next->states.items + offset;
    for (size_t i = 0; i < count; i++) {
        states[i] = ld_term_step_byte(pool, state_at(parents, low_bytes[i]), bytes[i]);
    }
    for (uint32_t i = 0; i < count; i += SHORTEST_GAP) {
        uint32_t some = count - i < SHORTEST_GAP ? count - i : SHORTEST_GAP;
        keep_living(next, (struct stretch){first + i, some, offset + i}, pool->meter);
    }
}

static void sweep_level(const struct sweep *sweep, const struct level *level, struct level *next) {
    next->stretches.count = next->states.count = 0;
    for (size_t i = 0; i < level->stretches.count; i++) {
        struct stretch stretch = level->stretches.items[i];
        for (uint32_t done = 0; done < stretch.count; done += BLOCK) {
            struct block block = {stretch.first + done,
                                  stretch.count - done < BLOCK ? stretch.count - done : BLOCK,
                                  level->states.items + stretch.offset + done};
            (sweep->verdicts == NULL ? add_tokens : add_tokens_that_fit)(sweep, block);
            step_children(sweep, block, next);
        }
    }
}

void ld_sweep(struct ld_pool *pool, struct ld_bounded_term strings, const struct ld_index *index,
              uint32_t *tokens) {
    struct sweep sweep = {pool, strings, index, .tokens = tokens};
    if (strings.min > 0 || strings.max != LD_UNBOUNDED) {
        sweep.verdicts = calloc(VERDICTS, sizeof *sweep.verdicts);
        ld_meter_allocated(pool->meter, sweep.verdicts != NULL);
    }
    struct level levels[2] = {0};
    step_children(&sweep, (struct block){LD_TRIE_ROOT, 1, &strings.term}, &levels[0]);
    for (size_t i = 0; levels[i].stretches.count > 0 && ld_meter_ok(pool->meter); i = 1 - i) {
        sweep_level(&sweep, &levels[i], &levels[1 - i]);
    }
    for (size_t i = 0; i < LD_COUNT_OF(levels); i++) {
        free(levels[i].stretches.items);
        free(levels[i].states.items);
    }
    free(sweep.verdicts);
}
