/* Texts that are themselves patterns: "regex" as JavaScript's RegExp reads one without flags
 * (ECMA-262 with its annex B), and "python-regex" as Python's re does. These are left out:
 *
 * - Groups that nest over 12 deep, names of over 64 characters and counts of over 6 digits.
 * - Backreferences by name; and in Python, any but \1 and \2 outside all groups.
 * - An escaped letter that has no meaning, and a "{" that is no count but has a digit after it.
 * - A range between two characters past ASCII, unless it starts or crosses one of `alphabets`.
 * - In Python: comments, conditions, verbose mode, and a choice or a group in a look-behind. */
#include <string.h>

#include "mask/regex/capture.h"
#include "mask/regex/syntax/rules.h"

enum {
    DEEPEST_GROUP = 12,
    LONGEST_COUNT = 6,
};

#define HEX_DIGITS "0123456789ABCDEFabcdef"
#define WORD_CHARACTERS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

/* ---- Ranges and counts, which must not run backwards ---- */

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
                                                LD_TERM_ANYTHING};
    return ld_term_capture(
        pool, &type,
        ld_rule_parse(pool, "[0-9]{1,%d}(?:,(?:9{%d})?)?", LONGEST_COUNT, LONGEST_COUNT));
}

static ld_term greater_byte(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 2 ? LD_TERM_EMPTY
                         : ld_term_concat(pool, ld_rule_parse(pool, "-\\\\(?:x|u00)"),
                                          at_least(pool, code, 'f'));
}

static ld_term byte_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'x', HEX_DIGITS, 2, greater_byte, LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{2}-\\\\(?:xff|(?&_past-bytes))"));
}

static ld_term greater_unit(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 4
               ? LD_TERM_EMPTY
               : ld_term_concat(pool, ld_rule_parse(pool, "-\\\\u"), at_least(pool, code, 'f'));
}

static ld_term unit_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'u', HEX_DIGITS, 4, greater_unit, LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{4}-\\\\uffff"));
}

/* One of [first, last], a hyphen, and any character from `least` up that is one UTF-16 unit. */
static ld_term range_of(struct ld_pool *pool, uint32_t first, uint32_t last, uint32_t least) {
    return ld_rule_parse(pool, "[\\u%04X-\\u%04X]-[^\\x00-\\u%04X\\\\\\]\\u{10000}-\\u{10FFFF}]",
                         first, last, least - 1);
}

static ld_term literal_ranges(struct ld_pool *pool) {
    /* Where ranges start: À, à, Ā, Α, α, Ѐ, А, а, א, ء, ऀ, ก, ぁ, ァ, 一, 가, ０, Ａ and so on. */
    static const uint32_t alphabets[] = {0x80,   0xC0,   0xD8,   0xE0,   0xF8,   0x100,  0x391,
                                         0x3B1,  0x400,  0x410,  0x430,  0x5D0,  0x600,  0x621,
                                         0x627,  0x900,  0xE01,  0x3041, 0x30A1, 0x4E00, 0xAC00,
                                         0xFF10, 0xFF21, 0xFF41, 0xFFFF};
    ld_term choice = LD_TERM_EMPTY;
    for (uint32_t first = ' '; first <= '~'; first++) {
        if (strchr("-\\]^", (int)first) == NULL) {
            choice = ld_term_or(pool, choice, range_of(pool, first, first, first));
        }
    }
    for (const uint32_t *start = alphabets; *start != 0xFFFF; start++) {
        choice = ld_term_or(pool, choice, range_of(pool, start[0], start[0], start[0]));
        choice = ld_term_or(pool, choice, range_of(pool, start[0] + 1, start[1] - 1, start[1] - 1));
    }
    return choice;
}

/* ---- Groups ---- */

/* Any items, and groups of those. A look-around takes no quantifier. */
static ld_term nested(struct ld_pool *pool, const char *dialect) {
    ld_term item = ld_rule_parse(pool, "(?&_%s-item)", dialect);
    ld_term group = ld_rule_parse(pool, "(?&_%s-group)", dialect);
    ld_term group_end = ld_rule_parse(pool, "\\)(?&_quantifier)?");
    ld_term look = ld_rule_parse(pool, "(?&_%s-look)", dialect);
    ld_term look_end = ld_rule_parse(pool, "\\)");
    ld_term inside = ld_term_repeat(pool, item, 0, LD_UNBOUNDED);
    for (int depth = 0; depth < DEEPEST_GROUP; depth++) {
        ld_term parts[] = {item,
                           ld_term_concat(pool, group, ld_term_concat(pool, inside, group_end)),
                           ld_term_concat(pool, look, ld_term_concat(pool, inside, look_end))};
        inside =
            ld_term_repeat(pool, ld_term_or_all(pool, parts, LD_COUNT_OF(parts)), 0, LD_UNBOUNDED);
    }
    return inside;
}

