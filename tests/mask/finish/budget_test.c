/* A matcher with a budget always reaches a match in time, and is otherwise like one without. */
#include <stdio.h>

#include "base/array.h"
#include "mask/constraint.h"
#include "mask/finish/search.h"
#include "tests/mask/finish/languages.h"

enum {
    AMPLE = 100000,
    MOST_TOKENS = 400,
};

/* clang-format off */
static const struct ld_language arguments = SCHEMA({
    "type": "object", "required": ["name", "id"], "properties": {
        "name": {"type": "string", "minLength": 2, "maxLength": 6}, "age": {"type": "number"},
        "id": {"type": "array", "minItems": 1, "uniqueItems": true,
               "items": {"type": "object", "required": ["a"]}}}});
/* clang-format on */

static struct ld_matcher *matcher_within(const struct fixture *fixture,
                                         const struct ld_constraint_source *source,
                                         uint32_t budget) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct ld_error error;
    if (!ld_matcher_set_budget(matcher, budget, (struct ld_bans){0}, &error)) {
        fail_msg("%s: %s", ld_quote(source->language.text).text, error.message);
    }
    return matcher;
}

/* The one that a refusal names, which must be the least that is taken. */
static uint32_t least_budget(const struct fixture *fixture,
                             const struct ld_constraint_source *source) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct ld_error error;
    uint32_t least = 1;
    if (!ld_matcher_set_budget(matcher, 1, (struct ld_bans){0}, &error)) {
        const char *named = strstr(error.message, "at least ");
        least = named == NULL ? 0 : (uint32_t)strtoul(named + strlen("at least "), NULL, 10);
        if (least == 0) {
            fail_msg("%s: %s", ld_quote(source->language.text).text, error.message);
        }
        assert_int_equal(error.code, LD_INVALID_ARGUMENT);
        assert_false(ld_matcher_set_budget(matcher, least - 1, (struct ld_bans){0}, &error));
    }
    ld_matcher_free(matcher);
    return least;
}

static void assert_part_of(const struct fixture *fixture, struct ld_matcher *part,
                           struct ld_matcher *whole) {
    struct ld_mask some = mask_of(part);
    struct ld_mask all = mask_of(whole);
    for (uint32_t token = 0; token < ld_vocabulary_size(fixture->vocabulary); token++) {
        assert_true(!mask_has(some, token) || mask_has(all, token));
    }
    bool binds;
    struct ld_error error;
    assert_true(ld_matcher_budget_binds(part, &binds, &error));
    assert_int_equal(binds, some.count < all.count);
}

/* Goes on for as long as it can, and returns a digest of the masks on the way. */
static uint64_t assert_finishes(const struct fixture *fixture,
                                const struct ld_constraint_source *source, uint32_t budget,
                                uint64_t seed) {
    struct ld_matcher *matcher = matcher_within(fixture, source, budget);
    struct ld_matcher *unbounded = fixture_matcher(fixture, source);
    ld_buffer text = {0};
    uint64_t digest = 0;
    for (uint32_t length = 0; length < budget && mask_of(matcher).count > 0; length++) {
        assert_part_of(fixture, matcher, unbounded);
        digest = digest * 1000003 + mask_of(matcher).count;
        uint32_t token = draw_token(fixture, mask_of(matcher), &seed);
        struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
        struct ld_error error;
        assert_true(ld_matcher_accept(matcher, token, &error));
        assert_true(ld_matcher_accept(unbounded, token, &error));
        assert_true(LD_ARRAY_APPEND(&text, piece.data, piece.size) && LD_ARRAY_PUSH(&text, '|'));
    }
    if (!ld_matcher_is_match(unbounded)) {
        fail_msg("%s within %u ends short: %.*s", ld_quote(source->language.text).text, budget,
                 (int)text.count, (const char *)text.items);
    }
    free(text.items);
    ld_matcher_free(matcher);
    ld_matcher_free(unbounded);
    return digest;
}

static void assert_always_finishes(const struct fixture *fixture,
                                   const struct ld_constraint_source *source, uint32_t runs) {
    uint32_t least = least_budget(fixture, source);
    assert_in_range(least, 1, MOST_TOKENS);
    for (uint32_t run = 0; run < runs; run++) {
        assert_finishes(fixture, source, least + (run % 8) * (run % 8) * (1 + least / 40), run);
    }
}

