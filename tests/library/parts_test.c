/* Composed constraints and their named parts, in this process. */
#include "base/array.h"
#include "tests/library/calls.h"

#define CHILDREN(...)                                                                              \
    .children = (uint32_t[]){__VA_ARGS__},                                                         \
    .child_count = sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

enum {
    END,
    A,
    B,
    C
};

static logitd_sequence *try_open(logitd_sampler *sampler, const logitd_node *nodes, size_t count,
                                 logitd_error *error) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.nodes = nodes;
    constraint.node_count = count;
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    logitd_vocabulary *vocabulary = letters();
    logitd_sequence *sequence = logitd_open(sampler, vocabulary, &options, error);
    logitd_vocabulary_free(vocabulary);
    return sequence;
}

static void expect_part(logitd_part part, const char *path, const char *text, bool is_complete) {
    assert_string_equal(part.path.data, path);
    assert_int_equal(part.text.size, strlen(text));
    assert_memory_equal(part.text.data, text, part.text.size);
    assert_int_equal(part.is_complete, is_complete);
}

static void results_have_spans_and_an_output_has_parts(void **state) {
    (void)state;
    logitd_sampler *sampler = logitd_sampler_new(NULL);
    logitd_constraint run = logitd_constraint_default();
    run.regex = logitd_text_of("b+");
    const logitd_node nodes[] = {
        {LOGITD_NODE_LITERAL, .text = logitd_text_of("a")},
        {LOGITD_NODE_CONSTRAINT, .constraint = &run, .name = logitd_text_of("run")},
        {LOGITD_NODE_TOKENS, .tokens = TOKENS(C)},
        {LOGITD_NODE_SEQUENCE, CHILDREN(0, 1, 2), .name = logitd_text_of("call")},
        {LOGITD_NODE_REPEAT, CHILDREN(3), .min = 1},
    };
    logitd_sequence *sequence = try_open(sampler, nodes, LD_COUNT_OF(nodes), NULL);
    assert_non_null(logitd_append(sequence, TOKENS(A, B), NULL));
    const logitd_result *result = logitd_append(sequence, TOKENS(B, C), NULL);
    const char *spans[][2] = {{"call/run", "b"}, {"call", "c"}, {"", ""}};
    assert_int_equal(result->span_count, LD_COUNT_OF(spans));
    for (size_t i = 0; i < LD_COUNT_OF(spans); i++) {
        assert_string_equal(result->spans[i].part.data, spans[i][0]);
        assert_string_equal(result->spans[i].text.data, spans[i][1]);
    }
    assert_non_null(logitd_append(sequence, TOKENS(A, B, C, END), NULL));
    assert_non_null(logitd_rewind(sequence, 2, NULL));
    result = logitd_output(sequence, NULL);
    assert_string_equal(result->text.data, "abbcab");
    assert_int_equal(result->part_count, 4);
    expect_part(result->parts[0], "call", "abbc", true);
    expect_part(result->parts[1], "call/run", "bb", true);
    expect_part(result->parts[2], "call", "ab", false);
    expect_part(result->parts[3], "call/run", "b", false);
    logitd_sampler_free(sampler);
}

static void a_faulty_node_is_refused_by_its_index(void **state) {
    (void)state;
    logitd_sampler *sampler = logitd_sampler_new(NULL);
    const struct {
        logitd_node node;
        const char *words;
    } cases[] = {
        {{.kind = 0}, "node 1: its kind, 0"},
        {{.kind = LOGITD_NODE_CONSTRAINT}, "node 1: its constraint is NULL"},
        {{LOGITD_NODE_LITERAL, .min = 1}, "node 1: it has no use for min"},
        {{LOGITD_NODE_TEXT, .max = 1}, "max without has_max"},
        {{LOGITD_NODE_LITERAL, CHILDREN(0)}, "node 1: it has 1 children"},
        {{LOGITD_NODE_REPEAT, CHILDREN(1)}, "node 1: its child, node 1, does not come before it"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        const logitd_node nodes[] = {{.kind = LOGITD_NODE_TEXT}, cases[i].node};
        EXPECT_REFUSAL(try_open(sampler, nodes, 2, &error), LOGITD_INVALID_ARGUMENT,
                       cases[i].words);
    }
    logitd_sampler_free(sampler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_have_spans_and_an_output_has_parts),
        cmocka_unit_test(a_faulty_node_is_refused_by_its_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