static ld_term javascript_nested(struct ld_pool *pool) {
    return nested(pool, "js");
}

static ld_term python_nested(struct ld_pool *pool) {
    return nested(pool, "py");
}

static ld_term name_comes_again(struct ld_pool *pool, struct ld_bytes name) {
    return ld_rule_parse(pool, "(?s)>.*\\(\\?P?<%.*s>.*", (int)name.size, name.data);
}

static ld_term repeated_name(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'<', WORD_CHARACTERS, LD_LONGEST_CAPTURE,
                                                name_comes_again, LD_TERM_EMPTY};
    ld_term one = ld_term_concat(pool, ld_term_character(pool, 'a'),
                                 name_comes_again(pool, ld_bytes_of("a")));
    return ld_term_capture(pool, &type, one);
}

/* ---- The rules ---- */

#define NAME "<[A-Za-z_]\\w{0,63}>"
#define PROPERTY "[pP]\\{[A-Za-z_=]+\\}"
#define ESCAPE(more) "\\\\(?:[^A-Za-z0-9]|[dDsSwWfnrtv]|x" HEX "{2}|u" HEX "{4}|" more ")"

/* A hyphen stands for itself at either end of a class, and after a range. */
#define CLASS(member) "\\[(?:\\^(?:" member "|[-^])|" member "|-)(?:" member "|\\^)*-?\\]"

/* A "{" that starts no count stands for itself. */
#define ATOM(other) "[^\\\\^$*+?()\\[{|]|\\{+[^\\\\^$*+?()\\[{|0-9,]|\\{*(?:" other ")"

// clang-format off
const struct ld_format_rule ld_regex_syntax_rules[] = {
    {"regex", "(?!(?s:.*)\\(\\?(?&_repeated-name))(?&_js-nested)"},
    {"_js-group", "\\{*\\((?:\\?(?::|" NAME "))?"},
    {"_js-look", "\\(\\?<?[=!]"},
    {"_js-item", "(?:" ATOM(ESCAPE("[0-9]|c[A-Za-z]|" PROPERTY) "|\\[\\^?\\]|" CLASS("(?&_js-member)")) ")"
                 "(?&_quantifier)?|[|^$]|\\\\[bB]"},
    {"_js-member", "(?&_literal-member)|" ESCAPE("b|" PROPERTY) "|"
                   "(?:(?&_range)|\\\\[dDsSwW]-(?:[^\\\\\\]]|" ESCAPE("b") "))-?"},

    {"python-regex", "(?!(?s:.*)(?:\\(\\?P(?&_repeated-name)|\\\\[12][0-9]))(?:\\(\\?[aims]+\\))?"
                     "(?&_py-nested)(?:(?&_py-first)(?:(?&_py-capture)(?:(?&_py-nested)"
                     "\\\\[12](?&_quantifier)?)+)?(?&_py-nested))?"},
    {"_py-first", "(?&_py-capture)(?&_py-nested)(?:\\\\1(?&_quantifier)?(?&_py-nested))*"},
    {"_py-capture", "\\((?:\\?P" NAME ")?(?&_py-nested)\\)(?&_quantifier)?"},
    {"_py-group", "\\{*\\((?:\\?(?:[ims]*:|P" NAME "))?"},
    {"_py-look", "\\(\\?[=!]"},
    {"_py-item", "(?&_py-atom)(?&_quantifier)?|[|^$]|\\\\[AbBZ]|"
                 "\\(\\?<[=!](?:(?&_py-atom)(?:\\{[0-9]{1,2}\\})?|[$^]|\\\\[bB])*\\)"},
    {"_py-atom", ATOM(ESCAPE("[a0]") "|" CLASS("(?&_py-member)"))},
    {"_py-member", "(?&_literal-member)|" ESCAPE("[ab]") "|(?&_range)-?"},

    {"_quantifier", "(?:[*+?]|(?&_counts)\\})\\??"},
    {"_literal-member", "[^\\\\\\]^-]"},
    {"_range", "(?&_literal-range)|\\\\(?:(?&_byte-range)|(?&_unit-range)|0-\\\\x" HEX "{2}|t-\\\\r|\\[-`)|"
               "[ -,.-Z_-~]-\\\\(?&_past-bytes)"},
    {"_past-bytes", "u(?:0[1-9A-Fa-f]|[1-9A-Fa-f]" HEX ")" HEX "{2}"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_regex_syntax_built_rules[] = {
    {"_js-nested", javascript_nested},  {"_py-nested", python_nested},
    {"_repeated-name", repeated_name},  {"_counts", counts},
    {"_literal-range", literal_ranges}, {"_byte-range", byte_ranges},
    {"_unit-range", unit_ranges},       {0},
};
