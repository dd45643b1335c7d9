/* Texts that are themselves patterns: "regex" as JavaScript's RegExp reads one without flags
 * (ECMA-262 with its annex B), and "python-regex" as Python's re does. These are left out:
 *
 * - Groups that nest over 12 deep, names of over 64 characters and counts of over 6 digits.
 * - Backreferences to more than one name, or to a name whose group lies in another. In Python, one
 *   by number is at most \3, and follows that many groups, which lie in no capturing one.
 * - Octal escapes in a class, an escaped letter that has no meaning, and a "{" that is no count
 *   but has a digit after it.
 * - A range between two characters past ASCII, unless it starts or crosses one of `alphabets`.
 * - In Python: comments, conditions, verbose mode, \N, a choice or a group in a look-behind, and
 *   what only 3.11 reads: atomic groups and possessive quantifiers. */
#include <string.h>

#include "mask/regex/capture.h"
#include "mask/regex/syntax/rules.h"

enum {
    DEEPEST_GROUP = 12,
    LONGEST_COUNT = 6,
    LAST_NUMBERED_REFERENCE = 3,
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

static ld_term greater_byte(struct ld_pool *pool, struct ld_bytes code) {
    if (code.size < 2) {
        return LD_TERM_EMPTY;
    }
    int byte = ld_hex_value(code.data[0]) * 16 + ld_hex_value(code.data[1]);
    return ld_term_or(
        pool, range_end(pool, (uint32_t)byte),
        ld_term_concat(pool, ld_rule_parse(pool, "-\\\\(?:x|u00)"), at_least(pool, code, 'f')));
}

static ld_term byte_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'x', HEX_DIGITS, 2, greater_byte,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{2}-\\\\(?:xff|(?&_past-bytes))"));
}

static ld_term greater_unit(struct ld_pool *pool, struct ld_bytes code) {
    return code.size < 4
               ? LD_TERM_EMPTY
               : ld_term_concat(pool, ld_rule_parse(pool, "-\\\\u"), at_least(pool, code, 'f'));
}

static ld_term unit_ranges(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'u', HEX_DIGITS, 4, greater_unit,
                                                .may_follow = LD_TERM_ANYTHING};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, HEX "{4}-\\\\uffff"));
}

static ld_term range_of(struct ld_pool *pool, uint32_t first, uint32_t last, uint32_t least) {
    return ld_term_concat(pool, ld_rule_parse(pool, "[\\u%04X-\\u%04X]", first, last),
                          range_end(pool, least));
}

