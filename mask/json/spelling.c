#include "mask/json/spelling.h"

#include "base/utf8.h"
#include "mask/json/escapes.h"
#include "mask/json/name.h"
#include "mask/json/string.h"

enum {
    FIRST_HIGH = 0xD800,
    FIRST_LOW = 0xDC00,
    LAST_LOW = 0xDFFF,
    FIRST_ASTRAL = 0x10000,
    SURROGATE_BITS = 10,
};

enum form {
    BACKSLASH,
    HEX,           /* after \u */
    LOW_BACKSLASH, /* before each part of the second half of a surrogate pair */
    LOW_U,
    LOW_HEX,
    UTF8_OF_2,
    UTF8_OF_3,
    UTF8_OF_4,
};

/* The extra bits of LD_PHASE_PARTIAL. Its record is the state before the character. */
union partial {
    struct {
        unsigned form : 3;
        unsigned left : 3;              /* hex digits or continuation bytes */
        unsigned high : SURROGATE_BITS; /* of the pair's first half */
        unsigned value : 16;            /* of the digits or bytes so far */
    };
    uint32_t bits;
};

static const struct ld_content *content_of(ld_state state) {
    return ld_json_phase(state) == LD_PHASE_NAME ? &ld_name_content : &ld_string_content;
}

ld_state ld_spelling_whole(const struct ld_json_machine *machine, ld_state state) {
    bool is_partial = ld_json_phase(state) == LD_PHASE_PARTIAL;
    return is_partial ? *(const ld_state *)ld_json_record(machine, state) : state;
}

/* `state` is between characters, or inside the same one. */
static ld_state with_partial(struct ld_json_machine *machine, ld_state state,
                             union partial partial) {
    if (ld_json_phase(state) != LD_PHASE_PARTIAL) {
        if (machine->last_whole != state || machine->last_whole_id == 0) {
            machine->last_whole = state;
            machine->last_whole_id =
                ld_json_intern(machine, LD_RECORD_STATE, &state, sizeof state, sizeof state);
        }
        state = ld_json_state(LD_PHASE_PARTIAL, machine->last_whole_id);
    }
    return ld_json_with_extra(state, partial.bits);
}

ld_state ld_spelling_like(struct ld_json_machine *machine, ld_state whole, ld_state state) {
    if (whole == LD_DEAD || ld_json_phase(state) != LD_PHASE_PARTIAL) {
        return whole;
    }
    return with_partial(machine, whole, (union partial){.bits = ld_json_extra(state)});
}

bool ld_spelling_in_escape(ld_state state) {
    union partial partial = {.bits = ld_json_extra(state)};
    return ld_json_phase(state) == LD_PHASE_PARTIAL && partial.form < UTF8_OF_2;
}

/* ---- Which characters a partial one may become ---- */

static struct ld_range clip(struct ld_range range, uint32_t first, uint32_t last) {
    return (struct ld_range){range.first > first ? range.first : first,
                             range.last < last ? range.last : last};
}

static struct ld_range completions(uint32_t value, unsigned missing_bits) {
    return (struct ld_range){value << missing_bits, ((value + 1) << missing_bits) - 1};
}

static uint32_t join_pair(uint32_t high, uint32_t low) {
    return FIRST_ASTRAL + ((high - FIRST_HIGH) << SURROGATE_BITS) + (low - FIRST_LOW);
}

static bool takes(struct ld_json_machine *machine, ld_state whole, struct ld_range range) {
    return range.first <= range.last &&
           content_of(whole)->takes_any(machine, whole, range.first, range.last);
}

static bool takes_scalar(struct ld_json_machine *machine, ld_state whole, struct ld_range range) {
    return takes(machine, whole, clip(range, 0, FIRST_HIGH - 1)) ||
           takes(machine, whole, clip(range, LAST_LOW + 1, LD_MAX_CHARACTER));
}

/* Whether one of these code units can follow a first \u. */
static bool takes_unit(struct ld_json_machine *machine, ld_state whole, struct ld_range units) {
    struct ld_range high = clip(units, FIRST_HIGH, FIRST_LOW - 1);
    if (high.first <= high.last && takes(machine, whole,
                                         (struct ld_range){join_pair(high.first, FIRST_LOW),
                                                           join_pair(high.last, LAST_LOW)})) {
        return true;
    }
    if (!content_of(whole)->is_listed(machine, whole)) {
        return takes_scalar(machine, whole, units);
    }
    return takes(machine, whole, clip(units, 0, ' ' - 1)) ||
           takes_scalar(machine, whole, clip(units, '~' + 1, LD_MAX_CHARACTER));
}

