/* What is particular to a client: its ways of sending, and the service's limits. */
#include <math.h>
#include <unistd.h>

#include "tests/clients/service.h"
#include "tests/library/calls.h"

enum {
    WIDTH = 1000,
    ROWS = 300,
};

static float logits[ROWS * WIDTH];

static const logitd_statistics *sent(const logitd_sampler *client) {
    return logitd_client_statistics(client);
}

static void step_rows(logitd_sampler *client, float *memory, size_t rows) {
    favour(memory, rows, WIDTH, 3);
    expect_favoured(submit_rows(client, open_greedy(client, WIDTH), memory, rows, WIDTH), rows,
                    WIDTH, 3);
}

static void rows_in_shared_memory_stay_out_of_the_messages(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->unix_address, LOGITD_TRANSPORT_AUTO, 0);
    /* More rounds than a stream may have regions. */
    for (size_t rows = 1; rows <= 70; rows++) {
        float *buffer = logitd_buffer_new(client, sizeof logits, NULL);
        step_rows(client, buffer + 1, rows);
        logitd_buffer_free(client, buffer);
        step_rows(client, logits, rows);
    }
    assert_int_equal(sent(client)->shared_rows, 70 * 71);
    assert_in_range(sent(client)->sent_bytes, 1, 10 * sent(client)->shared_rows);
    logitd_sampler_free(client);
}

static void many_steps_in_flight_are_collected_in_any_order(void **state) {
    const struct service *service = *state;
    for (uint32_t top_n = 0; top_n < 2; top_n++) {
        logitd_sampler *client = connect_with(service->unix_address, LOGITD_TRANSPORT_AUTO, top_n);
        logitd_sequence *sequence = open_greedy(client, WIDTH);
        logitd_pending *pending[ROWS];
        favour(logits, ROWS, WIDTH, 0);
        for (size_t i = 0; i < ROWS; i++) {
            pending[i] = submit_rows(client, sequence, logits + i * WIDTH, 1, WIDTH);
        }
        logitd_close(sequence);
        for (logitd_token i = ROWS; i-- > 0;) {
            expect_favoured(pending[i], 1, WIDTH, i);
        }
        assert_int_equal(sent(client)->inline_rows, 0);
        logitd_sampler_free(client);
    }
}

static void rows_behind_a_resend_are_replayed_at_most_twice(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 1);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    favour(logits, ROWS, WIDTH, 0);
    /* A tie for the lead, which one logit cannot settle. */
    for (size_t i = 0; i < ROWS; i++) {
        logits[i * WIDTH + WIDTH - 1] = logits[i * WIDTH + i];
    }
    expect_favoured(submit_rows(client, sequence, logits, ROWS, WIDTH), ROWS, WIDTH, 0);
    assert_true(sent(client)->resent_rows > 0);
    assert_in_range(sent(client)->sparse_rows + sent(client)->inline_rows, ROWS + 1, 3 * ROWS);
    logitd_sampler_free(client);
}

static void with_top_n_only_rows_in_a_buffer_go_whole(void **state) {
    const struct service *service = *state;
    const logitd_transport transports[] = {LOGITD_TRANSPORT_AUTO, LOGITD_TRANSPORT_SHARED};
    for (size_t i = 0; i < 2; i++) {
        logitd_sampler *client = connect_with(service->unix_address, transports[i], 4);
        step_rows(client, logitd_buffer_new(client, sizeof logits, NULL), 5);
        step_rows(client, logits, 3);
        assert_true(sent(client)->shared_rows == 5 && sent(client)->sparse_rows == 3);
        logitd_sampler_free(client);
    }
}

static void a_biased_token_is_listed_and_needs_no_resend(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 4);
    logitd_options options = logitd_options_default();
    options.logit_bias = &(logitd_bias){900, 90};
    options.logit_bias_count = 1;
    logitd_sequence *sequence =
        open_with(client, logitd_vocabulary_of_size(WIDTH, NULL, NULL), &options);
    favour(logits, 1, WIDTH, 3);
    for (int i = 0; i < 3; i++) {
        expect_token(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL), 900);
    }
    assert_true(sent(client)->sparse_rows == 3 && sent(client)->inline_rows == 0);
    logitd_sampler_free(client);
}

static void rows_whose_details_are_wanted_go_whole_at_once(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 4);
    logitd_options options = logitd_options_default();
    options.max_kept = 2;
    logitd_sequence *sequence =
        open_with(client, logitd_vocabulary_of_size(WIDTH, NULL, NULL), &options);
    logitd_sequence *copy = logitd_fork(sequence, 1, NULL);
    favour(logits, 1, WIDTH, 3);
    expect_token(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL), 3);
    expect_token(logitd_sample(copy, logits, LOGITD_F32, WIDTH, NULL), 3);
    assert_true(sent(client)->sparse_rows == 0 && sent(client)->inline_rows == 2);
    logitd_sampler_free(client);
}

