/* Under banned strings too, a matcher with a budget always reaches a match in time. */
#include "base/array.h"
#include "base/bitset.h"
#include "tests/mask/finish/languages.h"

enum {
    AMPLE = 100000,
    MOST_PHRASES = 4,
};

/* The two matchers of a sequence that has a constraint and banned strings. */
struct output {
    const struct fixture *fixture;
    struct ld_matcher *constraint;
    struct ld_matcher *bans;
};

struct banning {
    struct ld_language language;
    const char *phrases[MOST_PHRASES + 1];
};

/* A budget of 0 is none. Its constraint is NULL if the budget is refused. */
static struct output open_output(const struct fixture *fixture, const struct banning *banning,
                                 uint32_t budget, struct ld_error *error) {
    struct ld_bytes phrases[MOST_PHRASES];
    size_t count = 0;
    for (; banning->phrases[count] != NULL; count++) {
        phrases[count] = ld_bytes_of(banning->phrases[count]);
    }
    struct ld_constraint_source source = {.language = banning->language};
    struct ld_constraint_source without = {
        .language = {LD_LANGUAGE_WITHOUT, .strings = phrases, .string_count = count}};
    struct ld_matcher *matcher = fixture_matcher(fixture, &source);
    struct ld_bans bans = {.phrases = phrases, .phrase_count = count};
    if (budget > 0 && !ld_matcher_set_budget(matcher, budget, bans, error)) {
        ld_matcher_free(matcher);
        return (struct output){.fixture = fixture};
    }
    return (struct output){fixture, matcher, fixture_matcher(fixture, &without)};
}

static void close_output(struct output output) {
    ld_matcher_free(output.constraint);
    ld_matcher_free(output.bans);
}

/* The one that a refusal names, or 0 if it says that there is no match. */
static uint32_t least_budget(const struct fixture *fixture, const struct banning *banning) {
    struct ld_error error;
    struct output output = open_output(fixture, banning, 1, &error);
    close_output(output);
    const char *named =
        output.constraint != NULL ? "at least 1" : strstr(error.message, "at least ");
    if (named == NULL && strstr(error.message, "found no match") == NULL) {
        fail_msg("%s: %s", ld_quote(banning->language.text).text, error.message);
    }
    return named == NULL ? 0 : (uint32_t)strtoul(named + strlen("at least "), NULL, 10);
}

static bool take(struct output output, uint32_t token) {
    struct ld_error error;
    if (!ld_matcher_accept(output.bans, token, &error)) {
        return false;
    }
    bool is_taken = ld_matcher_accept(output.constraint, token, &error);
    assert_true(is_taken || error.code == LD_TOKEN_REJECTED);
    ld_matcher_rewind(output.bans, !is_taken);
    return is_taken;
}

static void take_back(struct output output) {
    ld_matcher_rewind(output.constraint, 1);
    ld_matcher_rewind(output.bans, 1);
}

/* Takes a random token that both allow, and adds it to the text. False if there is none. */
static bool go_on(struct output output, uint64_t *seed, ld_buffer *text) {
    uint32_t bits[64] = {0};
    struct ld_mask both = {.bits = bits};
    struct ld_mask fitting = mask_of(output.constraint);
    struct ld_mask unbanned = mask_of(output.bans);
    for (uint32_t token = 0; token < ld_vocabulary_size(output.fixture->vocabulary); token++) {
        if (mask_has(fitting, token) && mask_has(unbanned, token)) {
            ld_bitset_add(bits, token);
            both.count++;
        }
    }
    if (both.count == 0) {
        return false;
    }
    uint32_t token = draw_token(output.fixture, both, seed);
    struct ld_bytes piece = ld_vocabulary_piece(output.fixture->vocabulary, token);
    assert_true(take(output, token));
    return LD_ARRAY_APPEND(text, piece.data, piece.size) && LD_ARRAY_PUSH(text, '|');
}

static void assert_finishes(const struct fixture *fixture, const struct banning *banning,
                            uint32_t budget, uint64_t seed) {
    struct ld_error error;
    struct output output = open_output(fixture, banning, budget, &error);
    assert_non_null(output.constraint);
    ld_buffer text = {0};
    uint32_t length = 0;
    while (length < budget && go_on(output, &seed, &text)) {
        length++;
    }
    if (!ld_matcher_is_match(output.constraint)) {
        fail_msg("%s without %s ends short within %u: %.*s", ld_quote(banning->language.text).text,
                 banning->phrases[0], budget, (int)text.count, (const char *)text.items);
    }
    free(text.items);
    close_output(output);
}