static bool takes_low(struct ld_json_machine *machine, ld_state whole, uint32_t high,
                      struct ld_range units) {
    struct ld_range low = clip(units, FIRST_LOW, LAST_LOW);
    return low.first <= low.last &&
           takes(machine, whole,
                 (struct ld_range){join_pair(high, low.first), join_pair(high, low.last)});
}

static bool takes_escape(struct ld_json_machine *machine, ld_state whole) {
    return takes_unit(machine, whole, (struct ld_range){0, UINT16_MAX}) ||
           takes(machine, whole, (struct ld_range){'"', '"'}) ||
           takes(machine, whole, (struct ld_range){'\\', '\\'}) ||
           takes(machine, whole, (struct ld_range){'/', '/'});
}

static bool takes_utf8(struct ld_json_machine *machine, ld_state whole, enum form form,
                       uint32_t value, unsigned left) {
    static const struct ld_range sizes[] = {
        {0x80, 0x7FF}, {0x800, 0xFFFF}, {FIRST_ASTRAL, LD_MAX_CHARACTER}};
    struct ld_range size = sizes[form - UTF8_OF_2];
    return takes_scalar(machine, whole, clip(completions(value, 6 * left), size.first, size.last));
}

bool ld_spelling_can_finish(struct ld_json_machine *machine, ld_state whole, ld_state state) {
    union partial partial = {.bits = ld_json_extra(state)};
    uint32_t high = FIRST_HIGH + partial.high;
    switch (partial.form) {
    case BACKSLASH:
        return takes_escape(machine, whole);
    case HEX:
        return takes_unit(machine, whole, completions(partial.value, 4 * partial.left));
    case LOW_BACKSLASH:
    case LOW_U:
        return takes_low(machine, whole, high, (struct ld_range){FIRST_LOW, LAST_LOW});
    case LOW_HEX:
        return takes_low(machine, whole, high, completions(partial.value, 4 * partial.left));
    default:
        return takes_utf8(machine, whole, partial.form, partial.value, partial.left);
    }
}

/* ---- Steps ---- */

static ld_state append(struct ld_json_machine *machine, ld_state whole, uint32_t character) {
    return content_of(whole)->append(machine, whole, character);
}

/* `value` and `left` include the byte just read. */
static ld_state read_utf8(struct ld_json_machine *machine, ld_state state, enum form form,
                          uint32_t value, unsigned left) {
    ld_state whole = ld_spelling_whole(machine, state);
    if (left == 0) {
        return append(machine, whole, value);
    }
    if (!takes_utf8(machine, whole, form, value, left)) {
        return LD_DEAD;
    }
    return with_partial(machine, state, (union partial){{form, left, .value = value}});
}

static ld_state read_hex(struct ld_json_machine *machine, ld_state state, union partial partial,
                         uint8_t byte) {
    int digit = ld_hex_value(byte);
    if (digit < 0) {
        return LD_DEAD;
    }
    ld_state whole = ld_spelling_whole(machine, state);
    uint32_t high = FIRST_HIGH + partial.high;
    uint32_t unit = partial.value * 16U + (uint32_t)digit;
    partial.value = unit;
    partial.left--;
    struct ld_range units = completions(unit, 4 * partial.left);
    if (partial.form == HEX ? !takes_unit(machine, whole, units)
                            : !takes_low(machine, whole, high, units)) {
        return LD_DEAD;
    }
    if (partial.left > 0) {
        return with_partial(machine, state, partial);
    }
    if (unit >= FIRST_HIGH && unit < FIRST_LOW) {
        return with_partial(machine, state,
                            (union partial){{LOW_BACKSLASH, .high = unit - FIRST_HIGH}});
    }
    return append(machine, whole, partial.form == HEX ? unit : join_pair(high, unit));
}

static ld_state read_escape(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    ld_state whole = ld_spelling_whole(machine, state);
    if (byte == 'u' && takes_unit(machine, whole, (struct ld_range){0, UINT16_MAX})) {
        return with_partial(machine, state, (union partial){{HEX, .left = 4}});
    }
    uint8_t character = ld_escaped_by(byte);
    return character == 0 ? LD_DEAD : append(machine, whole, character);
}

