#include "mask/arguments/recogniser.h"

#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/arguments/guide.h"
#include "mask/arguments/narrow.h"
#include "mask/arguments/states.h"
#include "mask/json/unique/states.h"

static struct ld_arguments_machine *machine_of(struct ld_recogniser *recogniser) {
    return (struct ld_arguments_machine *)recogniser;
}

static const struct ld_byte_set *bytes_after(struct ld_arguments_machine *machine,
                                             struct ld_style_state *set) {
    if (!set->has_bytes) {
        for (uint32_t i = 0; i < set->count; i++) {
            ld_transducer_next_bytes(&machine->transducer, &set->threads[i], &set->bytes);
        }
        set->has_bytes = ld_meter_ok(machine->recogniser.meter);
    }
    return &set->bytes;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    struct ld_arguments_machine *machine = machine_of(recogniser);
    ld_byte_set_unite(bytes, *bytes_after(machine, ld_arguments_set(machine, state)));
}

static ld_state advance(struct ld_arguments_machine *machine, ld_state state, uint8_t byte,
                        bool only_markers) {
    const struct ld_style_state *set = ld_arguments_set(machine, state);
    for (uint32_t i = 0; i < set->count; i++) {
        const struct ld_style_thread *thread = &set->threads[i];
        if (!only_markers || (thread->at != NULL && thread->at->opcode == LD_OP_READ)) {
            ld_transducer_read(&machine->transducer, (struct ld_translation){.thread = *thread},
                               byte);
        }
    }
    return ld_arguments_gather(machine);
}

/* No two transitions have one hash, so the table needs no keys: each part can be undone. */
static uint64_t transition_hash(ld_state state, uint8_t byte) {
    uint64_t mixed = (state << 8 | byte) * UINT64_C(0x9E3779B97F4A7C15) & UINT64_MAX >> 1;
    return mixed ^ mixed >> 32;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    struct ld_arguments_machine *machine = machine_of(recogniser);
    if (!ld_bitset_has(bytes_after(machine, ld_arguments_set(machine, state))->bits, byte)) {
        return LD_DEAD;
    }
    uint64_t hash = transition_hash(state, byte);
    struct ld_probe probe = ld_table_probe(&machine->transitions, hash);
    if (ld_table_next(&machine->transitions, &probe)) {
        return probe.value;
    }
    ld_state next = advance(machine, state, byte, false);
    if (ld_meter_memory(recogniser->meter, LD_HASHED_SIZE)) {
        ld_meter_allocated(recogniser->meter, ld_table_insert(&machine->transitions, hash, next));
    }
    return next;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return ld_arguments_set(machine_of(recogniser), state)->is_match;
}

/* ---- Special tokens ---- */

static bool holds(const char *marker, struct ld_bytes piece) {
    for (size_t left = strlen(marker); left >= piece.size; left--, marker++) {
        if (memcmp(marker, piece.data, piece.size) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_in_marker(const struct ld_style *style, struct ld_bytes piece) {
    for (size_t rule = 0; rule < LD_RULE_COUNT && piece.size > 0; rule++) {
        for (const struct ld_instruction *at = style->rules[rule];
             at != NULL && at->opcode != LD_OP_RETURN; at++) {
            if (at->opcode == LD_OP_READ && holds(ld_instruction_marker(style, at), piece)) {
                return true;
            }
        }
    }
    return false;
}

static struct ld_token_list next_specials(struct ld_recogniser *recogniser, ld_state state,
                                          struct ld_token_list all) {
    (void)state;
    struct ld_arguments_machine *machine = machine_of(recogniser);
    if (machine->has_specials || machine->index == NULL) {
        return machine->specials;
    }
    LD_ARRAY(uint32_t) ids = {0};
    for (size_t i = 0; i < all.count && ld_meter_work(recogniser->meter, 4); i++) {
        if (is_in_marker(machine->transducer.style, ld_index_piece(machine->index, all.ids[i]))) {
            ld_meter_allocated(recogniser->meter, LD_ARRAY_PUSH(&ids, all.ids[i]));
        }
    }
    uint32_t *kept = ld_json_allocate(machine->transducer.json, (ids.count + 1) * sizeof *kept);
    if (kept != NULL && ids.count > 0) {
        machine->specials =
            (struct ld_token_list){memcpy(kept, ids.items, ids.count * sizeof *kept), ids.count};
    }
    machine->has_specials = kept != NULL;
    free(ids.items);
    return machine->specials;
}

static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    struct ld_arguments_machine *machine = machine_of(recogniser);
    if (machine->index == NULL) {
        return LD_DEAD;
    }
    struct ld_bytes piece = ld_index_piece(machine->index, token);
    for (size_t i = 0; i < piece.size && state != LD_DEAD; i++) {
        state = advance(machine, state, piece.data[i], true);
    }
    return state != LD_DEAD && is_in_marker(machine->transducer.style, piece) ? state : LD_DEAD;
}

/* ---- Its life ---- */

static void free_machine(struct ld_recogniser *recogniser) {
    struct ld_arguments_machine *machine = machine_of(recogniser);
    ld_transducer_free(&machine->transducer);
    free(machine->sets.items);
    ld_table_free(&machine->states);
    ld_table_free(&machine->transitions);
    free(machine);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .step_special = step_special,
    .next_specials = next_specials,
    .add_tokens = ld_arguments_add_tokens,
    .near_end = ld_arguments_near_end,
    .guide = &ld_arguments_guide,
    .free = free_machine,
};

static bool check_excludes(const struct ld_language *language, struct ld_meter *meter) {
    for (size_t i = 0; i < language->string_count; i++) {
        struct ld_bytes excluded = language->strings[i];
        if (excluded.size == 0 || ld_utf8_valid_prefix(excluded) < excluded.size) {
            return LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                                 "the excluded string %s is empty or not UTF-8",
                                 ld_quote(excluded).text);
        }
    }
    return true;
}

struct ld_recogniser *ld_arguments_recogniser_new(const struct ld_language *language,
                                                  const struct ld_index *index,
                                                  struct ld_meter *meter) {
    if (!check_excludes(language, meter)) {
        return NULL;
    }
    if (language->json_style.arguments == LD_ARGUMENTS_JSON) {
        struct ld_json_machine *json = ld_narrowed_json_new(language, meter);
        return json == NULL           ? NULL
               : json->compares_items ? ld_unique_recogniser_new(json)
                                      : &json->recogniser;
    }
    struct ld_arguments_machine *machine = calloc(1, sizeof *machine);
    if (machine == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    machine->recogniser = (struct ld_recogniser){.type = &type, .meter = meter};
    machine->index = index;
    if (ld_transducer_init(&machine->transducer, language, meter)) {
        ld_transducer_start(&machine->transducer);
        machine->recogniser.start = ld_arguments_gather(machine);
    }
    if (machine->recogniser.start == LD_DEAD) {
        (void)LD_METER_FAIL(meter, LD_INVALID_ARGUMENT,
                            "the style %s writes an object, and the schema allows none",
                            machine->transducer.style->name);
        free_machine(&machine->recogniser);
        return NULL;
    }
    return &machine->recogniser;
}
