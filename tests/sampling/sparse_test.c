/* Sparse draws against draws from the whole row. */
#include "sampling/cpu/sparse.h"

#include "sampling/cpu/view.h"
#include "tests/sampling/reference.h"

struct sparse {
    float *logits;
    uint32_t *listed;
    struct ld_listing listing;
};

static double log_sum_exp(const float *logits, uint32_t width) {
    double peak = -INFINITY;
    for (uint32_t token = 0; token < width; token++) {
        if (!(logits[token] < INFINITY)) {
            return logits[token];
        }
        peak = fmax(peak, logits[token]);
    }
    double sum = 0;
    for (uint32_t token = 0; token < width; token++) {
        sum += logits[token] > -INFINITY ? exp(logits[token] - peak) : 0;
    }
    return peak + log(sum);
}

/* Lists the tokens in `listed`, which it takes over. */
static struct sparse sparse_of(const float *logits, uint32_t width, uint32_t *listed) {
    struct sparse sparse = {
        allocate(width, sizeof(float)), listed, {listed, -INFINITY, log_sum_exp(logits, width)}};
    for (uint32_t token = 0; token < width; token++) {
        if (!ld_bit(listed, token)) {
            sparse.listing.bound = fmaxf(sparse.listing.bound, logits[token]);
        }
    }
    for (uint32_t token = 0; token < width; token++) {
        sparse.logits[token] = ld_bit(listed, token) ? logits[token] : sparse.listing.bound;
    }
    return sparse;
}

/* The likeliest `count`, where chance picks among those that tie for the last place. */
static uint32_t *list_top(const float *logits, uint32_t width, uint32_t count,
                          struct random *random) {
    uint32_t *listed = allocate((width + 31) / 32, sizeof *listed);
    float *finite = allocate(width, sizeof *finite);
    for (uint32_t token = 0; token < width; token++) {
        finite[token] = logits[token] < INFINITY ? logits[token] : -INFINITY;
    }
    struct ranking ranking = reference_rank(finite, width);
    double edge = count <= ranking.count ? ranking.entries[count - 1].logit : -INFINITY;
    for (uint32_t token = 0; token < width; token++) {
        if (finite[token] > edge || (finite[token] == edge && random_below(random, 4) > 0)) {
            ld_set_bit(listed, token);
        }
    }
    free(ranking.entries);
    free(finite);
    return listed;
}

static bool agrees(float logprob, float whole) {
    return fabs((double)logprob - whole) <= 1e-5 + 1e-6 * fabs((double)whole);
}

/* Returns whether the row was settled, and frees it. */
static bool settles(struct ld_draw draw, struct sparse sparse, uint64_t seed) {
    struct outcome whole = draw_everywhere(&draw);
    draw.row.logits = sparse.logits;
    struct ld_sample sample;
    bool settled = ld_sparse_draw(sampler_for(ld_simd_best()), &draw, sparse.listing, &sample);
    bool right =
        !settled || (whole.status == LD_SAMPLE_OK && sample.token == whole.token &&
                     sample.mirostat_mu == whole.mirostat_mu &&
                     agrees(sample.logprob, whole.logprob) && sample.top_count == whole.top_count &&
                     (sample.rank == whole.rank ||
                      (sample.rank == 0 && sparse.logits[sample.token] < sparse.listing.bound)));
    for (uint32_t i = 0; settled && right && i < sample.top_count; i++) {
        right = sample.top[i].token == whole.top[i].token &&
                agrees(sample.top[i].logprob, whole.top[i].logprob);
    }
    free(sparse.logits);
    free(sparse.listed);
    if (!right) {
        fail_msg("case %llu was settled wrongly", (unsigned long long)seed);
    }
    return settled;
}

static void a_settled_row_has_the_answer_of_the_whole_row(void **state) {
    (void)state;
    enum {
        CASES = 14000
    };
    uint32_t settled = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {~seed};
        struct scenario scenario = scenario_make(seed, 1500);
        struct ld_draw draw = scenario_draw(&scenario);
        if (seed % 2 == 1) {
            scenario_add_samplers(&scenario, &draw);
        }
        uint32_t count = (uint32_t)PICK(&random, 1, 2, 8, 40, 41, 200, 1000);
        uint32_t *listed = list_top(scenario.logits, scenario.width, count, &random);
        if (random_below(&random, 2) == 0) {
            ld_sparse_mark_raised(&draw, listed);
        }
        struct sparse sparse = sparse_of(scenario.logits, scenario.width, listed);
        sparse.listing.log_sum_exp += PICK(&random, -3.9e-6, 0, 3.9e-6);
        settled += settles(draw, sparse, seed);
        scenario_free(&scenario);
    }
    assert_in_range(settled, CASES / 3, CASES * 9 / 10);
}

