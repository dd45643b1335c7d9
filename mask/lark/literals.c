/* Reads strings, regexes, and the JSON that directives take. */
#include <ctype.h>

#include "base/utf8.h"
#include "mask/lark/reader.h"

/* ---- Strings ---- */

/* Takes JSON's escapes and Python's. As in Python, any other backslash stands for itself. */
static uint32_t read_escape(struct ld_lexer *lexer) {
    static const char names[] = "nrtbf\"'\\/";
    static const char named[] = "\n\r\t\b\f\"'\\/";
    const uint8_t *escape = lexer->at++;
    int letter = ld_lexer_peek(lexer, 0);
    if (!ld_byte_is_among(letter, names) && !ld_byte_is_among(letter, "xuU")) {
        return '\\';
    }
    lexer->at++;
    if (ld_byte_is_among(letter, names)) {
        return (uint8_t)named[strchr(names, letter) - names];
    }
    uint32_t character = ld_lexer_read_hex(lexer, escape,
                                           letter == 'x'   ? 2
                                           : letter == 'u' ? 4
                                                           : 8);
    if (character >> 10 == 0xD800 >> 10 && ld_lexer_take(lexer, "\\u")) {
        uint32_t low = ld_lexer_read_hex(lexer, escape, 4) - 0xDC00;
        character = low < 0x400 ? 0x10000 + ((character - 0xD800) << 10) + low : character;
    }
    if (character >> 11 == 0xD800 >> 11) {
        ld_lexer_fail(lexer, escape, LD_INVALID_ARGUMENT, "this escape is no Unicode character");
        return 0;
    }
    return character;
}

/* It lasts until the next. */
static struct ld_bytes read_quoted(struct ld_lexer *lexer) {
    const uint8_t *quote = lexer->at++;
    const char closing[] = {(char)*quote, '\0'};
    lexer->literal.count = 0;
    while (ld_meter_ok(lexer->pool->meter) && !ld_lexer_take(lexer, closing)) {
        int byte = ld_lexer_peek(lexer, 0);
        uint8_t bytes[4] = {(uint8_t)byte};
        size_t size = 1;
        if (byte < 0 || byte == '\n' || byte == '\r') {
            ld_lexer_fail(lexer, quote, LD_INVALID_ARGUMENT,
                          "this string has no closing %s on its line; write \\n for a line break",
                          closing);
        } else if (byte == '\\') {
            size = ld_utf8_encode(read_escape(lexer), bytes);
        } else {
            lexer->at++;
        }
        ld_meter_allocated(lexer->pool->meter, LD_ARRAY_APPEND(&lexer->literal, bytes, size));
    }
    ld_meter_work(lexer->pool->meter, lexer->literal.count / 8);
    return (struct ld_bytes){lexer->literal.items, lexer->literal.count};
}

static uint32_t only_character(struct ld_lexer *lexer, const uint8_t *place, struct ld_bytes text) {
    if (ld_utf8_length(text) != 1) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                      "each end of a range is one character, as in \"a\"..\"z\"");
        return 0;
    }
    return ld_utf8_decode(text.data, text.size).character;
}

static ld_term read_range(struct ld_lark_reader *reader, const uint8_t *place,
                          struct ld_bytes first) {
    struct ld_lexer *lexer = &reader->lexer;
    struct ld_range range = {.first = only_character(lexer, place, first)};
    struct ld_bytes last =
        ld_byte_is_among(ld_lark_peek(reader), "\"'") ? read_quoted(lexer) : ld_bytes_of("");
    range.last = only_character(lexer, place, last);
    if (range.first > range.last) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT, "this range runs backwards");
        return LD_TERM_EMPTY;
    }
    return ld_term_set(lexer->pool, &range, 1);
}

static ld_term ignoring_case(struct ld_lexer *lexer, const uint8_t *place, struct ld_bytes text) {
    ld_buffer pattern = {0};
    for (size_t i = 0; i < text.size; i++) {
        uint8_t escaped[] = {'\\', text.data[i]};
        size_t is_plain = text.data[i] >= 0x80 || !ispunct(text.data[i]);
        ld_meter_allocated(lexer->pool->meter,
                           LD_ARRAY_APPEND(&pattern, escaped + is_plain, 2 - is_plain));
    }
    ld_term term =
        pattern.count == 0
            ? LD_TERM_EPSILON
            : ld_lexer_regex(lexer, place, (struct ld_bytes){pattern.items, pattern.count},
                             ld_bytes_of("i"));
    free(pattern.items);
    return term;
}

