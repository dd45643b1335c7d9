#include "mask/first_space.h"

#include "base/bitset.h"
#include "mask/compose/compose.h"
#include "mask/tokens/assembly.h"
#include "mask/tokens/nodes.h"

bool ld_first_space_is_dropped(struct ld_machine *machine, enum ld_language_kind kind) {
    if (!machine->index->drops_first_space || kind == LD_LANGUAGE_WITHOUT) {
        return false;
    }
    uint8_t first = 0;
    return ld_recogniser_forced_text(machine->recogniser, machine->start.state,
                                     ld_index_specials(machine->index), &first, 1) == 0 ||
           first != ' ';
}

struct ld_history_entry ld_first_space_step(struct ld_machine *machine, uint32_t token) {
    struct ld_bytes piece = ld_index_piece(machine->index, token);
    if (machine->index->roles[token] != LD_ROLE_TEXT || piece.data[0] != ' ') {
        return (struct ld_history_entry){.state = LD_DEAD};
    }
    struct ld_bytes rest = {piece.data + 1, piece.size - 1};
    struct ld_state_history start;
    ld_state_history_start(&start, machine->start);
    struct ld_history_entry next =
        rest.size == 0 ? machine->start : ld_machine_read(machine, &start, token, rest);
    next.token = token;
    next.dropped_space = true;
    return next;
}

/* Where most tokens are allowed already, it is quicker to try the others than to walk them all. */
static void add_missing(struct ld_machine *machine, const struct ld_token_set *allowed,
                        uint32_t space, struct ld_mask_builder *builder) {
    ld_ids spaced = {0};
    ld_mask_list_subtree(builder, ld_mask_all(builder), space, &spaced);
    for (size_t i = 0; i < spaced.count && ld_meter_ok(&machine->meter); i++) {
        uint32_t token = spaced.items[i];
        if (!ld_bitset_has(allowed->words, token) &&
            ld_first_space_step(machine, token).state != LD_DEAD) {
            ld_meter_allocated(&machine->meter, LD_ARRAY_PUSH(&builder->recipe.added, token));
        }
    }
    free(spaced.items);
}

static void fill(void *context, struct ld_mask_builder *builder) {
    struct ld_machine *machine = context;
    const struct ld_trie *all = ld_mask_all(builder);
    uint32_t space = ld_trie_child(all, LD_TRIE_ROOT, ' ');
    struct ld_token_set *allowed = ld_machine_mask(machine, machine->start.state);
    if (allowed == NULL) {
        return;
    }
    if (space != LD_TRIE_ROOT && !allowed->is_list &&
        allowed->count > machine->index->size / 4 * 3) {
        add_missing(machine, allowed, space, builder);
    } else if (space != LD_TRIE_ROOT) {
        ld_mask_walk_from(builder, all, space, machine->recogniser, machine->start.state);
    }
    ld_mask_add_set(builder, allowed);
}

struct ld_token_set *ld_first_space_mask(struct ld_machine *machine) {
    if (machine->first_mask == NULL) {
        machine->first_mask = ld_mask_build_with(machine->index, &machine->meter, fill, machine);
    }
    if (machine->first_mask != NULL) {
        ld_entry_retain(&machine->first_mask->entry);
    }
    return machine->first_mask;
}
