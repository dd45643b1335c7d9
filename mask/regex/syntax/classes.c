/* Escapes and bracketed classes: the parts of a pattern that stand for one character. */
#include "base/utf8.h"
#include "mask/regex/syntax/syntax.h"
#include "mask/regex/unicode/unicode.h"

#define FIRST_LOW_SURROGATE 0xDC00
#define ANY_SIZE SIZE_MAX

/* `ends` holds the first and last character of each range. */
static ld_term ascii_set(struct ld_pool *pool, const char *ends) {
    for (; *ends != '\0'; ends += 2) {
        ld_set_gather(pool, (struct ld_range){(uint8_t)ends[0], (uint8_t)ends[1]});
    }
    return ld_set_gathered(pool);
}

static ld_term property_set(struct ld_pool *pool, const char *name) {
    ld_term set = LD_TERM_EMPTY;
    ld_unicode_property(pool, ld_bytes_of(name), &set);
    return set;
}

ld_term ld_syntax_fold(struct ld_syntax_parser *parser, ld_term set) {
    uint32_t last = parser->flags & LD_FLAG_ASCII ? LD_FIRST_WIDE - 1 : LD_MAX_CHARACTER;
    return parser->flags & LD_FLAG_IGNORE_CASE ? ld_unicode_ignore_case(parser->pool, set, last)
                                               : set;
}

ld_term ld_syntax_word_characters(struct ld_syntax_parser *parser) {
    struct ld_pool *pool = parser->pool;
    if (!(parser->flags & LD_FLAG_UNICODE)) {
        return ascii_set(pool, "09AZ__az");
    }
    ld_term sets[] = {property_set(pool, "Alphabetic"), property_set(pool, "M"),
                      property_set(pool, "Nd"), property_set(pool, "Pc"),
                      property_set(pool, "Join_Control")};
    return ld_term_or_all(pool, sets, LD_COUNT_OF(sets));
}

ld_term ld_syntax_line_characters(struct ld_syntax_parser *parser) {
    static const struct ld_range ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
    size_t count = parser->mode == LD_REGEX_SEARCH ? LD_COUNT_OF(ends) : 1;
    return ld_set_complement(parser->pool, ld_term_set(parser->pool, ends, count));
}

