/* Names and backreferences in a text that is a pattern (regex_syntax.c). These rules run beside
 * those of the syntax, and so need only tell parentheses from escapes, classes and comments.
 *
 * A group's name is captured after the names before it. So in  (?<a>.)(?<b>.)\k<a>  the second
 * capture has the text "a,b", and what follows it may refer to either. */
#include <stdio.h>

#include "mask/regex/capture.h"
#include "mask/regex/syntax/rules.h"

enum {
    LONGEST_NAME = 64,
    LAST_NUMBERED_GROUP = 9,
};

/* ---- References by name ---- */

struct dialect {
    const char *name;
    const char *definition;       /* before the "<" */
    const char *references[2][2]; /* before a name and after it */
    struct ld_capture_type capture;
};

static ld_term any_name_of(struct ld_pool *pool, struct ld_bytes names) {
    ld_term choice = LD_TERM_EMPTY;
    for (size_t start = 0, end = 0; end < names.size; end++) {
        if (names.data[end] == ',') {
            struct ld_bytes name = {names.data + start, end - start};
            choice = ld_term_or(pool, choice, ld_term_literal(pool, name));
            start = end + 1;
        }
    }
    return choice;
}

/* The rest of a pattern that has had these names, each with a comma after it. */
static ld_term after_names(struct ld_pool *pool, const struct dialect *dialect,
                           struct ld_bytes names) {
    ld_term item = ld_rule_parse(pool, "(?&_%s-unnamed)", dialect->name);
    ld_term definition = ld_rule_parse(pool, "%s", dialect->definition);
    ld_term unreferring = ld_rule_parse(pool, "\\w+>(?:(?&_%s-unnamed)|%s<\\w+>)*", dialect->name,
                                        dialect->definition);
    for (size_t i = 0; i < 2 && dialect->references[i][0] != NULL; i++) {
        ld_term rest = ld_term_concat(pool, any_name_of(pool, names),
                                      ld_rule_parse(pool, "%s", dialect->references[i][1]));
        item = ld_term_or(
            pool, item,
            ld_term_concat(pool, ld_rule_parse(pool, "%s", dialect->references[i][0]), rest));
    }
    ld_term next = ld_term_concat(
        pool, definition, ld_term_capture_after(pool, &dialect->capture, unreferring, names));
    return ld_term_concat(pool, ld_term_repeat(pool, item, 0, LD_UNBOUNDED),
                          ld_term_or(pool, LD_TERM_EPSILON, next));
}

static ld_term after_last_name(struct ld_pool *pool, const struct dialect *dialect,
                               struct ld_bytes text) {
    char names[LD_LONGEST_CAPTURE + sizeof ","];
    snprintf(names, sizeof names, "%.*s,", (int)text.size, text.data);
    return ld_term_concat(pool, ld_term_character(pool, '>'),
                          after_names(pool, dialect, ld_bytes_of(names)));
}

static ld_term after_javascript_name(struct ld_pool *pool, struct ld_bytes text);
static ld_term after_python_name(struct ld_pool *pool, struct ld_bytes text);

#define NAMES_CAPTURE(follow)                                                                      \
    { '<', WORD_CHARACTERS, LD_LONGEST_CAPTURE - 1, follow, .may_follow = LD_TERM_ANYTHING }

static const struct dialect javascript = {
    "js", "\\(\\?", {{"\\\\k<", ">"}}, NAMES_CAPTURE(after_javascript_name)};
static const struct dialect python = {"py",
                                      "\\(\\?P",
                                      {{"\\(\\?P=", "\\)\\?{0,2}"}, {"\\(\\?\\(", "\\)"}},
                                      NAMES_CAPTURE(after_python_name)};

static ld_term after_javascript_name(struct ld_pool *pool, struct ld_bytes text) {
    return after_last_name(pool, &javascript, text);
}

static ld_term after_python_name(struct ld_pool *pool, struct ld_bytes text) {
    return after_last_name(pool, &python, text);
}

static ld_term javascript_names(struct ld_pool *pool) {
    return after_names(pool, &javascript, ld_bytes_of(""));
}

static ld_term python_names(struct ld_pool *pool) {
    return after_names(pool, &python, ld_bytes_of(""));
}

/* ---- Faults ---- */

