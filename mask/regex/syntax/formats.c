/* The formats of JSON Schema, as patterns that follow the ABNF of each one's RFC. The others are in
 * host_names.c, networks.c and regex_syntax.c.
 *
 * These differ from their standards, or need a note. `not` and `oneOf` go by the form given here.
 *
 * - No number runs on: a fraction of a second has at most 20 digits, a port at most 10, and any
 *   other number at most 100.
 * - date, time, date-time: RFC 3339, with month lengths and leap years. Year 0000 is left out, and
 *   a leap second is only 23:59:60 at offset zero, since common parsers refuse the others. duration
 *   is that of its appendix A.
 * - email, idn-email: lengths are not limited, and a domain ends with a letter.
 * - uri, iri and their references: a port is at most 65535, a user or a port comes with a host, and
 *   so do the schemes http and https, since common parsers refuse the others.
 * - uuid: RFC 4122, of any version. uuid1 and uuid3 to uuid8 are of that version.
 * - base64url: padding is optional.
 * - jwt: its parts are not decoded. */
#include "mask/regex/syntax/rules.h"

#define NUMBER "[0-9]{1,100}"
#define POSITIVE "[1-9][0-9]{0,99}"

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

const struct ld_format_rule ld_general_rules[] = {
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
    {0},
};
// clang-format on
