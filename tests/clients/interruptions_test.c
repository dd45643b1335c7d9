/* What the rest of the caller's process can do to a client: write, fork, and take signals. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/clients/service.h"
#include "tests/library/calls.h"

enum {
    WIDTH = 30000,
    ROWS = 40, /* more than one request holds */
    STEPS = 20,
};

static float logits[ROWS * WIDTH];

/* A tie for the lead has a sparse row sent again, long after its submission. */
static void logits_may_be_overwritten_once_they_are_submitted(void **state) {
    const struct service *service = *state;
    const char *addresses[] = {service->tcp_address, service->unix_address, service->tcp_address};
    for (size_t way = 0; way < 3; way++) {
        logitd_sampler *client = connect_with(addresses[way], LOGITD_TRANSPORT_AUTO, way == 2);
        logitd_sequence *sequence = open_greedy(client, WIDTH);
        logitd_pending *pending[STEPS];
        for (logitd_token i = 0; i < STEPS; i++) {
            size_t rows = i == 0 ? ROWS : 1;
            favour(logits, rows, WIDTH, i);
            logits[WIDTH - 1] = logits[i];
            pending[i] = submit_rows(client, sequence, logits, rows, WIDTH);
        }
        favour(logits, ROWS, WIDTH, 666);
        for (logitd_token i = 0; i < STEPS; i++) {
            expect_favoured(pending[i], i == 0 ? ROWS : 1, WIDTH, i);
        }
        assert_true(way < 2 || logitd_client_statistics(client)->resent_rows > 0);
        logitd_sampler_free(client);
    }
}

/* cmocka's assertions would go on with the tests in the child. */
#define IN_CHILD(condition) ((condition) ? (void)0 : _exit(__LINE__ % 200 + 1))

static bool names_the_fork(const logitd_error *error) {
    return error != NULL && error->code == LOGITD_UNSUPPORTED &&
           strstr(error->message, "forked") != NULL;
}

#define REFUSED_IN_CHILD(call)                                                                     \
    do {                                                                                           \
        logitd_error error = {0};                                                                  \
        IN_CHILD(!(call) && names_the_fork(&error));                                               \
    } while (0)

static void expect_success(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
}

static void misuse(logitd_sampler *client, logitd_sequence *sequence, logitd_pending *pending,
                   float *buffer) {
    logitd_vocabulary *vocabulary = letters();
    favour(buffer, 1, WIDTH, 666);
    IN_CHILD(logitd_client_replica(client) == NULL);
    IN_CHILD(names_the_fork(logitd_wait(pending)[0]->error));
    REFUSED_IN_CHILD(logitd_sample(sequence, buffer, LOGITD_F32, WIDTH, &error));
    REFUSED_IN_CHILD(logitd_open(client, vocabulary, NULL, &error));
    REFUSED_IN_CHILD(logitd_append(sequence, TOKENS(1), &error));
    REFUSED_IN_CHILD(logitd_rewind(sequence, 1, &error));
    REFUSED_IN_CHILD(logitd_fork(sequence, 1, &error));
    REFUSED_IN_CHILD(logitd_allowed_tokens(client, &sequence, 1, &error));
    REFUSED_IN_CHILD(logitd_vocabulary_named(client, "v", &error));
    REFUSED_IN_CHILD(logitd_buffer_new(client, 1, &error));
    REFUSED_IN_CHILD(logitd_ping(client, &error));
}

