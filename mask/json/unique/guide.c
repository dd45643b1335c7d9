/* The JSON machine's distances serve here too, with half a step more while an item may yet equal an
 * earlier one. So an ending makes it differ at the first place where that costs nothing.
 *
 * Every token inside a string leads to a state of its own, as the text is remembered. Once an item
 * differs from all earlier ones, that text only matters if an ending would write it again in a
 * later item (rewriting.c). An abstraction replaces any other text with one that no value has.
 * Where no later item is owed, an ending forgets them all. */
#include "mask/json/guide.h"

#include "base/bitset.h"
#include "mask/json/branches.h"
#include "mask/json/spare.h"
#include "mask/json/unique/rewriting.h"
#include "mask/json/unique/states.h"

enum {
    NEVER_IN_TEXT = 0xFF,
    SPARE_ITEM = 1 << 18, /* more than any adds to a distance, so that to end an item is to gain */
};

static struct ld_json_machine *machine_of(struct ld_recogniser *recogniser) {
    return ((struct ld_unique_recogniser *)recogniser)->machine;
}

/* A move that ends the ties, and leads no farther from a match; or LD_NO_MOVE. */
static uint32_t find_difference(struct ld_json_machine *machine, ld_state state, uint32_t distance,
                                struct ld_memo *memo) {
    const struct ld_json_place *place = &ld_unique_at(machine, state)->place;
    const char *others = ld_place_is_in_key(machine, place) ? "" : LD_PREFERRED_CHARACTERS;
    struct ld_byte_set possible = {0};
    ld_json_next_bytes(machine, place->json, &possible);
    for (; *others != '\0'; others++) {
        uint8_t byte = (uint8_t)*others;
        if (ld_bitset_has(possible.bits, byte) &&
            ld_json_estimate(machine, ld_json_step(machine, place->json, byte), memo).distance <=
                distance) {
            ld_state next = ld_unique_step(machine, state, byte);
            if (next != LD_DEAD && ld_unique_at(machine, next)->prospect == LD_PROSPECT_UNTIED) {
                return LD_BYTE_MOVE(byte);
            }
        }
    }
    return LD_NO_MOVE;
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    struct ld_json_machine *machine = machine_of(recogniser);
    const struct ld_unique_state *at = ld_unique_at(machine, state);
    struct ld_estimate estimate = ld_json_estimate(machine, at->place.json, memo);
    uint64_t more = estimate.distance + (at->place.is_uncounted ? (uint64_t)SPARE_ITEM : 0);
    if (at->prospect == LD_PROSPECT_UNTIED) {
        return ld_estimate_plus(estimate, more);
    }
    uint32_t move = find_difference(machine, state, estimate.distance, memo);
    estimate.move = move != LD_NO_MOVE ? move : estimate.move;
    return ld_estimate_plus(estimate, more + 1);
}

static uint32_t owed_items(const struct ld_json_machine *machine, ld_state json, uint32_t depth,
                           struct ld_memo *memo);

static uint32_t most_owed(const struct ld_json_machine *machine, ld_state branches, uint32_t depth,
                          struct ld_memo *memo) {
    static const char owed_by_union; /* its address stands for a kind of memo entry */
    uint64_t key = (uint64_t)depth << 32 | ld_json_id(branches);
    uint64_t most = 0;
    if (ld_json_phase(branches) != LD_PHASE_UNION ||
        ld_memo_find(memo, &owed_by_union, key, &most)) {
        return (uint32_t)most;
    }
    struct ld_states members = ld_branches_of(machine, &branches);
    for (size_t i = 0; i < members.count; i++) {
        uint32_t own = owed_items(machine, members.states[i], depth, memo);
        most = own > most ? own : most;
    }
    return (uint32_t)ld_memo_put(memo, &owed_by_union, key, most);
}

/* How many items an ending may have to add to the arrays that compare them, among that many of the
 * innermost open values. */
static uint32_t owed_items(const struct ld_json_machine *machine, ld_state json, uint32_t depth,
                           struct ld_memo *memo) {
    uint64_t owed = 0;
    for (; depth > 0 && ld_meter_work(memo->meter, 1); depth--) {
        const struct ld_frame *frame = ld_json_frame_of(machine, &json);
        if (frame == NULL) {
            return ld_distance_of(owed + most_owed(machine, json, depth, memo));
        }
        if (frame->shape->type == LD_JSON_ARRAY && frame->shape->arrays.is_compared) {
            uint32_t least = frame->shape->arrays.min_count;
            owed += (frame->count < least ? least - frame->count : 0) + ld_count_bits(frame->unmet);
        }
        json = frame->continuation;
    }
    return ld_distance_of(owed);
}

static uint32_t owed_at(const struct ld_json_machine *machine, const struct ld_json_place *place,
                        struct ld_memo *memo) {
    return owed_items(machine, place->json, ld_level_at(machine, place->level)->depth, memo);
}

/* To arrays inside the outermost one. */
static uint32_t owed_inside(const struct ld_json_machine *machine,
                            const struct ld_json_place *place, struct ld_memo *memo) {
    return owed_items(machine, place->json, ld_level_at(machine, place->level)->depth - 1, memo);
}

/* That the open arrays have, where they are compared. */
static uint32_t finished_items(const struct ld_json_machine *machine,
                               const struct ld_json_place *place) {
    uint64_t count = 0;
    for (uint32_t id = place->level; id != 0; id = ld_level_at(machine, id)->outer) {
        const struct ld_open_container *level = ld_level_at(machine, id);
        count += level->is_compared ? ld_value_at(machine, level->so_far)->length : 0;
    }
    return ld_distance_of(count);
}

