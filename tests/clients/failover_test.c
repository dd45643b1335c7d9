/* Which replica a client uses, and what it keeps when it moves or cannot. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/clients/service.h"
#include "tests/library/calls.h"

#define CATALOGS "tests/mask/fuzz/seeds/catalog"

enum {
    WIDTH = 100,
    SECONDS_UNTIL_STUCK = 60,
};

static float logits[4 * WIDTH];

static uint64_t moves_of(const logitd_sampler *client) {
    return logitd_client_statistics(client)->moves;
}

static bool uses(const logitd_sampler *client, const struct service *service) {
    const char *replica = logitd_client_replica(client);
    return replica != NULL && strcmp(replica, service->unix_address) == 0;
}

static logitd_sampler *connect_to(const struct service *services, size_t count,
                                  logitd_client_options options) {
    const char *addresses[3];
    for (size_t i = 0; i < count; i++) {
        addresses[i] = services[i].unix_address;
    }
    logitd_sampler *client = logitd_connect_any(addresses, count, &options, NULL);
    assert_non_null(client);
    return client;
}

/* An address at which a service can be started later. */
static struct service absent(void) {
    struct service service = service_start(NULL);
    service_kill(&service);
    return service;
}

static void expect_step(logitd_sequence *sequence, size_t length) {
    favour(logits, 1, WIDTH, 3);
    const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL);
    expect_token(result, 3);
    assert_int_equal(result->length, length);
}

static void an_outage_past_the_timeout_fails_rows_and_loses_no_sequence(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_client_options options = logitd_client_options_default();
    options.timeout = 3;
    logitd_sampler *client = connect_to(&service, 1, options);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    float *buffer = logitd_buffer_new(client, sizeof logits, NULL);
    favour(buffer, 2, WIDTH, 3);
    logitd_pending *answered = submit_rows(client, sequence, buffer, 1, WIDTH);
    assert_true(logitd_ready(answered, SECONDS_UNTIL_STUCK));
    service_freeze(&service);
    logitd_pending *unanswered = submit_rows(client, sequence, buffer, 1, WIDTH);
    service_kill(&service);
    expect_error(logitd_wait(unanswered)[0]->error, LOGITD_UNAVAILABLE, service.unix_address);
    expect_favoured(answered, 1, WIDTH, 3);
    assert_null(logitd_client_replica(client));
    EXPECT_REFUSAL(logitd_connect(service.unix_address, NULL, &error), LOGITD_UNAVAILABLE,
                   "No such file");

    service_restart(&service, NULL);
    expect_favoured(submit_rows(client, sequence, buffer, 2, WIDTH), 2, WIDTH, 3);
    expect_step(sequence, 4);
    assert_int_equal(logitd_client_statistics(client)->inline_rows, 0);
    logitd_sampler_free(client);
    service_stop(&service);
}

static void polling_alone_finds_a_hang(void **state) {
    (void)state;
    struct service services[] = {service_start(NULL), absent()};
    logitd_client_options options = logitd_client_options_default();
    options.patience = 0.2;
    logitd_sampler *client = connect_to(services, 2, options);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    expect_step(sequence, 1);
    service_restart(&services[1], NULL);
    service_freeze(&services[0]);
    logitd_pending *pending = submit_rows(client, sequence, logits, 1, WIDTH);
    for (time_t start = time(NULL); !logitd_ready(pending, 0); usleep(1000)) {
        assert_true(time(NULL) - start < SECONDS_UNTIL_STUCK);
    }
    assert_int_equal(logitd_wait(pending)[0]->length, 2);
    assert_true(uses(client, &services[1]));
    logitd_sampler_free(client);
    service_kill(&services[0]);
    service_stop(&services[1]);
}

static logitd_sequence *open_catalog(logitd_sampler *client, logitd_catalog *catalog) {
    logitd_options options = logitd_options_default();
    options.catalog = catalog;
    logitd_sequence *sequence =
        open_with(client, logitd_vocabulary_of_size(WIDTH, NULL, NULL), &options);
    logitd_catalog_free(catalog);
    assert_non_null(logitd_append(sequence, TOKENS(1, 4), NULL));
    return sequence;
}