static void random_tokens_end_in_a_match(void **state) {
    for (size_t i = 0; i < sample_language_count; i++) {
        assert_always_finishes(*state,
                               &(struct ld_constraint_source){.language = sample_languages[i]}, 16);
    }
}

static void so_they_do_in_every_style_and_order_of_arguments(void **state) {
    struct ld_constraint_source source = {.language = arguments};
    for (int style = LD_ARGUMENTS_JSON; style <= LD_ARGUMENTS_GEMMA; style++) {
        source.language.json_style.arguments = (enum ld_argument_style)style;
        source.language.json_style.key_order = (enum ld_key_order)(style % 3);
        assert_always_finishes(*state, &source, 8);
    }
}

static void a_thought_leaves_room_for_its_end_and_the_answer(void **state) {
    const struct ld_reasoning thoughts[] = {
        {.end = TEXT("</think>")},
        {.end = TEXT("<|/thought|>"), .has_budget = true, .budget = 5},
        {TEXT("<think>"), TEXT("\nSure the end"), .has_budget = true, .budget = 9},
        {TEXT("<think>"), TEXT("</think>"), .is_optional = true},
    };
    for (size_t i = 0; i < LD_COUNT_OF(thoughts); i++) {
        assert_always_finishes(*state, &(struct ld_constraint_source){arguments, thoughts[i]}, 8);
    }
}

static void assert_finishes_as_part(const struct fixture *fixture, struct ld_language language,
                                    uint32_t budget, uint32_t runs) {
    struct ld_node nodes[] = {
        {LD_NODE_LANGUAGE, language, .has_budget = true, .budget = budget},
        {LD_NODE_LITERAL, .text = TEXT("</f>")},
        {LD_NODE_SEQUENCE, .children = (uint32_t[]){0, 1}, .child_count = 2},
        {LD_NODE_REPEAT, .children = (uint32_t[]){2}, .child_count = 1, .min = 2},
    };
    struct ld_constraint_source source = {.language = {LD_LANGUAGE_COMPOSITION, language.text,
                                                       .nodes = nodes,
                                                       .node_count = LD_COUNT_OF(nodes)}};
    assert_always_finishes(fixture, &source, runs);
}

static void a_part_with_a_budget_of_its_own_finishes_too(void **state) {
    for (uint32_t i = 0; i < sample_language_count; i++) {
        if (sample_languages[i].kind != LD_LANGUAGE_STRUCTURAL_TAG) {
            assert_finishes_as_part(*state, sample_languages[i], 2 + i % 5, 4);
        }
    }
}

/* After "q" and "xz", a search would go on to "xzq". A spent part takes fewer detours than that. */
static void it_does_so_wherever_that_budget_runs_out(void **state) {
    /* clang-format off */
    static const struct ld_language schema = SCHEMA({"type": "array", "minItems": 3,
        "uniqueItems": true, "items": {"enum": ["q", "xz", "xzq", "jqjqjqjqjq"]}});
    /* clang-format on */
    for (uint32_t budget = 1; budget <= 8; budget++) {
        assert_finishes_as_part(*state, schema, budget, 8);
    }
}

static void a_choice_of_many_tools_leaves_out_those_that_do_not_fit(void **state) {
    char names[40][16];
    struct ld_tag tags[LD_COUNT_OF(names)];
    for (size_t i = 0; i < LD_COUNT_OF(tags); i++) {
        assert_true(snprintf(names[i], sizeof names[i], "<|call|>f%zu:", i) > 0);
        tags[i] = (struct ld_tag){ld_bytes_of(names[i]), sample_languages[i % 12],
                                  .end = TEXT("<|/call|>")};
        tags[i].content = tags[i].content.is_lark ? arguments : tags[i].content;
    }
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_TAGS, .tags = {tags, LD_COUNT_OF(tags), .at_least_one = true}}};
    assert_always_finishes(*state, &source, 16);
}