static void random_tokens_end_in_a_match(void **state) {
    /* The shortest values, what closes them, and what ordinary tokens begin. */
    static const char *const lists[][MOST_PHRASES + 1] = {
        {"\"\"", "null", "{}", "[]"},
        {"aa", "b\"", "e\",", "the end"},
        {":0", "0,", "é\"", "a@"},
    };
    size_t finished = 0;
    for (size_t i = 0; i < sample_language_count * LD_COUNT_OF(lists); i++) {
        struct banning banning = {.language = sample_languages[i / LD_COUNT_OF(lists)]};
        memcpy(banning.phrases, lists[i % LD_COUNT_OF(lists)], sizeof banning.phrases);
        uint32_t least = least_budget(*state, &banning);
        for (uint32_t run = 0; run < 2 && least > 0; run++) {
            assert_finishes(*state, &banning, least + run * 9, i + run);
        }
        finished += least > 0;
    }
    assert_in_range(finished, sample_language_count * LD_COUNT_OF(lists) * 9 / 10, SIZE_MAX);
}

/* clang-format off */
static const struct {
    struct banning banning;
    const char *shortest; /* NULL if there is no match */
} detours[] = {
    {{SCHEMA({"type": "array", "minItems": 2, "items": {"type": "string"}}), {"\"\""}},
     "[\"a\",\"a\"]"},
    {{SCHEMA({"enum": ["none yet", "unknown", "a long way round"]}), {"none", "unknown"}},
     "\"a long way round\""},
    {{SCHEMA({"type": "object", "required": ["a"], "properties": {"a": {"anyOf": [{"type": "null"},
        {"type": "object", "required": ["b"], "properties": {"b": {"type": "string"}}}]}}}),
      {"null", "\"\""}},
     "{\"a\":{\"b\":\"a\"}}"},
    {{SCHEMA({"anyOf": [
        {"type": "object", "required": ["a", "is null"],
         "properties": {"a": {"const": 0}, "is null": {}},
         "additionalProperties": false},
        {"type": "object", "required": ["a", "b"],
         "properties": {"a": {"const": 0}, "b": {"const": "the longer way"}},
         "additionalProperties": false}]}),
      {"null"}},
     "{\"a\":0,\"b\":\"the longer way\"}"},
    {{REGEX("(a|b{5})-foo|(b{9})-bar"), {"foo"}}, "bbbbbbbbb-bar"},
    {{SCHEMA({"type": "object", "required": ["a"], "properties": {"a": {"type": "null"}}}), {"null"}},
     NULL},
    {{SCHEMA({"type": "string", "maxLength": 0}), {"\"\""}}, NULL},
};
/* clang-format on */

static void the_least_budget_is_that_of_the_shortest_match_without_them(void **state) {
    (void)state;
    char bytes[128][2] = {0};
    const char *pieces[128] = {0};
    for (int i = 1; i < 128; i++) {
        bytes[i][0] = (char)i;
        pieces[i - 1] = bytes[i];
    }
    struct fixture fixture = fixture_open(vocabulary_of(pieces), NULL);
    for (size_t i = 0; i < LD_COUNT_OF(detours); i++) {
        assert_int_equal(least_budget(&fixture, &detours[i].banning),
                         detours[i].shortest == NULL ? 0 : strlen(detours[i].shortest));
    }
    fixture_close(&fixture);
}

/* Whether the token is allowed after the text. The budget is far off, and so never binds. */
static bool may_follow(const struct fixture *fixture, const struct banning *banning,
                       const char *text, const char *piece) {
    struct ld_error error;
    struct output output = open_output(fixture, banning, AMPLE, &error);
    assert_true(fixture_feed(fixture, output.constraint, ld_bytes_of(text)));
    bool binds;
    assert_true(ld_matcher_budget_binds(output.constraint, &binds, &error));
    assert_false(binds);
    bool is_allowed = mask_has(mask_of(output.constraint), fixture_token(fixture, piece));
    close_output(output);
    return is_allowed;
}

static void a_token_is_masked_if_it_leads_only_into_a_phrase(void **state) {
    const struct banning nullable = {SCHEMA({"type" : [ "null", "integer" ]}), {"null"}};
    assert_false(may_follow(*state, &nullable, "", "n"));
    assert_true(may_follow(*state, &nullable, "", "1"));
}

