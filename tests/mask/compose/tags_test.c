#include "base/array.h"
#include "mask/compose/marker.h"
#include "tests/mask/fixture.h"

static struct ld_tag tag_of(const char *begin, enum ld_language_kind kind, const char *content,
                            const char *end) {
    return (struct ld_tag){ld_bytes_of(begin), source_of(kind, content).language,
                           .end = ld_bytes_of(end)};
}

static struct ld_constraint_source tags_of(const struct ld_tag *tags, size_t count,
                                           const struct ld_bytes *trigger) {
    return (struct ld_constraint_source){
        .language = {LD_LANGUAGE_TAGS, .tags = {.tags = tags,
                                                .tag_count = count,
                                                .triggers = trigger,
                                                .trigger_count = trigger != NULL}}};
}

static bool matches(const struct fixture *fixture, const struct ld_constraint_source *source,
                    const char *text) {
    return fixture_matches(fixture, source, ld_bytes_of(text));
}

static void text_and_calls_alternate(void **state) {
    struct ld_tag tags[] = {tag_of("<f=a>", LD_LANGUAGE_REGEX, "[ab]+", "</f>"),
                            tag_of("<f=id>", LD_LANGUAGE_REGEX, "[0-9]{2}", "</f>")};
    struct ld_bytes trigger = ld_bytes_of("<f=");
    struct ld_constraint_source source = tags_of(tags, 2, &trigger);
    assert_exact_along(*state, &source, ld_bytes_of("x <f<<f=a>ab</f><f=id>12</f>. </f><f"));
    assert_true(matches(*state, &source, ""));
    assert_true(matches(*state, &source, "<f=a>ab</f>"));
    assert_false(matches(*state, &source, "<f=a>ab"));
    assert_false(matches(*state, &source, "<f=a>12</f>"));
    assert_false(matches(*state, &source, "<f=other>ab</f>"));
    assert_false(matches(*state, &source, "<f=a>ab</f><f="));
}

static void options_pin_the_first_tag_to_the_start_or_the_end(void **state) {
    struct ld_tag tag = tag_of("<", LD_LANGUAGE_REGEX, "a", ">");
    struct ld_constraint_source source = tags_of(&tag, 1, NULL);
    source.language.tags.at_least_one = true;
    assert_true(matches(*state, &source, "<a>x<a>"));
    assert_false(matches(*state, &source, "x<a>"));
    assert_false(matches(*state, &source, ""));
    source = tags_of(&tag, 1, NULL);
    source.language.tags.stop_after_first = true;
    assert_true(matches(*state, &source, "x"));
    assert_true(matches(*state, &source, "x<a>"));
    assert_false(matches(*state, &source, "<a>x"));
}

static void content_may_hold_its_own_end(void **state) {
    struct ld_tag tag = tag_of("<f=a>", LD_LANGUAGE_REGEX, "\"[^\"]*\"", "</f>");
    struct ld_constraint_source source = tags_of(&tag, 1, NULL);
    assert_exact_along(*state, &source, ld_bytes_of("<f=a>\"</f>\"</f>"));
    assert_false(matches(*state, &source, "<f=a>\"</f>"));
    tag = tag_of("<f=a>", LD_LANGUAGE_REGEX, ".*", "</f>");
    assert_exact_along(*state, &source, ld_bytes_of("<f=a></f></f><f=a>x</f>"));
}

static void json_content_hands_over_inside_a_token(void **state) {
    const char *const cases[][3] = {
        {"{\"type\": \"object\"}", "</f>", "<f=a>{\"a\": \"</f>\"}</f>x"},
        {"{\"type\": \"object\"}", "}", "<f=a>{\"a\":{}}}"},
        {"{\"type\": \"integer\"}", "3}", "<f=a>123}"},
        {"true", "", "<f=a>true,<f=a>[1]]<f=a>null}<f=a>12]<f=a>\"a\":"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct ld_tag tag = tag_of("<f=a>", LD_LANGUAGE_JSON_SCHEMA, cases[i][0], cases[i][1]);
        struct ld_constraint_source source = tags_of(&tag, 1, NULL);
        assert_exact_along(*state, &source, ld_bytes_of(cases[i][2]));
        source.language.tags.at_least_one = true;
        for (uint64_t seed = 0; seed < 4; seed++) {
            fixture_wander(*state, &source, seed, 20);
        }
    }
}

static void the_piece_of_a_special_token_stands_for_the_token(void **state) {
    struct ld_tag tag = tag_of("<|call|>\n", LD_LANGUAGE_REGEX, "ab", "\n<|/call|>");
    struct ld_bytes trigger = ld_bytes_of("<|call|>");
    struct ld_constraint_source source = tags_of(&tag, 1, &trigger);
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    struct ld_error error;
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("<|call|>")));
    assert_true(ld_matcher_is_match(matcher));
    assert_false(mask_has(mask_of(matcher), SAMPLE_CONTROL));
    assert_false(mask_has(mask_of(matcher), SAMPLE_CALL_END));
    assert_true(ld_matcher_accept(matcher, SAMPLE_CALL, &error));
    assert_false(ld_matcher_is_match(matcher));
    assert_true(fixture_feed(*state, matcher, ld_bytes_of("\nab\n")));
    assert_int_equal(mask_of(matcher).count, 1);
    assert_true(ld_matcher_accept(matcher, SAMPLE_CALL_END, &error));
    assert_true(ld_matcher_is_match(matcher));
    ld_matcher_free(matcher);
}

