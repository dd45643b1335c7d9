#include "tests/clients/game.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "tests/clients/scenario.h"
#include "tests/unit.h"

enum {
    MOVES = 16,
    SEQUENCES = 4,
    MAX_ENTRIES = 6,
    MAX_DRAFT = 3,
    MAX_BEAMS = MAX_DRAFT + 1,
    MAX_ROWS = MAX_ENTRIES * (MAX_DRAFT + 1),
    MAX_STRIDE = ROW_WIDTH + 3,
    MAX_IN_FLIGHT = 3,
    MASK_WORDS = VOCABULARY_SIZE / 32 + 2,
};

static const size_t step_size = sizeof(float) * MAX_ROWS * MAX_STRIDE;

struct game_player {
    logitd_sampler *sampler;
    logitd_sequence *sequences[SEQUENCES];
    char *logits; /* room for each step in flight */
    logitd_pending *pending[MAX_IN_FLIGHT];
    bool on_device[MAX_IN_FLIGHT];
};

/* A step, before it is put in any player's terms. */
struct step_plan {
    size_t count;
    size_t slots[MAX_ENTRIES];
    bool uncommitted[MAX_ENTRIES];
    logitd_token assumed[MAX_ENTRIES];
    logitd_tokens drafts[MAX_ENTRIES];
    logitd_tokens given[MAX_ENTRIES];
    size_t first_results[MAX_ENTRIES];
    bool searches;
    size_t result_count;
    size_t row_count;
    logitd_token likeliest[MAX_ROWS];
    float rows[MAX_ROWS][ROW_WIDTH];
};

static struct game {
    struct game_player players[WAYS];
    logitd_vocabulary *vocabulary;
    uint64_t seed;
    uint64_t random;
    logitd_token guesses[SEQUENCES];      /* of each sequence's last token */
    size_t rows_in_flight[MAX_IN_FLIGHT]; /* 0 where there is no step */
    size_t beams[SEQUENCES];              /* that run in each search; 0 for a plain sequence */
    struct game_counts counts;
    void (*interrupt)(void);
    const struct game_device *device; /* may be NULL */
} game;

#define EXPECT(way, condition)                                                                     \
    if (!(condition)) {                                                                            \
        fail_msg("game %d, way %d: %s", (int)game.seed, way, #condition);                          \
    }

static bool same_text(logitd_text a, logitd_text b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size + 1) == 0;
}

static bool same_logprob(enum way way, float a, float b) {
    return a == b ||
           ((way >= TOP_1 || game.device != NULL) && fabsf(a - b) <= 1e-5F + 1e-6F * fabsf(a));
}

static logitd_code code_of(const logitd_result *result) {
    return result->error == NULL ? LOGITD_OK : result->error->code;
}

static void expect_same_token(enum way way, const logitd_result *a, const logitd_result *b) {
    EXPECT(way, code_of(a) == code_of(b));
    EXPECT(way, a->token == b->token && same_text(a->piece, b->piece));
    EXPECT(way, a->length == b->length && a->finish == b->finish && a->matches == b->matches);
    EXPECT(way, same_text(a->text, b->text) && same_text(a->forced_text, b->forced_text));
    EXPECT(way, a->span_count == b->span_count && a->part_count == b->part_count);
    for (size_t i = 0; i < a->span_count; i++) {
        EXPECT(way, same_text(a->spans[i].part, b->spans[i].part));
        EXPECT(way, same_text(a->spans[i].text, b->spans[i].text));
    }
    EXPECT(way, same_logprob(way, a->logprob, b->logprob));
    EXPECT(way, a->rank == b->rank || (way >= TOP_1 && b->rank == 0));
    EXPECT(way,
           same_logprob(way, a->entropy, b->entropy) && same_text(a->checkpoint, b->checkpoint));
    EXPECT(way, a->entropy == 0 || same_logprob(way, a->token_logprobs[2], b->token_logprobs[2]));
    EXPECT(way, a->kept_count == b->kept_count && a->kept.count == b->kept.count);
    for (size_t i = 0; i < a->kept.count; i++) {
        EXPECT(way, a->kept.items[i] == b->kept.items[i]);
    }
    EXPECT(way, a->top_count == b->top_count);
    for (size_t i = 0; i < a->top_count; i++) {
        EXPECT(way, a->top[i].token == b->top[i].token);
        EXPECT(way, same_text(a->top[i].piece, b->top[i].piece));
        EXPECT(way, same_logprob(way, a->top[i].logprob, b->top[i].logprob));
    }
}

