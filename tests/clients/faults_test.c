/* The game of game.h, while its three replicas are killed, frozen and drained. */
#include <signal.h>

#include "tests/clients/game.h"
#include "tests/clients/scenario.h"
#include "tests/clients/service.h"
#include "tests/unit.h"

enum {
    REPLICAS = 3,
    FAULTS = 100,
};

static struct service replicas[REPLICAS];
static struct service *victim;
static bool victim_drains;
static size_t faults;
static uint64_t dice;

static void end_victim(void) {
    if (victim_drains) {
        service_await_exit(victim);
    } else {
        service_kill(victim);
    }
}

static void strike(struct service *replica) {
    victim = replica;
    victim_drains = faults % 3 == 0;
    if (faults % 3 == 1) {
        service_freeze(victim);
    } else {
        kill(victim->process, victim_drains ? SIGTERM : SIGKILL);
    }
    faults++;
}

static void interrupt(void) {
    if (victim != NULL && one_in(&dice, 2)) {
        end_victim();
        service_restart(victim, FLAGS("--drain-delay=0"));
        victim = NULL;
    } else if (victim == NULL && one_in(&dice, 5)) {
        const char *used = logitd_client_replica(game_sampler(1 + random_below(&dice, WAYS - 1)));
        for (size_t i = 0; used != NULL && i < REPLICAS; i++) {
            if (strcmp(used, replicas[i].unix_address) == 0) {
                strike(&replicas[i]);
            }
        }
    }
}

static void a_hundred_faults_change_no_answer(void **state) {
    (void)state;
    const char *addresses[REPLICAS];
    for (size_t i = 0; i < REPLICAS; i++) {
        replicas[i] = service_start(FLAGS("--drain-delay=0"));
        addresses[i] = replicas[i].unix_address;
    }
    logitd_client_options options = logitd_client_options_default();
    options.patience = 0.1;
    options.rebalance = 0.5;
    game_start(logitd_connect_any, addresses, REPLICAS, options, interrupt);
    for (uint64_t seed = 1000; faults < FAULTS; seed++) {
        game_play(seed);
    }
    for (enum way way = INLINE; way < WAYS; way++) {
        assert_true(logitd_client_statistics(game_sampler(way))->moves > 0);
    }
    game_end();
    for (size_t i = 0; i < REPLICAS; i++) {
        if (&replicas[i] == victim) {
            end_victim();
        } else {
            service_stop(&replicas[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_hundred_faults_change_no_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
