/* Host names: RFC 1123, and IDNA 2008 (RFC 5890 to 5893) for their labels past ASCII. Such a label
 * is written as it is, a U-label, or as xn-- and its Punycode, an A-label.
 *
 * - No name ends in a dot, and only an ASCII dot follows an A-label.
 * - Where a length or a pattern leaves an A-label no room to pad, it is found by a search that has
 *   limits (completion.h).
 * - A name with U-labels is counted by an octet limit (octet_limit.h). Each start of it must leave
 * room for its shortest ending. After a U-label, an A-label has 2 characters for every 9 octets
 * left.
 * - Characters are those of Unicode 13. In a U-label, a mark is left out where normalizing might
 *   move it or join it to its letter, but for the pairs that some language is written with. */
#include "mask/regex/node.h"
#include "mask/regex/octets.h"
#include "mask/regex/syntax/rules.h"

/* What is left of a label, if anything: up to `count` characters and a last one. */
#define LABEL_END(count) "(?:" LDH "{0," #count "}" ALNUM ")?"

#define DOT "[." LD_WIDE_DOTS "]"
#define IN_LABEL "[^." LD_WIDE_DOTS "]"
/* Nothing past ASCII follows an A-label, which spares its many states the widest edges. */
#define LABELS(label, a_label) "(?:(?:" label ")" DOT "|" a_label "\\.)*(?:" label "|" a_label ")"

#define NOT_AFTER(members, text) "(?:.*[^" members "])?" text ".*"
#define NOT_BEFORE(text, members) ".*" text "(?:[^" members "].*)?"
#define NOT_JAPANESE "[^." LD_WIDE_DOTS "\\p{Hiragana}\\p{Katakana}\\p{Han}]"
#define NOT_XN "(?:[^Xx." LD_WIDE_DOTS "]" IN_LABEL "|[Xx][^Nn." LD_WIDE_DOTS "])"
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
                     "(?![\\x00-\\x7F]*$|(?&_faulty-name)$)(?=(?&_name-that-fits)$)(?:"
                     LABELS("(?&_left-label)", "(?&_left-a-label)") "|"
                     LABELS("(?&_right-or-plain-label)", "(?&_bidi-a-label)") ")"},
    {"_left-label", "(?![Xx][Nn]--)(?:" LDH "+|(?&_left)+)"},
    {"_right-or-plain-label", "(?![Xx][Nn]--)[A-Za-z]" LDH "*|(?&_right-start)(?&_right)*"},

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

static ld_term valid_among(struct ld_pool *pool, const char *members) {
    return ld_set_intersection(pool, ld_rule(pool, "_valid"), ld_rule_parse(pool, "[%s]", members));
}

static ld_term left(struct ld_pool *pool) {
    return valid_among(pool, "^" RIGHT "\\p{bc=AN}");
}

static ld_term right(struct ld_pool *pool) {
    return valid_among(pool, "0-9\\u0590-\\u08FF\\u200C-");
}

static ld_term right_start(struct ld_pool *pool) {
    return ld_set_intersection(pool, right(pool), valid_among(pool, RIGHT));
}

const struct ld_built_rule ld_host_name_built_rules[] = {
    {"_left", left},
    {"_right", right},
    {"_right-start", right_start},
    {0},
};