static ld_term literal_ranges(struct ld_pool *pool) {
    /* Where ranges of letters or digits start: À, à, Ā, Α, α, Ѐ, А, а, Ա, ա, א, ء, ٠ and so on. */
    static const uint32_t alphabets[] = {
        0x80,   0xC0,   0xD8,   0xE0,   0xF8,   0x100,  0x391,  0x3B1,  0x400,
        0x410,  0x430,  0x531,  0x561,  0x5D0,  0x600,  0x621,  0x627,  0x660,
        0x6F0,  0x900,  0x905,  0x966,  0xE01,  0xE50,  0x10D0, 0x3041, 0x30A1,
        0x3131, 0x314F, 0x3400, 0x4E00, 0xAC00, 0xFF10, 0xFF21, 0xFF41, 0xFFFF};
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

/* ---- Groups ---- */

/* Any items or such backreferences, and groups of those. A look-around takes no quantifier. */
static ld_term nested(struct ld_pool *pool, const char *dialect, ld_term reference) {
    ld_term item =
        ld_term_or(pool, ld_rule_parse(pool, "(?&_%s-item)", dialect),
                   ld_term_concat(pool, reference, ld_rule_parse(pool, "(?&_quantifier)?")));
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
    return nested(pool, "js", LD_TERM_EMPTY);
}

static ld_term python_nested(struct ld_pool *pool) {
    return nested(pool, "py", LD_TERM_EMPTY);
}

/* ---- Names and backreferences ---- */

/* A group, and then what may refer to it and to those before. */
static ld_term python_numbered(struct ld_pool *pool) {
    ld_term rest = LD_TERM_EPSILON;
    for (int number = LAST_NUMBERED_REFERENCE; number > 0; number--) {
        ld_term referring = nested(pool, "py", ld_rule_parse(pool, "\\\\[1-%d]", number));
        ld_term group = ld_term_concat(pool, ld_rule_parse(pool, "(?&_py-capture)"), referring);
        rest = ld_term_concat(pool, group, rest);
        if (number == 1) { /* as in  (?!.*(.)\1) */
            ld_term inside =
                ld_term_concat(pool, ld_rule_parse(pool, "\\(\\?[:=!](?&_py-nested)"), group);
            ld_term after =
                ld_term_concat(pool, ld_rule_parse(pool, "\\)(?&_quantifier)?"), referring);
            rest = ld_term_or(pool, rest, ld_term_concat(pool, inside, after));
        }
        rest = ld_term_or(pool, LD_TERM_EPSILON, rest);
    }
    return rest;
}

/* The rest of a named group, and then what may refer to it. No name starts with a digit. */
static ld_term after_name(struct ld_pool *pool, const char *dialect, const char *before,
                          struct ld_bytes name, const char *after) {
    if (name.data[0] <= '9') {
        return LD_TERM_EMPTY;
    }
    ld_term reference = ld_rule_parse(pool, "%s%.*s%s", before, (int)name.size, name.data, after);
    return ld_term_concat(pool, ld_rule_parse(pool, ">(?&_%s-nested)\\)(?&_quantifier)?", dialect),
                          nested(pool, dialect, reference));
}

static ld_term after_javascript_name(struct ld_pool *pool, struct ld_bytes name) {
    return after_name(pool, "js", "\\\\k<", name, ">");
}

static ld_term after_python_name(struct ld_pool *pool, struct ld_bytes name) {
    return after_name(pool, "py", "\\(\\?P=", name, "\\)");
}

static ld_term name_comes_again(struct ld_pool *pool, struct ld_bytes name) {
    return ld_rule_parse(pool, "(?s)>.*\\(\\?P?<%.*s>.*", (int)name.size, name.data);
}

/* Defines what builds the rule for "<", a name, and what may follow that name. */
#define AFTER_NAME(rule, follow, within_token)                                                     \
    static ld_term rule(struct ld_pool *pool) {                                                    \
        static const struct ld_capture_type type = {'<', WORD_CHARACTERS, LD_LONGEST_CAPTURE,      \
                                                    follow, .may_follow = within_token};           \
        ld_term one =                                                                              \
            ld_term_concat(pool, ld_term_character(pool, 'a'), follow(pool, ld_bytes_of("a")));    \
        return ld_term_capture(pool, &type, one);                                                  \
    }

AFTER_NAME(repeated_name, name_comes_again, LD_TERM_EMPTY)
AFTER_NAME(javascript_named, after_javascript_name, LD_TERM_ANYTHING)
AFTER_NAME(python_named, after_python_name, LD_TERM_ANYTHING)

/* ---- The rules ---- */

#define NAME "<[A-Za-z_]\\w{0,63}>"
#define PROPERTY "[pP]\\{[A-Za-z_=]+\\}"
#define ESCAPE(more) "\\\\(?:[^A-Za-z0-9]|[dDsSwWfnrtv]|x" HEX "{2}|u" HEX "{4}|" more ")"

/* A hyphen stands for itself at either end of a class, and after a range. So does a "]" that
 * comes first in Python. */
#define CLASS(first, member)                                                                       \
    "\\[(?:\\^(?:" member "|[" first "^])|" member "|[" first "])(?:" member "|\\^)*(?:-|\\\\0)?"  \
    "\\]|\\[\\^?\\\\0\\]"

/* A "{" that starts no count stands for itself. */
#define ATOM(other) "[^\\\\^$*+?()\\[{|]|\\{+[^\\\\^$*+?()\\[{|0-9,]|\\{*(?:" other ")"

// clang-format off
const struct ld_format_rule ld_regex_syntax_rules[] = {
    {"regex", "(?!(?s:.*)\\(\\?(?&_repeated-name))(?&_js-nested)(?:\\(\\?(?&_js-named))?"},
    {"_js-group", "\\{*\\((?:\\?(?::|" NAME "))?"},
    {"_js-look", "\\(\\?<?[=!]"},
    {"_js-item", "(?:" ATOM(ESCAPE("[0-9]|c[A-Za-z]|" PROPERTY) "|\\[\\^?\\]|" CLASS("\\-", "(?&_js-member)")) ")"
                 "(?&_quantifier)?|[|^$]|\\\\[bB]"},
    {"_js-member", "(?&_literal-member)|" ESCAPE("b|" PROPERTY) "|"
                   "(?:(?&_range)|\\\\[dDsSwW]-(?:[^\\\\\\]]|" ESCAPE("b") "))-?"},

    {"python-regex", "(?!(?s:.*)(?:\\(\\?P(?&_repeated-name)|\\\\[1-3][0-9]))(?:\\(\\?[aims]+\\))?"
                     "(?&_py-nested)(?:(?&_py-numbered)|\\(\\?P(?&_py-named))"},
    {"_py-capture", "\\((?:\\?P" NAME ")?(?&_py-nested)\\)(?&_quantifier)?"},
    {"_py-group", "\\{*\\((?:\\?(?:[ims]*:|P" NAME "))?"},
    {"_py-look", "\\(\\?[=!]"},
    {"_py-item", "(?&_py-atom)(?&_quantifier)?|[|^$]|\\\\[AbBZ]|"
                 "\\(\\?<[=!](?:(?&_py-atom)(?:\\{[0-9]{1,2}\\})?|[$^]|\\\\[bB])*\\)"},
    {"_py-atom", ATOM(ESCAPE("[a0]|U(?&_astral)") "|" CLASS("\\-\\]", "(?&_py-member)"))},
    {"_py-member", "(?&_literal-member)|" ESCAPE("[ab]|U(?&_astral)") "|(?:(?&_range)|"
                   "\\\\(?:x" HEX "{2}|u" HEX "{4})-\\\\U(?&_astral)|\\\\(?&_astral-range))-?"},
    {"_astral", "00(?:0[1-9A-Fa-f]|10)" HEX "{4}"},

    {"_quantifier", "(?:[*+?]|(?:(?&_counts)|\\{,[0-9]{1,6})\\})\\??"},
    {"_literal-member", "[^\\\\\\]^-]"},
    {"_range", "(?&_literal-range)|\\\\(?:(?&_byte-range)|(?&_unit-range)|0-\\\\x" HEX "{2}|t-\\\\r)|"
               "[ -,.-Z_-~]-\\\\(?:x(?:7[EFef]|[89A-Fa-f]" HEX ")|(?&_past-bytes))"},
    {"_past-bytes", "u(?:0[1-9A-Fa-f]|[1-9A-Fa-f]" HEX ")" HEX "{2}"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_regex_syntax_built_rules[] = {
    {"_js-nested", javascript_nested},  {"_py-nested", python_nested},
    {"_js-named", javascript_named},    {"_py-named", python_named},
    {"_py-numbered", python_numbered},  {"_astral-range", astral_ranges},
    {"_repeated-name", repeated_name},  {"_counts", counts},
    {"_literal-range", literal_ranges}, {"_byte-range", byte_ranges},
    {"_unit-range", unit_ranges},       {0},
};