static ld_term spaces(struct ld_syntax_parser *parser) {
    /* ECMA-262's WhiteSpace and LineTerminator. */
    static const struct ld_range ecma[] = {
        {'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
        {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};
    if (parser->flags & LD_FLAG_UNICODE) {
        return property_set(parser->pool, "White_Space");
    }
    return parser->mode == LD_REGEX_SEARCH && !(parser->flags & LD_FLAG_ASCII)
               ? ld_term_set(parser->pool, ecma, LD_COUNT_OF(ecma))
               : ascii_set(parser->pool, "\t\r  ");
}

static ld_term shorthand_set(struct ld_syntax_parser *parser, uint32_t letter) {
    switch (letter) {
    case 'd':
        return parser->flags & LD_FLAG_UNICODE ? property_set(parser->pool, "Nd")
                                               : ascii_set(parser->pool, "09");
    case 'w':
        return ld_syntax_word_characters(parser);
    case 's':
        return spaces(parser);
    default:
        return ld_set_complement(parser->pool, shorthand_set(parser, letter - 'A' + 'a'));
    }
}

static bool read_property(struct ld_syntax_parser *parser, size_t start, bool negated,
                          ld_term *set) {
    struct ld_bytes name = {parser->pattern.data + parser->at, 0};
    if (ld_syntax_take(parser, "{")) {
        negated ^= ld_syntax_take(parser, "^");
        if (!ld_syntax_take_until(parser, '}', &name)) {
            return ld_syntax_invalid(parser, start, "the property's name has no closing \"}\"");
        }
    } else if (ld_syntax_peek(parser, 0) != LD_PATTERN_END) {
        ld_syntax_take_character(parser);
        name.size = 1;
    }
    if (!ld_unicode_property(parser->pool, name, set)) {
        return ld_syntax_unsupported(parser, start,
                                     "unknown Unicode property; use a general category, script or "
                                     "binary property, such as L, Greek or Alphabetic");
    }
    *set = ld_syntax_fold(parser, *set);
    *set = negated ? ld_set_complement(parser->pool, *set) : *set;
    return true;
}

/* Makes one character of a high surrogate and the escape of a low one after it. */
static void join_surrogates(struct ld_syntax_parser *parser, uint32_t *character) {
    size_t before = parser->at;
    uint32_t low;
    if (*character >= LD_FIRST_SURROGATE && *character < FIRST_LOW_SURROGATE &&
        ld_syntax_take(parser, "\\u") && ld_syntax_take_number(parser, 16, 4, &low) == 4 &&
        low >= FIRST_LOW_SURROGATE && low <= LD_LAST_SURROGATE) {
        *character = 0x10000 + (*character % 1024 << 10) + low % 1024;
    } else {
        parser->at = before;
    }
}

static bool read_hexadecimal(struct ld_syntax_parser *parser, size_t start, size_t digits,
                             uint32_t *character) {
    bool read = ld_syntax_take(parser, "{")
                    ? ld_syntax_take_number(parser, 16, ANY_SIZE, character) > 0 &&
                          ld_syntax_take(parser, "}")
                    : ld_syntax_take_number(parser, 16, digits, character) == digits;
    if (!read || *character > LD_MAX_CHARACTER) {
        return ld_syntax_invalid(parser, start,
                                 "write a character up to 10FFFF as \\xHH, \\uHHHH, \\UHHHHHHHH "
                                 "or \\u{H...}");
    }
    join_surrogates(parser, character);
    return true;
}

/* The first digit has been read. All dialects take \0 and three digits for octal. */
static bool read_octal(struct ld_syntax_parser *parser, size_t start, uint32_t *character) {
    bool zero = parser->pattern.data[--parser->at] == '0';
    if (ld_syntax_take_number(parser, 8, 3, character) == 3 || zero) {
        return true;
    }
    parser->at = start + 2;
    return ld_syntax_unsupported(parser, start, "backreferences are not supported");
}

static bool read_control(struct ld_syntax_parser *parser, size_t start, uint32_t *character) {
    int letter = ld_syntax_peek(parser, 0) | ('a' - 'A');
    if (letter < 'a' || letter > 'z') {
        return ld_syntax_invalid(parser, start, "\\c must be followed by a letter");
    }
    *character = ld_syntax_take_character(parser) % 32;
    return true;
}

/* `character` holds what follows the backslash, and is given what the escape stands for. */
static bool read_character_escape(struct ld_syntax_parser *parser, size_t start,
                                  uint32_t *character) {
    static const char letters[] = "abefnrtv";
    int letter = *character < LD_FIRST_WIDE ? (int)*character : 0;
    if (ld_byte_is_among(letter, letters)) {
        *character = (uint8_t) "\a\b\x1B\f\n\r\t\v"[strchr(letters, letter) - letters];
        return true;
    }
    if (ld_byte_is_among(letter, "xuU")) {
        return read_hexadecimal(parser, start,
                                letter == 'x'   ? 2
                                : letter == 'u' ? 4
                                                : 8,
                                character);
    }
    if (letter >= '0' && letter <= '9') {
        return read_octal(parser, start, character);
    }
    if (letter == 'c') {
        return read_control(parser, start, character);
    }
    if (ld_byte_is_among(letter, "gk")) {
        return ld_syntax_unsupported(parser, start, "backreferences are not supported");
    }
    if (ld_byte_is_among(letter, "hCEGHKNQRVX")) {
        return ld_syntax_unsupported(parser, start, "this escape is not supported");
    }
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        return ld_syntax_invalid(parser, start, "unknown escape; a letter needs no backslash");
    }
    return true;
}

bool ld_syntax_read_escape(struct ld_syntax_parser *parser, struct ld_syntax *escape) {
    size_t start = parser->at++;
    int letter = ld_syntax_peek(parser, 0);
    if (letter == LD_PATTERN_END) {
        return ld_syntax_invalid(parser, start, "nothing follows the backslash");
    }
    uint32_t character = ld_syntax_take_character(parser);
    if (ld_byte_is_among(letter, "dswDSW")) {
        *escape = ld_syntax_of(shorthand_set(parser, character));
        return true;
    }
    if (ld_byte_is_among(letter, "pP")) {
        *escape = ld_syntax_of(LD_TERM_EMPTY);
        return read_property(parser, start, letter == 'P', &escape->term);
    }
    *escape = (struct ld_syntax){.kind = LD_SYNTAX_CHARACTER, .character = character};
    return read_character_escape(parser, start, &escape->character);
}

/* Moves past a class such as [:alpha:], if one comes next. */
static bool take_posix_class(struct ld_syntax_parser *parser, ld_term *set) {
    static const char *const classes[][2] = {
        {"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"blank", "\t\t  "},  {"digit", "09"},
        {"graph", "!~"},     {"lower", "az"},   {"print", " ~"},      {"punct", "!/:@[`{~"},
        {"space", "\t\r  "}, {"upper", "AZ"},   {"word", "09AZ__az"}, {"xdigit", "09AFaf"},
        {"ascii", NULL},     {"cntrl", NULL},
    };
    size_t start = parser->at;
    for (size_t i = 0; i < LD_COUNT_OF(classes) && ld_syntax_take(parser, "[:"); i++) {
        bool negated = ld_syntax_take(parser, "^");
        if (ld_syntax_take(parser, classes[i][0]) && ld_syntax_take(parser, ":]")) {
            struct ld_pool *pool = parser->pool;
            *set = classes[i][1] != NULL
                       ? ascii_set(pool, classes[i][1])
                       : ld_set_intersection(pool, property_set(pool, classes[i][0]),
                                             property_set(pool, "ASCII"));
            *set = ld_syntax_fold(parser, *set);
            *set = negated ? ld_set_complement(pool, *set) : *set;
            return true;
        }
        parser->at = start;
    }
    return false;
}

static bool read_member(struct ld_syntax_parser *parser, struct ld_syntax *member) {
    size_t start = parser->at;
    *member = ld_syntax_of(LD_TERM_EMPTY);
    if (take_posix_class(parser, &member->term)) {
        return true;
    }
    if (ld_syntax_take(parser, "&&[") || ld_syntax_take(parser, "--[") ||
        ld_syntax_take(parser, "&&\\p") || ld_syntax_take(parser, "--\\p")) {
        return ld_syntax_unsupported(parser, start,
                                     "operations on classes are not supported; use a look-ahead");
    }
    if (ld_syntax_peek(parser, 0) == '\\') {
        return ld_syntax_read_escape(parser, member);
    }
    *member = (struct ld_syntax){.kind = LD_SYNTAX_CHARACTER,
                                 .character = ld_syntax_take_character(parser)};
    return true;
}

static void add_member(struct ld_syntax_parser *parser, uint32_t first, uint32_t last) {
    ld_meter_allocated(parser->pool->meter,
                       LD_ARRAY_PUSH(&parser->members, (struct ld_range){first, last}));
}

static bool range_follows(const struct ld_syntax_parser *parser) {
    int after = ld_syntax_peek(parser, 1);
    return ld_syntax_peek(parser, 0) == '-' && after != ']' && after != LD_PATTERN_END &&
           !(after == '-' && ld_byte_is_among(ld_syntax_peek(parser, 2), "[\\"));
}

/* Adds characters to the parser's members, and a set to the pool's stack. */
static bool read_item(struct ld_syntax_parser *parser) {
    size_t start = parser->at;
    struct ld_syntax first;
    if (!read_member(parser, &first)) {
        return false;
    }
    struct ld_syntax last = first;
    if (first.kind == LD_SYNTAX_CHARACTER && range_follows(parser)) {
        parser->at++;
        if (!read_member(parser, &last)) {
            return false;
        }
        if (last.kind == LD_SYNTAX_TERM) { /* as in [.-\w], which is no range */
            add_member(parser, first.character, first.character);
            add_member(parser, '-', '-');
        }
    }
    if (last.kind == LD_SYNTAX_TERM) {
        ld_stack_push(parser->pool, last.term);
        return true;
    }
    add_member(parser, first.character, last.character);
    return first.character <= last.character ||
           ld_syntax_invalid(parser, start, "the range ends before it starts");
}

/* Whether a "]" that comes first in a class is a member. In ECMA-262 it closes the class, but then
 * no lone "]" may follow. */
static bool bracket_is_member(const struct ld_syntax_parser *parser) {
    size_t ahead = 1;
    for (int byte; (byte = ld_syntax_peek(parser, ahead)) != LD_PATTERN_END;) {
        if (byte == ']' || (byte == '[' && parser->mode == LD_REGEX_SEARCH)) {
            return byte == ']';
        }
        ahead += byte == '\\' ? 2 : 1;
    }
    return false;
}

bool ld_syntax_read_class(struct ld_syntax_parser *parser, ld_term *set) {
    struct ld_pool *pool = parser->pool;
    size_t start = parser->at++;
    bool negated = ld_syntax_take(parser, "^");
    size_t mark = ld_stack_mark(pool);
    parser->members.count = 0;
    bool read = ld_syntax_peek(parser, 0) != ']' || !bracket_is_member(parser) || read_item(parser);
    while (read && !ld_syntax_take(parser, "]")) {
        read = ld_syntax_peek(parser, 0) == LD_PATTERN_END
                   ? ld_syntax_invalid(parser, start, "the class has no closing \"]\"")
                   : ld_meter_ok(pool->meter) && read_item(parser);
    }
    ld_stack_push(pool, ld_syntax_fold(parser, ld_term_set(pool, parser->members.items,
                                                           parser->members.count)));
    *set = ld_or_stacked(pool, mark);
    *set = negated ? ld_set_complement(pool, *set) : *set;
    return read;
}
