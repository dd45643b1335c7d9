#include "mask/arguments/input.h"

#include "base/utf8.h"
#include "mask/arguments/gap.h"
#include "mask/arguments/styles.h"
#include "mask/guide.h"
#include "mask/json/escapes.h"
#include "mask/json/machine.h"
#include "mask/tokens/nodes.h"

/* A space stands for a run of whitespace. */
static const struct wrapping {
    const char *before;
    const char *after;
} wrappings[] = {
    [LD_ARGUMENTS_JSON] = {"{ \"input\" : \"", "\" }"},
    [LD_ARGUMENTS_QWEN_XML] = {"<parameter=input>\n", "\n</parameter>\n"},
};

enum stage {
    BEFORE_TEXT,
    IN_TEXT,
    IN_ESCAPE,
    /* Without escapes, what follows the text could also be more of it. Both readings are followed,
     * and the text ends with the first `after` that is whole. */
    AFTER_TEXT,
};

/* A state, unpacked. */
struct cursor {
    uint32_t text; /* the grammar's state, which is LD_DEAD once the text has surely ended */
    enum stage stage;
    uint32_t position; /* the bytes that have been read of the wrapping, or of the escape */
    uint32_t value;    /* the size of a run of whitespace, or the last digits of an escape */
};

enum {
    UNIT_SIZE = sizeof "\\u0000" - 1,
    FIRST_HIGH = 0xD800,
    FIRST_LOW = 0xDC00,
    LAST_LOW = 0xDFFF,
};

struct input_recogniser {
    struct ld_recogniser recogniser;
    struct ld_recogniser_type type;
    struct ld_recogniser *grammar;
    struct wrapping wrapping;
    bool has_escapes;
};

static ld_state pack(struct cursor cursor) {
    uint32_t own = cursor.value << 7 | cursor.position << 2 | cursor.stage;
    return own * (UINT64_C(1) << 32) | cursor.text;
}

static struct cursor unpack(ld_state state) {
    uint32_t own = (uint32_t)(state >> 32);
    return (struct cursor){(uint32_t)state, (enum stage)(own & 3), own >> 2 & 31, own >> 7};
}

static ld_state in_text(ld_state text) {
    return text == LD_DEAD ? LD_DEAD : pack((struct cursor){(uint32_t)text, .stage = IN_TEXT});
}

/* ---- JSON's escapes ---- */

static ld_state step_character(struct ld_recogniser *grammar, ld_state text, uint32_t character) {
    uint8_t bytes[4];
    return ld_recogniser_read(grammar, text,
                              (struct ld_bytes){bytes, ld_utf8_encode(character, bytes)});
}

/* A byte that is refused rules out all the characters that start so. */
static bool takes_one_of(struct ld_recogniser *grammar, ld_state text, uint32_t first,
                         uint32_t last) {
    for (uint32_t character = first; character <= last && ld_meter_work(grammar->meter, 1);) {
        if (character >= FIRST_HIGH && character <= LAST_LOW) {
            character = LAST_LOW + 1;
            continue;
        }
        uint8_t bytes[4];
        size_t size = ld_utf8_encode(character, bytes);
        size_t read = 0;
        ld_state state = text;
        while (state != LD_DEAD && read < size) {
            state = grammar->type->step(grammar, state, bytes[read++]);
        }
        if (state != LD_DEAD) {
            return true;
        }
        character = (character | ((1U << 6 * (size - read)) - 1)) + 1;
    }
    return false;
}

static uint32_t paired(uint32_t high, uint32_t low) {
    return 0x10000 + high % 0x400 * 0x400 + low % 0x400;
}

/* Whether the escape can still spell a character that the grammar takes. */
static bool can_finish_escape(struct ld_recogniser *grammar, struct cursor cursor) {
    bool is_second = cursor.position >= UNIT_SIZE;
    uint32_t size = cursor.position % UNIT_SIZE;
    uint32_t known_bits = size < 2 ? 0 : 4 * (size - 2);
    uint32_t first = cursor.value % (1U << known_bits) << (16 - known_bits);
    uint32_t last = first | 0xFFFFU >> known_bits;
    if (!is_second && takes_one_of(grammar, cursor.text, first, last)) {
        return true;
    }
    uint32_t least = is_second ? FIRST_LOW : FIRST_HIGH;
    first = first > least ? first : least;
    last = last < least + 0x3FF ? last : least + 0x3FF;
    uint32_t high = cursor.value >> known_bits;
    return first <= last &&
           (is_second ? takes_one_of(grammar, cursor.text, paired(high, first), paired(high, last))
                      : takes_one_of(grammar, cursor.text, paired(first, FIRST_LOW),
                                     paired(last, LAST_LOW)));
}

