#include <fcntl.h>
#include <stdio.h>

#include "base/array.h"
#include "base/file.h"
#include "tests/mask/fixture.h"

static const char *const samples[][2] = {
    {"json", "{\"a\": [1, -2.5e3, \"é\\n😊\", {\"\": [[true]]}],\n  \"name\": null}"},
    {"arithmetic", "x = -f(1.5+y) * (2 - z1)\nthe = 0\n"},
    {"program", "int f(char *a) { // é\n  if (!a[0]) return g(\"x\\n\")->b; else {intx=1;} }\n"},
    {"query", "SELECT a.b, f(1, 'é') AS c FROM (SELECT * FROM t) u WHERE NOT a IN (1, 2);\n"},
};

/* The caller frees the buffer. */
static struct ld_constraint_source read_sample(const char *name, ld_buffer *buffer) {
    char path[128];
    struct ld_error error;
    snprintf(path, sizeof path, "tests/mask/fuzz/seeds/grammar/%s.gbnf", name);
    assert_true(ld_file_read(AT_FDCWD, path, 1 << 20, buffer, &error));
    return (struct ld_constraint_source){
        .language = {LD_LANGUAGE_GRAMMAR, .text = {buffer->items, buffer->count}}};
}

static void check_samples(const struct fixture *fixture) {
    for (size_t i = 0; i < LD_COUNT_OF(samples); i++) {
        ld_buffer buffer = {0};
        struct ld_constraint_source source = read_sample(samples[i][0], &buffer);
        assert_exact_along(fixture, &source, ld_bytes_of(samples[i][1]));
        for (uint64_t seed = 0; seed < 3; seed++) {
            fixture_wander(fixture, &source, seed, 30);
        }
        free(buffer.items);
    }
}

static void masks_are_exact_from_a_cold_and_a_warm_cache(void **state) {
    check_samples(*state);
    check_samples(*state);
}

static void masks_are_exact_from_a_nearly_full_cache(void **state) {
    (void)state;
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.cache_memory = 64 << 10;
    struct fixture fixture = fixture_open(NULL, &limits);
    check_samples(&fixture);
    fixture_close(&fixture);
}

static void a_control_token_is_no_text(void **state) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"{\" .*");
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_true(mask_has(mask_of(matcher), '{'));
    assert_false(mask_has(mask_of(matcher), SAMPLE_CONTROL));
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("{")));
    assert_false(mask_has(mask_of(matcher), SAMPLE_CONTROL));
    ld_matcher_free(matcher);
}

static void what_can_never_finish_is_never_begun(void **state) {
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"~\" | \"(\" endless | \"[\" root []\n"
                                       "endless ::= \"(\" endless \")\"");
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_int_equal(mask_of(matcher).count, 1);
    assert_true(mask_has(mask_of(matcher), '~'));
    ld_matcher_free(matcher);
}

static void counts_beyond_the_longest_token_are_exact(void **state) {
    char text[303] = {0};
    memset(text, 'a', sizeof text - 1);
    text[0] = text[sizeof text - 2] = '"';
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= [\"] [^\"]{150,300} [\"]");
    assert_exact_along(*state, &source, ld_bytes_of(text));
}

/* Each text ends with the last turn, so the counts come down past the longest token on the way. */
static void counts_of_ambiguous_turns_are_exact_far_from_their_end_and_near_it(void **state) {
    (void)state;
    static const char *const grammars[] = {
        "root ::= line{1,12}  line ::= [ab]{1,3} \"c\"?",
        "root ::= line{9,12} \"cc\"?  line ::= [ab]{1,3} \"c\"?",
        "root ::= page{2,6}  page ::= line{1,2} | \"c\" page  line ::= [ab]{1,3} \"c\"?",
    };
    struct fixture fixture = fixture_open(tiny_vocabulary(4), NULL);
    for (size_t i = 0; i < LD_COUNT_OF(grammars); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, grammars[i]);
        assert_exact_along(&fixture, &source, ld_bytes_of("abababababababababababababababababab"));
        assert_exact_along(&fixture, &source, ld_bytes_of("abcabcabcabcabcabcabcabcabcabcabcab"));
    }
    fixture_close(&fixture);
}

static void short_counts_are_exact_whatever_follows_them(void **state) {
    static const char *const grammars[] = {
        "root ::= [^\"]{0,12} ([\"] root)?",
        "root ::= [a-z]{9,14} [a-c0-9]* root?",
        "root ::= .{3,9} .{0,9} \"}\"",
        "root ::= ([^\"\\\\] | [\\\\] [\"n]){0,15} \"\\\",\" root?",
    };
    for (size_t i = 0; i < LD_COUNT_OF(grammars); i++) {
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, grammars[i]);
        for (uint64_t seed = 0; seed < 8; seed++) {
            fixture_wander(*state, &source, seed, 30);
        }
    }
}

/* Each way of cutting the long tokens leaves another stack, so the mask comes from a plain walk. */
static void tokens_that_can_be_cut_in_very_many_ways_are_exact(void **state) {
    (void)state;
    const char *const pieces[] = {
        "a", "b", "c", "aaaaaaaaaaaaaaaaaaaaaaaaaaaabc", "aaaaaaaaaaaaaaaaaaaaaaaaaaaabad", NULL};
    struct fixture fixture = fixture_open(vocabulary_of(pieces), NULL);
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"a\" root \"b\" | \"aa\" root \"c\" | \"a\"");
    assert_exact_along(&fixture, &source, ld_bytes_of("aaaacb"));
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_exact_from_a_cold_and_a_warm_cache),
        cmocka_unit_test(masks_are_exact_from_a_nearly_full_cache),
        cmocka_unit_test(a_control_token_is_no_text),
        cmocka_unit_test(what_can_never_finish_is_never_begun),
        cmocka_unit_test(counts_beyond_the_longest_token_are_exact),
        cmocka_unit_test(counts_of_ambiguous_turns_are_exact_far_from_their_end_and_near_it),
        cmocka_unit_test(short_counts_are_exact_whatever_follows_them),
        cmocka_unit_test(tokens_that_can_be_cut_in_very_many_ways_are_exact),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
