/* A state names what follows its value, so its distance from a match is what its innermost value
 * lacks, and then the distance of that continuation. After [["a it is 1, and then 2. */
#include "mask/regex/distance.h"
#include "base/bitset.h"
#include "base/utf8.h"
#include "mask/json/branches.h"
#include "mask/json/float_spelling.h"
#include "mask/json/guide.h"
#include "mask/json/name.h"
#include "mask/json/numeral.h"
#include "mask/json/object.h"
#include "mask/json/sizes.h"
#include "mask/json/string.h"
#include "mask/json/value.h"

enum {
    MOST_MORE_LETTERS = 4 /* to get past the names that are taken */
};

static const struct ld_estimate nowhere = {.distance = LD_FAR};

static struct ld_estimate estimate_of(struct ld_sizes sizes, ld_state state);

static struct ld_estimate by_byte(struct ld_sizes sizes, ld_state state, uint8_t byte) {
    struct ld_estimate rest = estimate_of(sizes, ld_json_step(sizes.machine, state, byte));
    return ld_estimate_plus((struct ld_estimate){1, LD_BYTE_MOVE(byte)}, rest.distance);
}

/* The distance after a frame's last member or item, and the `optional` of ld_size_of_rest. */
struct after_value {
    uint32_t distance;
    uint32_t optional;
};

static struct after_value after_value(struct ld_sizes sizes, const struct ld_frame *frame) {
    uint64_t known;
    if (!ld_memo_find(sizes.memo, frame, 0, &known)) {
        uint32_t optional;
        uint64_t rest = ld_size_of_rest(sizes, frame, &optional);
        rest = ld_distance_of(rest + estimate_of(sizes, frame->continuation).distance);
        known = ld_memo_put(sizes.memo, frame, 0, (uint64_t)optional << 32 | rest);
    }
    return (struct after_value){(uint32_t)known, (uint32_t)(known >> 32)};
}

/* The distance once a frame has one more member or item, for which it had counted `counted`. */
static uint32_t less(uint32_t distance, uint32_t counted) {
    return distance == LD_FAR || counted >= distance ? distance : distance - counted;
}

static uint32_t after_unique_item(struct ld_sizes sizes, const struct ld_frame *frame) {
    const struct ld_arrays *arrays = &frame->shape->arrays;
    return less(after_value(sizes, frame).distance,
                frame->count < arrays->min_count ? 1 + ld_size_of_node(sizes, arrays->rest[0]) : 0);
}

/* With so many more items than the frame has counted. */
static uint32_t move_after_value(const struct ld_frame *frame, uint32_t more) {
    bool is_array = frame->shape->type == LD_JSON_ARRAY;
    uint32_t least = ld_frame_min_count(frame);
    bool goes_on = frame->required > 0 || frame->unmet != 0 || frame->count + more < least;
    return LD_BYTE_MOVE(goes_on ? ',' : is_array ? ']' : '}');
}

static struct ld_estimate before_value(struct ld_sizes sizes, ld_state state) {
    const struct ld_slot *slot = ld_json_record(sizes.machine, state);
    uint32_t after = slot->unique_in == LD_DEAD
                         ? estimate_of(sizes, slot->continuation).distance
                         : after_unique_item(sizes, ld_json_record(sizes.machine, slot->unique_in));
    struct ld_estimate value = ld_estimate_plus((struct ld_estimate){.distance = after},
                                                ld_size_of_node(sizes, slot->node));
    return slot->if_empty == LD_DEAD ? value
                                     : ld_estimate_shorter(value, by_byte(sizes, state, ']'));
}

static struct ld_bytes rest_of(const struct ld_name_cursor *cursor,
                               const struct ld_property *property) {
    return (struct ld_bytes){property->name.data + cursor->size,
                             property->name.size - cursor->size};
}

/* The first move of a character's shortest spelling. */
static uint32_t move_toward(uint32_t character) {
    uint8_t encoded[4];
    if (character == LD_NO_CHARACTER) {
        return LD_BYTE_MOVE('"');
    }
    ld_utf8_encode(character, encoded);
    return LD_BYTE_MOVE(ld_size_of_name((struct ld_bytes){encoded, 1}) > 1 ? '\\' : encoded[0]);
}

static uint32_t first_character(struct ld_bytes text) {
    return text.size == 0 ? LD_NO_CHARACTER : ld_utf8_decode(text.data, text.size).character;
}

/* Whether a name that ends at the cursor would be a property, or one that has been seen. */
static bool is_taken(const struct ld_name_cursor *cursor) {
    return ld_seen_has(cursor->seen) ||
           (cursor->first < cursor->end &&
            rest_of(cursor, cursor->rules->properties[cursor->first]).size == 0);
}

