/* A-labels: xn-- and the Punycode of a valid U-label (host_names.c). The Punycode is captured, and
 * decoded at each character. */
#include <stdio.h>

#include "mask/regex/capture.h"
#include "mask/regex/syntax/punycode.h"
#include "mask/regex/syntax/rules.h"
#include "mask/regex/unicode/normalization.h"

enum {
    LONGEST_PUNYCODE = 63 - (sizeof "xn--" - 1),
    E_ACUTE = 0xE9,
};

static ld_term read_all(struct ld_pool *pool, const char *rule, const uint32_t *characters,
                        size_t count) {
    ld_term term = ld_rule(pool, rule);
    for (size_t i = 0; i < count && term != LD_TERM_EMPTY; i++) {
        term = ld_term_step(pool, term, characters[i]);
    }
    return term;
}

/* The end of a label whose Punycode decodes to a normalized match of the rule. */
static ld_term end_if_decodes_to(struct ld_pool *pool, struct ld_bytes text, const char *rule) {
    uint32_t characters[LONGEST_PUNYCODE];
    struct ld_punycode decoded = ld_punycode_decode(text, characters);
    bool is_valid = !decoded.is_broken && decoded.missing == 0 &&
                    ld_term_is_nullable(pool, read_all(pool, rule, characters, decoded.count)) &&
                    ld_unicode_is_normalized(characters, decoded.count);
    return is_valid ? LD_TERM_EPSILON : LD_TERM_EMPTY;
}

/* A later hyphen makes plain ASCII of all before it, however hopeless that is as Punycode. */
static ld_term outline_by(struct ld_pool *pool, struct ld_bytes text, const char *rule) {
    static const char *const by_missing[] = {"_any-digits", "_a-digit", "_two-digits",
                                             "_three-digits"};
    uint32_t characters[LONGEST_PUNYCODE];
    struct ld_punycode decoded = ld_punycode_decode(text, characters);
    bool has_hope =
        !decoded.is_broken && read_all(pool, rule, characters, decoded.count) != LD_TERM_EMPTY;
    return ld_rule(pool, has_hope ? by_missing[decoded.missing] : "_new-digits");
}

static ld_term outline(struct ld_pool *pool, struct ld_bytes text) {
    return outline_by(pool, text, "_hopeful");
}

static ld_term url_outline(struct ld_pool *pool, struct ld_bytes text) {
    return outline_by(pool, text, "_url-hopeful");
}

/* ASCII of some form, and a place where "é" makes it a valid label: one that has no hyphen at
 * either end, nor two as its third and fourth characters. */
struct padding {
    const char *start[3];
    const char *last;
    uint32_t place; /* or the end, if that is nearer */
    const char *more_digits;
};

static ld_term digits_after(struct ld_pool *pool, const struct padding *padding, uint32_t size) {
    char digits[3];
    ld_punycode_write_first(
        (E_ACUTE - 0x80) * (size + 1) + (uint32_t)ld_lesser(padding->place, size), digits);
    char text[sizeof "-9caaa"];
    snprintf(text, sizeof text, "-%.3s%s", digits, padding->more_digits);
    return ld_term_literal(pool, ld_bytes_of(text));
}

static ld_term padded_by(struct ld_pool *pool, const struct padding *padding) {
    ld_term last = ld_rule_parse(pool, "%s", padding->last);
    ld_term any = ld_rule_parse(pool, LDH);
    ld_term rest = LD_TERM_EMPTY;
    size_t longest = LONGEST_PUNYCODE - strlen("-9ca") - strlen(padding->more_digits);
    for (uint32_t size = (uint32_t)longest; size > 0; size--) {
        ld_term next = size > 3 ? any : ld_rule_parse(pool, "%s", padding->start[size - 1]);
        ld_term end = ld_term_concat(pool, ld_set_intersection(pool, next, last),
                                     digits_after(pool, padding, size));
        rest = ld_term_or(pool, end, ld_term_concat(pool, next, rest));
    }
    return rest;
}

static ld_term padded(struct ld_pool *pool) {
    static const struct padding paddings[] = {
        {{ALNUM, LDH, LDH}, ALNUM, 2, ""},
        {{ALNUM, LDH, ALNUM}, "-", LONGEST_PUNYCODE, ""},
        {{"-", ALNUM, LDH}, ALNUM, 0, ""},
        {{"-", "-", LDH}, ALNUM, 0, "aa"}, /* each "a" is another "é" */
    };
    ld_term choice = ld_rule_parse(pool, "9caa?");
    for (size_t i = 0; i < LD_COUNT_OF(paddings); i++) {
        choice = ld_term_or(pool, choice, padded_by(pool, &paddings[i]));
    }
    return choice;
}

#define LABEL_CHARACTERS "-abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Defines what builds the rule for a hyphen, and the Punycode of a match of another rule. */
#define PUNYCODE_OF(name, rule, outliner)                                                          \
    static ld_term end_of_##name(struct ld_pool *pool, struct ld_bytes text) {                     \
        return end_if_decodes_to(pool, text, rule);                                                \
    }                                                                                              \
    static ld_term name(struct ld_pool *pool) {                                                    \
        static const struct ld_capture_type type = {                                               \
            '-', LABEL_CHARACTERS, LONGEST_PUNYCODE, end_of_##name, LD_TERM_EPSILON, outliner};    \
        return ld_term_capture(pool, &type, ld_rule(pool, "_padded"));                             \
    }

PUNYCODE_OF(left, "_left-u-label", outline)
PUNYCODE_OF(bidi, "_bidi-u-label", outline)
PUNYCODE_OF(url_left, "_url-left-u-label", url_outline)
PUNYCODE_OF(visible_left, "_visible-left-u-label", outline)
PUNYCODE_OF(visible_bidi, "_visible-bidi-u-label", outline)

// clang-format off
const struct ld_format_rule ld_a_label_rules[] = {
    /* Characters that more may make a label. A Hebrew or Arabic mark is not sought for other letters. */
    {"_hopeful", "(?=(?&_valid)*$)(?:\\P{bc=L}*|[^\\p{bc=R}\\p{bc=AL}\\p{bc=AN}\\u0590-\\u08FF]*)"},
    {"_url-hopeful", "(?&_hopeful)|(?:[-0-9a-z]|(?&_emoji))*"},
    {"_new-digits", LDH "*-" ALNUM "{3,}"},
    {"_any-digits", ALNUM "*|(?&_new-digits)"},
    {"_a-digit", ALNUM "+|(?&_new-digits)"},
    {"_two-digits", ALNUM "{2,}|(?&_new-digits)"},
    {"_three-digits", ALNUM "{3,}|(?&_new-digits)"},

    {"_left-a-label", "[Xx][Nn]-(?&_left-punycode)"},
    {"_bidi-a-label", "[Xx][Nn]-(?&_bidi-punycode)"},
    {"_url-left-a-label", "[Xx][Nn]-(?&_url-left-punycode)"},
    {"_visible-left-a-label", "[Xx][Nn]-(?&_visible-left-punycode)"},
    {"_visible-bidi-a-label", "[Xx][Nn]-(?&_visible-bidi-punycode)"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_a_label_built_rules[] = {
    {"_padded", padded},
    {"_left-punycode", left},
    {"_bidi-punycode", bidi},
    {"_url-left-punycode", url_left},
    {"_visible-left-punycode", visible_left},
    {"_visible-bidi-punycode", visible_bidi},
    {0},
};
