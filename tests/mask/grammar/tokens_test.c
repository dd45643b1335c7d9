/* Grammars that name tokens or count them, in both notations. */
#include "base/array.h"
#include "tests/mask/fixture.h"

struct token_example {
    const char *grammar;
    const char *match[6]; /* the pieces of its tokens */
    const char *other[6];
};

static bool takes(const struct fixture *fixture, const struct ld_constraint_source *source,
                  const char *const *pieces) {
    struct ld_matcher *matcher = fixture_matcher(fixture, source);
    struct ld_error error;
    bool is_taken = true;
    for (; is_taken && *pieces != NULL; pieces++) {
        assert_mask_is_exact(fixture, matcher);
        is_taken = ld_matcher_accept(matcher, fixture_token(fixture, *pieces), &error);
    }
    is_taken = is_taken && ld_matcher_is_match(matcher);
    ld_matcher_free(matcher);
    return is_taken;
}

/* Each is tried alone, and as a part of a composition. */
static void check_examples(const struct fixture *fixture, const struct token_example *examples,
                           size_t count) {
    for (const struct token_example *example = examples; example < examples + count; example++) {
        struct ld_constraint_source alone = source_of(LD_LANGUAGE_GRAMMAR, example->grammar);
        alone.language.is_lark = strstr(example->grammar, "::=") == NULL;
        struct ld_node node = {LD_NODE_LANGUAGE, .language = alone.language};
        struct ld_constraint_source composed = {
            .language = {LD_LANGUAGE_COMPOSITION, .nodes = &node, .node_count = 1}};
        if (!takes(fixture, &alone, example->match) || takes(fixture, &alone, example->other) ||
            !takes(fixture, &composed, example->match) ||
            takes(fixture, &composed, example->other)) {
            fail_msg("misread: %s", example->grammar);
        }
    }
}

static void a_token_is_taken_whole(void **state) {
    static const struct token_example examples[] = {
        {"root ::= !<[259]>* <[259]> \"k\"",
         {"a", "<|control|>", "<|call|>", "k"},
         {"<|call|>", "<|call|>", "k"}},
        {"root ::= <|call|> !<|/call|>", {"<|call|>", "\xFF"}, {"<|call|>", "<|/call|>"}},
        {"root ::= Token(97, 259)+ ExcludeToken(97)", {"a", "<|call|>", "b"}, {"a", "a"}},
        {"start: <[97-98,260]> <[^97]> <[*]>", {"<|/call|>", "b", "a"}, {"a", "a", "a"}},
        {"start: <[*]>", {"<|control|>"}, {"</s>"}},
        {"start: /.*/ <|call|> %json true", {"a", "<|call|>", "1"}, {"a", "<|control|>", "1"}},
        {"start: \"a\" <|eot|>", {"a", "<|eot|>"}, {"a", "</s>"}},
        {"start: \"(\" start \")\" | <[97]> | \"ab\"", {"(", "a", "b", ")"}, {"(", "b", ")"}},
        {"root ::= TokenTagDispatch((259, x), excludes=(258,))\nx ::= \"1\"",
         {"a", "<|call|>", "1", "b"},
         {"a", "<|call|>", "b"}},
        {"root ::= TokenTagDispatch((259, x), loop_after_dispatch=false)\nx ::= \"1\"",
         {"<|control|>", "<|call|>", "1"},
         {"<|call|>", "1", "b"}},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void a_rule_ends_when_its_tokens_are_spent(void **state) {
    static const struct token_example examples[] = {
        {"start: a \";\"\na[max_tokens=2]: /[a-z]*/", {"a", "b", ";"}, {"a", "b", "c", ";"}},
        {"start: (a \";\")+\na[max_tokens=1]: /[a-z]+/", {"a", ";", "b", ";"}, {"a", "b", ";"}},
        {"root ::= a\na[max_tokens=1] ::= (\"a\" \"b\")+", {"a", "b"}, {"a", "b", "a", "b"}},
        {"start: a\na[max_tokens=2, stop=\";\"]: /.*/", {"a", "b", ";"}, {"a", "b", "c", ";"}},
        {"root ::= a\na[max_tokens=1] ::= [a-z]+ [0-9]+", {"a", "1"}, {"a", "b", "1"}},
    };
    check_examples(*state, examples, LD_COUNT_OF(examples));
}

static void in_lark_a_marker_that_is_text_still_ends_the_text_before_it(void **state) {
    (void)state;
    static const struct token_example examples[] = {
        {"start: /.*/ </t> \"1\"", {"a", "</t>", "1"}, {"a", "</t>", "a", "</t>", "1"}},
        {"start: /.*/ <[3]> \"1\" /.+/", {"</t>", "1", "</t>"}, {"</t>", "</t>", "1", "a"}},
        {"root ::= .* </t> \"1\"", {"</t>", "a", "</t>", "1"}, {"a", "1"}},
    };
    struct fixture fixture =
        fixture_open(vocabulary_of((const char *const[]){"a", "1", "</t>", NULL}), NULL);
    check_examples(&fixture, examples, LD_COUNT_OF(examples));
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_taken_whole),
        cmocka_unit_test(in_lark_a_marker_that_is_text_still_ends_the_text_before_it),
        cmocka_unit_test(a_rule_ends_when_its_tokens_are_spent),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