/* The next character of the shortest name that is no property. */
static uint32_t next_of_other_name(struct ld_sizes sizes, const struct ld_name_cursor *cursor) {
    return ld_term_first_character(sizes.machine->pool, cursor->term, is_taken(cursor), sizes.memo);
}

/* Toward the first name that is not taken, among those with that many more preferred characters. */
static uint32_t move_to_free_name(struct ld_json_machine *machine,
                                  const struct ld_name_cursor *cursor, uint32_t length) {
    if (length == 0) {
        return is_taken(cursor) ? LD_NO_MOVE : LD_BYTE_MOVE('"');
    }
    for (const char *letter = LD_PREFERRED_CHARACTERS;
         *letter != '\0' && ld_meter_work(ld_json_meter(machine), 1); letter++) {
        struct ld_name_cursor next;
        if (ld_name_advance(machine, cursor, (uint32_t)*letter, &next) &&
            move_to_free_name(machine, &next, length - 1) != LD_NO_MOVE) {
            return LD_BYTE_MOVE(*letter);
        }
    }
    return LD_NO_MOVE;
}

/* Up to the closing quote. Free text passes over the names that are taken, which spares the search
 * from trying each, and keeps to letters and digits. */
static struct ld_estimate to_other_name(struct ld_sizes sizes,
                                        const struct ld_name_cursor *cursor) {
    uint32_t least = ld_term_distance(sizes.machine->pool, cursor->term, is_taken(cursor));
    bool is_crowded = cursor->rules->is_free_text && ld_name_is_known(cursor);
    for (uint32_t length = least; is_crowded && length < least + MOST_MORE_LETTERS; length++) {
        uint32_t move = move_to_free_name(sizes.machine, cursor, length);
        if (move != LD_NO_MOVE) {
            return (struct ld_estimate){length, move};
        }
    }
    return (struct ld_estimate){least, move_toward(next_of_other_name(sizes, cursor))};
}

static struct ld_estimate by_property(struct ld_sizes sizes, const struct ld_name_cursor *cursor,
                                      const struct ld_property *written, struct after_value after) {
    struct ld_bytes rest = rest_of(cursor, written);
    const struct ld_property *property = ld_property_meant(written);
    uint32_t counted = property->required ? ld_size_of_property(sizes, property) : after.optional;
    struct ld_estimate estimate = {less(after.distance, counted),
                                   move_toward(first_character(rest))};
    return ld_estimate_plus(estimate, (uint64_t)ld_size_of_name(rest) + sizeof "\":" - 1 +
                                          ld_size_of_node(sizes, property->value));
}

/* From the closing quote of a key that no property names. */
static uint64_t after_other_key(struct ld_sizes sizes, const struct ld_name_rules *rules,
                                struct after_value after) {
    const struct ld_frame *frame = rules->frame;
    if (frame->unmet != 0) {
        return estimate_of(sizes, ld_object_after_other(sizes.machine, rules, frame->seen))
            .distance;
    }
    const struct ld_key_class *class = &frame->shape->objects.classes[rules->class_index];
    return UINT64_C(1) + ld_size_of_node(sizes, class->values[0]) +
           less(after.distance, rules->is_uncounted ? 0 : after.optional);
}

/* From the end of a match of the term. */
static uint64_t after_other_name(struct ld_sizes sizes, const struct ld_name_rules *rules,
                                 struct after_value after) {
    if (rules->frame->shape->type == LD_JSON_OBJECT) {
        return after_other_key(sizes, rules, after);
    }
    return rules->is_uncounted ? after.distance : after_unique_item(sizes, rules->frame);
}

static struct ld_estimate in_name(struct ld_sizes sizes, ld_state state) {
    struct ld_json_machine *machine = sizes.machine;
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    const struct ld_name_rules *rules = cursor->rules;
    struct after_value after = after_value(sizes, rules->frame);
    if (ld_is_float_spelling(machine, state)) {
        return ld_estimate_plus(ld_float_spelling_estimate(machine, state),
                                after_other_name(sizes, rules, after));
    }
    struct ld_estimate best = nowhere;
    if (cursor->term != LD_TERM_EMPTY) {
        if (ld_json_phase(state) == LD_PHASE_NAME) {
            best = ld_estimate_plus(to_other_name(sizes, cursor), 1);
        } else {
            best.distance = ld_term_distance(machine->pool, cursor->term, is_taken(cursor));
            best.move = best.distance == 0 ? move_after_value(rules->frame, !rules->is_uncounted)
                                           : LD_NO_MOVE;
        }
        best = ld_estimate_plus(best, after_other_name(sizes, rules, after));
    }
    ld_meter_work(ld_json_meter(machine), (cursor->end - cursor->first) / 2);
    for (uint32_t i = cursor->first; i < cursor->end; i++) {
        if (ld_object_offers(machine, rules, rules->properties[i])) {
            best =
                ld_estimate_shorter(best, by_property(sizes, cursor, rules->properties[i], after));
        }
    }
    return best;
}

