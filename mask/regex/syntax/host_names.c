/* Host names: RFC 1123, and IDNA 2008 (RFC 5890 to 5893) for their labels past ASCII. Such a label
 * is written as it is, a U-label, or as xn-- and its Punycode, an A-label.
 *
 * - No name ends in a dot, and only an ASCII dot follows an A-label.
 * - Where a length or a pattern leaves an A-label no room to pad, it is found by a search that has
 *   limits (completion.h).
 * - A name with U-labels has up to 56 characters. So that its Punycode is sure to fit, a U-label
 * has up to 9 of any script, 14 below U+10000, or up to 34 of one alphabet.
 * - Characters are those of Unicode 13. In a U-label, a mark is left out where normalizing might
 *   move it or join it to its letter, but for the pairs that some language is written with. */
#include "mask/regex/node.h"
#include "mask/regex/syntax/rules.h"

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
        {"\\x00-\\u{10FFFF}", 9},
        {"\\x00-\\uFFFF", 14},
        {"\\x00-\\x7F\\u3005-\\u9FFF", 15},
        {"\\x00-\\x7F\\uAC00-\\uD7A3", 16},
        {"\\x00-\\x7F\\u0900-\\u17FF\\u200C\\u200D", 17},
        {"\\x00-\\u033F\\u1E00-\\u1EFF", 19},
        {"\\x00-\\u0586", 20},
        {"\\x00-\\u01B0\\u1EA1-\\u1EF9", 22},
        {"0-9\\u0390-\\u03CE-", 29},
        {"\\x00-\\x7F\\u0430-\\u045F", 30},
        {"0-9\\u0430-\\u04FF-", 24},
        {"0-9\\u0561-\\u0586-", 32},
        {"\\u0900-\\u09FF-", 24},
        {"\\u0A00-\\u0AFF-", 24},
        {"\\u0B00-\\u0BFF-", 24},
        {"\\u0C00-\\u0CFF-", 24},
        {"\\u0D00-\\u0DFF-", 24},
        {"\\u0E00-\\u0EFF-", 24},
        {"\\u0F00-\\u0FFF-", 24},
        {"\\u1000-\\u10FF-", 24},
        {"\\u1200-\\u137F-", 22},
        {"\\u1780-\\u17D3-", 26},
        {"\\u3041-\\u30FE-", 24},
    };
    ld_term left =
        valid_among(pool, ld_rule_parse(pool, "(?&_valid)"), "^\\p{bc=R}\\p{bc=AL}\\p{bc=AN}");
    /* An accented letter takes the room of three plain ones. */
    ld_term latin = ld_term_or(pool, ld_rule_parse(pool, "[a-z0-9-]{1,3}"),
                               valid_among(pool, left, "\\xDF-\\u02C1"));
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
        {"0-9\\u0621-\\u06F9\\u200C-", 22}, {"0-9\\u0621-\\u06D5-", 24},
        {"0-9\\u0621-\\u064A-", 31},        {"0-9\\u05D0-\\u05EA-", 34},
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

/* What is left of a label, if anything: up to `count` characters and a last one. */
#define LABEL_END(count) "(?:" LDH "{0," #count "}" ALNUM ")?"

#define WIDE_DOTS "\\u3002\\uFF0E\\uFF61"
#define DOT "[." WIDE_DOTS "]"
#define IN_LABEL "[^." WIDE_DOTS "]"
/* Nothing past ASCII follows an A-label, which spares its many states the widest edges. */
#define LABELS(label, a_label) "(?:(?:" label ")" DOT "|" a_label "\\.)*(?:" label "|" a_label ")"

