/* Outside strings, each group of tokens is dealt with by itself. Whitespace and the insides of
 * numbers are shared sets, and only punctuation is walked. */
#include "mask/json/tokens/tokens.h"

#include "mask/json/branches.h"
#include "mask/json/frame.h"
#include "mask/json/number.h"
#include "mask/json/numeral.h"
#include "mask/json/tokens/inside.h"
#include "mask/json/tokens/names.h"
#include "mask/json/tokens/text.h"
#include "mask/json/unique/tokens.h"
#include "mask/json/value.h"

static void fill_blanks(struct ld_recogniser *recogniser, ld_state gap,
                        struct ld_mask_builder *builder) {
    ld_mask_walk(builder, ld_group_trie(builder, LD_GROUP_BLANK), recogniser, gap);
}

/* Returns the room for whitespace, which all members of a union have alike. */
static uint32_t add_blanks(struct ld_json_machine *machine, ld_state gaps,
                           struct ld_mask_builder *builder) {
    ld_state gap = ld_branches_of(machine, &gaps).states[0];
    uint32_t room =
        gap == LD_DEAD || gap == LD_JSON_END ? 0 : ld_json_whitespace_left(machine, gap);
    if (room > 0) {
        ld_mask_add_shared(builder, (struct ld_key){{LD_JSON_KEY_BLANKS, room}},
                           &machine->recogniser, gap, fill_blanks);
    }
    return room;
}

/* The room for whitespace before the number stands where a continuation would. */
static void fill_number(struct ld_recogniser *recogniser, ld_state number_and_room,
                        struct ld_mask_builder *builder) {
    struct ld_group_source source =
        ld_group_source(builder, LD_GROUP_NUMERIC, ld_json_extra(number_and_room));
    for (size_t i = 0; i < source.starts.count; i++) {
        ld_mask_walk_from(builder, source.trie, source.starts.items[i].node, recogniser,
                          ld_json_with_extra(number_and_room, 0));
    }
    free(source.starts.items);
}

static void add_numeric(struct ld_json_machine *machine, ld_state number, uint32_t room,
                        size_t start_count, struct ld_mask_builder *builder) {
    if (number != LD_DEAD) {
        struct ld_key key = ld_number_key(machine, number);
        key.words[0] += start_count;
        ld_mask_add_shared(builder, key, &machine->recogniser, ld_json_with_extra(number, room),
                           fill_number);
    }
}

static void add_unique_starts(struct ld_json_machine *machine, ld_state gap, uint32_t room,
                              struct ld_mask_builder *builder) {
    const struct ld_slot *slot = ld_json_record(machine, gap);
    const struct ld_frame *array = ld_json_record(machine, slot->unique_in);
    if (array->shape->arrays.numerals == LD_TERM_EMPTY) {
        ld_mask_walk(builder, ld_group_trie(builder, LD_GROUP_NUMERIC), &machine->recogniser, gap);
    } else {
        ld_names_walk_numeral(machine, ld_numeral_start(machine, slot->unique_in), room, builder);
    }
}

static void add_number_starts(struct ld_json_machine *machine, ld_state gap, uint32_t room,
                              struct ld_mask_builder *builder) {
    const struct ld_slot *slot = ld_json_record(machine, gap);
    if ((slot->types & 1U << LD_JSON_NUMBER) == 0) {
        return;
    }
    if (slot->unique_in != LD_DEAD) { /* which numbers are left depends on the array */
        add_unique_starts(machine, gap, room, builder);
        return;
    }
    struct ld_group_source source = ld_group_source(builder, LD_GROUP_NUMERIC, room);
    for (uint32_t i = 0; i < slot->node->shape_count; i++) {
        if (slot->node->shapes[i]->type == LD_JSON_NUMBER) {
            add_numeric(machine, ld_value_start(machine, slot, i), room, source.starts.count,
                        builder);
        }
    }
    free(source.starts.items);
}

static void add_after_gap(struct ld_json_machine *machine, ld_state state,
                          struct ld_mask_builder *builder) {
    uint32_t room = add_blanks(machine, state, builder);
    ld_text_add_opening_tokens(machine, state, room, builder);
    struct ld_states gaps = ld_branches_of(machine, &state);
    for (size_t i = 0; i < gaps.count && ld_json_phase(gaps.states[i]) == LD_PHASE_VALUE; i++) {
        add_number_starts(machine, gaps.states[i], room, builder);
    }
}

static void add_in_number(struct ld_json_machine *machine, struct ld_states numbers,
                          struct ld_mask_builder *builder) {
    ld_state continuation = LD_DEAD;
    for (size_t i = 0; i < numbers.count; i++) {
        ld_state number = numbers.states[i];
        if (ld_json_phase(number) == LD_PHASE_NUMERAL) {
            ld_names_walk_numeral(machine, number, 0, builder);
            continuation = continuation == LD_DEAD ? ld_numeral_end(machine, number) : continuation;
        } else {
            add_numeric(machine, number, 0, 1, builder);
            continuation = continuation == LD_DEAD ? ld_number_end(machine, number) : continuation;
        }
    }
    add_blanks(machine, continuation, builder);
}

void ld_json_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    struct ld_states members = ld_branches_of(machine, &state);
    switch (ld_json_phase(members.states[0])) {
    case LD_PHASE_END:
        return;
    case LD_PHASE_LITERAL:
        ld_mask_walk_all(recogniser, state, builder);
        return;
    case LD_PHASE_STRING:
    case LD_PHASE_COUNTED_STRING:
    case LD_PHASE_NAME:
    case LD_PHASE_PARTIAL:
        ld_text_add_tokens(machine, state, builder);
        return;
    case LD_PHASE_NUMBER:
    case LD_PHASE_NUMERAL:
        add_in_number(machine, members, builder);
        break;
    default:
        add_after_gap(machine, state, builder);
    }
    ld_mask_walk(builder, ld_group_trie(builder, LD_GROUP_PUNCTUATION), recogniser, state);
}

void ld_json_prepare_tokens(struct ld_mask_builder *builder) {
    for (enum ld_token_group group = LD_GROUP_BLANK; group <= LD_GROUP_FAR_NAMES; group++) {
        ld_group_trie(builder, group);
    }
    ld_inside_prepare(builder);
    ld_unique_prepare_tokens(builder);
}