static struct ld_estimate in_string(struct ld_sizes sizes, ld_state state) {
    struct ld_strings rest = ld_string_rest(sizes.machine, state);
    uint32_t length = ld_term_distance(sizes.machine->pool, rest.term, rest.min_length);
    uint32_t next =
        ld_term_first_character(sizes.machine->pool, rest.term, rest.min_length, sizes.memo);
    return ld_estimate_plus((struct ld_estimate){length, move_toward(next)},
                            UINT64_C(1) + estimate_of(sizes, ld_json_extra(state)).distance);
}

static struct ld_estimate in_number(struct ld_sizes sizes, ld_state state) {
    struct ld_estimate own = ld_number_estimate(sizes, state);
    struct ld_estimate after = estimate_of(sizes, ld_json_extra(state));
    return own.distance == 0 ? after : ld_estimate_plus(own, after.distance);
}

static struct ld_estimate in_literal(struct ld_sizes sizes, ld_state state) {
    struct ld_byte_set next = {0};
    ld_json_next_bytes(sizes.machine, state, &next);
    return by_byte(sizes, state, (uint8_t)('a' - 1 + __builtin_ctz(next.bits['a' / 32])));
}

/* Tries the next byte of a character, if it is still in `untried`. */
static struct ld_estimate by_character(struct ld_sizes sizes, ld_state state, uint32_t character,
                                       struct ld_byte_set *untried) {
    uint8_t byte = ld_spelling_toward(state, character);
    if (character == LD_NO_CHARACTER || !ld_bitset_has(untried->bits, byte)) {
        return nowhere;
    }
    ld_bitset_remove(untried->bits, byte);
    return by_byte(sizes, state, byte);
}

/* The least that the state takes. */
static uint8_t first_byte(struct ld_json_machine *machine, ld_state state) {
    struct ld_byte_set next = {0};
    ld_json_next_bytes(machine, state, &next);
    uint32_t byte = ld_byte_set_next(&next, 0);
    while (byte < UINT8_MAX && ld_json_step(machine, state, (uint8_t)byte) == LD_DEAD) {
        byte = ld_byte_set_next(&next, byte + 1);
    }
    return (uint8_t)byte;
}

/* It finishes the character so that the string has the fewest characters, not the fewest bytes. An
 * abstraction has forgotten how much room is left, which may be too little for any other way. */
static struct ld_estimate in_character_of_string(struct ld_sizes sizes, ld_state state,
                                                 ld_state whole) {
    struct ld_json_machine *machine = sizes.machine;
    struct ld_strings tight = ld_string_rest(machine, whole);
    if (tight.term == LD_TERM_ANYTHING) {
        return by_byte(sizes, state, first_byte(machine, state));
    }
    tight.max_length =
        ld_term_distance(machine->pool, tight.term, tight.min_length + (tight.min_length == 0));
    for (; tight.max_length < LD_FAR && ld_meter_work(ld_json_meter(machine), 1);
         tight.max_length++) {
        ld_state within =
            ld_json_with_extra(ld_string_start(machine, &tight), ld_json_extra(whole));
        if (within != LD_DEAD && ld_spelling_can_finish(machine, within, state)) {
            return by_byte(sizes, state,
                           first_byte(machine, ld_spelling_like(machine, within, state)));
        }
    }
    return nowhere;
}

/* It finishes the character in the first way that it can, or as the term or some property on offer
 * would have it. */
static struct ld_estimate in_character_of_name(struct ld_sizes sizes, ld_state state,
                                               const struct ld_name_cursor *cursor) {
    struct ld_json_machine *machine = sizes.machine;
    struct ld_byte_set untried = {0};
    ld_json_next_bytes(machine, state, &untried);
    uint8_t first = first_byte(machine, state);
    ld_bitset_remove(untried.bits, first);
    struct ld_estimate best = by_byte(sizes, state, first);
    best = ld_estimate_shorter(
        best, by_character(sizes, state, next_of_other_name(sizes, cursor), &untried));
    for (uint32_t i = cursor->first; i < cursor->end; i++) {
        const struct ld_property *property = cursor->rules->properties[i];
        if (ld_object_offers(machine, cursor->rules, property)) {
            uint32_t character = first_character(rest_of(cursor, property));
            best = ld_estimate_shorter(best, by_character(sizes, state, character, &untried));
        }
    }
    return best;
}

