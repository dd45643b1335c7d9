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

bool ld_arguments_may_pass_value_end(struct ld_arguments_machine *machine,
                                     struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step_search, .is_match = has_found};
    if (!machine->has_examined_tokens) {
        const struct ld_style *style = machine->transducer.style;
        struct search search = {{&type, machine->recogniser.meter, 1}, style->value_end};
        uint8_t last = (uint8_t)style->value_end[strlen(style->value_end) - 1];
        const struct ld_trie *holders =
            ld_mask_leavers(builder, ld_key_of(&style, sizeof style), &search.recogniser, 1, last);
        machine->may_pass_value_end = ld_trie_child_count(holders, LD_TRIE_ROOT) > 0;
        machine->has_examined_tokens = ld_meter_ok(machine->recogniser.meter);
    }
    return machine->may_pass_value_end;
}

/* Where values do not nest, the way to a match is the rest of a value's end and then whitespace.
 * The schema says only whether the arguments may end there. */
static bool may_end_soon(struct ld_arguments_machine *machine, struct ld_style_thread thread) {
    return ld_json_step(machine->transducer.json, thread.json, '}') != LD_DEAD;
}

struct ld_near_end ld_arguments_near_end(struct ld_recogniser *recogniser, ld_state state,
                                         struct ld_mask_builder *builder) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    const struct ld_style *style = machine->transducer.style;
    if (ld_arguments_may_pass_value_end(machine, builder)) {
        return (struct ld_near_end){.state = state};
    }
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    struct ld_near_end near = {.has_key = !style->nests,
                               .key = {{(uintptr_t)style, machine->transducer.most_whitespace}}};
    LD_ARRAY(struct ld_translation) kept = {0};
    for (uint32_t i = 0; i < set->count; i++) {
        struct ld_style_thread thread = set->threads[i];
        if (thread.at != NULL && !awaits_value_end(style, &thread) &&
            (style->nests || may_end_soon(machine, thread))) {
            near.key = ld_key_with(near.key, (uint64_t)thread.at->opcode << 32 | thread.count);
            ld_meter_allocated(recogniser->meter,
                               LD_ARRAY_PUSH(&kept, (struct ld_translation){.thread = thread}));
        }
    }
    ld_meter_allocated(recogniser->meter,
                       LD_ARRAY_APPEND(&machine->transducer.readings, kept.items, kept.count));
    free(kept.items);
    near.state = ld_arguments_gather(machine);
    return near;
}
