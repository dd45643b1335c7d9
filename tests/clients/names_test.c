/* A host name whose addresses change, as those of a headless Service do. */
#include <netdb.h>
#include <stdatomic.h>
#include <time.h>

#include "tests/clients/service.h"
#include "tests/library/calls.h"

#define NAME "replicas.test"

enum {
    REPLICAS = 3,
    WIDTH = 10,
    SECONDS_UNTIL_STUCK = 60,
};

static struct service replicas[REPLICAS];
static atomic_uint published; /* a bit for each replica that the name has */

/* The linker puts the second in the place of getaddrinfo, so no name server is asked. */
int real_look_up(const char *host, const char *port, const struct addrinfo *hints,
                 struct addrinfo **answers) __asm__("__real_getaddrinfo");
int look_up(const char *host, const char *port, const struct addrinfo *hints,
            struct addrinfo **answers) __asm__("__wrap_getaddrinfo");

int look_up(const char *host, const char *port, const struct addrinfo *hints,
            struct addrinfo **answers) {
    (void)port;
    unsigned bits = strcmp(host, NAME) == 0 ? published : 0;
    *answers = NULL;
    for (size_t i = 0; i < REPLICAS; i++) {
        struct addrinfo *answer;
        if ((bits >> i & 1) != 0 &&
            real_look_up("127.0.0.1", strchr(replicas[i].tcp_address, ':') + 1, hints, &answer) ==
                0) {
            answer->ai_next = *answers;
            *answers = answer;
        }
    }
    return *answers == NULL ? EAI_AGAIN : 0;
}

/* Steps until the client is on that replica. */
static void expect_arrival(logitd_sampler *client, logitd_sequence *sequence, size_t replica) {
    static size_t length;
    float logits[WIDTH];
    favour(logits, 1, WIDTH, 3);
    time_t start = time(NULL);
    do {
        assert_true(time(NULL) - start < SECONDS_UNTIL_STUCK);
        const logitd_result *result = logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL);
        expect_token(result, 3);
        assert_int_equal(result->length, ++length);
    } while (strcmp(logitd_client_replica(client), replicas[replica].tcp_address) != 0);
}

static void a_client_follows_the_name_and_outlasts_its_server(void **state) {
    (void)state;
    for (size_t i = 0; i < REPLICAS; i++) {
        replicas[i] = service_start(NULL);
    }
    logitd_client_options options = logitd_client_options_default();
    options.rebalance = 0.02;
    EXPECT_REFUSAL(logitd_connect(NAME ":1", &options, &error), LOGITD_UNAVAILABLE,
                   "cannot look up \"" NAME "\"");
    published = 1 << 0;
    logitd_sampler *client = logitd_connect(NAME ":1", &options, NULL);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    expect_arrival(client, sequence, 0);

    published = 1 << 1;
    expect_arrival(client, sequence, 1);

    published = 1 << 1 | 1 << 2;
    service_kill(&replicas[1]);
    expect_arrival(client, sequence, 2);
    logitd_sampler_free(client);

    published = 1 << 0 | 1 << 2;
    client = logitd_connect(NAME ":1", NULL, NULL);
    size_t used = strcmp(logitd_client_replica(client), replicas[0].tcp_address) == 0 ? 0 : 2;
    published = 0;
    service_stop(&replicas[used]);
    assert_true(logitd_ping(client, NULL));
    assert_string_equal(logitd_client_replica(client), replicas[2 - used].tcp_address);
    logitd_sampler_free(client);
    service_stop(&replicas[2 - used]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_follows_the_name_and_outlasts_its_server)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