/* The sample vocabulary has a text token with the very bytes that SAMPLE_CALL is coded as. */
static void no_text_passes_for_a_special_token(void **state) {
    struct ld_tag tag = tag_of("<|call|>", LD_LANGUAGE_REGEX, "a", "<|call|>");
    struct ld_constraint_source source = tags_of(&tag, 1, NULL);
    assert_exact_along(*state, &source, ld_bytes_of("\xFF\x80\x80\x84\x83z"));
    source.language.tags.at_least_one = true;
    struct ld_matcher *matcher = fixture_matcher(*state, &source);
    assert_int_equal(mask_of(matcher).count, 1);
    assert_mask_is_exact(*state, matcher);
    ld_matcher_free(matcher);
}

static void counted_text_has_exact_masks_inside_characters(void **state) {
    struct ld_bytes exclude = ld_bytes_of("ab");
    const struct ld_node nodes[] = {
        {LD_NODE_TEXT, .strings = &exclude, .string_count = 1, .has_max = true, .max = 4},
        {LD_NODE_LITERAL, .text = ld_bytes_of("</think>")},
        {LD_NODE_SEQUENCE, .children = (uint32_t[]){0, 1}, .child_count = 2},
    };
    struct ld_constraint_source source = {
        .language = {LD_LANGUAGE_COMPOSITION, .nodes = nodes, .node_count = 3}};
    assert_exact_along(*state, &source, ld_bytes_of("é日a😀</think>"));
    assert_false(matches(*state, &source, "é日a😀a</think>"));
    assert_false(matches(*state, &source, "ab</think>"));
}

static void faults_are_refused_with_their_place(void **state) {
    struct ld_tag tags[] = {tag_of("<a>", LD_LANGUAGE_ANY, "", "</a>"), {.begin = {0}}};
    const struct {
        struct ld_tag second;
        enum ld_code code;
        const char *words;
    } cases[] = {
        {tag_of("", LD_LANGUAGE_ANY, "", "b"), LD_INVALID_ARGUMENT, "begin of tag 1: it is empty"},
        {tag_of("b", LD_LANGUAGE_ANY, "", ""), LD_INVALID_ARGUMENT, "free content needs an end"},
        {tag_of("b", LD_LANGUAGE_ANY, "", "\xFF"), LD_INVALID_ARGUMENT,
         "end: \"\\xFF\" is not UTF-8"},
        {tag_of("b", LD_LANGUAGE_REGEX, "(", "b"), LD_INVALID_ARGUMENT, "tag 1, \"b\": content: "},
        {tag_of("b", LD_LANGUAGE_TAGS, "", "b"), LD_UNSUPPORTED, "content: to nest tags"},
        {tag_of("x<a>y", LD_LANGUAGE_ANY, "", "b"), LD_INVALID_ARGUMENT, "tag 1 could never open"},
    };
    struct ld_constraint_source source = tags_of(tags, 2, NULL);
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        tags[1] = cases[i].second;
        assert_refused(*state, &source, cases[i].code, cases[i].words);
    }
    source = tags_of(NULL, 0, NULL);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "at least one tag");
}

static void triggers_must_start_the_begins(void **state) {
    struct ld_tag tags[] = {tag_of("<a>", LD_LANGUAGE_ANY, "", "."),
                            tag_of("<|call|>", LD_LANGUAGE_ANY, "", ".")};
    struct ld_bytes trigger = ld_bytes_of("<a");
    struct ld_constraint_source source = tags_of(tags, 2, &trigger);
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "no trigger starts the begin of tag 1");
    trigger = ld_bytes_of("<|ca");
    assert_refused(*state, &source, LD_INVALID_ARGUMENT, "stops inside a special token");
}

static void counts_and_sizes_are_limited(void **state) {
    static struct ld_tag tags[LD_MAX_SOUGHT_COUNT + 1];
    static uint8_t long_end[LD_MAX_SOUGHT_SIZE + 1];
    for (size_t i = 0; i < LD_COUNT_OF(tags); i++) {
        tags[i] = tag_of("<", LD_LANGUAGE_ANY, "", ">");
    }
    struct ld_constraint_source source = tags_of(tags, LD_MAX_SOUGHT_COUNT, NULL);
    assert_true(matches(*state, &source, "<a>"));
    source.language.tags.tag_count++;
    assert_refused(*state, &source, LD_LIMIT_EXCEEDED, "the limit on each is 4096");
    source = tags_of(tags, 1, NULL);
    tags[0].end = (struct ld_bytes){long_end, sizeof long_end};
    assert_refused(*state, &source, LD_LIMIT_EXCEEDED, "end: it has 4097 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_and_calls_alternate),
        cmocka_unit_test(options_pin_the_first_tag_to_the_start_or_the_end),
        cmocka_unit_test(content_may_hold_its_own_end),
        cmocka_unit_test(json_content_hands_over_inside_a_token),
        cmocka_unit_test(the_piece_of_a_special_token_stands_for_the_token),
        cmocka_unit_test(no_text_passes_for_a_special_token),
        cmocka_unit_test(counted_text_has_exact_masks_inside_characters),
        cmocka_unit_test(faults_are_refused_with_their_place),
        cmocka_unit_test(triggers_must_start_the_begins),
        cmocka_unit_test(counts_and_sizes_are_limited),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