static struct ld_estimate in_character(struct ld_sizes sizes, ld_state state) {
    ld_state whole = ld_spelling_whole(sizes.machine, state);
    return ld_json_phase(whole) == LD_PHASE_NAME
               ? in_character_of_name(sizes, state, ld_json_record(sizes.machine, whole))
               : in_character_of_string(sizes, state, whole);
}

static struct ld_estimate in_union(struct ld_sizes sizes, ld_state state) {
    const void *record = ld_json_record(sizes.machine, state);
    uint64_t known;
    if (!ld_memo_find(sizes.memo, record, 0, &known)) {
        struct ld_states members = ld_branches_of(sizes.machine, &state);
        struct ld_estimate best = nowhere;
        for (size_t i = 0; i < members.count; i++) {
            best = ld_estimate_shorter(best, estimate_of(sizes, members.states[i]));
        }
        known = ld_memo_put(sizes.memo, record, 0, ld_estimate_pack(best));
    }
    return ld_estimate_unpack(known);
}

static struct ld_estimate estimate_of(struct ld_sizes sizes, ld_state state) {
    struct ld_json_machine *machine = sizes.machine;
    switch (ld_meter_work(ld_json_meter(machine), 1) ? ld_json_phase(state) : LD_PHASE_DEAD) {
    case LD_PHASE_END:
        return (struct ld_estimate){0};
    case LD_PHASE_VALUE:
        return before_value(sizes, state);
    case LD_PHASE_COLON:
        return by_byte(sizes, state, ':');
    case LD_PHASE_FIRST_KEY:
        return ld_json_step(machine, state, '}') != LD_DEAD ? by_byte(sizes, state, '}')
                                                            : by_byte(sizes, state, '"');
    case LD_PHASE_NEXT_KEY:
        return by_byte(sizes, state, '"');
    case LD_PHASE_MEMBER_DONE:
    case LD_PHASE_ITEM_DONE:
        return (struct ld_estimate){after_value(sizes, ld_json_record(machine, state)).distance,
                                    move_after_value(ld_json_record(machine, state), 0)};
    case LD_PHASE_LITERAL:
        return in_literal(sizes, state);
    case LD_PHASE_NUMBER:
        return in_number(sizes, state);
    case LD_PHASE_STRING:
    case LD_PHASE_COUNTED_STRING:
        return in_string(sizes, state);
    case LD_PHASE_NAME:
    case LD_PHASE_NUMERAL:
        return in_name(sizes, state);
    case LD_PHASE_PARTIAL:
        return in_character(sizes, state);
    case LD_PHASE_UNION:
        return in_union(sizes, state);
    default:
        return nowhere;
    }
}

struct ld_estimate ld_json_estimate(struct ld_json_machine *machine, ld_state state,
                                    struct ld_memo *memo) {
    return estimate_of((struct ld_sizes){machine, .memo = memo}, state);
}

static bool owes_only_required_keys(const struct ld_frame *frame) {
    return frame->unmet == 0 &&
           (uint64_t)frame->count + frame->required >= frame->shape->objects.min_count;
}

/* The branch for a key's first class reads the properties, and so speaks for the others. */
static bool toward_required_key(const struct ld_json_machine *machine,
                                const struct ld_name_cursor *cursor, struct ld_byte_set *bytes) {
    const struct ld_name_rules *rules = cursor->rules;
    bool found = false;
    ld_meter_work(ld_json_meter(machine), (cursor->end - cursor->first) / 16);
    for (uint32_t i = cursor->first; i < cursor->end; i++) {
        const struct ld_property *property = rules->properties[i];
        if (ld_property_meant(property)->required && ld_object_offers(machine, rules, property)) {
            uint32_t move = move_toward(first_character(rest_of(cursor, property)));
            ld_byte_set_add(bytes, (uint8_t)(move - LD_BYTE_MOVE(0)));
            found = true;
        }
    }
    return (found || rules->class_index > 0) && owes_only_required_keys(rules->frame);
}

bool ld_json_direct_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes) {
    struct ld_states members = ld_branches_of(machine, &state);
    struct ld_byte_set own = {0};
    for (size_t i = 0; i < members.count; i++) {
        if (ld_json_phase(members.states[i]) != LD_PHASE_NAME ||
            !toward_required_key(machine, ld_json_record(machine, members.states[i]), &own)) {
            return false;
        }
    }
    ld_byte_set_unite(bytes, own);
    return ld_byte_set_count(&own) > 0;
}
