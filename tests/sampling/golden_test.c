/* Results that must be the same on every processor, and tokens that must be in every release. */
#include "sampling/number.h"
#include "tests/sampling/scenario.h"

enum {
    WIDTH = 50257,
    STEPS = 6,
};

/* Recorded runs can be replayed only while these stay as they are. */
static const struct {
    double temperature;
    int32_t top_k;
    double top_p;
    double min_p;
    double penalty;
    uint32_t tokens[STEPS];
} runs[] = {
    {0, 0, 1, 0, 0, {39592, 39592, 39592, 39592, 39592, 39592}},
    {1, 0, 1, 0, 0, {44170, 49724, 2697, 6666, 32788, 26941}},
    {0.7, 50, 0.9, 0, 0, {46763, 6960, 5182, 11495, 16395, 17159}},
    {1.5, 0, 0.6, 0, 0, {29790, 11012, 29857, 39581, 34431, 37670}},
    {1.2, 0, 1, 0.05, 0, {43255, 44628, 41126, 18838, 42382, 29729}},
    {0.3, 40, 0.9, 0, 0.2, {42238, 12153, 20032, 24846, 3460, 37601}},
};

static void seeded_tokens_never_change(void **state) {
    (void)state;
    float *logits = allocate(WIDTH, sizeof *logits);
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        struct random random = {run};
        for (uint32_t token = 0; token < WIDTH; token++) {
            logits[token] = (float)(3 * random_normal(&random));
        }
        struct ld_parameters parameters = ld_parameters_default();
        parameters.seed = random_bits(&random);
        parameters.temperature = runs[run].temperature;
        parameters.top_k = runs[run].top_k;
        parameters.top_p = runs[run].top_p;
        parameters.min_p = runs[run].min_p;
        parameters.repetition_penalty = 1 + runs[run].penalty;
        parameters.frequency_penalty = parameters.presence_penalty = runs[run].penalty;
        struct ld_history *history = ld_history_new(NULL, 0);
        struct ld_draw draw = {
            .row = {logits, LD_F32, WIDTH, NULL}, .parameters = &parameters, .history = history};
        for (; draw.position < STEPS; draw.position++) {
            uint32_t token = draw_everywhere(&draw).token;
            assert_int_equal(token, runs[run].tokens[draw.position]);
            assert_true(ld_history_push(history, token));
        }
        ld_history_free(history);
    }
    free(logits);
}

static uint64_t mix(uint64_t digest, uint32_t word, float number) {
    return random_bits(&(struct random){digest ^ ((uint64_t)word << 32 | ld_float_bits(number))});
}

/* This ties together the kernel sets of processors that cannot run each other's. A change to the
 * order of the arithmetic may change the digest, but then to the same value everywhere. */
static uint64_t digest_of_draws(bool further_samplers) {
    uint64_t digest = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct scenario scenario = scenario_make(seed, seed % 50 == 0 ? 150000 : 3000);
        struct ld_draw draw = scenario_draw(&scenario);
        if (further_samplers) {
            scenario_add_samplers(&scenario, &draw);
        }
        struct outcome outcome = draw_everywhere(&draw);
        digest = mix(digest, outcome.token, outcome.logprob);
        digest = mix(digest, outcome.status, (float)outcome.rank);
        for (uint32_t i = 0; i < outcome.top_count; i++) {
            digest = mix(digest, outcome.top[i].token, outcome.top[i].logprob);
        }
        scenario_free(&scenario);
    }
    return digest;
}

static void every_bit_is_the_same_on_every_processor(void **state) {
    (void)state;
    assert_int_equal(digest_of_draws(false), 0xE12C85CD44B399D0);
    assert_int_equal(digest_of_draws(true), 0xB7E888272EA9A8CA);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_tokens_never_change),
        cmocka_unit_test(every_bit_is_the_same_on_every_processor),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
