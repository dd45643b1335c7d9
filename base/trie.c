/* Builds the trie as a radix sort would run, breadth first: a node is a range of spellings with a
 * common prefix, and sorting it by the next byte splits it into its children. */
#include "base/trie.h"

#include "base/array.h"
#include "base/bitset.h"

enum {
    ENDED = 0, /* the rank of a spelling with no next byte; a byte's rank is one more than it */
    RANK_COUNT = 257,
    LONGEST_INSERTION_SORT = 24,
};

struct range {
    uint32_t start;
    uint32_t end;
};

typedef LD_ARRAY(struct range) level;

struct construction {
    struct ld_spelling *spellings;
    struct ld_spelling *spare;
    LD_ARRAY(struct ld_trie_node) nodes;
    LD_ARRAY(uint8_t) bytes; /* runs ahead of `nodes`, by those that wait in a level */
    LD_ARRAY(uint32_t) ids;
    level current;
    level next;
    uint32_t depth;
};

static uint32_t rank(const struct ld_spelling *spelling, uint32_t depth) {
    return spelling->size == depth ? ENDED : spelling->data[depth] + 1U;
}

static void insertion_sort(struct ld_spelling *items, uint32_t count, uint32_t depth) {
    for (uint32_t i = 1; i < count; i++) {
        struct ld_spelling item = items[i];
        uint32_t place = i;
        for (; place > 0 && rank(&items[place - 1], depth) > rank(&item, depth); place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

static void counting_sort(struct ld_spelling *items, uint32_t count, uint32_t depth,
                          struct ld_spelling *spare) {
    uint32_t starts[RANK_COUNT + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        starts[rank(&items[i], depth) + 1]++;
    }
    for (uint32_t i = 1; i < RANK_COUNT; i++) {
        starts[i] += starts[i - 1];
    }
    for (uint32_t i = 0; i < count; i++) {
        spare[starts[rank(&items[i], depth)]++] = items[i];
    }
    memcpy(items, spare, count * sizeof *items);
}

static bool open_node(struct construction *work) {
    struct ld_trie_node node = {(uint32_t)work->bytes.count, (uint32_t)work->ids.count};
    return LD_ARRAY_PUSH(&work->nodes, node);
}

static bool split(struct construction *work, struct range range) {
    struct ld_spelling *items = work->spellings;
    uint32_t count = range.end - range.start;
    if (count > LONGEST_INSERTION_SORT) {
        counting_sort(items + range.start, count, work->depth, work->spare);
    } else if (count > 1) {
        insertion_sort(items + range.start, count, work->depth);
    }
    uint32_t previous = ENDED;
    for (uint32_t i = range.start; i < range.end; i++) {
        uint32_t next = rank(&items[i], work->depth);
        if (next == ENDED) {
            work->ids.items[work->ids.count++] = items[i].id;
        } else if (next == previous) {
            work->next.items[work->next.count - 1].end++;
        } else if (!LD_ARRAY_PUSH(&work->bytes, (uint8_t)(next - 1)) ||
                   !LD_ARRAY_PUSH(&work->next, (struct range){i, i + 1})) {
            return false;
        }
        previous = next;
    }
    return true;
}

static bool add_levels(struct construction *work, struct ld_meter *meter) {
    for (; work->current.count > 0; work->depth++) {
        for (size_t i = 0; i < work->current.count; i++) {
            struct range range = work->current.items[i];
            if (!ld_meter_work(meter, range.end - range.start) ||
                !ld_meter_allocated(meter, open_node(work) && split(work, range))) {
                return false;
            }
        }
        level finished = work->current;
        work->current = work->next;
        work->next = finished;
        work->next.count = 0;
    }
    return ld_meter_allocated(meter, open_node(work));
}

bool ld_trie_build(struct ld_trie *trie, struct ld_spelling *spellings, size_t count,
                   struct ld_meter *meter) {
    struct construction work = {
        .spellings = spellings,
        .spare = reallocarray(NULL, count + 1, sizeof *spellings),
    };
    bool ready = work.spare != NULL && LD_ARRAY_RESERVE(&work.ids, count + 1) &&
                 LD_ARRAY_PUSH(&work.bytes, 0) &&
                 LD_ARRAY_PUSH(&work.current, (struct range){0, (uint32_t)count});
    bool built = ld_meter_allocated(meter, ready) && ready && add_levels(&work, meter);
    if (built) {
        work.ids.items[count] = 0;
    }
    free(work.spare);
    free(work.current.items);
    free(work.next.items);
    *trie = (struct ld_trie){
        .nodes = work.nodes.items,
        .bytes = work.bytes.items,
        .ids = work.ids.items,
        .node_count = (uint32_t)work.bytes.count,
        .memory = work.nodes.capacity * sizeof *trie->nodes + work.bytes.capacity +
                  work.ids.capacity * sizeof *trie->ids,
    };
    if (!built) {
        ld_trie_free(trie);
    }
    return built;
}

void ld_trie_free(struct ld_trie *trie) {
    free(trie->nodes);
    free(trie->bytes);
    free(trie->ids);
    *trie = (struct ld_trie){0};
}

void ld_trie_next_bytes(const struct ld_trie *trie, uint32_t node, uint32_t *bytes) {
    uint32_t end = trie->nodes[node + 1].first_child;
    for (uint32_t child = trie->nodes[node].first_child; child < end; child++) {
        ld_bitset_add(bytes, trie->bytes[child]);
    }
}
