/* The formats of JSON Schema, as patterns that follow the ABNF of each one's RFC. Here alone,
 * (?&name) stands for another rule. A pool builds a rule when it is first asked for.
 *
 * These differ from their standards, or need a note. `not` and `oneOf` go by the form given here.
 *
 * - No number runs on: a fraction of a second has at most 20 digits, a port at most 10, and any
 *   other number at most 100.
 * - date, time, date-time: RFC 3339, with month lengths and leap years. Year 0000 is left out, and
 *   a leap second is only 23:59:60 at offset zero, since common parsers refuse the others. duration
 *   is that of its appendix A.
 * - email, idn-email: lengths are not limited, and a domain ends with a letter.
 * - hostname: no label starts with xn--. Whether one is valid depends on the Unicode that its
 *   Punycode decodes to, which no mask can foresee. A `pattern` in its place can allow them.
 * - idn-hostname: past ASCII, it has up to 56 characters, and its labels have the small letters of
 *   the scripts below: up to 20, or 14 with an ASIAN one. Their Punycode is then short enough.
 * - regex: only the syntax of ECMA-262 that Python shares. Groups nest four deep, and there is no
 *   look-behind, named group, backreference or \p. A range starts at a, A, 0 or 1, or ends at z, Z
 *   or 9. In {n,m}, both are single digits or m has more digits than n; n is below 100 and m below
 *   10,000.
 * - uri, iri and their references: a port is at most 65535, a user or a port comes with a host, and
 *   so do the schemes http and https, since common parsers refuse the others.
 * - uuid: RFC 4122, of any version. uuid1 and uuid3 to uuid8 are of that version.
 * - Pydantic's addresses have no netmask or zone, and an interface may have a /prefix. A network
 *   has no bit set past its prefix.
 * - base64url: padding is optional.
 * - jwt: its parts are not decoded. */
#include "mask/regex/syntax/networks.h"
#include "mask/regex/syntax/syntax.h"

#define HEX "[0-9A-Fa-f]"
#define ALNUM "[A-Za-z0-9]"
#define NUMBER "[0-9]{1,100}"
#define POSITIVE "[1-9][0-9]{0,99}"

/* What is left of a label, if anything: up to `count` characters and a last one. */
#define LABEL_END(count) "(?:[A-Za-z0-9-]{0," #count "}" ALNUM ")?"

/* Letters that IDNA takes anywhere. These are Latin, Greek, Cyrillic and Armenian. */
#define ALPHABETIC                                                                                 \
    "[^\\P{Ll}\\x00-\\xDE\\u0133\\u0140\\u0149\\u017F\\u01B1-\\u0217\\u021C-\\u038F"               \
    "\\u03CF-\\u042F\\u0500-\\u0560\\u0587-\\u{10FFFF}]"
/* Vietnamese, Georgian, Devanagari, Thai, kana, Han and Hangul. */
#define ASIAN                                                                                      \
    "[^\\P{Ll}\\x00-\\u1EA0\\u1EFA-\\u{10FFFF}]|"                                                  \
    "[\\u10D0-\\u10F0\\u0904-\\u0939\\u0E01-\\u0E2E\\u0E30\\u0E32\\u0E40-\\u0E46\\u3005"           \
    "\\u3041-\\u3096\\u30A1-\\u30FA\\u30FC\\u3400-\\u4DB5\\u4E00-\\u9FA5\\uAC00-\\uD7A3]"
/* Of Devanagari and Thai; and the pairs of them that normalizing would swap. */
#define MARKS "[\\u0901-\\u0903\\u093E-\\u094D\\u0E31\\u0E34-\\u0E39\\u0E47-\\u0E4C]"
#define MISORDERED "[\\u0E48-\\u0E4B][\\u0E38\\u0E39\\u094D]|[\\u0E38\\u0E39]\\u094D"
#define HEBREW_OR_ARABIC "[\\u05D0-\\u05EA\\u0621-\\u063F\\u0641-\\u064A\\u0679-\\u06D3]"