static void a_refusal_comes_at_the_open_or_with_each_row(void **state) {
    const struct service *service = *state;
    logitd_options options = logitd_options_default();
    options.top_p = 2;
    logitd_vocabulary *vocabulary = letters();
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    EXPECT_REFUSAL(logitd_open(client, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "top_p");
    logitd_sampler_free(client);

    logitd_client_options hasty = logitd_client_options_default();
    hasty.wait_for_open = false;
    client = logitd_connect(service->tcp_address, &hasty, NULL);
    logitd_sequence *sequence = open_with(client, vocabulary, &options);
    for (int i = 0; i < 2; i++) {
        EXPECT_REFUSAL(logitd_sample(sequence, logits, LOGITD_F32, LETTERS, &error),
                       LOGITD_INVALID_ARGUMENT, "top_p");
    }
    EXPECT_REFUSAL(logitd_fork(sequence, 1, &error), LOGITD_INVALID_ARGUMENT, "top_p");
    assert_true(logitd_ping(client, NULL));
    logitd_sampler_free(client);
}

static void a_match_that_the_budget_cut_short_says_so(void **state) {
    const struct service *service = *state;
    const float likes_a[LETTERS] = {0, 9, 0, 0};
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("a*bc");
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    options.temperature = 0;
    options.max_tokens = 4;
    options.must_finish = true;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_sequence *sequence = open_with(client, letters(), &options);
    const uint32_t expected[] = {1, 1, 2, 3};
    const logitd_result *result = NULL;
    for (uint32_t i = 0; i < options.max_tokens; i++) {
        result = logitd_sample(sequence, likes_a, LOGITD_F32, LETTERS, NULL);
        expect_token(result, (logitd_token)expected[i]);
    }
    assert_int_equal(result->finish, LOGITD_FINISH_BUDGET);
    assert_true(result->matches);
    logitd_sampler_free(client);
}

static void a_file_with_a_gap_is_uploaded_once_or_used_by_name(void **state) {
    const struct service *shared = *state;
    char path[128];
    char flag[160];
    snprintf(path, sizeof path, "%s/gap.tiktoken", shared->folder);
    snprintf(flag, sizeof flag, "--vocabulary=gap=%s", path);
    FILE *file = fopen(path, "w");
    assert_true(file != NULL && fputs("YQ== 0\nYg== 2\n", file) >= 0 && fclose(file) == 0);
    const float row[] = {0, 99, 50};
    for (uint64_t visit = 0; visit < 2; visit++) {
        logitd_sampler *client = connect_with(shared->tcp_address, LOGITD_TRANSPORT_AUTO, 0);
        logitd_sequence *sequence =
            open_with(client, logitd_vocabulary_from_file(path, NULL, NULL), NULL);
        expect_token(logitd_sample(sequence, row, LOGITD_F32, 3, NULL), 2);
        assert_int_equal(sent(client)->uploads, visit == 0);
        logitd_sampler_free(client);
    }

    struct service service = service_start(FLAGS(flag));
    logitd_sampler *client = connect_with(service.tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_sampler *local = logitd_sampler_new(NULL);
    EXPECT_REFUSAL(logitd_vocabulary_named(client, "gab", &error), LOGITD_UNKNOWN_VOCABULARY,
                   "gap");
    logitd_vocabulary *named = logitd_vocabulary_named(client, "gap", NULL);
    assert_int_equal(logitd_vocabulary_size(named), 3);
    EXPECT_REFUSAL(logitd_open(local, named, NULL, &error), LOGITD_INVALID_ARGUMENT, "a service");
    EXPECT_REFUSAL(logitd_ping(local, &error), LOGITD_INVALID_ARGUMENT, "logitd_connect");
    expect_token(logitd_sample(open_with(client, named, NULL), row, LOGITD_F32, 3, NULL), 2);
    logitd_sampler_free(local);
    logitd_sampler_free(client);
    service_stop(&service);
}

static void without_shared_memory_rows_go_inline_unless_it_is_required(void **state) {
    (void)state;
    logitd_client_options required = logitd_client_options_default();
    required.transport = LOGITD_TRANSPORT_SHARED;
    const char *const flags[] = {"--shared-memory=0", "--shared-memory=4096",
                                 "--shared-memory=1GiB"};
    for (size_t i = 0; i < 3; i++) {
        struct service service = service_start(FLAGS(flags[i]));
        if (i == 2) {
            char sibling[128];
            snprintf(sibling, sizeof sibling, "%s/socket.shm", service.folder);
            assert_int_equal(unlink(sibling), 0);
        }
        logitd_sampler *client = connect_with(service.unix_address, LOGITD_TRANSPORT_AUTO, 0);
        step_rows(client, logits, 5);
        step_rows(client, logitd_buffer_new(client, sizeof logits, NULL), 5);
        assert_int_equal(sent(client)->inline_rows, 10);
        EXPECT_REFUSAL(logitd_connect(service.unix_address, &required, &error),
                       i == 1 ? LOGITD_LIMIT_EXCEEDED : LOGITD_UNSUPPORTED, "shared memory");
        logitd_sampler_free(client);
        service_stop(&service);
    }
}

static void memory_is_shared_over_tcp_when_required(void **state) {
    const struct service *shared = *state;
    char flag[160];
    snprintf(flag, sizeof flag, "--shared-memory-socket=%s/regions", shared->folder);
    struct service service = service_start(FLAGS(flag));
    logitd_sampler *client = connect_with(service.tcp_address, LOGITD_TRANSPORT_SHARED, 0);
    step_rows(client, logits, 5);
    assert_int_equal(sent(client)->shared_rows, 5);
    logitd_sampler_free(client);
    service_stop(&service);
}

static void steps_are_cut_to_the_largest_request(void **state) {
    (void)state;
    struct service service = service_start(FLAGS("--max-message-size=64KiB"));
    logitd_sampler *client = connect_with(service.tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    EXPECT_REFUSAL(logitd_sample(sequence, logits, LOGITD_F32, 1 << 14, &error),
                   LOGITD_LIMIT_EXCEEDED, "--max-message-size is 65536");
    static const logitd_token many[1 << 16];
    EXPECT_REFUSAL(logitd_append(sequence, (logitd_tokens){many, 1 << 16}, &error),
                   LOGITD_LIMIT_EXCEEDED, "--max-message-size is 65536");
    favour(logits, ROWS, WIDTH, 0);
    expect_favoured(submit_rows(client, sequence, logits, ROWS, WIDTH), ROWS, WIDTH, 0);
    expect_token(logitd_sample(sequence, logits, LOGITD_F32, (65536 - 256) / 4, NULL), 0);
    logitd_sampler_free(client);
    service_stop(&service);
}

static void a_hung_service_times_out_even_with_the_socket_full(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_client_options options = logitd_client_options_default();
    options.transport = LOGITD_TRANSPORT_INLINE;
    options.timeout = 3;
    logitd_sampler *client = logitd_connect(service.unix_address, &options, NULL);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    /* This opens gRPC's window wider than the socket's buffer. */
    step_rows(client, logits, ROWS);
    service_freeze(&service);
    logitd_results results = logitd_wait(submit_rows(client, sequence, logits, ROWS, WIDTH));
    expect_error(results[ROWS - 1]->error, LOGITD_TIMEOUT, "after 3 s");
    logitd_sampler_free(client);
    options.timeout = 0.01;
    EXPECT_REFUSAL(logitd_connect(service.unix_address, &options, &error), LOGITD_TIMEOUT, "0.01");
    service_kill(&service);
}

static void bad_options_are_refused(void **state) {
    const struct service *service = *state;
    logitd_client_options options = logitd_client_options_default();
    options.timeout = 0;
    EXPECT_REFUSAL(logitd_connect(service->tcp_address, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "timeout is 0");
    options.timeout = 1;
    options.patience = NAN;
    EXPECT_REFUSAL(logitd_connect(service->tcp_address, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "patience is nan");
    options.rebalance = -1;
    EXPECT_REFUSAL(logitd_connect(service->tcp_address, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "rebalance is -1");
    const char *const bad[] = {NULL,
                               "",
                               "localhost",
                               "localhost:",
                               "localhost:65536",
                               "::1:5",
                               "localhost:1,localhost:2",
                               "unix:",
                               "unix:a%41",
                               "unix:a,b",
                               "unix:a#b",
                               "unix:a?b",
                               "unix-abstract:a"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        EXPECT_REFUSAL(logitd_connect(bad[i], NULL, &error), LOGITD_INVALID_ARGUMENT, "address is");
    }
    EXPECT_REFUSAL(logitd_connect_any(bad, 0, NULL, &error), LOGITD_INVALID_ARGUMENT,
                   "0 addresses");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hung_service_times_out_even_with_the_socket_full),
        cmocka_unit_test(rows_in_shared_memory_stay_out_of_the_messages),
        cmocka_unit_test(many_steps_in_flight_are_collected_in_any_order),
        cmocka_unit_test(rows_behind_a_resend_are_replayed_at_most_twice),
        cmocka_unit_test(a_biased_token_is_listed_and_needs_no_resend),
        cmocka_unit_test(a_refusal_comes_at_the_open_or_with_each_row),
        cmocka_unit_test(a_match_that_the_budget_cut_short_says_so),
        cmocka_unit_test(a_file_with_a_gap_is_uploaded_once_or_used_by_name),
        cmocka_unit_test(without_shared_memory_rows_go_inline_unless_it_is_required),
        cmocka_unit_test(memory_is_shared_over_tcp_when_required),
        cmocka_unit_test(steps_are_cut_to_the_largest_request),
        cmocka_unit_test(with_top_n_only_rows_in_a_buffer_go_whole),
        cmocka_unit_test(rows_whose_details_are_wanted_go_whole_at_once),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