#define NOT_AFTER(members, text) "(?:.*[^" members "])?" text ".*"
#define NOT_BEFORE(text, members) ".*" text "(?:[^" members "].*)?"
#define NOT_JAPANESE "[^." WIDE_DOTS "\\p{Hiragana}\\p{Katakana}\\p{Han}]"
#define NOT_XN "(?:[^Xx." WIDE_DOTS "]" IN_LABEL "|[Xx][^Nn." WIDE_DOTS "])"
/* As in Yoruba and Navajo, which put tones on these. */
#define MARKED_BELOW "\\u0105\\u0119\\u012F\\u0173\\u01EB\\u1EA1\\u1EB9\\u1ECB\\u1ECD\\u1EE5"
#define EUROPEAN_JOINER(but) "[^\\P{NFC_QC=M}\\u0600-\\u{10FFFF}" but "]"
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

    /* What an A-label may decode to, if it is normalized. */
    {"_left-u-label", "(?!(?&_faulty)$)(?=(?&_valid)*$)[^" RIGHT "\\p{bc=AN}]+"},
    /* RFC 5893. */
    {"_bidi-u-label", "(?!(?&_faulty)$)(?=(?&_valid)*$)(?:"
                      "\\p{bc=L}(?:[^" RIGHT "\\p{bc=AN}]*[\\p{bc=L}\\p{bc=EN}])?|"
                      "[" RIGHT "](?:\\P{bc=L}*[" RIGHT "\\p{bc=EN}\\p{bc=AN}])?)\\p{bc=NSM}*"},
    /* For Pydantic's URLs, which may have emoji. */
    {"_url-left-u-label", "(?&_left-u-label)|(?!(?&_faulty)$)(?:[-0-9a-z]|(?&_emoji))+"},
    {"_emoji", "[\\u2600-\\u27BF\\u{1F300}-\\u{1F64F}\\u{1F680}-\\u{1F6C5}]"},
    /* For Pydantic's addresses, which have no joiners. */
    {"_visible-left-u-label", "(?=\\P{Cf}*$)(?&_left-u-label)"},
    {"_visible-bidi-u-label", "(?=\\P{Cf}*$)(?&_bidi-u-label)"},

    {"idn-hostname", "(?!(?:.*\\.)?(?:[^Xx.][^.]|[Xx][^Nn.])--)(?&hostname)|"
                     "(?!(?&_faulty-name)$)(?=[\\s\\S]{1,56}$)(?:"
                     LABELS("(?&_plain-label)|(?&_short-left-u-label)", "(?&_left-a-label)") "|"
                     LABELS("(?&_letter-label)|(?&_short-right-label)", "(?&_bidi-a-label)") ")"},
    {"_short-left-u-label", "(?![Xx][Nn]--)(?&_short-left-label)"},
    {"_plain-label", "(?&_letter-label)|[0-9]" LABEL_END(61)},

    /* RFC 5892: letters and digits that folding keeps, less and plus the ones that it lists. */
    {"_valid", "[^\\p{C}\\p{Z}\\p{P}\\p{S}\\p{Lt}\\p{Me}\\p{Nl}\\p{No}\\p{CWKCF}\\P{Age=V13_0}"
               "\\u0640\\u07FA\\u1100-\\u11FF\\u20D0-\\u20FF\\u302E\\u302F\\u3031-\\u3035\\u303B"
               "\\uA960-\\uA97F\\uD7B0-\\uD7FF\\u{1D100}-\\u{1D24F}]|"
               "[-\\xB7\\xDF\\u0375\\u03C2\\u05F3\\u05F4\\u06FD\\u06FE\\u0F0B\\u200C\\u200D\\u3007\\u30FB]"},
    {"_faulty", "(?s)(?:[-\\p{M}]|.{2}--).*|.*-|(?&_out-of-context)"},
    {"_faulty-name", "(?s)(?:.*" DOT ")?(?:[-\\p{M}]|" NOT_XN "--).*|.*-(?:" DOT ".*)?|"
                     "(?&_out-of-context)|.*(?:-\\p{M}|(?&_unnormalized)).*"},
    {"_out-of-context", "(?s)" NOT_AFTER("l", "\\xB7") "|" NOT_BEFORE("\\xB7", "l") "|"
                        NOT_BEFORE("\\u0375", "\\p{Greek}") "|"
                        NOT_AFTER("\\p{Hebrew}", "[\\u05F3\\u05F4]") "|"
                        NOT_AFTER("\\p{ccc=9}", "\\u200D") "|"
                        NOT_AFTER("\\p{ccc=9}\\p{jt=D}", "\\u200C") "|"
                        NOT_BEFORE("\\p{jt=D}\\u200C", "\\p{jt=D}\\p{jt=R}") "|"
                        "(?:.*" DOT ")?" NOT_JAPANESE "*\\u30FB" NOT_JAPANESE "*(?:" DOT ".*)?|"
                        ".*(?:\\p{bc=EN}" IN_LABEL "*\\p{bc=AN}|\\p{bc=AN}" IN_LABEL "*\\p{bc=EN}).*"},
    /* A mark that may join its letter, and two marks that may be out of order. */
    {"_unnormalized", "[^\\P{Composing}i" MARKED_BELOW "]\\P{ccc=0}*" EUROPEAN_JOINER("") "|"
                      "[" MARKED_BELOW "]\\P{ccc=0}*" EUROPEAN_JOINER("\\u0300\\u0301\\u0303\\u030C") "|"
                      "i\\P{ccc=0}*" EUROPEAN_JOINER("\\u0307") "|"
                      "[^\\P{Composing}\\x00-\\u05FF" MARKED_BELOW "]\\P{ccc=0}*\\p{NFC_QC=M}|"
                      "[^\\p{ccc=0}\\p{ccc=7}\\u064B-\\u0650\\p{ccc=103}\\p{ccc=118}]\\P{ccc=0}|"
                      "\\p{ccc=7}[^\\p{ccc=0}\\p{ccc=9}]|[\\u064B-\\u0650][^\\p{ccc=0}\\u0651]|"
                      "\\p{ccc=103}[^\\p{ccc=0}\\p{ccc=107}]|\\p{ccc=118}[^\\p{ccc=0}\\p{ccc=122}]"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_host_name_built_rules[] = {
    {"_short-left-label", short_left_label},
    {"_short-right-label", short_right_label},
    {0},
};
