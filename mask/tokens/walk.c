/* The nodes to visit wait on a stack, and come off it in batches. The visits of a batch do not
 * depend on each other, so their loads overlap. Nor does a visit branch on the trie's shape, which
 * no processor can predict: it writes a token and a few children, and then keeps those that exist.
 */
#include "mask/tokens/walk.h"

#include "base/bitset.h"

enum {
    BATCH = 64,
    FEW_CHILDREN = 4, /* with more, asking which bytes may come is quicker than trying each */
    MOST_CHILDREN = 256,
    BATCH_ROOM = BATCH * FEW_CHILDREN,
    LOCAL_STACK = 1024,
};

struct visit {
    ld_state state; /* on the stack, that of the parent */
    uint32_t node;
};

struct trie_walker {
    const struct ld_walk *walk;
    struct visit *stack; /* `local`, until that is too small */
    size_t capacity;
    ld_state asked; /* the last state whose next bytes were asked for, and those */
    struct ld_byte_set next_bytes;
    struct visit local[LOCAL_STACK];
};

/* Makes room above `top` for one wide node and a batch of others. Returns the new top, or NULL. */
static struct visit *make_room(struct trie_walker *walker, struct visit *top) {
    size_t count = (size_t)(top - walker->stack);
    if (walker->capacity - count >= MOST_CHILDREN + BATCH_ROOM) {
        return top;
    }
    struct visit *larger = reallocarray(NULL, walker->capacity * 2, sizeof *larger);
    if (larger == NULL) {
        ld_meter_allocated(walker->walk->meter, false);
        return NULL;
    }
    memcpy(larger, walker->stack, count * sizeof *larger);
    if (walker->stack != walker->local) {
        free(walker->stack);
    }
    walker->stack = larger;
    walker->capacity *= 2;
    return larger + count;
}

/* Pushes the siblings from `child` up to `end` that are among `bytes`. It leaps over the others, so
 * a narrow state costs little at a wide node. */
static struct visit *push_among(struct visit *top, const struct ld_trie *trie, struct visit child,
                                uint32_t end, const struct ld_byte_set *bytes) {
    while (child.node < end) {
        if (ld_bitset_has(bytes->bits, trie->bytes[child.node])) {
            *top++ = child;
            child.node++;
        } else {
            uint32_t wanted = ld_byte_set_next(bytes, trie->bytes[child.node]);
            child.node =
                wanted > UINT8_MAX ? end : ld_trie_seek(trie, child.node + 1, end, (uint8_t)wanted);
        }
    }
    return top;
}

static struct visit *push_many(struct trie_walker *walker, struct visit *top, struct visit child,
                               uint32_t end) {
    if (walker->asked != child.state) {
        walker->asked = child.state;
        walker->next_bytes = ld_recogniser_next_bytes(walker->walk->recogniser, child.state);
    }
    top = make_room(walker, top);
    return top == NULL ? NULL
                       : push_among(top, walker->walk->trie, child, end, &walker->next_bytes);
}

/* Steps into each node, and keeps those that the recogniser accepts, with their own states. */
static size_t step_batch(const struct ld_walk *walk, const struct visit *visits, size_t count,
                         struct visit *reached) {
    struct ld_recogniser *recogniser = walk->recogniser;
    ld_state (*step)(struct ld_recogniser *, ld_state, uint8_t) = recogniser->type->step;
    const uint8_t *bytes = walk->trie->bytes;
    const struct ld_trie_node *nodes = walk->trie->nodes;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct visit visit = visits[i];
        __builtin_prefetch(&nodes[visit.node]);
        visit.state = step(recogniser, visit.state, bytes[visit.node]);
        reached[kept] = visit;
        kept += visit.state != LD_DEAD;
    }
    return kept;
}

static void add_tokens(const struct ld_walk *walk, const struct visit *reached, size_t count) {
    const struct ld_trie *trie = walk->trie;
    if (!ld_meter_allocated(walk->meter, LD_ARRAY_RESERVE(walk->reached, count))) {
        return;
    }
    uint32_t *next = walk->reached->items + walk->reached->count;
    bool has_twins = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t id_count = ld_trie_id_count(trie, reached[i].node);
        *next = ld_trie_ids(trie, reached[i].node)[0];
        next += id_count == 1;
        has_twins |= id_count > 1;
    }
    walk->reached->count = (size_t)(next - walk->reached->items);
    for (size_t i = 0; has_twins && i < count; i++) {
        uint32_t id_count = ld_trie_id_count(trie, reached[i].node);
        if (id_count > 1 && ld_meter_work(walk->meter, id_count / 8)) {
            ld_meter_allocated(
                walk->meter,
                LD_ARRAY_APPEND(walk->reached, ld_trie_ids(trie, reached[i].node), id_count));
        }
    }
}