static ld_state step_partial(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    union partial partial = {.bits = ld_json_extra(state)};
    switch (partial.form) {
    case BACKSLASH:
        return read_escape(machine, state, byte);
    case HEX:
    case LOW_HEX:
        return read_hex(machine, state, partial, byte);
    case LOW_BACKSLASH:
        partial.form = LOW_U;
        return byte == '\\' ? with_partial(machine, state, partial) : LD_DEAD;
    case LOW_U:
        partial.form = LOW_HEX;
        partial.left = 4;
        return byte == 'u' ? with_partial(machine, state, partial) : LD_DEAD;
    default:
        return (byte & 0xC0) != 0x80
                   ? LD_DEAD
                   : read_utf8(machine, state, partial.form, partial.value * 64U + (byte & 0x3F),
                               partial.left - 1U);
    }
}

ld_state ld_spelling_step(struct ld_json_machine *machine, ld_state state, uint8_t byte) {
    if (ld_json_phase(state) == LD_PHASE_PARTIAL) {
        return step_partial(machine, state, byte);
    }
    if (byte == '"') {
        return content_of(state)->close(machine, state);
    }
    if (byte == '\\') {
        return takes_escape(machine, state)
                   ? with_partial(machine, state, (union partial){{.form = BACKSLASH}})
                   : LD_DEAD;
    }
    if (byte < 0x80) {
        return byte < ' ' ? LD_DEAD : append(machine, state, byte);
    }
    if (byte < 0xC0 || byte >= 0xF8) {
        return LD_DEAD;
    }
    unsigned left = byte >= 0xF0 ? 3 : byte >= 0xE0 ? 2 : 1;
    return read_utf8(machine, state, UTF8_OF_2 + left - 1, byte & (0x3FU >> left), left);
}

/* ---- Next bytes ---- */

static void partial_next_bytes(union partial partial, struct ld_byte_set *bytes) {
    if (partial.form >= UTF8_OF_2) {
        ld_byte_set_add_range(bytes, 0x80, 0xBF);
    } else if (partial.left > 0) {
        ld_byte_set_add_range(bytes, '0', '9');
        ld_byte_set_add_range(bytes, 'a', 'f');
        ld_byte_set_add_range(bytes, 'A', 'F');
    } else {
        for (const char *letter = LD_ESCAPE_LETTERS; *letter != '\0'; letter++) {
            ld_byte_set_add(bytes, (uint8_t)*letter);
        }
        ld_byte_set_add(bytes, 'u');
    }
}

uint8_t ld_spelling_toward(ld_state state, uint32_t character) {
    union partial partial = {.bits = ld_json_extra(state)};
    uint32_t unit = character < FIRST_ASTRAL ? character
                    : partial.form == HEX
                        ? FIRST_HIGH + ((character - FIRST_ASTRAL) >> SURROGATE_BITS)
                        : FIRST_LOW + character % (1U << SURROGATE_BITS);
    switch (partial.form) {
    case BACKSLASH:
        return ld_escape_letter(character) == 0 ? 'u' : ld_escape_letter(character);
    case HEX:
    case LOW_HEX:
        return (uint8_t) "0123456789abcdef"[(unit >> 4 * (partial.left - 1)) % 16];
    case LOW_BACKSLASH:
        return '\\';
    case LOW_U:
        return 'u';
    default:
        return (uint8_t)(0x80 | (character >> 6 * (partial.left - 1)) % 64);
    }
}

/* Whether a listed character that starts with one of the bytes has an escape. */
static bool has_escape(const struct ld_byte_set *first) {
    const uint32_t *bits = first->bits;
    uint32_t punctuation = 1U << '"' % 32 | 1U << '/' % 32;
    return (bits[0] | (bits[1] & punctuation) | (bits[2] & 1U << '\\' % 32) | bits[3] >> 31 |
            bits[6] | bits[7]) != 0;
}

void ld_spelling_next_bytes(struct ld_json_machine *machine, ld_state state,
                            struct ld_byte_set *bytes) {
    if (ld_json_phase(state) == LD_PHASE_PARTIAL) {
        partial_next_bytes((union partial){.bits = ld_json_extra(state)}, bytes);
        return;
    }
    const struct ld_content *content = content_of(state);
    content->first_bytes(machine, state, bytes);
    if (has_escape(bytes) || !content->is_listed(machine, state)) {
        ld_byte_set_add(bytes, '\\');
    }
    ld_byte_set_add(bytes, '"');
}
