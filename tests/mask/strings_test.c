/* Choice and banned strings, against the plainest statement of each. */
#include "base/array.h"
#include "tests/mask/fixture.h"

enum {
    MOST_STRINGS = 6,
    STRING_SIZE = 6
};

struct strings {
    struct ld_bytes items[MOST_STRINGS];
    uint8_t storage[MOST_STRINGS][STRING_SIZE];
};

static struct ld_constraint_source list_of(enum ld_language_kind kind,
                                           const struct ld_bytes *strings, size_t count) {
    return (struct ld_constraint_source){
        .language = {.kind = kind, .strings = strings, .string_count = count}};
}

static struct ld_constraint_source random_list(enum ld_language_kind kind, struct strings *strings,
                                               uint64_t *seed) {
    size_t count = 1 + random_below(seed, MOST_STRINGS);
    for (size_t i = 0; i < count; i++) {
        strings->items[i] =
            (struct ld_bytes){strings->storage[i], 1 + random_below(seed, STRING_SIZE)};
        for (size_t j = 0; j < STRING_SIZE; j++) {
            strings->storage[i][j] = (uint8_t) "aaabbc\""[random_below(seed, 7)];
        }
    }
    return list_of(kind, strings->items, count);
}

static bool can_go_on(const struct ld_language *language, const uint8_t *text, size_t size) {
    bool choice = language->kind == LD_LANGUAGE_CHOICE;
    for (size_t i = 0; i < language->string_count; i++) {
        struct ld_bytes string = language->strings[i];
        if (choice ? size <= string.size && memcmp(string.data, text, size) == 0
                   : memmem(text, size, string.data, string.size) != NULL) {
            return choice;
        }
    }
    return !choice;
}

static void check_against_definition(const struct fixture *fixture, enum ld_language_kind kind,
                                     uint64_t seed) {
    struct strings strings;
    struct ld_constraint_source source = random_list(kind, &strings, &seed);
    struct ld_matcher *matcher = fixture_matcher(fixture, &source);
    uint8_t text[64];
    for (size_t size = 0, tries = 0; tries < 12; tries++) {
        struct ld_mask mask = mask_of(matcher);
        for (uint32_t token = 0; token < ld_vocabulary_size(fixture->vocabulary); token++) {
            struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
            if (ld_vocabulary_kind(fixture->vocabulary, token) == LD_TOKEN_TEXT && piece.size > 0) {
                memcpy(text + size, piece.data, piece.size);
                assert_int_equal(mask_has(mask, token),
                                 can_go_on(&source.language, text, size + piece.size));
            }
        }
        assert_mask_is_exact(fixture, matcher);
        text[size] = (uint8_t) "aabc"[random_below(&seed, 4)];
        size += fixture_feed(fixture, matcher, (struct ld_bytes){text + size, 1});
    }
    ld_matcher_free(matcher);
}

static void a_choice_allows_the_starts_of_its_strings(void **state) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        check_against_definition(*state, LD_LANGUAGE_CHOICE, seed);
    }
}

static void banned_strings_never_appear_however_they_are_cut(void **state) {
    for (uint64_t seed = 0; seed < 80; seed++) {
        check_against_definition(*state, LD_LANGUAGE_WITHOUT, seed);
    }
}

static void a_choice_matches_only_whole_strings(void **state) {
    struct ld_bytes strings[] = {ld_bytes_of("ab"),
                                 ld_bytes_of(""),
                                 ld_bytes_of("abcd"),
                                 ld_bytes_of("ab"),
                                 {(const uint8_t *)"a\0\xC3\xA9", 4}};
    struct ld_constraint_source source = list_of(LD_LANGUAGE_CHOICE, strings, LD_COUNT_OF(strings));
    for (size_t i = 0; i < LD_COUNT_OF(strings); i++) {
        assert_exact_along(*state, &source, strings[i]);
    }
    assert_false(fixture_matches(*state, &source, ld_bytes_of("a")));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("abc")));
    assert_false(fixture_matches(*state, &source, ld_bytes_of("abab")));
}

static void a_special_token_does_not_hide_a_banned_string(void **state) {
    struct ld_bytes banned = ld_bytes_of("ab");
    struct ld_constraint_source source = list_of(LD_LANGUAGE_WITHOUT, &banned, 1);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    struct ld_error error;
    assert_true(ld_matcher_accept(matcher, 'a', &error));
    assert_true(ld_matcher_accept(matcher, SAMPLE_CONTROL, &error));
    assert_false(mask_has(mask_of(matcher), 'b'));
    assert_true(mask_has(mask_of(matcher), 'c'));
    ld_matcher_free(matcher);
}

static void free_text_allows_all_but_end_tokens(void **state) {
    struct ld_constraint_source source = {.language.kind = LD_LANGUAGE_ANY};
    assert_exact_along(*state, &source, ld_bytes_of("a\xFF"));
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_true(mask_has(mask_of(matcher), SAMPLE_CONTROL));
    assert_false(mask_has(mask_of(matcher), SAMPLE_END));
    assert_false(mask_has(mask_of(matcher), SAMPLE_OTHER_END));
    ld_matcher_free(matcher);
}

static void bad_lists_are_refused(void **state) {
    struct ld_bytes strings[] = {ld_bytes_of("caf\xE9"), ld_bytes_of("")};
    struct ld_constraint_source source = list_of(LD_LANGUAGE_CHOICE, NULL, 0);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "at least one string");
    source = list_of(LD_LANGUAGE_CHOICE, strings, 2);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "is not UTF-8 at byte 3");
    source = list_of(LD_LANGUAGE_WITHOUT, strings, 2);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "string 1 is empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_choice_allows_the_starts_of_its_strings),
        cmocka_unit_test(banned_strings_never_appear_however_they_are_cut),
        cmocka_unit_test(a_choice_matches_only_whole_strings),
        cmocka_unit_test(a_special_token_does_not_hide_a_banned_string),
        cmocka_unit_test(free_text_allows_all_but_end_tokens),
        cmocka_unit_test(bad_lists_are_refused),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