static void expect_same_beams(enum way way, logitd_results a, logitd_results b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        expect_same_token(way, a[i], b[i]);
        EXPECT(way, a[i]->parent == b[i]->parent && a[i]->score == b[i]->score);
    }
}

static void expect_same(enum way way, const logitd_result *a, const logitd_result *b) {
    expect_same_token(way, a, b);
    EXPECT(way, a->running_count == b->running_count && a->finished_count == b->finished_count);
    expect_same_beams(way, a->running, b->running, a->running_count);
    expect_same_beams(way, a->finished, b->finished, a->finished_count);
}

static uint32_t roll(uint32_t bound) {
    return random_below(&game.random, bound);
}

static void reopen(size_t slot) {
    struct scenario scenario;
    scenario_make(&game.random, &scenario);
    bool searches = roll(4) == 0;
    if (searches) {
        scenario_make_search(&game.random, MAX_BEAMS, &scenario);
    }
    for (enum way way = 0; way < WAYS; way++) {
        struct game_player *player = &game.players[way];
        logitd_error error;
        logitd_close(player->sequences[slot]);
        player->sequences[slot] =
            searches ? logitd_open_beams(player->sampler, game.vocabulary, &scenario.options,
                                         &scenario.beams, &error)
                     : logitd_open(player->sampler, game.vocabulary, &scenario.options, &error);
        if (player->sequences[slot] == NULL) {
            fail_msg("game %d, way %d: %s", (int)game.seed, way, error.message);
        }
    }
    game.guesses[slot] = LOGITD_NO_TOKEN;
    game.beams[slot] = searches;
}

static void fork_into(size_t slot, size_t original) {
    uint64_t seed = roll(2) ? LOGITD_ANY_SEED : roll(1000);
    for (enum way way = 0; way < WAYS; way++) {
        struct game_player *player = &game.players[way];
        logitd_sequence *copy = logitd_fork(player->sequences[original], seed, NULL);
        EXPECT(way, (copy == NULL) == (game.beams[original] > 0));
        if (copy != NULL) {
            logitd_close(player->sequences[slot]);
            player->sequences[slot] = copy;
        }
    }
    game.beams[slot] = game.beams[original] > 0 ? game.beams[slot] : 0;
}

static void edit(size_t slot) {
    logitd_token tokens[] = {random_token(&game.random), random_token(&game.random)};
    size_t count = roll(3);
    bool appends = roll(2);
    bool reads = !appends && count == 0 && roll(2);
    const logitd_result *results[WAYS];
    logitd_error errors[WAYS] = {0};
    for (enum way way = 0; way < WAYS; way++) {
        logitd_sequence *sequence = game.players[way].sequences[slot];
        results[way] = reads ? logitd_output(sequence, &errors[way])
                       : appends
                           ? logitd_append(sequence, (logitd_tokens){tokens, count}, &errors[way])
                           : logitd_rewind(sequence, count, &errors[way]);
        EXPECT(way, errors[way].code == errors[0].code);
        assert_string_equal(errors[way].message, errors[0].message);
        if (results[0] != NULL) {
            expect_same(way, results[0], results[way]);
        }
    }
    game.counts.outcomes[errors[0].code]++;
}

static void compare_masks(void) {
    uint32_t bits[WAYS][SEQUENCES * MASK_WORDS];
    logitd_results results[WAYS];
    for (enum way way = 0; way < WAYS; way++) {
        struct game_player *player = &game.players[way];
        memset(bits[way], (int)way, sizeof bits[way]);
        results[way] = logitd_masks(player->sampler, player->sequences, SEQUENCES, bits[way],
                                    MASK_WORDS, NULL);
        assert_non_null(results[way]);
        EXPECT(way, memcmp(bits[0], bits[way], sizeof bits[0]) == 0);
        for (size_t i = 0; i < SEQUENCES; i++) {
            expect_same(way, results[0][i], results[way][i]);
        }
    }
}

