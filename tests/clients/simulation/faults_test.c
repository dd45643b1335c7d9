/* The C client's state machine against the service's wire code and scheduler, in one thread and on
 * a simulated clock. A failure prints its seed. `PROGRAM FIRST COUNT` runs other seeds. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/clients/game.h"
#include "tests/clients/simulation/network.h"
#include "tests/clients/simulation/platform.h"
#include "tests/clients/simulation/replica.h"
#include "tests/clients/simulation/timeouts.h"
#include "tests/unit.h"

enum {
    GAMES_FOR_A_SEED = 2
};

static uint64_t first_seed;
static uint64_t seed_count = 60;
static uint64_t seed;

static int set_up(void **state) {
    (void)state;
    replicas_set_up();
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    if (seed < first_seed + seed_count) {
        print_error("to repeat this failure, give the arguments %zu 1\n", (size_t)seed);
    }
    replicas_tear_down();
    return 0;
}

static void expect_every_fault(void) {
    for (enum fault fault = 0; fault < FAULT_KINDS; fault++) {
        print_message("%zu%s", network_faults[fault], fault + 1 < FAULT_KINDS ? ", " : " faults\n");
        assert_true(network_faults[fault] > 0 || seed_count == 1);
        network_faults[fault] = 0;
    }
}

static void faults_within_the_timeout_change_no_answer(void **state) {
    (void)state;
    logitd_client_options options = logitd_client_options_default();
    options.timeout = 1000;
    options.rebalance = 5;
    for (seed = first_seed; seed < first_seed + seed_count; seed++) {
        size_t replicas = 1 + seed % 3;
        network_start((struct network_settings){seed, replicas, 6, 0, false});
        game_start(simulated_connect, network_addresses, replicas, options, NULL);
        network_set_calm(40);
        for (size_t game = 0; game < GAMES_FOR_A_SEED; game++) {
            game_play(seed * GAMES_FOR_A_SEED + game);
        }
        game_free();
        network_stop();
    }
    expect_every_fault();
}

static void a_call_that_times_out_or_is_refused_leaves_no_trace(void **state) {
    (void)state;
    struct timeout_counts counts = {0};
    for (seed = first_seed; seed < first_seed + seed_count; seed++) {
        play_with_timeouts(seed, &counts);
    }
    print_message("%zu succeeded, %zu timed out, %zu unavailable, %zu exhausted\n",
                  counts.succeeded, counts.timed_out, counts.unavailable, counts.exhausted);
    expect_every_fault();
    assert_true(seed_count == 1 ||
                (counts.timed_out > 0 && counts.unavailable > 0 && counts.exhausted > 0 &&
                 counts.succeeded > counts.timed_out + counts.unavailable + counts.exhausted));
}

int main(int argc, char **argv) {
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        seed_count = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(faults_within_the_timeout_change_no_answer, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_call_that_times_out_or_is_refused_leaves_no_trace, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
