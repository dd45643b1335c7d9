/* Texts that are themselves patterns: "regex" as JavaScript's RegExp reads one (ECMA-262), and
 * "python-regex" as the re module of Python 3.11 does. These are the limits:
 *
 * - Groups nest up to 16 deep, and a count has up to 9 digits. A name has up to 64 characters of
 *   ASCII, and all names before one that is referred to have up to 250.
 * - A reference by name comes after its group. In Python, one by number is at most \9, and a
 *   verbose pattern has none.
 * - A range between two characters past ASCII starts or crosses an alphabet (regex_ranges.c).
 * - In a class, an octal escape has three digits, or is \0 before another escape or the end. A "{"
 *   and digits that are no count have a plain character after them.
 * - In Python, a look-behind has no group but around all its choices, which are up to 8 wide, and
 *   no character is given by \N{name}.
 * - In JavaScript, what the flag u refuses is taken only where people write it, as they do
 *   \- and a lone brace. What needs that flag, such as a range of emoji, is left out. */
#include "base/array.h"
#include "mask/regex/syntax/rules.h"

enum {
    WIDEST_CHOICE_BEHIND = 8
};

/* Items, and groups of those. Each dialect has a special kind of group, which in Python is a
 * condition, and so has at most two branches. */
static ld_term nested(struct ld_pool *pool, const char *item_rule, const char *dialect,
                      bool has_conditions) {
    ld_term item = ld_rule(pool, item_rule);
    ld_term bar = ld_rule_parse(pool, "\\{*\\|");
    ld_term group = ld_rule_parse(pool, "(?&_%s-group)", dialect);
    ld_term group_end = ld_rule_parse(pool, "\\{*\\)(?&_%s-quantifier)?", dialect);
    ld_term special = ld_rule_parse(pool, "(?&_%s-special)", dialect);
    ld_term special_end = ld_rule_parse(pool, "(?&_%s-special-end)", dialect);
    ld_term part = item;
    for (int depth = 0; depth < DEEPEST_GROUP; depth++) {
        ld_term choices = ld_term_repeat(pool, ld_term_or(pool, part, bar), 0, LD_UNBOUNDED);
        ld_term branch = ld_term_repeat(pool, part, 0, LD_UNBOUNDED);
        ld_term branches = ld_term_concat(
            pool, branch, ld_term_repeat(pool, ld_term_concat(pool, bar, branch), 0, 1));
        ld_term parts[] = {
            item, ld_term_concat(pool, group, ld_term_concat(pool, choices, group_end)),
            ld_term_concat(pool, special,
                           ld_term_concat(pool, has_conditions ? branches : choices, special_end))};
        part = ld_term_or_all(pool, parts, LD_COUNT_OF(parts));
    }
    return ld_term_concat(pool, ld_term_repeat(pool, ld_term_or(pool, part, bar), 0, LD_UNBOUNDED),
                          ld_rule_parse(pool, "\\{*"));
}

static ld_term javascript_nested(struct ld_pool *pool) {
    return nested(pool, "_js-item", "js", false);
}

static ld_term python_nested(struct ld_pool *pool) {
    return nested(pool, "_py-item", "py", true);
}

static ld_term verbose_nested(struct ld_pool *pool) {
    return nested(pool, "_verbose-item", "py", true);
}

/* Python looks behind by a fixed number of characters. */
static ld_term choices_behind(struct ld_pool *pool) {
    ld_term choice = LD_TERM_EMPTY;
    for (int width = 1; width <= WIDEST_CHOICE_BEHIND; width++) {
        choice =
            ld_term_or(pool, choice,
                       ld_rule_parse(pool, "(?&_py-one){%d}(?:\\|(?&_py-one){%d})*", width, width));
    }
    return choice;
}

#define NAME "[A-Za-z_]\\w{0,63}"
#define PROPERTY "[pP]\\{[A-Za-z_=]+\\}"
#define ASTRAL "\\u{10000}-\\u{10FFFF}"
#define OCTAL "[0-3][0-7]{2}"
#define ESCAPE(more) "\\\\(?:[^A-Za-z0-9]|[dDsSwWfnrtv]|x" HEX "{2}|u" HEX "{4}|" more ")"

/* A hyphen stands for itself at either end of a class, and after a range. So does a "]" that
 * comes first in Python. */
#define CLASS(first, member)                                                                       \
    "\\[(?:\\^(?:" member "|[" first "^])|" member "|[" first "]|\\^?--[^\\x00-,\\\\\\]" ASTRAL    \
    "])(?:" member "|\\^)*(?:-|\\\\0)?"                                                            \
    "\\]|\\[\\^?\\\\0\\]"

#define SPECIAL "\\\\^$*+?()\\[{|"
/* A "{" that starts no count stands for itself. */
#define ATOM(blanks, other)                                                                        \
    "[^" SPECIAL blanks "]|\\{+(?:[0-9,]{0,9}[^" SPECIAL blanks "0-9,}]|\\})|\\{*(?:" other ")"
#define BRACE(quantifier) "\\{+(?:[*+?]" quantifier "|[$^])"

