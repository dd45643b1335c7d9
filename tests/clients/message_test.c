/* The message of a structural tag and of nested constraints, in this process and through a service.
 */
#include <string.h>

#include "tests/clients/service.h"
#include "tests/library/calls.h"

static const char tag[] =
    "{\"format\":{\"type\":\"sequence\",\"elements\":["
    "{\"begin\":\"\",\"content\":{\"type\":\"any_text\"},\"end\":\"</think>\"},"
    "{\"type\":\"triggered_tags\",\"triggers\":[\"<function=\"],\"tags\":["
    "{\"begin\":\"<function=add>\",\"end\":\"</function>\",\"content\":{\"style\":\"qwen_xml\","
    "\"json_schema\":{\"properties\":{\"n\":{\"type\":\"integer\"}}}}}]}]}}";

/* Each ASCII character is its own token, and NUL ends. */
static logitd_sequence *open_under(logitd_sampler *sampler, const logitd_constraint *constraint) {
    char bytes[128];
    logitd_text pieces[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)i;
        pieces[i] = (logitd_text){&bytes[i], 1};
    }
    logitd_vocabulary_options settings = logitd_vocabulary_options_default();
    settings.end_tokens = TOKENS(0);
    logitd_options options = logitd_options_default();
    options.constraint = constraint;
    logitd_texts all = {pieces, sizeof bytes};
    return open_with(sampler, logitd_vocabulary_from_pieces(all, &settings, NULL), &options);
}

static void expect_message(logitd_sampler *sampler) {
    logitd_constraint constraint = logitd_constraint_default();
    constraint.structural_tag = logitd_text_of(tag);
    logitd_sequence *sequence = open_under(sampler, &constraint);
    for (const char *text = "Hmm</think>So<function=add><parameter=n>2</parameter></function>";
         *text != '\0'; text++) {
        assert_int_equal(logitd_get_message(sequence, NULL)->tool_call_count, 0);
        assert_non_null(logitd_append(sequence, TOKENS(*text), NULL));
    }
    const logitd_message *message = logitd_get_message(sequence, NULL);
    assert_string_equal(message->reasoning.data, "Hmm");
    assert_string_equal(message->content.data, "So");
    assert_int_equal(message->tool_call_count, 1);
    assert_string_equal(message->tool_calls[0].name.data, "add");
    assert_string_equal(message->tool_calls[0].arguments.data, "{\"n\":2}");
    logitd_sampler_free(sampler);
}

static void a_call_is_in_the_message_once_it_has_ended(void **state) {
    const struct service *service = *state;
    expect_message(logitd_sampler_new(NULL));
    expect_message(connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0));
    EXPECT_REFUSAL(logitd_get_message(NULL, &error), LOGITD_INVALID_ARGUMENT, "the sequence");
}

/* A tag, around reasoning, before nodes, of which one is a grammar as a call's input. */
static void expect_nested_message(logitd_sampler *sampler) {
    logitd_constraint input = logitd_constraint_default();
    input.lark = logitd_text_of("start: /[0-9]+/");
    input.style = logitd_text_of("qwen_xml");
    const logitd_node nodes[] = {
        {LOGITD_NODE_LITERAL, .text = logitd_text_of("dial"), .name = logitd_text_of("name")},
        {LOGITD_NODE_CONSTRAINT, .constraint = &input, .name = logitd_text_of("arguments")},
        {LOGITD_NODE_SEQUENCE, (uint32_t[]){0, 1}, 2, .name = logitd_text_of("tool_call")},
    };
    logitd_constraint call = logitd_constraint_default();
    call.reasoning_end = logitd_text_of(";");
    call.nodes = nodes;
    call.node_count = sizeof nodes / sizeof *nodes;
    const logitd_tag both[] = {{logitd_text_of("("), &call, logitd_text_of(")")},
                               {logitd_text_of("["), &call, logitd_text_of("]")}};
    logitd_constraint tags = logitd_constraint_default();
    tags.tags = both;
    tags.tag_count = 2;
    logitd_sequence *sequence = open_under(sampler, &tags);
    for (const char *text = "[Hmm;dial<parameter=input>\n112\n</parameter>\n]"; *text != '\0';
         text++) {
        assert_non_null(logitd_append(sequence, TOKENS(*text), NULL));
    }
    const logitd_message *message = logitd_get_message(sequence, NULL);
    assert_string_equal(message->reasoning.data, "Hmm");
    assert_int_equal(message->tool_call_count, 1);
    assert_string_equal(message->tool_calls[0].arguments.data, "{\"input\":\"112\"}");

    logitd_error error;
    logitd_options options = logitd_options_default();
    options.constraint = &tags;
    call = tags;
    logitd_vocabulary *vocabulary = letters();
    assert_null(logitd_open(sampler, vocabulary, &options, &error));
    assert_int_equal(error.code, LOGITD_LIMIT_EXCEEDED);
    assert_non_null(strstr(error.message, "nested more than 64 deep"));
    logitd_vocabulary_free(vocabulary);
    logitd_sampler_free(sampler);
}

static void any_constraint_can_be_inside_another(void **state) {
    const struct service *service = *state;
    expect_nested_message(logitd_sampler_new(NULL));
    expect_nested_message(connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_in_the_message_once_it_has_ended),
        cmocka_unit_test(any_constraint_can_be_inside_another),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
