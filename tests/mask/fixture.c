#include "tests/mask/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/bitset.h"
#include "tests/mask/probe.h"

uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(((*seed >> 32) * bound) >> 32);
}

static const char *const special_pieces[] = {"</s>",     "<|eot|>",   "<|control|>",
                                             "<|call|>", "<|/call|>", "<|/thought|>"};

/* Separated by bars. One is empty, and "ab" comes twice. */
static const char chosen_pieces[] =
    "|ab|ab|abc|aa|aaa|aaaa|aaaaaaaaaaaaaaaaaaaa|ba|bb|bc|cd|abab|the| the|name|age|id|type|Sure|"
    "true|false|null|tru|ue|ull|true,|null}|false]|00|10|12|123|007|1.|.5|0.0|1e|e+|e-1|-1|-0|1,|"
    "2]|3}|{\"|\":|\":\"|\": \"|\",|\", \"|\",\"|\"}|\"]|\"}}|\"}]|\"},{\"|\"\"|\"a|a\"|a\":|"
    "\"a\":|\":{\"|\":[|\":1|\":true|{}|[]|[[|]]|}}|}]|]}|},|],|[{|[\"|, |: |,\"| \"| {| }|  |"
    "    |\n\n|\n  |,\n|{\n|\n}|\",\n|\r\n|\t\t|\\\"|\\\\|\\n|\\/|\\u|\\u00|\\u00e9|\\ud83d|"
    "\\ude0a|\\\",|a\\|00e9|\xC3\xA9|caf\xC3\xA9|\xC3\xA9\"|a\xC3|\xA9z|\xA9\"|\xE4\xB8\xAD|"
    "\xE4\xB8|\xAD\xE6|\xE4\xB8\xAD\xE6\x96\x87|\xF0\x9F\x98\x8A|\xF0\x9F|\x98\x8A|\x8A\"}|"
    "\xED\xA0|\xC0\x80|a\xFF|\xFF\x80\x80\x84\x83|</|><|\">|<f|<f=|=a>|>{|>{\"|}<|}</|\"}</|</f>|"
    "f>|f>a|>\n|.<|think|<think>|</think|</think>|k>{|</think>{\"|x</think>ab|<f=a>ab</f>|</f><f=|"
    "()|))|(a|+1|1+|a)";

enum {
    RANDOM_PIECES = 560,
    RANDOM_PIECE_SIZE = 16,
    MOST_PIECES = 1024,
    PADDING = 5
};

static struct ld_bytes random_piece(uint64_t *seed, char *storage) {
    static const char *const parts[] = {"a", "b", "c", "x", "e",  "A",  "0", "1", "5",       "9",
                                        "-", ".", " ", ",", "\"", "\"", ":", "{", "}",       "[",
                                        "]", "<", ">", "/", "\\", "\n", "f", "=", "\xC3\xA9"};
    int size = 0;
    for (uint32_t count = 2 + random_below(seed, 3); count > 0; count--) {
        size += snprintf(storage + size, (size_t)(RANDOM_PIECE_SIZE - size), "%s",
                         parts[random_below(seed, LD_COUNT_OF(parts))]);
    }
    return ld_bytes_of(storage);
}

struct ld_vocabulary *sample_vocabulary(void) {
    struct ld_bytes pieces[MOST_PIECES];
    uint8_t bytes[256];
    char storage[RANDOM_PIECES][RANDOM_PIECE_SIZE];
    uint32_t count = 0;
    for (; count < 256; count++) {
        bytes[count] = (uint8_t)count;
        pieces[count] = (struct ld_bytes){&bytes[count], 1};
    }
    uint32_t specials[LD_COUNT_OF(special_pieces)];
    for (size_t i = 0; i < LD_COUNT_OF(special_pieces); i++) {
        specials[i] = count;
        pieces[count++] = ld_bytes_of(special_pieces[i]);
    }
    for (size_t at = 0; at < sizeof chosen_pieces; at += pieces[count++].size + 1) {
        const char *piece = chosen_pieces + at;
        pieces[count] = (struct ld_bytes){(const uint8_t *)piece, strcspn(piece, "|")};
    }
    uint64_t seed = 1;
    assert_true(count + RANDOM_PIECES <= MOST_PIECES);
    for (size_t i = 0; i < RANDOM_PIECES; i++) {
        pieces[count++] = random_piece(&seed, storage[i]);
    }
    struct ld_vocabulary_options options = {
        .end_tokens = {specials, 2},
        .special_tokens = {specials, LD_COUNT_OF(specials)},
        .size = count + PADDING,
    };
    struct ld_error error;
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(pieces, count, &options, &error);
    if (vocabulary == NULL) {
        fail_msg("%s", error.message);
    }
    return vocabulary;
}

