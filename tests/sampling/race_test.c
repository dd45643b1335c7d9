/* Chi-square tests of the draw. They are seeded, and a fair draw fails one seed in a million. */
#include "tests/sampling/fixture.h"

enum {
    DRAWS = 100000,
    WIDTH = 1500,
};

static uint32_t token_of(const struct ld_draw *draw) {
    struct ld_sample sample;
    assert_int_equal(ld_sampler_draw(sampler_for(ld_simd_best()), draw, &sample), LD_SAMPLE_OK);
    return sample.token;
}

/* Wilson and Hilferty's cube root makes the statistic a standard normal. */
static void assert_fit(const uint32_t *counts, const double *weights, uint32_t cell_count) {
    double mass = 0;
    for (uint32_t cell = 0; cell < cell_count; cell++) {
        mass += weights[cell];
    }
    double statistic = 0;
    double freedom = -1;
    for (uint32_t cell = 0; cell < cell_count; cell++) {
        double expected = DRAWS * weights[cell] / mass;
        if (expected == 0) {
            assert_int_equal(counts[cell], 0);
            continue;
        }
        assert_true(expected >= 10);
        statistic += pow(counts[cell] - expected, 2) / expected;
        freedom++;
    }
    double variance = 2 / (9 * freedom);
    double deviations = (cbrt(statistic / freedom) - 1 + variance) / sqrt(variance);
    if (deviations > 4.75) {
        fail_msg("chi-square is %.1f with %.0f degrees of freedom", statistic, freedom);
    }
}

/* Token t is counted in cell cell_of[t], and only the first `kept` tokens should be drawn. */
static void assert_draws_fit(struct ld_draw draw, uint32_t kept, const uint32_t *cell_of) {
    uint32_t counts[WIDTH] = {0};
    double weights[WIDTH] = {0};
    for (uint32_t token = 0; token < kept; token++) {
        double logit = ((const float *)draw.row.logits)[token];
        weights[cell_of ? cell_of[token] : token] += exp(logit / draw.parameters->temperature);
    }
    for (; draw.position < DRAWS; draw.position++) {
        uint32_t token = token_of(&draw);
        counts[cell_of ? cell_of[token] : token]++;
    }
    assert_fit(counts, weights, WIDTH);
}

static void equal_tokens_win_equally_in_whole_and_partial_groups(void **state) {
    (void)state;
    const float logits[270] = {0};
    struct ld_parameters parameters = ld_parameters_default();
    struct ld_draw draw = {.row = {logits, LD_F32, COUNT_OF(logits), NULL},
                           .parameters = &parameters};
    assert_draws_fit(draw, draw.row.width, NULL);
}

static void draws_follow_what_the_temperature_and_the_cuts_leave(void **state) {
    (void)state;
    float logits[WIDTH];
    for (uint32_t token = 0; token < WIDTH; token++) {
        logits[token] = (float)(-0.7 * token * log(1.1));
    }
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0.7;
    parameters.top_p = 0.99; /* 1.1^-49 is the first power below 0.01 */
    struct ld_draw draw = {.row = {logits, LD_F32, 300, NULL}, .parameters = &parameters};
    assert_draws_fit(draw, 49, NULL);
}

/* Each rare token has about one chance in a million, in the favourite's group or in another. */
static void rare_tokens_get_their_share(void **state) {
    (void)state;
    float logits[WIDTH];
    uint32_t cell_of[WIDTH];
    for (uint32_t token = 0; token < WIDTH; token++) {
        logits[token] = token == 700 ? 0 : -13.5F + (float)(token % 2);
        cell_of[token] = token == 700 ? WIDTH - 1 : token / 256 * 2 + token % 2;
    }
    struct ld_parameters parameters = ld_parameters_default();
    struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL}, .parameters = &parameters};
    assert_draws_fit(draw, WIDTH, cell_of);
}

static void draws_that_differ_in_index_position_or_seed_are_independent(void **state) {
    (void)state;
    struct ld_row row = ROW(0, 0);
    for (uint32_t change = 0; change < 4; change++) {
        uint32_t counts[4] = {0};
        for (uint32_t trial = 0; trial < DRAWS; trial++) {
            struct ld_parameters parameters = ld_parameters_default();
            struct ld_draw draw = {.row = row, .parameters = &parameters, .position = 2 * trial};
            uint32_t first = token_of(&draw);
            draw.index += change == 0;
            draw.position += change == 1;
            parameters.seed += (change == 2) + ((uint64_t)(change == 3) << 32);
            counts[2 * first + token_of(&draw)]++;
        }
        assert_fit(counts, (double[]){1, 1, 1, 1}, 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_tokens_win_equally_in_whole_and_partial_groups),
        cmocka_unit_test(draws_follow_what_the_temperature_and_the_cuts_leave),
        cmocka_unit_test(rare_tokens_get_their_share),
        cmocka_unit_test(draws_that_differ_in_index_position_or_seed_are_independent),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