ld_term ld_lark_read_string(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *place = lexer->at;
    struct ld_bytes text = read_quoted(lexer);
    if (ld_lexer_take(lexer, "i")) {
        return ignoring_case(lexer, place, text);
    }
    return ld_lark_take(reader, "..") ? read_range(reader, place, text)
                                      : ld_term_literal(lexer->pool, text);
}

/* ---- Regexes ---- */

enum laziness {
    GREEDY,
    LAZY_AT_END, /* as in .*? */
    LAZY_INSIDE, /* as in ".*?" */
};

/* Where a pattern has no loop but lazy ones, Python stops at its shortest match. */
static enum laziness laziness_of(struct ld_bytes pattern) {
    enum laziness laziness = GREEDY;
    bool in_class = false;
    unsigned depth = 0;
    for (size_t i = 0; i < pattern.size; i++) {
        uint8_t byte = pattern.data[i];
        bool is_lazy = i + 1 < pattern.size && pattern.data[i + 1] == '?';
        if (byte == '\\' || in_class) {
            in_class = in_class && byte != ']';
            i += byte == '\\';
        } else if ((byte == '*' || byte == '+') && is_lazy) {
            laziness = ++i + 1 == pattern.size ? LAZY_AT_END : LAZY_INSIDE;
        } else if (ld_byte_is_among(byte, "*+") || (byte == '|' && depth == 0) ||
                   (ld_byte_is_among(byte, "?{") && laziness != GREEDY)) {
            return GREEDY;
        } else {
            in_class = byte == '[';
            depth += (byte == '(') - (byte == ')');
            i += byte == '(' && is_lazy;
        }
    }
    return laziness;
}

ld_term ld_lark_read_regex(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *slash = lexer->at++;
    for (int byte; (byte = ld_lexer_peek(lexer, 0)) >= 0 && byte != '/';) {
        lexer->at += 1 + (byte == '\\' && ld_lexer_peek(lexer, 1) >= 0);
    }
    struct ld_bytes pattern = {slash + 1, (size_t)(lexer->at - slash - 1)};
    if (!ld_lexer_take(lexer, "/")) {
        ld_lexer_fail(lexer, slash, LD_INVALID_ARGUMENT, "this regex has no closing /");
        return LD_TERM_EMPTY;
    }
    uint8_t flags[8] = {'u'};
    size_t count = 1;
    while (count < sizeof flags && ld_byte_is_among(ld_lexer_peek(lexer, 0), "imslux")) {
        flags[count++] = *lexer->at++;
    }
    ld_term term = ld_lexer_regex(lexer, slash, pattern, (struct ld_bytes){flags, count});
    enum laziness laziness = laziness_of(pattern);
    reader->awaits_delimiter = laziness == LAZY_AT_END;
    return laziness == LAZY_INSIDE ? ld_term_shortest(lexer->pool, term) : term;
}

/* ---- JSON ---- */

/* Finds where the value ends, and leaves the rest to the parser of JSON. */
static struct ld_bytes read_json_text(struct ld_lexer *lexer) {
    while (ld_byte_is_among(ld_lexer_peek(lexer, 0), " \t\r\n")) {
        lexer->at++;
    }
    const uint8_t *start = lexer->at;
    if (ld_lexer_peek(lexer, 0) != '{') {
        if (!ld_lexer_take(lexer, "true")) {
            ld_lexer_fail(lexer, start, LD_INVALID_ARGUMENT, "expected a JSON object");
        }
        return (struct ld_bytes){start, (size_t)(lexer->at - start)};
    }
    bool in_string = false;
    size_t depth = 0;
    do {
        int byte = ld_lexer_peek(lexer, 0);
        if (byte < 0) {
            ld_lexer_fail(lexer, start, LD_INVALID_ARGUMENT, "this JSON object has no closing }");
            break;
        }
        in_string ^= byte == '"';
        depth += in_string ? 0 : (size_t)((byte == '{') - (byte == '}'));
        lexer->at += 1 + (byte == '\\' && ld_lexer_peek(lexer, 1) >= 0);
    } while (depth > 0);
    return (struct ld_bytes){start, (size_t)(lexer->at - start)};
}