struct ld_vocabulary *vocabulary_of(const char *const *pieces) {
    struct ld_bytes all[MOST_PIECES] = {ld_bytes_of("</s>")};
    size_t count = 1;
    for (; count < MOST_PIECES && pieces[count - 1] != NULL; count++) {
        all[count] = ld_bytes_of(pieces[count - 1]);
    }
    struct ld_vocabulary_options options = {.end_tokens = {(uint32_t[]){0}, 1}};
    struct ld_error error;
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(all, count, &options, &error);
    if (vocabulary == NULL) {
        fail_msg("%s", error.message);
    }
    return vocabulary;
}

struct ld_vocabulary *tiny_vocabulary(uint32_t longest) {
    struct ld_bytes pieces[128] = {ld_bytes_of("</s>"), ld_bytes_of("X"), ld_bytes_of("Y")};
    uint8_t letters[128][4];
    size_t count = 3;
    for (uint32_t size = 1, variants = 3; size <= longest; size++, variants *= 3) {
        for (uint32_t variant = 0; variant < variants; variant++, count++) {
            for (uint32_t i = 0, digits = variant; i < size; i++, digits /= 3) {
                letters[count][i] = (uint8_t)('a' + digits % 3);
            }
            pieces[count] = (struct ld_bytes){letters[count], size};
        }
    }
    struct ld_vocabulary_options options = {.end_tokens = {(uint32_t[]){0}, 1},
                                            .special_tokens = {(uint32_t[]){1, 2}, 2}};
    struct ld_error error;
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(pieces, count, &options, &error);
    assert_non_null(vocabulary);
    return vocabulary;
}

struct fixture fixture_open(struct ld_vocabulary *vocabulary,
                            const struct ld_constraint_limits *limits) {
    struct ld_constraint_limits defaults = ld_constraint_limits_default();
    struct fixture fixture = {
        .vocabulary = vocabulary != NULL ? vocabulary : sample_vocabulary(),
        .compiler = ld_compiler_new(limits != NULL ? limits : &defaults),
    };
    assert_non_null(fixture.compiler);
    return fixture;
}

void fixture_close(struct fixture *fixture) {
    ld_compiler_free(fixture->compiler);
    ld_vocabulary_release(fixture->vocabulary);
}

int fixture_setup(void **state) {
    static struct fixture fixture;
    fixture = fixture_open(NULL, NULL);
    *state = &fixture;
    return 0;
}

int fixture_teardown(void **state) {
    fixture_close(*state);
    return 0;
}

struct ld_constraint_source source_of(enum ld_language_kind kind, const char *text) {
    return (struct ld_constraint_source){.language = {.kind = kind, .text = ld_bytes_of(text)}};
}

struct ld_matcher *fixture_matcher(const struct fixture *fixture,
                                   const struct ld_constraint_source *source) {
    struct ld_error error;
    struct ld_constraint *constraint =
        ld_compile(fixture->compiler, fixture->vocabulary, source, NULL, &error);
    if (constraint == NULL) {
        fail_msg("%s was refused: %s", ld_quote(source->language.text).text, error.message);
    }
    struct ld_matcher *matcher = ld_matcher_new(constraint);
    ld_constraint_release(constraint);
    assert_non_null(matcher);
    return matcher;
}

void assert_refused(const struct fixture *fixture, const struct ld_constraint_source *source,
                    enum ld_code code, const char *words) {
    struct ld_error error;
    if (ld_compile(fixture->compiler, fixture->vocabulary, source, NULL, &error) != NULL) {
        fail_msg("%s compiled; expected: %s", ld_quote(source->language.text).text, words);
    }
    if (error.code != code || strstr(error.message, words) == NULL) {
        fail_msg("expected code %d with '%s'; got %d: %s", code, words, error.code, error.message);
    }
}

uint32_t fixture_token(const struct fixture *fixture, const char *piece) {
    uint32_t size = ld_vocabulary_size(fixture->vocabulary);
    uint32_t token = 0;
    while (token < size && !ld_bytes_is(ld_vocabulary_piece(fixture->vocabulary, token), piece)) {
        token++;
    }
    if (token == size) {
        fail_msg("no token is spelt %s", piece);
    }
    return token;
}

static uint32_t first_token(const struct ld_vocabulary *vocabulary, struct ld_bytes text) {
    uint32_t best = 0;
    size_t longest = 0;
    for (uint32_t token = 0; token < ld_vocabulary_size(vocabulary); token++) {
        struct ld_bytes piece = ld_vocabulary_piece(vocabulary, token);
        if (piece.size > longest && piece.size <= text.size &&
            memcmp(piece.data, text.data, piece.size) == 0 &&
            ld_vocabulary_kind(vocabulary, token) == LD_TOKEN_TEXT) {
            best = token;
            longest = piece.size;
        }
    }
    if (longest == 0) {
        fail_msg("no token starts %s", ld_quote(text).text);
    }
    return best;
}

static bool accepts(struct ld_matcher *matcher, uint32_t token) {
    struct ld_error error;
    bool accepted = probe_accept(matcher, token, &error);
    if (!accepted && error.code != LD_TOKEN_REJECTED) {
        fail_msg("%s", error.message);
    }
    return accepted;
}

