/* The tokens that a state allows are those that one of its threads allows. Wide threads have ways
 * of their own (wide.h). Whitespace and markers are passed in one go, so that what follows them is
 * treated as if a token started there. The other threads allow few, and are walked together. */
#include "mask/arguments/gap.h"
#include "mask/arguments/repeats.h"
#include "mask/arguments/wide.h"
#include "mask/json/branches.h"
#include "mask/tokens/nodes.h"

enum {
    /* Where a marker is followed in more ways than this, as ">" is, it is passed in one go. */
    FEW_BRANCHES = 4,
};

/* ---- Keys and strings from a list ---- */

/* Steps the JSON recogniser itself, as for a container, until the text could end. */
struct listed_text {
    struct ld_recogniser recogniser;
    struct ld_arguments_machine *machine;
    struct ld_style_thread thread;
};

static ld_state step_listed(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct listed_text *text = (struct listed_text *)recogniser;
    struct ld_arguments_machine *machine = text->machine;
    struct ld_transducer *transducer = &machine->transducer;
    if (ld_json_phase(state) == LD_PHASE_END) {
        state = machine->recogniser.type->step(&machine->recogniser, ld_json_extra(state), byte);
    } else {
        char room[8];
        struct ld_bytes bytes =
            ld_instruction_escape(transducer->style, text->thread.at, byte, room);
        state = bytes.size == 0 ? LD_DEAD
                                : ld_recogniser_read(&transducer->json->recogniser, state, bytes);
        if (state == LD_DEAD || ld_json_step(transducer->json, state, '"') == LD_DEAD) {
            return state;
        }
        struct ld_translation reading = {.thread = text->thread};
        reading.thread.json = state;
        reading.thread.count = ld_margin_after(text->thread.at, byte);
        ld_transducer_follow(transducer, reading);
        state = ld_arguments_gather(machine);
    }
    return state == LD_DEAD ? LD_DEAD : ld_json_with_extra(LD_JSON_END, (uint32_t)state);
}

static void next_listed(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_byte_set *bytes) {
    const struct listed_text *text = (struct listed_text *)recogniser;
    struct ld_style_thread thread = text->thread;
    thread.json = state;
    if (ld_json_phase(state) == LD_PHASE_END) {
        *bytes = ld_recogniser_next_bytes(&text->machine->recogniser, ld_json_extra(state));
    } else {
        ld_transducer_next_bytes(&text->machine->transducer, &thread, bytes);
    }
}

/* Whether the thread stays alone, and only its JSON says what it reads, until that takes a quote.
 */
static bool awaits_quote(const struct ld_style *style, const struct ld_style_thread *thread) {
    const struct ld_instruction *at = thread->at;
    return thread->count != LD_MARGIN_SKIPPED &&
           (at->opcode == LD_OP_STRING || (at->opcode == LD_OP_KEY && !style->repeats_keys)) &&
           at[1].opcode == LD_OP_WRITE && at[1].text[0] == '"';
}

/* ---- Any state ---- */

/* What tokens hold before they get to a state: the bytes that lead to a node of the trie of all,
 * and then up to `room` whitespace. */
struct approach {
    uint32_t node;
    uint32_t room;
};

static void add_threads(struct ld_arguments_machine *machine, ld_state state,
                        struct approach approach, struct ld_mask_builder *builder);

static ld_state after_instruction(struct ld_arguments_machine *machine,
                                  struct ld_style_thread thread) {
    thread.at++;
    thread.count = 0;
    ld_transducer_follow(&machine->transducer, (struct ld_translation){.thread = thread});
    return ld_arguments_gather(machine);
}

/* Returns the state after the gap, whose tokens it has added too. LD_DEAD if that could take
 * whitespace, and it has added none. */
static ld_state add_gap(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                        uint32_t node, struct ld_mask_builder *builder) {
    struct ld_recogniser *recogniser = &machine->recogniser;
    ld_state after = after_instruction(machine, thread);
    for (const char *space = LD_WHITESPACE; after != LD_DEAD && *space != '\0'; space++) {
        if (recogniser->type->step(recogniser, after, (uint8_t)*space) != LD_DEAD) {
            return LD_DEAD;
        }
    }
    if (after != LD_DEAD) {
        uint32_t room = machine->transducer.most_whitespace - thread.count;
        add_threads(machine, after, (struct approach){node, room}, builder);
    }
    return after;
}

/* For a thread in a marker. False if some tokens go on past it, and are for the caller to walk. */
static bool add_past_marker(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                            struct ld_mask_builder *builder) {
    const struct ld_trie *all = ld_mask_all(builder);
    const char *rest = ld_instruction_marker(machine->transducer.style, thread.at) + thread.count;
    uint32_t node = LD_TRIE_ROOT;
    for (; *rest != '\0'; rest++) {
        ld_mask_add_node(builder, all, node);
        node = ld_trie_child(all, node, (uint8_t)*rest);
        if (node == LD_TRIE_ROOT) {
            return true;
        }
    }
    ld_state after = ld_trie_child_count(all, node) > FEW_BRANCHES &&
                             !ld_arguments_may_pass_value_end(machine, builder)
                         ? after_instruction(machine, thread)
                         : LD_DEAD;
    if (after != LD_DEAD) {
        ld_mask_add_node(builder, all, node);
        add_threads(machine, after, (struct approach){.node = node}, builder);
    }
    return after != LD_DEAD;
}

