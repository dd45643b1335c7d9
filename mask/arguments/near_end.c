/* Most threads are a whole marker away from the end of the arguments, and no token is that long. */
#include "mask/arguments/states.h"
#include "mask/tokens/builder.h"

/* Matches where a text first holds a marker, of which no start is also an end. */
struct search {
    struct ld_recogniser recogniser;
    const char *marker;
};

static ld_state step_search(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const uint8_t *marker = (const uint8_t *)((struct search *)recogniser)->marker;
    if (marker[state - 1] == '\0') {
        return LD_DEAD;
    }
    return byte == marker[state - 1] ? state + 1 : 1 + (byte == marker[0]);
}

static bool has_found(struct ld_recogniser *recogniser, ld_state state) {
    return ((struct search *)recogniser)->marker[state - 1] == '\0';
}

/* Whether the whole of a value's end lies between the thread and any match. */
static bool awaits_value_end(const struct ld_style *style, const struct ld_style_thread *thread) {
    const struct ld_instruction *at = thread->at;
    switch (at == NULL ? LD_OP_RETURN : at->opcode) {
    case LD_OP_RETURN:
        return false;
    case LD_OP_STRING:
    case LD_OP_MARGIN:
        return true;
    case LD_OP_READ:
        return at->text == NULL ? thread->count == 0 : !style->nests;
    case LD_OP_SPACE: /* between members, it is followed by a call */
        return !style->nests && at[1].opcode != LD_OP_CALL;
    default:
        return !style->nests;
    }
}

/* In a real vocabulary, no token holds a value's whole end and more. */
ld_state ld_arguments_near_end(struct ld_recogniser *recogniser, ld_state state,
                               struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step_search, .is_match = has_found};
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_style *style = machine->transducer.style;
    struct search search = {{&type, recogniser->meter, 1}, style->value_end};
    uint8_t last = (uint8_t)style->value_end[strlen(style->value_end) - 1];
    const struct ld_trie *holders =
        ld_mask_leavers(builder, ld_key_of(&style, sizeof style), &search.recogniser, 1, last);
    if (!ld_meter_ok(recogniser->meter) || ld_trie_child_count(holders, LD_TRIE_ROOT) > 0) {
        return state;
    }
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    for (uint32_t i = 0; i < set->count; i++) {
        struct ld_translation reading = {.thread = set->threads[i]};
        ld_meter_allocated(recogniser->meter,
                           awaits_value_end(style, &reading.thread) ||
                               LD_ARRAY_PUSH(&machine->transducer.readings, reading));
    }
    return ld_arguments_gather(machine);
}
