/* Host names: RFC 1123, and IDNA 2008 (RFC 5890 to 5893) for their labels past ASCII. Such a label
 * is written as it is, a U-label, or as xn-- and its Punycode, an A-label.
 *
 * - Each start of an A-label must have room to be padded to a valid one (see _padded). So it has up
 *   to 56 characters, and a length or a pattern beside the format must allow up to 14 more.
 * - No name ends in a dot.
 * - A name with U-labels has up to 56 characters and no A-label. So that its Punycode is sure to
 *   fit, a U-label has up to 14 of any script, or 20 to 34 of one alphabet.
 * - Characters are those of Unicode 13. A mark is left out wherever normalizing might move it or
 *   join it to its letter. */
#include "mask/regex/capture.h"
#include "mask/regex/syntax/punycode.h"
#include "mask/regex/syntax/rules.h"

enum {
    LONGEST_PUNYCODE = 63 - (sizeof "xn--" - 1)
};

/* The end of a label whose Punycode decodes to a match of the rule. */
static ld_term end_if_decodes_to(struct ld_pool *pool, struct ld_bytes text, const char *rule) {
    uint32_t characters[LONGEST_PUNYCODE];
    size_t count = ld_punycode_decode(text, characters);
    ld_term term = LD_TERM_EMPTY;
    if (count > 0) {
        ld_format_rule(pool, ld_bytes_of(rule), &term);
    }
    for (size_t i = 0; i < count && term != LD_TERM_EMPTY; i++) {
        term = ld_derive(pool, term, characters[i], &(struct ld_alike){0});
    }
    return ld_term_is_nullable(pool, term) ? LD_TERM_EPSILON : LD_TERM_EMPTY;
}

