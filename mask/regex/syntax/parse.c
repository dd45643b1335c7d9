/* Reads a pattern by recursive descent: choices, sequences, repeats, groups and anchors. It takes
 * what ECMA-262, Python, Rust and PCRE write; docs/reference/regex.md says what wins where they
 * differ. */
#include "base/utf8.h"
#include "mask/regex/syntax/rules.h"
#include "mask/regex/syntax/syntax.h"

#define MAX_GROUP_DEPTH 250
#define MAX_PATTERN_SIZE (4 << 20)

static bool read_choice(struct ld_syntax_parser *parser, struct ld_syntax *choice);

/* Skips comments, and the spaces of verbose mode. */
static void skip_ignored(struct ld_syntax_parser *parser) {
    for (;;) {
        size_t start = parser->at;
        struct ld_bytes comment;
        bool verbose = parser->flags & LD_FLAG_VERBOSE;
        if (verbose && ld_byte_is_among(ld_syntax_peek(parser, 0), " \t\n\v\f\r")) {
            parser->at++;
        } else if (verbose && ld_syntax_take(parser, "#")) {
            if (!ld_syntax_take_until(parser, '\n', &comment)) {
                parser->at = parser->pattern.size;
            }
        } else if (!ld_syntax_take(parser, "(?#") || !ld_syntax_take_until(parser, ')', &comment)) {
            parser->at = start;
            return;
        }
    }
}

/* Moves past a quantifier if one comes next. A brace that starts none is a character. */
static bool take_quantifier(struct ld_syntax_parser *parser, uint32_t *min, uint32_t *max) {
    size_t start = parser->at;
    int sign = ld_syntax_peek(parser, 0);
    if (sign == '*' || sign == '+' || sign == '?') {
        parser->at++;
        *min = sign == '+';
        *max = sign == '?' ? 1 : LD_UNBOUNDED;
        return true;
    }
    if (!ld_syntax_take(parser, "{")) {
        return false;
    }
    size_t digits = ld_syntax_take_number(parser, 10, SIZE_MAX, min);
    *max = *min;
    if (ld_syntax_take(parser, ",")) {
        size_t more = ld_syntax_take_number(parser, 10, SIZE_MAX, max);
        *min = more > 0 && *max == LD_UNBOUNDED ? LD_UNBOUNDED : *min; /* to be refused */
        *max = more > 0 ? *max : LD_UNBOUNDED;
        digits += more;
    }
    if (digits > 0 && ld_syntax_take(parser, "}")) {
        return true;
    }
    parser->at = start;
    return false;
}

static bool read_repeat(struct ld_syntax_parser *parser, struct ld_syntax *atom) {
    skip_ignored(parser);
    size_t start = parser->at;
    uint32_t min;
    uint32_t max;
    if (!take_quantifier(parser, &min, &max)) {
        return true;
    }
    if (min == LD_UNBOUNDED) {
        ld_syntax_report(parser, start, LD_LIMIT_EXCEEDED,
                         "a count is over the limit of 4,294,967,294");
        return false;
    }
    if (min > max) {
        return ld_syntax_invalid(parser, start, "the least count is above the greatest");
    }
    if (ld_syntax_take(parser, "+")) {
        return ld_syntax_unsupported(parser, start, "possessive repeats are not supported");
    }
    ld_syntax_take(parser, "?"); /* a lazy repeat matches the same texts */
    *atom = ld_syntax_repeat(parser, *atom, min, max);
    return true;
}

/* Reads from after "(?" up to the ":" or ")". */
static bool set_flag(struct ld_syntax_parser *parser, int letter, bool on) {
    static const char letters[] = "imsxuaU"; /* in the order of their bits */
    if (!ld_byte_is_among(letter, letters)) {
        return false;
    }
    unsigned flag = 1U << (strchr(letters, letter) - letters);
    unsigned rivals = LD_FLAG_UNICODE | LD_FLAG_ASCII;
    parser->flags &= ~(on && (flag & rivals) ? rivals : flag);
    parser->flags |= on ? flag : 0;
    return true;
}

static bool read_flags(struct ld_syntax_parser *parser, size_t start) {
    bool on = true;
    while (!ld_byte_is_among(ld_syntax_peek(parser, 0), ":)")) {
        int letter = ld_syntax_peek(parser, 0);
        if (letter != LD_PATTERN_END) {
            ld_syntax_take_character(parser);
        }
        if (letter == '-' && on) {
            on = false;
        } else if (!set_flag(parser, letter, on)) {
            return ld_syntax_invalid(parser, start,
                                     "unknown kind of group; the flags are i, m, s, x, u, a and U");
        }
    }
    return true;
}

