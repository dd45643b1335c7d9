/* Hands each byte to the phase that the state is in, and counts whitespace for all of them. */
#include "mask/json/recogniser.h"

#include "mask/json/array.h"
#include "mask/json/branches.h"
#include "mask/json/guide.h"
#include "mask/json/number.h"
#include "mask/json/numeral.h"
#include "mask/json/object.h"
#include "mask/json/spelling.h"
#include "mask/json/tokens/tokens.h"
#include "mask/json/unique/states.h"
#include "mask/json/value.h"

/* A gap has room for a line break and an indent for each level, and some to spare. */
enum {
    SPARE_WHITESPACE = 16,
    WIDEST_INDENT = 16,
    MOST_WHITESPACE = 1024,
    NARROW_INDENT = 4,
    MOST_NARROW_WHITESPACE = 256,
};

static const struct phase_functions {
    ld_state (*step)(struct ld_json_machine *machine, ld_state state, uint8_t byte);
    void (*next_bytes)(struct ld_json_machine *machine, ld_state state, struct ld_byte_set *bytes);
} phases[LD_PHASE_COUNT] = {
    [LD_PHASE_VALUE] = {ld_value_step, ld_value_next_bytes},
    [LD_PHASE_COLON] = {ld_colon_step, ld_colon_next_bytes},
    [LD_PHASE_FIRST_KEY] = {ld_object_step, ld_object_next_bytes},
    [LD_PHASE_NEXT_KEY] = {ld_object_step, ld_object_next_bytes},
    [LD_PHASE_MEMBER_DONE] = {ld_object_step, ld_object_next_bytes},
    [LD_PHASE_ITEM_DONE] = {ld_array_step, ld_array_next_bytes},
    [LD_PHASE_LITERAL] = {ld_literal_step, ld_literal_next_bytes},
    [LD_PHASE_NUMBER] = {ld_number_step, ld_number_next_bytes},
    [LD_PHASE_STRING] = {ld_spelling_step, ld_spelling_next_bytes},
    [LD_PHASE_COUNTED_STRING] = {ld_spelling_step, ld_spelling_next_bytes},
    [LD_PHASE_NAME] = {ld_spelling_step, ld_spelling_next_bytes},
    [LD_PHASE_NUMERAL] = {ld_numeral_step, ld_numeral_next_bytes},
    [LD_PHASE_PARTIAL] = {ld_spelling_step, ld_spelling_next_bytes},
    [LD_PHASE_UNION] = {ld_branches_step, ld_branches_next_bytes},
};

static bool is_gap(enum ld_json_phase phase) {
    return phase >= LD_PHASE_VALUE && phase <= LD_PHASE_ITEM_DONE;
}

uint32_t ld_json_whitespace_left(const struct ld_json_machine *machine, ld_state gap) {
    uint32_t depth = *(const uint32_t *)ld_json_record(machine, gap);
    if (depth == 0 || machine->style.compact) {
        return 0;
    }
    bool narrow = machine->style.narrow;
    uint32_t room = SPARE_WHITESPACE + (narrow ? NARROW_INDENT : WIDEST_INDENT) * depth;
    uint32_t limit = narrow ? MOST_NARROW_WHITESPACE : MOST_WHITESPACE;
    uint32_t most = machine->style.most_whitespace;
    most = most > 0 && most < limit ? most : limit;
    return (room < most ? room : most) - ld_json_extra(gap);
}

ld_state ld_json_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    enum ld_json_phase phase = ld_json_phase(state);
    if (is_gap(phase) && ld_json_is_whitespace(byte)) {
        return ld_json_whitespace_left(machine, state) == 0
                   ? LD_DEAD
                   : ld_json_with_extra(state, ld_json_extra(state) + 1);
    }
    return phase <= LD_PHASE_END ? LD_DEAD : phases[phase].step(machine, state, byte);
}