#define LABEL_CHARACTERS "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* Defines what builds the rule for a hyphen, and the Punycode of a match of another rule. */
#define PUNYCODE_OF(name, rule)                                                                    \
    static ld_term end_of_##name(struct ld_pool *pool, struct ld_bytes text) {                     \
        return end_if_decodes_to(pool, text, rule);                                                \
    }                                                                                              \
    static ld_term name(struct ld_pool *pool) {                                                    \
        static const struct ld_capture_type type = {'-', LABEL_CHARACTERS, LONGEST_PUNYCODE,       \
                                                    end_of_##name, LD_TERM_EPSILON};               \
        return ld_term_capture(pool, &type, ld_rule_parse(pool, "(?&_padded)"));                   \
    }

PUNYCODE_OF(left, "_left-u-label")
PUNYCODE_OF(bidi, "_bidi-u-label")
PUNYCODE_OF(url_left, "_url-left-u-label")
PUNYCODE_OF(visible_left, "_visible-left-u-label")
PUNYCODE_OF(visible_bidi, "_visible-bidi-u-label")

/* Punycode spells the steps between a label's sorted letters, so the closer together an alphabet's
 * letters lie, the longer its labels may be. */
struct alphabet {
    const char *members;
    uint32_t longest;
};

static ld_term valid_among(struct ld_pool *pool, ld_term allowed, const char *members) {
    return ld_set_intersection(pool, allowed, ld_rule_parse(pool, "[%s]", members));
}

static ld_term short_left_label(struct ld_pool *pool) {
    static const struct alphabet alphabets[] = {
        {"\\x00-\\u{10FFFF}", 9},    {"\\x00-\\uFFFF", 14},
        {"\\x00-\\u0586", 20},       {"\\x00-\\u01B0\\u1EA1-\\u1EF9", 22},
        {"0-9\\u0390-\\u03CE-", 29}, {"0-9\\u0430-\\u045F-", 30},
        {"0-9\\u0430-\\u04FF-", 24}, {"0-9\\u0561-\\u0586-", 32},
        {"\\u0900-\\u09FF-", 24},    {"\\u0A00-\\u0AFF-", 24},
        {"\\u0B00-\\u0BFF-", 24},    {"\\u0C00-\\u0CFF-", 24},
        {"\\u0D00-\\u0DFF-", 24},    {"\\u0E00-\\u0EFF-", 24},
        {"\\u1000-\\u10FF-", 24},    {"\\u1780-\\u17FF-", 24},
        {"\\u3041-\\u30FE-", 24},
    };
    ld_term left =
        valid_among(pool, ld_rule_parse(pool, "(?&_valid)"), "^\\p{bc=R}\\p{bc=AL}\\p{bc=AN}");
    /* An accented letter takes the room of three plain ones. */
    ld_term latin = ld_term_or(pool, ld_rule_parse(pool, "[a-z0-9-]{1,3}"),
                               valid_among(pool, left, "\\xDF-\\u02AF"));
    ld_term choice = ld_term_repeat(pool, latin, 1, 18);
    for (size_t i = 0; i < LD_COUNT_OF(alphabets); i++) {
        ld_term members = valid_among(pool, left, alphabets[i].members);
        choice = ld_term_or(pool, choice, ld_term_repeat(pool, members, 1, alphabets[i].longest));
    }
    return choice;
}

static ld_term short_right_label(struct ld_pool *pool) {
    static const struct alphabet alphabets[] = {
        {"0-9\\u0590-\\u08FF\\u200C-", 14}, {"0-9\\u0590-\\u07FF-", 20},
        {"0-9\\u0621-\\u06D3-", 24},        {"0-9\\u0621-\\u064A-", 31},
        {"0-9\\u05D0-\\u05EA-", 34},
    };
    ld_term valid = ld_rule_parse(pool, "(?&_valid)");
    ld_term choice = LD_TERM_EMPTY;
    for (size_t i = 0; i < LD_COUNT_OF(alphabets); i++) {
        ld_term members = valid_among(pool, valid, alphabets[i].members);
        ld_term label = ld_term_concat(pool, valid_among(pool, members, "\\p{bc=R}\\p{bc=AL}"),
                                       ld_term_repeat(pool, members, 0, alphabets[i].longest - 1));
        choice = ld_term_or(pool, choice, label);
    }
    return choice;
}

#define LDH "[A-Za-z0-9-]"
/* What is left of a label, if anything: up to `count` characters and a last one. */
#define LABEL_END(count) "(?:" LDH "{0," #count "}" ALNUM ")?"
#define PADDED(count, numbers) LDH "{" #count "}" ALNUM "-" numbers

#define WIDE_DOTS "\\u3002\\uFF0E\\uFF61"
#define DOT "[." WIDE_DOTS "]"
#define IN_LABEL "[^." WIDE_DOTS "]"
#define LABELS(label) label "(?:" DOT label ")*"

#define NOT_AFTER(members, text) "(?:.*[^" members "])?" text ".*"
#define NOT_BEFORE(text, members) ".*" text "(?:[^" members "].*)?"
#define NOT_JAPANESE "[^." WIDE_DOTS "\\p{Hiragana}\\p{Katakana}\\p{Han}]"
#define RIGHT "\\p{bc=R}\\p{bc=AL}"

// clang-format off
const struct ld_format_rule ld_host_name_rules[] = {
    /* Beside a label that is read from the right, each must follow the Bidi rule. */
    {"hostname", "(?=[\\s\\S]{1,253}$)(?:"
                 "(?&_letter-label)(?:\\.(?&_letter-label))*(?:\\.(?&_later-labels))?|"
                 "(?&_later-labels))"},
    {"_later-labels", "(?&_left-only)(?:\\.(?:(?&_letter-label)|(?&_left-only)))*|"
                      "(?&_bidi-a-label)(?:\\.(?:(?&_letter-label)|(?&_bidi-a-label)))*"},
    {"_left-only", "[0-9]" LABEL_END(61) "|(?&_left-a-label)"},
    /* Any but those that start with xn--. */
    {"_letter-label", "[A-WYZa-wyz]" LABEL_END(61) "|[Xx](?:[A-MO-Za-mo-z0-9]" LABEL_END(60) "|"
                      "-" LDH "{0,60}" ALNUM "|[Nn](?:" ALNUM LABEL_END(59) "|"
                      "-" ALNUM LABEL_END(58) ")?)?"},

    {"_left-a-label", "[Xx][Nn]-(?&_left-punycode)"},
    {"_bidi-a-label", "[Xx][Nn]-(?&_bidi-punycode)"},
    {"_url-left-a-label", "[Xx][Nn]-(?&_url-left-punycode)"},
    {"_visible-left-a-label", "[Xx][Nn]-(?&_visible-left-punycode)"},
    {"_visible-bidi-a-label", "[Xx][Nn]-(?&_visible-bidi-punycode)"},
    /* The Punycode of "é", and of "ééé" before ASCII, which is valid wherever its hyphens are. */
    {"_padded", "9ca|" PADDED(3, "9oaaa|") PADDED(7, "90aaa|") PADDED(11, "9dbaa|")
                PADDED(15, "9pbaa|") PADDED(23, "9ecaa|") PADDED(31, "92caa|")
                PADDED(39, "9rdaa|") PADDED(47, "9geaa|") PADDED(52, "9veaa")},
    {"_left-u-label", "(?!(?&_faulty)$)(?=(?&_valid)*$)[^" RIGHT "\\p{bc=AN}]+"},
    /* RFC 5893. */
    {"_bidi-u-label", "(?!(?&_faulty)$)(?=(?&_valid)*$)(?:"
                      "\\p{bc=L}(?:[^" RIGHT "\\p{bc=AN}]*[\\p{bc=L}\\p{bc=EN}])?|"
                      "[" RIGHT "](?:\\P{bc=L}*[" RIGHT "\\p{bc=EN}\\p{bc=AN}])?)\\p{bc=NSM}*"},
    /* For Pydantic's URLs, which may have emoji. */
    {"_url-left-u-label", "(?&_left-u-label)|(?!(?&_faulty)$)"
                          "[-0-9a-z\\u2600-\\u27BF\\u{1F300}-\\u{1F64F}\\u{1F680}-\\u{1F6C5}]+"},
    /* For Pydantic's addresses, which have no joiners. */
    {"_visible-left-u-label", "(?=\\P{Cf}*$)(?&_left-u-label)"},
    {"_visible-bidi-u-label", "(?=\\P{Cf}*$)(?&_bidi-u-label)"},

    {"idn-hostname", "(?!(?:.*\\.)?(?:[^Xx.][^.]|[Xx][^Nn.])--)(?&hostname)|"
                     "(?!(?&_faulty)$)(?=[\\s\\S]{1,56}$)(?:"
                     LABELS("(?:" LDH "+|(?&_short-left-label))") "|"
                     LABELS("(?:[A-Za-z]" LDH "*|(?&_short-right-label))") ")"},

    /* RFC 5892: letters and digits that folding keeps, less and plus the ones that it lists. */
    {"_valid", "[^\\p{C}\\p{Z}\\p{P}\\p{S}\\p{Lt}\\p{Me}\\p{Nl}\\p{No}\\p{CWKCF}\\P{Age=V13_0}"
               "\\u0640\\u07FA\\u1100-\\u11FF\\u20D0-\\u20FF\\u302E\\u302F\\u3031-\\u3035\\u303B"
               "\\uA960-\\uA97F\\uD7B0-\\uD7FF\\u{1D100}-\\u{1D24F}]|"
               "[-\\xB7\\xDF\\u0375\\u03C2\\u05F3\\u05F4\\u06FD\\u06FE\\u0F0B\\u200C\\u200D\\u3007\\u30FB]"},
    {"_faulty", "(?s)(?:.*" DOT ")?(?:[-\\p{M}]|" IN_LABEL "{2}--).*|.*-(?:" DOT ".*)?|.*-\\p{M}.*|"
                "(?&_out-of-context)|.*(?&_unnormalized).*"},
    {"_out-of-context", "(?s)" NOT_AFTER("l", "\\xB7") "|" NOT_BEFORE("\\xB7", "l") "|"
                        NOT_BEFORE("\\u0375", "\\p{Greek}") "|"
                        NOT_AFTER("\\p{Hebrew}", "[\\u05F3\\u05F4]") "|"
                        NOT_AFTER("\\p{ccc=9}", "\\u200D") "|"
                        NOT_AFTER("\\p{ccc=9}\\p{jt=D}", "\\u200C") "|"
                        NOT_BEFORE("\\p{jt=D}\\u200C", "\\p{jt=D}\\p{jt=R}") "|"
                        "(?:.*" DOT ")?" NOT_JAPANESE "*\\u30FB" NOT_JAPANESE "*(?:" DOT ".*)?|"
                        ".*(?:\\p{bc=EN}" IN_LABEL "*\\p{bc=AN}|\\p{bc=AN}" IN_LABEL "*\\p{bc=EN}).*"},
    /* Of two marks in a row, only a nukta, or a Thai or Lao vowel, is known to be rightly first. */
    {"_unnormalized", "\\p{Composing}\\P{ccc=0}*[^\\P{NFC_QC=M}\\u0600-\\u{10FFFF}]|"
                      "[^\\P{Composing}\\x00-\\u05FF]\\P{ccc=0}*\\p{NFC_QC=M}|"
                      "[^\\p{ccc=0}\\p{ccc=7}\\p{ccc=103}\\p{ccc=118}]\\P{ccc=0}|"
                      "\\p{ccc=7}[^\\p{ccc=0}\\p{ccc=9}]|\\p{ccc=103}[^\\p{ccc=0}\\p{ccc=107}]|"
                      "\\p{ccc=118}[^\\p{ccc=0}\\p{ccc=122}]"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_host_name_built_rules[] = {
    {"_short-left-label", short_left_label},
    {"_short-right-label", short_right_label},
    {"_left-punycode", left},
    {"_bidi-punycode", bidi},
    {"_url-left-punycode", url_left},
    {"_visible-left-punycode", visible_left},
    {"_visible-bidi-punycode", visible_bidi},
    {0},
};