/* Whether an item of the outermost array is open, and is to be left uncounted. */
static bool wants_spare(const struct ld_json_machine *machine, const struct ld_json_place *place,
                        struct ld_memo *memo) {
    uint32_t depth = place->level == 0 ? 0 : ld_level_at(machine, place->level)->depth;
    return (depth > 1 || place->position >= LD_IN_STRING) &&
           ld_spare_suits_array(machine, place->json, depth, memo);
}

static bool is_forgotten(struct ld_json_machine *machine, uint32_t text) {
    return ld_value_at(machine, text)->length > 0 &&
           ld_value_at(machine, ld_value_prefix(machine, text, 1))->last == NEVER_IN_TEXT;
}

static bool may_forget(struct ld_json_machine *machine, const struct ld_json_place *place,
                       struct ld_memo *memo) {
    uint32_t rivals = finished_items(machine, place) + owed_at(machine, place, memo);
    /* A token may open one more item. */
    return ld_json_phase(place->json) != LD_PHASE_NAME &&
           !ld_may_be_rewritten(machine, place, rivals + 1, memo);
}

/* It differs from that in the item before, since one token may have some of both. */
static uint32_t forgotten_text(struct ld_json_machine *machine, const struct ld_json_place *place) {
    uint32_t text = ld_value_empty(machine, ld_value_at(machine, place->text)->kind);
    text = ld_value_with(machine, text, 0, NEVER_IN_TEXT);
    return ld_value_with(machine, text, 0, (uint8_t)finished_items(machine, place));
}

ld_state ld_unique_abstract(struct ld_json_machine *machine, ld_state state,
                            struct ld_abstraction_limits limits, struct ld_memo *memo) {
    const struct ld_unique_state *from = ld_unique_at(machine, state);
    struct ld_json_place place = from->place;
    if (limits.only_ends && place.level != 0 && from->prospect == LD_PROSPECT_UNTIED &&
        owed_at(machine, &place, memo) == 0) {
        return ld_unique_start(machine, ld_json_abstract(machine, place.json, limits, memo));
    }
    place.is_uncounted |= limits.takes_spare && wants_spare(machine, &place, memo);
    bool is_unrivalled = place.is_uncounted && owed_inside(machine, &place, memo) == 0;
    bool is_exact = from->prospect != LD_PROSPECT_UNTIED || (limits.only_ends && place.level != 0);
    if (!is_exact) {
        place.json = ld_json_abstract(machine, place.json, limits, memo);
    } else if (limits.only_ends && ld_json_phase(place.json) <= LD_PHASE_ITEM_DONE) {
        place.json = ld_json_with_extra(place.json, 0); /* the whitespace */
    }
    if (from->prospect == LD_PROSPECT_UNTIED && place.position >= LD_IN_STRING &&
        (is_unrivalled || is_forgotten(machine, place.text) ||
         (!is_exact && may_forget(machine, &place, memo)))) {
        place.text = forgotten_text(machine, &place);
    }
    if (memcmp(&place, &from->place, sizeof place) == 0) {
        return state;
    }
    state = ld_json_intern(machine, LD_RECORD_PLACE, &place, sizeof place, sizeof *from);
    if (state != LD_DEAD && ld_unique_at(machine, state)->prospect == LD_PROSPECT_UNKNOWN) {
        ld_unique_at(machine, state)->prospect = from->prospect;
    }
    return state;
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    return ld_unique_abstract(machine_of(recogniser), state, limits, memo);
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_json_machine *machine = machine_of(recogniser);
    return ld_json_is_blind_past_ascii(machine, ld_unique_at(machine, state)->place.json);
}

static uint32_t size_of(const struct ld_json_machine *machine, uint32_t value) {
    return value == 0 ? 0 : ld_value_at(machine, value)->size;
}

/* A tie lasts only as far as an earlier item goes. That lies within a finished item of the
 * outermost array, or within the open one and the token. Then the JSON machine's bound holds. */
uint32_t ld_unique_farthest(struct ld_json_machine *machine, ld_state state, struct ld_reach reach,
                            struct ld_memo *memo) {
    struct ld_json_place place = ld_unique_at(machine, state)->place;
    uint64_t tied = (uint64_t)reach.bytes + size_of(machine, place.text);
    for (uint32_t id = place.level; id != 0; id = ld_level_at(machine, id)->outer) {
        const struct ld_open_container *level = ld_level_at(machine, id);
        if (level->outer != 0) {
            tied += (uint64_t)size_of(machine, level->so_far) + size_of(machine, level->key);
        } else if (tied < ld_value_at(machine, level->so_far)->largest_part) {
            tied = ld_value_at(machine, level->so_far)->largest_part;
        }
    }
    return ld_distance_of(tied + ld_json_farthest(machine, place.json, reach, memo));
}

static uint32_t farthest(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo) {
    return ld_unique_farthest(machine_of(recogniser), state, reach, memo);
}

/* An item that may yet equal an earlier one can need an optional key to differ from it. */
static bool direct_bytes(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_byte_set *bytes) {
    struct ld_json_machine *machine = machine_of(recogniser);
    const struct ld_unique_state *at = ld_unique_at(machine, state);
    return at->prospect == LD_PROSPECT_UNTIED &&
           ld_json_direct_bytes(machine, at->place.json, bytes);
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    struct ld_json_machine *machine = machine_of(recogniser);
    return ld_json_has_captured(machine, ld_unique_at(machine, state)->place.json);
}

const struct ld_guide ld_unique_guide = {estimate, abstract,     is_blind_past_ascii,
                                         farthest, direct_bytes, has_captured};