/* Up to `count` characters between the first and the last, which is no hyphen. */
#define WIDE_LABEL(first, later, count)                                                            \
    "(?:" first ")(?:(?:-|" later "){0," #count "}(?:" later "))?"

/* RFC 3986 and 3987 have one shape, over different characters. */
#define UNRESERVED "A-Za-z0-9._~!$&'()*+,;=\\-" /* with the sub-delims */
#define UCS                                                                                        \
    "\\xA0-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}"        \
    "\\u{30000}-\\u{3FFFD}\\u{40000}-\\u{4FFFD}\\u{50000}-\\u{5FFFD}\\u{60000}-\\u{6FFFD}"         \
    "\\u{70000}-\\u{7FFFD}\\u{80000}-\\u{8FFFD}\\u{90000}-\\u{9FFFD}\\u{A0000}-\\u{AFFFD}"         \
    "\\u{B0000}-\\u{BFFFD}\\u{C0000}-\\u{CFFFD}\\u{D0000}-\\u{DFFFD}\\u{E1000}-\\u{EFFFD}"
#define PRIVATE_USE "\\uE000-\\uF8FF\\u{F0000}-\\u{FFFFD}\\u{100000}-\\u{10FFFD}"

// clang-format off
#define IDENTIFIER_RULES(kind, plain, private_use)                                                 \
    {kind, "(?![Hh][Tt]{2}[Pp][Ss]?:/*(?:[?#]|$))[A-Za-z][A-Za-z0-9+.-]*:"                         \
           "(?:(?&_" kind "-rooted)|(?:(?&_" kind "-unit)|[:@])(?&_" kind "-path))"                \
           "(?&_" kind "-end)"},                                                                   \
    {kind "-reference", "(?&" kind ")|"                                                            \
           "(?:(?&_" kind "-rooted)|(?:(?&_" kind "-unit)|@)+(?:/(?&_" kind "-path))?)"            \
           "(?&_" kind "-end)"},                                                                   \
    {"_" kind "-unit", "[" plain "]|%" HEX "{2}"},                                                 \
    {"_" kind "-path", "(?:(?&_" kind "-unit)|[:@/])*"},                                           \
    {"_" kind "-authority", "(?:(?:(?:(?&_" kind "-unit)|:)*@)?"                                   \
           "(?:(?&_ip-literal)|(?&_" kind "-unit)+)(?::(?&_port))?)?"},                            \
    {"_" kind "-rooted", "//(?&_" kind "-authority)(?:/(?&_" kind "-path))?|"                      \
           "/(?:(?:(?&_" kind "-unit)|[:@])(?&_" kind "-path))?|"},                                \
    {"_" kind "-end", "(?:\\?(?:(?&_" kind "-unit)|[:@/?" private_use "])*)?"                      \
           "(?:#(?:(?&_" kind "-unit)|[:@/?])*)?"}

/* RFC 5321, and RFC 6531 with the characters past ASCII. A domain ends with a letter. */
#define MAILBOX_RULES(kind, wide)                                                                  \
    {kind, "(?:(?&_" kind "-atom)(?:\\.(?&_" kind "-atom))*|"                                      \
           "\"(?:[ !#-\\[\\]-~" wide "]|\\\\[ -~])*\")@"                                           \
           "(?:(?:(?&_" kind "-label)\\.)*(?:(?&_" kind "-label)-*)?[A-Za-z" wide "]|"              \
           "\\[(?:(?&ipv4)|IPv6:(?&ipv6))\\])"},                                                    \
    {"_" kind "-atom", "[A-Za-z0-9!#$%&'*+/=?^_`{|}~" wide "-]+"},                                 \
    {"_" kind "-label", "[A-Za-z0-9" wide "](?:-*[A-Za-z0-9" wide "])*"}

