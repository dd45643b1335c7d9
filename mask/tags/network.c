/* The subset construction, done lazily: a state is a numbered set of branches.
 *
 * A mask is the union of its branches' masks. Each part adds the tokens that stay inside it in its
 * own fast way, and only the few that can cross into the next part are walked through the network.
 */
#include "mask/tags/network.h"

#include "mask/strings/choice.h"
#include "mask/tags/marker.h"
#include "mask/tags/until.h"

/* With its share of the table, and with the slack of growing arrays. */
enum {
    MEMORY_PER_STATE = 96,
    MEMORY_PER_BRANCH = 2 * sizeof(struct ld_branch)
};

static struct ld_tag_network *network_of(struct ld_recogniser *recogniser) {
    return (struct ld_tag_network *)recogniser;
}

static uint32_t branch_count(const struct ld_tag_network *network, ld_state state) {
    return network->states.items[state - 1].branch_count;
}

static const struct ld_branch *branches_of(const struct ld_tag_network *network, ld_state state) {
    return network->branches.items + network->states.items[state - 1].first_branch;
}

static bool is_complete(struct ld_branch branch) {
    return branch.part->recogniser->type->is_match(branch.part->recogniser, branch.state);
}

static bool may_end(struct ld_branch branch) {
    return branch.part->is_optional || (branch.part->exits == NULL && is_complete(branch));
}

static bool can_go_on(struct ld_branch branch) {
    static const struct ld_byte_set none;
    struct ld_byte_set next = ld_recogniser_next_bytes(branch.part->recogniser, branch.state);
    return memcmp(&next, &none, sizeof next) != 0;
}

static void add_pending(struct ld_tag_network *network, struct ld_branch branch) {
    ld_meter_allocated(network->recogniser.meter, LD_ARRAY_PUSH(&network->pending, branch));
}

/* Adds the branch, and those that its exits lead to without more text. */
static void reach(struct ld_tag_network *network, struct ld_branch branch) {
    if (branch.state == LD_DEAD || !ld_meter_work(network->recogniser.meter, 1)) {
        return;
    }
    const struct ld_part *part = branch.part;
    bool leaves = part->exits != NULL && is_complete(branch);
    if (!leaves || can_go_on(branch)) {
        add_pending(network, branch);
    }
    if (leaves && part->kind == LD_PART_MARKERS) {
        struct ld_token_list matched = ld_choice_matched(part->recogniser, branch.state);
        for (size_t i = 0; i < matched.count; i++) {
            reach(network, part->exits[matched.ids[i]]);
        }
    } else if (leaves && part->kind == LD_PART_FREE) {
        reach(network, part->exits[ld_until_found(part->recogniser, branch.state).index]);
    } else if (leaves) {
        reach(network, part->exits[0]);
    }
}

static int compare_branches(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct ld_branch));
}

static void sort_uniquely(ld_branch_array *branches) {
    qsort(branches->items, branches->count, sizeof *branches->items, compare_branches);
    size_t kept = 1;
    for (size_t i = 1; i < branches->count; i++) {
        if (compare_branches(&branches->items[i], &branches->items[kept - 1]) != 0) {
            branches->items[kept++] = branches->items[i];
        }
    }
    branches->count = kept;
}

static ld_state add_state(struct ld_tag_network *network, const struct ld_branch *branches,
                          uint32_t count, uint64_t hash) {
    struct ld_meter *meter = network->recogniser.meter;
    struct ld_tag_network_state added = {(uint32_t)network->branches.count, count,
                                         .is_match = false};
    for (uint32_t i = 0; i < count && !added.is_match; i++) {
        added.is_match = may_end(branches[i]);
    }
    ld_state state = network->states.count + 1;
    if (!ld_meter_memory(meter, MEMORY_PER_STATE + (size_t)count * MEMORY_PER_BRANCH) ||
        !ld_meter_allocated(meter, LD_ARRAY_RESERVE(&network->states, 1) &&
                                       LD_ARRAY_APPEND(&network->branches, branches, count) &&
                                       ld_table_insert(&network->numbers, hash, state))) {
        return LD_DEAD;
    }
    network->states.items[network->states.count++] = added;
    return state;
}

static ld_state number(struct ld_tag_network *network, const struct ld_branch *branches,
                       uint32_t count) {
    uint64_t hash = ld_hash(branches, count * sizeof *branches);
    struct ld_probe probe = ld_table_probe(&network->numbers, hash);
    while (ld_table_next(&network->numbers, &probe)) {
        if (branch_count(network, probe.value) == count &&
            memcmp(branches_of(network, probe.value), branches, count * sizeof *branches) == 0) {
            return probe.value;
        }
    }
    return add_state(network, branches, count, hash);
}

/* The state of the pending branches, which it clears. */
static ld_state settle(struct ld_tag_network *network) {
    ld_branch_array *pending = &network->pending;
    if (pending->count > 1) {
        sort_uniquely(pending);
    }
    bool alive = pending->count > 0 && ld_meter_work(network->recogniser.meter, pending->count);
    ld_state state = alive ? number(network, pending->items, (uint32_t)pending->count) : LD_DEAD;
    pending->count = 0;
    return state;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    struct ld_tag_network *network = network_of(recogniser);
    uint32_t count = branch_count(network, state);
    for (uint32_t i = 0; i < count && ld_meter_work(recogniser->meter, 1); i++) {
        struct ld_branch branch = branches_of(network, state)[i];
        struct ld_recogniser *inner = branch.part->recogniser;
        if (byte != LD_CODE_LEAD || branch.part->kind != LD_PART_MARKERS) {
            branch.state = inner->type->step(inner, branch.state, byte);
            reach(network, branch);
        }
    }
    return settle(network);
}