static void a_way_round_needs_room_in_its_string(void **state) {
    const struct banning bounded = {SCHEMA({"type" : "string", "maxLength" : 3}), {".\""}};
    assert_true(may_follow(*state, &bounded, "\"a", "."));
    assert_false(may_follow(*state, &bounded, "\"ab", "."));
    const struct banning counted = {REGEX("[a-z]{0,3}\\."), {"x."}};
    assert_true(may_follow(*state, &counted, "a", "x"));
    assert_false(may_follow(*state, &counted, "ab", "x"));
}

static void every_one_of_many_clashes_is_avoided(void **state) {
    const struct banning list = {
        SCHEMA({"type" : "array", "minItems" : 3000, "items" : {"type" : "string"}}), {"\"\""}};
    assert_true(may_follow(*state, &list, "[\"a", "\""));
}

static void long_lists_of_unique_items_take_little_memory_to_avoid_them(void **state) {
    (void)state;
    /* clang-format off */
    static const struct banning lists[] = {
        {SCHEMA({"type": "array", "minItems": 40, "uniqueItems": true, "items": {"type": "string"}}),
         {"\"\""}},
        {SCHEMA({"type": "array", "minItems": 25, "uniqueItems": true, "items": {"type": "integer"}}),
         {"13"}},
        {SCHEMA({"type": "object", "minProperties": 40}), {"\"\""}},
    };
    /* clang-format on */
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.constraint_memory = 16 << 20;
    struct fixture cramped = fixture_open(NULL, &limits);
    for (size_t i = 0; i < LD_COUNT_OF(lists); i++) {
        assert_finishes(&cramped, &lists[i], least_budget(&cramped, &lists[i]) + 4, i);
    }
    fixture_close(&cramped);
}

/* By brute force. */
static bool can_match_within(struct output output, uint32_t left) {
    bool found = ld_matcher_is_match(output.constraint);
    for (uint32_t token = 1;
         token < ld_vocabulary_size(output.fixture->vocabulary) && left > 0 && !found; token++) {
        if (take(output, token)) {
            found = can_match_within(output, left - 1);
            take_back(output);
        }
    }
    return found;
}

/* Visits every output that the budget allows. */
static void assert_no_dead_end(struct output output, uint32_t left) {
    bool goes_on = false;
    for (uint32_t token = 1; token < ld_vocabulary_size(output.fixture->vocabulary) && left > 0;
         token++) {
        if (take(output, token)) {
            goes_on = true;
            assert_no_dead_end(output, left - 1);
            take_back(output);
        }
    }
    assert_true(goes_on || ld_matcher_is_match(output.constraint));
}

static void no_output_runs_into_a_phrase_and_no_match_is_missed(void **state) {
    (void)state;
    static const char *const phrases[] = {"ab", "bb", "cc", "ac", "abb", "bcb", "aab", "ca"};
    uint64_t seed = 0;
    for (uint32_t longest = 1; longest <= 2; longest++) {
        struct fixture fixture = fixture_open(tiny_vocabulary(longest), NULL);
        for (size_t i = 0; i < 12 * tiny_language_count; i++) {
            struct banning banning = {tiny_languages[i / 12],
                                      {phrases[random_below(&seed, LD_COUNT_OF(phrases))],
                                       phrases[random_below(&seed, LD_COUNT_OF(phrases))]}};
            uint32_t least = least_budget(&fixture, &banning);
            struct ld_error error;
            struct output unbounded = open_output(&fixture, &banning, 0, &error);
            assert_true(least > 0 || !can_match_within(unbounded, 8 / longest));
            close_output(unbounded);
            for (uint32_t budget = least; least > 0 && budget <= 7 / longest; budget++) {
                struct output output = open_output(&fixture, &banning, budget, &error);
                assert_no_dead_end(output, budget);
                close_output(output);
            }
        }
        fixture_close(&fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tokens_end_in_a_match),
        cmocka_unit_test(the_least_budget_is_that_of_the_shortest_match_without_them),
        cmocka_unit_test(a_token_is_masked_if_it_leads_only_into_a_phrase),
        cmocka_unit_test(a_way_round_needs_room_in_its_string),
        cmocka_unit_test(every_one_of_many_clashes_is_avoided),
        cmocka_unit_test(long_lists_of_unique_items_take_little_memory_to_avoid_them),
        cmocka_unit_test(no_output_runs_into_a_phrase_and_no_match_is_missed),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
