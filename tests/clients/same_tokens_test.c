/* The game of game.h, against a service that nothing disturbs. */
#include "tests/clients/game.h"
#include "tests/clients/service.h"
#include "tests/unit.h"

enum {
    GAMES = 80
};

static void every_way_gives_the_same_answers(void **state) {
    const struct service *service = *state;
    logitd_client_options options = logitd_client_options_default();
    options.patience = options.timeout;
    game_start(logitd_connect_any, (const char *[]){service->unix_address}, 1, options, NULL);
    for (uint64_t seed = 0; seed < GAMES; seed++) {
        game_play(seed);
    }
    /* Agreement says little unless every way was really taken. */
    for (enum way way = INLINE; way < WAYS; way++) {
        const logitd_statistics *sent = logitd_client_statistics(game_sampler(way));
        bool shares = way == SHARED_IN_PLACE || way == SHARED_BY_COPY;
        assert_true((sent->shared_rows > 0) == shares && (sent->inline_rows > 0) == !shares);
        assert_true((sent->resent_rows > 0) == (way >= TOP_1));
        assert_int_equal(sent->moves, 0);
    }
    uint64_t whole_rows = logitd_client_statistics(game_sampler(TOP_48))->inline_rows;
    struct game_counts counts = game_end();
    /* Even if each other row that went whole got a token, many tokens came of sparse ones. */
    assert_in_range(whole_rows - counts.rows_due_whole, 0, counts.outcomes[LOGITD_OK] * 2 / 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_gives_the_same_answers)};
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
