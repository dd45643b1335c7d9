#include "mask/json/unique/states.h"

#include "mask/json/guide.h"
#include "mask/json/number.h"
#include "mask/json/number_prefix.h"
#include "mask/json/unique/ties.h"
#include "mask/json/unique/tokens.h"

/* Only a comma starts a tie, so after any other byte a place can have one only if the last had. */
static ld_state state_of(struct ld_json_machine *machine, struct ld_json_place place,
                         bool may_be_tied) {
    ld_state id = ld_json_intern(machine, LD_RECORD_PLACE, &place, sizeof place,
                                 sizeof(struct ld_unique_state));
    struct ld_unique_state *state = ld_unique_at(machine, id);
    if (id != LD_DEAD && state->prospect == LD_PROSPECT_UNKNOWN) {
        bool is_tied = may_be_tied && ld_place_is_tied(machine, &place, NULL);
        if (!ld_meter_ok(ld_json_meter(machine))) {
            return LD_DEAD;
        }
        state->prospect = !is_tied                                  ? LD_PROSPECT_UNTIED
                          : ld_number_is_ample(machine, place.json) ? LD_PROSPECT_BREAKABLE
                                                                    : LD_PROSPECT_TIED;
    }
    return id;
}

static ld_state advance(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    const struct ld_unique_state *from = ld_unique_at(machine, state);
    struct ld_json_place place = from->place;
    return ld_place_read(machine, &place, byte)
               ? state_of(machine, place, from->prospect != LD_PROSPECT_UNTIED || byte == ',')
               : LD_DEAD;
}

static enum ld_prospect prospect_of(const struct ld_json_machine *machine, ld_state state) {
    return state == LD_DEAD ? LD_PROSPECT_DOOMED : ld_unique_at(machine, state)->prospect;
}

/* A word ends by a move of its own, since a comma would go straight on into the next item's ties.
 */
enum {
    END_OF_WORD = 0
};

static ld_state try_move(struct ld_json_machine *machine, ld_state state, uint8_t move) {
    struct ld_json_place place = ld_unique_at(machine, state)->place;
    if (move == END_OF_WORD) {
        return ld_place_end_word(machine, &place) ? state_of(machine, place, true) : LD_DEAD;
    }
    return place.position == LD_IN_WORD && !ld_word_has_byte(move) ? LD_DEAD
                                                                   : advance(machine, state, move);
}

struct trial {
    ld_state state;
    struct ld_byte_set untried;
};

static struct trial trial_of(struct ld_json_machine *machine, ld_state state) {
    const struct ld_json_place *place = &ld_unique_at(machine, state)->place;
    struct trial trial = {.state = state};
    ld_json_next_bytes(machine, place->json, &trial.untried);
    trial.untried.bits[0] = place->position == LD_IN_WORD ? 1U << END_OF_WORD : 0;
    trial.untried.bits[1] &= place->position == LD_IN_STRING ? UINT32_MAX : ~(1U << ' ' % 32);
    return trial;
}

static bool take_byte(struct ld_byte_set *bytes, uint8_t *byte) {
    for (uint32_t word = 0; word < LD_COUNT_OF(bytes->bits); word++) {
        if (bytes->bits[word] != 0) {
            *byte = (uint8_t)(word * 32 + (uint32_t)__builtin_ctz(bytes->bits[word]));
            bytes->bits[word] &= bytes->bits[word] - 1;
            return true;
        }
    }
    return false;
}

/* Whitespace is left out, so every byte adds to the item, and a tie lasts only as far as the
 * earlier item goes. */
static void search(struct ld_json_machine *machine, ld_state start) {
    struct ld_meter *meter = ld_json_meter(machine);
    LD_ARRAY(struct trial) path = {0};
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&path, trial_of(machine, start)));
    bool is_broken = false;
    while (path.count > 0 && ld_meter_work(meter, 1)) {
        struct trial *trial = &path.items[path.count - 1];
        uint8_t byte;
        if (is_broken || !take_byte(&trial->untried, &byte)) {
            ld_unique_at(machine, trial->state)->prospect =
                is_broken ? LD_PROSPECT_BREAKABLE : LD_PROSPECT_DOOMED;
            path.count--;
            continue;
        }
        ld_state next = try_move(machine, trial->state, byte);
        enum ld_prospect prospect = prospect_of(machine, next);
        is_broken = prospect == LD_PROSPECT_UNTIED || prospect == LD_PROSPECT_BREAKABLE;
        if (prospect == LD_PROSPECT_TIED) {
            ld_meter_allocated(meter, LD_ARRAY_PUSH(&path, trial_of(machine, next)));
        }
    }
    free(path.items);
}

ld_state ld_unique_start(struct ld_json_machine *machine, ld_state json) {
    return state_of(machine, (struct ld_json_place){.json = json}, false);
}

ld_state ld_unique_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    ld_state next = advance(machine, state, byte);
    if (prospect_of(machine, next) == LD_PROSPECT_TIED) {
        search(machine, next);
    }
    return prospect_of(machine, next) == LD_PROSPECT_DOOMED ? LD_DEAD : next;
}

/* ---- The recogniser ---- */

static struct ld_json_machine *machine_of(struct ld_recogniser *recogniser) {
    return ((struct ld_unique_recogniser *)recogniser)->machine;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    return ld_unique_step(machine_of(recogniser), state, byte);
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_json_machine *machine = machine_of(recogniser);
    return machine->recogniser.type->is_match(&machine->recogniser,
                                              ld_unique_at(machine, state)->place.json);
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    struct ld_json_machine *machine = machine_of(recogniser);
    ld_json_next_bytes(machine, ld_unique_at(machine, state)->place.json, bytes);
}

static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    ld_unique_add_tokens(machine_of(recogniser), state, builder);
}

static void free_recogniser(struct ld_recogniser *recogniser) {
    ld_recogniser_free(&machine_of(recogniser)->recogniser);
    free(recogniser);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .add_tokens = add_tokens,
    .guide = &ld_unique_guide,
    .free = free_recogniser,
};

struct ld_recogniser *ld_unique_recogniser_new(struct ld_json_machine *machine) {
    struct ld_meter *meter = ld_json_meter(machine);
    ld_state start = ld_unique_start(machine, machine->recogniser.start);
    struct ld_unique_recogniser *unique = start == LD_DEAD ? NULL : malloc(sizeof *unique);
    if (unique == NULL) {
        ld_meter_allocated(meter, false);
        ld_recogniser_free(&machine->recogniser);
        return NULL;
    }
    *unique = (struct ld_unique_recogniser){{&type, meter, start}, machine};
    return &unique->recogniser;
}
