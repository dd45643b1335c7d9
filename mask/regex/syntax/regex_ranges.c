/* Ranges and counts in a text that is a pattern (regex_syntax.c), which must not run backwards. One
 * that starts with digits is captured. */
#include <stdio.h>
#include <string.h>

#include "mask/regex/capture.h"
#include "mask/regex/syntax/rules.h"

enum {
    LONGEST_COUNT = 9
};

#define HEX_DIGITS "0123456789ABCDEFabcdef"

/* The numbers that have as many digits as this one, and are no less. */
static ld_term at_least(struct ld_pool *pool, struct ld_bytes number, char highest) {
    static const char digits[] = "0123456789abcdef";
    const char *end = strchr(digits, highest) + 1;
    int size = (int)number.size;
    ld_term choice = ld_rule_parse(pool, "(?i)%.*s", size, number.data);
    for (int place = 0; place < size; place++) {
        const char *higher = strchr(digits, number.data[place] | ('a' - 'A')) + 1;
        if (higher < end) {
            ld_term above = ld_rule_parse(pool, "(?i)%.*s[%.*s][%.*s]{%d}", place, number.data,
                                          (int)(end - higher), higher, (int)(end - digits), digits,
                                          size - 1 - place);
            choice = ld_term_or(pool, choice, above);
        }
    }
    return choice;
}

static ld_term greater_count(struct ld_pool *pool, struct ld_bytes count) {
    ld_term choice = at_least(pool, count, '9');
    if (count.size < LONGEST_COUNT) {
        choice = ld_term_or(
            pool, choice, ld_rule_parse(pool, "[1-9][0-9]{%zu,%d}", count.size, LONGEST_COUNT - 1));
    }
    return ld_term_concat(pool, ld_term_character(pool, ','), choice);
}

static ld_term counts(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'{', "0123456789", LONGEST_COUNT, greater_count,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(
        pool, &type,
        ld_rule_parse(pool, "[0-9]{1,%d}(?:,(?:9{%d})?)?", LONGEST_COUNT, LONGEST_COUNT));
}

static ld_term greater_astral(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 8 ? LD_TERM_EMPTY
                         : ld_term_concat(pool, ld_rule_parse(pool, "-\\\\U"),
                                          ld_term_and(pool, at_least(pool, code, 'f'),
                                                      ld_rule_parse(pool, "(?&_astral)")));
}

static ld_term astral_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'U', HEX_DIGITS, 8, greater_astral,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, "(?&_astral)-\\\\U0010FFFF"));
}

/* A hyphen, and any character from `least` up that is one UTF-16 unit, as itself or after a "\". */
static ld_term range_end(struct ld_pool *pool, uint32_t least) {
    uint32_t below = least > 0 ? least - 1 : 0;
    return ld_rule_parse(pool,
                         "-(?:[^\\x00-\\u%04X\\\\\\]\\u{10000}-\\u{10FFFF}]|"
                         "\\\\[^\\x00-\\u%04X0-9A-Za-z\\x7F-\\u{10FFFF}])",
                         below, below);
}

static uint32_t value_of(struct ld_bytes code) {
    uint32_t value = 0;
    for (size_t i = 0; i < code.size; i++) {
        value = value * 16 + (uint32_t)ld_hex_value(code.data[i]);
    }
    return value;
}

/* The end of a range that starts at that code: a character, or as many digits after `escape`. */
static ld_term end_from(struct ld_pool *pool, struct ld_bytes code, const char *escape) {
    ld_term escaped =
        ld_term_concat(pool, ld_rule_parse(pool, "-\\\\%s", escape), at_least(pool, code, 'f'));
    return ld_term_or(pool, range_end(pool, value_of(code)), escaped);
}

static ld_term greater_byte(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 2 ? LD_TERM_EMPTY : end_from(pool, code, "(?:x|u00)");
}

static ld_term byte_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'x', HEX_DIGITS, 2, greater_byte,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{2}-\\\\(?:xff|(?&_past-bytes))"));
}

static ld_term greater_unit(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 4 ? LD_TERM_EMPTY : end_from(pool, code, "u");
}

static ld_term unit_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'u', HEX_DIGITS, 4, greater_unit,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{4}-\\\\uffff"));
}