#define PYTHON_ATOM(blanks) "(?:" ATOM(blanks, "(?&_py-escape)|(?&_py-class)") ")"
#define PYTHON_ITEM(blanks)                                                                        \
    PYTHON_ATOM(blanks) "(?&_py-quantifier)?|" BRACE("[?+]?") "|[$^]|\\\\[AbBZ]|(?&_py-comment)"
#define BLANKS "\\t-\\r #"
#define FLAGS(letters) "(?:\\(\\?[" letters "]+\\))*"

// clang-format off
const struct ld_format_rule ld_regex_syntax_rules[] = {
    {"regex", "(?!(?s:.*)\\(\\?(?&_misused-name))(?=(?&_js-names)$)(?&_js-nested)"},
    {"_js-group", "\\{*\\((?:\\?(?::|<" NAME ">))?"},
    {"_js-special", "\\(\\?<?[=!]"}, /* a look-around, which takes no quantifier */
    {"_js-special-end", "\\)"},
    {"_js-item", "(?:" ATOM("", ESCAPE("[0-9]|c[A-Za-z]|k<" NAME ">|(?&_js-braced)") "|\\[\\^?\\]|"
                            CLASS("\\-", "(?&_js-member)")) ")"
                 "(?&_js-quantifier)?|" BRACE("\\??") "|[$^]|\\\\[bB]"},
    {"_js-braced", PROPERTY "|u\\{[0-9]{0,4}[A-Fa-f]" HEX "{0,4}\\}"},
    {"_js-member", "(?&_literal-member)|(?:\\\\0)?" ESCAPE("b|c[A-Za-z]|(?&_js-braced)") "|"
                   "(?:(?&_range)|\\\\[dDsSwW]-(?:[^\\\\\\]]|" ESCAPE("b") "))-?"},
    {"_js-quantifier", "(?&_repeat)\\??"},

    {"python-regex", "(?!(?s:.*)\\(\\?P(?&_misused-name))(?:(?!(?&_misused-number)$)(?=(?&_py-names)$)"
                     "(?:" FLAGS("aims") "|" FLAGS("uims") ")(?&_py-nested)|"
                     "(?!(?s:.*)\\(\\?\\()\\(\\?[aims]*x[aims]*\\)(?&_verbose-nested)(?:#[^\\n\\\\]*)?)"},
    {"_py-group", "\\{*\\((?:\\?(?:[>=!]|(?:[au]?[ims]*|[ims]+[au]|-[ims]+):|P<" NAME ">))?"},
    {"_py-special", "\\(\\?\\((?:[1-9]|" NAME ")\\)"}, /* a condition */
    {"_py-special-end", "\\)(?&_py-quantifier)?"},
    {"_py-item", PYTHON_ITEM("") "|(?&_py-behind)|(?:\\\\[1-9]|\\(\\?P=" NAME "\\))(?&_py-quantifier)?"},
    {"_verbose-item", PYTHON_ITEM(BLANKS) "|\\(\\?<[=!]" PYTHON_ATOM(BLANKS) "*\\)|"
                      "\\{*(?:[\\t-\\r ]|#(?:[^\\n\\\\]|\\\\.)*\\n)|" PYTHON_ATOM(BLANKS) " +(?&_py-quantifier)"},
    {"_py-comment", "(?s)\\(\\?#(?:\\\\.|[^)\\\\])*\\)"},
    {"_py-behind", "\\(\\?<[=!](?:(?:" PYTHON_ATOM("") "(?:\\{[0-9]{1,2}\\})?|[$^]|\\\\[AbBZ])*|"
                   "(?&_choices-behind)|\\((?:\\?:)?(?&_choices-behind)\\))\\)"},
    {"_py-one", "[^" SPECIAL "]|" ESCAPE("a") "|(?&_py-class)"},
    {"_py-escape", ESCAPE("[a0]|" OCTAL "|U(?&_astral)")},
    {"_py-class", CLASS("\\-\\]", "(?&_py-member)")},
    {"_py-member", "(?&_literal-member)|(?:\\\\0)?" ESCAPE("[ab]|" OCTAL "|U(?&_astral)") "|(?:(?&_range)|"
                   "\\\\(?:x" HEX "{2}|u" HEX "{4})-\\\\U(?&_astral)|\\\\(?&_astral-range)|"
                   "(?&_astral-literal-range)|\\\\(?&_octal-range))-?"},
    {"_py-quantifier", "(?&_repeat)[?+]?"},
    {"_astral", "00(?:0[1-9A-Fa-f]|10)" HEX "{4}"},

    {"_repeat", "[*+?]|(?:(?&_counts)|\\{,[0-9]{1,9})\\}"},
    {"_literal-member", "[^\\\\\\]^-]"},
    {"_range", "(?&_literal-range)|\\\\(?:(?&_byte-range)|(?&_unit-range)|0-\\\\x" HEX "{2}|t-\\\\r)|"
               "[ -,.-Z_-~]-\\\\(?:x(?:7[EFef]|[89A-Fa-f]" HEX ")|(?&_past-bytes))"},
    {"_past-bytes", "u(?:0[1-9A-Fa-f]|[1-9A-Fa-f]" HEX ")" HEX "{2}"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_regex_syntax_built_rules[] = {
    {"_js-nested", javascript_nested},
    {"_py-nested", python_nested},
    {"_verbose-nested", verbose_nested},
    {"_choices-behind", choices_behind},
    {0},
};