static void far_from_the_budget_masks_are_unchanged(void **state) {
    for (size_t i = 0; i < sample_language_count; i++) {
        struct ld_constraint_source source = {.language = sample_languages[i]};
        struct ld_matcher *matcher = matcher_within(*state, &source, AMPLE);
        struct ld_matcher *unbounded = fixture_matcher(*state, &source);
        uint64_t seed = i;
        for (int length = 0; length < 40 && mask_of(unbounded).count > 0; length++) {
            assert_int_equal(mask_of(matcher).count, mask_of(unbounded).count);
            uint32_t token = draw_token(*state, mask_of(unbounded), &seed);
            struct ld_error error;
            assert_true(ld_matcher_accept(matcher, token, &error));
            assert_true(ld_matcher_accept(unbounded, token, &error));
        }
        ld_matcher_free(matcher);
        ld_matcher_free(unbounded);
    }
}

static void masks_do_not_depend_on_what_was_asked_before(void **state) {
    struct fixture fresh = fixture_open(NULL, NULL);
    for (size_t i = 0; i < sample_language_count; i++) {
        struct ld_constraint_source source = {.language = sample_languages[i]};
        uint32_t budget = least_budget(*state, &source) + 12;
        assert_finishes(*state, &source, budget + 5, 98);
        assert_int_equal(assert_finishes(*state, &source, budget, 99),
                         assert_finishes(&fresh, &source, budget, 99));
    }
    fixture_close(&fresh);
}

/* Returns the number of states at which there was a bound. */
static size_t assert_bound_holds(struct ld_machine *machine, uint64_t seed, int most_tokens) {
    struct ld_alphabet *alphabet = ld_alphabet_get(machine->index, (struct ld_bans){0});
    struct ld_endings *endings = ld_endings_of(machine, alphabet);
    ld_entry_release(&alphabet->entry);
    ld_state state = machine->start.state;
    size_t bounded = 0;
    for (int length = 0; length < most_tokens && state != LD_DEAD; length++) {
        uint32_t bound =
            ld_guide_farthest(machine->recogniser, state, endings->summary->reach, &endings->memo);
        bounded += bound < LD_FAR;
        ld_state chosen = LD_DEAD;
        for (uint32_t token = 0, seen = 0; token < machine->index->size; token++) {
            ld_state next = ld_endings_take(endings, state, token);
            if (next != LD_DEAD) {
                assert_true(bound == LD_FAR ||
                            ld_ending_from(endings, (struct ld_origin){.state = next})->size <=
                                bound);
                chosen = random_below(&seed, ++seen) == 0 ? next : chosen;
            }
        }
        state = chosen;
    }
    return bounded;
}

static bool has_bound(const struct fixture *fixture, struct ld_language language, uint64_t seed) {
    struct ld_constraint_source source = {.language = language};
    struct ld_error error;
    struct ld_constraint *constraint =
        ld_compile(fixture->compiler, fixture->vocabulary, &source, NULL, &error);
    struct ld_machine *machine = ld_constraint_machine(constraint);
    ld_machine_begin(machine, "testing", true);
    bool has_markers = language.json_style.arguments != LD_ARGUMENTS_JSON;
    size_t bounded = assert_bound_holds(machine, seed, has_markers ? 80 : 24);
    assert_int_equal(ld_machine_end(machine, &error), LD_DONE);
    ld_machine_release(machine);
    ld_constraint_release(constraint);
    return bounded > 0;
}

static void no_token_leads_past_the_bound_that_spares_the_walk(void **state) {
    size_t bounded = 0;
    for (size_t i = 0; i < sample_language_count; i++) {
        bounded += has_bound(*state, sample_languages[i], i);
    }
    assert_in_range(bounded, 20, sample_language_count);
}

static void open_objects_and_long_patterns_have_that_bound(void **state) {
    static const struct ld_language schemas[] = {
        SCHEMA({"oneOf" : [ {"required" : ["a"]}, {"additionalProperties" : {"type" : "null"}} ]}),
        SCHEMA({"patternProperties" : {"^[a-z]{0,250}$" : {"type" : "null"}}}),
    };
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        assert_true(has_bound(*state, schemas[i], i));
    }
}

