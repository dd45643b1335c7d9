/* The race without running all of it. A block's peak and its leader's noise bound every score in
 * the block, so most blocks are dismissed unread, and most tokens of the others without noise. */
#include "sampling/cpu/race.h"

#include <math.h>

_Static_assert(LD_GROUP == LD_BLOCK, "a block's peak must bound its group's logits");

struct race {
    const struct ld_view *view;
    double temperature;
    struct ld_cut cut;
    struct ld_noise noise;
    struct ld_choice winner;
    double best_score;
};

struct runners {
    float logits[LD_BLOCK];
    uint32_t tokens[LD_BLOCK];
};

static uint32_t gather(const struct ld_view *view, uint32_t block, float floor,
                       struct runners *runners) {
    struct ld_block room;
    return view->kernels->gather(ld_view_block(view, block, &room), block * LD_BLOCK, floor,
                                 runners->logits, runners->tokens);
}

static uint32_t highest_block(const struct ld_view *view) {
    uint32_t block = 0;
    while (view->peaks[block] < view->peak) {
        block++;
    }
    return block;
}

bool ld_choose_likeliest(const struct ld_view *view, struct ld_choice *choice) {
    struct runners runners;
    if (gather(view, highest_block(view), view->peak, &runners) == 0) {
        return false;
    }
    *choice = (struct ld_choice){runners.tokens[0], runners.logits[0]};
    return true;
}

/* No logit below this beats the best score with up to `most_noise`. */
static double logit_to_beat(const struct race *race, double most_noise) {
    return race->view->peak + race->temperature * (race->best_score - most_noise);
}

static void run_token(struct race *race, struct ld_choice runner, double first, bool leads) {
    double arrival = first;
    if (!leads) {
        double uniform = ld_random(race->noise, LD_STREAM_TOKENS, runner.token).uniform;
        if (runner.logit < logit_to_beat(race, ld_most_noise(first + ld_least_wait(uniform)))) {
            return;
        }
        arrival += ld_wait(uniform);
    }
    double score =
        ((double)runner.logit - race->view->peak) / race->temperature + ld_noise_of(arrival);
    if (score > race->best_score ||
        (score == race->best_score && runner.token < race->winner.token)) {
        race->best_score = score;
        race->winner = runner;
    }
}

static void run_block(struct race *race, uint32_t block) {
    struct ld_random group = ld_random(race->noise, LD_STREAM_GROUPS, block);
    double most_noise = ld_most_noise(ld_least_wait(group.uniform) / LD_GROUP);
    double needed = logit_to_beat(race, most_noise);
    if (race->view->peaks[block] < needed) {
        return;
    }
    struct runners runners;
    uint32_t count = gather(race->view, block,
                            needed > race->cut.logit ? (float)needed : race->cut.logit, &runners);
    double first = ld_wait(group.uniform) / LD_GROUP;
    for (uint32_t i = 0; i < count; i++) {
        struct ld_choice runner = {runners.tokens[i], runners.logits[i]};
        if (ld_cut_keeps(race->cut, runner.logit, runner.token) &&
            runner.logit >= logit_to_beat(race, most_noise)) {
            run_token(race, runner, first, runner.token % LD_GROUP == group.word % LD_GROUP);
        }
    }
}

bool ld_race(const struct ld_distribution *distribution, struct ld_cut cut, struct ld_noise noise,
             struct ld_choice *choice) {
    const struct ld_view *view = distribution->view;
    struct race race = {view, distribution->temperature, cut, noise, {0, 0}, -INFINITY};
    /* The favourite runs first, since the higher the score to beat, the more is dismissed. */
    struct ld_choice favourite;
    if (!ld_choose_likeliest(view, &favourite)) {
        return false;
    }
    struct ld_random group = ld_random(noise, LD_STREAM_GROUPS, favourite.token / LD_GROUP);
    run_token(&race, favourite, ld_wait(group.uniform) / LD_GROUP,
              favourite.token % LD_GROUP == group.word % LD_GROUP);
    uint32_t blocks[LD_MAX_BLOCKS];
    uint32_t block_count = ld_view_blocks_from(view, cut.logit, blocks);
    for (uint32_t i = 0; i < block_count; i++) {
        run_block(&race, blocks[i]);
    }
    *choice = race.winner;
    return true;
}

struct ld_choice ld_race_candidates(const struct ld_distribution *distribution,
                                    const struct ld_candidates *list, struct ld_noise noise) {
    struct race race = {.view = distribution->view,
                        .temperature = distribution->temperature,
                        .noise = noise,
                        .best_score = -INFINITY};
    for (uint32_t i = 0; i < list->count; i++) {
        struct ld_choice runner = {list->tokens[i], list->logits[i]};
        struct ld_random group = ld_random(noise, LD_STREAM_GROUPS, runner.token / LD_GROUP);
        double most_noise = ld_most_noise(ld_least_wait(group.uniform) / LD_GROUP);
        if (runner.logit >= logit_to_beat(&race, most_noise)) {
            run_token(&race, runner, ld_wait(group.uniform) / LD_GROUP,
                      runner.token % LD_GROUP == group.word % LD_GROUP);
        }
    }
    return race.winner;
}