static void a_new_replica_gets_its_share_and_no_stream_moves_back(void **state) {
    (void)state;
    enum {
        SETTLED = 16,
        /* These 30 all prefer one of two replicas once in 500 million runs. */
        CLIENTS = SETTLED + 30,
    };
    struct service services[] = {service_start(FLAGS("--catalogs", CATALOGS)), absent()};
    logitd_client_options options = logitd_client_options_default();
    options.rebalance = 0.02;
    options.patience = options.timeout;
    logitd_sampler *clients[CLIENTS];
    logitd_sequence *sequences[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = connect_to(services, 2, options);
        sequences[i] = open_greedy(clients[i], WIDTH);
    }
    /* These have memory or a catalog to lose by moving. */
    for (size_t i = 0; i < SETTLED; i += 2) {
        assert_non_null(logitd_buffer_new(clients[i], 1, NULL));
        open_catalog(clients[i + 1], logitd_catalog_named("v1-even", NULL));
    }
    service_restart(&services[1], NULL);
    size_t moved = 0;
    time_t start = time(NULL);
    for (size_t length = 1; moved == 0 || length < 100; length++) {
        assert_true(time(NULL) - start < SECONDS_UNTIL_STUCK);
        moved = 0;
        for (size_t i = 0; i < CLIENTS; i++) {
            expect_step(sequences[i], length);
            assert_int_equal(moves_of(clients[i]), uses(clients[i], &services[1]));
            assert_true(i >= SETTLED || moves_of(clients[i]) == 0);
            moved += moves_of(clients[i]);
        }
    }
    assert_in_range(moved, 1, CLIENTS - SETTLED - 1);
    for (size_t i = 0; i < CLIENTS; i++) {
        logitd_sampler_free(clients[i]);
    }
    service_stop(&services[0]);
    service_stop(&services[1]);
}

static void a_full_replica_is_passed_over(void **state) {
    (void)state;
    struct service services[] = {service_start(FLAGS("--max-streams=1")), service_start(NULL)};
    logitd_client_options options = logitd_client_options_default();
    logitd_sampler *occupant = connect_to(services, 1, options);
    assert_true(logitd_ping(occupant, NULL));
    EXPECT_REFUSAL(logitd_connect(services[0].unix_address, NULL, &error), LOGITD_EXHAUSTED,
                   "limit of 1");
    for (int i = 0; i < 10; i++) {
        logitd_sampler *client = connect_to(services, 2, options);
        assert_true(uses(client, &services[1]));
        logitd_sampler_free(client);
    }
    logitd_sampler_free(occupant);
    service_stop(&services[0]);
    service_stop(&services[1]);
}

static logitd_catalog *large_catalog(void) {
    static logitd_token tokens[WIDTH * WIDTH][3];
    static logitd_tokens tuples[WIDTH * WIDTH];
    for (logitd_token i = 0; i < WIDTH * WIDTH; i++) {
        memcpy(tokens[i], TOKENS(i / WIDTH, i % WIDTH, 5).items, sizeof *tokens);
        tuples[i] = (logitd_tokens){tokens[i], 3};
    }
    return logitd_catalog_from_items(tuples, NULL, sizeof tuples / sizeof *tuples, NULL);
}

static void expect_item(logitd_sequence *sequence, int64_t id) {
    const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL);
    expect_token(result, 5);
    assert_int_equal(result->items.items[0], id);
    assert_non_null(logitd_rewind(sequence, 1, NULL));
}

static void link_catalog(const struct service *service, const char *name) {
    char path[128];
    char *source = realpath(CATALOGS "/v1-even.catalog", NULL);
    snprintf(path, sizeof path, "%s/%s.catalog", service->folder, name);
    assert_int_equal(symlink(source, path), 0);
    free(source);
}

static void a_sequence_keeps_its_catalog_or_fails_alone(void **state) {
    struct service *storage = *state;
    struct service services[] = {service_start(FLAGS("--catalogs", CATALOGS)), absent(), absent()};
    logitd_client_options options = logitd_client_options_default();
    options.rebalance = 0;
    logitd_sampler *client = connect_to(services, 3, options);
    logitd_sequence *named = open_catalog(client, logitd_catalog_named("v1-even", NULL));
    logitd_sequence *uploaded = open_catalog(client, large_catalog());

    link_catalog(storage, "another-name");
    service_restart(&services[1], NULL);
    service_restart(&services[2], FLAGS("--catalogs", storage->folder));
    service_kill(&services[0]);
    expect_item(named, 7);
    expect_item(uploaded, WIDTH + 4);
    assert_true(uses(client, &services[2]));

    service_kill(&services[2]);
    expect_item(uploaded, WIDTH + 4);
    EXPECT_REFUSAL(logitd_sample(named, logits, LOGITD_F32, WIDTH, &error), LOGITD_UNKNOWN_CATALOG,
                   "catalog");
    logitd_sampler_free(client);
    service_stop(&services[1]);
}