/* Returns its number of results. */
static size_t plan_sequence(struct step_plan *plan, size_t i) {
    size_t count = roll(6) == 0 ? 1 + roll(MAX_DRAFT) : 0;
    logitd_tokens *list = roll(2) ? &plan->drafts[i] : &plan->given[i];
    *list = (logitd_tokens){plan->likeliest + plan->row_count, count};
    plan->assumed[i] = roll(10) == 0 ? game.guesses[plan->slots[i]] : LOGITD_NO_TOKEN;
    count += count == 0 || list == &plan->drafts[i];
    plan->uncommitted[i] = count == 1 && roll(12) == 0;
    game.counts.rows_due_whole += plan->given[i].count;
    return count;
}

static void plan_step(struct step_plan *plan) {
    bool searched[SEQUENCES] = {0};
    *plan = (struct step_plan){0};
    for (size_t tries = 1 + roll(MAX_ENTRIES); tries > 0; tries--) {
        size_t slot = roll(SEQUENCES);
        if (searched[slot]) {
            continue;
        }
        size_t i = plan->count++;
        size_t beams = game.beams[slot];
        plan->slots[i] = slot;
        plan->assumed[i] = LOGITD_NO_TOKEN;
        plan->first_results[i] = plan->result_count;
        plan->searches |= searched[slot] = beams > 0;
        size_t results = beams > 0 ? 1 : plan_sequence(plan, i);
        plan->result_count += results;
        game.counts.rows_due_whole += beams;
        for (size_t rows = beams > 0 ? beams : results; rows > 0; rows--, plan->row_count++) {
            game.guesses[slot] = plan->likeliest[plan->row_count] =
                scenario_row(&game.random, plan->rows[plan->row_count]);
        }
    }
}

/* Each player has a format and a stride of its own. */
static void submit_to(struct game_player *player, const struct step_plan *plan, size_t place) {
    logitd_sequence *sequences[MAX_ENTRIES];
    char *logits = player->logits + place * step_size;
    logitd_batch batch = logitd_batch_of(sequences, plan->count, logits, roll(3), ROW_WIDTH);
    batch.stride = roll(2) ? ROW_WIDTH : MAX_STRIDE;
    batch.uncommitted = plan->uncommitted;
    batch.assumed_tokens = plan->assumed;
    batch.drafts = plan->drafts;
    batch.given_tokens = plan->given;
    for (size_t i = 0; i < plan->count; i++) {
        sequences[i] = player->sequences[plan->slots[i]];
    }
    for (size_t row = 0; row < plan->row_count; row++) {
        for (size_t id = 0; id < ROW_WIDTH; id++) {
            store_logit(plan->rows[row][id], batch.format, logits, row * batch.stride + id);
        }
    }
    enum way way = (enum way)(player - game.players);
    player->on_device[place] = game.device != NULL && way != IN_PROCESS && roll(8) > 0;
    if (player->on_device[place]) {
        player->pending[place] = game.device->submit(way, place, batch, step_size);
        return;
    }
    logitd_error error;
    bool borrowed = roll(3) == 0;
    player->pending[place] =
        (borrowed ? logitd_submit_borrowed : logitd_submit)(player->sampler, &batch, &error);
    if (player->pending[place] == NULL) {
        fail_msg("game %d: %s", (int)game.seed, error.message);
    }
    if (!borrowed && player != &game.players[SHARED_IN_PLACE]) {
        memset(logits, 0xFF, sizeof(float) * plan->row_count * batch.stride);
    }
}

/* Returns the results in this process. */
static logitd_results collect(size_t place) {
    logitd_results results[WAYS] = {0};
    for (enum way way = 0; game.rows_in_flight[place] > 0 && way < WAYS; way++) {
        results[way] = logitd_wait(game.players[way].pending[place]);
        for (size_t row = 0; row < game.rows_in_flight[place]; row++) {
            expect_same(way, results[0][row], results[way][row]);
            game.counts.outcomes[code_of(results[0][row])] += way == IN_PROCESS;
        }
        if (game.players[way].on_device[place]) {
            game.device->check(way, place, results[way], game.rows_in_flight[place]);
        }
    }
    game.rows_in_flight[place] = 0;
    return results[0];
}