static ld_state step_escape(struct ld_recogniser *grammar, struct cursor cursor, uint8_t byte) {
    if (cursor.position == 1 && ld_escaped_by(byte) != 0) {
        return in_text(step_character(grammar, cursor.text, ld_escaped_by(byte)));
    }
    uint32_t index = cursor.position++ % UNIT_SIZE;
    if (index < 2 ? byte != (uint8_t) "\\u"[index] : ld_hex_value(byte) < 0) {
        return LD_DEAD;
    }
    cursor.value = index < 2 ? cursor.value : cursor.value << 4 | (uint32_t)ld_hex_value(byte);
    uint32_t unit = cursor.value & 0xFFFF;
    bool is_low = unit >= FIRST_LOW && unit <= LAST_LOW;
    if (cursor.position == 2 * UNIT_SIZE) {
        return in_text(step_character(grammar, cursor.text, paired(cursor.value >> 16, unit)));
    }
    if (cursor.position == UNIT_SIZE && (unit < FIRST_HIGH || unit >= FIRST_LOW)) {
        return is_low ? LD_DEAD : in_text(step_character(grammar, cursor.text, unit));
    }
    return can_finish_escape(grammar, cursor) ? pack(cursor) : LD_DEAD;
}

/* ---- Stepping ---- */

static bool read_wrapping(const char *wrapping, struct cursor *cursor, uint8_t byte) {
    if (wrapping[cursor->position] == ' ' && ld_json_is_whitespace(byte)) {
        return ++cursor->value <= LD_MOST_GAP;
    }
    cursor->position += wrapping[cursor->position] == ' ';
    cursor->value = 0;
    return byte != '\0' && (uint8_t)wrapping[cursor->position++] == byte;
}

/* Whether the byte may be something other than itself in the text. */
static bool is_markup(const struct input_recogniser *input, uint8_t byte) {
    return byte == (uint8_t)input->wrapping.after[0] ||
           (input->has_escapes && (byte < ' ' || byte == '\\'));
}

static ld_state step_text(const struct input_recogniser *input, struct cursor cursor,
                          uint8_t byte) {
    struct ld_recogniser *grammar = input->grammar;
    const char *after = input->wrapping.after;
    ld_state text = cursor.text;
    bool is_text = !input->has_escapes || !is_markup(input, byte);
    cursor.text = (uint32_t)ld_recogniser_read(grammar, is_text ? text : LD_DEAD,
                                               (struct ld_bytes){&byte, 1});
    if (cursor.stage == AFTER_TEXT && read_wrapping(after, &cursor, byte)) {
        cursor.text = after[cursor.position] == '\0' ? LD_DEAD : cursor.text;
        return pack(cursor);
    }
    if (byte == (uint8_t)after[0] && text != LD_DEAD && grammar->type->is_match(grammar, text)) {
        return pack((struct cursor){cursor.text, AFTER_TEXT, .position = 1});
    }
    return in_text(cursor.text);
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct input_recogniser *input = (struct input_recogniser *)recogniser;
    struct cursor cursor = unpack(state);
    if (cursor.stage == BEFORE_TEXT) {
        if (!read_wrapping(input->wrapping.before, &cursor, byte)) {
            return LD_DEAD;
        }
        return input->wrapping.before[cursor.position] == '\0' ? in_text(cursor.text)
                                                               : pack(cursor);
    }
    if (cursor.stage == IN_ESCAPE ||
        (cursor.stage == IN_TEXT && input->has_escapes && byte == '\\')) {
        cursor.stage = IN_ESCAPE;
        return step_escape(input->grammar, cursor, byte);
    }
    return step_text(input, cursor, byte);
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    struct cursor cursor = unpack(state);
    return cursor.stage == AFTER_TEXT &&
           ((struct input_recogniser *)recogniser)->wrapping.after[cursor.position] == '\0';
}

/* A spent budget narrows the text, which could leave a begun escape without a character. */
static ld_state end_token(struct ld_recogniser *recogniser, ld_state state) {
    struct cursor cursor = unpack(state);
    if (cursor.stage == IN_TEXT || cursor.stage == AFTER_TEXT) {
        cursor.text = (uint32_t)ld_recogniser_end_token(
            ((struct input_recogniser *)recogniser)->grammar, cursor.text);
    }
    return pack(cursor);
}

/* ---- Masks ---- */

static void list_with_markup(struct ld_mask_builder *builder, const void *context,
                             ld_spellings *list) {
    ld_ids tokens = {0};
    ld_mask_list_subtree(builder, ld_mask_all(builder), LD_TRIE_ROOT, &tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        struct ld_spelling token = ld_index_spelling(ld_mask_index(builder), tokens.items[i]);
        bool has_markup = false;
        for (uint32_t j = 0; j < token.size; j++) {
            has_markup |= is_markup(context, token.data[j]);
        }
        ld_meter_allocated(ld_mask_meter(builder), !has_markup || LD_ARRAY_PUSH(list, token));
    }
    free(tokens.items);
}