void ld_json_next_bytes(struct ld_json_machine *machine, ld_state state,
                        struct ld_byte_set *bytes) {
    enum ld_json_phase phase = ld_json_phase(state);
    if (is_gap(phase) && ld_json_whitespace_left(machine, state) > 0) {
        bytes->bits[0] |= 1U << '\t' | 1U << '\n' | 1U << '\r';
        ld_byte_set_add(bytes, ' ');
    }
    if (phase > LD_PHASE_END) {
        phases[phase].next_bytes(machine, state, bytes);
    }
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    struct ld_states members = ld_branches_of(machine, &state);
    for (size_t i = 0; i < members.count; i++) {
        ld_state member = members.states[i];
        bool in_number = ld_json_phase(member) == LD_PHASE_NUMBER;
        if ((in_number ? ld_number_end(machine, member) : member) == LD_JSON_END) {
            return true;
        }
    }
    return false;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    return ld_json_step((struct ld_json_machine *)recogniser, state, byte);
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    ld_json_next_bytes((struct ld_json_machine *)recogniser, state, bytes);
}

static void free_machine(struct ld_recogniser *recogniser) {
    struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    ld_pool_free(machine->pool);
    ld_arena_free(&machine->arena);
    ld_table_free(&machine->interned);
    free(machine->records.items);
    free(machine->branches.items);
    free(machine->scratch.items);
    free(machine);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .add_tokens = ld_json_add_tokens,
    .guide = &ld_json_guide,
    .free = free_machine,
};

static bool prepare(struct ld_json_machine *machine, struct ld_bytes text) {
    struct ld_meter *meter = ld_json_meter(machine);
    machine->pool = ld_pool_new(meter);
    struct ld_schema_options options = {.closes_objects = machine->style.closed};
    const struct ld_schema *schema =
        machine->pool == NULL
            ? NULL
            : ld_schema_compile(text, options, machine->pool, &machine->arena, meter);
    if (schema == NULL) {
        return false;
    }
    machine->compares_items = schema->compares_items;
    machine->style.bare_integers |= schema->bare_integers || machine->style.narrow;
    machine->plans = ld_json_allocate(machine, schema->shape_count * sizeof *machine->plans);
    ld_json_register(machine, NULL); /* takes id 0 */
    if (ld_meter_ok(meter)) {
        struct ld_slot root = {.continuation = LD_JSON_END, .node = schema->root};
        machine->recogniser.start = ld_slot_state(machine, LD_PHASE_VALUE, root);
    }
    return ld_meter_ok(meter);
}

struct ld_json_machine *ld_json_machine_new(struct ld_bytes schema, struct ld_json_style style,
                                            struct ld_meter *meter) {
    struct ld_json_machine *machine = calloc(1, sizeof *machine);
    if (machine == NULL) {
        ld_meter_allocated(meter, false);
        return NULL;
    }
    machine->recogniser = (struct ld_recogniser){.type = &type, .meter = meter};
    machine->style = style;
    if (!prepare(machine, schema)) {
        free_machine(&machine->recogniser);
        return NULL;
    }
    return machine;
}

struct ld_recogniser *ld_json_recogniser_new(struct ld_bytes schema, struct ld_json_style style,
                                             struct ld_meter *meter) {
    struct ld_json_machine *machine = ld_json_machine_new(schema, style, meter);
    if (machine == NULL) {
        return NULL;
    }
    return machine->compares_items ? ld_unique_recogniser_new(machine) : &machine->recogniser;
}

bool ld_json_is_in_string(struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_json_machine *machine = (struct ld_json_machine *)recogniser;
    if (recogniser->type != &type) {
        machine = ((struct ld_unique_recogniser *)recogniser)->machine;
        state = ld_unique_at(machine, state)->place.json;
    }
    struct ld_states members = ld_branches_of(machine, &state);
    enum ld_json_phase phase = ld_json_phase(members.states[0]);
    return phase == LD_PHASE_STRING || phase == LD_PHASE_COUNTED_STRING || phase == LD_PHASE_NAME ||
           phase == LD_PHASE_PARTIAL;
}
