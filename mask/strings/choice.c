/* A state is a node of the strings' trie, plus one. */
#include "mask/strings/choice.h"

#include <stdlib.h>

#include "base/trie.h"
#include "mask/guide.h"

struct choice_recogniser {
    struct ld_recogniser recogniser;
    struct ld_trie trie;
};

static const struct ld_trie *trie_of(const struct ld_recogniser *recogniser) {
    return &((const struct choice_recogniser *)recogniser)->trie;
}

static uint32_t node_of(ld_state state) {
    return (uint32_t)(state - 1);
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    uint32_t child = ld_trie_child(trie_of(recogniser), node_of(state), byte);
    return child == LD_TRIE_ROOT ? LD_DEAD : child + 1;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return ld_choice_matched(recogniser, state).count > 0;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    ld_trie_next_bytes(trie_of(recogniser), node_of(state), bytes->bits);
}

/* The nodes of each level below a node are neighbours, and so are their strings. */
static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    (void)memo;
    const struct ld_trie_node *nodes = trie_of(recogniser)->nodes;
    struct ld_estimate estimate = {0};
    for (uint32_t first = node_of(state), end = first + 1;
         nodes[first].first_id == nodes[end].first_id; estimate.distance++) {
        first = nodes[first].first_child;
        end = nodes[end].first_child;
    }
    ld_meter_work(recogniser->meter, estimate.distance / 8);
    return estimate;
}

static uint32_t farthest(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo) {
    (void)state;
    (void)reach;
    (void)memo;
    const struct ld_trie *trie = trie_of(recogniser);
    uint32_t levels = 0;
    for (uint32_t first = LD_TRIE_ROOT; first < trie->node_count; levels++) {
        first = trie->nodes[first].first_child;
    }
    return levels;
}

static const struct ld_guide guide = {estimate, .farthest = farthest};

static void destroy(struct ld_recogniser *recogniser) {
    ld_trie_free(&((struct choice_recogniser *)recogniser)->trie);
    free(recogniser);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .guide = &guide,
    .free = destroy,
};

static bool build_trie(struct ld_trie *trie, const struct ld_bytes *strings, size_t count,
                       struct ld_meter *meter) {
    struct ld_spelling *spellings = reallocarray(NULL, count, sizeof *spellings);
    if (spellings == NULL) {
        return ld_meter_allocated(meter, false);
    }
    for (uint32_t i = 0; i < count; i++) {
        spellings[i] = (struct ld_spelling){strings[i].data, (uint32_t)strings[i].size, i};
    }
    bool built = ld_trie_build(trie, spellings, count, meter);
    free(spellings);
    return built && ld_meter_memory(meter, trie->memory);
}

struct ld_recogniser *ld_choice_new(const struct ld_bytes *strings, size_t count,
                                    struct ld_meter *meter) {
    struct choice_recogniser *choice = malloc(sizeof *choice);
    if (choice == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    *choice = (struct choice_recogniser){.recogniser = {&type, meter, .start = LD_TRIE_ROOT + 1}};
    if (!build_trie(&choice->trie, strings, count, meter)) {
        destroy(&choice->recogniser);
        return NULL;
    }
    return &choice->recogniser;
}

struct ld_token_list ld_choice_matched(const struct ld_recogniser *choice, ld_state state) {
    const struct ld_trie *trie = trie_of(choice);
    return (struct ld_token_list){ld_trie_ids(trie, node_of(state)),
                                  ld_trie_id_count(trie, node_of(state))};
}
