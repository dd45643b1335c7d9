/* The JSON machine has judged each byte, so the text here is known to be well formed. */
#include "mask/json/unique/place.h"

#include "base/utf8.h"
#include "mask/json/branches.h"
#include "mask/json/escapes.h"
#include "mask/json/frame.h"
#include "mask/json/number.h"
#include "mask/json/numeral.h"
#include "mask/json/spare.h"
#include "mask/json/unique/index.h"
#include "mask/json/value.h"

/* ---- The machine's side ---- */

static bool ends_compared_item(const struct ld_json_machine *machine, ld_state state) {
    return ld_json_phase(state) == LD_PHASE_ITEM_DONE &&
           ((const struct ld_frame *)ld_json_record(machine, state))->shape->arrays.is_compared;
}

bool ld_is_before_compared_item(const struct ld_json_machine *machine, ld_state json) {
    struct ld_states gaps = ld_branches_of(machine, &json);
    for (size_t i = 0; i < gaps.count && ld_json_phase(gaps.states[i]) == LD_PHASE_VALUE; i++) {
        const struct ld_slot *slot = ld_json_record(machine, gaps.states[i]);
        if (ends_compared_item(machine, slot->continuation)) {
            return true;
        }
    }
    return false;
}

static ld_state after_repeat(struct ld_json_machine *machine, ld_state json) {
    struct ld_states members = ld_branches_of(machine, &json);
    size_t begin = ld_branches_begin(machine);
    for (size_t i = 0; i < members.count; i++) {
        if (!ends_compared_item(machine, members.states[i])) {
            ld_branches_add(machine, members.states[i]);
        }
    }
    return ld_branches_end(machine, begin);
}

static ld_state after_word(struct ld_json_machine *machine, ld_state json) {
    struct ld_states members = ld_branches_of(machine, &json);
    size_t begin = ld_branches_begin(machine);
    for (size_t i = 0; i < members.count; i++) {
        ld_state member = members.states[i];
        enum ld_json_phase phase = ld_json_phase(member);
        ld_branches_add(machine, phase == LD_PHASE_NUMBER    ? ld_number_end(machine, member)
                                 : phase == LD_PHASE_NUMERAL ? ld_numeral_end(machine, member)
                                 : phase == LD_PHASE_LITERAL ? LD_DEAD
                                                             : member);
    }
    return ld_branches_end(machine, begin);
}

/* ---- Levels ---- */

static void set_level(struct ld_json_machine *machine, struct ld_json_place *place,
                      struct ld_open_container level, enum ld_position position) {
    *place = (struct ld_json_place){
        place->json, ld_json_intern(machine, LD_RECORD_LEVEL, &level, sizeof level, sizeof level),
        .position = position, .is_uncounted = place->is_uncounted};
}

static void open_level(struct ld_json_machine *machine, struct ld_json_place *place,
                       enum ld_value_kind kind) {
    struct ld_open_container level = {
        .outer = place->level,
        .depth = place->level == 0 ? 1 : ld_level_at(machine, place->level)->depth + 1,
        .so_far = ld_value_empty(machine, kind),
        .is_compared = ld_is_before_compared_item(machine, place->json),
    };
    set_level(machine, place, level, LD_BEFORE_VALUE);
}

static bool wants_key(const struct ld_json_machine *machine,
                      const struct ld_open_container *level) {
    return level->key == 0 && ld_value_at(machine, level->so_far)->kind == LD_VALUE_OBJECT;
}

bool ld_place_is_in_key(const struct ld_json_machine *machine, const struct ld_json_place *place) {
    return place->position == LD_IN_STRING &&
           wants_key(machine, ld_level_at(machine, place->level));
}

static void add_value(struct ld_json_machine *machine, struct ld_json_place *place,
                      uint32_t value) {
    struct ld_open_container level = *ld_level_at(machine, place->level);
    if (wants_key(machine, &level)) {
        level.key = value;
        set_level(machine, place, level, LD_BEFORE_VALUE);
        return;
    }
    if (level.is_compared && ld_items_have(machine, level.so_far, value)) {
        place->json = after_repeat(machine, place->json);
    }
    if (place->is_uncounted && level.outer == 0 && place->json != LD_DEAD) {
        place->json = ld_spare_after_item(machine, place->json);
        place->is_uncounted = false;
    } else {
        level.so_far = ld_value_with(machine, level.so_far, level.key, value);
    }
    level.key = 0;
    set_level(machine, place, level, LD_AFTER_VALUE);
}