static void so_has_every_style_of_arguments(void **state) {
    const struct ld_language schemas[] = {
        arguments,
        SCHEMA({"type" : "object"}),
        SCHEMA({
            "type" : "object",
            "required" : [ "a", "b", "c", "d", "e", "f", "g", "h", "i" ],
            "additionalProperties" : {"const" : "\n"},
            "maxProperties" : 9
        }),
        SCHEMA({
            "type" : "object",
            "minProperties" : 5,
            "additionalProperties" : {"type" : "integer"}
        }),
        SCHEMA({
            "type" : "object",
            "required" : ["&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&"],
            "additionalProperties" : {"const" : 1},
            "maxProperties" : 1
        }),
        SCHEMA({"const" : {"a" : [ [ "", "", "", "" ], [ [], [], { "b" : 1 } ] ]}}),
    };
    for (size_t i = 0; i < LD_COUNT_OF(schemas); i++) {
        struct ld_language language = schemas[i];
        for (int style = LD_ARGUMENTS_QWEN_XML; style <= LD_ARGUMENTS_GEMMA; style++) {
            language.json_style.arguments = (enum ld_argument_style)style;
            assert_true(has_bound(*state, language, i));
        }
    }
}

/* By brute force. */
static bool can_match_within(struct ld_matcher *matcher, uint32_t size, uint32_t left) {
    bool found = ld_matcher_is_match(matcher);
    for (uint32_t token = 0; token < size && left > 0 && !found; token++) {
        struct ld_error error;
        if (ld_matcher_accept(matcher, token, &error)) {
            found = can_match_within(matcher, size, left - 1);
            ld_matcher_rewind(matcher, 1);
        }
    }
    return found;
}

struct comparison {
    struct ld_matcher *bounded;
    struct ld_matcher *unbounded;
    uint32_t size;
    bool is_exact;
};

/* Visits every output that the budget allows. */
static void compare(const struct comparison *both, uint32_t left) {
    assert_true(ld_matcher_is_match(both->bounded) ||
                (left > 0 && mask_of(both->bounded).count > 0));
    for (uint32_t token = 0; token < both->size && left > 0; token++) {
        struct ld_error error;
        bool is_allowed = mask_has(mask_of(both->bounded), token);
        if (!ld_matcher_accept(both->unbounded, token, &error)) {
            assert_false(is_allowed);
            continue;
        }
        assert_int_equal(ld_matcher_accept(both->bounded, token, &error), is_allowed);
        if (is_allowed) {
            compare(both, left - 1);
            ld_matcher_rewind(both->bounded, 1);
        } else if (both->is_exact) {
            assert_false(can_match_within(both->unbounded, both->size, left - 1));
        }
        ld_matcher_rewind(both->unbounded, 1);
    }
}

static void the_bound_is_never_too_low_and_with_single_bytes_is_exact(void **state) {
    (void)state;
    for (uint32_t longest = 1; longest <= 2; longest++) {
        struct fixture fixture = fixture_open(tiny_vocabulary(longest), NULL);
        for (size_t i = 0; i < tiny_language_count; i++) {
            struct ld_constraint_source source = {.language = tiny_languages[i]};
            for (uint32_t budget = least_budget(&fixture, &source); budget <= 8 / longest;
                 budget++) {
                struct comparison both = {matcher_within(&fixture, &source, budget),
                                          fixture_matcher(&fixture, &source),
                                          ld_vocabulary_size(fixture.vocabulary), longest == 1};
                compare(&both, budget);
                ld_matcher_free(both.bounded);
                ld_matcher_free(both.unbounded);
            }
        }
        fixture_close(&fixture);
    }
}

/* After the backslash, \"12z has fewer bytes than \u00312z, but one character too many. */
static void an_escape_is_finished_in_the_room_that_its_string_has(void **state) {
    struct ld_constraint_source source = {
        .language = SCHEMA({"type" : "string", "pattern" : "12z$", "maxLength" : 3})};
    for (uint32_t budget = least_budget(*state, &source); budget < 12; budget++) {
        for (uint64_t seed = 0; seed < 16; seed++) {
            assert_finishes(*state, &source, budget, seed);
        }
    }
}