/* Text in which a group stays open. */
static ld_term inside_group(struct ld_pool *pool) {
    ld_term item = ld_rule(pool, "_py-scanned");
    ld_term opening = ld_rule_parse(pool, "\\(\\??");
    ld_term closing = ld_rule_parse(pool, "\\)\\?{0,2}");
    ld_term balanced = ld_term_repeat(pool, item, 0, LD_UNBOUNDED);
    for (int depth = 0; depth <= DEEPEST_GROUP; depth++) {
        ld_term group = ld_term_concat(pool, opening, ld_term_concat(pool, balanced, closing));
        balanced = ld_term_repeat(pool, ld_term_or(pool, item, group), 0, LD_UNBOUNDED);
    }
    return ld_term_concat(
        pool, balanced,
        ld_term_repeat(pool, ld_term_concat(pool, opening, balanced), 0, LD_UNBOUNDED));
}

static ld_term name_comes_again(struct ld_pool *pool, struct ld_bytes name) {
    int size = (int)name.size;
    return ld_rule_parse(pool, "(?s)>(?:.*\\(\\?P?<%.*s>|(?&_py-inside)\\(\\?P=%.*s\\)).*", size,
                         name.data, size, name.data);
}

/* A name that is given twice, or that Python refers to from inside its own group. */
static ld_term misused_name(struct ld_pool *pool) {
    static const struct ld_capture_type type = {'<', WORD_CHARACTERS, LONGEST_NAME,
                                                name_comes_again, .may_follow = LD_TERM_EMPTY};
    return ld_term_capture(pool, &type, ld_rule_parse(pool, "(?s)a>.*\\(\\?P?<a>.*"));
}

/* A pattern that refers to a group by its number before that has closed. */
static ld_term misused_number(struct ld_pool *pool) {
    ld_term uncounted = ld_rule_parse(pool, "(?&_py-uncounted)*");
    ld_term opening = ld_rule_parse(pool, "\\((?:\\?P<\\w+>)?");
    ld_term too_great =
        ld_rule_parse(pool, "(?s)(?:(?&_py-uncounted)|\\((?:\\?P<\\w+>)?)*"
                            "\\\\(?:[4-9][0-9].*|[1-3](?:[89].*|[0-7](?:[^0-7].*)?))");
    ld_term later = LD_TERM_EMPTY;
    for (int number = LAST_NUMBERED_GROUP; number > 0; number--) {
        ld_term early =
            ld_rule_parse(pool, "(?s)\\\\[%d-9](?:[^0-9].*)?|\\(\\?\\([%d-9].*", number, number);
        ld_term inside = ld_rule_parse(pool, "(?s)(?&_py-inside)\\\\%d(?:[^0-9].*)?", number);
        ld_term opened = ld_term_concat(pool, opening, ld_term_or(pool, inside, later));
        later = ld_term_concat(pool, uncounted, ld_term_or(pool, early, opened));
    }
    return ld_term_or(pool, too_great, later);
}

#define CLASS_END "(?:\\\\.|[^\\]\\\\])*\\]"

// clang-format off
const struct ld_format_rule ld_regex_reference_rules[] = {
    {"_js-unnamed", "(?s)(?:\\\\[^k]|\\[" CLASS_END "|[^(\\[\\\\?])\\?{0,2}|\\((?:\\?<?[:=!])?"},

    /* A "?" goes with what is before it, so that "(?" is never taken for a plain parenthesis. */
    {"_py-scanned", "(?s)(?:\\\\.|\\[(?:\\^?\\\\.|\\^[^\\\\]|[^\\\\^])" CLASS_END "|[^()\\[\\\\?])\\?{0,2}|"
                    "(?&_py-comment)"},
    {"_py-unreferring", "(?&_py-scanned)|\\)\\?{0,2}|\\(\\?(?:[^P#(]|\\([1-9]\\))"},
    {"_py-unnamed", "(?&_py-unreferring)|\\("},
    {"_py-uncounted", "(?&_py-unreferring)|\\(\\?(?:P=|\\()"},
    {0},
};
// clang-format on

const struct ld_built_rule ld_regex_reference_built_rules[] = {
    {"_js-names", javascript_names},     {"_py-names", python_names},
    {"_py-inside", inside_group},        {"_misused-name", misused_name},
    {"_misused-number", misused_number}, {0},
};