static void close_level(struct ld_json_machine *machine, struct ld_json_place *place) {
    const struct ld_open_container *level = ld_level_at(machine, place->level);
    *place = (struct ld_json_place){place->json, .level = level->outer,
                                    .is_uncounted = place->is_uncounted};
    if (level->outer != 0) {
        add_value(machine, place, level->so_far);
    }
}

/* ---- Bytes ---- */

static uint32_t unit_at(const uint8_t *digits) {
    uint32_t unit = 0;
    for (size_t i = 0; i < 4; i++) {
        unit = unit * 16 + (uint32_t)ld_hex_value(digits[i]);
    }
    return unit;
}

/* False for an escape that is not whole yet. */
static bool decode_escape(struct ld_bytes text, uint32_t *character) {
    if (text.size == 2 && text.data[1] != 'u') {
        *character = ld_escaped_by(text.data[1]);
        return true;
    }
    if (text.size == 12) {
        *character =
            0x10000 + (unit_at(text.data + 2) - 0xD800) * 0x400 + unit_at(text.data + 8) - 0xDC00;
        return true;
    }
    *character = text.size == 6 ? unit_at(text.data + 2) : 0;
    return text.size == 6 && (*character < 0xD800 || *character > 0xDBFF);
}

static void read_escape(struct ld_json_machine *machine, struct ld_json_place *place,
                        uint8_t byte) {
    uint32_t before = place->escape != 0 ? place->escape : ld_value_empty(machine, LD_VALUE_WORD);
    place->escape = ld_value_with(machine, before, 0, byte);
    uint32_t character;
    if (decode_escape(ld_value_spell(machine, place->escape), &character)) {
        uint8_t encoded[4];
        size_t size = ld_utf8_encode(character, encoded);
        for (size_t i = 0; i < size; i++) {
            place->text = ld_value_with(machine, place->text, 0, encoded[i]);
        }
        place->escape = 0;
    }
}

static void read_gap(struct ld_json_machine *machine, struct ld_json_place *place,
                     ld_continuation gap, uint8_t byte) {
    if (byte == '[' || byte == '{') {
        open_level(machine, place, byte == '[' ? LD_VALUE_ARRAY : LD_VALUE_OBJECT);
    } else if (byte == ']' || byte == '}') {
        close_level(machine, place);
    } else if (byte == ',' || byte == ':') {
        place->position = LD_BEFORE_VALUE;
    } else if (byte == '"') {
        place->position = LD_IN_STRING;
        place->gap = gap;
        place->text = ld_value_empty(machine, LD_VALUE_STRING);
    } else if (!ld_json_is_whitespace(byte)) {
        place->position = LD_IN_WORD;
        place->gap = gap;
        place->text = ld_value_with(machine, ld_value_empty(machine, LD_VALUE_WORD), 0, byte);
    }
}

static bool is_alive(const struct ld_json_machine *machine, const struct ld_json_place *place) {
    return place->json != LD_DEAD && ld_meter_ok(ld_json_meter(machine));
}

bool ld_word_has_byte(uint8_t byte) {
    return ld_number_has_byte(byte) || (byte >= 'a' && byte <= 'z');
}

bool ld_place_end_word(struct ld_json_machine *machine, struct ld_json_place *place) {
    place->json = after_word(machine, place->json);
    if (is_alive(machine, place)) {
        add_value(machine, place, ld_value_of_word(machine, place->text));
    }
    return is_alive(machine, place);
}

bool ld_place_read(struct ld_json_machine *machine, struct ld_json_place *place, uint8_t byte) {
    if (place->position == LD_IN_WORD && !ld_word_has_byte(byte) &&
        !ld_place_end_word(machine, place)) {
        return false;
    }
    ld_state before = place->json;
    place->json = ld_json_step(machine, before, byte);
    if (!is_alive(machine, place)) {
        return false;
    }
    if (place->level == 0) {
        if (byte == '[' && ld_is_before_compared_item(machine, place->json)) {
            open_level(machine, place, LD_VALUE_ARRAY);
        }
    } else if (place->position < LD_IN_STRING) {
        read_gap(machine, place, (ld_continuation)before, byte);
    } else if (place->escape != 0 || byte == '\\') {
        read_escape(machine, place, byte);
    } else if (byte == '"') {
        add_value(machine, place, place->text);
    } else {
        place->text = ld_value_with(machine, place->text, 0, byte);
    }
    return is_alive(machine, place);
}