/* After ["#, the token ","# leaves an item that cannot close without one more character. */
static void a_token_may_end_an_item_and_start_to_repeat_it(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(
        vocabulary_of((const char *[]){"[\"", "#", "a", "\",\"", "\",\"#", "\"]", NULL}), NULL);
    struct ld_constraint_source source = source_of(
        LD_LANGUAGE_JSON_SCHEMA,
        "{\"type\":\"array\",\"minItems\":2,\"uniqueItems\":true,\"items\":{\"type\":\"string\"}}");
    for (uint32_t budget = 4; budget <= 6; budget++) {
        struct comparison both = {matcher_within(&fixture, &source, budget),
                                  fixture_matcher(&fixture, &source),
                                  .size = ld_vocabulary_size(fixture.vocabulary)};
        compare(&both, budget);
        ld_matcher_free(both.bounded);
        ld_matcher_free(both.unbounded);
    }
    fixture_close(&fixture);
}

struct list {
    const char *items;
    uint32_t count;
};

static struct ld_constraint_source unique_list(char schema[static 400], struct list list) {
    assert_in_range(snprintf(schema, 400,
                             "{\"type\":\"array\",\"uniqueItems\":true,"
                             "\"minItems\":%u,\"maxItems\":%u,\"items\":%s}",
                             list.count, list.count, list.items),
                    1, 399);
    return source_of(LD_LANGUAGE_JSON_SCHEMA, schema);
}

/* clang-format off */
static const struct list long_lists[] = {
    {JSON({"type": "string"}), 70},
    {JSON({"type": "string", "minLength": 2, "maxLength": 9}), 12},
    {JSON({"type": "integer"}), 25},
    {JSON({"type": "integer", "minimum": 1, "maximum": 12}), 12},
    {JSON({"type": "number"}), 14},
    {JSON({"enum": ["a", "ab", "abababab", "name", "name and type", "é", true]}), 6},
    {JSON({"type": "array", "minItems": 3, "maxItems": 3, "items": {"type": "boolean"}}), 8},
    {JSON({"type": "object", "required": ["a", "id"], "additionalProperties": false, "properties": {
        "a": {"enum": ["a", "b", "the name and type"]}, "id": {"enum": [1, 2, 123456789]}}}), 7},
};
/* clang-format on */

/* No item is optional, so the spare one that an ending has must be cut out again. */
static void long_lists_of_unique_items_finish(void **state) {
    for (size_t i = 0; i < LD_COUNT_OF(long_lists); i++) {
        char schema[400];
        struct ld_constraint_source source = unique_list(schema, long_lists[i]);
        assert_always_finishes(*state, &source, long_lists[i].count > 12 ? 3 : 8);
    }
}

static struct fixture fixture_within(size_t constraint_memory) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.constraint_memory = constraint_memory;
    return fixture_open(NULL, &limits);
}

/* Together its searches build several times what the constraint may hold. */
static void a_long_list_takes_little_memory_at_each_step(void **state) {
    (void)state;
    struct fixture cramped = fixture_within(2 << 20);
    for (size_t i = 0; i < LD_COUNT_OF(long_lists); i++) {
        char schema[400];
        struct ld_constraint_source source = unique_list(schema, long_lists[i]);
        assert_finishes(&cramped, &source, 2 * least_budget(&cramped, &source), i);
    }
    fixture_close(&cramped);
}

/* With many items to come, most texts of two letters are ones that an ending might write. */
static void so_it_does_when_the_items_are_such_lists(void **state) {
    (void)state;
    struct fixture cramped = fixture_within(8 << 20);
    char schema[400];
    struct ld_constraint_source source =
        unique_list(schema, (struct list){"{\"type\":\"array\",\"uniqueItems\":true,\"minItems\":2,"
                                          "\"items\":{\"type\":\"string\"}}",
                                          130});
    struct ld_matcher *matcher = matcher_within(&cramped, &source, AMPLE);
    assert_true(fixture_feed(&cramped, matcher, ld_bytes_of("[[\"")));
    assert_true(mask_has(mask_of(matcher), fixture_token(&cramped, "a")));
    ld_matcher_free(matcher);
    fixture_close(&cramped);
}

