/* A structural tag's message, in this process and through a service. */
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
static logitd_sequence *open_tagged(logitd_sampler *sampler) {
    char bytes[128];
    logitd_text pieces[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)i;
        pieces[i] = (logitd_text){&bytes[i], 1};
    }
    logitd_vocabulary_options settings = logitd_vocabulary_options_default();
    settings.end_tokens = TOKENS(0);
    logitd_constraint constraint = logitd_constraint_default();
    constraint.structural_tag = (logitd_text){tag, strlen(tag)};
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    logitd_texts all = {pieces, sizeof bytes};
    return open_with(sampler, logitd_vocabulary_from_pieces(all, &settings, NULL), &options);
}

static void expect_message(logitd_sampler *sampler) {
    logitd_sequence *sequence = open_tagged(sampler);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_in_the_message_once_it_has_ended),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