static void a_forked_child_is_told_so_and_harms_nothing(void **state) {
    const struct service *service = *state;
    const char *addresses[] = {service->tcp_address, service->unix_address};
    for (size_t way = 0; way < 4; way++) {
        logitd_sampler *client = connect_with(addresses[way % 2], LOGITD_TRANSPORT_AUTO, 0);
        logitd_sequence *sequence = open_greedy(client, WIDTH);
        float *buffer = logitd_buffer_new(client, sizeof(float) * WIDTH, NULL);
        favour(buffer, 1, WIDTH, 7);
        logitd_pending *pending = submit_rows(client, sequence, buffer, 1, WIDTH);
        pid_t child = fork();
        if (child == 0) {
            if (way < 2) {
                misuse(client, sequence, pending, buffer);
            }
            logitd_close(sequence);
            logitd_buffer_free(client, buffer);
            logitd_sampler_free(client);
            _exit(0);
        }
        expect_success(child);
        expect_favoured(pending, 1, WIDTH, 7);
        const logitd_result *result = logitd_sample(sequence, buffer, LOGITD_F32, WIDTH, NULL);
        expect_token(result, 7);
        assert_true(result->length == 2 && logitd_client_statistics(client)->moves == 0);
        logitd_sampler_free(client);
    }
}

static void a_new_client_in_such_a_child_is_refused_but_a_sampler_works(void **state) {
    const struct service *service = *state;
    logitd_sampler *client = connect_with(service->tcp_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_sampler *sampler = logitd_sampler_new(NULL);
    logitd_sequence *sequence = open_greedy(sampler, WIDTH);
    favour(logits, 1, WIDTH, 7);
    pid_t child = fork();
    if (child == 0) {
        REFUSED_IN_CHILD(logitd_connect(service->tcp_address, NULL, &error));
        IN_CHILD(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL)->token == 7);
        _exit(0);
    }
    expect_success(child);
    logitd_sampler_free(sampler);
    logitd_sampler_free(client);
}

/* It must be the first test, as the others make clients in this process. */
static void a_child_that_is_forked_before_any_client_makes_its_own(void **state) {
    const struct service *service = *state;
    pid_t child = fork();
    if (child == 0) {
        IN_CHILD(logitd_ping(logitd_connect(service->tcp_address, NULL, NULL), NULL));
        _exit(0);
    }
    expect_success(child);
}

static _Atomic unsigned signals;

static void count_signal(int signal) {
    (void)signal;
    signals++;
}

static void signal_every(suseconds_t microseconds) {
    /* Without SA_RESTART, so each one breaks off a system call. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void signals_break_no_call_and_prolong_no_timeout(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_client_options options = logitd_client_options_default();
    signal_every(500);
    for (int round = 0; round < 10; round++) {
        options.transport = round % 2 ? LOGITD_TRANSPORT_SHARED : LOGITD_TRANSPORT_INLINE;
        logitd_sampler *client = logitd_connect(service.unix_address, &options, NULL);
        favour(logits, ROWS, WIDTH, round);
        expect_favoured(submit_rows(client, open_greedy(client, WIDTH), logits, ROWS, WIDTH), ROWS,
                        WIDTH, round);
        logitd_sampler_free(client);
    }
    options.timeout = 1;
    logitd_sampler *client;
    logitd_sequence *sequence = NULL;
    logitd_vocabulary *vocabulary = letters();
    /* A busy machine may need more than one try within that time. */
    while ((client = logitd_connect(service.unix_address, &options, NULL)) == NULL) {
    }
    while (sequence == NULL) {
        sequence = logitd_open(client, vocabulary, NULL, NULL);
    }
    logitd_vocabulary_free(vocabulary);
    signal_every(0);
    service_freeze(&service);
    signal_every(500);
    EXPECT_REFUSAL(logitd_rewind(sequence, 0, &error), LOGITD_TIMEOUT, "after 1 s");
    logitd_sampler_free(client);
    options.timeout = 0.2;
    EXPECT_REFUSAL(logitd_connect(service.unix_address, &options, &error), LOGITD_TIMEOUT, "0.2 s");
    signal_every(0);
    assert_true(signals > 0);
    service_kill(&service);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_that_is_forked_before_any_client_makes_its_own),
        cmocka_unit_test(logits_may_be_overwritten_once_they_are_submitted),
        cmocka_unit_test(a_forked_child_is_told_so_and_harms_nothing),
        cmocka_unit_test(a_new_client_in_such_a_child_is_refused_but_a_sampler_works),
        cmocka_unit_test(signals_break_no_call_and_prolong_no_timeout),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