static void so_it_does_as_elements_of_xml(void **state) {
    (void)state;
    struct fixture cramped = fixture_within(4 << 20);
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_JSON_SCHEMA, "{\"type\":\"object\",\"required\":[\"a\"],"
                                           "\"additionalProperties\":false,\"properties\":{\"a\":"
                                           "{\"type\":\"array\",\"uniqueItems\":true,\"minItems\":"
                                           "5,\"items\":{\"type\":\"string\"}}}}");
    for (int style = LD_ARGUMENTS_COHERE_XML; style <= LD_ARGUMENTS_GEMMA; style++) {
        source.language.json_style.arguments = (enum ld_argument_style)style;
        assert_always_finishes(&cramped, &source, 4);
    }
    fixture_close(&cramped);
}

static void assert_past_limit(const struct fixture *fixture,
                              const struct ld_constraint_source *source, const char *limit) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct ld_error error;
    assert_false(ld_matcher_set_budget(matcher, AMPLE, (struct ld_bans){0}, &error));
    assert_int_equal(error.code, LD_LIMIT_EXCEEDED);
    assert_non_null(strstr(error.message, limit));
    ld_matcher_free(matcher);
}

static void too_long_a_list_of_unique_objects_is_refused(void **state) {
    char schema[400];
    struct ld_constraint_source source =
        unique_list(schema, (struct list){"{\"type\":\"object\"}", 257});
    assert_past_limit(*state, &source, "minItems of up to 256");
}

static void where_it_is_optional_only_the_way_into_it_is_ruled_out(void **state) {
    /* clang-format off */
    struct ld_constraint_source source = {.language = SCHEMA({
        "type": "object", "additionalProperties": false, "properties": {"b": {"type": "integer"},
        "a": {"type": "array", "uniqueItems": true, "minItems": 257, "items": {"type": "object"}}}})};
    /* clang-format on */
    struct ld_matcher *matcher = matcher_within(*state, &source, AMPLE);
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("{\"")));
    assert_true(mask_has(mask_of(matcher), 'b'));
    assert_false(mask_has(mask_of(matcher), 'a'));
    bool binds;
    struct ld_error error;
    assert_true(ld_matcher_budget_binds(matcher, &binds, &error) && binds);
    ld_matcher_free(matcher);
}

static void a_match_that_is_too_long_to_find_is_refused(void **state) {
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "a{70000}");
    assert_past_limit(*state, &source, "65536 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tokens_end_in_a_match),
        cmocka_unit_test(so_they_do_in_every_style_and_order_of_arguments),
        cmocka_unit_test(a_thought_leaves_room_for_its_end_and_the_answer),
        cmocka_unit_test(a_part_with_a_budget_of_its_own_finishes_too),
        cmocka_unit_test(it_does_so_wherever_that_budget_runs_out),
        cmocka_unit_test(a_choice_of_many_tools_leaves_out_those_that_do_not_fit),
        cmocka_unit_test(far_from_the_budget_masks_are_unchanged),
        cmocka_unit_test(masks_do_not_depend_on_what_was_asked_before),
        cmocka_unit_test(no_token_leads_past_the_bound_that_spares_the_walk),
        cmocka_unit_test(open_objects_and_long_patterns_have_that_bound),
        cmocka_unit_test(so_has_every_style_of_arguments),
        cmocka_unit_test(the_bound_is_never_too_low_and_with_single_bytes_is_exact),
        cmocka_unit_test(an_escape_is_finished_in_the_room_that_its_string_has),
        cmocka_unit_test(a_token_may_end_an_item_and_start_to_repeat_it),
        cmocka_unit_test(long_lists_of_unique_items_finish),
        cmocka_unit_test(a_long_list_takes_little_memory_at_each_step),
        cmocka_unit_test(so_it_does_when_the_items_are_such_lists),
        cmocka_unit_test(so_it_does_as_elements_of_xml),
        cmocka_unit_test(too_long_a_list_of_unique_objects_is_refused),
        cmocka_unit_test(where_it_is_optional_only_the_way_into_it_is_ruled_out),
        cmocka_unit_test(a_match_that_is_too_long_to_find_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
