#include "mask/finish/moves.h"

#include "base/bitset.h"
#include "mask/tokens/assembly.h"

ld_state ld_endings_take(struct ld_endings *endings, ld_state state, uint32_t token) {
    struct ld_machine *machine = endings->machine;
    struct ld_state_history history;
    ld_state_history_start(&history, (struct ld_history_entry){.state = state});
    return ld_machine_read(machine, &history, token, ld_index_piece(machine->index, token)).state;
}

ld_state ld_endings_move(struct ld_endings *endings, ld_state state, uint32_t move) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (state == LD_DEAD || !ld_meter_work(recogniser->meter, 1)) {
        return LD_DEAD;
    }
    return move < LD_TOKEN_MOVE(0)
               ? recogniser->type->step(recogniser, state, (uint8_t)(move - LD_BYTE_MOVE(0)))
               : ld_endings_take(endings, state, move - LD_TOKEN_MOVE(0));
}

struct place {
    struct ld_recogniser *recogniser;
    ld_state state;
};

static void add_whole_tokens(void *context, struct ld_mask_builder *builder) {
    const struct place *place = context;
    place->recogniser->type->add_whole_tokens(place->recogniser, place->state, builder);
}

void ld_endings_list_wholes(struct ld_endings *endings, ld_state state, ld_ids *tokens) {
    struct ld_machine *machine = endings->machine;
    struct ld_recogniser *recogniser = machine->recogniser;
    struct ld_token_list specials =
        ld_recogniser_next_specials(recogniser, state, ld_index_specials(machine->index));
    ld_meter_allocated(&machine->meter, LD_ARRAY_APPEND(tokens, specials.ids, specials.count));
    if (recogniser->type->add_whole_tokens == NULL ||
        !recogniser->type->add_whole_tokens(recogniser, state, NULL)) {
        return;
    }
    struct ld_token_set *set = ld_mask_build_with(machine->index, &machine->meter, add_whole_tokens,
                                                  &(struct place){recogniser, state});
    if (set != NULL) {
        ld_meter_allocated(&machine->meter, ld_token_set_list(set, tokens));
        ld_entry_release(&set->entry);
    }
}

bool ld_endings_can_make(const struct ld_endings *endings, uint32_t move) {
    const struct ld_alphabet *alphabet = endings->alphabet;
    if (move >= LD_TOKEN_MOVE(0)) {
        return ld_bitset_has(alphabet->tokens, move - LD_TOKEN_MOVE(0));
    }
    uint32_t byte = move - LD_BYTE_MOVE(0);
    return alphabet->has_byte[byte] &&
           !(ld_endings_avoid_bans(endings) && alphabet->is_banned_alone[byte]);
}

ld_state ld_endings_abstract_to_end(struct ld_endings *endings, ld_state state, bool is_start) {
    struct ld_abstraction_limits limits = {LD_MAX_ENDING_SIZE, .only_ends = true,
                                           .takes_spare = is_start};
    return ld_guide_abstract(endings->machine->recogniser, state, limits, &endings->memo);
}

bool ld_ending_has_spare(struct ld_endings *endings, ld_state state) {
    return ld_endings_abstract_to_end(endings, state, true) !=
           ld_endings_abstract_to_end(endings, state, false);
}

ld_state ld_endings_move_to_end(struct ld_endings *endings, ld_state state, uint32_t move) {
    return ld_endings_abstract_to_end(endings, ld_endings_move(endings, state, move), false);
}