/* Pydantic's formats for one version, in RFC 9562's variant. */
#define UUID_RULE(version)                                                                         \
    {"uuid" version, HEX "{8}-" HEX "{4}-" version HEX "{3}-[89ABab]" HEX "{3}-" HEX "{12}"}

/* Patterns nest, so each depth of groups has a rule of its own. */
#define PATTERN_RULE(name, inner)                                                                  \
    {name, "(?:(?:(?&_atom)|\\((?:\\?:)?(?&" inner ")\\))(?&_quantifier)?|"                        \
           "\\(\\?[=!](?&" inner ")\\)|(?&_mark))*"}

/* A name that starts with "_" is no format. */
static const struct {
    const char *name;
    const char *pattern; /* NULL for those of networks.h */
} rules[] = {
    /* RFC 3339, less what common parsers refuse: year 0, and a leap second in local time. */
    {"date-time", "(?&date)[Tt](?&time)"},
    {"date", "(?:[1-9][0-9]{3}|0(?:[1-9][0-9]{2}|0(?:[1-9][0-9]|0[1-9])))-(?&_month-day)|"
             "(?:[0-9]{2}(?&_fourth)|(?&_fourth)00)-02-29"},
    {"_fourth", "0[48]|[2468][048]|[13579][26]"},
    {"_month-day", "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|"
                   "(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"},
    {"time", "(?&_hour-minute):[0-5][0-9](?&_subsecond)?(?:[Zz]|[+-](?&_hour-minute))|"
             "23:59:60(?&_subsecond)?(?:[Zz]|[+-]00:00)"},
    {"_subsecond", "\\.[0-9]{1,20}"},
    {"_hour-minute", "(?:[01][0-9]|2[0-3]):[0-5][0-9]"},
    {"duration", "P(?:(?&_days)(?:T(?&_hours))?|T(?&_hours)|" NUMBER "W)"},
    {"_days", NUMBER "(?:Y(?:" NUMBER "M(?:" NUMBER "D)?)?|M(?:" NUMBER "D)?|D)"},
    {"_hours", NUMBER "(?:H(?:" NUMBER "M(?:" NUMBER "S)?)?|M(?:" NUMBER "S)?|S)"},

    {"uuid", HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}"},
    UUID_RULE("1"), UUID_RULE("3"), UUID_RULE("4"), UUID_RULE("5"),
    UUID_RULE("6"), UUID_RULE("7"), UUID_RULE("8"),

    /* RFC 1123, less the labels that start with xn--, whose Punycode no pattern can check. */
    {"hostname", "(?=[\\s\\S]{1,253}$)(?&_label)(?:\\.(?&_label))*"},
    {"_label", "[A-WYZa-wyz0-9]" LABEL_END(61) "|[Xx](?:[A-MO-Za-mo-z0-9]" LABEL_END(60) "|"
               "-[A-Za-z0-9-]{0,60}" ALNUM "|[Nn](?:" ALNUM LABEL_END(59) "|"
               "-" ALNUM LABEL_END(58) ")?)?"},
    /* RFC 5890. Beside a label that is read from the right, each starts with a letter. */
    {"idn-hostname", "(?!(?:.*\\.)?[^.]{2}--|.*(?:" MISORDERED "))(?:(?&hostname)|(?=.{1,56}$)(?:"
                     "(?&_left-label)(?:\\.(?&_left-label))*|"
                     "(?&_right-label)(?:\\.(?&_right-label))*))"},
    {"_left-label", ALNUM LABEL_END(54) "|" WIDE_LABEL("(?&_alphabetic)", "(?&_alphabetic)", 18) "|"
                    WIDE_LABEL("(?&_any-script)", "(?&_any-script)|" MARKS, 12)},
    {"_right-label", "[A-Za-z]" LABEL_END(54) "|"
                     WIDE_LABEL(HEBREW_OR_ARABIC, "[0-9]|" HEBREW_OR_ARABIC, 18)},
    {"_alphabetic", "[a-z0-9]|" ALPHABETIC},
    {"_any-script", "(?&_alphabetic)|" ASIAN},

    /* RFC 3986. */
    {"ipv4", "(?&_octet)(?:\\.(?&_octet)){3}"},
    {"_octet", "[1-9]?[0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5]"},
    {"ipv6", "(?:(?&_group){6}|::(?&_group){5}|(?&_h16)?::(?&_group){4}|"
             "(?:(?&_group)?(?&_h16))?::(?&_group){3}|"
             "(?:(?&_group){0,2}(?&_h16))?::(?&_group){2}|"
             "(?:(?&_group){0,3}(?&_h16))?::(?&_group)|"
             "(?:(?&_group){0,4}(?&_h16))?::)(?:(?&_group)(?&_h16)|(?&ipv4))|"
             "(?:(?&_group){0,5}(?&_h16))?::(?&_h16)|"
             "(?:(?&_group){0,6}(?&_h16))?::"},
    {"_h16", HEX "{1,4}"},
    {"_group", "(?&_h16):"},
    {"_port", "0{0,5}(?:[0-9]{0,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|"
              "6553[0-5])"},
    {"_ip-literal", "\\[(?:(?&ipv6)|[Vv]" HEX "{1,100}\\.[:" UNRESERVED "]+)\\]"},
    IDENTIFIER_RULES("uri", UNRESERVED, ""),
    IDENTIFIER_RULES("iri", UNRESERVED UCS, PRIVATE_USE),

    /* Pydantic's. */
    {"ipvanyaddress", "(?&ipv4)|(?&ipv6)"},
    {"ipv4interface", "(?&ipv4)(?:/(?:[12]?[0-9]|3[0-2]))?"},
    {"ipv6interface", "(?&ipv6)(?:/(?:[1-9]?[0-9]|1[01][0-9]|12[0-8]))?"},
    {"ipvanyinterface", "(?&ipv4interface)|(?&ipv6interface)"},
    {"ipv4network", "(?&ipv4)|(?&_ipv4-prefixes)"},
    {"ipv6network", "(?&ipv6)(?:/128)?|(?=(?&ipv6)/)(?&_ipv6-prefixes)"},
    {"_ipv4-prefixes", NULL},
    {"_ipv6-prefixes", NULL},
    {"ipvanynetwork", "(?&ipv4network)|(?&ipv6network)"},
    {"name-email", "(?&email)|(?&_email-atom)(?: (?&_email-atom))* <(?&email)>"},
    {"fraction", "-?" NUMBER "(?:/" POSITIVE "|\\." NUMBER ")?"},

    /* RFC 4648. Pydantic pads a base64url, and Zod does not. */
    {"base64", "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"},
    {"base64url", "(?:[\\w-]{4})*(?:[\\w-]{2}(?:==)?|[\\w-]{3}=?)?"},

    /* Zod's. */
    {"cidrv4", "(?&ipv4)/(?:[12]?[0-9]|3[0-2])"},
    {"cidrv6", "(?&ipv6)/(?:[1-9]?[0-9]|1[01][0-9]|12[0-8])"},
    {"e164", "\\+[1-9][0-9]{6,14}"},
    {"ulid", "[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}"},
    {"ksuid", ALNUM "{27}"},
    {"xid", "[0-9A-Va-v]{20}"},
    {"jwt", "e[wy][\\w-]+\\.[\\w-]+\\.[\\w-]*"},

    MAILBOX_RULES("email", ""),
    MAILBOX_RULES("idn-email", "\\x80-\\u{10FFFF}"),

    /* RFC 6570. */
    {"uri-template", "(?:[!#$&-;=?-\\[\\]_a-z~" UCS PRIVATE_USE "]|%" HEX "{2}|"
                     "\\{[+#./;?&=,!@|]?(?&_variable)(?:,(?&_variable))*\\})*"},
    {"_variable", "(?&_name-unit)(?:\\.?(?&_name-unit))*(?::[1-9][0-9]{0,3}|\\*)?"},
    {"_name-unit", "\\w|%" HEX "{2}"},

    /* RFC 6901. */
    {"json-pointer", "(?:/(?:[^~]|~[01])*)?"},
    {"relative-json-pointer", "(?:0|" POSITIVE ")(?:#|(?&json-pointer))"},

    /* What ECMA-262, with or without its flag u, and Python both take. */
    PATTERN_RULE("regex", "_regex-1"),
    PATTERN_RULE("_regex-1", "_regex-2"),
    PATTERN_RULE("_regex-2", "_regex-3"),
    PATTERN_RULE("_regex-3", "_regex-4"),
    {"_regex-4", "(?:(?&_atom)(?&_quantifier)?|(?&_mark))*"},
    {"_mark", "[|^$]|\\\\[bB]"},
    {"_atom", "[^\\\\^$*+?()\\[\\]{}|]|(?&_escape)|"
              "\\[(?:\\^(?:(?&_member)|[-^])|(?&_member)|-)(?:(?&_member)|\\^)*(?:(?&_member)-)?\\]|"
              "\\[\\^?(?&_member)-\\]"},
    {"_escape", "\\\\(?:[\\\\^$.*+?()\\[\\]{}|/dDsSwWfnrtv]|x" HEX "{2}|u" HEX "{4})"},
    {"_member", "[^\\\\\\[\\]^-]|(?&_escape)|\\\\-|(?&_span)"},
    {"_span", "a-[a-z]|[a-z]-z|A-[A-Z]|[A-Z]-Z|0-[0-9]|1-[1-9]|[0-9]-9"},
    {"_quantifier", "(?:[*+?]|\\{(?:[0-9]{1,4},?|(?&_counts))\\})\\??"},
    {"_counts", "[01],[1-9]|2,[2-9]|3,[3-9]|4,[4-9]|5,[5-9]|6,[6-9]|7,[7-9]|8,[89]|9,9|"
                "[0-9],[1-9][0-9]|[0-9]{1,2},[1-9][0-9]{2,3}"},
};
// clang-format on