static ld_term range_of(struct ld_pool *pool, uint32_t first, uint32_t last, uint32_t least) {
    char code[sizeof "FFFF"];
    snprintf(code, sizeof code, "%04X", least & 0xFFFF);
    ld_term end =
        first < LD_FIRST_WIDE ? range_end(pool, least) : end_from(pool, ld_bytes_of(code), "u");
    return ld_term_concat(pool, ld_rule_parse(pool, "[\\u%04X-\\u%04X]", first, last), end);
}

static ld_term literal_ranges(struct ld_pool *pool) {
    /* Where letters, digits or a block start: À, à, Ā, Α, α, Ѐ, А, а, Ա, ա, א, ء, ٠ and so on. */
    static const uint32_t alphabets[] = {
        0x80,   0xC0,   0xD8,   0xE0,   0xF8,   0x100,  0x110,  0x180,  0x300,  0x391,
        0x3B1,  0x400,  0x410,  0x430,  0x531,  0x561,  0x5D0,  0x600,  0x621,  0x627,
        0x660,  0x6F0,  0x900,  0x905,  0x966,  0xE01,  0xE50,  0x10D0, 0x1E00, 0x1EA0,
        0x2000, 0x2460, 0x2500, 0x2600, 0x2700, 0x3000, 0x3041, 0x30A1, 0x3131, 0x314F,
        0x3400, 0x4E00, 0xAC00, 0xF900, 0xFF01, 0xFF10, 0xFF21, 0xFF41, 0xFF66, 0xFFFF};
    ld_term choice = LD_TERM_EMPTY;
    for (uint32_t first = 0; first <= '~'; first++) {
        ld_term range = range_of(pool, first, first, first);
        if (!ld_byte_is_among((int)first, "-\\]^")) {
            choice = ld_term_or(pool, choice, range);
        }
        if (first >= ' ' && (first == '_' || !ld_byte_is_among((int)first, WORD_CHARACTERS))) {
            choice = ld_term_or(pool, choice,
                                ld_term_concat(pool, ld_term_character(pool, '\\'), range));
        }
    }
    for (const uint32_t *start = alphabets; *start != 0xFFFF; start++) {
        choice = ld_term_or(pool, choice, range_of(pool, start[0], start[0], start[0]));
        choice = ld_term_or(pool, choice, range_of(pool, start[0] + 1, start[1] - 1, start[1] - 1));
    }
    return choice;
}

static ld_term astral_literal_ranges(struct ld_pool *pool) {
    /* Where blocks of letters and of emoji start. */
    static const uint32_t blocks[] = {0x10000, 0x1D400, 0x1F000, 0x1F1E0, 0x1F1E6,
                                      0x1F300, 0x1F3FB, 0x1F400, 0x1F600, 0x1F680,
                                      0x1F700, 0x1F900, 0x1FA70, 0x20000, 0x110000};
    ld_term choice =
        ld_rule_parse(pool, "[^\\x00-\\x7F\\u{10000}-\\u{10FFFF}]-[\\u{10000}-\\u{10FFFF}]");
    for (const uint32_t *start = blocks; *start != 0x110000; start++) {
        choice = ld_term_or(
            pool, choice,
            ld_rule_parse(pool,
                          "\\u{%X}-[\\u{%X}-\\u{10FFFF}]|[\\u{%X}-\\u{%X}]-[\\u{%X}-\\u{10FFFF}]",
                          start[0], start[0], start[0], start[1] - 1, start[1] - 1));
    }
    return choice;
}

/* Those whose ends differ in their first two digits, or that take in all of one such eight. */
static ld_term octal_ranges(struct ld_pool *pool) {
    ld_term choice = LD_TERM_EMPTY;
    ld_term later = LD_TERM_EMPTY;
    for (unsigned eight = 32; eight-- > 0;) {
        ld_term start = ld_rule_parse(pool, "%02o[0-7]-\\\\", eight);
        ld_term within =
            ld_rule_parse(pool, "%02o(?:0-\\\\%02o[0-7]|[0-7]-\\\\%02o7)", eight, eight, eight);
        choice =
            ld_term_or(pool, choice, ld_term_or(pool, within, ld_term_concat(pool, start, later)));
        later = ld_term_or(pool, later, ld_rule_parse(pool, "%02o[0-7]", eight));
    }
    return choice;
}

const struct ld_built_rule ld_regex_range_rules[] = {
    {"_counts", counts},
    {"_literal-range", literal_ranges},
    {"_byte-range", byte_ranges},
    {"_unit-range", unit_ranges},
    {"_astral-range", astral_ranges},
    {"_astral-literal-range", astral_literal_ranges},
    {"_octal-range", octal_ranges},
    {0},
};