static bool read_group_name(struct ld_syntax_parser *parser, size_t start, const char *end) {
    size_t name = parser->at;
    for (int byte;
         (byte = ld_syntax_peek(parser, 0)) > ' ' && !ld_byte_is_among(byte, "<>'()[]{}\\|*+?^");) {
        parser->at++;
    }
    return (parser->at > name && ld_syntax_take(parser, end)) ||
           ld_syntax_invalid(parser, start, "write a named group as (?<name>...)");
}

/* Reads from the "?" to the content of a group that is not a look-around. */
static bool read_group_kind(struct ld_syntax_parser *parser, size_t start) {
    static const char *const refused[][2] = {
        {"?>", "atomic groups are not supported"},
        {"?(", "conditionals are not supported"},
        {"?P=", "backreferences are not supported"},
        {"?P>", "recursion is not supported; use a grammar"},
        {"?R", "recursion is not supported; use a grammar"},
        {"?&", "recursion is not supported; use a grammar"},
        {"?|", "branch resets are not supported; use (?:...)"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(refused); i++) {
        if (ld_syntax_take(parser, refused[i][0])) {
            return ld_syntax_unsupported(parser, start, refused[i][1]);
        }
    }
    parser->at++;
    uint32_t group;
    if (ld_syntax_take_number(parser, 10, SIZE_MAX, &group) > 0) {
        return ld_syntax_unsupported(parser, start, "recursion is not supported; use a grammar");
    }
    if (ld_syntax_take(parser, "#")) {
        return ld_syntax_invalid(parser, start, "the comment has no closing \")\"");
    }
    if (ld_syntax_take(parser, "<") || ld_syntax_take(parser, "P<")) {
        return read_group_name(parser, start, ">");
    }
    if (ld_syntax_take(parser, "'")) {
        return read_group_name(parser, start, "'");
    }
    return read_flags(parser, start) && ld_syntax_take(parser, ":");
}

bool ld_syntax_read_content(struct ld_syntax_parser *parser, size_t start, unsigned flags,
                            struct ld_syntax *content) {
    if (parser->depth == MAX_GROUP_DEPTH) {
        ld_syntax_report(parser, start, LD_LIMIT_EXCEEDED,
                         "groups nest more than the limit of 250 deep");
        return false;
    }
    parser->depth++;
    bool read = read_choice(parser, content);
    parser->depth--;
    parser->flags = flags;
    return read && (ld_syntax_take(parser, ")") ||
                    ld_syntax_invalid(parser, start, "the group has no closing \")\""));
}

static bool read_look_around(struct ld_syntax_parser *parser, size_t start, bool behind,
                             struct ld_syntax *atom) {
    bool negated = parser->pattern.data[parser->at - 1] == '!';
    if (!ld_syntax_read_content(parser, start, parser->flags, atom)) {
        return false;
    }
    if (!behind) {
        *atom = ld_syntax_ahead(parser, *atom, negated);
        return true;
    }
    if (atom->kind != LD_SYNTAX_TERM || !ld_term_is_set(parser->pool, atom->term)) {
        return ld_syntax_unsupported(parser, start,
                                     "a look-behind must be a single character or class");
    }
    *atom = ld_syntax_behind(parser, atom->term, negated);
    return true;
}

static bool ends_with(struct ld_bytes name, const char *ending) {
    size_t size = strlen(ending);
    return name.size > size && memcmp(name.data + name.size - size, ending, size) == 0;
}

/* Formats name any rule. A schema's pattern may name a kind of A-label or an octet limit, as the
 * client's do for Pydantic's URLs and addresses. */
static bool take_rule(struct ld_syntax_parser *parser, ld_term *term) {
    size_t start = parser->at;
    struct ld_bytes name;
    if (ld_syntax_take(parser, "?&") && ld_syntax_take_until(parser, ')', &name)) {
        bool is_open = parser->mode == LD_REGEX_SEARCH &&
                       (ends_with(name, "-a-label") || ends_with(name, "-that-fits"));
        if ((parser->in_format || is_open) && ld_format_rule(parser->pool, name, term)) {
            return true;
        }
    }
    parser->at = start;
    return false;
}

static bool read_group(struct ld_syntax_parser *parser, struct ld_syntax *atom) {
    size_t start = parser->at++;
    if (ld_syntax_peek(parser, 0) != '?') {
        return ld_syntax_read_content(parser, start, parser->flags, atom);
    }
    if (ld_syntax_take(parser, "?=") || ld_syntax_take(parser, "?!")) {
        return read_look_around(parser, start, false, atom);
    }
    if (ld_syntax_take(parser, "?<=") || ld_syntax_take(parser, "?<!")) {
        return read_look_around(parser, start, true, atom);
    }
    if (parser->mode == LD_REGEX_SEARCH && ld_syntax_take(parser, "?&weighted{")) {
        return ld_syntax_read_weighted(parser, start, &atom->term);
    }
    if (take_rule(parser, &atom->term)) {
        return true;
    }
    unsigned flags = parser->flags;
    return read_group_kind(parser, start) && ld_syntax_read_content(parser, start, flags, atom);
}

/* Whether flags come next that hold to the end of the group around them, as in "(?i)". */
static bool at_bare_flags(const struct ld_syntax_parser *parser) {
    if (ld_syntax_peek(parser, 0) != '(' || ld_syntax_peek(parser, 1) != '?') {
        return false;
    }
    size_t ahead = 2;
    while (ld_byte_is_among(ld_syntax_peek(parser, ahead), "imsxuaU-")) {
        ahead++;
    }
    return ld_syntax_peek(parser, ahead) == ')';
}

/* A place that has a word character on one side only, or else on both or neither. */
static struct ld_syntax word_boundary(struct ld_syntax_parser *parser, bool negated) {
    ld_term word = ld_syntax_word_characters(parser);
    size_t sides = parser->parts.count;
    for (int after_word = 0; after_word < 2; after_word++) {
        size_t mark = parser->parts.count;
        ld_syntax_push(parser, ld_syntax_behind(parser, word, !after_word));
        ld_syntax_push(parser, ld_syntax_ahead(parser, ld_syntax_of(word), after_word != negated));
        ld_syntax_push(parser, ld_syntax_sequence(parser, mark));
    }
    return ld_syntax_choice(parser, sides);
}

/* Moves past an anchor if one comes next. Each is a look-around: "^" has no character before it. */
static bool take_anchor(struct ld_syntax_parser *parser, struct ld_syntax *anchor) {
    bool by_line = parser->flags & LD_FLAG_MULTILINE && ld_syntax_peek(parser, 0) != '\\';
    ld_term inside = by_line ? ld_syntax_line_characters(parser) : LD_TERM_ANY_CHARACTER;
    if (ld_syntax_take(parser, "^") || ld_syntax_take(parser, "\\A")) {
        *anchor = ld_syntax_behind(parser, inside, true);
    } else if (ld_syntax_take(parser, "$") || ld_syntax_take(parser, "\\z") ||
               ld_syntax_take(parser, "\\Z")) {
        *anchor = ld_syntax_ahead(parser, ld_syntax_of(inside), true);
    } else if (ld_syntax_take(parser, "\\b")) {
        *anchor = word_boundary(parser, false);
    } else if (ld_syntax_take(parser, "\\B")) {
        *anchor = word_boundary(parser, true);
    } else {
        return false;
    }
    return true;
}

static bool read_atom(struct ld_syntax_parser *parser, struct ld_syntax *atom) {
    size_t start = parser->at;
    uint32_t count;
    if (take_quantifier(parser, &count, &count)) {
        return ld_syntax_invalid(parser, start,
                                 "nothing to repeat; put a backslash before it to match it");
    }
    *atom = ld_syntax_of(LD_TERM_ANY_CHARACTER);
    switch (ld_syntax_peek(parser, 0)) {
    case '(':
        return read_group(parser, atom);
    case '[':
        return ld_syntax_read_class(parser, &atom->term);
    case '.':
        parser->at++;
        if (!(parser->flags & LD_FLAG_DOT_ALL)) {
            atom->term = ld_syntax_line_characters(parser);
        }
        return true;
    case '^':
    case '$':
    case '\\':
        return take_anchor(parser, atom) || ld_syntax_read_escape(parser, atom);
    default:
        atom->kind = LD_SYNTAX_CHARACTER;
        atom->character = ld_syntax_take_character(parser);
        return true;
    }
}

/* Makes a set of a character that cannot be part of a literal. */
static void settle_character(struct ld_syntax_parser *parser, struct ld_syntax *atom) {
    if (atom->kind == LD_SYNTAX_CHARACTER &&
        (parser->flags & LD_FLAG_IGNORE_CASE ||
         (atom->character >= LD_FIRST_SURROGATE && atom->character <= LD_LAST_SURROGATE))) {
        *atom =
            ld_syntax_of(ld_syntax_fold(parser, ld_term_character(parser->pool, atom->character)));
    }
}

static bool read_part(struct ld_syntax_parser *parser) {
    if (at_bare_flags(parser)) {
        size_t start = parser->at;
        parser->at += strlen("(?");
        return read_flags(parser, start) && ld_syntax_take(parser, ")");
    }
    struct ld_syntax atom;
    if (!read_atom(parser, &atom)) {
        return false;
    }
    settle_character(parser, &atom);
    if (!read_repeat(parser, &atom)) {
        return false;
    }
    ld_syntax_push(parser, atom);
    return true;
}

static bool at_end_of_sequence(struct ld_syntax_parser *parser) {
    skip_ignored(parser);
    int next = ld_syntax_peek(parser, 0);
    return next == LD_PATTERN_END || next == '|' || next == ')';
}

static bool read_choice(struct ld_syntax_parser *parser, struct ld_syntax *choice) {
    size_t alternatives = parser->parts.count;
    do {
        size_t mark = parser->parts.count;
        while (!at_end_of_sequence(parser)) {
            if (!ld_meter_work(parser->pool->meter, 1) || !read_part(parser)) {
                return false;
            }
        }
        ld_syntax_push(parser, ld_syntax_sequence(parser, mark));
    } while (ld_syntax_take(parser, "|"));
    *choice = ld_syntax_choice(parser, alternatives);
    return true;
}

static bool read_pattern(struct ld_syntax_parser *parser, ld_term *term) {
    if (parser->pattern.size > MAX_PATTERN_SIZE) {
        return LD_FAIL(parser->error, LD_LIMIT_EXCEEDED,
                       "the pattern has %zu bytes, over the limit of %d", parser->pattern.size,
                       MAX_PATTERN_SIZE);
    }
    size_t valid = ld_utf8_valid_prefix(parser->pattern);
    if (valid < parser->pattern.size) {
        parser->at = valid + 1;
        return ld_syntax_invalid(parser, valid, "this is not UTF-8");
    }
    struct ld_syntax tree;
    if (!read_choice(parser, &tree)) {
        return false;
    }
    if (ld_syntax_take(parser, ")")) {
        return ld_syntax_invalid(parser, parser->at - 1,
                                 "no group is open; put a backslash before it to match it");
    }
    *term = ld_syntax_resolve(parser, &tree);
    return true;
}

bool ld_syntax_parse(struct ld_syntax_parser *parser, ld_term *term) {
    parser->contexts = (struct ld_contexts){{LD_TERM_EMPTY, LD_TERM_ANY_CHARACTER}, 2};
    bool read = read_pattern(parser, term);
    ld_arena_free(&parser->arena);
    free(parser->parts.items);
    free(parser->members.items);
    free(parser->text.items);
    if (!ld_meter_ok(parser->pool->meter)) {
        *parser->error = parser->pool->meter->error;
        return false;
    }
    return read;
}

bool ld_regex_parse(struct ld_pool *pool, struct ld_bytes pattern, enum ld_regex_mode mode,
                    ld_term *term, struct ld_error *error) {
    return ld_syntax_parse(
        &(struct ld_syntax_parser){.pool = pool, .pattern = pattern, .mode = mode, .error = error},
        term);
}

bool ld_regex_parse_with(struct ld_pool *pool, struct ld_bytes pattern, struct ld_bytes flags,
                         ld_term *term, struct ld_error *error) {
    struct ld_syntax_parser parser = {pool, pattern, LD_REGEX_WHOLE, .error = error};
    for (size_t i = 0; i < flags.size; i++) {
        if (!set_flag(&parser, flags.data[i], true)) {
            return LD_FAIL(error, LD_UNSUPPORTED,
                           "the flag %s is not supported; there are i, m, s, x, u and a",
                           ld_quote((struct ld_bytes){flags.data + i, 1}).text);
        }
    }
    return ld_syntax_parse(&parser, term);
}