/* The top-p past which the nucleus takes in `token`. */
static double mass_before(const float *logits, uint32_t width, uint32_t token, double temperature) {
    double before = 0;
    double all = 0;
    for (uint32_t other = 0; other < width; other++) {
        double weight = exp((logits[other] - (double)logits[token]) / temperature);
        all += weight;
        before += weight > 1 || (weight == 1 && other < token) ? weight : 0;
    }
    return before / all;
}

/* Chance would hardly ever put the race's winner within the margins of top-p's edge. */
static void a_winner_at_the_edge_of_top_p_is_never_misjudged(void **state) {
    (void)state;
    enum {
        CASES = 2000,
        WIDTH = 600
    };
    float logits[WIDTH];
    uint32_t settled = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        for (uint32_t token = 0; token < WIDTH; token++) {
            logits[token] = (float)(-1.5 * log(random_uniform(&random) + 1e-12));
        }
        struct ld_parameters parameters = ld_parameters_default();
        parameters.seed = seed;
        parameters.temperature = PICK(&random, 0.6, 1, 1, 1.2);
        struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL}, .parameters = &parameters};
        uint32_t winner = draw_everywhere(&draw).token;
        double edge = mass_before(logits, WIDTH, winner, parameters.temperature);
        double offset = PICK(&random, 0, 1e-7, 1e-6, 3e-6, 1e-5, 3e-5, 2e-4) * PICK(&random, -1, 1);
        parameters.top_p = edge > 0 ? fmin(edge * (1 + offset), 1) : 0.5;

        /* Listing the kept set makes the draw find the cut, which it would otherwise put off. */
        parameters.max_kept = 1;
        uint32_t token = draw_everywhere(&draw).token;
        parameters.max_kept = 0;
        assert_int_equal(draw_everywhere(&draw).token, token);

        uint32_t count = (uint32_t)PICK(&random, 20, 200, WIDTH - 1);
        struct sparse sparse = sparse_of(logits, WIDTH, list_top(logits, WIDTH, count, &random));
        sparse.listing.log_sum_exp += PICK(&random, -3.9e-6, 3.9e-6);
        settled += settles(draw, sparse, seed);
    }
    assert_in_range(settled, CASES / 3, CASES * 9 / 10);
}

/* Of 300 rows with a tail like a language model's, of which the top 256 are listed. */
static uint32_t count_settled(struct ld_parameters parameters, struct ld_allowed allowed) {
    enum {
        WIDTH = 4000
    };
    static float logits[WIDTH];
    uint32_t settled = 0;
    struct random random = {1};
    for (uint32_t position = 0; position < 300; position++) {
        for (uint32_t token = 0; token < WIDTH; token++) {
            logits[token] = (float)(-2 * log(random_uniform(&random) + 1e-12));
        }
        struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL},
                               .parameters = &parameters,
                               .allowed = allowed,
                               .position = position};
        uint32_t *listed = list_top(logits, WIDTH, 256, &random);
        ld_sparse_mark_raised(&(struct ld_draw){.parameters = &parameters}, listed);
        for (uint32_t i = 0; i < allowed.id_count; i++) {
            ld_set_bit(listed, allowed.ids[i]);
        }
        settled += settles(draw, sparse_of(logits, WIDTH, listed), position);
    }
    return settled;
}

static void a_top_k_within_the_list_always_settles(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.top_k = 40;
    parameters.top_p = 0.9;
    parameters.biases = (struct ld_bias[]){{7, 12}, {9, -3}};
    parameters.bias_count = 2;
    parameters.top_logprobs = 5;
    parameters.logprobs_at = LD_LOGPROBS_RAW;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
    parameters.logprobs_at = LD_LOGPROBS_FINAL;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
    parameters.preset = LD_PRESET_LLAMA_CPP;
    parameters.typical_p = parameters.xtc_probability = parameters.dynatemp_range = 0.5;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
}

static void a_listed_allowed_set_always_settles(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 3;
    parameters.top_p = 0.8;
    struct ld_allowed allowed = {.ids = (uint32_t[]){3, 500, 3999}, .id_count = 3};
    for (int at = LD_LOGPROBS_NONE; at <= LD_LOGPROBS_FINAL; at++) {
        parameters.logprobs_at = at;
        assert_int_equal(count_settled(parameters, allowed), 300);
    }
}

static void peaked_rows_mostly_settle_without_top_k(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0.7;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 290, 300);
    parameters.top_p = 0.9;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 297, 300);
    parameters.temperature = 1;
    parameters.logprobs_at = LD_LOGPROBS_ADJUSTED;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 297, 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settled_row_has_the_answer_of_the_whole_row),
        cmocka_unit_test(a_winner_at_the_edge_of_top_p_is_never_misjudged),
        cmocka_unit_test(a_top_k_within_the_list_always_settles),
        cmocka_unit_test(a_listed_allowed_set_always_settles),
        cmocka_unit_test(peaked_rows_mostly_settle_without_top_k),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