/* The grammar's own mask holds for the tokens without markup, and the others are walked. */
static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    const struct input_recogniser *input = (struct input_recogniser *)recogniser;
    struct cursor cursor = unpack(state);
    if (cursor.stage == BEFORE_TEXT || cursor.stage == IN_ESCAPE || cursor.text == LD_DEAD) {
        ld_mask_walk_all(recogniser, state, builder);
        return;
    }
    const struct ld_trie *marked = ld_mask_shared_trie(
        builder, ld_key_of(&input->wrapping, sizeof input->wrapping), list_with_markup, input);
    struct ld_mask_mark mark = ld_mask_mark(builder);
    ld_ids tokens = {0};
    ld_mask_add_state(input->grammar, cursor.text, builder);
    ld_mask_list_subtree(builder, marked, LD_TRIE_ROOT, &tokens);
    ld_mask_take_back(builder, mark, &tokens);
    free(tokens.items);
    ld_mask_walk(builder, marked, recogniser, state);
    if (cursor.stage == AFTER_TEXT) {
        cursor.text = LD_DEAD;
        ld_mask_walk_all(recogniser, pack(cursor), builder);
    }
}

/* ---- Its guide ---- */

static uint32_t count_required(const char *wrapping) {
    uint32_t count = 0;
    for (; *wrapping != '\0'; wrapping++) {
        count += *wrapping != ' ';
    }
    return count;
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    const struct input_recogniser *input = (struct input_recogniser *)recogniser;
    struct cursor cursor = unpack(state);
    if (cursor.stage == AFTER_TEXT) {
        return (struct ld_estimate){.distance =
                                        count_required(input->wrapping.after + cursor.position)};
    }
    uint64_t distance = ld_guide_estimate(input->grammar, cursor.text, memo).distance +
                        count_required(input->wrapping.after);
    if (cursor.stage == BEFORE_TEXT) {
        distance += count_required(input->wrapping.before + cursor.position);
    } else if (cursor.stage == IN_ESCAPE) {
        distance += cursor.position == 1 ? 1 : 2 * UNIT_SIZE - cursor.position;
    }
    return (struct ld_estimate){.distance = ld_distance_of(distance)};
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    struct cursor cursor = unpack(state);
    cursor.text = (uint32_t)ld_guide_abstract(((struct input_recogniser *)recogniser)->grammar,
                                              cursor.text, limits, memo);
    return pack(cursor);
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    struct cursor cursor = unpack(state);
    return cursor.stage == BEFORE_TEXT || cursor.stage == IN_ESCAPE || cursor.text == LD_DEAD ||
           ld_guide_is_blind_past_ascii(((struct input_recogniser *)recogniser)->grammar,
                                        cursor.text);
}

static bool has_captured(struct ld_recogniser *recogniser, ld_state state) {
    struct cursor cursor = unpack(state);
    return cursor.text != LD_DEAD &&
           ld_guide_has_captured(((struct input_recogniser *)recogniser)->grammar, cursor.text);
}

static const struct ld_guide guide = {
    estimate, abstract, .is_blind_past_ascii = is_blind_past_ascii, .has_captured = has_captured};

/* ---- Its life ---- */

static void free_input(struct ld_recogniser *recogniser) {
    ld_recogniser_free(((struct input_recogniser *)recogniser)->grammar);
    free(recogniser);
}

static bool check(const struct ld_recogniser *grammar, enum ld_argument_style style) {
    if (style >= LD_COUNT_OF(wrappings)) {
        return LD_METER_FAIL(grammar->meter, LD_UNSUPPORTED,
                             "a grammar's style is json or qwen_xml, and not %s",
                             ld_style_of(style)->name);
    }
    return grammar->type->step_special == NULL ||
           LD_METER_FAIL(grammar->meter, LD_UNSUPPORTED,
                         "the grammar names a token, which an argument cannot hold");
}

struct ld_recogniser *ld_input_recogniser_new(struct ld_recogniser *grammar,
                                              enum ld_argument_style style) {
    if (grammar == NULL) {
        return NULL;
    }
    struct input_recogniser *input = check(grammar, style) ? malloc(sizeof *input) : NULL;
    if (input == NULL) {
        ld_meter_allocated(grammar->meter, false);
        ld_recogniser_free(grammar);
        return NULL;
    }
    *input = (struct input_recogniser){
        {&input->type, grammar->meter, pack((struct cursor){.text = (uint32_t)grammar->start})},
        .type = {.step = step,
                 .is_match = is_match,
                 .add_tokens = add_tokens,
                 .end_token = grammar->type->end_token == NULL ? NULL : end_token,
                 .guide = &guide,
                 .free = free_input},
        .grammar = grammar,
        .wrapping = wrappings[style],
        .has_escapes = style == LD_ARGUMENTS_JSON,
    };
    return &input->recogniser;
}

uint8_t ld_input_last_byte(enum ld_argument_style style) {
    return (uint8_t)wrappings[style].after[strlen(wrappings[style].after) - 1];
}

bool ld_input_text(enum ld_argument_style style, struct ld_bytes match, struct ld_bytes *text) {
    size_t before = strlen(wrappings[style].before);
    size_t after = strlen(wrappings[style].after);
    if (match.size < before + after) {
        return false;
    }
    *text = (struct ld_bytes){match.data + before, match.size - before - after};
    return true;
}