_Static_assert(LD_COUNT_OF(rules) <= LD_MAX_FORMAT_RULES, "a pool has room for every rule");

static ld_term parse_rule(struct ld_pool *pool, const char *pattern) {
    struct ld_error error;
    struct ld_syntax_parser parser = {
        .pool = pool,
        .pattern = ld_bytes_of(pattern),
        .error = &error,
        .in_format = true,
    };
    ld_term term;
    return ld_syntax_parse(&parser, &term) ? term : LD_TERM_EMPTY;
}

bool ld_format_rule(struct ld_pool *pool, struct ld_bytes name, ld_term *term) {
    size_t index = 0;
    while (index < LD_COUNT_OF(rules) && !ld_bytes_is(name, rules[index].name)) {
        index++;
    }
    if (index == LD_COUNT_OF(rules)) {
        return false;
    }
    ld_term *built = &ld_store_of(pool)->format_rules[index];
    if (*built == LD_TERM_EMPTY) {
        *built = rules[index].pattern != NULL
                     ? parse_rule(pool, rules[index].pattern)
                     : ld_ip_prefixes(pool, ld_bytes_is(name, "_ipv6-prefixes"), parse_rule);
    }
    *term = *built;
    return true;
}

const char *ld_format_name(size_t index) {
    for (size_t i = 0; i < LD_COUNT_OF(rules); i++) {
        if (rules[i].name[0] != '_' && index-- == 0) {
            return rules[i].name;
        }
    }
    return NULL;
}

bool ld_term_format(struct ld_pool *pool, struct ld_bytes name, ld_term *term) {
    return name.size > 0 && name.data[0] != '_' && ld_format_rule(pool, name, term);
}
