/* Walks the tokens from the state and from its plain twin, which compares nothing, for as long as
 * the two could come to differ: while the item is so far equal to an earlier one, or the twin has a
 * thread that the state has lost. The walk recurses once for each byte of a token. */
#include "mask/arguments/repeats.h"

#include "mask/json/unique/states.h"

struct twin_walk {
    struct ld_arguments_machine *machine;
    struct ld_mask_builder *builder;
    const struct ld_trie *trie;
    ld_ids refused;
};

static bool is_tied(const struct ld_arguments_machine *machine, ld_state state) {
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    for (uint32_t i = 0; i < set->count; i++) {
        if (ld_unique_at(machine->transducer.json, set->threads[i].unique)->prospect !=
            LD_PROSPECT_UNTIED) {
            return true;
        }
    }
    return false;
}

static ld_state twin_of(struct ld_arguments_machine *machine, ld_state state) {
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    for (uint32_t i = 0; i < set->count; i++) {
        struct ld_translation reading = {.thread = set->threads[i]};
        reading.thread.unique = LD_DEAD;
        ld_transducer_keep(&machine->transducer, reading);
    }
    return ld_arguments_gather(machine);
}

static void walk_below(struct twin_walk *walk, uint32_t node, ld_state state, ld_state twin) {
    struct ld_recogniser *recogniser = &walk->machine->recogniser;
    const struct ld_trie *trie = walk->trie;
    for (uint32_t child = trie->nodes[node].first_child;
         child < trie->nodes[node + 1].first_child && ld_meter_work(recogniser->meter, 1);
         child++) {
        ld_state next_twin = recogniser->type->step(recogniser, twin, trie->bytes[child]);
        if (next_twin == LD_DEAD) {
            continue;
        }
        ld_state next = recogniser->type->step(recogniser, state, trie->bytes[child]);
        if (next == LD_DEAD) {
            ld_mask_list_subtree(walk->builder, trie, child, &walk->refused);
        } else if (is_tied(walk->machine, next) || twin_of(walk->machine, next) != next_twin) {
            walk_below(walk, child, next, next_twin);
        }
    }
}

void ld_arguments_take_back_repeats(struct ld_arguments_machine *machine, ld_state state,
                                    struct ld_mask_mark mark, struct ld_mask_builder *builder) {
    ld_state twin = is_tied(machine, state) ? twin_of(machine, state) : LD_DEAD;
    if (twin != LD_DEAD) {
        struct twin_walk walk = {machine, builder, .trie = ld_mask_all(builder)};
        walk_below(&walk, LD_TRIE_ROOT, state, twin);
        ld_mask_take_back(builder, mark, &walk.refused);
        free(walk.refused.items);
    }
}