static void report_matches(const struct ld_walk *walk, const struct visit *reached, size_t count) {
    for (size_t i = 0; i < count && ld_meter_ok(walk->meter); i++) {
        if (walk->recogniser->type->is_match(walk->recogniser, reached[i].state)) {
            walk->on_match(walk, reached[i].node);
        }
    }
}

static struct visit *push_children(struct trie_walker *walker, struct visit *top,
                                   const struct visit *reached, size_t count) {
    const struct ld_trie_node *nodes = walker->walk->trie->nodes;
    top = make_room(walker, top);
    for (size_t i = 0; i < count && top != NULL; i++) {
        struct visit visit = reached[i];
        struct visit child = {visit.state, nodes[visit.node].first_child};
        uint32_t end = nodes[visit.node + 1].first_child;
        if (end - child.node > FEW_CHILDREN) {
            top = push_many(walker, top, child, end);
            continue;
        }
        for (uint32_t k = 0; k < FEW_CHILDREN; k++) {
            top[k] = (struct visit){child.state, child.node + k};
        }
        top += end - child.node;
    }
    return top;
}

static void start(struct trie_walker *walker, const struct ld_walk *walk) {
    walker->walk = walk;
    walker->stack = walker->local;
    walker->capacity = LOCAL_STACK;
    walker->asked = LD_DEAD;
}

static void finish(struct trie_walker *walker, struct visit *top) {
    const struct ld_walk *walk = walker->walk;
    while (top != NULL && top > walker->stack) {
        size_t count = top - walker->stack < BATCH ? (size_t)(top - walker->stack) : BATCH;
        struct visit reached[BATCH];
        top -= count;
        size_t kept = step_batch(walk, top, count, reached);
        if (!ld_meter_work(walk->meter, count)) {
            break;
        }
        if (walk->reached != NULL) {
            add_tokens(walk, reached, kept);
        } else {
            report_matches(walk, reached, kept);
        }
        top = push_children(walker, top, reached, kept);
    }
    if (walker->stack != walker->local) {
        free(walker->stack);
    }
}

void ld_walk_below(const struct ld_walk *walk, uint32_t node, ld_state state) {
    if (state != LD_DEAD && ld_meter_ok(walk->meter)) {
        struct trie_walker walker;
        start(&walker, walk);
        finish(&walker, push_children(&walker, walker.stack, &(struct visit){state, node}, 1));
    }
}

void ld_walk_starting_with(const struct ld_walk *walk, struct ld_byte_set first, ld_state state) {
    if (!ld_meter_ok(walk->meter)) {
        return;
    }
    struct ld_byte_set next = ld_recogniser_next_bytes(walk->recogniser, state);
    for (size_t i = 0; i < LD_COUNT_OF(first.bits); i++) {
        first.bits[i] &= next.bits[i];
    }
    const struct ld_trie_node *root = &walk->trie->nodes[LD_TRIE_ROOT];
    struct visit child = {state, root[0].first_child};
    struct trie_walker walker;
    start(&walker, walk);
    finish(&walker, push_among(walker.stack, walk->trie, child, root[1].first_child, &first));
}

/* It recurses once for each byte of a token. */
void ld_walk_rejected(const struct ld_walk *walk, uint32_t node, ld_state state) {
    const struct ld_trie *trie = walk->trie;
    for (uint32_t child = trie->nodes[node].first_child;
         child < trie->nodes[node + 1].first_child && ld_meter_work(walk->meter, 1); child++) {
        ld_state next = walk->recogniser->type->step(walk->recogniser, state, trie->bytes[child]);
        if (next == LD_DEAD) {
            ld_walk_subtree(walk, child, walk->reached);
        } else {
            ld_walk_rejected(walk, child, next);
        }
    }
}

/* On each level, the nodes below one node are neighbours, and so are their tokens. */
void ld_walk_subtree(const struct ld_walk *walk, uint32_t node, ld_ids *tokens) {
    const struct ld_trie_node *nodes = walk->trie->nodes;
    for (uint32_t end = node + 1; node < end && ld_meter_ok(walk->meter);) {
        uint32_t count = nodes[end].first_id - nodes[node].first_id;
        ld_meter_work(walk->meter, 1 + count / 8);
        ld_meter_allocated(walk->meter,
                           LD_ARRAY_APPEND(tokens, ld_trie_ids(walk->trie, node), count));
        node = nodes[node].first_child;
        end = nodes[end].first_child;
    }
}