static void a_history_too_long_for_a_request_fails_alone(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_sampler *client = connect_to(&service, 1, logitd_client_options_default());
    logitd_sequence *long_one = open_greedy(client, WIDTH);
    logitd_sequence *short_one = open_greedy(client, WIDTH);
    static const logitd_token many[1 << 16];
    assert_non_null(logitd_append(long_one, (logitd_tokens){many, 1 << 16}, NULL));
    service_kill(&service);
    service_restart(&service, FLAGS("--max-message-size=64KiB"));
    expect_step(short_one, 1);
    EXPECT_REFUSAL(logitd_sample(long_one, logits, LOGITD_F32, WIDTH, &error),
                   LOGITD_LIMIT_EXCEEDED, "reopening the sequence: the request has");
    EXPECT_REFUSAL(logitd_fork(long_one, 1, &error), LOGITD_LIMIT_EXCEEDED, "reopening");
    service_kill(&service);
    service_restart(&service, NULL);
    expect_step(long_one, (1 << 16) + 1);
    logitd_sampler_free(client);
    service_stop(&service);
}

static void a_row_too_large_for_the_new_replica_fails_alone(void **state) {
    (void)state;
    enum {
        WIDE = 1 << 14
    };
    static const float wide_row[WIDE];
    struct service service = service_start(NULL);
    logitd_sampler *client = connect_with(service.unix_address, LOGITD_TRANSPORT_INLINE, 0);
    logitd_sequence *sequences[] = {open_greedy(client, WIDE), open_greedy(client, WIDTH)};
    assert_true(logitd_ping(client, NULL));
    service_freeze(&service);
    favour(logits, 1, WIDTH, 3);
    logitd_pending *narrow = submit_rows(client, sequences[1], logits, 1, WIDTH);
    service_kill(&service);
    service_restart(&service, FLAGS("--max-message-size=64KiB"));
    logitd_pending *wide = submit_rows(client, sequences[0], wide_row, 1, WIDE);
    expect_error(logitd_wait(wide)[0]->error, LOGITD_LIMIT_EXCEEDED, "--max-message-size");
    expect_favoured(narrow, 1, WIDTH, 3);
    logitd_sampler_free(client);
    service_stop(&service);
}

/* Draws 20 tokens, and fails unless both sequences get the same. */
static void expect_same_draws(logitd_sequence *const sequences[2]) {
    for (size_t id = 0; id < WIDTH; id++) {
        logits[id] = -(float)id / 8;
    }
    for (int i = 0; i < 20; i++) {
        const logitd_result *expected =
            logitd_sample(sequences[0], logits, LOGITD_F32, WIDTH, NULL);
        const logitd_result *result = logitd_sample(sequences[1], logits, LOGITD_F32, WIDTH, NULL);
        expect_token(result, expected->token);
        assert_true(result->checkpoint.size > 0);
        assert_memory_equal(result->checkpoint.data, expected->checkpoint.data,
                            result->checkpoint.size);
    }
}

static void mirostat_goes_on_through_moves_forks_and_rewinds(void **state) {
    (void)state;
    struct service service = service_start(NULL);
    logitd_sampler *samplers[] = {logitd_sampler_new(NULL),
                                  connect_to(&service, 1, logitd_client_options_default())};
    logitd_options options = logitd_options_default();
    options.seed = 5;
    options.mirostat_tau = 3;
    logitd_sequence *sequences[2];
    for (size_t i = 0; i < 2; i++) {
        sequences[i] =
            open_with(samplers[i], logitd_vocabulary_of_size(WIDTH, NULL, NULL), &options);
    }
    for (int round = 0; round < 3; round++) {
        expect_same_draws(sequences);
        for (size_t i = 0; i < 2; i++) {
            assert_non_null(logitd_rewind(sequences[i], round == 1 ? 30 : 5, NULL));
            sequences[i] = logitd_fork(sequences[i], LOGITD_ANY_SEED, NULL);
        }
        service_kill(&service);
        service_restart(&service, NULL);
    }
    expect_same_draws(sequences);
    logitd_sampler_free(samplers[0]);
    logitd_sampler_free(samplers[1]);
    service_stop(&service);
}

static void a_name_is_resolved(void **state) {
    const struct service *service = *state;
    char address[64];
    snprintf(address, sizeof address, "dns:///localhost%s", strchr(service->tcp_address, ':'));
    logitd_sampler *client = connect_with(address, LOGITD_TRANSPORT_AUTO, 0);
    assert_string_equal(logitd_client_replica(client), service->tcp_address);
    logitd_sampler_free(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outage_past_the_timeout_fails_rows_and_loses_no_sequence),
        cmocka_unit_test(polling_alone_finds_a_hang),
        cmocka_unit_test(a_new_replica_gets_its_share_and_no_stream_moves_back),
        cmocka_unit_test(a_full_replica_is_passed_over),
        cmocka_unit_test(a_sequence_keeps_its_catalog_or_fails_alone),
        cmocka_unit_test(a_history_too_long_for_a_request_fails_alone),
        cmocka_unit_test(a_row_too_large_for_the_new_replica_fails_alone),
        cmocka_unit_test(mirostat_goes_on_through_moves_forks_and_rewinds),
        cmocka_unit_test(a_name_is_resolved),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