static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    struct ld_tag_network *network = network_of(recogniser);
    struct ld_token_code code = ld_token_code(token);
    uint32_t count = branch_count(network, state);
    for (uint32_t i = 0; i < count && ld_meter_work(recogniser->meter, 1); i++) {
        struct ld_branch branch = branches_of(network, state)[i];
        struct ld_recogniser *inner = branch.part->recogniser;
        if (branch.part->kind == LD_PART_MARKERS) {
            branch.state = ld_recogniser_read(inner, branch.state,
                                              (struct ld_bytes){code.bytes, LD_CODE_SIZE});
            reach(network, branch);
        } else if (inner->type->step_special != NULL) {
            branch.state = inner->type->step_special(inner, branch.state, token);
            reach(network, branch);
        }
    }
    return settle(network);
}

static ld_state end_reasoning(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_tag_network *network = network_of(recogniser);
    for (uint32_t i = 0; i < branch_count(network, state); i++) {
        struct ld_branch branch = branches_of(network, state)[i];
        const struct ld_part *part = branch.part;
        if (part->hurried != NULL && part->kind == LD_PART_FREE) {
            struct ld_recogniser *end = part->hurried->recogniser;
            struct ld_bytes spelt = {part->end.data,
                                     ld_until_progress(part->recogniser, branch.state)};
            branch.state = ld_recogniser_read(end, end->start, spelt);
        }
        branch.part = part->hurried != NULL ? part->hurried : part;
        add_pending(network, branch);
    }
    return settle(network);
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return network_of(recogniser)->states.items[state - 1].is_match;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    const struct ld_tag_network *network = network_of(recogniser);
    uint32_t count = branch_count(network, state);
    for (uint32_t i = 0; i < count && ld_meter_work(recogniser->meter, 1); i++) {
        struct ld_branch branch = branches_of(network, state)[i];
        struct ld_byte_set more = ld_recogniser_next_bytes(branch.part->recogniser, branch.state);
        for (size_t word = 0; word < LD_COUNT_OF(more.bits); word++) {
            bytes->bits[word] |= more.bits[word];
        }
    }
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    const struct ld_tag_network *network = network_of(recogniser);
    struct ld_token_list tokens = {0};
    for (uint32_t i = 0; i < branch_count(network, state); i++) {
        const struct ld_part *part = branches_of(network, state)[i].part;
        if (part->kind != LD_PART_CONTENT) {
            tokens = (struct ld_token_list){network->named.items, network->named.count};
        } else if (part->recogniser->type->step_special != NULL) {
            return all;
        }
    }
    return tokens;
}

/* The tokens to walk through the network from the branch, or NULL for none. Markers allow few, and
 * must not be handed every byte, so theirs are all walked. */
static const struct ld_trie *tokens_to_walk(struct ld_branch branch,
                                            struct ld_mask_builder *builder) {
    const struct ld_part *part = branch.part;
    if (part->kind == LD_PART_MARKERS) {
        return ld_mask_all(builder);
    }
    if (part->exits == NULL) {
        return NULL;
    }
    return part->kind == LD_PART_FREE ? ld_until_leavers(part->recogniser, branch.state, builder)
                                      : ld_mask_junctions(builder, &part->last_bytes, part->end);
}

static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    struct ld_tag_network *network = network_of(recogniser);
    for (uint32_t i = 0; i < branch_count(network, state) && ld_meter_ok(recogniser->meter); i++) {
        struct ld_branch branch = branches_of(network, state)[i];
        if (branch.part->kind != LD_PART_MARKERS) {
            ld_mask_add_state(branch.part->recogniser, branch.state, builder);
        }
        const struct ld_trie *tokens = tokens_to_walk(branch, builder);
        if (tokens != NULL) {
            ld_mask_walk(builder, tokens, recogniser, number(network, &branch, 1));
        }
    }
}

static void destroy(struct ld_recogniser *recogniser) {
    struct ld_tag_network *network = network_of(recogniser);
    for (size_t i = 0; i < network->parts.count; i++) {
        ld_recogniser_free(network->parts.items[i]->recogniser);
    }
    free(network->parts.items);
    free(network->named.items);
    free(network->states.items);
    free(network->branches.items);
    free(network->pending.items);
    ld_table_free(&network->numbers);
    ld_arena_free(&network->arena);
    free(network);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .step_special = step_special,
    .next_specials = next_specials,
    .add_tokens = add_tokens,
    .end_reasoning = end_reasoning,
    .free = destroy,
};

struct ld_tag_network *ld_tag_network_new(struct ld_meter *meter) {
    struct ld_tag_network *network = malloc(sizeof *network);
    if (network == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    *network = (struct ld_tag_network){.recogniser = {&type, meter, LD_DEAD}};
    return network;
}

struct ld_part *ld_tag_network_add(struct ld_tag_network *network, enum ld_part_kind kind,
                                   struct ld_recogniser *recogniser) {
    struct ld_meter *meter = network->recogniser.meter;
    bool affordable = recogniser != NULL && ld_meter_memory(meter, 2 * sizeof(struct ld_part));
    struct ld_part *part = affordable ? LD_ARENA_NEW(&network->arena, struct ld_part, 1) : NULL;
    if (part == NULL || !LD_ARRAY_PUSH(&network->parts, part)) {
        ld_meter_allocated(meter, false);
        ld_recogniser_free(recogniser);
        return NULL;
    }
    *part = (struct ld_part){.kind = kind, .recogniser = recogniser};
    return part;
}

void ld_tag_network_start(struct ld_tag_network *network, const struct ld_part *first) {
    reach(network, (struct ld_branch){first, first->recogniser->start});
    network->recogniser.start = settle(network);
}