static void follow_searches(const struct step_plan *plan, logitd_results results) {
    for (size_t i = 0; i < plan->count; i++) {
        size_t slot = plan->slots[i];
        const logitd_result *result = results[plan->first_results[i]];
        if (game.beams[slot] > 0 && result->error == NULL) {
            game.beams[slot] = result->running_count;
            game.counts.searched_beams += result->running_count;
            game.counts.finished_beams += result->finished_count;
            if (result->running_count == 0) {
                reopen(slot);
            }
        }
        game.counts.scored_tokens += plan->given[i].count > 0 && result->error == NULL;
    }
}

static void pause_game(void) {
    if (game.interrupt != NULL) {
        game.interrupt();
    }
}

static void step(size_t place) {
    static struct step_plan plan;
    collect(place);
    plan_step(&plan);
    for (enum way way = 0; way < WAYS; way++) {
        submit_to(&game.players[way], &plan, place);
    }
    game.rows_in_flight[place] = plan.result_count;
    pause_game();
    if (plan.searches || roll(2)) {
        follow_searches(&plan, collect(place));
    }
}

void game_play(uint64_t seed) {
    game.seed = game.random = seed;
    for (size_t slot = 0; slot < SEQUENCES; slot++) {
        reopen(slot);
    }
    for (int move = 0; move < MOVES; move++) {
        size_t slot = roll(SEQUENCES);
        pause_game();
        switch (roll(12)) {
        case 0:
            reopen(slot);
            break;
        case 1:
            fork_into(slot, roll(SEQUENCES));
            break;
        case 2:
            compare_masks();
            break;
        case 3:
        case 4:
            edit(slot);
            break;
        default:
            step(roll(MAX_IN_FLIGHT));
        }
    }
    for (size_t place = 0; place < MAX_IN_FLIGHT; place++) {
        collect(place);
    }
}

static logitd_sampler *new_sampler(enum way way, connector *connect, const char *const *addresses,
                                   size_t count, logitd_client_options options) {
    const uint32_t top_ns[WAYS] = {[TOP_1] = 1, [TOP_8] = 8, [TOP_48] = 48};
    const logitd_transport transports[WAYS] = {[INLINE] = LOGITD_TRANSPORT_INLINE,
                                               [SHARED_IN_PLACE] = LOGITD_TRANSPORT_SHARED,
                                               [TOP_8] = LOGITD_TRANSPORT_INLINE};
    options.top_n = top_ns[way];
    options.transport = transports[way];
    options.wait_for_open = way != INLINE;
    return way == IN_PROCESS ? logitd_sampler_new(NULL) : connect(addresses, count, &options, NULL);
}

void game_start(connector *connect, const char *const *addresses, size_t count,
                logitd_client_options options, void (*interrupt)(void)) {
    game = (struct game){.vocabulary = scenario_vocabulary(), .interrupt = interrupt};
    for (enum way way = 0; way < WAYS; way++) {
        struct game_player *player = &game.players[way];
        size_t size = MAX_IN_FLIGHT * step_size;
        player->sampler = new_sampler(way, connect, addresses, count, options);
        player->logits =
            way == SHARED_IN_PLACE ? logitd_buffer_new(player->sampler, size, NULL) : malloc(size);
        assert_true(player->sampler != NULL && player->logits != NULL);
    }
}

void game_use_device(const struct game_device *device) {
    game.device = device;
}

logitd_sampler *game_sampler(enum way way) {
    return game.players[way].sampler;
}

void game_free(void) {
    logitd_vocabulary_free(game.vocabulary);
    for (enum way way = 0; way < WAYS; way++) {
        logitd_sampler_free(game.players[way].sampler);
        free(way == SHARED_IN_PLACE ? NULL : game.players[way].logits);
    }
}

struct game_counts game_end(void) {
    const struct game_counts counts = game.counts;
    const logitd_code failures[] = {LOGITD_STALE, LOGITD_FINISHED, LOGITD_BAD_LOGITS,
                                    LOGITD_NOTHING_ALLOWED, LOGITD_TOKEN_REJECTED};
    for (size_t i = 0; i < LD_COUNT_OF(failures); i++) {
        assert_in_range(counts.outcomes[failures[i]], 1, counts.outcomes[LOGITD_OK]);
    }
    assert_true(counts.searched_beams > 0 && counts.finished_beams > 0 && counts.scored_tokens > 0);
    game_free();
    return counts;
}