bool fixture_feed(const struct fixture *fixture, struct ld_matcher *matcher, struct ld_bytes text) {
    while (text.size > 0) {
        uint32_t token = first_token(fixture->vocabulary, text);
        if (!accepts(matcher, token)) {
            return false;
        }
        size_t size = ld_vocabulary_piece(fixture->vocabulary, token).size;
        text = (struct ld_bytes){text.data + size, text.size - size};
    }
    return true;
}

bool fixture_matches(const struct fixture *fixture, const struct ld_constraint_source *source,
                     struct ld_bytes text) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    bool matches = fixture_feed(fixture, matcher, text) && ld_matcher_is_match(matcher);
    ld_matcher_free(matcher);
    return matches;
}

bool mask_has(struct ld_mask mask, uint32_t token) {
    if (mask.bits != NULL) {
        return ld_bitset_has(mask.bits, token);
    }
    for (uint32_t i = 0; i < mask.count; i++) {
        if (mask.ids[i] == token) {
            return true;
        }
    }
    return false;
}

struct ld_mask mask_of(struct ld_matcher *matcher) {
    struct ld_mask mask;
    struct ld_error error;
    if (!ld_matcher_mask(matcher, &mask, &error)) {
        fail_msg("%s", error.message);
    }
    return mask;
}

static void check_mask(const struct fixture *fixture, struct ld_matcher *matcher,
                       struct ld_bytes text) {
    struct ld_mask mask = mask_of(matcher);
    for (uint32_t i = 1; mask.bits == NULL && i < mask.count; i++) {
        assert_true(mask.ids[i - 1] < mask.ids[i]);
    }
    struct ld_matcher *probe = ld_matcher_fork(matcher);
    uint32_t count = 0;
    for (uint32_t token = 0; token < ld_vocabulary_size(fixture->vocabulary); token++) {
        bool accepted = accepts(probe, token);
        if (accepted != mask_has(mask, token)) {
            fail_msg("after %s, the mask wrongly %s token %u, %s",
                     text.data == NULL ? "the text" : ld_quote(text).text,
                     accepted ? "lacks" : "has", token,
                     ld_quote(ld_vocabulary_piece(fixture->vocabulary, token)).text);
        }
        ld_matcher_rewind(probe, accepted);
        count += accepted;
    }
    ld_matcher_free(probe);
    assert_int_equal(mask.count, count);
}

void assert_mask_is_exact(const struct fixture *fixture, struct ld_matcher *matcher) {
    check_mask(fixture, matcher, (struct ld_bytes){0});
}

void assert_exact_along(const struct fixture *fixture, const struct ld_constraint_source *source,
                        struct ld_bytes text) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    for (size_t i = 0; i < text.size; i++) {
        check_mask(fixture, matcher, (struct ld_bytes){text.data, i});
        if (!fixture_feed(fixture, matcher, (struct ld_bytes){text.data + i, 1})) {
            fail_msg("%s is rejected at byte %zu", ld_quote(text).text, i);
        }
    }
    check_mask(fixture, matcher, text);
    if (!ld_matcher_is_match(matcher)) {
        fail_msg("%s is not a whole match", ld_quote(text).text);
    }
    ld_matcher_free(matcher);
}

/* The first allowed token from a random id on. That favours those after a gap, which suits a test:
 * a narrow mask's tokens are all likely. */
static uint32_t pick(const struct fixture *fixture, struct ld_mask mask, uint64_t *seed) {
    if (mask.bits == NULL) {
        return mask.ids[random_below(seed, mask.count)];
    }
    uint32_t size = ld_vocabulary_size(fixture->vocabulary);
    uint32_t token = random_below(seed, size);
    while (!ld_bitset_has(mask.bits, token)) {
        token = (token + 1) % size;
    }
    return token;
}

struct wandering fixture_wander(const struct fixture *fixture,
                                const struct ld_constraint_source *source, uint64_t seed,
                                size_t steps) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct wandering path = {0};
    for (size_t step = 0;; step++) {
        struct ld_bytes text = {path.text, path.size};
        check_mask(fixture, matcher, text);
        struct ld_mask mask = mask_of(matcher);
        path.is_match = ld_matcher_is_match(matcher);
        if (mask.count == 0 && !path.is_match) {
            fail_msg("%s is a dead end", ld_quote(text).text);
        }
        if (mask.count == 0 || step == steps || (path.is_match && random_below(&seed, 16) == 0)) {
            break;
        }
        uint32_t token = pick(fixture, mask, &seed);
        struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
        if (path.size + piece.size > sizeof path.text) {
            break;
        }
        assert_true(accepts(matcher, token));
        if (ld_vocabulary_kind(fixture->vocabulary, token) == LD_TOKEN_TEXT) {
            memcpy(path.text + path.size, piece.data, piece.size);
            path.size += piece.size;
        }
    }
    ld_matcher_free(matcher);
    return path;
}