const struct ld_json *ld_lark_read_object(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    struct ld_bytes text = read_json_text(lexer);
    if (!ld_meter_work(lexer->pool->meter, text.size)) {
        return NULL;
    }
    struct ld_error error;
    const struct ld_json *json = ld_json_parse(text, &lexer->grammar->arena, &error);
    if (json == NULL || json->type != LD_JSON_OBJECT) {
        ld_lexer_fail(lexer, text.data, json == NULL ? error.code : LD_INVALID_ARGUMENT, "%s",
                      json == NULL ? error.message : "expected a JSON object");
        return NULL;
    }
    return json;
}

uint32_t ld_lark_read_schema(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    struct ld_bytes text = read_json_text(lexer);
    if (!ld_meter_ok(lexer->pool->meter)) {
        return LD_TERM_EMPTY;
    }
    uint32_t label = ld_embed_schema(lexer->grammar->embeddings, text);
    ld_lexer_locate_failure(lexer, text.data);
    return label;
}

typedef LD_ARRAY(struct ld_bytes) chunk_array;

/* A word is a run of letters, digits and "_", a run of spaces, or a run of anything else. */
static void split(struct ld_lexer *lexer, struct ld_bytes text, bool into_words,
                  chunk_array *chunks) {
    ld_term words =
        ld_lexer_regex(lexer, lexer->at, ld_bytes_of("\\w+|\\s+|[^\\w\\s]+"), ld_bytes_of("u"));
    ld_term rest = LD_TERM_EMPTY;
    for (size_t at = 0; at < text.size && ld_meter_work(lexer->pool->meter, 1);) {
        struct ld_utf8 next = ld_utf8_decode(text.data + at, text.size - at);
        rest = into_words ? ld_term_step(lexer->pool, rest, next.character) : LD_TERM_EMPTY;
        if (rest != LD_TERM_EMPTY && chunks->count > 0) {
            chunks->items[chunks->count - 1].size += next.size;
        } else {
            rest = ld_term_step(lexer->pool, words, next.character);
            ld_meter_allocated(lexer->pool->meter,
                               LD_ARRAY_PUSH(chunks, (struct ld_bytes){text.data + at, next.size}));
        }
        at += next.size;
    }
}

static bool list_chunks(struct ld_lexer *lexer, const struct ld_json_member *member,
                        chunk_array *chunks) {
    const struct ld_json *value = &member->value;
    bool into_words = ld_bytes_is(member->key, "substring_words");
    if (value->type == LD_JSON_STRING) {
        split(lexer, ld_json_text(value), into_words, chunks);
        return into_words || ld_bytes_is(member->key, "substring_chars");
    }
    bool is_list = value->type == LD_JSON_ARRAY && ld_bytes_is(member->key, "substring_chunks");
    for (uint32_t i = 0; is_list && i < value->count; i++) {
        is_list = value->items[i].type == LD_JSON_STRING &&
                  ld_meter_allocated(lexer->pool->meter,
                                     LD_ARRAY_PUSH(chunks, ld_json_text(&value->items[i])));
    }
    return is_list;
}

ld_term ld_lark_read_substrings(struct ld_lark_reader *reader) {
    struct ld_lexer *lexer = &reader->lexer;
    const uint8_t *place = lexer->at;
    const struct ld_json *object = ld_lark_read_object(reader);
    chunk_array chunks = {0};
    if (object == NULL || object->count != 1 || !list_chunks(lexer, object->members, &chunks)) {
        ld_lexer_fail(lexer, place, LD_INVALID_ARGUMENT,
                      "%%regex takes one of substring_chunks, with a list of strings, and "
                      "substring_words and substring_chars, with a string");
    }
    ld_term term = ld_term_substrings(lexer->pool, chunks.items, chunks.count);
    free(chunks.items);
    return term;
}