static void walk_after(struct approach approach, struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    struct ld_gap gap = ld_gap_before(approach.room, recogniser, state);
    if (approach.node == LD_TRIE_ROOT) {
        ld_gap_add_tokens(&gap, builder);
    } else if (state != LD_DEAD || gap.room > 0) {
        ld_mask_walk_from(builder, ld_mask_all(builder), approach.node, &gap.recogniser,
                          gap.recogniser.start);
    }
}

/* Walks the transducer's readings, which it takes away. */
static void walk_readings(struct ld_arguments_machine *machine, struct approach approach,
                          struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step_listed, .next_bytes = next_listed};
    struct ld_transducer *transducer = &machine->transducer;
    if (transducer->readings.count == 1 && !transducer->json->compares_items &&
        awaits_quote(transducer->style, &transducer->readings.items->thread)) {
        struct listed_text text = {{&type, .meter = machine->recogniser.meter},
                                   machine,
                                   transducer->readings.items[--transducer->readings.count].thread};
        walk_after(approach, &text.recogniser, text.thread.json, builder);
    } else {
        walk_after(approach, &machine->recogniser, ld_arguments_gather(machine), builder);
    }
}

static bool is_in_name(struct ld_style_thread thread) {
    return (thread.at->opcode == LD_OP_KEY || thread.at->opcode == LD_OP_STRING) &&
           ld_json_phase(thread.json) == LD_PHASE_NAME;
}

/* False if the thread is one to walk. It sets `covered` to a state whose tokens it has added. */
static bool add_wide(struct ld_arguments_machine *machine, struct ld_style_thread thread,
                     struct approach approach, ld_state *covered, struct ld_mask_builder *builder) {
    enum ld_opcode opcode = thread.at->opcode;
    bool is_at_root = approach.node == LD_TRIE_ROOT;
    if (is_in_name(thread)) {
        return is_at_root && ld_style_add_name(machine, thread, approach.room, builder);
    }
    if (approach.room > 0) {
        return false;
    }
    if (ld_style_is_in_open_string(machine, thread)) {
        ld_style_add_string(machine, thread, approach.node, builder);
        return true;
    }
    if (thread.continuation != LD_DEAD && is_at_root) {
        ld_style_add_container(machine, thread, builder);
        return true;
    }
    if (opcode == LD_OP_SPACE) {
        *covered = add_gap(machine, thread, approach.node, builder);
        return *covered != LD_DEAD;
    }
    return opcode == LD_OP_READ && is_at_root && add_past_marker(machine, thread, builder);
}

static bool has_thread(const struct ld_arguments_machine *machine, ld_state state,
                       const struct ld_style_thread *thread) {
    const struct ld_style_state *set = state == LD_DEAD ? NULL : ld_arguments_set(machine, state);
    for (uint32_t i = 0; set != NULL && i < set->count; i++) {
        if (memcmp(&set->threads[i], thread, sizeof *thread) == 0) {
            return true;
        }
    }
    return false;
}

static void add_threads(struct ld_arguments_machine *machine, ld_state state,
                        struct approach approach, struct ld_mask_builder *builder) {
    struct ld_transducer *transducer = &machine->transducer;
    struct ld_meter *meter = machine->recogniser.meter;
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    LD_ARRAY(struct ld_translation) narrow = {0};
    ld_state covered = LD_DEAD;
    for (uint32_t i = 0; i < set->count; i++) {
        struct ld_translation reading = {.thread = set->threads[i]};
        if (reading.thread.at == NULL || has_thread(machine, covered, &reading.thread)) {
            continue;
        }
        enum ld_opcode opcode = reading.thread.at->opcode;
        bool is_in_text = opcode == LD_OP_MARGIN || opcode == LD_OP_STRING || opcode == LD_OP_KEY;
        struct ld_states members = is_in_text
                                       ? ld_branches_of(transducer->json, &set->threads[i].json)
                                       : (struct ld_states){&set->threads[i].json, 1};
        for (size_t j = 0; j < members.count; j++) {
            reading.thread.json = members.states[j];
            ld_meter_allocated(meter,
                               add_wide(machine, reading.thread, approach, &covered, builder) ||
                                   LD_ARRAY_PUSH(&narrow, reading));
        }
    }
    for (size_t i = 0; i < narrow.count; i++) {
        ld_meter_allocated(meter, has_thread(machine, covered, &narrow.items[i].thread) ||
                                      LD_ARRAY_PUSH(&transducer->readings, narrow.items[i]));
    }
    free(narrow.items);
    walk_readings(machine, approach, builder);
}

void ld_arguments_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                             struct ld_mask_builder *builder) {
    struct ld_arguments_machine *machine = (struct ld_arguments_machine *)recogniser;
    struct ld_mask_mark mark = ld_mask_mark(builder);
    add_threads(machine, state, (struct approach){.node = LD_TRIE_ROOT}, builder);
    if (machine->transducer.style->nests && machine->transducer.json->compares_items) {
        ld_arguments_take_back_repeats(machine, state, mark, builder);
    }
}
